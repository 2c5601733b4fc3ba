import csv
import json
import re
import shutil
from dataclasses import replace

import numpy as np
import pytest
import soundfile
from builders import QUICK, RATE, cry, crying, noise, save, tone, tone_corpus
from matplotlib.image import imread

import cry_classifier as api
from cry_classifier.common.errors import UsageError
from cry_classifier.inference.model_folder import BUNDLED_FOLDER
from cry_classifier.jobs import prediction_plot


def predicted(path, **options):
    (prediction,) = api.predict(path, **options)
    return prediction


def test_the_bundled_model_hears_a_cry_and_does_not_claim_its_reason(cry_wav):
    (line,) = cry("predict", cry_wav, "--json").lines
    assert (line["cry"], line["confident"], line["duration"]) == (True, False, 6.0)
    assert len(line["probabilities"]) == 9
    assert sum(line["probabilities"].values()) == pytest.approx(1, abs=1e-4)
    assert line["label"] == max(line["probabilities"], key=line["probabilities"].get)
    assert line["votes"][line["vote"]] == max(line["votes"].values())
    assert sum(line["votes"].values()) == pytest.approx(150, abs=25), "three seconds of six vote"

    outcome = cry("predict", cry_wav, cry_wav)
    assert outcome.out.startswith(f"{cry_wav}: crying; reason unsure")
    assert "bundled" in outcome.err
    assert (outcome.out + outcome.err).count("not medical advice") == 1


def test_a_model_without_skill_gives_a_person_one_answer(cry_wav):
    info, out = api.Classifier.load().info, cry("predict", cry_wav, cry_wav).out
    commonest = info.classes[np.argmax(info.base_rates)]
    assert [name for name in info.classes if name in out] == [commonest]
    assert out.count("cannot tell why a baby cries") == 1
    assert f"{commonest} ({max(info.base_rates):.0%})" in out
    seconds, hertz = re.search(r"([\d.]+) s of crying in 6.0 s, .* (\d+) Hz", out).groups()
    assert (float(seconds), float(hertz)) == pytest.approx((3, 440), rel=0.15)
    assert "Frames won" in cry("predict", cry_wav, "--votes").out


def test_a_model_that_was_never_tested_gives_its_guess_as_one(synthetic_model, tmp_path, cry_wav):
    shutil.copytree(synthetic_model, tmp_path / "model")
    index = json.loads((tmp_path / "model/model.json").read_bytes())
    index["info"]["skill"] = None
    (tmp_path / "model/model.json").write_text(json.dumps(index))
    out = cry("predict", cry_wav, "--model=model").out
    assert f"untested guess: {predicted(cry_wav, model='model').label}" in out
    assert ("no fair test" in out, "Frames won" in out) == (True, False)
    assert "Frames won" in cry("predict", cry_wav, "--model", synthetic_model).out


def test_votes_are_plotted_only_with_skill_or_on_request(cry_wav, synthetic_model, monkeypatch):
    def panels(**options):
        drawn = []
        monkeypatch.setattr(prediction_plot, "png", lambda figure: drawn.append(figure) or b"")
        predicted(cry_wav, plots="plots", **options)
        return " ".join(axes.get_ylabel() for axes in drawn[0].axes)

    assert "pitch" in panels()
    assert "votes" not in panels()
    assert "votes" in panels(plot_votes=True)
    assert "votes" in panels(model=synthetic_model)


def test_an_array_gets_the_prediction_of_its_file(cry_wav):
    classifier = api.Classifier.load()
    wanted = replace(predicted(cry_wav, model=classifier, measure=True), file="")
    assert (wanted.digest, wanted.detector.model) == (classifier.folder.digest, "bundled")
    assert classifier.predict(*api.load_audio(cry_wav), measure=True) == wanted
    pcm, rate = soundfile.read(cry_wav, dtype="int16", always_2d=True)
    assert classifier.predict(pcm, rate, measure=True) == wanted


def test_a_detector_of_your_own_decides_what_is_a_cry(cry_wav, deaf_detector, synthetic_model):
    (line,) = cry("predict", cry_wav, "--detector", deaf_detector, "--json").lines
    assert (line["cry"], line["detector"]["model"]) == (False, str(deaf_detector))
    loaded = api.Detector.load(deaf_detector)
    assert not api.Classifier.load().predict(*api.load_audio(cry_wav), detector=loaded).cry
    with pytest.raises(UsageError, match="uses no detector"):
        api.predict(cry_wav, model=synthetic_model, detector=loaded)


@pytest.mark.parametrize(
    "audio",
    [np.zeros(48000), np.full(48000, 0.5), noise(5, 0.1), tone(5), tone(0.001), tone(1)[:1]],
    ids=["silence", "offset", "noise", "tone", "under a frame", "one sample"],
)
def test_other_sounds_get_no_cry(tmp_path, audio):
    (line,) = cry("predict", save(tmp_path / "a.wav", audio), "--json").lines
    answer = [line[key] for key in ("cry", "label", "vote", "confident", "probabilities", "votes")]
    assert answer == [False, None, None, False, {}, {}]


def test_a_cry_at_the_end_of_a_long_file_is_not_cut_off(tmp_path):
    prediction = predicted(save(tmp_path / "a.wav", crying(100, starts=(95, 96.5, 98))))
    assert sum(prediction.votes.values()) == pytest.approx(150, abs=25)


@pytest.mark.parametrize("fault", ["inverted", "dead", "one of many", "offset", "quiet"])
def test_faulty_recordings_give_the_same_answer(tmp_path, fault):
    audio = crying()
    faulty = {
        "inverted": [audio, -audio],
        "dead": [0 * audio, audio],
        "one of many": [noise(6, 0.2, seed=1), noise(6, 0.2, seed=2), audio, 0 * audio],
        "offset": audio + 0.3,
        "quiet": audio / 3000,
    }[fault]
    clean, found = (
        predicted(save(tmp_path / "a.wav", a, subtype="FLOAT")) for a in (audio, faulty)
    )
    assert found.votes == pytest.approx(clean.votes, abs=2)
    assert found.probabilities == pytest.approx(clean.probabilities, abs=0.002)


def test_a_model_that_has_learned_is_confident_and_skips_the_cry_check(
    synthetic_workdir, synthetic_model, tmp_path
):
    clip = synthetic_workdir / "data/cry-sources/synthetic/synthetic-00-1.wav"
    prediction = predicted(clip, model=synthetic_model)
    assert prediction.label == prediction.vote == "synthetic falling"
    assert prediction.confident
    long = save(tmp_path / "long.wav", np.resize(soundfile.read(clip)[0], 8000 * 11), 8000)
    assert sum(predicted(long, model=synthetic_model).votes.values()) == 550
    assert not predicted(save(tmp_path / "a.wav", np.zeros(9000)), model=synthetic_model).cry


def test_the_newest_real_model_is_picked_and_never_a_synthetic_one(
    synthetic_workdir, cry_wav, tmp_path
):
    assert "bundled" in cry("predict", cry_wav, "--workdir", synthetic_workdir).err
    tone_corpus(tmp_path / "own")
    api.prepare("custom", QUICK, source="own")
    api.train()
    newest = api.train().model
    assert f"Model: {newest}" in cry("predict", cry_wav).err


def test_a_batch_goes_on_past_bad_files_and_keeps_its_order(tmp_path, cry_wav):
    (tmp_path / "page.wav").write_text("<html>")
    (tmp_path / "empty").mkdir()
    outcome = cry("predict", "page.wav", "cry.wav", "gone.wav", "empty", "--json")
    assert outcome.code == 1
    assert [(line["file"], "error" in line) for line in outcome.lines] == [
        ("page.wav", True),
        ("cry.wav", False),
        ("gone.wav", True),
        ("empty", True),
    ]


def test_names_stay_text(tmp_path, cry_wav):
    name = "=SUM(1,2) [bold]:smile:\x1b[31m $x^$.wav"
    cry_wav.rename(name)
    (row,) = csv.DictReader(cry("predict", name, "--csv").out.splitlines())
    assert (row["file"], row["cry"]) == ("'" + name.replace("\x1b", "\\x1b"), "True")
    assert cry("predict", name, "--plot").out.startswith(
        "=SUM(1,2) [bold]:smile:\\x1b[31m $x^$.wav: "
    )
    assert imread(tmp_path / "cry-output" / f"{name}.png").std() > 0.1


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("network.onnx", lambda data: data[:-9], "network.onnx does not match its checksum"),
        ("model.json", lambda data: data[:50], "model.json cannot be read"),
        ("model.json", lambda data: data.replace(b'"format": 2', b'"format": 9'), "Upgrade cry"),
        ("model.json", lambda data: data.replace(b'"hamming"', b'"os.system"'), "features.window"),
    ],
)
def test_a_damaged_or_newer_model_is_named(tmp_path, cry_wav, name, change, message):
    shutil.copytree(BUNDLED_FOLDER / "classifier", tmp_path / "model")
    (tmp_path / "model" / name).write_bytes(change((tmp_path / "model" / name).read_bytes()))
    outcome = cry("predict", cry_wav, "--model", "model")
    assert (outcome.code, message in outcome.err) == (2, True)


def test_a_detector_is_not_taken_for_a_classifier(cry_wav):
    with pytest.raises(UsageError, match=r"cry detect.* as --detector"):
        api.predict(cry_wav, model=BUNDLED_FOLDER / "detector")
    with pytest.raises(UsageError, match="cry predict"):
        api.detect(cry_wav, model=api.Classifier.load())


@pytest.mark.parametrize(("kind", "megabytes"), [("classifier", 6), ("detector", 2)])
def test_bundled_models_are_small_and_credit_their_data(kind, megabytes):
    folder = BUNDLED_FOLDER / kind
    assert sum(path.stat().st_size for path in folder.iterdir()) < megabytes * 1e6
    assert "ODbL" in (folder / "MODEL_CARD.md").read_text("utf-8")
    assert json.loads((folder / "model.json").read_bytes())["format"] == 2


def test_an_array_with_no_cry_keeps_its_length_and_warnings():
    audio = noise(3)
    audio[5] = np.nan
    result = api.Classifier.load().predict(audio, RATE)
    assert (result.cry, result.duration, "not numbers" in result.warnings[0]) == (False, 3, True)


def test_a_muted_recording_does_not_pass_for_a_quiet_one(tmp_path):
    paths = save(tmp_path / "muted.wav", np.zeros(3 * RATE)), save(tmp_path / "a.wav", noise(3))
    muted, quiet = api.predict(paths, jobs=1)
    assert ("3.0 s of it has no signal" in muted.warnings[0], quiet.warnings) == (True, [])


def test_measure_adds_the_crying_and_its_pitch_to_csv(cry_wav):
    (row,) = csv.DictReader(cry("predict", cry_wav, "--csv", "--measure").out.splitlines())
    assert float(row["cry_seconds"]) == pytest.approx(3, abs=0.4)
    assert float(row["pitch_median"]) == pytest.approx(440, rel=0.15)
