"""What the training loop needs to fit a classifier to extracted features."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import IO

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from cry_classifier.common.units import Array
from cry_classifier.config.pipeline import Config
from cry_classifier.corpus.manifest import Clip, Manifest
from cry_classifier.features.mel import FRONT_END_FILE, MelFrontEnd
from cry_classifier.inference.classifier import tally_frames
from cry_classifier.inference.voting import Tally
from cry_classifier.networks.base import valid_frames
from cry_classifier.training.classifier.distortion import distort
from cry_classifier.training.classifier.feature_store import Example, FeatureStore
from cry_classifier.training.loop import Figures
from cry_classifier.training.process_group import current_group
from cry_classifier.training.runtime import choose_device

SCORING_FRAMES = 3000  # a batch
RESIDENT_SHARE = 0.5  # of a card's free memory


class ClassifierTask:
    def __init__(self, data: Manifest, config: Config, scratch: IO[bytes]) -> None:
        self.data, self.config = data, config
        self.device = choose_device(config.train.device)
        self.front_end = MelFrontEnd.from_bytes((data.folder / FRONT_END_FILE).read_bytes())
        train = data.kept("train")
        self.classes = sorted({clip.label for clip in train})
        self._examples = _windows_of(train)
        self.examples_per_epoch = len(self._examples)

        frames = np.bincount(self.targets(train), [sum(clip.windows) for clip in train])
        weights = frames.mean() / frames if config.train.class_weights else np.ones(len(frames))
        self.class_weights = torch.tensor(weights, dtype=torch.float32, device=self.device)
        self.trained_rates: Array = frames * weights / (frames * weights).sum()

        self.features = FeatureStore(data.folder, data.clips, scratch)
        room = RESIDENT_SHARE * torch.cuda.mem_get_info()[0] if self.device.type == "cuda" else 0
        if self.features.size_in_bytes < room:
            self.features.move_to(self.device)

    def known(self, clips: Sequence[Clip]) -> list[Clip]:
        return [clip for clip in clips if clip.label in self.classes]

    def targets(self, clips: Sequence[Clip]) -> Array:
        return np.array([self.classes.index(clip.label) for clip in clips], np.int64)

    def batches(
        self, network: nn.Module, epoch: int, size: int, rng: np.random.Generator
    ) -> Iterator[tuple[Tensor, ...]]:
        order = rng.permutation(len(self._examples))
        lengths = np.array([clip.windows[index] for clip, index in self._examples])[order]
        pool = np.arange(len(order)) // (size * self.config.train.length_buckets)
        order = order[np.lexsort((lengths, pool))]
        for first in rng.permutation(range(0, len(order), size)):
            chosen = [
                self._examples[index] for index in current_group().share(order[first:][:size])
            ]
            targets = torch.from_numpy(self.targets([clip for clip, _ in chosen]))
            yield *self.features.batch(chosen), targets

    def distorted(self, features: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        has_delta = self.config.extract.channels == "delta"
        return distort(features, lengths, self.config.train.distort, has_delta)

    def loss(self, network: nn.Module, *batch: Tensor) -> Tensor:
        features, lengths, targets = batch
        features, lengths = self.distorted(features, lengths)
        logits = network(features, lengths)[0].float()
        valid = valid_frames(lengths, logits.shape[1])
        losses = F.cross_entropy(
            logits.flatten(0, 1),
            targets.repeat_interleave(logits.shape[1]),
            reduction="none",
            label_smoothing=self.config.train.label_smoothing,
        )
        weights = valid * self.class_weights[targets, None]
        return (losses * weights.flatten()).sum() / valid.sum()

    def validate(self, network: nn.Module) -> Figures:
        """Log-loss and accuracy by clip, with every class counting equally."""
        clips = self.known(self.data.kept("validation"))
        if not clips:
            return {}
        tallies, targets = self.tallies(network, clips), self.targets(clips)
        weights = 1 / np.bincount(targets)[targets]
        right = np.array([tally.mean for tally in tallies])[np.arange(len(clips)), targets]
        hits = [tally.winner == target for tally, target in zip(tallies, targets, strict=True)]
        return {
            "validation_loss": float(np.average(-np.log(right + 1e-9), weights=weights)),
            "validation_balanced_accuracy": float(np.average(hits, weights=weights)),
        }

    def tallies(self, network: nn.Module, clips: Sequence[Clip]) -> list[Tally]:
        scored = self._scored(network, _windows_of(clips))
        frame = self.front_end.frame_seconds
        return [
            tally_frames(np.concatenate(list(islice(scored, len(clip.windows)))), clip.cries, frame)
            for clip in clips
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
