"""The four data stages in a workdir."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from cry_classifier.common.errors import Failure, UsageError, require_extra
from cry_classifier.common.units import AnyPath
from cry_classifier.config.pipeline import Config, from_layers
from cry_classifier.corpus import augment as augmenting
from cry_classifier.corpus import clean as cleaning
from cry_classifier.corpus import download as downloading
from cry_classifier.corpus import extract as extracting
from cry_classifier.corpus.manifest import Manifest, is_whole
from cry_classifier.corpus.workdir import (
    STATE_FILE,
    ConfigChoice,
    WorkdirState,
    data_folder,
    own_detector,
)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Prepared:
    """The manifests of the stages that were asked for."""

    config: Config
    listed: Manifest
    root: Path
    """The folder that the listed paths start from."""
    cleaned: Manifest | None = None
    augmented: Manifest | None = None
    extracted: Manifest | None = None

    @property
    def failures(self) -> list[Failure]:
        return cleaning.failures(self.cleaned) if self.cleaned else []


def prepare(
    config: AnyPath | None = None,
    overrides: Sequence[str] = (),
    *,
    workdir: AnyPath = ".",
    source: AnyPath | None = None,
    detector: AnyPath | None = None,
    jobs: int | None = None,
) -> Prepared:
    """Download, clean, augment and extract, skipping each stage that is up to date.

    `config` is a shipped name or a YAML file, and `overrides` are `KEY=VALUE` strings.
    `source` is a URL, archive, folder or table; it defaults to the workdir's last, else to
    donateacry. `jobs` is the number of cores to use, and never changes the result.
    `detector` is the cry filter's; it defaults to the workdir's last, else to the bundled one.
    """
    require_extra("train", "librosa")
    listed = download(config, overrides, workdir=workdir, source=source, detector=detector)
    data = data_folder(workdir)
    return _run_stages("extract", listed, WorkdirState.read(data), data, jobs)


def download(
    config: AnyPath | None = None,
    overrides: Sequence[str] = (),
    *,
    workdir: AnyPath = ".",
    source: AnyPath | None = None,
    detector: AnyPath | None = None,
) -> Prepared:
    """Fetch or read the source and list its clips. Takes the arguments of `prepare`."""
    data = data_folder(workdir)
    choice = ConfigChoice.of(config or "default", overrides)
    resolved = from_layers(*choice.layers())
    _check_detector_is_used(detector, resolved)
    origin = downloading.absolute_source(str(source) if source else resolved.download.source)
    if origin is None and (data / STATE_FILE).exists():
        last = WorkdirState.read(data).source
        origin = None if last == downloading.SYNTHETIC else last
    listed, root = downloading.download(origin, data)
    stored_root = root.relative_to(data) if root.is_relative_to(data) else root
    state = WorkdirState(
        choice, origin, str(stored_root), listed.key, cleaning=cleaning.CLEANING_VERSION
    )
    state.with_detector(detector or own_detector(data), data).write(data)
    return Prepared(resolved, listed, root)


def clean(
    config: AnyPath | None = None,
    overrides: Sequence[str] = (),
    *,
    workdir: AnyPath = ".",
    detector: AnyPath | None = None,
    jobs: int | None = None,
) -> Prepared:
    """Convert the listed clips to WAV and drop the unusable. See `prepare` for the arguments."""
    return _run_and_remember("clean", config, overrides, workdir, jobs, detector)


def augment(
    config: AnyPath | None = None,
    overrides: Sequence[str] = (),
    *,
    workdir: AnyPath = ".",
    jobs: int | None = None,
) -> Prepared:
    """Split the cleaned clips and balance the training part. See `prepare` for the arguments."""
    return _run_and_remember("augment", config, overrides, workdir, jobs)


def extract(
    config: AnyPath | None = None,
    overrides: Sequence[str] = (),
    *,
    workdir: AnyPath = ".",
    jobs: int | None = None,
) -> Prepared:
    """Compute every clip's features. See `prepare` for the arguments."""
    return _run_and_remember("extract", config, overrides, workdir, jobs)


def bring_up_to_date(
    last: str, state: WorkdirState, config: Config, data: Path, jobs: int | None
) -> Prepared:
    """Run the stages up to `last` on the remembered source, as it is now if it is still there."""
    listed, root = current_listing(state, data)
    if listed.key != state.listing:
        log.info("%s has changed since it was prepared; using it as it is now", state.source)
    return _run_stages(last, Prepared(config, listed, root), state, data, jobs)


def current_listing(state: WorkdirState, data: Path) -> tuple[Manifest, Path]:
    """The source's clips and their root. Missing files are taken to be unchanged."""
    folder = data / "download" / state.listing
    prepared = Manifest.read(folder) if is_whole(folder) else None
    if state.source and _is_at_hand(Path(state.source)):
        return downloading.download(state.source, data, prepared)
    if not prepared:
        raise UsageError(f"The list of clips is gone from {data}. Run `cry prepare`.")
    return prepared, data / state.root


def _is_at_hand(source: Path) -> bool:
    """Whether it is a local file, or a folder that is not empty as an unplugged disk's is."""
    return source.is_absolute() and (source.is_file() or any(source.glob("[!.]*")))


def _cleaned(done: Prepared, state: WorkdirState, data: Path, jobs: int | None) -> Manifest:
    """Prepared data keeps the detector and the version of cleaning that it was prepared with."""
    config = done.config.clean
    rates = [config.sample_rate]
    if config.sample_rate != "auto":
        # Fine-tuning may change the sample rate, which is no reason to choose the clips anew.
        rates.append(from_layers(*state.config.layers()).clean.sample_rate)
    for rate in rates:
        as_before = config.model_copy(update={"sample_rate": rate})
        stage = cleaning.already_cleaned(
            done.listed, as_before, data, state.detector, state.cleaning
        )
        if stage:
            return cleaning.at_rate(stage, done.root, config, data, jobs)
    own = data / state.detector_copy if state.detector_copy else None
    return cleaning.clean(done.listed, done.root, config, data, jobs, own)


def _run_stages(
    last: str, done: Prepared, state: WorkdirState, data: Path, jobs: int | None
) -> Prepared:
    config = done.config
    cleaned = _cleaned(done, state, data, jobs)
    if last == "clean":
        return replace(done, cleaned=cleaned)
    augmented = augmenting.augment(cleaned, config.augment, config.seed, data, jobs)
    if last == "augment":
        return replace(done, cleaned=cleaned, augmented=augmented)
    extracted = extracting.extract(cleaned, augmented, config.extract, data, jobs)
    return replace(done, cleaned=cleaned, augmented=augmented, extracted=extracted)


def _run_and_remember(
    last: str,
    config: AnyPath | None,
    overrides: Sequence[str],
    workdir: AnyPath,
    jobs: int | None,
    detector: AnyPath | None = None,
) -> Prepared:
    data = data_folder(workdir)
    resolved, state = WorkdirState.read(data).resolve(config, overrides)
    _check_detector_is_used(detector, resolved)
    state = state.with_detector(detector, data) if detector else state
    prepared = bring_up_to_date(last, state, resolved, data, jobs)
    state.write(data)
    return prepared


def _check_detector_is_used(detector: AnyPath | None, config: Config) -> None:
    if detector and not config.clean.cry_filter:
        raise UsageError(
            "This config has no cry filter, so it uses no detector. Add clean.cry_filter=true."
        )
