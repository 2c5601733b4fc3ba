"""The list of an output folder's recordings, with which its results stand in for the audio."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path
from typing import Any, NamedTuple

from cry_classifier.common.errors import Failure, InputError, UsageError
from cry_classifier.common.outputs import numbered
from cry_classifier.common.storage import read_json, write_json
from cry_classifier.common.units import AnyPath
from cry_classifier.study.recordings import StudyRecording
from cry_classifier.study.result import Result
from cry_classifier.study.starts import Start
from cry_classifier.study.store import PRIVATE, result_path

log = logging.getLogger(__name__)

LISTING_FORMAT = 1
CURRENT, EARLIER = "recordings*.json", "earlier-recordings.json"


class Zones(NamedTuple):
    """Those that a run was given. Without them, its starts would mean other moments."""

    timezone: str | None = None
    recorder_timezone: str | None = None


@dataclass(frozen=True)
class Saved:
    recording: StudyRecording
    result: Path
    zones: Zones = Zones()  # noqa: RUF009

    @property
    def digest(self) -> str:
        return self.result.name.partition("-")[0]

    @property
    def place(self) -> object:
        """A name is not enough, since a recorder counts from 1 again on an emptied card."""
        start = self.recording.start
        return self.recording.child, self.recording.name, start and start.time

    def load(self) -> Result | Failure:
        try:
            return Result.load(self.result, self.recording)
        except InputError as error:
            return Failure(self.recording.name, str(error))


def listings_at(path: AnyPath) -> list[Path]:
    """The lists that an output folder, its private part, or one list in that stands for."""
    path = Path(path)
    for folder in (path / PRIVATE, path):
        if (folder / "results").is_dir() and (found := sorted(folder.glob(CURRENT))):
            return found
    is_list = path.suffix == ".json" and "recordings" in path.name
    return [path] if is_list and (path.parent / "results").is_dir() else []


def read_listings(listings: Sequence[Path]) -> list[Saved]:
    """Where several list a recording, the newest holds."""
    saved: list[Saved] = []
    for listing in sorted(listings, key=lambda listing: listing.stat().st_mtime_ns):
        newer = _read(listing)
        names = {(each.recording.name, each.digest) for each in newer}
        places = {each.place for each in newer}
        saved = [
            e for e in saved if (e.recording.name, e.digest) not in names and e.place not in places
        ]
        saved += newer
    return saved


def write_listing(out: Path, saved: Sequence[Saved], shard: tuple[int, int] | None) -> None:
    """A shard adds its own list. A whole run replaces all, but keeps any that lists more."""
    folder = out / PRIVATE
    listing = folder / CURRENT.replace("*", "-{}-of-{}".format(*shard) if shard else "")
    earlier = list(folder.glob(listing.name if shard else CURRENT))
    try:
        before = read_listings(earlier)
    except InputError:
        before = []
    places, digests = {each.place for each in saved}, {each.digest for each in saved}
    if gone := [e for e in before if e.place not in places and e.digest not in digests]:
        aside = next(path for name in numbered(EARLIER) if not (path := folder / name).exists())
        _write(aside, gone)
        log.warning(
            "%d earlier recording(s) in %s are not in this diary. To have them in it, add %s "
            "to the paths.",
            *(len(gone), out, aside),
        )
    _write(listing, saved)
    for path in set(earlier) - {listing}:
        path.unlink(missing_ok=True)


def _write(listing: Path, saved: Sequence[Saved]) -> None:
    entries = [
        {
            "name": (recording := each.recording).name,
            "child": recording.child,
            "start": recording.start and recording.start.time.isoformat(),
            "start_source": recording.start and recording.start.source,
            "birth_date": recording.birth_date and recording.birth_date.isoformat(),
            "timezone": recording.timezone,
            "given_zones": each.zones._asdict(),
            "result": each.result.name,
        }
        for each in saved
    ]
    write_json(listing, {"format": LISTING_FORMAT, "recordings": entries})


def _read(listing: Path) -> list[Saved]:
    try:
        stored = read_json(listing)
        if stored["format"] > LISTING_FORMAT:
            raise UsageError(f"{listing} is from a newer release. Upgrade cry to use it.")
        return [_saved(entry, listing.parent.absolute()) for entry in stored["recordings"]]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{listing} is damaged. Give the recordings themselves.") from error


def _saved(entry: dict[str, Any], folder: Path) -> Saved:
    start, born = entry["start"], entry["birth_date"]
    result = result_path(folder, Path(entry["result"]).name)
    recording = StudyRecording(
        result,
        entry["name"],
        entry["child"],
        Start(datetime.fromisoformat(start), entry["start_source"]) if start else None,
        date.fromisoformat(born) if born else None,
        entry["timezone"],
    )
    return Saved(recording, result, Zones(**entry.get("given_zones", {})))
