"""What a release stored must open in every later one. Never regenerate the samples or figures."""

from pathlib import Path

import numpy as np
import pytest
from builders import crying, own_recordings
from stored import probe

import cry_classifier as api
from cry_classifier.config.loading import read_layer, validate
from cry_classifier.config.recipe import Recipe
from cry_classifier.corpus.archives import unpack
from cry_classifier.corpus.copies import link_copies
from cry_classifier.corpus.fingerprint_files import read_fingerprints
from cry_classifier.corpus.fingerprints import fingerprint
from cry_classifier.corpus.manifest import Manifest
from cry_classifier.features.mel import decibels
from cry_classifier.review.sampling import Sample
from cry_classifier.study.listing import listings_at, read_listings
from cry_classifier.training.detector.packaging import load_student, stored_design
from cry_classifier.training.detector.student import Student

STORED = Path(__file__).parent / "stored"
# For each rate of the probe: the detector's cries, and the classifier's figures for "high".
PINNED = {
    8000: ([(0.8, 1.94, 0.9186), (2.44, 3.1, 0.9186), (3.68, 4.88, 0.9771)], 0.608595, 356),
    16000: ([(0.8, 1.94, 0.9167), (2.44, 3.12, 0.9167), (3.68, 4.86, 0.9783)], 0.62928, 371),
}


@pytest.fixture(autouse=True)
def format_1(tmp_path):
    """A workdir of generated tones whose source is gone, and a model trained in it.

    Also a small detector, and a workdir that went through the first release's cry filter.
    """
    for name in ("format-1", "format-1-detector"):
        unpack(STORED / f"{name}.tar.xz", tmp_path)


def test_the_prepared_data_is_scored_and_trained_on():
    assert api.evaluate(model="model").metrics["log_loss"] == pytest.approx(0.1296, abs=1e-3)
    tuned = api.train(overrides=["train.epochs=1"], init="model")
    assert tuned.info.data == api.Classifier.load("model").info.data


def test_filtered_data_outlives_the_detector_that_filtered_it():
    trained = api.train(overrides=["train.epochs=1"], workdir="filtered")
    assert trained.info.data == "3b1a47a5369b6905"


def test_fine_tuning_at_another_rate_keeps_the_filtered_clips_and_their_cries(tmp_path):
    before = api.clean(workdir="filtered").cleaned
    assert before.facts["rate"] != api.Classifier.load("model").folder.front_end.rate
    tuned = api.train(overrides=["train.epochs=1"], init="model", workdir="filtered")
    after = Manifest.read(tmp_path / "filtered/data/extract" / tuned.info.data)
    cries = {clip.id: clip.cries for clip in after.clips if not clip.copy_of}
    assert cries == {clip.id: clip.cries for clip in before.kept()}


@pytest.mark.parametrize("rate", PINNED)
def test_stored_models_answer_as_release_0_2_0_did(tmp_path, rate):
    sound, (events, high, votes) = probe.write(tmp_path / "probe.wav", rate), PINNED[rate]
    (found,) = api.detect(sound, model="detector")
    np.testing.assert_allclose([(e.start, e.end, e.score) for e in found.events], events, atol=5e-4)
    (prediction,) = api.predict(sound, model="model")
    assert prediction.probabilities["high"] == pytest.approx(high, abs=1e-4)
    assert prediction.votes["high"] == pytest.approx(votes, abs=1)


def test_a_stored_model_with_an_encoder_answers_as_release_0_3_0_did(tmp_path):
    unpack(STORED / "format-2-pretrained.tar.xz", tmp_path)
    sound = probe.write(tmp_path / "probe.wav", 16000)
    (prediction,) = api.predict(sound, model="pretrained")
    assert prediction.probabilities["high"] == pytest.approx(0.6928, abs=5e-3)
    assert prediction.votes == {"high": 60, "low": 0}
    (embedding,) = api.embed(sound, encoder="pretrained")
    np.testing.assert_allclose(embedding.vector[:3], [0.2351, 0.4207, 0.1035], atol=1e-3)


def test_a_format_2_detector_scores_as_it_did(tmp_path):
    unpack(STORED / "format-2-detector.tar.xz", tmp_path)
    scores = api.Detector.load("detector-2").scores(np.array(probe.samples(8000), "i2"), 8000)
    values = [0.0032, 0.4089, 0.4156, 0.4914, 0.2352, 0.4914, 0.11]
    extent = [0.0047, 0.7388, 0.0313, 0.765, 0.225, 0.3374, 0.0095]
    np.testing.assert_allclose(
        [scores.values[20::40], scores.extent[20::40]], [values, extent], atol=5e-4
    )


def test_saved_scores_give_the_cries_that_they_gave():
    """They are the stored detector's, for the probe at 8 kHz."""
    scores = api.Scores.load(STORED / "format-1.scores")
    assert [(e.start, e.end, e.score) for e in scores.events()] == PINNED[8000][0]
    (found,) = api.detect(STORED / "format-1.scores", rules=api.EventRules(threshold=0.95))
    assert (found.file, found.duration, found.cries) == ("probe.wav", 6, [(3.76, 4.82)])


def test_a_diarys_saved_results_give_the_days_that_they_gave(tmp_path):
    """They are of the probe at 8 kHz, begun three seconds before midnight."""
    unpack(STORED / "format-1-diary.tar.xz", tmp_path)
    days = [(d.child, d.age_days, d.cry_seconds, d.pitch_median) for d in api.diary("diary").days]
    assert days == [("001", 59, 1.72, 459.9), ("001", 60, 1.42, 367.9)]
    (saved,) = read_listings(listings_at("diary"))
    assert saved.load().frame_scores().values[60] == pytest.approx(0.9255, abs=1e-4)


def test_stored_fingerprints_know_a_copy_of_their_sound():
    """They are of the probe at 8 kHz, with this tremolo: a smooth sound has no fingerprint."""
    stored = read_fingerprints((STORED / "format-2-fingerprints.npz").read_bytes())
    faster = probe.samples(7000) * (1 + 0.3 * np.sin(np.linspace(0, 6, 42000) * 70))
    other = crying(rate=8000)
    assert link_copies([stored, fingerprint(faster), fingerprint(other)]) == [0, 0, 2]


def test_the_detector_can_be_tuned(tmp_path):
    own_recordings(tmp_path / "own", 6)
    settings = ["tuning.examples_per_epoch=8"]
    tuned = api.train_detector(
        overrides=settings, init="detector", audio=["own"], truth=api.Truth("own")
    )
    assert tuned.info.config["model"]["width"] == 8


def test_a_stored_detector_keeps_its_record_and_its_anchor(tmp_path, caplog):
    unpack(STORED / "format-2-tuned.tar.xz", tmp_path)
    assert api.Detector.load("tuned").learned_from("0123456789abcdef")
    own_recordings(tmp_path / "own", 2)
    again = api.train_detector(
        overrides=["tuning.examples_per_epoch=8"],
        init="tuned",
        audio=["own"],
        truth=api.Truth("own"),
    )
    assert "no summary" not in caplog.text
    assert api.Detector.load(again.model).learned_from("0123456789abcdef")


def test_tuning_a_format_1_detector_starts_from_the_same_network(tmp_path):
    start, audio = api.Detector.load("detector"), np.array(probe.samples(8000), "f4")
    student = Student(validate(Recipe, read_layer("detector"), stored_design(start))).eval()
    load_student(student, start)
    log_mel = decibels(start.folder.front_end.power(audio))
    extent = student.frame_logits([log_mel])[0][1].sigmoid().numpy()
    stored = start.folder.run(log_mel=log_mel[None])[0][0]
    # The two pad a recording's ends differently.
    np.testing.assert_allclose(extent[160:-45], stored[160:-45], atol=1e-3)


def test_a_stored_review_keeps_its_verdicts(tmp_path, own_cache):
    """It is of the probe at 8 kHz, and was drawn by the bundled detector of 0.4.0."""
    unpack(STORED / "format-1-review.tar.xz", tmp_path / "study")
    probe.write(str(tmp_path / "study" / "probe.wav"), 8000)
    session = api.open_review("study", reviewer="ann", model="detector", jobs=1)
    (recording,) = session.results
    assert session.review.windows(recording) == {(k, k + 1): k < 5 for k in range(6)}
    assert session.figures().minutes_with_crying.value == round(5 / 60, 2)
    assert session.review.marks(recording).cries == [(3.6, 4.9)]
    assert (
        session.export_labels().read_text().split()[1] == "./../probe.wav,tired,probe.wav,0.8,1.9"
    )


def test_windows_keep_their_random_numbers():
    """With other numbers, stored verdicts would no longer be the start of the audit's sample."""
    sample = Sample(["bc6a9f9860756276"], lambda _: np.zeros(1000, np.uint8), seed=7)
    assert [window.start for window in sample][:5] == [922, 958, 988, 752, 179]
