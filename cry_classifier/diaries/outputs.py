"""A diary's output folder. All but its private part is safe to share."""

import logging
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from cry_classifier.common.outputs import FolderFiles
from cry_classifier.common.storage import as_bytes, locked
from cry_classifier.diaries.report import REPORT, report_files
from cry_classifier.diaries.rows import COLUMNS, table_csv
from cry_classifier.study.store import Store

if TYPE_CHECKING:
    from cry_classifier.diaries.diary import Diary

log = logging.getLogger(__name__)


def write_outputs(diary: "Diary", folder: Path) -> Path:
    with locked(private := Store.open(folder).folder):
        files = FolderFiles(folder, private, "diary")
        files.write((name, as_bytes(text)) for name, text in _contents(diary))
    for note in files.notes:
        log.warning("%s", note)
    log.info("Wrote the report and the tables to %s. Share all but %s.", folder, private.name)
    return files.existing.get(REPORT, folder)


def _contents(diary: "Diary") -> Iterator[tuple[str, str]]:
    for unit in COLUMNS:
        yield f"{unit}s.csv", table_csv(unit, diary.days, diary.settings)
    yield from report_files(diary)
