import pytest
from parselmouth.praat import call

from cry_classifier.annotations.intervals import read_intervals
from cry_classifier.common.errors import InputError


def read(tmp_path, text, labels=()):
    (tmp_path / "marks.txt").write_bytes(text.encode())
    return read_intervals(tmp_path / "marks.txt", labels)


@pytest.mark.parametrize(
    "text",
    [
        "1.5\t2\tcry\n3\t4\tcry\n",
        '"1.5"\t"2"\t"cry"\n3\t4\t\uff43\uff52\uff59\n',
        "\ufeff3,0\t4,0\tCry \r\n\\\t100\t900\r\n\r\n1,5\t2,0\tCRYING\r\n5\t6\tdog barks\r\n",
        "1.5\t2\t\n3\t3.8\n3.2\t4\n7\t7\n",
    ],
)
def test_audacity_labels(tmp_path, text):
    assert read(tmp_path, text) == [(1.5, 2), (3, 4)]


@pytest.mark.parametrize("command", ["Save as text file", "Save as short text file"])
def test_textgrids_that_praat_wrote(tmp_path, command):
    grid = call("Create TextGrid", 0, 9, "bell sound", "bell")
    call(grid, "Insert point", 1, 4, "cry")
    for time in (1.5, 2):
        call(grid, "Insert boundary", 2, time)
    call(grid, "Set interval text", 2, 1, 'mamá says 泣 "1 2 3"')
    call(grid, "Set interval text", 2, 2, "cry")
    call(grid, command, str(tmp_path / "a.TextGrid"))
    assert read_intervals(tmp_path / "a.TextGrid") == [(1.5, 2)]


def test_other_labels_must_be_chosen(tmp_path):
    text = "1\t2\tweinen\n3\t4\thund\n"
    with pytest.raises(InputError, match=r"'hund', 'weinen'.*--label"):
        read(tmp_path, text)
    assert read(tmp_path, text, ["Weinen"]) == [(1, 2)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("start\tend\tlabel\n1\t2\tcry", "line 1"),
        ("1\t2\tcry\n3\t4\tcry 2", "'cry 2'"),
        ("1\t2\tcry\n3\t4\t", "labels ''"),
        ("2\t1\tcry", "from 2.0 to 1.0"),
        (
            'File type = "ooTextFile"\nObject class = "TextGrid"\n0 9 <exists> 1',
            "not a whole TextGrid",
        ),
    ],
)
def test_unclear_files_get_a_message(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)
