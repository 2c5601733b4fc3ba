"""Fit a detector, choose its thresholds, measure it, and write its model folder."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from cry_classifier.config.recipe import Recipe
from cry_classifier.features.mel import FRONT_END_FILE, MelFrontEnd
from cry_classifier.inference.detector import Detector, DetectorInfo
from cry_classifier.inference.model_folder import ANCHOR_FILE, write_model_folder
from cry_classifier.training.detector.card import detector_card
from cry_classifier.training.detector.figures import choose_threshold, false_bouts, home_figures
from cry_classifier.training.detector.home import HomeTest
from cry_classifier.training.detector.packaging import detector_info, learned_file, network_files
from cry_classifier.training.detector.sounds import SEEN_SPLITS, Sound
from cry_classifier.training.detector.student import Student
from cry_classifier.training.detector.task import DetectorTask
from cry_classifier.training.detector.teacher import TARGETS_FILE
from cry_classifier.training.loop import fit
from cry_classifier.training.process_group import current_group
from cry_classifier.training.runtime import seed_torch


def fit_detector(
    recipe: Recipe, splits: dict[str, list[Sound]], learned: set[str], run: Path, threads: int
) -> DetectorInfo:
    """`learned` has the fingerprints and sketches of the recordings to be noted as learned from."""
    front_end = MelFrontEnd.design(recipe.features, recipe.sample_rate)
    seed_torch(recipe.seed)
    student = Student(recipe)
    task = DetectorTask(splits, recipe, front_end, student, run, threads)
    fit(student, task, recipe.train, recipe.seed, run)
    return current_group().from_leader(lambda: _write(student, task, splits, learned, run))


def _write(
    student: Student,
    task: DetectorTask,
    splits: dict[str, list[Sound]],
    learned: set[str],
    run: Path,
) -> DetectorInfo:
    recipe = task.recipe
    student.blend_in_guess(recipe.teacher.blend)
    files = network_files(student, task.example) | {FRONT_END_FILE: task.front_end.to_bytes()}
    files |= learned_file(learned) | {ANCHOR_FILE: task.anchor(student).to_bytes()}
    seen = {sound.identity: split for split in SEEN_SPLITS for sound in splits[split]}
    info = detector_info(
        student,
        task.gate_threshold(student),
        threshold=0.5,
        seen=seen,
        config=recipe.model_dump(mode="json"),
        figures={},
    )
    test = HomeTest(splits["test"], recipe.sample_rate)
    with TemporaryDirectory() as scratch:
        write_model_folder(Path(scratch, "draft"), "detector", info, files, card="")
        draft = Detector.load(Path(scratch, "draft"))
        threshold = choose_threshold(draft, task.validation, recipe.false_bouts_per_hour)
        draft = replace(draft, info=info.model_copy(update={"threshold": threshold}))
        measured = {
            "figures": home_figures(draft, test),
            "false_bouts": false_bouts(draft, test),
        }
    info = draft.info.model_copy(update=measured)
    parameters = sum(parameter.numel() for parameter in student.detector.parameters())
    card = detector_card(info, recipe, parameters, splits["train"])
    write_model_folder(run / "model", "detector", info, files, card)
    (run / TARGETS_FILE).unlink(missing_ok=True)
    return info
