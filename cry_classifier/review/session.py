"""One person's work on a study: what the review's page does, as plain Python."""

import getpass
import logging
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import count, islice
from pathlib import Path
from typing import Any

from cry_classifier.annotations.events import DEFAULT_RULES, EventRules
from cry_classifier.annotations.review import (
    Answer,
    Classes,
    Correction,
    Entry,
    Label,
    Review,
    Undo,
    Verdict,
    default_folder,
)
from cry_classifier.annotations.spans import intersection, merged
from cry_classifier.common.errors import Failure, InputError, UsageError
from cry_classifier.common.storage import write_file
from cry_classifier.common.text import folded
from cry_classifier.common.units import AnyPath, Span
from cry_classifier.inference.detector import Detector
from cry_classifier.review.audit import Audit
from cry_classifier.review.browsing import Timeline
from cry_classifier.review.enrolling import enrol, on_local_clock
from cry_classifier.review.figures import Figures, figures_of
from cry_classifier.review.labels import label_table
from cry_classifier.review.sampling import Window
from cry_classifier.study.recordings import find_recordings
from cry_classifier.study.results import Result, results_of
from cry_classifier.study.zones import zone_named

log = logging.getLogger(__name__)
MAX_NAME_LENGTH = 80


def open_review(
    paths: AnyPath | Iterable[AnyPath],
    *,
    out: AnyPath | None = None,
    reviewer: str | None = None,
    model: AnyPath | None = None,
    verifier: AnyPath | None = None,
    rules: EventRules = DEFAULT_RULES,
    jobs: int | None = None,
    use_modified_time: bool = False,
    timezone: str | None = None,
    recorder_timezone: str | None = None,
    **study: Any,
) -> "Session":
    """Open the review of these files and folders, or start one. New audio is scanned first.

    It is kept in `out`, by default a folder cry-review beside the audio. The reviewer is by
    default the login name. `study` takes `table` and the other options of the diary that say
    whose each recording is, and when it began. The review remembers what they say.
    """
    given = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    name = _name(getpass.getuser() if reviewer is None else reviewer, "A reviewer's name")
    zone, recorder_zone = (
        zone_named(each) if each else None for each in (timezone, recorder_timezone)
    )
    detector = Detector.load(model, verifier)
    results: dict[str, Result] = {}
    failures = []
    for result in results_of(find_recordings(given, **study), detector, rules, jobs=jobs):
        if isinstance(result, Failure):
            failures.append(result)
        elif first := results.get(result.fingerprint):
            log.warning("%s is a copy of %s, and is reviewed once.", result.file, first.file)
        else:
            results[result.fingerprint] = on_local_clock(
                result, use_modified_time, zone, recorder_zone
            )
    if not results:
        reasons = (f"\n{failure.file}: {failure.error}" for failure in failures)
        raise InputError("There is no recording to review." + "".join(reasons))
    folder = Path(out) if out else default_folder(given)
    try:
        results = enrol(stored := Review.create(folder), results)
    except OSError as error:
        raise UsageError(
            f"The review cannot be kept in {folder} ({error.strerror}). Give --out another folder."
        ) from error
    return Session(stored, results, detector, name, failures)


class Session:
    """Get one from `cry.open_review`. Use it from one thread at a time.

    Each change is on the disk when its method returns, and raises OSError if it is not. It returns
    an id for `undo`. A change that is sent twice with the same `id` counts once.
    """

    def __init__(
        self,
        review: Review,
        results: dict[str, Result],
        detector: Detector,
        reviewer: str,
        failures: Sequence[Failure] = (),
    ) -> None:
        self.review, self.detector = review, detector
        self.results = results
        """By fingerprint, which is how every method names a recording."""
        self.failures = list(failures)
        """The files that could not be read."""
        known = (verdict.reviewer for verdict in review.entries(Verdict))
        self.reviewer = next((each for each in known if folded(each) == folded(reviewer)), reviewer)
        self._audit = Audit(review, results)
        self._timelines = lru_cache(2)(lambda recording: Timeline(review, self._result(recording)))

    @property
    def verdicts(self) -> list[Verdict]:
        """This reviewer's, on these recordings."""
        self.review.refresh()
        mine = (each for each in self.review.verdicts() if each.reviewer == self.reviewer)
        return [each for each in mine if each.recording in self.results]

    def next_windows(
        self, how_many: int = 1, can_play: Callable[[str], bool] = bool
    ) -> list[Window]:
        """The first that this reviewer has not judged. Every reviewer gets the same order.

        Those of a recording that `can_play` refuses are passed over.
        """
        judged = set(map(Window.of, self.verdicts))
        waiting = (w for w in self._audit.sample if w not in judged and can_play(w.recording))
        return list(islice(waiting, how_many))

    def judge(self, window: Window, answer: Answer, id: str = "") -> str:
        """Say whether a baby cries at all in the window: "cry", "not a cry" or "unsure"."""
        if window not in self._audit.sample:
            raise UsageError("The audit did not draw this window. Take one from next_windows.")
        recording, start, end = window.recording, window.start, window.end
        return self._add(Verdict(recording=recording, start=start, end=end, answer=answer, id=id))

    def figures(self) -> Figures:
        """From every reviewer's verdicts."""
        self.review.refresh()
        return figures_of(self._audit, self.detector.learned_from)

    def timeline(self, recording: str) -> Timeline:
        self.review.refresh()
        return self._timelines(recording)

    def correct(self, recording: str, span: Span, cries: Iterable[Span], id: str = "") -> str:
        """Say that `cries` are all the cries within `span`. This never enters the audit.

        To add a cry, give it as both. To delete one, give it as the span, with no cries. To resize
        one, give a span that holds the old and the new.
        """
        start, end = self._inside(recording, span)
        kept = intersection(merged((round(a, 3), round(b, 3)) for a, b in cries), [(start, end)])
        return self._add(Correction(recording=recording, start=start, end=end, cries=kept, id=id))

    @property
    def classes(self) -> list[str]:
        self.review.refresh()
        return self.review.classes

    def set_classes(self, names: Iterable[str], id: str = "") -> str:
        """The classes to offer. Taking one away leaves the cries that have it as they are."""
        classes = [_name(name, "A class") for name in names]
        if len(set(map(folded, classes))) < len(classes):
            raise UsageError("Two classes have the same name.")
        return self._add(Classes(classes=classes, id=id))

    def label(self, recording: str, span: Span, label: str | None, id: str = "") -> str:
        """Give a cry, or a whole bout, a class. None takes it away."""
        start, end = self._inside(recording, span)
        if label is not None:
            label = _name(label, "A class")
            used = [each.label for each in self.review.entries(Label) if each.label]
            label = next((x for x in used + self.classes if folded(x) == folded(label)), label)
        return self._add(Label(recording=recording, start=start, end=end, label=label, id=id))

    def undo(self, change: str) -> Entry | None:
        """Take back one of this reviewer's changes. Returns it, or None if there is none."""
        self.review.refresh()
        for kind in (Verdict, Correction, Label, Classes):
            for entry in self.review.entries(kind):
                if (entry.id, entry.reviewer) == (change, self.reviewer):
                    self._add(Undo(undoes=change))
                    return entry
        return None

    def export_labels(self, path: AnyPath | None = None) -> Path:
        """Write the table that `cry prepare --source` reads. No other content is ever replaced.

        By default it is labels.csv in the review's folder, or labels-2.csv and so on.
        """
        self.review.refresh()
        folder = self.review.folder if path is None else Path(path).parent.resolve()
        table = label_table(self.review, self.results, folder).encode()
        numbered = (folder / f"labels{f'-{n}' * (n > 1)}.csv" for n in count(1))
        for target in numbered if path is None else [Path(path)]:
            if not target.exists() or (target.is_file() and target.read_bytes() == table):
                write_file(target, table)
                return target
        raise UsageError(f"{path} exists. Give the name of a new file.")

    def _result(self, recording: str) -> Result:
        if recording not in self.results:
            raise UsageError("This recording is not in the review.")
        return self.results[recording]

    def _inside(self, recording: str, span: Span) -> Span:
        return round(max(span[0], 0), 3), round(min(span[1], self._result(recording).duration), 3)

    def _add(self, entry: Verdict | Correction | Label | Classes | Undo) -> str:
        return self.review.add(replace(entry, reviewer=self.reviewer))[0]


def _name(text: str, what: str) -> str:
    name = " ".join(text.split())
    if not 0 < len(name) <= MAX_NAME_LENGTH:
        raise UsageError(f"{what} takes from 1 to {MAX_NAME_LENGTH} characters.")
    return name
