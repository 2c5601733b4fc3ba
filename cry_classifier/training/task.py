"""What the training loop needs to fit a classifier to extracted features."""

from collections.abc import Iterator, Sequence
from itertools import islice, starmap
from typing import IO

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from cry_classifier.config.pipeline import Config
from cry_classifier.corpus.manifest import Clip, Manifest
from cry_classifier.features import FRONT_END_FILE, MelFrontEnd, as_batch
from cry_classifier.networks.reference import valid_frames
from cry_classifier.prediction.classifier import tally_frames
from cry_classifier.prediction.voting import Tally
from cry_classifier.training.distortion import distort
from cry_classifier.training.feature_store import FeatureStore
from cry_classifier.training.loop import Figures
from cry_classifier.units import Array

SCORING_BATCH = 8


class ClassifierTask:
    def __init__(self, data: Manifest, config: Config, scratch: IO[bytes]) -> None:
        self.data, self.config = data, config
        self.front_end = MelFrontEnd.from_bytes((data.folder / FRONT_END_FILE).read_bytes())
        train = data.kept("train")
        self.classes = sorted({clip.label for clip in train})
        self._examples = _windows_of(train)
        self.examples_per_epoch = len(self._examples)

        frames = np.bincount(self.targets(train), [sum(clip.windows) for clip in train])
        weights = frames.mean() / frames if config.train.class_weights else np.ones(len(frames))
        self._class_weights = torch.tensor(weights, dtype=torch.float32)
        self.trained_rates: Array = frames * weights / (frames * weights).sum()

        self.features = FeatureStore(data.folder, data.clips, scratch)

    def known(self, clips: Sequence[Clip]) -> list[Clip]:
        return [clip for clip in clips if clip.label in self.classes]

    def targets(self, clips: Sequence[Clip]) -> Array:
        return np.array([self.classes.index(clip.label) for clip in clips], np.int64)

    def batches(
        self, network: nn.Module, epoch: int, size: int, rng: np.random.Generator
    ) -> Iterator[tuple[Array, ...]]:
        order = rng.permutation(len(self._examples))
        lengths = np.array([clip.windows[index] for clip, index in self._examples])[order]
        pool = np.arange(len(order)) // (size * self.config.train.length_buckets)
        order = order[np.lexsort((lengths, pool))]
        for first in rng.permutation(range(0, len(order), size)):
            chosen = [self._examples[index] for index in order[first : first + size]]
            features, lengths = as_batch([self.features.window(*example) for example in chosen])
            yield features, lengths, self.targets([clip for clip, _ in chosen])

    def loss(self, network: nn.Module, *batch: Tensor) -> Tensor:
        features, lengths, targets = batch
        train, has_delta = self.config.train, self.config.extract.channels == "delta"
        features, lengths = distort(features, lengths, train.distort, has_delta)
        logits = network(features, lengths)[0].float()
        valid = valid_frames(lengths, logits.shape[1])
        losses = F.cross_entropy(
            logits.flatten(0, 1),
            targets.repeat_interleave(logits.shape[1]),
            reduction="none",
            label_smoothing=train.label_smoothing,
        )
        weights = valid * self._class_weights.to(logits.device)[targets, None]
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
        scored = self._scored(network, starmap(self.features.window, _windows_of(clips)))
        frame = self.front_end.frame_seconds
        return [
            tally_frames(np.concatenate(list(islice(scored, len(clip.windows)))), clip.cries, frame)
            for clip in clips
        ]

    @torch.no_grad()
    def _scored(self, network: nn.Module, windows: Iterator[Array]) -> Iterator[Array]:
        device = next(network.parameters()).device
        while batch := list(islice(windows, SCORING_BATCH)):
            logits = network(*(torch.from_numpy(part).to(device) for part in as_batch(batch)))[0]
            for window, frames in zip(batch, logits.softmax(dim=2).cpu().numpy(), strict=True):
                yield frames[: len(window)]


def _windows_of(clips: Sequence[Clip]) -> list[tuple[Clip, int]]:
    return [(clip, index) for clip in clips for index in range(len(clip.windows))]
