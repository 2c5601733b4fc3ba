import pytest
from builders import save, tone, upload_name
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
        ("My clips\npath,label\na.wav,x", "line 1: .*'my clips'.*title"),
        ("path,label\na.wav,", "line 2: 'label' is empty"),
        ("path,label,group\na.wav,x,p\nb.wav,x,", "line 3: 'group' is empty"),
        ("path,label\na.wav,tired, maybe", "more cells"),
        ('path,label\na.wav,"x\nb.wav,y', "quote is left open"),
        ("path,label,Speaker ID\na.wav,x,p", "Rename it to 'group'"),
        ("path,label,start,end\na.wav,x,3,2", "must be after start"),
        ("path,label,start\na.wav,x,1:30", "give seconds"),
        ("path;label;start\na.wav;x;1,234", "decimals or thousands"),
        ("path,label,split\na.wav,x,holdout", "use train, validation or test"),
        ("path,label,group\na.wav,x,Ann\nb.wav,x,ann", "'Ann' and 'ann'"),
        ("path,label", "holds no audio"),
    ],
)
def test_an_ambiguous_table_gets_a_message(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        listed(tmp_path, text)


def test_a_table_in_another_encoding_gets_a_message(tmp_path):
    (tmp_path / "clips.csv").write_bytes("path,label\nbébé.wav,x".encode("cp1252"))
    with pytest.raises(InputError, match="CSV UTF-8"):
        list_clips(tmp_path / "clips.csv")


def test_class_folders_with_donateacry_names_are_grouped_by_uploader(tmp_path):
    for folder, take in (("belly_pain", 0), ("mine", 1)):
        save(tmp_path / folder / upload_name(7, take), tone(0.1))
    clips = list_clips(tmp_path)
    assert [clip.label for clip in clips] == ["belly pain", "mine"]
    assert {(clip.uploader[:8], clip.sex) for clip in clips} == {("00000007", "male")}


def test_a_file_outside_the_class_folders_is_not_dropped_silently(tmp_path, cry_wav):
    with pytest.raises(InputError, match="has no class"):
        list_clips(tmp_path)
