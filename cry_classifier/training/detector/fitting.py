"""Fit a detector, choose its threshold, measure it, and write its model folder."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

from cry_classifier.config.recipe import Recipe
from cry_classifier.features.mel import FRONT_END_FILE, MelFrontEnd
from cry_classifier.inference.detector import Detector, DetectorInfo
from cry_classifier.inference.model_folder import WEIGHTS_FILE, write_model_folder
from cry_classifier.networks.detector import STRIDE, DetectorNetwork, DetectorScores
from cry_classifier.training.detector.card import detector_card
from cry_classifier.training.detector.figures import choose_threshold, held_out_figures
from cry_classifier.training.detector.sounds import OWN, Sound
from cry_classifier.training.detector.task import DetectorTask
from cry_classifier.training.detector.teacher import LESSONS_FILE, Pupil
from cry_classifier.training.export import export_network, load_weights, settle_weights
from cry_classifier.training.loop import fit
from cry_classifier.training.process_group import current_group
from cry_classifier.training.runtime import seed_torch

SEEN_SPLITS: tuple[Literal["train", "validation"], ...] = ("train", "validation")


def fit_detector(
    recipe: Recipe, splits: dict[str, list[Sound]], start: Detector | None, run: Path
) -> DetectorInfo:
    front_end = MelFrontEnd.design(recipe.features, recipe.sample_rate)
    seed_torch(recipe.seed)
    network = DetectorNetwork(recipe.model, recipe.features.bands)
    if start:
        load_weights(network, start.folder)
    task = DetectorTask(splits, recipe, front_end, run)
    fit(Pupil(network, recipe), task, recipe.train, recipe.seed, run)
    return current_group().from_leader(lambda: _write(network, task, splits, start, run))


def _write(
    network: DetectorNetwork,
    task: DetectorTask,
    splits: dict[str, list[Sound]],
    start: Detector | None,
    run: Path,
) -> DetectorInfo:
    recipe, front_end = task.recipe, task.front_end
    files = {WEIGHTS_FILE: settle_weights(network), FRONT_END_FILE: front_end.to_bytes()}
    scenes = task.held_out[0][0][:2]
    examples = [{"log_mel": log_mel} for log_mel in (scenes[:1], scenes[:, : 2 * STRIDE])]
    files |= export_network(DetectorScores(network), examples, {"log_mel": [0, 1]})
    seen = {sound.identity: split for split in SEEN_SPLITS for sound in splits[split]}
    info = DetectorInfo(
        threshold=0.5,
        stride=STRIDE,
        past_frames=DetectorScores.past_frames,
        future_frames=DetectorScores.future_frames,
        seen=(start.info.seen if start else {}) | seen,
        config=recipe.model_dump(mode="json"),
        figures={},
    )
    with TemporaryDirectory() as scratch:
        write_model_folder(Path(scratch, "draft"), "detector", info, files, card="")
        draft = Detector.load(Path(scratch, "draft"))
        threshold = choose_threshold(draft, splits["validation"], recipe.false_alarm_share)
        figures = held_out_figures(draft, splits["test"], threshold)
    info = info.model_copy(update={"threshold": threshold, "figures": figures})
    parameters = sum(parameter.numel() for parameter in network.parameters())
    has_own = any(sound.source == OWN for sound in splits["train"])
    card = detector_card(info, recipe, parameters, has_own)
    write_model_folder(run / "model", "detector", info, files, card)
    (run / LESSONS_FILE).unlink(missing_ok=True)
    return info
