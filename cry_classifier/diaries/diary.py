"""A diary: crying by child, day and clock hour."""

import logging
import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from pathlib import Path
from typing import Any

from cry_classifier.annotations.annotation import Provenance
from cry_classifier.annotations.events import DEFAULT_RULES, EventRules
from cry_classifier.annotations.review import Review, default_folder, is_review
from cry_classifier.common.errors import Failure, InputError
from cry_classifier.common.text import printable, some_of
from cry_classifier.common.units import AnyPath
from cry_classifier.diaries import rows
from cry_classifier.diaries.corrections import Corrections, corrected
from cry_classifier.diaries.days import Day, days_of
from cry_classifier.diaries.episodes import Episodes
from cry_classifier.diaries.inputs import LOGGED, Inputs, WhoAndWhen
from cry_classifier.diaries.notes import Note, Notes
from cry_classifier.diaries.periods import Period, periods_of
from cry_classifier.diaries.settings import DEFAULT_SETTINGS, DiarySettings
from cry_classifier.diaries.timeline import timelines_of
from cry_classifier.diaries.wording import counted
from cry_classifier.inference.detector import Detector
from cry_classifier.study import childproject
from cry_classifier.study.listing import Saved, Zones, write_listing
from cry_classifier.study.recordings import child_key
from cry_classifier.study.result import Result
from cry_classifier.study.results import study_rules
from cry_classifier.study.store import Store, result_name

log = logging.getLogger(__name__)


@dataclass
class Diary:
    settings: DiarySettings
    days: list[Day] = field(default_factory=list, repr=False)
    """By child, then date. A day that no recording reaches into is left out."""
    periods: list[Period] = field(default_factory=list, repr=False)
    """The same time, cut so that a night is whole."""
    failures: list[Failure] = field(default_factory=list)
    notes: Notes = field(default_factory=Notes)
    """Sentences that a reader of the figures should see."""
    corrections: Corrections | None = None
    """The minutes as a review's audit corrects them, if there is one."""

    @property
    def by_child(self) -> dict[str, list[Day]]:
        return {child: list(days) for child, days in groupby(self.days, lambda day: day.child)}

    def add_child(self, results: Sequence[Result]) -> None:
        """Add the days of one child, from all of its results."""
        for timeline in timelines_of(results, self.settings, self.notes):
            found = Episodes.find(timeline, self.settings)
            self.days += days_of(found, self.settings.day_start)
            self.periods += periods_of(found, self.settings.day_start)

    def correct(self, review: Review, results: Mapping[str, Result], detector: Detector) -> None:
        """Add the corrected minutes, from the results by their fingerprints."""
        if not (found := corrected(self.by_child, review, results)):
            log.warning("%s has too few verdicts on this audio to correct it.", review.folder)
            return
        self.days, self.corrections = found
        by_child = self.corrections.by_child
        self.notes.add(Note.NOT_AUDITED, (child for child in by_child if not by_child[child]))
        learned = (each for key, each in results.items() if detector.learned_from(key))
        self.notes.add(Note.LEARNED, sorted({each.recording.child for each in learned}))

    def rows(self, by: rows.Unit = "day") -> list[dict[str, Any]]:
        """A flat row for each day, hour, episode or source, as `pandas.DataFrame` takes them."""
        return list(rows.table(by, self.days, self.settings))

    def write(self, folder: AnyPath) -> Path:
        """Write the tables, the report and its figures. Returns the report's path."""
        from cry_classifier.diaries.outputs import write_outputs

        return write_outputs(self, Path(folder))

    @property
    def origins(self) -> list[str]:
        """Sentences on where the starts and the time zones came from."""
        placed = {id(each): each for day in self.days for each in day.recordings}.values()
        sources = Counter(start.source for each in placed if (start := each.recording.start))
        lines = [
            f"The start of {counted(number, 'recording')} is from "
            f"{source.replace('its ', 'the ') if number > 1 else source}."
            for source, number in sources.items()
            if source != LOGGED
        ]
        lines += [f"Times are from {LOGGED}."] * (LOGGED in sources)
        children = defaultdict(list)
        for child, clock in dict.fromkeys((day.child, day.clock) for day in self.days):
            if clock:
                children[f"{clock.name}, {clock.source}"].append(child)
        for zone, names in children.items():
            whose = f" for {some_of(names)}" * (len(children) > 1)
            lines.append(f"Clock times{whose} are in {zone}.")
        return lines


def diary(
    paths: AnyPath | Iterable[AnyPath] = (),
    *,
    out: AnyPath | None = None,
    who: WhoAndWhen = WhoAndWhen(),  # noqa: B008
    settings: DiarySettings = DEFAULT_SETTINGS,
    model: AnyPath | None = None,
    verifier: AnyPath | None = None,
    rules: EventRules = DEFAULT_RULES,
    review: AnyPath | None = None,
    jobs: int | None = None,
    shard: tuple[int, int] | None = None,
) -> Diary:
    """The diary of recordings, folders of them, tables, monitors' logs and earlier `out` folders.

    Only audio with no saved result is decoded. `out` gets the tables, the report and the results.
    `review` is a review's folder, by default the one that `open_review` keeps for these paths.
    `shard=(i, n)` does a share of the work, and gives the days of the children that it has whole.
    """
    paths = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    datasets = [] if out is None or shard else list(filter(childproject.is_dataset, paths))
    reviewed = None if shard else _review_of(paths, review)
    kept = list[Result]()
    detector, inputs = Detector.load(model, verifier), Inputs.find(paths, who)
    zones = inputs.zones(Zones(settings.timezone, settings.recorder_timezone))
    settings = replace(settings, **zones._asdict())
    whole = set(inputs.by_child)
    if shard:
        inputs, whole = inputs.share(shard)
    store = None if out is None else Store.open(out)
    made, saved = Diary(settings, failures=list(inputs.failures)), list[Saved]()
    owners = defaultdict[str, dict[str, str]](dict)
    for outcomes in inputs.results(detector, rules, out, jobs):
        outcomes = [_as_asked(each, detector, bool(model), rules) for each in outcomes]
        made.failures += [each for each in outcomes if isinstance(each, Failure)]
        results = [each for each in outcomes if isinstance(each, Result)]
        for result in results:
            for warning in result.warnings:
                log.warning("%s: %s", printable(result.file), warning)
            if len(result.observed):
                owners[result.digest][result.recording.child] = result.file
            if store and result.saved_at:
                saved.append(Saved(result.recording, store.adopt(result.saved_at), zones))
        kept += results if datasets or reviewed else []
        if results and results[0].recording.child in whole:
            made.add_child(results)
    _note_doubts(made, owners.values())
    if reviewed:
        try:
            made.correct(reviewed, {each.fingerprint: each for each in kept}, detector)
        except InputError as error:
            made.failures.append(Failure(str(reviewed.folder), str(error)))
    if out is not None and saved:
        write_listing(Path(out), saved, shard)
    if out is not None and made.days and not shard:
        made.write(out)
        childproject.export(datasets, kept, Path(out))
    return made


def _review_of(paths: list[AnyPath], folder: AnyPath | None) -> Review | None:
    if folder is not None:
        return Review(folder)
    return Review(usual) if paths and is_review(usual := default_folder(paths)) else None


def _as_asked(
    result: Result | Failure, detector: Detector, model_was_named: bool, rules: EventRules
) -> Result | Failure:
    """Without its audio a result is taken as it is, unless another kind was asked for."""
    if isinstance(result, Failure):
        return result
    made_by, asked = result.provenance, detector.provenance(study_rules(rules))
    wanted: Provenance = replace(
        made_by,
        digest=asked.digest if model_was_named else made_by.digest,
        verifier=asked.verifier or made_by.verifier,
        rules=made_by.rules if rules == DEFAULT_RULES else asked.rules,
    )
    if result_name("", wanted) == result_name("", made_by):
        return result
    problem = "its cries were found with another model, verifier or threshold; that needs the audio"
    return Failure(result.file, problem)


def _note_doubts(made: Diary, owners: Iterable[dict[str, str]]) -> None:
    """`owners` has, for each distinct audio, its file's name by child."""
    spellings = defaultdict(list)
    for child in made.by_child:
        spellings[child_key(child)].append(child)
    made.notes.add(Note.SHARED, (" = ".join(files.values()) for files in owners if len(files) > 1))
    made.notes.add(Note.ALIKE, (" and ".join(names) for names in spellings.values() if names[1:]))
    made.notes.add(Note.BEFORE_BIRTH, sorted({d.child for d in made.days if (d.age_days or 0) < 0}))
