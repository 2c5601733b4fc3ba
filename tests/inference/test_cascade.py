"""Small untrained networks: whatever their weights, the shortcuts must not change their outputs."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from builders import crying, noise

import cry_classifier as api
from cry_classifier.config.loading import read_layer, validate
from cry_classifier.config.recipe import Recipe
from cry_classifier.features.mel import FRONT_END_FILE, decibels
from cry_classifier.inference import frame_scoring
from cry_classifier.inference.cascade import GATE_FILE, Cascade
from cry_classifier.inference.model_folder import ModelFolder, write_model_folder
from cry_classifier.networks.detector import History
from cry_classifier.training.detector.packaging import detector_info, network_files
from cry_classifier.training.detector.student import Student

RATE = 8000
AUDIO = crying(60, (0.2, 9, 10.5, 13, 30, 58.9), rate=RATE)[:-77]


@pytest.fixture(scope="module")
def student():
    torch.manual_seed(0)
    student = Student(validate(Recipe, read_layer("detector"), {"model": {"width": 16}}))
    log_mel = torch.from_numpy(decibels(api.Detector.load().folder.front_end.power(AUDIO)))[None]
    with torch.no_grad():
        for _ in range(20):  # Settles batch norm, so that the outputs follow the sound.
            student.detector(log_mel), student.gate(log_mel[:, ::2])
    return student.eval()


@pytest.fixture(scope="module")
def detector(student, tmp_path_factory):
    """Its gate wakes the network at a few moments of `AUDIO`."""
    front_end, path = api.Detector.load().folder.front_end, tmp_path_factory.mktemp("m") / "model"
    log_mel = decibels(front_end.power(AUDIO))
    files = network_files(student, log_mel[:200]) | {FRONT_END_FILE: front_end.to_bytes()}
    (logits,) = student.frame_logits([log_mel], student.gate)
    gate = student.gate.sustained(logits[:1], History())[0].sort().values
    wakes = (gate[-12] + gate[-13]).item() / 2
    info = detector_info(student, wakes, threshold=0.5, seen={}, config={}, figures={})
    write_model_folder(path, "detector", info, files, "")
    return api.Detector.load(path)


def scored(detector, blocks, **changes):
    info = detector.info.cascade.model_copy(update=changes)
    cascade = Cascade(detector.folder, info, detector.info.stride)
    return np.hstack([*map(cascade.push, blocks), cascade.close()])


def test_the_stored_graph_computes_what_was_trained(student, detector):
    extent, score = scored(detector, [AUDIO], gate=None, bout_boost=0)
    (logits,) = student.frame_logits([decibels(detector.folder.front_end.power(AUDIO))])
    sustained = student.detector.sustained(logits[:1], History())[0]
    assert len(extent) == logits.shape[1]
    assert extent.std() > 0.03
    assert extent[:-50] == pytest.approx(logits[1, :-50].sigmoid().numpy(), abs=5e-3)
    assert score[10:-50] == pytest.approx(sustained[10:-50].sigmoid().numpy(), abs=5e-3)


def test_a_woken_network_gives_what_one_that_never_slept_does(detector):
    gated, always = (
        scored(detector, [AUDIO], bout_boost=0, **gate) for gate in ({}, {"gate": None})
    )
    awake = gated[0] > 0
    assert 0.02 < awake.mean() < 0.5
    assert gated[:, awake] == pytest.approx(always[:, awake], abs=1e-5)


@pytest.mark.parametrize("block", [131, 4000, 100_003])
def test_how_a_stream_is_cut_does_not_change_its_scores(detector, block):
    pieces = np.split(AUDIO, range(block, len(AUDIO), block))
    assert scored(detector, pieces) == pytest.approx(scored(detector, [AUDIO]), abs=1e-5)


def test_chunks_of_a_file_have_no_seams(detector, monkeypatch):
    monkeypatch.setattr(frame_scoring, "CHUNK_FRAMES", 200)
    parts = frame_scoring.score_frames(detector.folder, detector.info, [AUDIO[None]], threads=2)
    chunked = np.hstack([np.vstack([part.extent, part.score]) for part in parts])
    assert chunked == pytest.approx(scored(detector, [AUDIO]), abs=1e-5)


@pytest.mark.parametrize("samples", [1, 159, 160, 161, 5000, 5121])
def test_every_frame_of_a_short_sound_is_scored(detector, samples):
    assert scored(detector, [AUDIO[:samples]]).shape == (2, -(-samples // 160))


def test_a_weak_score_is_raised_only_up_to_a_recent_one(detector):
    plain, raised = (scored(detector, [AUDIO], gate=None, bout_boost=b)[1] for b in (0, 3))
    assert (raised >= plain).all()
    assert raised.mean() > plain.mean()
    assert (np.maximum.accumulate(raised) == np.maximum.accumulate(plain)).all()


def test_a_stream_computes_each_frame_once_and_none_while_asleep(detector, monkeypatch):
    frames, run = [], ModelFolder.run

    def counted(folder, name, **inputs):
        frames.append(0 if name == GATE_FILE else len(inputs["log_mel"]))
        return run(folder, name, **inputs)

    monkeypatch.setattr(ModelFolder, "run", counted)
    blocks = np.split(noise(20, rate=RATE), 400)
    for threshold, wanted in ((-99, 1000 + detector.info.cascade.delay_frames), (99, 0)):
        frames.clear()
        cascade = detector.info.cascade
        gate = cascade.gate.model_copy(update={"threshold": threshold})
        info = detector.info.model_copy(
            update={"cascade": cascade.model_copy(update={"gate": gate})}
        )
        list(api.listen(blocks, RATE, model=replace(detector, info=info)))
        assert sum(frames) == wanted
