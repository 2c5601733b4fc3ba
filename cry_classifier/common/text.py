"""Text from and for users."""

import csv
import io
import json
import re
import unicodedata
import zlib
from collections.abc import Iterable, Sequence
from pathlib import Path

from cry_classifier.common.errors import InputError

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
MAX_SLUG = 40
URL = re.compile(r"([a-z][a-z0-9+.-]+://)(.*)", re.IGNORECASE | re.DOTALL)
CONTROL_CODES = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")


def read_text(path: Path) -> str:
    try:
        # Praat and Excel write UTF-16 too, and the json module knows Unicode's signatures.
        return (data := path.read_bytes()).decode(json.detect_encoding(data))
    except UnicodeDecodeError:
        raise InputError(
            f"{path} is not Unicode text. Save it as UTF-8 (in Excel, as 'CSV UTF-8')."
        ) from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error


def printable(text: str) -> str:
    """Spell out control characters and undecodable bytes, so that a name stays on its line."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def some_of(names: Sequence[str], most: int = 5) -> str:
    """The first few names, and how many more there are."""
    more = f" and {len(names) - most} more" * (len(names) > most)
    return ", ".join(map(printable, names[:most])) + more


def without_secrets(text: str) -> str:
    """A URL with a login or parameters, either of which may hold a password, is cut short."""
    return URL.sub(lambda url: f"{url[1]}..." if re.search("[@?=]", url[2]) else url[0], text)


def csv_text(rows: Iterable[Sequence[object]]) -> str:
    """CSV that is safe to open in a spreadsheet, and to print."""
    buffer = io.StringIO()
    csv.writer(buffer).writerows(map(_inert, row) for row in rows)
    return buffer.getvalue()


def _inert(cell: object) -> object:
    """A formula gets a leading apostrophe, and a terminal's control codes are spelled out."""
    if not isinstance(cell, str):
        return cell
    apostrophe = "'" * cell.lstrip(" ").startswith(FORMULA_STARTS)
    return apostrophe + CONTROL_CODES.sub(lambda match: printable(match[0]), cell)


def folded(text: str) -> str:
    """The same for names that differ only in case, spacing or the width of their letters."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def slug(name: str) -> str:
    """A name in a-z, 0-9, "_" and "-". Where that loses something, a digest keeps names apart."""
    whole = folded(name).replace(" ", "_")
    plain = re.sub(r"[^a-z0-9_-]", "", unicodedata.normalize("NFKD", whole))[:MAX_SLUG]
    if plain == whole:
        return plain
    return f"{plain}_{zlib.crc32(whole.encode(errors='replace')):08x}".lstrip("_")
