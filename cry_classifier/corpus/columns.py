"""What each column of a table of clips means, going by its name."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from cry_classifier.common.tables import words_of
from cry_classifier.common.text import folded
from cry_classifier.corpus.manifest import Split

PERSON = (
    "group|speaker|spkr?|talker|subject|subj|uploader|baby|babie|infant|neonate|newborn|child|kid"
    "|participant|patient|person|individual|user|client|actor|family|mrn"
)
AUDIO = "audio|wav|sound|clip|recording"
# Matched against a name in lower case with nothing between its words, and without its unit.
SPELLINGS = {
    "path": f"({AUDIO}|rel|relative|full)?(file|path|filename|filepath)|fname|audio|wav",
    "label": "(cry|sound)?(label|class|category|reason)(name)?|target|emotion|crytype",
    "group": f"({PERSON})s?(id|name|no|nr|num|number|code)?",
    "start": "(time|t|seg|segment)?(start|begin|onset)(time)?|from|[tx]min",
    "end": "(time|t|seg|segment)?(end|stop|finish)(time)?|to|[tx]max",
    "offset": "offset(time)?",
    "duration": "(seg|segment)?(duration|dur|length|len)",
    "split": "(data|dataset)?(split|subset|partition)(name)?|set|train(val)?test",
}
TIMES = ("start", "end", "offset", "duration")
UNITS = {"s|secs?|seconds?": 1.0, "ms|msecs?|millis|milliseconds?": 0.001}
SPLIT_SPELLINGS: dict[Split, str] = {
    "train": "train|training",
    "validation": "val|valid|validate|validation|dev|development",
    "test": "test|testing|eval|evaluation",
}
SPLIT_ENDINGS = f"(set|data|dataset|split|file|sample|{AUDIO})s?"

# Words that give away a column whose loss would change the clips or leak between splits.
SUSPECTS = {
    "time": "time|timestamp|start|begin|onset|end|stop|offset|duration|dur|length|position|secs?"
    "|seconds|ms|t[012]",
    "group": f"({PERSON}|session|visit|mother|m[ou]m|parent|household|recording|voice)s?(id)?"
    "|[ps]id",
    "split": "splits?|subset|partition|k?fold|train|training|test|validation|holdout",
}
# These whole names may be of a row or of a person. It is a person if files share a value.
BARE_NAMES = "(study|case|record)?(id|name|no|number)"
# `baby_age` describes a speaker, and does not name one.
TRAITS = "age|sex|gender|weight|height|birth|days|weeks|months|date|language|accent|quality|type"
IGNORE_MARK = "#"


@dataclass(frozen=True)
class Column:
    name: str
    cells: Sequence[str] = ()

    @property
    def words(self) -> list[str]:
        return words_of(self.name)

    @property
    def meaning(self) -> tuple[str, float]:
        """Its role (or nothing) and, for a time, its unit in seconds."""
        name = "" if self.name.startswith(IGNORE_MARK) else "".join(self.words)
        for role, spellings in SPELLINGS.items():
            if re.fullmatch(spellings, name):
                return role, 1.0
            for unit, seconds in UNITS.items() if role in TIMES else ():
                if re.fullmatch(f"({spellings})(in)?({unit})", name):
                    return role, seconds
        return "", 1.0

    @property
    def looks_like(self) -> str:
        """A time, a group, a split, or nothing of the kind."""
        role = self.meaning[0]
        if role in ("path", "label") or self.name.startswith(IGNORE_MARK) or not any(self.cells):
            return ""
        if role:
            return "time" if role in TIMES else role
        if all(map(split_named, filter(None, self.cells))):
            return "split"
        if re.fullmatch(BARE_NAMES, "".join(self.words)):
            return "group"
        if any(re.fullmatch(TRAITS, word) for word in self.words):
            return ""
        kinds = (k for k, words in SUSPECTS.items() for w in self.words if re.fullmatch(words, w))
        return next(kinds, "")

    def lies_within(self, other: "Column") -> bool:
        """Whether rows that share a value here always share one in `other`."""
        pairs = {pair for pair in zip(self.cells, other.cells, strict=True) if pair[0]}
        return len(pairs) == len(dict(pairs))


def split_named(name: str) -> Split | None:
    """The split that a cell, file or folder names, such as `Training` or `2_test_set`."""
    for split, spellings in SPLIT_SPELLINGS.items():
        if re.fullmatch(rf"(\d+[ ._-]*)?({spellings})[ _-]?({SPLIT_ENDINGS})?", folded(name)):
            return split
    return None


def is_header(names: Sequence[str]) -> bool:
    return {"path", "label"} <= {Column(name).meaning[0] for name in names}


def assign_roles(columns: Sequence[Column]) -> dict[str, Column]:
    """The column to use for each role. Raises ValueError rather than guess or lose one."""
    roles = {
        role: _one_of(rivals, role)
        for role in SPELLINGS
        if (rivals := [column for column in columns if column.meaning[0] == role])
    }
    # An offset is the end beside an onset, and the start beside a duration or an end.
    if "offset" in roles and "start" in roles and "end" not in roles:
        roles["end"] = roles.pop("offset")
    elif "offset" in roles and "start" not in roles and roles.keys() & {"end", "duration"}:
        roles["start"] = roles.pop("offset")
    roles.pop("offset", None)
    if "start" not in roles:
        roles.pop("duration", None)  # It may be the file's length or a segment's.
    for column in columns:
        if column not in roles.values():
            _refuse_if_needed(column, roles)
    return roles


def _one_of(rivals: list[Column], role: str) -> Column:
    plain = [column for column in rivals if folded(column.name) == role]
    if len(plain) > 1:
        raise ValueError(f"the column '{role}' is there twice")
    if plain:
        return plain[0]
    for column in rivals:
        # Of `baby` and `family`, the second keeps both apart.
        if all(
            other.lies_within(column) if role == "group" else other.cells == column.cells
            for other in rivals
        ):
            return column
    names = " and ".join(repr(column.name) for column in rivals)
    raise ValueError(f"{names} could each be the {role}; rename the right one to '{role}'")


def _refuse_if_needed(column: Column, roles: Mapping[str, Column]) -> None:
    kind = column.looks_like
    if not kind or (kind == "group" and column.lies_within(roles.get("group", roles["path"]))):
        return
    way_out = {
        "time": "Give a segment as 'start' with 'end' or 'duration', in seconds",
        "group": "Rename it to 'group', so that each of its values stays in one split",
        "split": "Give the split as 'split', with the values train, validation and test",
    }
    raise ValueError(
        f"the column {column.name!r} looks like a {kind}, but would not be used. {way_out[kind]}; "
        f"or, to ignore it, rename it to {IGNORE_MARK + column.name!r}"
    )
