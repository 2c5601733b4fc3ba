import csv
from datetime import date, datetime

import numpy as np
import pytest
from builders import RATE, crying, noise, save

import cry_classifier as api
from cry_classifier.common.errors import Failure, UsageError
from cry_classifier.study.childproject import read_dataset
from cry_classifier.study.recordings import find_recordings

RECORDINGS = """\
experiment,child_id,date_iso,start_time,recording_device_type,recording_filename,duration,discard
x,01,2026-03-01,9:00,usb,01/day.wav,81990,
x,01,2026-03-02,NA,usb,quiet.wav,2000,0
x,01,2026-03-03,10:00:30,usb,bad.wav,1000,1
x,02,2026-03-03,10:00,usb,withdrew.wav,1000,0
x,03,2026-03-04,10:00,usb,absent.wav,1000,0
"""
CHILDREN = "experiment,child_id,child_dob,discard\nx,01,1000-01-01,\nx,02,2026-01-02,1\nx,03,NA,\n"


@pytest.fixture
def dataset(tmp_path):
    (metadata := tmp_path / "set/metadata/children/confidential").mkdir(parents=True)
    (metadata / "children.csv").write_text("child_id,child_dob\n01,2026-01-01\n")
    (tmp_path / "set/metadata/recordings.csv").write_text(RECORDINGS)
    (tmp_path / "set/metadata/children.csv").write_text(CHILDREN)
    raw = tmp_path / "set/recordings/raw"
    save(raw / "01/day.wav", np.concatenate([crying(), np.zeros(70 * RATE), crying()]))
    for name in ("quiet", "bad", "withdrew", "../converted/standard/quiet"):
        save(raw / f"{name}.wav", noise(2))
    return tmp_path / "set"


def rows(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def test_a_dataset_is_taken_as_it_stands(dataset):
    day, quiet, absent = find_recordings(dataset)
    assert (day.name, day.child, day.birth_date) == ("01/day.wav", "01", date(2026, 1, 1))
    assert (day.start.time, quiet.start) == (datetime(2026, 3, 1, 9), None)
    assert isinstance(absent, Failure)
    assert absent.file.endswith("absent.wav")


def test_annotations_cover_the_time_with_a_signal_within_the_stated_length(dataset, tmp_path):
    made = api.diary(dataset, out=tmp_path / "out", jobs=1)
    assert (made.days[0].child, made.days[0].age_days) == ("01", 59)
    index = rows((out := tmp_path / "out/childproject") / "import.csv")
    ranges = [(int(row["range_onset"]), int(row["range_offset"])) for row in index]
    np.testing.assert_allclose(ranges, [(0, 6000), (76000, 81990), (0, 2000)], atol=200)
    assert ranges[1][1] == 81990
    day, _, quiet = (rows(out / "annotations/cry/raw" / r["raw_filename"]) for r in index)
    assert (len(day), quiet) == (6, [])
    assert int(day[3]["segment_onset"]) == pytest.approx(77_000, abs=150)
    assert (day[3]["speaker_type"], day[3]["vcm_type"]) == ("CHI", "Y")
    (out / "import.csv").write_text("edited")
    api.diary(dataset, out=tmp_path / "out", jobs=1)
    assert (out / "import.csv").read_text() == "edited"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("2026-03-01", "01/03/2026", "01/day.wav: write the date"),
        ("quiet.wav", "bad.wav", "line 4: each row needs a recording_filename"),
        ("quiet.wav", "../quiet.wav", "below recordings/raw"),
        ("recording_filename", "filename", "no column recording_filename"),
    ],
)
def test_a_faulty_table_gets_a_message(dataset, old, new, message):
    (dataset / "metadata/recordings.csv").write_text(RECORDINGS.replace(old, new))
    with pytest.raises(UsageError, match=message):
        read_dataset(dataset)
