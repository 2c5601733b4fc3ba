from datetime import date, datetime
from pathlib import Path

import pytest

from cry_classifier.common.errors import Failure, UsageError
from cry_classifier.study.recordings import find_recordings
from cry_classifier.study.starts import parse_start

NIGHT = datetime(2026, 3, 1, 23, 5)


def touch(*names):
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).touch()


def children(*paths, **options):
    return {each.name: each.child for each in find_recordings(paths, **options)}


def with_table(text, path="study", encoding="utf-8", **options):
    Path("table.csv").write_text(text, encoding)
    return find_recordings(path, "table.csv", **options)


def test_the_child_is_the_first_folder_below_the_one_given():
    touch("study/001/week 1/a.wav", "study/P02/a.wav", "study/P02/2026-03-01/b.wav")
    names = {"001/week 1/a.wav": "001", "P02/a.wav": "P02", "P02/2026-03-01/b.wav": "P02"}
    assert children("study") == children("study", "study/P02/a.wav") == names
    assert children(*Path("study").rglob("*.wav")) == names
    assert children("study/P02") == {"a.wav": "P02", "2026-03-01/b.wav": "P02"}
    assert children("study/P02/a.wav") == {"a.wav": "child"}
    assert set(children("study", child="Ada").values()) == {"Ada"}


def test_a_given_start_beats_the_name_and_is_for_one_recording():
    touch("study/20250101_120000.wav")
    start = parse_start("2026-03-01 23:05")
    assert find_recordings("study")[0].start.time == datetime(2025, 1, 1, 12)
    assert find_recordings("study", start=start)[0].start.time == NIGHT
    touch("study/b.wav")
    with pytest.raises(UsageError, match="one recording"):
        find_recordings("study", start=start)


def test_an_unclear_date_fails_that_file_only():
    touch("study/01-03-2026 23.05.00.wav", "study/b.wav")
    unclear, other = find_recordings("study")
    assert "--date-order" in unclear.error
    assert other.start is None
    assert find_recordings("study", date_order="dmy")[0].start.time == NIGHT


@pytest.mark.parametrize(
    "text",
    [
        "path,child,start,birth date\nstudy/x/a.wav,001,2026-03-01 23:05,2025-12-25\n",
        "\ufeffOur study\n\nFile Name;Baby ID;Start Time;DOB\r\n"
        "x\\a.wav;001;01/03/2026 23:05;25/12/2025",
        "Recording\tID\tStart (m/d/y)\tborn\nA\t001\t3/1/2026 11:05 PM\t12/25/2025\n\t\t\t\n",
        "file,subject,date,time,birthday\n"
        "C:\\Data\\x\\a.wav,001,2026-03-01,23:05,2025-12-25 00:00:00",
        "sep=;\npath;child;start;birth_date\na.wav;001;46082,9618055556;46016",
    ],
)
def test_a_table_as_people_save_it(text):
    touch("study/x/a.wav")
    (found,) = with_table(text)
    assert (found.child, found.start.time, found.birth_date) == ("001", NIGHT, date(2025, 12, 25))


def test_a_header_can_give_the_order_of_dates_and_the_zone():
    touch("study/a.wav")
    assert with_table("path,start (dd/mm/yyyy)\na,01/03/2026 23:05")[0].start.time == NIGHT
    (found,) = with_table("path,Start (UTC)\na,2026-03-01 23:05")
    assert found.start.time.isoformat() == "2026-03-01T23:05:00+00:00"


def test_rows_without_files_and_files_without_rows_are_named(caplog):
    touch("study/P01/a.wav", "study/P01/b.wav", "elsewhere/c.wav")
    a, b, gone = with_table("path,child\na.wav,Ada\ngone.wav,Ada\nelsewhere/c.wav,Cy")
    assert (a.child, b.child) == ("Ada", "P01")
    assert gone == Failure(
        "gone.wav", "line 3 of table.csv lists it, but there is no such recording"
    )
    assert "b.wav" in caplog.text


def test_a_table_stands_for_its_files():
    touch("a.wav", "unlisted.wav")
    Path("table.csv").write_text("path,child\na.wav,Ada")
    assert children("table.csv") == children(table="table.csv") == {"a.wav": "Ada"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("path,start\nx/a.wav,01/03/2026 23:05", "line 2.*--date-order"),
        ("path,start\nx/a.wav,2026-03-01", "line 2.*time of day"),
        ("path,dob\nx/a.wav,01/02/2026", "line 2.*not a clear date"),
        ("path,child\na.wav,Ada", "line 2.*Add its folder"),
        ("path,child\nx/a.wav,Ada\nx/a.wav,Bo", "lines 2 and 3"),
        ("path,child\nx/a.wav,", "'child' is empty"),
        ("path,baby,infant\nx/a.wav,1,2", "could each be the child"),
        ("path,child,dob\nx/a,1,2026-01-01\ny/a,1,2026-01-02", "line 3.*another birth date"),
        ("path,tz\nx/a.wav,EST", "not a time zone"),
        ("a.wav,Ada", "no header"),
    ],
)
def test_a_doubtful_table_is_refused(text, message):
    touch("study/x/a.wav", "study/y/a.wav")
    with pytest.raises(UsageError, match=message):
        with_table(text)


@pytest.mark.parametrize(
    "folder", ["week 1", "FOLDER01", "STEREO/FOLDER01", "raw/Day_2/night", "2026/03/01/23"]
)
def test_an_occasion_or_a_recorders_folder_is_no_child(folder):
    touch(f"study/P01/{folder}/a.wav", f"study/P02/{folder}/a.wav", f"by/{folder}/P03/a.wav")
    both = {f"P01/{folder}/a.wav": "P01", f"P02/{folder}/a.wav": "P02"}
    assert children("study") == children("study/P01", "study/P02") == both
    assert children(f"study/P01/{folder}", f"study/P02/{folder}") == both
    assert list(children("study/P01").values()) == ["P01"]
    assert list(children("by").values()) == ["P03"]


def test_names_hold_nothing_of_the_machine(monkeypatch, tmp_path):
    monkeypatch.setattr(Path, "home", lambda: tmp_path / "home/bob")
    files = "home/bob/site1/P01/a.wav", "mnt/lab/site2/P02/a.wav"
    touch(*files)
    assert list(children("home/bob/site1", "mnt/lab/site2")) == [f.split("/", 2)[2] for f in files]
    assert children(*files) == {"P01/a.wav": "P01", "P02/a.wav": "P02"}


def test_a_table_of_children_gives_their_birth_dates(caplog):
    touch("study/007/a.wav", "study/P02/a.wav")
    known, other = with_table("Baby ID,DOB\n7,12/25/25\n8,1/2/26")
    assert (known.child, known.birth_date, other.birth_date) == ("007", date(2025, 12, 25), None)
    assert "no row for these children: P02" in caplog.text


def test_an_order_for_other_files_leaves_a_recorders_name_year_first():
    touch("study/260301-230500.wav", "study/Voice 260301_230500.m4a", "study/x 010326_230500.wav")
    assert {each.start.time for each in find_recordings("study", date_order="dmy")} == {NIGHT}
