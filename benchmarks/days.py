"""Simulated days of a baby at home, in which every cry's time is known.

A day is a list of pieces, and each piece is scored apart. Every episode of crying is mixed afresh.
The minutes between episodes come from a few hours of tape, which is scored only once.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from cry_classifier.common.units import Samples, Span
from cry_classifier.training.detector import effects
from cry_classifier.training.detector.home import FAMILY_TALK, HomeTest
from cry_classifier.training.detector.sounds import Sound

RATE = 8000
STEP = 48  # seconds. It holds whole frames of both the detector and YAMNet.
STEPS_A_DAY = 24 * 3600 // STEP
QUIET, MUSIC = "quiet", "music"
NOISES = {"household and animals": 0.13, "laughs, sobs and screams": 0.02}
# The share of the time between episodes that each tape fills. The rest is quiet.
HOMES = {
    QUIET: NOISES,
    "talk": NOISES | {FAMILY_TALK: 0.3},
    MUSIC: NOISES | {MUSIC: 0.3},
}
BEHIND_THE_CRYING = {"talk": FAMILY_TALK, MUSIC: MUSIC}
EPISODES, EPISODE_STEPS = (6, 18), (1, 15)
BEHIND_DB, FAN_DB, HISS = (0, 10), 25, 0.001

Tracks = dict[str, np.ndarray]
"""For each system, its (extent, score) by frame."""


@dataclass
class Day:
    home: str
    cries: list[Span]
    pieces: list[Tracks]

    def frames(self, system: str) -> np.ndarray:
        return np.concatenate([piece[system] for piece in self.pieces], axis=1)


class Days:
    def __init__(self, sounds: list[Sound], score: Callable[[Samples], Tracks], seed: int) -> None:
        self._rng, self._score = np.random.default_rng(seed), score
        self._home = HomeTest(sounds, RATE)
        babies = defaultdict(list)
        for sound in filter(lambda sound: sound.cries, sounds):
            babies[sound.group].append(sound)
        self._babies = list(babies.values())
        self._tapes = {
            name: self._with_hiss(np.concatenate(list(self._home.stretch(name))))
            for name in self._home.stretches
        }
        self._tapes[QUIET] = HISS * self._rng.standard_normal(10 * STEP * RATE, np.float32)
        self._steps = {name: list(self._scored_steps(tape)) for name, tape in self._tapes.items()}

    def day(self, home: str) -> Day:
        rng = self._rng
        lengths = [
            round(effects.log_uniform(rng, *EPISODE_STEPS)) for _ in range(rng.integers(*EPISODES))
        ]
        breaks = np.sort(rng.integers(STEPS_A_DAY - sum(lengths), size=len(lengths)))
        between = self._between(home)
        day = Day(home, [], [])
        steps = 0
        for wait, length in zip(np.diff(breaks, prepend=0), lengths, strict=True):
            day.pieces += [next(between) for _ in range(wait)]
            samples, cries = self._episode(home, length * STEP * RATE)
            at = (steps + wait) * STEP
            day.cries += [(at + start, at + end) for start, end in cries]
            day.pieces.append(self._score(samples))
            steps += wait + length
        day.pieces += [next(between) for _ in range(STEPS_A_DAY - steps)]
        return day

    def _between(self, home: str) -> Iterator[Tracks]:
        """Steps without crying, four minutes of one tape at a time."""
        shares = HOMES[home] | {QUIET: 1 - sum(HOMES[home].values())}
        while True:
            steps = self._steps[self._rng.choice(list(shares), p=list(shares.values()))]
            first = self._rng.integers(len(steps))
            yield from (steps[(first + i) % len(steps)] for i in range(5))

    def _episode(self, home: str, length: int) -> tuple[Samples, list[Span]]:
        """One baby's clips, each at a slightly different speed and level, with some pauses."""
        rng, clips = self._rng, self._babies[self._rng.integers(len(self._babies))]
        samples, cries, at = np.zeros(length, np.float32), [], 0
        while True:
            sound, speed = clips[rng.integers(len(clips))], rng.uniform(0.95, 1.05)
            clip = effects.at_speed(sound.samples, speed)
            if at + len(clip) > length:
                break
            samples[at : at + len(clip)] = clip / clip.std() * 10 ** (rng.uniform(-3, 3) / 20)
            cries += [
                (at / RATE + start / speed, at / RATE + end / speed) for start, end in sound.cries
            ]
            at += len(clip) + int(RATE * rng.uniform(5, 30)) * (rng.random() < 0.2)
        # The levels below are relative to the clips, whatever the pauses between them.
        pauses_db = 10 * np.log10(np.mean(samples != 0))
        if rng.random() < 0.5:
            samples = self._home.in_a_room(rng, samples, FAN_DB + pauses_db)
        if home in BEHIND_THE_CRYING:
            tape = self._tapes[BEHIND_THE_CRYING[home]]
            behind = tape[rng.integers(len(tape) - length) :][:length]
            samples = effects.mixed(samples, behind, rng.uniform(*BEHIND_DB) + pauses_db)
        return self._with_hiss(samples), cries

    def _with_hiss(self, samples: Samples) -> Samples:
        hiss = HISS * self._rng.standard_normal(len(samples), np.float32)
        return (0.05 / samples.std() * samples + hiss).astype(np.float32)

    def _scored_steps(self, tape: Samples) -> Iterator[Tracks]:
        count = len(tape) // (STEP * RATE)
        tracks = self._score(tape[: count * STEP * RATE])
        split = (np.split(frames, count, axis=1) for frames in tracks.values())
        return (dict(zip(tracks, step, strict=True)) for step in zip(*split, strict=True))
