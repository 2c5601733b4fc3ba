import pytest
from builders import cry, crying, save
from parselmouth.praat import call

import cry_classifier as api
from cry_classifier.annotations.formats import FORMATS
from cry_classifier.annotations.truth import read_cries
from cry_classifier.common.errors import InputError


def read(tmp_path, text, labels=()):
    (tmp_path / "marks.txt").write_bytes(text.encode())
    return read_cries(tmp_path / "marks.txt", labels)


@pytest.mark.parametrize(
    "text",
    [
        "1.5\t2\tcry\n3\t4\tcry\n",
        '"1.5"\t"2"\t"cry"\n3\t4\t\uff43\uff52\uff59\n',
        "\ufeff3,0\t4,0\tCry \r\n\\\t100\t900\r\n\r\n1,5\t2,0\tCRYING\r\n5\t6\tdog barks\r\n",
        "start\tend\tlabel\n1.5\t2\tcry\n3\t4\tcry",
        "onset,offset,label\n1.5,2,cry\n0:00:03,0:00:04,cry",
        "segment_onset,segment_offset,speaker_type,vcm_type\n"
        "1500,2000,CHI,Y\n3000,4000,CHI,Y\n5000,6000,CHI,N\n6000,7000,FEM,",
        "1.5\t2\t\n3\t3.8\n3.2\t4\n7\t7\n",
    ],
)
def test_audacity_labels(tmp_path, text):
    assert read(tmp_path, text) == [(1.5, 2), (3, 4)]


@pytest.mark.parametrize(
    "command", ["Save as text file", "Save as short text file", "Save as chronological text file"]
)
def test_textgrids_that_praat_wrote(tmp_path, command):
    grid = call("Create TextGrid", 0, 9, "bell sound", "bell")
    call(grid, "Insert point", 1, 4, "cry")
    for time in (1.5, 2):
        call(grid, "Insert boundary", 2, time)
    call(grid, "Set interval text", 2, 1, 'mamá says 泣 "1 2 3"')
    call(grid, "Set interval text", 2, 2, "cry")
    call(grid, command, str(tmp_path / "a.TextGrid"))
    assert read_cries(tmp_path / "a.TextGrid") == [(1.5, 2)]


def test_other_labels_must_be_chosen(tmp_path):
    text = "1\t2\tweinen\n3\t4\thund\n"
    with pytest.raises(InputError, match=r"'hund', 'weinen'.*--label"):
        read(tmp_path, text)
    assert read(tmp_path, text, ["Weinen"]) == [(1, 2)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("from\tto\tlabel\n1\t2\tcry", "line 1"),
        ("1\t2\tcry\n3\t4\tcry 2", "'cry 2'"),
        ("1\t2\tcry\n3\t4\t", "labels ''"),
        ("1\t1\tcry\n3\t3\tcry", "points, which have no length"),
        ("ooBinaryFile\bTextGrid", "binary TextGrid"),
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


def test_a_latin_1_textgrid_is_read(tmp_path):
    text = 'File type = "ooTextFile"\n"TextGrid" 0 9 <exists> 1 "IntervalTier" "" 0 9 1 6 8 "bébé"'
    (tmp_path / "a.TextGrid").write_bytes(text.encode("latin-1"))
    assert read_cries(tmp_path / "a.TextGrid", ["Bébé"]) == [(6, 8)]


@pytest.mark.parametrize("form", ["audacity", "textgrid", "elan", "raven", "json"])
def test_any_labels_survive_writing_and_reading(tmp_path, form):
    events = [api.Event(1, 2), api.Event(1.5, 4, label="mum's voice!"), api.Event(5, 6)]
    (tmp_path / "a").write_text(FORMATS[form].render(api.Annotation(events=events, duration=9)))
    assert [e for e in api.read_annotation(tmp_path / "a").events if e.label != "bout"] == events


def scored(marks, *options):
    with open("marks.txt", "w") as file:  # noqa: PTH123
        file.write(marks)
    return cry("detect", "cry.wav", "--truth", "marks.txt", "--json", *options)


@pytest.mark.parametrize(
    ("marks", "options", "message"),
    [
        ("1\t2\tcry\n", ["--label=cyr"], "labelled 'cyr'. The labels are 'cry' (1)"),
        ("1\t2\tweinen\n", [], "The labels are 'weinen' (1)"),
        ("1\t1\tcry\n", [], "points, which have no length"),
        ("", [], "marks no cries"),
    ],
)
def test_it_stops_when_no_mark_can_match(cry_wav, marks, options, message):
    outcome = scored(marks, *options)
    assert (outcome.code, outcome.out, message in outcome.err) == (2, "", True)


def test_it_says_which_labels_count_and_splits_a_list_of_them(cry_wav):
    marks = "1\t2\tcry\n2.5\t3.5\tfuss\n4\t5\tcry, loud\n"
    outcome = scored(marks, "--label=cry,fuss", "--label=wail")
    assert outcome.lines[0]["truth"]["counts"]["true_events"] == 2
    assert "crying: 'cry' (1), 'fuss' (1). Not counted: 'cry, loud' (1)." in outcome.err
    assert "No interval is labelled 'wail'" in outcome.err
    assert scored(marks, "--label=cry, loud").lines[0]["truth"]["counts"]["true_events"] == 1


def test_one_recording_of_several_may_have_no_cries_or_a_very_long_name(tmp_path):
    for name, marks in (("a", "1\t2\tcry\n"), ("b", ""), ("c" * 251, "1\t2\n"), ("d" * 251, None)):
        save(tmp_path / f"in/{name}.wav", crying())
        if marks is not None:
            (tmp_path / f"in/{name}.txt").write_text(marks)
    *done, failed = cry("detect", "in", "--truth=in", "--out=out", "--json").lines
    assert [line["truth"]["counts"]["true_events"] for line in done] == [1, 0, 1]
    assert "has no ddd" in failed["error"]


def test_two_files_of_marks_must_agree_unless_one_is_prose(tmp_path, cry_wav):
    grid = FORMATS["textgrid"].render(api.Annotation.of_cries([(1, 2)], duration=6))
    (tmp_path / "cry.TextGrid").write_text(grid)
    truth = api.Truth(tmp_path)
    for text in ("1\t2\tcry\n", "Slept badly; fed at 3.\n"):
        (tmp_path / "cry.txt").write_text(text)
        assert truth.cries_of(cry_wav) == [(1, 2)]
    (tmp_path / "cry.txt").write_text("1\t3\tcry\n")
    with pytest.raises(InputError, match=r"cry\.TextGrid and .*cry\.txt mark different"):
        truth.cries_of(cry_wav)
