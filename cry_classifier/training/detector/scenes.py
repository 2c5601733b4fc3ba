"""Mixing a fresh training scene: a foreground in a room, with other sounds and noise behind it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.fft import irfft, rfft

from cry_classifier.annotations.spans import frames_in
from cry_classifier.common.units import Array, Samples, Span
from cry_classifier.config.recipe import SceneConfig
from cry_classifier.features.mel import SILENCE_DB, MelFrontEnd, decibels
from cry_classifier.training.detector import effects
from cry_classifier.training.detector.effects import Rng, log_uniform
from cry_classifier.training.detector.foregrounds import DOUBTFUL, Foreground
from cry_classifier.training.detector.teacher import logits_at

TALK, MUSIC = ("talk", "children", "lively-talk"), ("music",)
# What is behind the foreground, and how often. An empty tuple is any non-cry.
BACKGROUNDS = {(TALK,): 0.4, (MUSIC,): 0.2, (MUSIC, ("singing", "lively-talk")): 0.2, ((),): 0.2}
ROOMS, NOISES = 1000, 200
CLIPPING_SHARE, ENDING_SHARE = 0.1, 0.25
CONTRAST_SHARE, CONTRAST = 0.3, (0.8, 1.25)


class Scene(NamedTuple):
    log_mel: Array
    is_cry: Array
    """For each frame."""
    is_labelled: Array
    """False if `is_cry` is not known, and only the teacher's logits count."""
    teacher: Array
    """(steps, classes)"""


class SceneMixer:
    """Scenes are loops, so they can start anywhere and be played at any tempo."""

    def __init__(
        self,
        foregrounds: Sequence[Foreground],
        targets: Array,
        config: SceneConfig,
        front_end: MelFrontEnd,
        stride: int,
    ) -> None:
        self._foregrounds, self._targets, self._config = foregrounds, targets, config
        self._front_end, self._stride = front_end, stride
        self._length, rng = len(foregrounds[0].pcm), np.random.default_rng(0)
        rooms, noises = (range(min(count, len(foregrounds))) for count in (ROOMS, NOISES))
        self._rooms = [
            rfft(effects.room_response(rng, front_end.rate), self._length) for _ in rooms
        ]
        self._noises = [effects.colored_noise(rng, self._length) for _ in noises]
        kinds = np.array([foreground.kind for foreground in foregrounds])
        no_cry = np.array([f.sound is None for f in foregrounds]) & ~np.isin(kinds, DOUBTFUL)
        self._backgrounds = {
            wanted: np.flatnonzero(np.isin(kinds, wanted) if set(wanted) & set(kinds) else no_cry)
            for layers in BACKGROUNDS
            for wanted in layers
        }

    def scene(self, rng: Rng, number: int, cries: Sequence[Span] | None) -> Scene:
        """`cries` are those in foreground `number`, or None if that is not known."""
        behind = self._background(rng) if rng.random() < self._config.background_share else []
        log_mel = self._coloured(
            rng, decibels(self._front_end.power(self._mix(rng, number, behind)))
        )
        frames, frame = len(log_mel), self._front_end.frame_seconds
        tempo = log_uniform(rng, *self._config.tempo)
        shown = (rng.integers(frames) + effects.uneven_tempo(rng, frames, tempo)) % frames
        log_mel, is_cry = log_mel[shown], frames_in(cries or (), frames, frame)[shown]
        times = shown[self._stride // 2 :: self._stride] * frame
        targets = self._targets[[number, *behind]].max(axis=0)
        teacher = logits_at(targets, times)
        if rng.random() < ENDING_SHARE:  # A file's last frames are followed by silence.
            end = rng.integers(frames // 3, frames)
            log_mel[end:], is_cry[end:], teacher[end // self._stride :] = SILENCE_DB, False, np.nan
        return Scene(log_mel, is_cry, np.array(cries is not None), teacher)

    def _background(self, rng: Rng) -> list[int]:
        layers = list(BACKGROUNDS)[rng.choice(len(BACKGROUNDS), p=list(BACKGROUNDS.values()))]
        pools = (self._backgrounds[kinds] for kinds in layers)
        return [pool[rng.integers(len(pool))] for pool in pools if len(pool)]

    def _mix(self, rng: Rng, number: int, behind: Sequence[int]) -> Samples:
        config = self._config
        samples = self._in_a_room(rng, self._foregrounds[number].pcm.astype(np.float32))
        if behind:
            others = sum(self._foregrounds[other].pcm.astype(np.float32) for other in behind)
            snr = rng.uniform(*config.background_snr_db)
            samples = effects.mixed(samples, self._in_a_room(rng, np.asarray(others)), snr)
        if rng.random() < config.noise_share:
            noise = np.roll(
                self._noises[rng.integers(len(self._noises))], rng.integers(self._length)
            )
            samples = effects.mixed(samples, noise, rng.uniform(*config.noise_snr_db))
        return effects.overdriven(rng, samples) if rng.random() < CLIPPING_SHARE else samples

    def _in_a_room(self, rng: Rng, samples: Samples) -> Samples:
        if rng.random() >= self._config.reverb_share:
            return samples
        return irfft(rfft(samples) * self._rooms[rng.integers(len(self._rooms))], self._length)

    def _coloured(self, rng: Rng, log_mel: Array) -> Array:
        log_mel += effects.equalizer(rng, log_mel.shape[1], self._config.equalizer_db)
        if rng.random() < CONTRAST_SHARE:
            log_mel *= np.float32(log_uniform(rng, *CONTRAST))
        return log_mel
