"""Training or fine-tuning a cry detector from its recipe."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from cry_classifier.annotations.truth import Truth
from cry_classifier.common.errors import InputError, UsageError, require_extra
from cry_classifier.common.parallel import core_count
from cry_classifier.common.storage import file_digest, locked, short_digest
from cry_classifier.common.units import AnyPath
from cry_classifier.config.loading import override_layer, read_layer, validate
from cry_classifier.config.recipe import Recipe
from cry_classifier.corpus.download import sources_folder
from cry_classifier.corpus.workdir import data_folder
from cry_classifier.inference.detector import Detector, DetectorInfo
from cry_classifier.inference.yamnet import Yamnet
from cry_classifier.jobs.batch import Input, find_inputs
from cry_classifier.training.detector.sounds import (
    OWN,
    SoundFile,
    load_sounds,
    public_files,
    split_sounds,
)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class TrainedDetector:
    model: Path
    info: DetectorInfo


def train_detector(
    config: AnyPath | None = None,
    overrides: Sequence[str] = (),
    *,
    workdir: AnyPath = ".",
    source: AnyPath | None = None,
    audio: Sequence[AnyPath] = (),
    truth: Truth | None = None,
    init: AnyPath | None = None,
    jobs: int | None = None,
) -> TrainedDetector:
    """Run a recipe, or go on with an interrupted run of it.

    `config` defaults to `detector`, the bundled one's recipe, or with `init` to `detector-tuning`.
    `source` is a folder with local copies of the public sets; any that it lacks is downloaded.
    `audio` and `truth` add recordings of your own. `init` is a detector to fine-tune.
    """
    require_extra("train")
    start = Detector.load(init) if init else None
    from cry_classifier.training.detector.fitting import fit_detector
    from cry_classifier.training.detector.packaging import stored_design
    from cry_classifier.training.shared_run import training_run

    layers = (
        read_layer(config or ("detector-tuning" if start else "detector")),
        override_layer(overrides),
        stored_design(start) if start else {},
    )
    recipe = validate(Recipe, read_layer("detector"), *layers)
    if bool(audio) != bool(truth) or not (audio or recipe.public_data):
        raise UsageError("To train on your own recordings, give both --audio and --truth.")
    if source and not Path(source).is_dir():
        raise UsageError(f"{source} is not a folder of local copies of the public sets.")
    if recipe.has_teacher:
        Yamnet.load(recipe.teacher.model)  # Fails before the long work, if it is going to.

    own = _own_files(audio, truth) if truth else []
    public = []
    if recipe.public_data:
        with locked(store := sources_folder(data_folder(workdir))):
            public = public_files(recipe.sets, store, Path(source).absolute() if source else None)
    splits = split_sounds(
        load_sounds(public + own, recipe, jobs), recipe, start.info.seen if start else {}
    )

    facts = {
        "kind": "detector",
        "data_fingerprint": short_digest(
            [(file.source, file.group, file.cries) for file in public + own]
        ),
        "init": start and start.folder.digest,
    }
    with training_run(workdir, recipe.name, recipe, facts) as run:
        log.info("Training a detector in %s", run)
        info = fit_detector(recipe, splits, start, run, jobs or core_count())
    return TrainedDetector(run.absolute() / "model", info)


def _own_files(audio: Sequence[AnyPath], truth: Truth) -> list[SoundFile]:
    paths = []
    for item in find_inputs(audio):
        if not isinstance(item, Input):
            raise InputError(f"{item.file}: {item.error}")
        paths.append(item.path)
    truth = truth.covering(paths)
    return [
        SoundFile(path, OWN, OWN, file_digest(path)[:16], truth.cries_of(path)) for path in paths
    ]
