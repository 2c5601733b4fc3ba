"""What a workdir was prepared from, so that later commands need not repeat it."""

import shutil
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Self

from cry_classifier.common.errors import UsageError
from cry_classifier.common.storage import new_folder, read_json, write_json
from cry_classifier.common.units import AnyPath
from cry_classifier.config.loading import Layer, override_layer, read_layer, shipped_names
from cry_classifier.config.pipeline import DATA_SECTIONS, Config, from_layers
from cry_classifier.inference.detector import Detector
from cry_classifier.inference.model_folder import BUNDLED

STATE_FILE = "cry-prepared.json"
DETECTORS = "cry-detectors"
FIRST_DETECTOR = "0a76d8c7eba38dac"  # The bundled one of 0.1.0, whose workdirs store no digest.


def data_folder(workdir: AnyPath) -> Path:
    return Path(workdir).absolute() / "data"


@dataclass(frozen=True)
class ConfigChoice:
    """A config as it was given. Its file is read anew each time, unless it has gone."""

    name: str
    last_read: Layer
    overrides: list[str]

    @classmethod
    def of(cls, config: AnyPath, overrides: Sequence[str] = ()) -> Self:
        return cls(_stable_name(config), read_layer(config), list(overrides))

    def layers(self) -> tuple[Layer, Layer]:
        exists = self.name in shipped_names() or Path(self.name).is_file()
        return read_layer(self.name) if exists else self.last_read, override_layer(self.overrides)


@dataclass(frozen=True)
class WorkdirState:
    config: ConfigChoice
    source: str | None
    root: str
    """The folder that the clips' paths start from; relative if it is inside `data/`."""
    listing: str
    detector: str = FIRST_DETECTOR
    """The digest of the detector that the data was prepared with, which it keeps after upgrades."""
    detector_copy: str | None = None
    """The folder below `data/` with a copy of that detector, if it is the user's own."""
    cleaning: int = 1
    """The CLEANING_VERSION of the data. It is cleaned by a newer one only on `cry prepare`."""

    @classmethod
    def read(cls, data: Path) -> Self:
        try:
            stored = read_json(data / STATE_FILE)
            return cls(**stored | {"config": ConfigChoice(**stored["config"])})
        except FileNotFoundError:
            raise UsageError(f"Nothing is prepared in {data.parent}. Run `cry prepare`.") from None
        except (ValueError, KeyError, TypeError) as error:
            raise UsageError(
                f"{data / STATE_FILE} is damaged. Delete it and run `cry prepare`."
            ) from error

    def write(self, data: Path) -> None:
        write_json(data / STATE_FILE, asdict(self))

    def with_detector(self, model: AnyPath | None, data: Path) -> Self:
        """This state with `model` as its detector. One of the user's own is copied into `data`."""
        folder = Detector.load(model).folder
        copy = None if folder.name == BUNDLED else f"{DETECTORS}/{folder.digest}"
        if copy and not (data / copy).exists():
            with new_folder(data / copy) as partial:
                for file in filter(Path.is_file, folder.path.iterdir()):
                    shutil.copyfile(file, partial / file.name)
        return replace(self, detector=folder.digest, detector_copy=copy)

    def resolve(self, config: AnyPath | None, overrides: Sequence[str]) -> tuple[Config, Self]:
        """The config for a later command, and the state that a data stage would then remember.

        A config that sets no data section is laid over the prepared one. Any other replaces it.
        """
        base, extra = self.config, {}
        if config is not None and _stable_name(config) != base.name:
            extra = read_layer(config)
            if DATA_SECTIONS & extra.keys():
                base, extra = ConfigChoice.of(config), {}
        resolved = from_layers(*base.layers(), extra, override_layer(overrides))
        prepared_for = from_layers(self.config.last_read, override_layer(self.config.overrides))
        if (wanted := resolved.download.source) not in (
            None,
            self.source,
            prepared_for.download.source,
        ):
            raise UsageError(
                f"This workdir is not prepared from {wanted}. Run `cry prepare` for it."
            )
        source = resolved.download.model_copy(update={"source": self.source})
        choice = replace(base, overrides=[*base.overrides, *overrides])
        return resolved.model_copy(update={"download": source}), replace(self, config=choice)


def own_detector(data: Path) -> Path | None:
    """The detector of the user's own that this workdir cleans with, if there is one."""
    copy = WorkdirState.read(data).detector_copy if (data / STATE_FILE).exists() else None
    return data / copy if copy else None


def _stable_name(config: AnyPath) -> str:
    return str(config) if config in shipped_names() else str(Path(config).absolute())
