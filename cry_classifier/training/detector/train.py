"""Training a cry detector from its recipe, or fine-tuning one on a review or on marks."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from cry_classifier.annotations.review_truth import ReviewTruth, of_its_kind
from cry_classifier.annotations.truth import Truth
from cry_classifier.common.errors import UsageError, require_extra
from cry_classifier.common.parallel import core_count
from cry_classifier.common.storage import locked, short_digest
from cry_classifier.common.units import AnyPath
from cry_classifier.config.loading import Layer, merge, override_layer, read_layer, validate
from cry_classifier.config.recipe import Recipe
from cry_classifier.corpus.download import sources_folder
from cry_classifier.corpus.workdir import data_folder
from cry_classifier.inference.detector import Detector, DetectorInfo
from cry_classifier.inference.yamnet import Yamnet
from cry_classifier.training.detector import sounds
from cry_classifier.training.detector.sounds import MIN_OWN_RECORDINGS, OWN, SoundFile
from cry_classifier.training.tuning.marked import Marked, marked_recordings

log = logging.getLogger(__name__)
TUNING_KEYS = {"name", "seed", "public_data", "tuning"}


@dataclass(frozen=True)
class TrainedDetector:
    model: Path
    info: DetectorInfo
    """After fine-tuning, its `figures` say what was held out, and how it did before and after."""


def train_detector(
    config: AnyPath | None = None,
    overrides: Sequence[str] = (),
    *,
    workdir: AnyPath = ".",
    source: AnyPath | None = None,
    audio: Sequence[AnyPath] = (),
    truth: Truth | None = None,
    table: AnyPath | None = None,
    init: AnyPath | None = None,
    jobs: int | None = None,
) -> TrainedDetector:
    """Train a detector, or fine-tune `init`. An interrupted run goes on where it stopped.

    `truth` is a review, or the marks of the recordings in `audio`. `table` says whose each is.
    `config` defaults to `detector`, the bundled one's recipe, or with `init` to `detector-tuning`.
    Training needs the public sets; any that is not in the folder `source` is downloaded.
    """
    require_extra("train")
    if not truth and (init or audio or table):
        raise UsageError("To learn from your own recordings, give --truth: a review, or marks.")
    truth = truth and of_its_kind(truth)
    if isinstance(truth, ReviewTruth) and not init:
        raise UsageError("A review is too little to train a new detector on. Add --init bundled.")
    layers = [read_layer(config)] if config else []
    layers.append(override_layer(overrides))
    own = marked_recordings(truth, audio, table) if truth else []
    if init and source:
        log.info("Fine-tuning needs no public sets, so %s is not read.", source)
    if init:
        start, bundled = Detector.load(init), Detector.load()
        if start.folder.digest == bundled.folder.digest:  # A copy of it has no anchor.
            start = replace(start, folder=bundled.folder)
        return _tune(start, layers, own, workdir, jobs)
    return _train(validate(Recipe, read_layer("detector"), *layers), own, source, workdir, jobs)


def _tune(
    start: Detector, layers: list[Layer], own: list[Marked], workdir: AnyPath, jobs: int | None
) -> TrainedDetector:
    from cry_classifier.training.detector.packaging import stored_design
    from cry_classifier.training.process_group import current_group
    from cry_classifier.training.shared_run import training_run
    from cry_classifier.training.tuning.tune import tune_detector

    base = read_layer("detector-tuning")
    recipe = validate(Recipe, base, *layers, stored_design(start))
    if not recipe.tuning:
        raise UsageError("Bad config: tuning cannot be null. See `cry config detector-tuning`.")
    changed = {key for key, value in merge(base, *layers).items() if value != base.get(key)}
    if unused := sorted(changed - TUNING_KEYS):
        log.warning(
            "Fine-tuning does not use %s. `cry config detector-tuning` has its settings.",
            ", ".join(unused),
        )
    marks = [
        (r.fingerprint, r.child, r.marks.cries, r.marks.observed, [*r.marks.windows.items()])
        for r in own
    ]
    facts = {
        "kind": "detector",
        "data_fingerprint": short_digest(marks, [(r.name, str(r.start)) for r in own]),
        "init": start.folder.digest,
    }
    with training_run(workdir, recipe.name, recipe, facts) as run:
        log.info("Fine-tuning a detector in %s", run)
        info = current_group().from_leader(lambda: tune_detector(recipe, start, own, run, jobs))
    return TrainedDetector(run.absolute() / "model", info)


def _train(
    recipe: Recipe, own: list[Marked], source: AnyPath | None, workdir: AnyPath, jobs: int | None
) -> TrainedDetector:
    from cry_classifier.training.detector.fitting import fit_detector
    from cry_classifier.training.shared_run import training_run

    if recipe.tuning:
        raise UsageError("That config is for fine-tuning. Add --init bundled.")
    if not (own or recipe.public_data):
        raise UsageError("To train on your own recordings, give both --audio and --truth.")
    if source and not Path(source).is_dir():
        raise UsageError(f"{source} is not a folder of local copies of the public sets.")
    if recipe.has_teacher:
        Yamnet.load(recipe.teacher.model)  # Fails before the long work, if it is going to.

    files = _own_files(own)
    if recipe.public_data:
        with locked(store := sources_folder(data_folder(workdir))):
            copies = Path(source).absolute() if source else None
            files = sounds.public_files(recipe.sets, store, copies) + files
    splits = sounds.split_sounds(sounds.load_sounds(files, recipe, jobs), recipe)
    facts = {
        "kind": "detector",
        "data_fingerprint": short_digest([(file.source, file.group, file.cries) for file in files]),
    }
    with training_run(workdir, recipe.name, recipe, facts) as run:
        log.info("Training a detector in %s", run)
        learned = sounds.fingerprints_met(files, splits)
        info = fit_detector(recipe, splits, learned, run, jobs or core_count())
    return TrainedDetector(run.absolute() / "model", info)


def _own_files(own: list[Marked]) -> list[SoundFile]:
    """Grouped by child, if there are enough of those to split."""
    if partly := [each.name for each in own if each.marks.observed is not None]:
        raise UsageError(f"Only parts of {partly[0]} are marked. That suits --init bundled alone.")
    by_child = len({each.child for each in own}) >= MIN_OWN_RECORDINGS
    groups: dict[str, str] = {}  # Copies of a file take the first one's group.
    for each in own:
        groups.setdefault(
            each.fingerprint, short_digest(each.child) if by_child else each.fingerprint
        )
    return [SoundFile(r.path, OWN, OWN, groups[r.fingerprint], r.marks.cries) for r in own]
