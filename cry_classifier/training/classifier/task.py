"""What the training loop needs to fit a classifier to extracted features.

The loss, the validation loss and the vote all count the same frames: a clip's cries, or all of it
if none is marked.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import IO

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.rnn import pad_sequence

from cry_classifier.common.units import Array
from cry_classifier.config.pipeline import Config
from cry_classifier.corpus.manifest import Clip, Manifest
from cry_classifier.features.mel import FRONT_END_FILE, MelFrontEnd
from cry_classifier.inference.classifier import voting_frames
from cry_classifier.inference.voting import Tally
from cry_classifier.networks.base import Batch
from cry_classifier.training.classifier.distortion import distort
from cry_classifier.training.classifier.feature_store import Example, FeatureStore
from cry_classifier.training.loop import Figures
from cry_classifier.training.process_group import current_group
from cry_classifier.training.runtime import choose_device

SCORING_FRAMES = 3000  # in a batch
RESIDENT_SHARE = 0.5  # of a card's free memory
MIN_VALIDATION_CLIPS = 10  # A class with fewer has less than its full say in early stopping.


class ClassifierTask:
    def __init__(self, data: Manifest, config: Config, scratch: IO[bytes]) -> None:
        self.data, self.config = data, config
        self.device = choose_device(config.train.device)
        self.front_end = MelFrontEnd.from_bytes((data.folder / FRONT_END_FILE).read_bytes())
        self.classes = sorted({clip.label for clip in data.kept("train")})
        self.features = FeatureStore(data.folder, data.clips, scratch)
        room = RESIDENT_SHARE * torch.cuda.mem_get_info()[0] if self.device.type == "cuda" else 0
        if self.features.size_in_bytes < room:
            self.features.move_to(self.device)
        self._list_examples()

    def add_validation_to_training(self) -> None:
        moved = {clip.id for clip in self.known(self.data.kept("validation"))}
        clips = [replace(c, split="train") if c.id in moved else c for c in self.data.clips]
        self.data = replace(self.data, clips=clips)
        self._list_examples()

    def _list_examples(self) -> None:
        """List the training windows, and weigh the classes by their voting frames."""
        clips = self.data.kept("train")
        self._examples = [
            (clip, index) for clip, index in _windows_of(clips) if self.voters(clip)[index].any()
        ]
        votes = [sum(map(np.count_nonzero, self.voters(clip))) for clip in clips]
        frames = np.bincount(self.targets(clips), votes)
        weights = frames.mean() / frames if self.config.train.class_weights else frames**0
        self.class_weights = torch.tensor(weights, dtype=torch.float32, device=self.device)
        self.trained_rates: Array = frames * weights / (frames * weights).sum()

    @property
    def examples_per_epoch(self) -> int:
        return len(self._examples)

    def known(self, clips: Sequence[Clip]) -> list[Clip]:
        return [clip for clip in clips if clip.label in self.classes]

    def targets(self, clips: Sequence[Clip]) -> Array:
        return np.array([self.classes.index(clip.label) for clip in clips], np.int64)

    def voters(self, clip: Clip) -> list[Array]:
        """For each window of a clip, which of its frames vote."""
        voters = voting_frames(clip.cries, sum(clip.windows), self.front_end.frame_seconds)
        return np.split(voters, np.cumsum(clip.windows)[:-1])

    def batches(
        self, network: nn.Module, epoch: int, size: int, rng: np.random.Generator
    ) -> Iterator[Batch]:
        order = rng.permutation(len(self._examples))
        lengths = np.array([clip.windows[index] for clip, index in self._examples])[order]
        pool = np.arange(len(order)) // (size * self.config.train.length_buckets)
        order = order[np.lexsort((lengths, pool))]
        for first in rng.permutation(range(0, len(order), size)):
            chosen = [
                self._examples[index] for index in current_group().share(order[first:][:size])
            ]
            voters = [torch.from_numpy(self.voters(clip)[index]) for clip, index in chosen]
            targets = torch.from_numpy(self.targets([clip for clip, _ in chosen]))
            yield Batch(
                *self.features.batch(chosen), pad_sequence(voters, batch_first=True), targets
            )

    def distorted(self, *batch: Tensor) -> Batch:
        features, lengths, voters, targets = (part.to(self.device) for part in batch)
        if self.config.extract.encoder:
            return Batch(features, lengths, voters, targets)
        config, has_delta = self.config.train.distort, self.config.extract.channels == "delta"
        return Batch(*distort(features, lengths, voters, config, has_delta), targets)

    def loss(self, network: nn.Module, *batch: Tensor) -> Tensor:
        features, lengths, voters, targets = self.distorted(*batch)
        logits = network(features, lengths)[0].float()
        losses = F.cross_entropy(
            logits.flatten(0, 1),
            targets.repeat_interleave(logits.shape[1]),
            reduction="none",
            label_smoothing=self.config.train.label_smoothing,
        )
        weights = voters * self.class_weights[targets, None]
        return (losses * weights.flatten()).sum() / voters.sum().clamp(min=1)

    def validate(self, network: nn.Module) -> Figures:
        """The log-loss by clip, with the classes weighed as in training; and the vote's figure."""
        clips = self.known(self.data.kept("validation"))
        if not clips:
            return {}
        tallies, targets = self.tallies(network, clips), self.targets(clips)
        sizes = np.bincount(targets)[targets]
        weights = self.trained_rates[targets] / np.maximum(sizes, MIN_VALIDATION_CLIPS)
        right = np.array([tally.mean for tally in tallies])[np.arange(len(clips)), targets]
        hits = [tally.winner == target for tally, target in zip(tallies, targets, strict=True)]
        return {
            "validation_loss": float(np.average(-np.log(right + 1e-9), weights=weights)),
            "validation_balanced_accuracy": float(np.average(hits, weights=1 / sizes)),
        }

    def tallies(self, network: nn.Module, clips: Sequence[Clip]) -> list[Tally]:
        scored = self._scored(network, _windows_of(clips))
        frames = (np.concatenate(list(islice(scored, len(clip.windows)))) for clip in clips)
        return [
            Tally.of(own[np.concatenate(self.voters(clip))])
            for clip, own in zip(clips, frames, strict=True)
        ]

    @torch.no_grad()
    def _scored(self, network: nn.Module, examples: Sequence[Example]) -> Iterator[Array]:
        device = next(network.parameters()).device
        size = -(-SCORING_FRAMES // self.data.facts["frames"])
        for first in range(0, len(examples), size):
            batch = examples[first : first + size]
            logits = network(*(part.to(device) for part in self.features.batch(batch)))[0]
            for (clip, index), frames in zip(batch, logits.softmax(2).cpu().numpy(), strict=True):
                yield frames[: clip.windows[index]]


def _windows_of(clips: Sequence[Clip]) -> list[Example]:
    return [(clip, index) for clip in clips for index in range(len(clip.windows))]
