"""The four data stages in a workdir, which remembers what it was prepared from."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Self

from cry_classifier.config.loading import override_layer, read_layer, shipped_names
from cry_classifier.config.pipeline import DATA_SECTIONS, Config, from_layers, load_config
from cry_classifier.corpus import augment as augmenting
from cry_classifier.corpus import clean as cleaning
from cry_classifier.corpus import download as downloading
from cry_classifier.corpus import extract as extracting
from cry_classifier.corpus.manifest import Manifest, is_whole
from cry_classifier.errors import Failure, UsageError, require_extra
from cry_classifier.storage import read_json, write_json
from cry_classifier.units import AnyPath

STATE_FILE = "cry-prepared.json"


@dataclass(frozen=True)
class Prepared:
    """The manifests of the stages that were asked for."""

    config: Config
    listed: Manifest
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
    jobs: int | None = None,
) -> Prepared:
    """Download, clean, augment and extract, skipping each stage that is up to date.

    `config` is a shipped name or a YAML file, and `overrides` are `KEY=VALUE` strings.
    `source` is a URL, archive, folder or table; it defaults to the workdir's last, else to
    donateacry. `jobs` is the number of cores to use, and never changes the result.
    """
    require_extra("train", "librosa")
    download(config, overrides, workdir=workdir, source=source)
    return extract(workdir=workdir, jobs=jobs)


def download(
    config: AnyPath | None = None,
    overrides: Sequence[str] = (),
    *,
    workdir: AnyPath = ".",
    source: AnyPath | None = None,
) -> Prepared:
    """Fetch or read the source and list its clips. Takes the arguments of `prepare`."""
    data = data_folder(workdir)
    resolved = load_config(config or "default", overrides)
    origin = downloading.absolute_source(str(source) if source else resolved.download.source)
    if origin is None and (data / STATE_FILE).exists():
        last = WorkdirState.read(data).source
        origin = None if last == downloading.SYNTHETIC else last
    listed, root = downloading.download(origin, data)
    root = root.relative_to(data) if root.is_relative_to(data) else root
    WorkdirState(
        _stable(config or "default"), list(overrides), origin, str(root), listed.key
    ).write(data)
    return Prepared(resolved, listed)


def clean(
    config: AnyPath | None = None,
    overrides: Sequence[str] = (),
    *,
    workdir: AnyPath = ".",
    jobs: int | None = None,
) -> Prepared:
    """Convert the listed clips to WAV and drop the unusable. See `prepare` for the arguments."""
    return _run_and_remember("clean", config, overrides, workdir, jobs)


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


def data_folder(workdir: AnyPath) -> Path:
    return Path(workdir).absolute() / "data"


@dataclass(frozen=True)
class WorkdirState:
    """What the data stages were last given, so that later commands need not repeat it."""

    config: str
    overrides: list[str]
    source: str | None
    root: str
    listing: str

    @classmethod
    def read(cls, data: Path) -> Self:
        try:
            return cls(**read_json(data / STATE_FILE))
        except FileNotFoundError:
            raise UsageError(f"Nothing is prepared in {data.parent}. Run `cry prepare`.") from None
        except (ValueError, TypeError) as error:
            raise UsageError(
                f"{data / STATE_FILE} is damaged. Delete it and run `cry prepare`."
            ) from error

    def write(self, data: Path) -> None:
        write_json(data / STATE_FILE, asdict(self))

    def resolve(self, config: AnyPath | None, overrides: Sequence[str]) -> tuple[Config, Self]:
        """The config for a later command, and the state to remember if it is a data stage.

        A config that sets no data section is laid over the prepared one. Any other replaces it.
        """
        same = config is None or _stable(config) == self.config
        extra = {} if same or config is None else read_layer(config)
        state = self
        if config is not None and DATA_SECTIONS & extra.keys():
            state, extra = replace(self, config=_stable(config), overrides=[]), {}
        base = (read_layer(state.config), override_layer(state.overrides))
        resolved = from_layers(*base, extra, override_layer(overrides))
        prepared_for = (
            load_config(self.config, self.overrides).download.source if state is self else None
        )
        wanted = resolved.download.source
        if (
            wanted not in (None, prepared_for)
            and downloading.absolute_source(wanted) != self.source
        ):
            raise UsageError(
                f"This workdir is not prepared from {wanted}. Run `cry prepare` for it."
            )
        resolved = resolved.model_copy(
            update={"download": resolved.download.model_copy(update={"source": self.source})}
        )
        return resolved, replace(state, overrides=[*state.overrides, *overrides])

    def run_stages(self, last: str, config: Config, data: Path, jobs: int | None) -> Prepared:
        """Bring the stages up to `last` up to date."""
        if not is_whole(data / "download" / self.listing):
            raise UsageError(f"The list of clips is gone from {data}. Run `cry prepare`.")
        listed = Manifest.read(data / "download" / self.listing)
        cleaned = cleaning.clean(listed, data / self.root, config.clean, data, jobs)
        if last == "clean":
            return Prepared(config, listed, cleaned)
        augmented = augmenting.augment(cleaned, config.augment, config.seed, data, jobs)
        if last == "augment":
            return Prepared(config, listed, cleaned, augmented)
        extracted = extracting.extract(cleaned, augmented, config.extract, data, jobs)
        return Prepared(config, listed, cleaned, augmented, extracted)


def _run_and_remember(
    last: str, config: AnyPath | None, overrides: Sequence[str], workdir: AnyPath, jobs: int | None
) -> Prepared:
    data = data_folder(workdir)
    resolved, state = WorkdirState.read(data).resolve(config, overrides)
    prepared = state.run_stages(last, resolved, data, jobs)
    state.write(data)
    return prepared


def _stable(config: AnyPath) -> str:
    return str(config) if config in shipped_names() else str(Path(config).absolute())
