import pytest
from builders import save, tone, upload_name

from cry_classifier.common.errors import InputError
from cry_classifier.corpus.listing import list_clips


def listed(root, paths, **tables):
    for path in paths.split():
        save(root / path, tone(0.1))
    for name, text in tables.items():
        (root / f"{name}.csv").write_text(text)
    return [f"{clip.label}|{clip.uploader}|{clip.split}" for clip in list_clips(root)]


@pytest.mark.parametrize(
    ("paths", "clips"),
    [
        ("train/a/1.wav val/b/2.wav", ["a||train", "b||validation"]),
        ("Testing/a/1.wav Training/b/2.wav", ["a||test", "b||train"]),
        ("a/test_set/1.wav b/train_set/2.wav", ["a||test", "b||train"]),
        ("bus/1.wav train/2.wav", ["bus||", "train||"]),
        ("a/ann/1.wav a/ben/mon/2.wav b/ann/3.wav", ["a|ann|", "a|ben|", "b|ann|"]),
        ("test/a/ann/1.wav train/a/ben/2.wav", ["a|ann|test", "a|ben|train"]),
        ("a/a/1.wav b/augmented/2.wav b/wav/ann/3.wav", ["a||", "b||", "b|ann|"]),
        ("test_audio/a/1.wav train_audio/b/2.wav", ["a||test", "b||train"]),
        ("1_train/a/1.wav 2_test/b/2.wav", ["a||train", "b||test"]),
        ("a/ann/test/1.wav a/ben/train/2.wav", ["a|ann|test", "a|ben|train"]),
        ("a/a_augmented/1.wav a/pitch_shift_2/2.wav a/female/3.wav a/mp3/4.wav", ["a||"] * 4),
        ("a/2024-05-01/ann/1.wav a/batch2/ben/2.wav", ["a|ann|", "a|ben|"]),
        ("a/07/1.wav a/a_1/2.wav a/female_2/3.wav", ["a|07|", "a|a_1|", "a|female_2|"]),
    ],
)
def test_folders_name_classes_speakers_and_splits(tmp_path, paths, clips):
    assert listed(tmp_path, paths) == clips


@pytest.mark.parametrize(
    ("paths", "message"),
    [
        ("fold1/a/1.wav fold2/a/2.wav", "a fold's folder"),
        ("train/1.wav val/2.wav", "has no class"),
        ("train/a/1.wav test/a/2.wav extra/a/3.wav", "splits beside 'extra'"),
    ],
)
def test_folders_that_are_unclear_get_a_message(tmp_path, paths, message):
    with pytest.raises(InputError, match=message):
        listed(tmp_path, paths)


def test_a_folder_is_read_by_its_own_table(tmp_path, caplog):
    table = "Our study\nfile,label,baby\nmon/1.wav,pain,ann\n2.wav,hunger,ben"
    predictions = "file,duration,cry,label,vote,confident\nmon/1.wav,1,True,x,x,False"
    tables = {"labels": table, "results": predictions, "ages": "baby,weeks\nann,3"}
    clips = listed(tmp_path, "mon/1.wav tue/2.wav tue/3.wav", **tables)
    assert clips == ["pain|ann|", "hunger|ben|"]
    assert "Left out 1 audio files" in caplog.text


@pytest.mark.parametrize("names", [("test", "train"), ("test/labels", "train/labels")])
def test_a_table_for_each_split(tmp_path, names):
    tables = {name: f"path,label\n{number}.wav,a" for number, name in enumerate(names)}
    assert listed(tmp_path, "test/0.wav train/1.wav", **tables) == ["a||test", "a||train"]


def test_rival_tables_get_a_message(tmp_path):
    with pytest.raises(InputError, match="several tables"):
        listed(tmp_path, "1.wav", old="path,label\n1.wav,a", new="path,label\n1.wav,b")


def test_own_clips_in_a_curated_folder_share_its_class(tmp_path):
    clips = listed(tmp_path, f"belly_pain/{upload_name(7)} belly_pain/mine.wav")
    assert [clip.split("|")[0] for clip in clips] == ["belly pain"] * 2


def test_class_folders_with_donateacry_names_are_grouped_by_uploader(tmp_path):
    for folder, take in (("belly_pain", 0), ("mine", 1)):
        save(tmp_path / folder / upload_name(7, take), tone(0.1))
    clips = list_clips(tmp_path)
    assert [clip.label for clip in clips] == ["belly pain", "mine"]
    assert {(clip.uploader[:8], clip.sex) for clip in clips} == {("00000007", "male")}


def test_a_file_outside_the_class_folders_is_not_dropped_silently(tmp_path, cry_wav):
    with pytest.raises(InputError, match="has no class"):
        list_clips(tmp_path)
