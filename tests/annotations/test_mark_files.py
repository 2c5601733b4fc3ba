import json
import shutil
from pathlib import Path

import pympi
import pytest
from builders import cry, crying, noise, save

import cry_classifier as api
from cry_classifier.annotations.formats import FORMATS
from cry_classifier.common.errors import InputError

FOUND = api.Annotation.of_cries([(1, 2), (3.5, 4.02)], duration=9, file="night.wav")
RAVEN = "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\t"


def write(name, form, found=FOUND):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(FORMATS[form].header + FORMATS[form].render(found))


def cries(path, recording="night.wav", labels=()):
    return api.Truth(path, labels).cries_of(Path(recording))


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize("marked", [FOUND.cries, []])
def test_every_format_is_read_back_alone_and_from_a_folder(form, marked):
    name = f"marks/night{FORMATS[form].suffix}"
    write(name, form, api.Annotation.of_cries(marked, duration=9, file="night.wav"))
    assert api.read_annotation(name).cries == cries("marks") == marked


def test_elan_files_are_read_and_edited_by_another_program():
    write("a.eaf", "elan")
    eaf = pympi.Eaf("a.eaf")
    assert eaf.get_annotation_data_for_tier("cries") == [(1000, 2000, "cry"), (3500, 4020, "cry")]
    assert eaf.media_descriptors[0]["MEDIA_URL"] == Path("night.wav").absolute().as_uri()
    eaf.remove_annotation("cries", 1500)
    eaf.add_annotation("cries", 6000, 7000, "")
    eaf.add_linguistic_type("vcm", "Symbolic_Association", timealignable=False)
    eaf.add_tier("CHI")
    eaf.add_tier("vcm@CHI", "vcm", "CHI")
    eaf.add_annotation("CHI", 8000, 8500, "0.")
    eaf.add_ref_annotation("vcm@CHI", "CHI", 8200, "Y")
    eaf.to_file("b.eaf")
    assert cries("b.eaf") == [(3.5, 4.02), (6, 7)]
    assert cries("b.eaf", labels=["Y"]) == [(8, 8.5)]
    assert api.read_annotation("b.eaf").duration == 9


@pytest.mark.parametrize(
    "text",
    [
        f"{RAVEN}Behaviour\r\n1\tWaveform 1\t1\t1,5\t2,000\t0\tcry\r\n"
        "1\tSpectrogram 1\t1\t1,5\t2,000\t0\tcry\r\n2\tSpectrogram 1\t1\t3\t4\t0\tdog\r\n",
        f"{RAVEN}Delta Time (s)\n1\tSpectrogram 1\t1\t1.5\t2\t0\t0.5\n",
        f"{RAVEN}Begin File\tFile Offset (s)\tAnnotation\n1\tS\t1\t5\t6\t0\tday.wav\t5\tcry\n"
        "2\tS\t1\t61.5\t62\t0\tnight.wav\t1.5\tcry\n",
        "\ufefffile;bout;start;end;score\r\nC:\\study\\night.wav;1;1,5;1,7;0,9\r\n;;1,6;2;\r\n;;;;\r\n",
        "Start,End,Label\n0:00:01.5,0:00:02,Cry\n3,4,dog\n",
        json.dumps(
            {"file": "night.m4a", "events": [{"start": 1.5, "end": 2, "by": "me"}]}, indent=2
        ),
        ";; checked\nSPKR-INFO night 1\nSPEAKER\tnight\t1\t1.5\t0.5\t<NA>\t<NA>\tCRY\t<NA>\n",
    ],
)
def test_marks_as_other_programs_save_them(text):
    Path("marks").write_bytes(text.encode())
    assert cries("marks") == [(1.5, 2)]


def test_lenas_cries_are_those_within_its_segments():
    Path("night.its").write_text(
        '<?xml version="1.0" ?><!DOCTYPE ITS SYSTEM "its.dtd"><ITS><ProcessingUnit>'
        '<Recording startClockTime="2026-03-01T22:00:00Z" startTime="PT0.00S" endTime="PT60.00S">'
        '<Pause><Segment spkr="CHN" startCry1="PT1.50S" endCry1="PT2.00S" startVfx1="PT2.00S" '
        'endVfx1="PT3.00S" startCry2="PT3.00S" endCry2="PT4.00S" startTime="PT1S" endTime="PT5S"/>'
        "</Pause></Recording><Bars><Recording/></Bars></ProcessingUnit></ITS>"
    )
    marks = api.Truth(".").marks_of("night.wav")
    assert (marks.cries, marks.observed) == ([(1.5, 2), (3, 4)], [(0, 60)])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("<ANNOTATION_DOCUMENT><TIER>", "not a whole ELAN"),
        ("<html/>", "not an ELAN or LENA"),
        ('{"events": [{"start": 1, "end": 2},]}', "line 1"),
        ('{"device": "x"}', "not JSON as `cry detect` writes"),
        ("SPEAKER night 1 2", "line 1"),
        ("file,start,end\nnight.wav,1,\n", "line 2"),
        ("file,start,end\nnight.wav,1,2\nday.wav,1,2\n,3,4\n", "line 4: it does not say which"),
        ("file,start,end\nday.wav,1,2\n", "for day.wav, and not for night.wav"),
        ("file,start,end\na/night.wav,1,2\nb/night.wav,3,4\n", "either may be this one"),
        (f"{RAVEN}Begin File\n1\tS\t1\t5\t6\t0\ta.wav\n2\tS\t1\t8\t9\t0\tb.wav\n", "File Offset"),
    ],
)
def test_unclear_marks_get_a_message(text, message):
    Path("marks").write_text(text)
    with pytest.raises(InputError, match=message):
        cries("marks")


@pytest.mark.parametrize("form", ["json", "csv", "rttm"])
def test_one_file_holds_the_marks_of_many_recordings(tmp_path, form):
    save(tmp_path / "in/mon/night.wav", crying())
    save(tmp_path / "in/tue/night.wav", crying(starts=(2,)))
    save(tmp_path / "in/tue/a nap.wav", noise(2))
    Path("all").write_text(cry("detect", "in", "--format", form).out)
    Path("in").rename("moved")
    counts = [
        line["truth"]["counts"] for line in cry("detect", "moved", "--truth=all", "--json").lines
    ]
    assert [(c["true_events"], c["matched_events"]) for c in counts] == [(3, 3), (0, 0), (1, 1)]
    other = cry("detect", save(tmp_path / "other.wav", crying()), "--truth=all")
    assert (other.code > 0, "not for other.wav" in " ".join(other.err.split())) == (True, True)
    with pytest.raises(InputError, match="read_annotations"):
        api.read_annotation("all")


def test_marks_for_a_namesake_are_not_taken(tmp_path):
    save(tmp_path / "mon/night.wav", crying())
    save(tmp_path / "tue/night.wav", crying(starts=(2,)))
    Path("mon.csv").write_text(cry("detect", "mon", "--csv").out)
    with pytest.raises(InputError, match="not for night"):
        cries("mon.csv", "tue/night.wav")


@pytest.mark.parametrize("edited", FORMATS)
def test_the_format_that_a_person_edited_counts(tmp_path, edited):
    audio = save(tmp_path / "night.wav", crying())
    list(api.detect(audio, outputs=api.Outputs("out", list(FORMATS))))
    assert len(cries("out")) == 3
    write(f"out/night.wav{FORMATS[edited].suffix}", edited)
    assert cries("out") == FOUND.cries
    rules = api.EventRules(min_length=5)
    list(api.detect(audio, rules=rules, outputs=api.Outputs("out", list(FORMATS))))
    assert cries("out") == FOUND.cries, "a rerun set it aside"


def test_other_files_of_its_name_do_not_displace_a_textgrid(tmp_path):
    audio = save(tmp_path / "night.wav", crying())
    list(api.detect(audio, outputs=api.Outputs("out", ["json", "csv", "rttm", "textgrid"])))
    write("out/night.wav.TextGrid", "textgrid")
    shutil.rmtree("out/.cry-journal")
    write("out/night.eaf", "elan", api.Annotation.of_cries([(7, 8)]))
    write(f"out/{tmp_path.name}/night.csv", "csv", api.Annotation.of_cries([(7, 8)]))
    Path("out/night.json").write_text('{"device": "x"}')
    assert cries("out") == FOUND.cries


def test_a_table_that_raven_saved_under_its_own_name_is_preferred(tmp_path):
    list(api.detect(save(tmp_path / "night.wav", crying()), outputs=api.Outputs("out", "raven")))
    write("out/night.Table.1.selections.txt", "raven")
    assert cries("out") == FOUND.cries
