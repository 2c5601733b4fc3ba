"""Options that several commands share."""

import re
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import cry_classifier as cry
from cry_classifier.common.errors import UsageError

Config = Annotated[
    str | None,
    Option("--config", "-c", metavar="NAME_OR_FILE", help="A shipped config or a YAML file."),
]
Overrides = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Change one key, as in train.epochs=2. Repeatable."),
]
Workdir = Annotated[Path, Option(metavar="DIR", help="The folder that holds data/ and runs/.")]
Source = Annotated[
    str | None,
    Option(
        metavar="URL_OR_PATH",
        help="A URL, an archive, a folder of classes, or a CSV with path,label[,group].",
    ),
]
Jobs = Annotated[
    int | None, Option("--jobs", "-j", min=1, metavar="N", help="Cores to use. [default: all]")
]
Shard = Annotated[
    str | None,
    Option(metavar="I/N", help="Do only the I-th of N shares of the files, for a job array."),
]
Json = Annotated[bool, Option("--json", help="Write JSON Lines.")]
Model = Annotated[str | None, Option(metavar="DIR", help="A model folder, or 'bundled'.")]
Detector = Annotated[
    str | None, Option(metavar="DIR", help="The detector that finds the cries, or 'bundled'.")
]
Verifier = Annotated[
    str | None,
    Option(
        metavar="yamnet|FILE",
        help="Have YAMNet check each candidate. 'yamnet' downloads it once; FILE is a local copy.",
    ),
]
Init = Annotated[str | None, Option(metavar="MODEL", help="A model to fine-tune, or 'bundled'.")]
Paths = Annotated[list[str], Argument(metavar="PATH", help="Audio files and folders.")]
Out = Annotated[
    Path | None, Option(metavar="DIR", help="The folder to write into. [default: cry-output]")
]
Truth = Annotated[
    Path | None,
    Option(
        metavar="PATH",
        help="Marked cries: a file of marks, a folder with one a recording, or a review.",
    ),
]
Labels = Annotated[
    list[str] | None,
    Option(
        "--label",
        metavar="TEXT",
        help="A label that means crying in --truth. Repeatable. [default: cry]",
    ),
]
Threshold = Annotated[
    float | None,
    Option(
        metavar="SCORE", help="The score, 0 to 1, that a cry must reach. [default: the model's]"
    ),
]
MinLength = Annotated[
    float | None, Option(metavar="SECONDS", help="Drop shorter cries. [default: 0.15]")
]
MergeGap = Annotated[
    float | None, Option(metavar="SECONDS", help="Join closer cries. [default: 0.1]")
]
BoutGap = Annotated[
    float | None, Option(metavar="SECONDS", help="The pause that ends a bout. [default: 5]")
]


class DateOrders(StrEnum):
    dmy = "dmy"
    mdy = "mdy"
    ymd = "ymd"


Table = Annotated[
    Path | None,
    Option(metavar="CSV", help="Each recording's path, child, start, birth date and timezone."),
]
Child = Annotated[str | None, Option(metavar="NAME", help="All recordings are of this child.")]
Start = Annotated[
    str | None,
    Option(metavar="TIME", help="When the one recording began, as in '2026-03-01 21:30'."),
]
DateOrder = Annotated[DateOrders | None, Option(help="How to read a date such as 01-03-2026.")]
UseModifiedTime = Annotated[
    bool,
    Option("--use-modified-time", help="A file with no start ended when it was last changed."),
]
Timezone = Annotated[
    str | None,
    Option(
        "--timezone",
        "--tz",
        metavar="ZONE",
        help="Where the children are, as in Europe/Paris. "
        "[default: as the recordings state, or this computer's]",
    ),
]
RecorderTimezone = Annotated[
    str | None,
    Option(metavar="ZONE", help="The recorders' clocks, if they kept another, such as UTC."),
]

HERE = Path()


def rules(**given: float | None) -> "cry.EventRules":
    return cry.EventRules(**{name: value for name, value in given.items() if value is not None})


def shard(text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    if not (match := re.fullmatch(r"\s*(\d{1,9})\s*/\s*(\d{1,9})\s*", text)):
        raise UsageError(f"--shard takes I/N, as in 2/8, and not '{text}'.")
    return int(match[1]), int(match[2])
