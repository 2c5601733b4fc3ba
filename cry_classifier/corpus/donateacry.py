"""The donateacry corpus's layout and file names: UPLOADER-TIME-VERSION-SEX-AGE-REASON."""

import re
from dataclasses import dataclass
from pathlib import Path

from cry_classifier.audio.files import audio_files_in

REASONS = {
    "hu": "hungry",
    "bu": "needs burping",
    "bp": "belly pain",
    "dc": "discomfort",
    "ti": "tired",
    "lo": "lonely",
    "ch": "cold/hot",
    "sc": "scared",
    "dk": "don't know",
}
AGES = {
    "04": "0 to 4 weeks",
    "48": "4 to 8 weeks",
    "26": "2 to 6 months",
    "72": "7 months to 2 years",
    "22": "over 2 years",
}
SEXES = {"m": "male", "f": "female"}

BUCKETS = {"android": "donateacry-android-upload-bucket", "ios": "donateacry-ios-upload-bucket"}
CURATED_FOLDER = "donateacry_corpus_cleaned_and_updated_data"
# The curated folder leaves these reasons out altogether, so it does not say which are cries.
UNCURATED_REASONS = (REASONS["lo"], REASONS["sc"], REASONS["dk"])

UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
# Two iOS names have a second id before the sex, and copies often gain a prefix or a suffix.
NAME = re.compile(
    rf"(?P<uploader>{UUID})-(?P<time>\d{{10}})[\d.]*-[\d.]+(?:-{UUID})?"
    rf"-(?P<sex>[mf])-(?P<age>{'|'.join(AGES)})-(?P<reason>{'|'.join(REASONS)})(?![a-z])",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Upload:
    uploader: str
    time: int
    sex: str
    age: str
    reason: str

    @property
    def key(self) -> str:
        """The same for an upload, its curated copy and its file of cry intervals."""
        return f"{self.uploader}-{self.time}"


def parse_name(name: str) -> Upload | None:
    if not (match := NAME.search(name.lower())):
        return None
    return Upload(
        match["uploader"],
        int(match["time"]),
        SEXES[match["sex"]],
        AGES[match["age"]],
        REASONS[match["reason"]],
    )


def is_corpus(root: Path) -> bool:
    return any((root / bucket).is_dir() for bucket in BUCKETS.values())


def uploads_in(folder: Path) -> dict[Path, Upload]:
    paths = audio_files_in(folder) if folder.is_dir() else ()
    return {path: upload for path in paths if (upload := parse_name(path.name))}
