"""Finding each recording's marks, and deciding which of their labels mean crying."""

import logging
import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from cry_classifier.annotations.annotation import Annotation
from cry_classifier.annotations.events import CRY
from cry_classifier.annotations.mark_files import files_of, marks_in, not_named
from cry_classifier.annotations.reading import read_annotation
from cry_classifier.common.errors import InputError, UsageError
from cry_classifier.common.outputs import Source
from cry_classifier.common.text import folded, printable
from cry_classifier.common.units import AnyPath, Span

log = logging.getLogger(__name__)

CRY_LABELS = ("cry", "crying", "cries")
NOT_CRY_LABELS = ("-", "silence", "silent", "sil", "bout", "bouts")
MAX_LABELS_LISTED = 12


@dataclass(frozen=True)
class _Found:
    file: Path
    listed: Annotation | None
    """None if the file lists only recordings with marks, and not this one."""
    is_unedited: bool
    """Whether the file is as `detect` wrote it."""

    @property
    def marks(self) -> Annotation:
        return replace(self.listed or Annotation(), file=str(self.file))


@dataclass(frozen=True)
class Truth:
    """Marked cries: a file of intervals, a folder with one for each recording, or a review."""

    path: AnyPath
    labels: Sequence[str] = ()
    """The labels that mean crying, if they are not cry, crying or cries."""

    def __post_init__(self) -> None:
        if isinstance(self.labels, str):
            object.__setattr__(self, "labels", [self.labels])

    def covering(
        self,
        recordings: Sequence[Path],
        sources: Mapping[Path, Source] | None = None,
        needs_cries: bool = False,
    ) -> Self:
        """Check the marks of a whole batch before any work, and log which labels count.

        `sources` identifies recordings whose audio is not at hand. Returns the truth to use.
        """
        if not (os.fspath(self.path) and os.path.exists(self.path)):  # noqa: PTH110
            raise UsageError(f"There is no file or folder of marks at '{self.path}'.")
        owners: dict[tuple[Path, str], Path] = {}
        marks, unedited, unlisted = [], 0, []
        for recording in recordings:
            # A fault in one recording's marks is reported when its turn comes.
            with suppress(InputError):
                its = self._find(recording, (sources or {}).get(recording))
                if its.listed is None:
                    unlisted.append((its.file, recording))
                elif (
                    owner := owners.setdefault((its.file, its.listed.file), recording)
                ) != recording:
                    raise UsageError(
                        f"{its.file} would be the truth for both {owner} and {recording}. Give a "
                        "folder with a file for each recording, in subfolders like the audio's."
                    )
                marks.append(its.marks)
                unedited += its.is_unedited
        if unlisted and not owners:
            raise UsageError(f"{not_named(*unlisted[0])}.")
        if unlisted:
            log.warning(
                "RTTM lists only recordings with marks, so %d that it leaves out count as having "
                "no cry, such as %s.",
                len(unlisted),
                printable(unlisted[0][1].name),
            )
        found = _count_labels(marks)
        truth = replace(self, path=Path(self.path).absolute(), labels=self._split_labels(found))
        if marks:
            truth._report(marks, needs_cries)
        if unedited:
            log.warning(
                "The marks of %d of %d recordings are detect's own output, unedited. They are a "
                "truth only if someone has checked them. Save each one that you check, or a rerun "
                "into that folder will replace it.",
                unedited,
                len(marks),
            )
        return truth

    def marks_of(self, recording: AnyPath, source: Source | None = None) -> Annotation:
        """The recording's marks, with those that mean crying labelled "cry"."""
        from cry_classifier.annotations.review_truth import of_its_kind  # It builds on this module.

        if (review := of_its_kind(self)) is not self:
            return review.marks_of(recording, source)
        return _with_cries(self._find(Path(recording), source).marks, self.labels)

    def cries_of(self, recording: Path) -> list[Span]:
        return self.marks_of(recording).cries

    def _split_labels(self, found: Counter[str]) -> list[str]:
        """People type "cry,fuss" for two labels. A label that has a comma in it stays whole."""
        split = ([x] if folded(x) in found else re.split("[,;]", x) for x in self.labels)
        return [part for parts in split for part in parts if part or len(parts) == 1]

    def _report(self, marks: list[Annotation], needs_cries: bool) -> None:
        counted, others, points = Counter[str](), Counter[str](), 0
        for marked in marks:
            wanted = _wanted_labels(marked, self.labels)
            for event in marked.events:
                if (label := folded(event.label)) not in wanted:
                    others[label] += 1
                elif event.end > event.start:
                    counted[label] += 1
                else:
                    points += 1
        if not counted and (needs_cries or points or self.labels):
            raise UsageError(self._why_nothing_counts(others, points))
        log.info("Counted as crying: %s. Not counted: %s.", _listed(counted), _listed(others))
        if unused := [label for label in self.labels if folded(label) not in counted]:
            log.warning("No interval is labelled %s.", " or ".join(map(repr, unused)))
        if points:
            log.warning("Cries marked as points have no length, and are not counted: %d.", points)

    def _why_nothing_counts(self, others: Counter[str], points: int) -> str:
        if points:
            return _only_points(self.path)
        if others.keys() - NOT_CRY_LABELS:
            wanted = " or ".join(map(repr, self.labels or CRY_LABELS))
            return (
                f"Nothing in {self.path} is labelled {wanted}. The labels are {_listed(others)}. "
                "Say which ones mean crying with --label."
            )
        return (
            f"{self.path} marks no cries, so there is nothing to score against. If the recordings "
            "hold no crying, leave out --truth: every cry that is found is a false alarm."
        )

    def _find(self, recording: Path, source: Source | None) -> _Found:
        files, is_unedited = [Path(self.path)], False
        if files[0].is_dir():
            files, is_unedited = files_of(files[0], recording, source)
        first, *rest = (_Found(file, marks_in(file, recording), is_unedited) for file in files)
        for other in rest:
            one, two = (_with_cries(each.marks, self.labels).cries for each in (first, other))
            if _rounded(one) != _rounded(two):
                raise InputError(
                    f"{first.file} and {other.file} mark different cries; keep only the right one "
                    "there"
                )
        return first


def read_cries(path: Path, labels: Sequence[str] = ()) -> list[Span]:
    """The merged intervals whose label is one of `labels` (by default cry, crying or cries)."""
    return _with_cries(read_annotation(path), labels).cries


def _wanted_labels(marks: Annotation, labels: Sequence[str]) -> set[str]:
    """An Audacity track in which no label has any text counts as all cries."""
    if not labels and not any(event.label for event in marks.events):
        return {""}
    return set(map(folded, labels or CRY_LABELS))


def _with_cries(marks: Annotation, labels: Sequence[str]) -> Annotation:
    names, wanted = set(_count_labels([marks])), _wanted_labels(marks, labels)
    others = sorted(names - wanted - set(NOT_CRY_LABELS))
    # "cry 1" or a label with no text may well be a cry, and dropping it would be a silent mistake.
    doubtful = any("cry" in name or not name for name in others)
    if not labels and others and (doubtful or not names & wanted):
        raise InputError(
            f"{marks.file} has the labels {', '.join(map(repr, others[:MAX_LABELS_LISTED]))}. "
            "Say which ones mean crying with --label (for instance --label cry)."
        )
    events = [
        replace(event, label=CRY) if folded(event.label) in wanted else event
        for event in marks.events
        if folded(event.label) in wanted or event.label != CRY
    ]
    marks = replace(marks, events=events)
    if names & wanted and not marks.cries:
        raise InputError(_only_points(marks.file))
    return marks


def _only_points(path: AnyPath) -> str:
    return f"{path} marks cries as points, which have no length. Mark each from start to end."


def _rounded(cries: list[Span]) -> list[Span]:
    return [(round(start, 3), round(end, 3)) for start, end in cries]


def _count_labels(marks: Iterable[Annotation]) -> Counter[str]:
    return Counter(folded(event.label) for marked in marks for event in marked.events)


def _listed(labels: Counter[str]) -> str:
    listed = [f"{label!r} ({count})" for label, count in labels.most_common(MAX_LABELS_LISTED)]
    more = len(labels) - len(listed)
    return ", ".join(listed + [f"and {more} more"] * (more > 0)) or "none"
