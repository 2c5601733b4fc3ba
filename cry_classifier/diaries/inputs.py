"""What a diary is made from: audio, saved results and monitors' logs, one child at a time."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Self, TypeAlias

from cry_classifier.annotations import listen_log
from cry_classifier.annotations.annotation import Annotation
from cry_classifier.annotations.events import EventRules
from cry_classifier.audio.files import AUDIO_SUFFIXES, is_hidden
from cry_classifier.common.errors import Failure, InputError, UsageError
from cry_classifier.common.storage import GENERATED_MARK, short_digest
from cry_classifier.common.units import AnyPath
from cry_classifier.inference.detector import Detector
from cry_classifier.jobs.batch import in_shard
from cry_classifier.study.folders import UNNAMED_CHILD
from cry_classifier.study.listing import Saved, Zones, listings_at, read_listings
from cry_classifier.study.recordings import StudyRecording, find_recordings
from cry_classifier.study.result import Result
from cry_classifier.study.results import results_of
from cry_classifier.study.starts import DateOrder, Start, parse_start, start_by_modification

Item: TypeAlias = StudyRecording | Saved | Result

LOGGED = "the monitor's log"


@dataclass(frozen=True, kw_only=True)
class WhoAndWhen:
    """What to go by, beside folders, names and metadata."""

    table: AnyPath | None = None
    """A CSV of path, child and start, and optionally birth date and time zone."""
    child: str | None = None
    """All recordings are of this child."""
    start: datetime | str | None = None
    """When the one recording began."""
    date_order: DateOrder | None = None
    """How to read a date such as 01-03-2026."""
    use_modified_time: bool = False
    """Whether a file with no other start ended when it was last modified."""

    @property
    def given_start(self) -> Start | None:
        if self.start is None:
            return None
        if isinstance(self.start, datetime):
            return Start(self.start, "the given start")
        try:
            return parse_start(self.start, order=self.date_order)
        except InputError as error:
            raise UsageError(f"--start: {error}") from None


@dataclass(frozen=True)
class Inputs:
    by_child: dict[str, list[Item]]
    """In order of their names."""
    failures: list[Failure]
    who: WhoAndWhen

    @classmethod
    def find(cls, paths: AnyPath | Iterable[AnyPath], who: WhoAndWhen) -> Self:
        given = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
        audio, found = [], list[Item | Failure]()
        for path in given:
            listings, logs = (listings_at(path), _logs_at(Path(path))) if path else ([], [])
            if not (listings or logs) or _holds_audio(Path(path)):
                audio.append(path)
            elif listings:
                found += read_listings(listings)
            for log in logs:
                found += _logged(log)
        if audio or not given:
            archived = [item.recording.name for item in found if isinstance(item, Saved)]
            found += find_recordings(
                audio,
                who.table,
                child=who.child,
                start=who.given_start,
                date_order=who.date_order,
                archived=archived,
            )
        elif who.table or who.start:
            raise UsageError("--table and --start are for audio, and none of the paths holds any.")
        if not found:
            raise UsageError("Give a recording, a folder of them, or a table that lists them.")
        by_child = defaultdict(list)
        for item in found:
            if not isinstance(item, Failure):
                item = _with_child(item, who.child) if who.child else item
                by_child[_recording(item).child].append(item)
        failures = [item for item in found if isinstance(item, Failure)]
        return cls(dict(sorted(by_child.items())), failures, who)

    def share(self, shard: tuple[int, int]) -> tuple[Self, set[str]]:
        """A shard's inputs, and the children that it has whole: all, if there are enough."""
        if len(self.by_child) >= shard[1]:
            by_child = dict(in_shard(list(self.by_child.items()), shard))
        else:
            by_child = defaultdict(list)
            for item in in_shard(self.items, shard):
                by_child[_recording(item).child].append(item)
        whole = {child for child, own in by_child.items() if len(own) == len(self.by_child[child])}
        return replace(self, by_child=by_child, failures=in_shard(self.failures, shard)), whole

    @property
    def items(self) -> list[Item]:
        return [item for own in self.by_child.values() for item in own]

    @property
    def audio(self) -> list[StudyRecording]:
        return [item for item in self.items if isinstance(item, StudyRecording)]

    def zones(self, given: Zones) -> Zones:
        """For a zone that is not given, that which the saved results were made with."""
        saved = [item.zones for item in self.items if isinstance(item, Saved)]
        zones = given._asdict()
        for key, zone in zones.items():
            earlier = set() if zone else {getattr(each, key) for each in saved} - {None}
            if len(earlier) > 1:
                raise UsageError(
                    f"These results were made in {' and '.join(sorted(earlier))}. Make a diary of "
                    f"each, or give one --{key.replace('_', '-')} for all."
                )
            zones[key] = next(iter(earlier), zone)
        return Zones(**zones)

    def results(
        self, detector: Detector, rules: EventRules, out: AnyPath | None, jobs: int | None
    ) -> Iterator[list[Result | Failure]]:
        """Each child's. Only one child's are in memory at a time."""
        decoded = results_of(self.audio, detector, rules, out, jobs) if self.audio else iter(())

        def result(item: Item) -> Result | Failure:
            if isinstance(item, StudyRecording):
                return self._with_start(next(decoded))
            return item.load() if isinstance(item, Saved) else item

        for own in self.by_child.values():
            results = list(map(result, own))
            # A recording that is given again goes by today's table and options.
            again = {
                (each.digest, Path(each.file).name)
                for item, each in zip(own, results, strict=True)
                if isinstance(item, StudyRecording) and isinstance(each, Result)
            }
            yield [
                each
                for item, each in zip(own, results, strict=True)
                if not isinstance(item, Saved)
                or (item.digest, Path(item.recording.name).name) not in again
            ]
        next(decoded, None)

    def _with_start(self, result: Result | Failure) -> Result | Failure:
        if isinstance(result, Failure) or result.recording.start or not self.who.use_modified_time:
            return result
        start = start_by_modification(result.recording.path, result.duration)
        return replace(result, recording=replace(result.recording, start=start))


def _recording(item: Item) -> StudyRecording:
    return item if isinstance(item, StudyRecording) else item.recording


def _with_child(item: Item, child: str) -> Item:
    recording = replace(_recording(item), child=child)
    return recording if isinstance(item, StudyRecording) else replace(item, recording=recording)


def _visible_below(folder: Path) -> Iterator[tuple[Path, list[str]]]:
    """Each folder with its files' names. Of one that `cry` wrote, such as clips, there are none."""
    for parent, folders, files in os.walk(folder):
        is_ours = GENERATED_MARK in files
        folders[:] = sorted(name for name in folders if not (is_ours or is_hidden(name)))
        yield Path(parent), [name for name in files if not (is_ours or is_hidden(name))]


def _holds_audio(path: Path) -> bool:
    names = (name for _, files in _visible_below(path) for name in files)
    return any(Path(name).suffix.lower() in AUDIO_SUFFIXES for name in names)


def _logs_at(path: Path) -> list[Path]:
    """The path if it is a log, or the folders below it that hold logs."""
    folders = [folder for folder, _ in _visible_below(path)]
    return list(filter(listen_log.is_log, folders or [path]))


def _logged(path: Path) -> list[Item | Failure]:
    try:
        heard = listen_log.read_log(path)
    except InputError as error:
        return [Failure(str(path), str(error))]
    return list(map(_log_result, heard)) or [Failure(str(path), "this log holds no time yet")]


def _log_result(heard: Annotation) -> Result:
    assert heard.start_time
    file, child = Path(heard.file).absolute(), heard.child or UNNAMED_CHILD
    recording = StudyRecording(file, file.name, child, Start(heard.start_time, LOGGED))
    identity = short_digest(child, heard.start_time.isoformat(), heard.duration, heard.cry_seconds)
    return Result.of(recording, heard, identity)
