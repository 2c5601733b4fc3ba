"""The clean sounds that scenes are built on: cries, other recordings and imitations."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from cry_classifier.audio.channels import at_peak
from cry_classifier.common.units import Array, Samples, Seconds, Span
from cry_classifier.config.recipe import ForegroundConfig
from cry_classifier.corpus.effects import speed_up
from cry_classifier.training.detector import effects, imitations
from cry_classifier.training.detector.codecs import CODECS
from cry_classifier.training.detector.effects import Rng, at_speed, log_uniform
from cry_classifier.training.detector.sounds import OWN, UPLOADS, Sound

CRIES, OWN_CRIES = "cries", "own-cries"
# Some of these come out like a real cry, so each is a non-cry only if the teacher agrees.
DOUBTFUL = ("raised-voices", "meows", "chopped-cries")
STRETCHED_SHARE, STRETCH = 0.25, (0.8, 1.25)
EXCERPT_SHARE, REGRADED_SHARE = 0.25, 0.3
ADULT_TO_CAT = 1.6  # in pitch
AUDIBLE = 0.02  # of a clip's peak


@dataclass(frozen=True)
class Imitation:
    """Recordings of some kinds, played at another pitch and tempo."""

    kinds: tuple[str, ...]
    pitch: tuple[float, float]
    tempo: tuple[float, float]


IMITATIONS = {
    "lively-talk": Imitation(("children", "children", "talk"), (1.05, 1.55), (0.5, 1.1)),
    "raised-laughs": Imitation(("laughs",), (1.2, 2.0), (0.6, 1.2)),
    "raised-voices": Imitation(("sobs", "shouts", "murmurs"), (1.3, 2.2), (0.7, 1.4)),
    "babble": Imitation(("children",), (1.3, 1.8), (0.4, 0.85)),
    "meows": Imitation((CRIES, CRIES, "murmurs", "shouts", "singing"), (1.0, 1.6), (0.7, 1.0)),
    "chopped-cries": Imitation((CRIES,), (0.9, 1.4), (0.9, 1.1)),
    "rough-shouts": Imitation(("shouts", "screams", "sobs"), (0.9, 1.3), (0.4, 1.0)),
    "slowed-cries": Imitation((CRIES,), (0.48, 0.64), (0.6, 1.1)),
}


@dataclass(frozen=True, eq=False)
class Foreground:
    kind: str
    pcm: Array
    sound: int | None = None
    """The number of the sound that it shows, if that one holds cries or may do."""
    tempo: float = 1.0
    offset: Seconds = 0.0
    kept: Span = (0.0, np.inf)

    def place(self, cries: Sequence[Span]) -> list[Span]:
        """Where the cries of its sound fall in it."""
        moved = ((a / self.tempo + self.offset, b / self.tempo + self.offset) for a, b in cries)
        return [(max(start, self.kept[0]), min(end, self.kept[1])) for start, end in moved]


class Pool:
    """Sounds to draw from, weighted so that a group with many does not drown the rest."""

    def __init__(self, sounds: Sequence[Sound], numbers: Sequence[int]) -> None:
        groups = [(sounds[number].source, sounds[number].group) for number in numbers]
        sizes = Counter(groups)
        self._numbers = numbers
        self._cumulative = np.cumsum([sizes[group] ** -0.5 for group in groups])

    def draw(self, rng: Rng, count: int = 1) -> list[int]:
        """Neighbouring sounds, which are mostly takes of one voice or object."""
        first = int(np.searchsorted(self._cumulative, rng.random() * self._cumulative[-1]))
        return [self._numbers[(first + step) % len(self._numbers)] for step in range(count)]


class ForegroundMaker:
    """Cries and other sounds go through the very same effects."""

    def __init__(
        self, sounds: Sequence[Sound], config: ForegroundConfig, rate: int, length: int
    ) -> None:
        self._sounds, self._config, self._rate, self._length = sounds, config, rate, length
        numbers = defaultdict(list)
        for number, sound in enumerate(sounds):
            crying = OWN_CRIES if sound.source == OWN else CRIES
            numbers[crying if sound.cries else sound.kind].append(number)
        self._pools = {kind: Pool(sounds, members) for kind, members in numbers.items()}
        self._cry_shares = self._shares({CRIES: 1.0}, OWN_CRIES)
        self._other_shares = self._shares(dict(config.others.items()), OWN)

    def make(self, rng: Rng) -> Foreground:
        is_cry = rng.random() < self._config.cry_share
        shares = self._cry_shares if is_cry else self._other_shares
        kind = list(shares)[rng.choice(len(shares), p=list(shares.values()))]
        if is_cry or kind == UPLOADS:
            made = self._timed(rng, kind)
        else:
            made = Foreground(kind, self._other(rng, kind))
        samples, kept = made.pcm, made.kept
        if rng.random() < EXCERPT_SHARE:  # as a lone cry, or the start of a bout
            length = int(rng.integers(self._length // 4, self._length))
            first = int(rng.integers(self._length - length + 1))
            samples[:first] = samples[first + length :] = 0
            kept = (first / self._rate, (first + length) / self._rate)
        if rng.random() < REGRADED_SHARE:
            samples = effects.regraded(rng, samples, self._rate)
        pcm = (at_peak(samples, 0.7) * 32767).astype(np.int16)
        if rng.random() < self._config.codec_share:
            pcm = CODECS[rng.integers(len(CODECS))](pcm, self._rate)
        return replace(made, pcm=np.pad(pcm, (0, self._length - len(pcm))), kept=kept)

    def _shares(self, weights: dict[str, float], own_kind: str) -> dict[str, float]:
        public = {kind: weight for kind, weight in weights.items() if weight and self._has(kind)}
        own = (self._config.own_share if public else 1.0) if own_kind in self._pools else 0.0
        total = sum(public.values())
        return {own_kind: own} | {kind: (1 - own) * w / total for kind, w in public.items()}

    def _has(self, kind: str) -> bool:
        if kind == "chopped-cries" and "laughs" not in self._pools:
            return False
        if kind in IMITATIONS:
            return any(map(self._has, IMITATIONS[kind].kinds))
        return kind == "tones" or kind in self._pools

    def _timed(self, rng: Rng, kind: str) -> Foreground:
        """A stretch of one sound, with what is needed to follow its cries."""
        (number,) = self._pools[kind].draw(rng)
        pitch, tempo = self._pace(rng, self._config.cry_speed)
        samples, needed = self._sounds[number].samples, int(self._length * tempo)
        first = rng.integers(max(len(samples) - needed, 0) + 1)
        part = self._played(samples[first : first + needed], pitch, tempo)[: self._length]
        lead = rng.integers(self._length - len(part) + 1)
        padded = np.pad(part, (lead, self._length - len(part) - lead))
        return Foreground(kind, padded, number, tempo, (lead - first / tempo) / self._rate)

    def _other(self, rng: Rng, kind: str) -> Samples:
        if kind == "tones":
            return imitations.tones(rng, self._length, self._rate)
        if imitation := IMITATIONS.get(kind):
            source = rng.choice([k for k in imitation.kinds if k in self._pools])
            pool = self._pools[source]
            pitch, tempo = log_uniform(rng, *imitation.pitch), log_uniform(rng, *imitation.tempo)
            pitch *= ADULT_TO_CAT if kind == "meows" and source != CRIES else 1
        else:
            pool, (pitch, tempo) = self._pools[kind], self._pace(rng, self._config.other_speed)
        samples = self._played(self._sequence(rng, pool, int(self._length * tempo)), pitch, tempo)
        if kind in ("lively-talk", "babble"):
            samples = imitations.swooping(rng, samples)
        elif kind == "meows":
            samples = imitations.meowing(rng, samples, self._length, self._rate)
        elif kind == "chopped-cries":
            rhythm = self._other(rng, "raised-laughs")
            samples = imitations.chopped(rng, samples, rhythm, self._rate)
        elif kind in ("rough-shouts", "slowed-cries"):
            samples = imitations.roughened(rng, samples, self._rate)
        return np.pad(samples, (0, self._length))[: self._length]

    def _sequence(self, rng: Rng, pool: Pool, length: int) -> Samples:
        """Short sounds come again and again, so that rhythm alone does not pass for crying."""
        numbers = pool.draw(rng, int(rng.integers(1, 4)))
        takes = [_trimmed(self._sounds[number].samples) for number in numbers]
        longest_pause = int(log_uniform(rng, 0.15, 1.5) * self._rate)
        parts: list[Samples] = []
        while sum(map(len, parts)) < length:
            take = takes[len(parts) % len(takes)] * np.float32(rng.uniform(0.5, 1))
            parts.append(np.pad(take, (0, int(rng.integers(1, longest_pause)))))
        joined = np.concatenate(parts)
        return joined[rng.integers(len(joined) - length + 1) :][:length]

    def _pace(self, rng: Rng, speeds: tuple[float, float]) -> tuple[float, float]:
        pitch = log_uniform(rng, *speeds)
        return pitch, log_uniform(rng, *STRETCH) if rng.random() < STRETCHED_SHARE else pitch

    def _played(self, samples: Samples, pitch: float, tempo: float) -> Samples:
        samples = at_speed(samples, pitch)
        return samples if tempo == pitch else speed_up(samples[None], tempo / pitch, self._rate)[0]


def _trimmed(samples: Samples) -> Samples:
    audible = np.flatnonzero(np.abs(samples) >= AUDIBLE * np.abs(samples).max())
    return samples[audible[0] : audible[-1] + 1]
