from types import SimpleNamespace

import numpy as np
import pytest
import torch
from builders import crying, noise, own_recordings, save, tone

import cry_classifier as api
from cry_classifier.annotations.detection import Detection
from cry_classifier.config.loading import read_layer, validate
from cry_classifier.config.recipe import Recipe
from cry_classifier.features.mel import MelFrontEnd
from cry_classifier.inference.detector import Detector
from cry_classifier.inference.yamnet import Yamnet
from cry_classifier.networks.detector import History
from cry_classifier.training.detector.anchor import Anchor
from cry_classifier.training.detector.codecs import CODECS
from cry_classifier.training.detector.figures import _figures, choose_threshold, figures_table
from cry_classifier.training.detector.foregrounds import Foreground
from cry_classifier.training.detector.home import HomeTest
from cry_classifier.training.detector.labelling import Labeller
from cry_classifier.training.detector.scenes import SceneMixer
from cry_classifier.training.detector.sounds import Sound, split_sounds
from cry_classifier.training.detector.student import TEACHER_SCALE, Student, teacher_loss
from cry_classifier.training.detector.task import DetectorTask, make_foregrounds
from cry_classifier.training.detector.teacher import FLOOR
from cry_classifier.training.loop import fit

SMALL = ["public_data=false", "foregrounds.seconds=3", "train.batch_size=16"]


def recipe(**layer):
    return validate(Recipe, read_layer("detector"), layer)


def own_sound(audio, cries, group=0):
    return Sound("own", "own", f"{group}", cries, (audio * 32767).astype("i2"))


def test_the_recipe_learns_from_own_intervals(tmp_path):
    own_recordings(tmp_path / "own", 6)
    settings = [*SMALL, "scenes.per_epoch=480", "train.epochs=2"]
    truth = api.Truth("own")
    trained = api.train_detector(overrides=settings, audio=["own"], truth=truth)
    assert trained.info.figures["as recorded"]["frame_f1_in_all_clips"] > 0.8
    (found,) = api.detect(save(tmp_path / "new.wav", crying(seed=50)), model=trained.model)
    assert len(found.events) == 3
    learned = [each.learned for each in api.detect("own", model=trained.model, truth=truth)]
    assert sorted(learned) == [False] + [True] * 5
    assert Anchor.stored_in(Detector.load(trained.model).folder)


class PitchTeacher:
    """Stands in for YAMNet: every class's logit is high for a high sound."""

    def logits(self, window):
        return np.full(521, 2.0 if np.abs(np.fft.rfft(window)).argmax() > 1000 else -6.0)


def test_the_detector_learns_to_guess_its_teacher(tmp_path, monkeypatch):
    def sounds(seed):
        beep = tone(4, 300 + 1700 * (seed % 2), 8000)
        return [
            own_sound(crying(4, (1, 2.5), seed=seed, rate=8000), [(1, 2), (2.5, 3.5)], seed),
            own_sound(beep, [], seed),
        ]

    config = recipe(
        foregrounds={"count": 32, "seconds": 2.3, "codec_share": 0},
        scenes={"per_epoch": 800, "noise_share": 0, "background_share": 0},
        train={"epochs": 1, "batch_size": 8},
    )
    splits = {"train": sounds(0) + sounds(1), "validation": sounds(2)}
    student, front_end = Student(config), MelFrontEnd.design(config.features, 8000)
    monkeypatch.setattr(Yamnet, "load", lambda _: PitchTeacher())
    task = DetectorTask(splits, config, front_end, student, tmp_path)
    fit(student, task, config.train, 0, tmp_path)

    monkeypatch.delattr(PitchTeacher, "logits")  # A resumed run must not ask again.
    resumed = DetectorTask(splits, config, front_end, student, tmp_path)
    batch = next(resumed.batches(student, 2, 64, np.random.default_rng(9)))
    log_mel, _, _, wanted = map(torch.tensor, batch)
    guess = student.guess(student.detector.hidden(log_mel, History())[:, :, 0, 8:]).mT
    wanted = wanted[:, : guess.shape[1]]
    constant = torch.full_like(guess, (wanted.nanmean() - FLOOR) / TEACHER_SCALE)
    assert teacher_loss(guess, wanted) < 0.7 * teacher_loss(constant, wanted)
    assert teacher_loss(guess, wanted * torch.nan) == 0


def test_uploads_are_labelled_only_where_the_teacher_is_sure():
    pcm = np.zeros(8000, "i2")
    sounds = [Sound("corpus", "uploads", "a", [], pcm, labelled=n < 2) for n in range(4)]
    foregrounds = [Foreground("uploads", pcm, number) for number in range(4)]
    foregrounds += [Foreground(kind, pcm) for kind in ("raised-voices",) * 2 + ("sobs",)]
    teacher = np.array([-3, 2, -3, -8, -8, 2, 2])
    labels = Labeller(sounds, foregrounds, teacher, None).labels(None)
    assert labels == [(), None, None, (), (), None, ()]


def test_the_home_test_mixes_at_0_db_and_leaves_out_dropped_uploads():
    cry_sound = own_sound(tone(2, 500, 8000), [(0, 2)])
    pcm = (tone(1, 2000, 8000) * 3000).astype("i2")
    others = [Sound("set", kind, kind, [], pcm) for kind in ("uploads", "talk", "sobs")]
    home = HomeTest([cry_sound, *others], 8000)
    assert [sound.kind for sound in home.sounds] == ["own"] * 3 + ["sobs"]
    assert "music at 0 dB" not in home.conditions
    spectrum = np.abs(np.fft.rfft(next(home.clips("talk at 0 dB"))))
    assert spectrum[1000] == pytest.approx(spectrum[4000], rel=0.02)


def test_the_threshold_is_the_lowest_that_keeps_to_the_false_bouts():
    class Peaks:
        rate, peaks = 8000, iter([0.9, 0.8, 0.7, 0.2] * 2)

        def scores(self, *_):
            values = np.full(50, next(self.peaks))
            made_by = Detector.load().provenance()
            summary = api.Detection(duration=900, score=values[0], provenance=made_by)
            return api.Scores(values, np.ones(50), 0.02, summary)

    home = SimpleNamespace(stretches=["an hour"], stretch=lambda _: range(4))
    assert [choose_threshold(Peaks(), home, allowed) for allowed in (1, 2)] == [0.81, 0.71]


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
    sounds = [own_sound(audio, [(3, 4)])]
    config = recipe(
        foregrounds={"cry_share": 1, "codec_share": 0, "count": 30},
        scenes={"background_share": 0, "noise_share": 0, "reverb_share": 0},
    )
    front_end, labelled = MelFrontEnd.design(config.features, 8000), 0
    foregrounds = make_foregrounds(sounds, config, front_end, 4, 1)
    mixer = SceneMixer(foregrounds, np.zeros((30, 1, 0)), config.scenes, front_end, 4)
    for number, foreground in enumerate(foregrounds):
        scene = mixer.scene(np.random.default_rng(number), number, foreground.place([(3, 4)]))
        levels = scene.log_mel.max(axis=1)
        assert ((levels > max(levels.max() - 25, 20)) != scene.is_cry).sum() <= 8
        labelled += scene.is_cry.sum()
    assert labelled > 30 * 20


def test_no_group_is_in_two_splits():
    sounds = [
        Sound(source, source, f"group{group}", [(0, 1)] * (source == "uploads" and not take), [])
        for source in ("uploads", "cats")
        for group in range(20)
        for take in range(3)
    ]
    splits = {
        name: {s.identity for s in part} for name, part in split_sounds(sounds, recipe()).items()
    }
    assert sum(map(len, splits.values())) == 40
    assert len(splits["test"]) == len(splits["validation"]) == 6


def test_a_flawless_test_gives_no_interval():
    def heard(number):
        cries, score = ([(0.0, 1.0)], 0.9) if number % 2 else ([], 0.1)
        return own_sound(np.zeros(1), cries, number), Detection(duration=2, score=score)

    figures = _figures([heard(number) for number in range(20)])
    assert (figures["average_precision"], figures["average_precision_interval"]) == (1, None)
    assert figures_table({"test": {"interval": [0.9996, 1.0]}})[1] == ["interval", "0.999 to 1"]
