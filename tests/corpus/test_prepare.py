import csv
import errno
import os
import shutil
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import soundfile
from builders import (
    QUICK,
    cry,
    crying,
    noise,
    save,
    spawn,
    tone,
    tone_corpus,
    upload_name,
    write_table,
)

import cry_classifier as api
from cry_classifier.common import parallel
from cry_classifier.common.errors import InputError, UsageError
from cry_classifier.corpus.donateacry import BUCKETS
from cry_classifier.corpus.prepare import bring_up_to_date
from cry_classifier.corpus.workdir import WorkdirState

STAGES = ("listed", "cleaned", "augmented", "extracted")


@pytest.fixture
def table(tmp_path):
    return write_table(tmp_path / "clips.csv", tone_corpus(tmp_path))


def rebuilt(before, after):
    return [s for s in STAGES if getattr(before, s).folder != getattr(after, s).folder]


def test_cleaning_says_why_each_upload_is_dropped(tmp_path):
    bucket = tmp_path / "corpus" / BUCKETS["ios"]
    sounds = [crying(), crying(), crying(seed=3) / 1000, tone(0.5), np.zeros(32000), noise(3, 0.1)]
    for number, audio in enumerate(sounds):
        save(bucket / upload_name(number, suffix=".caf"), audio, format="CAF", subtype="FLOAT")
    (bucket / upload_name(9, suffix=".caf")).write_text("<html>")
    assert cry("download", "--source", "corpus").code == 0
    outcome = cry("clean", "--json")
    folder = Path(outcome.lines[0]["folders"]["clean"])
    rows = list(csv.DictReader((folder / "manifest.csv").read_text().splitlines()))
    reasons = ["", "duplicate", "", "too short", "silent", "no dominant cry", "unreadable"]
    assert [row["dropped"] for row in rows] == reasons
    assert (rows[0]["label"], rows[0]["age"], rows[0]["sex"]) == ("hungry", "0 to 4 weeks", "male")
    assert [soundfile.info(path).samplerate for path in folder.glob("*.wav")] == [8000] * 6
    assert outcome.code == 1
    assert "web page" in outcome.err


def test_features_are_381_by_80_and_long_clips_take_several_windows(tmp_path):
    for uploader in range(3):
        for reason, seconds in (("hu", 6), ("ti", 10)):
            audio = crying(seconds, hertz=400 + 20 * uploader, seed=10 * uploader + seconds)
            save(tmp_path / "own" / upload_name(uploader, reason=reason), audio)
    settings = ["augment.per_class=null", "clean.cry_filter=false"]
    data = api.prepare(overrides=settings, source="own").extracted
    short, long = (np.load(data.folder / f"00000{number}.npz") for number in (0, 1))
    assert short["features"].shape == (381, 80)
    assert short["features"][:300].any(axis=1).all()
    assert not short["features"][300:].any()
    assert long["lengths"].tolist() == [250, 250]


def test_a_filter_that_drops_most_of_the_data_names_the_way_out(table):
    with pytest.raises(InputError, match=r"24 of them as 'too short'.*--config custom"):
        api.prepare(source=table)
    with pytest.raises(InputError, match=r"'no dominant cry'.*--config custom"):
        api.prepare(overrides=["clean.min_seconds=0"], source=table)


def test_rate_and_window_are_fitted_to_the_data(table):
    facts = api.prepare("custom", source=table).extracted.facts
    assert (facts["rate"], facts["frames"]) == (16000, 38)


def test_segments_of_one_recording_stay_together(tmp_path):
    rows = []
    for night in range(5):
        save(
            tmp_path / f"{night}.wav", np.concatenate([tone(1, 300 + night), tone(1, 900 + night)])
        )
        rows += [[f"{night}.wav", "low", "0", "0.5"], [f"{night}.wav", "high", "1.25", "2"]]
    source = write_table(tmp_path / "clips.csv", rows, "path,label,start,end")
    prepared = api.prepare("custom", source=source)
    clips = prepared.extracted.clips
    assert len({(clip.path, clip.split) for clip in clips}) == 5
    audio, rate = soundfile.read(prepared.cleaned.folder / "000001.wav")
    assert len(audio) / rate == 0.75
    assert np.abs(np.fft.rfft(audio)).argmax() / 0.75 == 900


def test_a_change_rebuilds_just_what_it_affects(table, tmp_path):
    first = api.prepare("custom", source=table)
    written = (first.extracted.folder / "manifest.json").stat().st_mtime_ns
    assert rebuilt(first, api.prepare("custom", ["train.epochs=3"])) == []
    assert (first.extracted.folder / "manifest.json").stat().st_mtime_ns == written
    assert rebuilt(first, api.prepare("custom", ["extract.bands=32"])) == ["extracted"]
    assert rebuilt(first, api.prepare("custom", ["seed=1"])) == ["augmented", "extracted"]
    save(tmp_path / "low/s0-0.wav", tone(0.3, 250))
    assert rebuilt(first, api.prepare("custom")) == list(STAGES)


def test_a_deleted_file_is_made_again(table):
    feature = next(api.prepare("custom", source=table).extracted.folder.glob("*.npz"))
    feature.unlink()
    api.prepare("custom")
    assert feature.exists()


def test_later_stages_remember_the_config_but_prepare_starts_afresh(table, tmp_path):
    api.download("custom", ["seed=4"], source=table)
    api.clean(overrides=["clean.sample_rate=8000"])
    (tmp_path / "short.yaml").write_text("train: {epochs: 1}")
    config = api.extract("short.yaml").config
    assert (config.seed, config.clean.sample_rate, config.train.epochs) == (4, 8000, 1)
    assert api.download().config == api.load_config()
    with pytest.raises(UsageError, match="not prepared from synthetic"):
        api.clean("synthetic")


def test_a_workdir_inside_the_source_is_not_taken_for_a_class(tmp_path):
    tone_corpus(tmp_path)
    first = api.prepare("custom", source=".")
    assert rebuilt(first, api.prepare("custom", source=".")) == []


def test_a_workdir_can_be_moved(synthetic_workdir, tmp_path):
    shutil.copytree(synthetic_workdir, tmp_path / "moved")
    assert (
        len(api.clean(overrides=["clean.min_seconds=1.1"], workdir="moved").cleaned.kept()) == 180
    )


def test_worker_processes_give_the_same_data(table, monkeypatch):
    settings = ("custom", ["augment.per_class=14"])
    alone = api.prepare(*settings, source=table, workdir="alone", jobs=1)
    monkeypatch.setattr(parallel, "MIN_ITEMS_FOR_PROCESSES", 1)
    shared = api.prepare(*settings, source=table, workdir="shared", jobs=2)
    assert alone.extracted.facts == shared.extracted.facts
    assert alone.extracted.clips == shared.extracted.clips


def test_a_full_disk_leaves_nothing_half_written(table, tmp_path, monkeypatch):
    def fail(path, **_):
        path.write_bytes(b"half")
        raise OSError(errno.ENOSPC, "No space left on device")

    api.download("custom", source=table)
    api.clean()
    before = set(tmp_path.rglob("*.npz"))
    with monkeypatch.context() as patch:
        patch.setattr(np, "savez_compressed", fail)
        outcome = cry("prepare", "--config", "custom", "--source", table)
    assert (outcome.code, "No space left" in outcome.err) == (1, True)
    assert set(tmp_path.rglob("*.npz")) == before
    assert len(api.prepare("custom").extracted.clips) == 24


def test_a_killed_stage_and_two_commands_at_once(synthetic_workdir, tmp_path):
    victim = spawn("prepare", "--config", "synthetic")
    while victim.poll() is None and not list(tmp_path.glob("data/clean/.cry-partial-*/*.wav")):
        time.sleep(0.002)
    victim.kill()
    victim.communicate()
    rivals = [spawn("prepare", "--config", "synthetic") for _ in range(2)]
    assert [(rival.communicate(), rival.returncode)[1] for rival in rivals] == [0, 0]
    assert not list(tmp_path.rglob(".cry-partial-*"))
    (ours,), (theirs,) = (
        root.glob("data/extract/*/manifest.json") for root in (tmp_path, synthetic_workdir)
    )
    assert ours.read_bytes() == theirs.read_bytes()


def test_later_stages_see_a_changed_source_and_outlive_a_deleted_one(table, tmp_path):
    (config := tmp_path / "mine.yaml").write_text("extends: custom\nseed: 7")
    first = api.prepare(config, source=table)
    original = table.read_text()
    table.write_text(original.replace(",high,", ",shrill,"))
    assert api.extract().extracted.classes == ["low", "shrill"]
    table.unlink()
    config.unlink()
    assert rebuilt(first, api.extract()) == []


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_names_that_are_not_utf8(tmp_path):
    tone_corpus(tmp_path / "own")
    folder = (tmp_path / "own/low").rename(tmp_path / os.fsdecode(b"own/b\xe9b\xe9"))
    clip = save(folder / os.fsdecode(b"\xe9.flac"), tone(0.3, 290), format="FLAC")
    assert api.prepare("custom", QUICK, source="own").cleaned.classes == [
        "b\\udce9b\\udce9",
        "high",
    ]
    assert api.train().info.classes[0].isascii()
    for form in ("table", "json", "csv"):
        assert "udce9" in ascii(cry("predict", clip, "--plot", "--format", form).out)


def test_unplugged_audio_counts_as_it_was_prepared(tmp_path):
    rows = [[f"disk/{path}", *rest] for path, *rest in tone_corpus(tmp_path / "disk")]
    first = api.prepare("custom", source=write_table(tmp_path / "clips.csv", rows))
    shutil.rmtree(tmp_path / "disk")
    assert rebuilt(first, api.extract()) == []


def test_an_empty_mount_point_counts_as_it_was_prepared(tmp_path):
    tone_corpus(tmp_path / "disk")
    first = api.prepare("custom", source="disk")
    shutil.rmtree(tmp_path / "disk")
    (tmp_path / "disk").mkdir()
    assert rebuilt(first, api.extract()) == []


def test_a_higher_rate_for_fine_tuning_comes_from_the_source(tmp_path):
    tone_corpus(tmp_path / "own")
    save(tmp_path / "own/high/a.wav", tone(0.3, 6000))
    api.prepare("custom", ["clean.sample_rate=8000"], source="own")
    state = WorkdirState.read(tmp_path / "data")
    config, _ = state.resolve(None, ["clean.sample_rate=16000"])
    cleaned = bring_up_to_date("clean", state, config, tmp_path / "data", 1).cleaned
    audio, rate = soundfile.read(cleaned.folder / "000000.wav")
    assert (rate, np.abs(np.fft.rfft(audio)).argmax() / 0.3) == (16000, 6000)
