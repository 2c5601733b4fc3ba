"""The one model-folder format: JSON, ONNX and safetensors, so nothing in it can run code."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar

from pydantic import ValidationError
from safetensors import SafetensorError

from cry_classifier.common.errors import UsageError
from cry_classifier.common.onnx import open_session
from cry_classifier.common.storage import new_folder, short_digest, write_file, write_json
from cry_classifier.common.units import AnyPath, Array
from cry_classifier.config.section import Section
from cry_classifier.features.mel import FRONT_END_FILE, MelFrontEnd

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

MODEL_FORMAT = 2
INDEX_FILE, NETWORK_FILE, WEIGHTS_FILE = "model.json", "network.onnx", "weights.safetensors"
CARD_FILE = "MODEL_CARD.md"
ANCHOR_FILE, LEARNED_FILE = "anchor.safetensors", "learned.json"
BUNDLED = "bundled"
BUNDLED_FOLDER = Path(__file__).parents[1] / BUNDLED
USES = {
    "classifier": "Use it with `cry predict --model`.",
    "detector": "Use it with `cry detect`, or give it to `cry predict` as --detector.",
}

Info = TypeVar("Info", bound=Section)


@dataclass(frozen=True)
class ModelFolder:
    path: Path
    digest: str
    """It leaves out the anchor and the record of what was learned, which change no score."""
    index: dict[str, Any] = field(compare=False)

    @classmethod
    def open(cls, model: AnyPath, kind: str) -> Self:
        """Open a model folder, a run that holds one, or the word `bundled`."""
        path = BUNDLED_FOLDER / kind if model == BUNDLED else Path(model).absolute()
        if (path / "model" / INDEX_FILE).is_file():
            path /= "model"
        if not (path / INDEX_FILE).is_file():
            raise UsageError(f"{model} is not a model folder: it has no {INDEX_FILE}.")
        try:
            index = json.loads((path / INDEX_FILE).read_bytes())
            if index["format"] > MODEL_FORMAT:
                raise UsageError(
                    f"{model} has format {index['format']}, and this release of cry reads up to "
                    f"{MODEL_FORMAT}. Upgrade cry to use it."
                )
            if index["kind"] != kind:
                raise UsageError(
                    f"{model} is a {index['kind']}, not a {kind}. {USES[index['kind']]}"
                )
            index["files"] = dict(index["files"])
        except (ValueError, KeyError, TypeError, RecursionError) as error:
            raise damaged(path, f"{INDEX_FILE} cannot be read") from error
        files = {k: v for k, v in index["files"].items() if k not in (ANCHOR_FILE, LEARNED_FILE)}
        return cls(path, short_digest(index | {"files": files}), index)

    @property
    def name(self) -> str:
        """What `open` takes to open it again."""
        return BUNDLED if self.path.parent == BUNDLED_FOLDER else str(self.path)

    @property
    def title(self) -> str:
        return f"the bundled {self.path.name}" if self.name == BUNDLED else self.name

    def info(self, schema: type[Info]) -> Info:
        try:
            return schema.model_validate(self.index.get("info"))
        except ValidationError as error:
            key = ".".join(map(str, error.errors()[0]["loc"]))
            raise damaged(self.path, f"{INDEX_FILE} has a bad value for '{key}'") from error

    def read(self, name: str) -> bytes:
        if not (self.path / name).is_file():
            raise damaged(self.path, f"{name} is missing")
        content = (self.path / name).read_bytes()
        if hashlib.sha256(content).hexdigest() != self.index["files"].get(name):
            raise damaged(self.path, f"{name} does not match its checksum")
        return content

    @cached_property
    def front_end(self) -> MelFrontEnd:
        try:
            return MelFrontEnd.from_bytes(self.read(FRONT_END_FILE))
        except (SafetensorError, LookupError, ValueError) as error:
            raise damaged(self.path, f"{FRONT_END_FILE} cannot be read") from error

    def load_network(self, name: str = NETWORK_FILE) -> "InferenceSession":
        return _session(self, name)

    def run(self, name: str = NETWORK_FILE, /, **inputs: Array) -> list[Array]:
        session = self.load_network(name)
        try:
            return session.run(None, inputs)
        except Exception as error:
            raise damaged(self.path, f"{name} does not fit {INDEX_FILE}") from error


def write_model_folder(
    path: Path, kind: str, info: Section, files: Mapping[str, bytes], card: str
) -> None:
    index = {
        "format": MODEL_FORMAT,
        "kind": kind,
        "files": {name: hashlib.sha256(content).hexdigest() for name, content in files.items()},
        "info": info.model_dump(mode="json"),
    }
    with new_folder(path) as partial:
        for name, content in files.items():
            write_file(partial / name, content)
        write_file(partial / CARD_FILE, card)
        write_json(partial / INDEX_FILE, index)


def damaged(path: Path, cause: str) -> UsageError:
    return UsageError(f"The model {path} is damaged: {cause}. Copy or train it again.")


@lru_cache(maxsize=8)
def _session(folder: ModelFolder, name: str) -> "InferenceSession":
    """Kept apart from the folder, so that a folder can be sent to a worker process."""
    network = folder.read(name)
    try:
        return open_session(network)
    except Exception as error:  # ONNX Runtime's errors share no narrower base class.
        raise damaged(folder.path, f"{name} cannot be loaded") from error
