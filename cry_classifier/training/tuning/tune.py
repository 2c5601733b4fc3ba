"""Fine-tune a detector, compare it with the one that it was, and write its model folder."""

import logging
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from cry_classifier.annotations.agreement import Agreement
from cry_classifier.annotations.annotation import Annotation
from cry_classifier.audio.sketch import sketches_of
from cry_classifier.common.errors import InputError
from cry_classifier.common.parallel import parallel_map
from cry_classifier.common.progress import track
from cry_classifier.config.recipe import Recipe
from cry_classifier.features.mel import FRONT_END_FILE
from cry_classifier.inference.detector import Detector, DetectorInfo
from cry_classifier.inference.model_folder import ANCHOR_FILE, write_model_folder
from cry_classifier.training.detector.anchor import Anchor
from cry_classifier.training.detector.packaging import (
    detector_info,
    learned_file,
    load_student,
    network_files,
)
from cry_classifier.training.detector.student import Student
from cry_classifier.training.loop import fit
from cry_classifier.training.tuning.comparison import MIN_UNITS, compare
from cry_classifier.training.tuning.copies import find_copies
from cry_classifier.training.tuning.examples import Example, examples_of
from cry_classifier.training.tuning.holding_out import Split, hold_out, members
from cry_classifier.training.tuning.listening import find_cries
from cry_classifier.training.tuning.marked import Marked
from cry_classifier.training.tuning.report import tuned_card
from cry_classifier.training.tuning.task import TuningTask
from cry_classifier.training.tuning.tuner import Tuner

log = logging.getLogger(__name__)
Found = Mapping[str, Annotation]
"""A detector's cries in each recording, by its fingerprint."""


def tune_detector(
    recipe: Recipe, start: Detector, recordings: Sequence[Marked], run: Path, jobs: int | None
) -> DetectorInfo:
    assert recipe.tuning
    before = _found_by(start, recordings, jobs)
    durations = {each: before[each.fingerprint].duration for each in recordings}
    originals = find_copies(durations)
    known = {r.fingerprint for r in recordings if start.learned_from(r.fingerprint, r.path)}
    split = hold_out(durations, originals, known, recipe.tuning.held_out, recipe.seed)
    examples = examples_of(members(split.train), before, start.rate, recipe.seed)
    if not examples:
        raise InputError("Too little is marked to learn from. Mark or review more.")

    stored = Anchor.stored_in(start.folder)
    anchor = stored if recipe.public_data else None
    if recipe.public_data and not stored:
        log.warning(
            "The starting model has no summary of its training sounds, so it may forget them. "
            "The bundled one has."
        )
    info, files = _fit(recipe, start, examples, anchor, run)
    heard = {originals.get(each, each).fingerprint for each in members(split.train)}
    learned = {r.fingerprint: r.path for r in recordings if originals[r].fingerprint in heard}
    files |= learned_file({*start.learned, *learned, *sketches_of(learned.values())})
    files |= {ANCHOR_FILE: stored.to_bytes()} if stored else {}

    with TemporaryDirectory() as scratch:
        write_model_folder(draft := Path(scratch, "draft"), "detector", info, files, card="")
        whole = {each.fingerprint for each in members(split.held_out)}
        held_out = [each for each in recordings if each.fingerprint in whole]
        after = _found_by(Detector.load(draft), held_out, jobs)
    cries = sum(example.is_cry for example in examples)
    figures = _compared(split, durations, before, after) | {
        "examples": {"cries": cries, "others": len(examples) - cries}
    }
    info = info.model_copy(update={"figures": figures})
    card = tuned_card(figures, start.folder, info.threshold, anchor is not None)
    write_model_folder(run / "model", "detector", info, files, card)
    return info


def _found_by(detector: Detector, recordings: Sequence[Marked], jobs: int | None) -> Found:
    distinct = {each.fingerprint: each for each in recordings}
    found = parallel_map(partial(find_cries, detector), list(distinct.values()), jobs, True)
    return dict(zip(distinct, track(found, "Detecting", len(distinct)), strict=True))


def _fit(
    recipe: Recipe, start: Detector, examples: list[Example], anchor: Anchor | None, run: Path
) -> tuple[DetectorInfo, dict[str, bytes]]:
    student, config = Student(recipe).eval(), recipe.tuning
    assert config
    load_student(student, start)
    task = TuningTask(examples, config, start.folder.front_end, student)
    own = ((batch.log_mel, batch.is_cry) for batch in task.as_recorded())
    anchor = anchor or Anchor.of(student.detector, own)
    tuner = Tuner(student.detector, anchor, config.anchor, start.info.threshold)
    task.weigh(tuner)
    fit(tuner, task, config.train, recipe.seed, run)
    tuner.settle()
    files = network_files(student, next(task.as_recorded()).log_mel[0])
    gate = start.info.cascade and start.info.cascade.gate
    info = detector_info(
        student,
        task.gate_threshold(tuner, student, gate.threshold if gate else 0.0),
        threshold=start.info.threshold,
        seen=start.info.seen,
        config=recipe.model_dump(mode="json"),
        figures={},
    )
    return info, files | {FRONT_END_FILE: start.folder.read(FRONT_END_FILE)}


def _compared(
    split: Split, durations: Mapping[Marked, float], before: Found, after: Found
) -> dict[str, Any]:
    def agreement(found: Found, unit: list[Marked]) -> Agreement:
        return sum((Agreement.between(found[r.fingerprint], r.marks) for r in unit), Agreement())

    kind, units = split.for_intervals(durations, MIN_UNITS)
    pairs = [(agreement(before, unit), agreement(after, unit)) for unit in units]
    return {
        "unit": split.unit,
        "trained_on": sorted(split.train),
        "held_out": sorted(split.held_out),
        "interval_unit": kind,
        "interval_units": len(units),
        **compare(pairs, hand_picked=any(each.is_reviewed for each in durations)),
    }
