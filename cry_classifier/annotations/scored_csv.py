"""`detect`'s CSV with each recording's agreement, for when there is a truth."""

from dataclasses import asdict, fields

from cry_classifier.annotations.agreement import FIGURES, Agreement
from cry_classifier.annotations.annotation import Annotation
from cry_classifier.annotations.detection import Detection
from cry_classifier.annotations.formats import CSV_COLUMNS, FORMATS, Format
from cry_classifier.common.text import csv_text

COLUMNS = [*CSV_COLUMNS, "learned", *FIGURES, *(f"truth_{f.name}" for f in fields(Agreement))]


def as_scored_csv(found: Annotation) -> str:
    """Each of a recording's rows repeats its figures, and the counts that they come from."""
    assert isinstance(found, Detection)
    agreement = found.agreement or Agreement()
    counts = {f"truth_{name}": round(value, 3) for name, value in asdict(agreement).items()}
    shared = {"file": found.file, "learned": found.learned, **agreement.figures(), **counts}
    return csv_text([*map((row | shared).get, COLUMNS)] for row in found.rows() or [{}])


def formats_for(has_truth: bool) -> dict[str, Format]:
    scored = Format(FORMATS["csv"].suffix, as_scored_csv, csv_text([COLUMNS]))
    return FORMATS | {"csv": scored} if has_truth else FORMATS
