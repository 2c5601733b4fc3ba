from builders import cry, encode, tone

from cry_classifier.audio.files import audio_files_in


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()


def test_odd_names_are_found_and_litter_is_not(tmp_path):
    wanted = ["A [1].WAV", "sub/泣き声 (2).m4a"]
    touch(tmp_path, *wanted, "._A [1].WAV", "__MACOSX/b.wav", "notes.txt", ".git/c.wav")
    (tmp_path / "sub/loop").symlink_to(tmp_path.parent)
    (tmp_path / "alias").symlink_to(tmp_path / "sub")
    (tmp_path / "itself").symlink_to(tmp_path / "itself")
    assert list(audio_files_in(tmp_path)) == [tmp_path / name for name in wanted]


def test_sound_is_found_under_any_name_and_the_rest_is_named(tmp_path):
    for name in ("camera.ts", "REC001", "night.dat"):
        encode(tmp_path / name, tone(), "mpegts", "mp2")
    touch(tmp_path, "notes.txt", "backup.zip", ".old.wav", "._camera.ts", ".DS_Store")
    outcome = cry("detect", ".", "--json")
    assert [line["file"] for line in outcome.lines] == ["REC001", "camera.ts", "night.dat"]
    assert outcome.code == 0
    assert [line.split(": ")[-1] for line in outcome.err.splitlines()] == ["backup.zip", ".old.wav"]
