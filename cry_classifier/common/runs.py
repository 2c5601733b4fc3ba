"""The numbered folders below `runs/`. A finished run is never written over."""

import logging
import platform
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from cry_classifier.common.storage import (
    is_locked,
    locked,
    new_folder,
    read_json,
    short_digest,
    write_file,
    write_json,
)
from cry_classifier.common.units import AnyPath

log = logging.getLogger(__name__)

RUN_FILE, COMPARISON_FILE = "run.json", "comparison.json"
LIBRARIES = (
    "cry-classifier",
    "torch",
    "numpy",
    "librosa",
    "soxr",
    "av",
    "soundfile",
    "onnxruntime",
)


def runs_in(workdir: AnyPath) -> list[Path]:
    """Newest first."""
    runs = [path.parent for path in Path(workdir).glob(f"runs/*/{RUN_FILE}")]
    return sorted((run for run in runs if _number(run)), key=_number, reverse=True)


def finished_models(workdir: AnyPath, kind: str) -> Iterator[tuple[Path, dict[str, Any]]]:
    """Each model folder of this kind with its run's record, newest first."""
    for run in runs_in(workdir):
        if _is_finished(run) and (record := _record(run)).get("kind") == kind:
            yield run / "model", record


@contextmanager
def open_run(
    workdir: AnyPath, name: str, config: BaseModel, facts: dict[str, Any]
) -> Iterator[Path]:
    """Hold the interrupted run that has this config and these facts, or else a new one."""
    import yaml

    settings = config.model_dump(mode="json")
    versions = library_versions()
    key = short_digest(settings, facts, versions)
    root = Path(workdir) / "runs"
    with ExitStack() as held:
        with locked(root):
            unfinished = (run for run in runs_in(workdir) if not _is_finished(run))
            run = next(
                (r for r in unfinished if _record(r).get("key") == key and not is_locked(r)), None
            )
            if run is None:
                number = 1 + max(map(_number, root.iterdir()), default=0)
                run = root / f"{number:03}-{re.sub(r'[^A-Za-z0-9_-]', '_', name)[:40]}"
                record = {"key": key, "name": name, "seed": settings["seed"], **facts}
                with new_folder(run) as partial:
                    write_file(partial / "config.yaml", yaml.safe_dump(settings, sort_keys=False))
                    write_json(partial / RUN_FILE, record | {"versions": versions})
            held.enter_context(locked(run))
        yield run


def library_versions(*others: str) -> dict[str, str | None]:
    libraries = (*LIBRARIES, *others)
    return {"python": platform.python_version()} | {name: _version(name) for name in libraries}


def _number(run: Path) -> int:
    match = re.match(r"(\d+)-", run.name)
    return int(match[1]) if match else 0


def _is_finished(run: Path) -> bool:
    return (run / "model").exists() or (run / COMPARISON_FILE).exists()


def _record(run: Path) -> dict[str, Any]:
    try:
        return dict(read_json(run / RUN_FILE))
    except (ValueError, TypeError):
        log.warning("Passing over %s, whose %s is damaged.", run, RUN_FILE)
        return {}


def _version(library: str) -> str | None:
    from importlib.metadata import PackageNotFoundError, version

    try:
        return version(library)
    except PackageNotFoundError:
        return None
