import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from builders import RATE, cry, noise, save, tiny_encoder, tone, tone_corpus, wail, write_table

import cry_classifier as api
from cry_classifier.common.errors import UsageError
from cry_classifier.networks.encoder import PretrainedEncoder

SETTINGS = ["extract.encoder=encoder", "evaluate.resamples=100"]


def prepare(tmp_path, kind="whisper", settings=()):
    tiny_encoder("encoder", kind)
    table = write_table(tmp_path / "clips.csv", tone_corpus(tmp_path))
    return api.prepare("pretrained", [*SETTINGS, *settings], source=table)


@pytest.mark.parametrize("kind", ["whisper", "wav2vec2"])
def test_the_model_folder_alone_predicts_without_torch(tmp_path, kind):
    prepare(tmp_path, kind)
    model = shutil.copytree(api.train().model, "shared-model")
    assert api.evaluate().metrics["accuracy"] == 1
    for folder in ("encoder", "data", "runs"):
        shutil.rmtree(folder)
    script = (
        "import sys\n"
        "sys.modules.update(dict.fromkeys(['torch', 'transformers', 'onnx', 'librosa', 'scipy']))\n"
        "import cry_classifier as cry\n"
        f"for p in cry.predict(['low/s0-0.wav', 'high/s0-0.wav'], model='{model}', plots='.'):\n"
        "    print(p.vote, sum(p.votes.values()))\n"
        f"print(next(cry.embed('low', encoder='{model}')).vector.shape)"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert printed.splitlines() == ["low 3", "high 3", "(32,)"]


def test_the_frames_of_a_long_recording_vote_for_their_own_part(tmp_path):
    # An untrained Whisper knows little but the position, and only 0.3 s of that were trained on.
    prepare(tmp_path, "wav2vec2", ["extract.frames=4"])
    audio = np.concatenate([tone(2, 320), tone(1.2, 1520)]) + noise(3.2)
    votes = api.Classifier.load(api.train().model).predict(audio, RATE).votes
    assert votes == pytest.approx({"low": 20, "high": 12}, abs=2)


def test_room_tone_around_a_sound_is_a_pause(tmp_path):
    prepare(tmp_path)
    audio = noise(1.3)
    audio[RATE // 2 : RATE // 2 + 4800] += tone(0.3, 300)
    features = api.Classifier.load(api.train().model).features(audio[None] + 0.1)
    assert np.flatnonzero(features.any(axis=1)).tolist() == [5, 6, 7]


def test_no_sound_is_embedded_twice_and_a_changed_encoder_is_noticed(tmp_path, monkeypatch):
    first = prepare(tmp_path).extracted
    with monkeypatch.context() as patch:
        patch.setattr(api.Encoder, "features", lambda *_: pytest.fail("it was not cached"))
        assert api.extract(overrides=["seed=1"]).extracted.key != first.key
        api.compare(overrides=["compare.max_folds=2"])
        shutil.rmtree("encoder")
        assert api.train(overrides=["seed=0"]).info.data == first.key
    tiny_encoder("encoder", "wav2vec2")
    second = api.extract(overrides=["seed=0"]).extracted
    assert second.facts["fingerprint"] != first.facts["fingerprint"]


def test_the_refit_learns_from_the_validation_groups_but_never_from_the_test_groups(tmp_path):
    data = prepare(tmp_path).extracted
    weights = [(api.train().model / "weights.safetensors").read_bytes()]
    for split in ("test", "validation"):
        path = data.folder / f"{data.kept(split)[0].id}.npz"
        np.savez(path, features=-np.load(path)["features"])
        weights.append((api.train().model / "weights.safetensors").read_bytes())
    assert weights[0] == weights[1] != weights[2]


def test_other_networks_are_refused_embeddings_and_can_be_fine_tuned(tmp_path, synthetic_model):
    prepare(tmp_path)
    with pytest.raises(UsageError, match="reference reads log-mel"):
        api.train("gru")
    assert (
        api.train(overrides=["train.epochs=1"], init=synthetic_model).info.features.encoder is None
    )
    with pytest.raises(UsageError, match="has no encoder"):
        api.Encoder.load(synthetic_model)


def test_whispers_spectrogram_is_that_of_transformers():
    ours = PretrainedEncoder(str(tiny_encoder("encoder"))).model.log_mel(torch.tensor(wail())[None])
    theirs = transformers.WhisperFeatureExtractor()(wail(), sampling_rate=RATE, padding="longest")
    np.testing.assert_allclose(ours, theirs["input_features"], atol=1e-3)


def test_embeddings_of_files_and_arrays_agree_at_any_level_and_length(tmp_path):
    encoder = api.Encoder.load(tiny_encoder("encoder"))
    sounds = {"a.wav": wail(2), "b.wav": tone(0.01), "c.wav": noise(35, 0.1), "d.wav": 0 * tone()}
    for name, audio in sounds.items():
        save(tmp_path / "clips" / name, audio, subtype="FLOAT")
    (tmp_path / "clips/e.wav").write_text("not audio")

    result = cry("embed", "clips", "--encoder", "encoder", "--json", "--out", "out/embeddings.npz")
    assert result.code == 1
    *lines, failure = result.lines
    assert "error" in failure
    assert cry("embed", "clips", "--out", "out/embeddings.npz").code == 2
    stored = np.load("out/embeddings.npz")
    assert [Path(file).name for file in stored["files"]] == list(sounds)
    for audio, line, row in zip(sounds.values(), lines, stored["embeddings"], strict=True):
        np.testing.assert_allclose(line["embedding"], row, atol=1e-4)
        np.testing.assert_allclose(encoder.embed(audio / 4, RATE), row, atol=1e-3)
    in_torch = PretrainedEncoder("encoder").layers(1.8 * wail(2), RATE).mean(dim=0).flatten()
    np.testing.assert_allclose(stored["embeddings"][0], in_torch, atol=1e-2)
