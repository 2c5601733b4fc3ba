import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from builders import crying, encode, save

import cry_classifier as api
from cry_classifier.common.outputs import Source
from cry_classifier.study.recordings import find_recordings
from cry_classifier.study.results import results_of

pytestmark = pytest.mark.usefixtures("own_cache")


def results(path="study", **options):
    return list(results_of(find_recordings(path), api.Detector.load(), jobs=1, **options))


@pytest.fixture
def study(tmp_path):
    for seed in (0, 1):
        save(tmp_path / f"study/P01/{seed}.wav", crying(seed=seed))
    return tmp_path / "study"


def test_a_result_holds_what_detect_finds(study):
    path, result = study / "P01/0.wav", results()[0]
    (found,) = api.detect(path, measure=True, rules=api.EventRules(weak_gap=30))
    assert list(map(tuple, result.cries)) == found.cries != []
    assert result.pitches == pytest.approx([e.measures.pitch_median for e in found.events])
    assert result.cry_scores == pytest.approx([e.score for e in found.events])
    assert (result.duration, result.observed.tolist()) == (6, [[0, 6]])
    assert (result.fingerprint, result.provenance) == (
        Source.of(path).fingerprint,
        found.provenance,
    )
    exact = api.Detector.load().scores(*api.load_audio(path))
    np.testing.assert_allclose(result.frame_scores().values, exact.values, atol=0.002)


def test_only_new_audio_is_decoded(study, decoded):
    results()
    shutil.copytree(study, "copy")
    Path("copy/P01/0.wav").rename("copy/P01/renamed.wav")
    save(Path("copy/P01/new.wav"), crying(seed=2))
    assert [each.file for each in results("copy")] == [
        "P01/1.wav",
        "P01/new.wav",
        "P01/renamed.wav",
    ]
    assert decoded == ["0.wav", "1.wav", "new.wav"]


def test_a_moved_study_is_not_even_read(study, monkeypatch):
    results()
    monkeypatch.setattr("cry_classifier.study.results.file_digest", None)
    assert len(results(study.rename("moved"))) == 2


def test_an_edit_that_keeps_the_size_the_time_and_the_fingerprint_is_noticed(tmp_path):
    audio = crying(240, starts=[5])
    path = save(tmp_path / "study/long.wav", audio)
    (before,), status = results(), path.stat()
    audio[4 * 16000 : 7 * 16000] = 0
    save(path, audio)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    (after,) = results()
    assert after.fingerprint == before.fingerprint
    assert (len(before.cries), len(after.cries)) == (1, 0)


def test_other_rules_decode_again_but_another_bout_gap_does_not(study, decoded):
    results()
    results(rules=api.EventRules(bout_gap=60))
    assert len(decoded) == 2
    assert len(results(rules=api.EventRules(min_length=5))[0].cries) == 0


def test_an_output_folder_takes_results_from_the_cache_and_keeps_its_own(study, own_cache, decoded):
    results()
    results(folder="out")
    assert (own_cache / "cry/studies").stat().st_mode & 0o077 == 0
    shutil.rmtree(own_cache)
    results(folder="out")
    assert len(decoded) == 2
    assert not own_cache.exists()


def test_a_damaged_result_is_made_again_and_a_bad_file_stops_nothing(study):
    first = results()[0]
    first.saved_at.write_bytes(first.saved_at.read_bytes()[:500])
    (study / "P01/00.wav").write_text("not audio")
    again, failure, _ = results()
    assert again.cries.tolist() == first.cries.tolist()
    assert failure.file.endswith("00.wav")


def test_what_a_killed_run_left_is_removed(study):
    folder = results()[0].saved_at.parent
    old, new = (folder / f".cry-partial-{name}" for name in ("old", "new"))
    for path in (old, new):
        path.touch()
    os.utime(old, (0, 0))
    results()
    assert (old.exists(), new.exists()) == (False, True)


def test_pitches_found_by_seeking_are_those_of_a_whole_read(tmp_path):
    parts = [crying(50, (0, 9.5, 48.9), 380 + 60 * seed, seed) for seed in range(3)]
    path = encode(tmp_path / "night.m4a", np.concatenate(parts), "mp4", "aac")
    (found,) = api.detect(path, measure=True, rules=api.EventRules(weak_gap=30))
    wanted = [cry.measures.pitch_median for cry in found.events]
    assert len(wanted) > 5
    np.testing.assert_allclose(results(path)[0].pitches, wanted, atol=1)
