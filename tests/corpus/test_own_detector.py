import shutil

import pytest
from builders import cry, crying, save

import cry_classifier as api

FILTER = ["clean.cry_filter=true", "clean.min_cry_share=0"]


@pytest.fixture(autouse=True)
def clips(tmp_path):
    for seed in range(6):
        save(tmp_path / f"own/{'ab'[seed % 2]}/{seed}.wav", crying(seed=seed))


def cries(prepared):
    return sum(len(clip.cries) for clip in prepared.cleaned.clips)


def test_the_workdir_keeps_its_own_detector_until_told_otherwise(deaf_detector):
    api.download("custom", FILTER, source="own")
    assert cries(api.clean()) == 18
    assert cry("clean", "--detector", deaf_detector).code == 0
    shutil.rmtree(deaf_detector)
    assert cries(api.clean()) == 0
    assert cries(api.clean(overrides=["clean.min_seconds=0.2"])) == 0
    api.download("custom", FILTER)
    assert cries(api.clean()) == 0
    assert cries(api.clean(detector="bundled")) == cries(api.clean()) == 18


def test_a_detector_that_would_not_be_used_is_refused(deaf_detector):
    outcome = cry("prepare", "--config=custom", "--source=own", "--detector", deaf_detector)
    assert (outcome.code, "clean.cry_filter=true" in outcome.err) == (2, True)
