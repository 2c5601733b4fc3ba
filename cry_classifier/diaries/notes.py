"""What a reader of a diary should know. Each kind of note is one sentence, for all children."""

from collections.abc import Iterable, Iterator
from enum import Enum

from cry_classifier.common.text import some_of


class Note(Enum):
    COPIES = "These are copies, and count only once"
    OVERLAPS = "These overlap another recording of the child, and that time counts only once"
    PARTS = "These are later parts of a split take, and were placed after the part before"
    SHARED = "The same audio is under more than one child, and counts for each"
    REPEATED_HOUR = (
        "These began in the hour that comes twice as the clocks go back. Each was placed where it "
        "follows on from the others, or else the first time"
    )
    CLOCK_KEPT = (
        "A recorder took no notice as the clocks changed. If its later recordings are an hour out, "
        "give --recorder-timezone. These follow on from earlier ones, and were placed so"
    )
    NO_START = "No start time was found, so times count from the beginning of"
    ALIKE = "These names are alike, but count as different children"
    BEFORE_BIRTH = "There are recordings from before the birth date of"
    NOT_AUDITED = "The audit has not reached some days, which have no corrected minutes, of"
    LEARNED = "The model was fitted on the audit's verdicts, so it is corrected too little for"


class Notes:
    def __init__(self) -> None:
        self.names: dict[Note, list[str]] = {note: [] for note in Note}

    def add(self, note: Note, names: Iterable[str]) -> None:
        self.names[note] += names

    def __iter__(self) -> Iterator[str]:
        return (f"{note.value}: {some_of(names)}." for note, names in self.names.items() if names)

    def __repr__(self) -> str:
        return repr(list(self))
