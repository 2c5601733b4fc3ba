"""A ridge classifier on the mean and deviation of the features around each frame."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from cry_classifier.config.networks import LinearConfig
from cry_classifier.networks.base import LOGIT_SCALE, Batch, ClosedFormClassifier, valid_frames


class LinearClassifier(ClosedFormClassifier):
    """An encoder's features give each frame's mean and deviation as the two channels, and zeros
    for a pause. Pauses are left out of the statistics."""

    centre: Tensor
    scale: Tensor

    def __init__(self, config: LinearConfig, bands: int, classes: int) -> None:
        super().__init__()
        self.config = config
        self.register_buffer("centre", torch.zeros(2 * bands))
        self.register_buffer("scale", torch.ones(2 * bands))
        self.head = nn.Linear(2 * bands, classes)

    def statistics(self, features: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        """(batch, time, 2 * bands) over the frames within `reach` of each, and which count."""
        active = valid_frames(lengths, features.shape[2]) & (features.abs().sum(dim=(1, 3)) > 0)
        time = torch.arange(active.shape[1], device=active.device)
        # The small term gives a frame deep in a pause the statistics of its whole window.
        near = (((time - time[:, None]).abs() <= self.config.reach).float() + 1e-9) * active[
            :, None
        ]
        near = near / near.sum(dim=2, keepdim=True).clamp(min=1e-9)
        mean = near @ features[:, 0]
        variance = near @ (features * features).sum(dim=1) - mean * mean
        return torch.cat([mean, variance.clamp(min=1e-4).sqrt()], dim=2), active

    def forward(self, features: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        pooled, active = self.statistics(features, lengths)
        return self.head((pooled - self.centre) * self.scale), active.float()

    def solve(self, batches: Iterable[Batch], class_weights: Tensor) -> float:
        from sklearn.linear_model import Ridge

        rows, targets, weights = self._examples(batches, class_weights.cpu())
        shares = torch.tensor([1, self.config.deviation]).repeat_interleave(rows.shape[1] // 2)
        # Rows get a mean squared length of 1, so that one penalty suits every encoder.
        centre, scale = rows.mean(dim=0), shares / shares.norm() / (rows.std(dim=0) + 1e-4)
        rows, wanted = rows.sub_(centre).mul_(scale), F.one_hot(targets).float().numpy()
        ridge = Ridge(self.config.ridge).fit(rows.numpy(), wanted, weights.numpy())
        self.centre.copy_(centre)
        self.scale.copy_(scale)
        self.head.weight.copy_(LOGIT_SCALE * torch.from_numpy(ridge.coef_))
        self.head.bias.copy_(LOGIT_SCALE * torch.from_numpy(ridge.intercept_))
        return float(((ridge.predict(rows.numpy()) - wanted) ** 2).sum(axis=1).mean())

    def _examples(self, batches: Iterable[Batch], class_weights: Tensor) -> tuple[Tensor, ...]:
        """A few voting frames of each window, since neighbours see nearly the same.

        A class weighs what it would in the loss, and its windows share that weight equally.
        """
        rows, labels, votes = [], [], torch.zeros_like(class_weights)
        for features, lengths, voters, targets in batches:
            pooled, _ = self.statistics(features, lengths)
            for window, own, target in zip(pooled, voters, targets.tolist(), strict=True):
                if len(frames := own.nonzero()[:, 0]):
                    runs = frames.tensor_split(-(-len(frames) // (self.config.reach + 1)))
                    rows.append(window[[int(run[len(run) // 2]) for run in runs]].cpu())
                    labels.append(target)
                    votes[target] += len(frames)
        targets, counts = torch.tensor(labels), torch.tensor([len(part) for part in rows])
        weights = (votes * class_weights / targets.bincount())[targets]
        weights = weights / weights.mean() / counts
        return torch.cat(rows), targets.repeat_interleave(counts), weights.repeat_interleave(counts)
