"""The bundled models on real sound that the detector never met. $COPIES has the public sets."""

import os
from pathlib import Path

import numpy as np
import pytest

import cry_classifier as api
from cry_classifier.training.detector.sounds import UPLOADS, group_identity, public_files

MIN_FOUND = 0.8  # a guard against breakage, a little below the figure in the model card

pytestmark = pytest.mark.skipif(not os.environ.get("COPIES"), reason="$COPIES names no local data")


@pytest.fixture(scope="module")
def unseen(tmp_path_factory):
    sets, copies = ["speech", "household", "esc10", "animals"], Path(os.environ["COPIES"])
    files = public_files(sets, tmp_path_factory.mktemp("sets"), copies)
    seen = api.Detector.load().info.seen
    return [file for file in files if group_identity(file.source, file.group) not in seen]


@pytest.fixture(scope="module")
def cries(unseen):
    return [file.path for file in unseen if file.cries]


@pytest.fixture(scope="module")
def others(unseen):
    return [file.path for file in unseen if file.kind != UPLOADS]


def test_the_detector_finds_real_cries_and_little_else(cries, others):
    found, fired = ([bool(one.events) for one in api.detect(files)] for files in (cries, others))
    assert min(len(found), len(fired)) > 50
    assert np.mean(found) >= MIN_FOUND
    assert np.mean(fired) <= 0.05


def test_a_stream_of_real_cries_gives_the_bouts_of_detect(cries):
    silence, detector = np.zeros(50_000, np.float32), api.Detector.load()
    clips = (api.load_audio(path) for path in cries)
    parts = [part for audio, rate in clips if rate == 8000 for part in (audio.ravel(), silence)]
    night = np.concatenate(parts)
    alerts = api.listen(np.array_split(night, len(night) // 400), 8000)
    bouts = detector.detect(night, 8000).bouts
    assert len(bouts) > 10
    assert [alert.time for alert in alerts] == [t for b in bouts for t in (b.start, b.end)]


def test_the_classifier_answers_for_real_cries_and_claims_no_more(cries, others):
    crying, quiet = (list(api.predict(files, model="bundled")) for files in (cries, others))
    assert np.mean([one.label is not None for one in crying]) >= MIN_FOUND
    assert np.mean([one.label is not None for one in quiet]) <= 0.05
    assert not any(one.confident for one in crying + quiet)
