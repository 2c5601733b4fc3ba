import numpy as np
import pytest
import torch
from builders import cry, crying, noise, own_recordings, save, tiny_encoder, tone

import cry_classifier as api
from cry_classifier.config.loading import read_layer, validate
from cry_classifier.config.recipe import Recipe
from cry_classifier.features.mel import MelFrontEnd
from cry_classifier.inference.detector import Detector
from cry_classifier.networks.detector import DetectorNetwork
from cry_classifier.training.detector import teacher
from cry_classifier.training.detector.codecs import CODECS
from cry_classifier.training.detector.scenes import SceneMixer
from cry_classifier.training.detector.sounds import Sound, split_sounds
from cry_classifier.training.detector.task import DetectorTask
from cry_classifier.training.loop import fit

SMALL = ["public_data=false", "scenes.seconds=3", "scenes.codec_copies=1", "train.batch_size=16"]


def recipe(**scenes):
    return validate(Recipe, read_layer("detector"), {"scenes": scenes})


def test_the_recipe_learns_from_own_intervals(tmp_path):
    own_recordings(tmp_path / "own", 6)
    settings = [*SMALL, "scenes.per_epoch=480", "train.epochs=2", "scenes.negatives.laughter=0"]
    trained = api.train_detector(overrides=settings, audio=["own"], truth=api.Truth("own"))
    assert trained.info.figures["as recorded"]["frame_f1_in_all_clips"] > 0.8
    (found,) = api.detect(save(tmp_path / "new.wav", crying(seed=50)), model=trained.model)
    assert len(found.events) == 3


def test_fine_tuning_keeps_what_the_bundled_detector_knows(tmp_path):
    own_recordings(tmp_path / "own", 6)
    settings = [f"--set={s}" for s in (*SMALL, "scenes.per_epoch=16", "train.epochs=1")]
    outcome = cry(
        "train-detector", "--init=bundled", "--audio=own", "--truth=own", "--json", *settings
    )
    (line,) = outcome.lines
    assert line["figures"]["as recorded"]["frame_f1_in_all_clips"] > 0.8
    assert Detector.load(line["model"]).info.seen.items() > Detector.load().info.seen.items()


def test_the_detector_learns_to_guess_its_teacher(tmp_path, monkeypatch):
    def sounds(seed):
        cries = crying(4, (1, 2.5), seed=seed, rate=8000)
        beep = np.r_[noise(2, rate=8000), tone(2, 500 + 900 * seed, 8000)]
        return [
            Sound("own", f"{seed}", spans, [(audio * 32767).astype("i2")])
            for audio, spans in ((cries, [(1, 2), (2.5, 3.5)]), (beep, []))
        ]

    settings = {
        "scenes": {"seconds": 2.3, "per_epoch": 320, "noise_share": 0, "background_share": 0},
        "teacher": {"encoder": tiny_encoder("encoder"), "lessons": 8, "share": 1},
        "train": {"epochs": 1, "batch_size": 8, "learning_rate": 0.02},
    }
    config = validate(Recipe, read_layer("detector"), settings)
    monkeypatch.setattr(teacher, "PROJECTION_LESSONS", 6)
    parts = {"train": sounds(0) + sounds(1), "validation": sounds(2)}, config
    front_end = MelFrontEnd.design(config.features, 8000)
    task = DetectorTask(*parts, front_end, tmp_path)
    pupil = teacher.Pupil(DetectorNetwork(config.model, 64), config)
    fit(pupil, task, config.train, 0, tmp_path)

    monkeypatch.delattr(teacher, "PretrainedEncoder")  # A resumed run must not ask again.
    resumed = DetectorTask(*parts, front_end, tmp_path)
    log_mel, labels = map(
        torch.tensor, next(resumed.batches(pupil, 2, 32, np.random.default_rng(9)))
    )
    guess, features = pupil(log_mel)[1], labels[..., 1:]
    assert teacher.lesson_loss(guess, features) < 0.8 * teacher.lesson_loss(0 * guess, features)
    assert teacher.lesson_loss(guess, 0 * features) == 0


@pytest.mark.parametrize("rate", [8000, 22050])
@pytest.mark.parametrize("codec", CODECS)
def test_a_codecs_copy_keeps_the_length_and_the_timing(codec, rate):
    audio = (np.r_[noise(0.5, rate=rate), tone(0.5, rate=rate)] * 32767).astype("i2")
    copy = codec(audio, rate)
    assert (len(copy), copy.dtype, len(codec(audio[:3], rate))) == (len(audio), np.int16, 3)
    assert not np.array_equal(copy, audio)
    assert np.argmax(np.abs(copy) > 3000) / rate == pytest.approx(0.5, abs=0.02)


def test_labels_follow_the_cries_through_speed_and_cropping():
    audio = np.zeros(8 * 8000, "f4")
    audio[24000:32000] = tone(1, rate=8000)
    sounds = [Sound("own", "a", [(3, 4)], [(audio * 32767).astype("i2")])]
    config = recipe(cry_share=1, background_share=0, noise_share=0, reverb_share=0)
    mixer = SceneMixer(sounds, config.scenes, MelFrontEnd.design(config.features, 8000))
    labelled = 0
    for seed in range(30):
        log_mel, is_cry = mixer.scene(np.random.default_rng(seed))
        assert ((log_mel.max(axis=1) > -25) != is_cry).sum() <= 4
        labelled += is_cry.sum()
    assert labelled > 30 * 25


@pytest.mark.parametrize("seen_before", [False, True])
def test_no_group_is_in_two_splits_or_tested_after_being_seen(seen_before):
    sounds = [
        Sound(source, f"group{group}", [(0, 1)] * (source == "uploads" and take == 0), [])
        for source in ("uploads", "cats")
        for group in range(20)
        for take in range(3)
    ]
    seen = {sound.identity: "train" for sound in sounds[:30]} if seen_before else {}
    splits = {
        name: {s.identity for s in part}
        for name, part in split_sounds(sounds, recipe(), seen).items()
    }
    assert sum(map(len, splits.values())) == 40
    assert seen.keys() <= splits["train"]
    assert seen_before or len(splits["test"]) == len(splits["validation"]) == 6
