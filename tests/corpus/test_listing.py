import pytest
from hypothesis import given
from hypothesis import strategies as st

from cry_classifier.common.errors import InputError
from cry_classifier.corpus.donateacry import AGES, REASONS, SEXES, Upload, parse_name
from cry_classifier.corpus.listing import list_clips


@given(
    st.uuids(),
    st.integers(10**9, 2 * 10**9),
    st.sampled_from(["", "092", ".47029"]),
    st.one_of(st.just(""), st.uuids().map(lambda extra: f"-{extra}")),
    *(st.sampled_from(sorted(codes)) for codes in (SEXES, AGES, REASONS)),
    st.sampled_from([".3gp", ".caf.caf", ".WAV", "_noise.wav"]),
    st.sampled_from([str, str.upper]),
)
def test_names_are_parsed(uploader, time, fraction, extra, sex, age, reason, suffix, case):
    name = case(f"{uploader}-{time}{fraction}-1.7{extra}-{sex}-{age}-{reason}{suffix}")
    assert parse_name(name) == Upload(str(uploader), time, SEXES[sex], AGES[age], REASONS[reason])


@given(st.text(max_size=50))
def test_other_names_are_not(name):
    assert parse_name(name) is None


def listed(tmp_path, text):
    (tmp_path / "clips.csv").write_bytes(text.encode())
    clips = list_clips(tmp_path / "clips.csv")
    return [(clip.path, clip.label, clip.uploader, clip.start, clip.end) for clip in clips]


@pytest.mark.parametrize(
    "text",
    [
        "path,label,group,start,end\na/1.wav,no,01,0.5,2\na/2.wav,NA,1e-3,,\n",
        "\ufeffPath;Label;Group;Start;End\r\na\\1.wav;no;01;0,5;2\r\n;;;;\r\na\\2.wav;NA;1e-3;;",
        "\n label \t PATH\tgroup\tstart\tend\tby\n\nNA\ta/2.wav \t1e-3\nno\ta/1.wav\t01\t.5\t2\tx",
        'path, label, group, start, end,\n"a/1.wav", "no", 01, 5e-1, 2,\na/2.wav, NA, 1e-3, , ,',
    ],
)
def test_tables_as_people_save_them(tmp_path, text):
    assert listed(tmp_path, text) == [
        ("a/1.wav", "no", "01", 0.5, 2.0),
        ("a/2.wav", "NA", "1e-3", None, None),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a.wav,x\nb.wav,y", "no header .* starts with 'a.wav,x'"),
        ("My clips\n\npath,label\na.wav,x\nb.wav,", "line 5: 'label' is empty"),
        ("path,label\na.wav,", "line 2: 'label' is empty"),
        ("path,label,group\na.wav,x,p\nb.wav,x,", "line 3: 'group' is empty"),
        ("path,label\na.wav,tired, maybe", "more cells"),
        ('path,label\na.wav,"x\nb.wav,y', "quote is left open"),
        ("path,label,session\na.wav,x,1\nb.wav,x,1", "'session' looks like a group"),
        ("path,label,group,patient_id\na.wav,x,ill,1\nb.wav,x,well,1", "'patient_id' looks like"),
        ("path,label,duration\na.wav,x,3", "'duration' looks like a time"),
        ("path,label,offset\na.wav,x,3", "'offset' looks like a time"),
        ("path,label,start_sample,end_sample\na.wav,x,0,800", "'start_sample' looks like a time"),
        ("path,label,Start (min)\na.wav,x,2", "looks like a time"),
        ("path,label,start,end,duration\na.wav,x,1,2,7", "end at 8.0, but end is 2.0"),
        ("path,label,fold\na.wav,x,1", "'fold' looks like a split"),
        ("path,label,role\na.wav,x,Train\nb.wav,x,test", "'role' looks like a split"),
        ("file,category,target\na.wav,dog,0", "'category' and 'target' could each be the label"),
        ("path,label,Label\na.wav,x,y", "'label' is there twice"),
        ("path,label\na.wav,belly pain\nb.wav,belly_pain", "Spell them alike"),
        ("path,label,start,end\na.wav,x,3,2", "must be after start"),
        ("path,label,start\na.wav,x,1:30", "give seconds"),
        ("path;label;start\na.wav;x;1,234", "decimals or thousands"),
        ("path;label;start;end\na.wav;x;0,5;1.500", "decimals or thousands"),
        ("path;label;start;end\na.wav;x;0.5;1,500", "decimals or thousands"),
        ("path;label;start_ms;end_ms\na.wav;x;500;1.500", "decimals or thousands"),
        ("path,label,baby\na.wav,x,ann\nb.wav,x,Unknown", "line 3: .* reads as missing"),
        ("path,label\na.wav,#N/A", "spreadsheet's error"),
        ("path,label,baby\na.wav,x,007\nb.wav,x,7.0", "'007' and '7.0'"),
        ("path,label,Study ID\na.wav,x,1\nb.wav,x,1", "'Study ID' looks like a group"),
        ("path,label,name\na.wav,x,ann\nb.wav,y,ann", "'name' looks like a group"),
        ("path,label,split\na.wav,x,holdout", "use train, validation or test"),
        ("path,label,group\na.wav,x,Ann\nb.wav,x,ann", "'Ann' and 'ann'"),
        ("path,label", "holds no audio"),
    ],
)
def test_an_ambiguous_table_gets_a_message(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        listed(tmp_path, text)


@pytest.mark.parametrize(
    "text",
    [
        "path,label,group,start,duration\na.wav,x,p,0.1,0.2",
        "filename,class,patient_id,start_time,end_time\na.wav,x,p,0.1,0.3",
        "Audio File,Category,Baby Name,Onset (s),Offset (s)\na.wav,x,p,0.1,0.3",
        "audio_filepath,label,speakerId,offset,duration\na.wav,x,p,0.1,0.2",
        "path,label,subject,start_ms,end_ms\na.wav,x,p,100,300",
        "path,label,group,start,end,duration,#fold\na.wav,x,p,0.1,0.3,0.2,1",
        "sep=;\r\npath;label;group;start;end\r\na.wav;x;p;0,1;0,3",
        'Ward 3, "May;;\n\npath;label;group;start;end\na.wav;x;p;0,1;0,3',
        "path,label,group,start,end\na.wav,x,p,0.1,0.3\npath,label,group,start,end",
    ],
)
def test_the_usual_spellings_and_titles_are_read(tmp_path, text, caplog):
    assert listed(tmp_path, text) == [("a.wav", "x", "p", 0.1, 0.3)]
    assert not caplog.text


@pytest.mark.parametrize(
    ("times", "seconds"),
    [
        ("0,298;1,889", (0.298, 1.889)),
        ("1.250;1.889", (1.25, 1.889)),
        ("0:01:05;1:00:07,5", (65, 3607.5)),
    ],
)
def test_times_as_spreadsheets_write_them(tmp_path, times, seconds):
    text = f"id;path;label;MRN;start;end;Train/Test\n1;a.wav;x;p;{times};Test"
    assert listed(tmp_path, text) == [("a.wav", "x", "p", *seconds)]
    assert list_clips(tmp_path / "clips.csv")[0].split == "test"


def test_the_coarser_group_is_used_and_every_other_column_is_named(tmp_path, caplog):
    text = "path,label,baby,family,baby_age,notes,subset\na,x,1,f,2,ok,Training\nb,x,2,f,2,,val"
    assert [group for _, _, group, *_ in listed(tmp_path, text)] == ["f", "f"]
    assert "not used: baby, baby_age, notes" in caplog.text
    assert [clip.split for clip in list_clips(tmp_path / "clips.csv")] == ["train", "validation"]


def test_a_table_in_another_encoding_gets_a_message(tmp_path):
    (tmp_path / "clips.csv").write_bytes("path,label\nbébé.wav,x".encode("cp1252"))
    with pytest.raises(InputError, match="CSV UTF-8"):
        list_clips(tmp_path / "clips.csv")
