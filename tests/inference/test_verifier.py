import hashlib
import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from builders import RATE, cry, crying, noise, save, tone

import cry_classifier as api
from cry_classifier.inference import yamnet
from cry_classifier.inference.yamnet import Yamnet

CAT = 76
NIGHT = crying(60, (5, 6.5, 40, 41.5))


class Opinionated:
    """Stands in for YAMNet. It hears a baby; or with a 6 kHz tone a cat, and with 7 kHz nothing."""

    path, calls = Path("stand-in"), 0

    def logits(self, window):
        self.calls += 1
        spectrum = np.abs(np.fft.rfft(window))
        logits = np.full(521, -20.0)
        if spectrum[6800:6850].max() < 20:
            logits[CAT if spectrum[5800:5900].max() > 20 else yamnet.BABY_CRY] = 2
        return logits


@pytest.fixture
def verified():
    return replace(api.Detector.load(), verifier=Opinionated())


@pytest.fixture
def vetoed_night():
    """The tone is above all that the detector itself uses."""
    audio = NIGHT.copy()
    audio[35 * RATE : 50 * RATE] += 0.1 * tone(15, 6000)
    return audio


def test_it_can_overrule_a_cry_and_leaves_the_edges_of_the_rest(verified, vetoed_night):
    alone, checked = (d.detect(vetoed_night, RATE) for d in (api.Detector.load(), verified))
    assert len(alone.cries) == 4
    assert checked.cries == alone.cries[:2]
    assert (alone.provenance.verifier, checked.provenance.verifier) == (None, "yamnet")


def test_it_changes_no_cry_when_it_hears_nothing_at_all(verified):
    audio = NIGHT + 0.1 * tone(60, 7000)
    assert verified.detect(audio, RATE).cries == api.Detector.load().detect(audio, RATE).cries != []
    assert verified.verifier.calls > 0


def test_it_hears_only_the_candidates(verified):
    verified.detect(noise(60), RATE)
    assert verified.verifier.calls == 0
    verified.detect(NIGHT, RATE)
    assert 0 < verified.verifier.calls < 40  # of the 125 windows in a minute


@pytest.mark.parametrize("block", [800, 77_777])
def test_a_stream_gives_the_same_bouts(verified, vetoed_night, block):
    blocks = np.split(vetoed_night, range(block, len(NIGHT), block))
    alerts = list(api.listen(blocks, RATE, model=verified))
    found = verified.detect(vetoed_night, RATE)
    assert [alert.time for alert in alerts] == [found.bouts[0].start, found.bouts[0].end]
    assert alerts[1].score == pytest.approx(max(event.score for event in found.events), abs=2e-3)


def test_a_rerun_with_the_verifier_does_not_reuse_results_without(verified, vetoed_night, tmp_path):
    path, outputs = save(tmp_path / "night.wav", vetoed_night), api.Outputs("out")
    runs = (api.detect(path, model=model, outputs=outputs) for model in (None, verified))
    assert [len(found.events) for run in runs for found in run] == [4, 2]


@pytest.mark.parametrize(
    ("given", "message"), [("cry.wav", "not the YAMNet file"), ("yamnett", "no file yamnett")]
)
@pytest.mark.parametrize("command", [("detect", "cry.wav"), ("listen", "-", "--rate=8000")])
def test_a_wrong_file_is_named(cry_wav, command, given, message):
    outcome = cry(*command, "--verifier", given)
    assert (outcome.code, message in " ".join(outcome.err.split())) == (2, True)


def test_the_model_is_downloaded_once_and_only_if_it_is_the_pinned_one(
    server, monkeypatch, tmp_path
):
    monkeypatch.setattr("platformdirs.user_cache_path", lambda *_, **__: tmp_path / "cache")
    monkeypatch.setattr(yamnet, "URL", f"{server.url}/model")
    monkeypatch.setattr(yamnet, "SHA256", hashlib.sha256(b"pinned").hexdigest())
    server.files["/model"] = b"another"
    with pytest.raises(api.CryError, match="not the expected file"):
        Yamnet.load()
    server.files["/model"] = b"pinned"
    assert Yamnet.load().path.read_bytes() == Yamnet.load().path.read_bytes() == b"pinned"
    assert len(server.requests) == 2


@pytest.mark.skipif("YAMNET" not in os.environ, reason="$YAMNET names no local copy of the model")
def test_the_logits_are_those_of_the_models_own_scores():
    from ai_edge_litert.interpreter import Interpreter

    window = NIGHT[5 * RATE :][: yamnet.WINDOW]
    plain = Interpreter(os.environ["YAMNET"])
    plain.allocate_tensors()
    plain.set_tensor(0, window * np.float32(yamnet.PEAK / np.abs(window).max()))
    plain.invoke()
    scores = plain.get_tensor(plain.get_output_details()[0]["index"])[0]
    logits = Yamnet.load(os.environ["YAMNET"]).logits(window / 64)
    assert scores.max() > 0.1
    assert 1 / (1 + np.exp(-logits)) == pytest.approx(scores, abs=1 / 256)
