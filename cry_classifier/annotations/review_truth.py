"""A review as the truth: only what someone listened to counts."""

import logging
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from cry_classifier.annotations.agreement import ReviewedMarks
from cry_classifier.annotations.review import Review, is_review
from cry_classifier.annotations.truth import Truth
from cry_classifier.common.errors import InputError, UsageError
from cry_classifier.common.outputs import Source
from cry_classifier.common.units import AnyPath

log = logging.getLogger(__name__)


def of_its_kind(truth: Truth) -> Truth:
    """`truth`, as a `ReviewTruth` if its path is a review's."""
    is_unread = type(truth) is Truth and is_review(truth.path)
    return ReviewTruth.read(truth) if is_unread else truth


@dataclass(frozen=True)
class ReviewTruth(Truth):
    """A recording is known by its fingerprint, wherever it is and whatever its name."""

    reviewed: Mapping[str, ReviewedMarks] = field(default_factory=dict)
    """By fingerprint, for each recording of which anything was reviewed."""

    @classmethod
    def read(cls, truth: Truth) -> Self:
        if truth.labels:
            raise UsageError("A review knows which of its marks are cries. Leave out --label.")
        review, reviewed = Review(truth.path), {}
        for fingerprint in review.recordings:
            marks = ReviewedMarks(
                **vars(review.marks(fingerprint)), windows=review.windows(fingerprint)
            )
            if marks.observed or marks.windows:
                reviewed[fingerprint] = marks
        if not reviewed:
            raise UsageError(f"{truth.path} has no verdicts or corrections yet. Run `cry review`.")
        return cls(review.folder, reviewed=reviewed)

    def covering(
        self,
        recordings: Sequence[Path],
        sources: Mapping[Path, Source] | None = None,
        needs_cries: bool = False,
    ) -> Self:
        known = self.check_knows_any(recordings, sources)
        log.warning(
            "The review covers parts of %d of these %d recordings, and the figures describe those "
            "parts only. Corrected stretches are picked by hand, and an audit draws most where the "
            "scores are high, so they are not the study's: `cry review --figures` gives those.",
            known,
            len(recordings),
        )
        return self

    def check_knows_any(
        self, recordings: Sequence[Path], sources: Mapping[Path, Source] | None = None
    ) -> int:
        """Returns how many it has something on."""
        known = sum(self._knows(path, (sources or {}).get(path)) for path in recordings)
        if not known:
            raise UsageError(f"The review {self.path} has nothing on any of these recordings.")
        return known

    def marks_of(self, recording: AnyPath, source: Source | None = None) -> ReviewedMarks:
        """A recording that nobody reviewed has nothing observed."""
        fingerprint = (source or Source.of(Path(recording))).fingerprint
        return self.reviewed.get(fingerprint, ReviewedMarks(file=os.fspath(recording), observed=[]))

    def _knows(self, recording: Path, source: Source | None) -> bool:
        try:
            return (source or Source.of(recording)).fingerprint in self.reviewed
        except InputError:  # It is reported when its turn comes.
            return False
