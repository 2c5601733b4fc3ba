"""Fit a classifier, calibrate it, test its skill, and write its model folder."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from torch import Tensor, nn

from cry_classifier.common.units import Array
from cry_classifier.corpus.embedding_cache import CachedEncoder
from cry_classifier.corpus.manifest import Clip, Manifest, Split, class_counts
from cry_classifier.corpus.seen import Seen
from cry_classifier.features.mel import FRONT_END_FILE, as_batch
from cry_classifier.inference.classifier import Classifier, ClassifierInfo
from cry_classifier.inference.encoder import ENCODER_FILE
from cry_classifier.inference.model_folder import WEIGHTS_FILE, write_model_folder
from cry_classifier.inference.voting import calibrated
from cry_classifier.networks.base import ClosedFormClassifier, FrameClassifier
from cry_classifier.networks.families import build_network
from cry_classifier.training.classifier.calibration import fit_evidence_weight, measure_skill
from cry_classifier.training.classifier.card import classifier_card
from cry_classifier.training.classifier.closed_form import solve
from cry_classifier.training.classifier.pretraining import pretrain
from cry_classifier.training.classifier.task import ClassifierTask
from cry_classifier.training.export import export_network, load_weights, settle_weights
from cry_classifier.training.loop import History, fit
from cry_classifier.training.process_group import current_group
from cry_classifier.training.runtime import seed_torch, training_runtime


class WithSoftmax(nn.Module):
    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, features: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        logits, attention = self.network(features, lengths)
        return logits.softmax(dim=2), attention


def fit_network(
    task: ClassifierTask, start: Classifier | None, run: Path
) -> tuple[FrameClassifier, History]:
    """Build the config's network, and fit it in its family's way."""
    config = task.config
    with training_runtime(task.device):
        seed_torch(config.seed)
        network = build_network(config.model, task.features.bands, len(task.classes))
        if start:
            same_classes = start.info.classes == task.classes
            load_weights(network, start.folder, None if same_classes else "head")
        if isinstance(network, ClosedFormClassifier):
            return network, current_group().from_leader(partial(solve, network, task, run))
        seconds = 0.0 if start else pretrain(network, task, run)
        history = fit(network, task, config.train, config.seed, run)
    return network, replace(history, seconds_before=seconds)


def calibrate(
    network: FrameClassifier, task: ClassifierTask, planned: Manifest, seen_before: Seen
) -> float:
    """The weight of the network's evidence, from the validation groups."""
    if task.config.augment.protocol == "published":
        return 1.0  # Nothing is held out, so the network's own probabilities stand.
    if not (clips := _unseen(task, "validation", seen_before)):
        return 0.0
    means, groups = _means(network, task, clips), [clip.group for clip in clips]
    rates = task.trained_rates, _base_rates(task, planned)
    return fit_evidence_weight(means, task.targets(clips), groups, *rates)


def write_classifier(
    network: FrameClassifier,
    history: History,
    evidence_weight: float,
    task: ClassifierTask,
    planned: Manifest,
    seen_before: Seen,
    seen: Seen,
    run: Path,
) -> ClassifierInfo:
    config, data = task.config, task.data
    files = {WEIGHTS_FILE: settle_weights(network), FRONT_END_FILE: task.front_end.to_bytes()}
    if config.extract.encoder:
        files[ENCODER_FILE] = CachedEncoder(config.extract.encoder, data).graph()
    base_rates = _base_rates(task, planned)
    skill = None
    if config.augment.protocol == "grouped" and (test := _unseen(task, "test", seen_before)):
        means = _means(network, task, test)
        probabilities = calibrated(means, evidence_weight, task.trained_rates, base_rates)
        groups, resamples = [clip.group for clip in test], config.evaluate.resamples
        skill = measure_skill(probabilities, task.targets(test), groups, base_rates, resamples)
        skill = skill.model_copy(update={"named_groups": all(c.uploader for c in data.clips)})

    info = ClassifierInfo(
        classes=task.classes,
        protocol=config.augment.protocol,
        synthetic=data.facts["synthetic"],
        cry_check=config.clean.cry_filter,
        features=config.extract,
        frames=data.facts["frames"],
        base_rates=base_rates.tolist(),
        trained_rates=task.trained_rates.tolist(),
        evidence_weight=evidence_weight,
        skill=skill,
        seen=sorted(seen.identities),
        data=data.key,
        # A model is passed around; the path to its owner's recordings should not be.
        config=config.model_dump(mode="json", exclude={"download"}),
    )
    windows = [task.features.window(clip, 0) for clip in data.kept("train")[:3]]
    examples = [
        dict(zip(("features", "lengths"), as_batch(batch, info.frames), strict=True))
        for batch in (windows[:1], [*windows, windows[0][:2]])
    ]
    files |= export_network(WithSoftmax(network), examples, {"features": [0], "lengths": [0]})
    seen.save_fingerprints(run)
    write_model_folder(
        run / "model", "classifier", info, files, classifier_card(info, data, history)
    )
    return info


def _base_rates(task: ClassifierTask, planned: Manifest) -> Array:
    """The classes' shares among the recordings, before any balancing."""
    if task.config.augment.protocol == "published":
        return task.trained_rates
    natural = class_counts(c for c in planned.clips if c.split != "test" and not c.copy_of)
    counts = np.array([natural[label] + 1.0 for label in task.classes])
    return counts / counts.sum()


def _unseen(task: ClassifierTask, split: Split, seen_before: Seen) -> list[Clip]:
    """The clips of a split, less any that the model being fine-tuned has met."""
    seen = seen_before.identities
    return [clip for clip in task.known(task.data.kept(split)) if not clip.identities & seen]


def _means(network: nn.Module, task: ClassifierTask, clips: list[Clip]) -> Array:
    return np.array([tally.mean for tally in task.tallies(network, clips)])
