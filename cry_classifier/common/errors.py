"""The errors a user can act on. Each message says what is wrong and what to do."""

from dataclasses import dataclass
from importlib.util import find_spec

EXTRAS = {
    "train": ("librosa", "onnx", "onnxscript", "requests", "sklearn", "torch"),
    "pretrained": ("transformers",),
    "listen": ("paho", "sounddevice"),
    "review": ("starlette", "uvicorn"),
    "verifier": ("ai_edge_litert",),
}


class CryError(Exception):
    """Base of every error that is the input's fault and not a bug."""


class UsageError(CryError):
    """Bad arguments, config, model folder or install."""


class InputError(CryError):
    """Audio, labels or a download that cannot be used."""


@dataclass(frozen=True)
class Failure:
    """Stands in a batch's results for a file that could not be processed."""

    file: str
    error: str


def require_extra(extra: str, *modules: str) -> None:
    """Raise unless `modules` (by default, all of the extra's) are installed."""
    missing = [name for name in modules or EXTRAS[extra] if find_spec(name) is None]
    if missing:
        raise UsageError(
            f"This needs the '{extra}' extra ({', '.join(missing)} not found). "
            f'In a checkout of the project, run: pip install ".[{extra}]"'
        )
