"""Mixing fresh training scenes. Cries and other sounds go through the very same effects."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from cry_classifier.annotations.spans import frames_in
from cry_classifier.common.units import Array, Samples, Span
from cry_classifier.config.recipe import SceneConfig
from cry_classifier.features.mel import MelFrontEnd, decibels
from cry_classifier.networks.detector import STRIDE
from cry_classifier.training.detector import effects, imitations
from cry_classifier.training.detector.effects import Rng, at_speed, log_uniform
from cry_classifier.training.detector.sounds import OWN, Sound

IMITATIONS = ("tones", "laughter", "shifted-cries")
SPEECH_SPEED = (0.9, 2.2)  # up to a baby's pitch
NOT_A_BABY_SPEEDS = ((0.4, 0.55), (2.1, 3.0))
EXCERPT_SHARE = 0.3
CLIPPING_SHARE = 0.1
UNEVEN_TEMPO_SHARE = 0.5
REGRADED_SHARE = 0.4
CONTRAST_SHARE, CONTRAST = 0.3, (0.8, 1.25)


class Pool:
    """Sounds to draw from, weighted so that a group with many does not drown the rest."""

    def __init__(self, sounds: Sequence[Sound]) -> None:
        sizes = Counter(sound.group for sound in sounds)
        self.sounds = sounds
        self._cumulative = np.cumsum([sizes[sound.group] ** -0.5 for sound in sounds])

    def draw(self, rng: Rng) -> Sound:
        return self.sounds[np.searchsorted(self._cumulative, rng.random() * self._cumulative[-1])]


class SceneMixer:
    def __init__(
        self, sounds: Sequence[Sound], config: SceneConfig, front_end: MelFrontEnd
    ) -> None:
        self.config, self.front_end, self.rate = config, front_end, front_end.rate
        self.frames = round(config.seconds / front_end.frame_seconds / STRIDE) * STRIDE
        self.length = self.frames * front_end.hop
        self.cries = _pools([sound for sound in sounds if sound.cries])
        self.others = _pools([sound for sound in sounds if not sound.cries])
        self.cry_shares = self._with_own(dict.fromkeys(self.cries, 1.0), OWN in self.cries)
        usable: dict[str, float] = {
            n: w for n, w in config.negatives.items() if n in self.others or n in IMITATIONS
        }
        self.other_shares = self._with_own(usable, OWN in self.others)

    def scene(self, rng: Rng) -> tuple[Array, Array]:
        """Log-mel (frames, bands), and whether each frame is a cry."""
        return self.heard(rng, *self.foreground(rng))

    def foreground(self, rng: Rng) -> tuple[Samples, Array]:
        """A scene's main sound by itself, and whether each frame is a cry."""
        is_cry = rng.random() < self.config.cry_share
        samples, cries = self._crying(rng) if is_cry else (self._other(rng), [])
        return samples, frames_in(cries, self.frames, self.front_end.frame_seconds)

    def heard(self, rng: Rng, samples: Samples, labels: Array) -> tuple[Array, Array]:
        """Its log-mel through a room and a microphone, and the frames' `labels` kept in step."""
        config = self.config
        if rng.random() < REGRADED_SHARE:
            samples = effects.regraded(rng, samples, self.rate)
        if rng.random() < config.reverb_share:
            samples = effects.reverberated(rng, samples, self.rate)
        if rng.random() < config.background_share:
            snr = rng.uniform(*config.background_snr_db)
            samples = effects.mixed(samples, self._other(rng), snr)
        if rng.random() < config.noise_share:
            noise = effects.colored_noise(rng, self.length)
            samples = effects.mixed(samples, noise, rng.uniform(*config.noise_snr_db))
        if rng.random() < CLIPPING_SHARE:
            samples = effects.overdriven(rng, samples)
        log_mel = decibels(self.front_end.power(samples))
        log_mel += effects.equalizer(rng, log_mel.shape[1], config.equalizer_db)
        if rng.random() < CONTRAST_SHARE:
            log_mel *= np.float32(log_uniform(rng, *CONTRAST))
        if rng.random() < UNEVEN_TEMPO_SHARE:
            shown = effects.uneven_tempo(rng, self.frames)
            return log_mel[shown], labels[shown]
        return log_mel, labels

    def _with_own(self, weights: dict[str, float], has_own: bool) -> dict[str, float]:
        public = {name: weight for name, weight in weights.items() if name != OWN and weight}
        own = (self.config.own_share if public else 1.0) if has_own else 0.0
        total = sum(public.values())
        return {OWN: own} | {name: (1 - own) * weight / total for name, weight in public.items()}

    def _crying(self, rng: Rng) -> tuple[Samples, list[Span]]:
        sound = self.cries[_choose(rng, self.cry_shares)].draw(rng)
        speed = log_uniform(rng, *self.config.cry_speed)
        samples, offset = self._placed(rng, _any_version(rng, sound), speed)
        first, stop = self._excerpt(rng, samples)
        shifted = ((start / speed + offset, end / speed + offset) for start, end in sound.cries)
        return samples, [(max(start, first), min(end, stop)) for start, end in shifted]

    def _other(self, rng: Rng) -> Samples:
        kind = _choose(rng, self.other_shares)
        if kind == "tones":
            samples = imitations.tones(rng, self.length, self.rate)
        elif kind == "laughter":
            samples = imitations.laughter(rng, self._voice(rng), self.length, self.rate)
        elif kind == "shifted-cries":
            sound = self.cries[_choose(rng, self.cry_shares)].draw(rng)
            speed = log_uniform(rng, *NOT_A_BABY_SPEEDS[rng.integers(2)])
            samples = self._repeated(rng, _any_version(rng, sound), speed)
        else:
            speeds = SPEECH_SPEED if kind == "speech" else self.config.other_speed
            sound = self.others[kind].draw(rng)
            samples = self._repeated(rng, _any_version(rng, sound), log_uniform(rng, *speeds))
        self._excerpt(rng, samples)
        return samples

    def _voice(self, rng: Rng) -> Samples:
        if "speech" in self.others and rng.random() < 0.4:
            speech = _any_version(rng, self.others["speech"].draw(rng))
            return at_speed(speech, log_uniform(rng, 1, 1.6))
        return _any_version(rng, self.cries[_choose(rng, self.cry_shares)].draw(rng))

    def _placed(self, rng: Rng, samples: Samples, speed: float) -> tuple[Samples, float]:
        """A scene's worth of the sound, and where in the scene (in seconds) its start falls."""
        first = rng.integers(max(len(samples) - int(self.length * speed), 0) + 1)
        part = at_speed(samples[first : first + int(self.length * speed)], speed)[: self.length]
        lead = rng.integers(self.length - len(part) + 1)
        scene = np.pad(part, (lead, self.length - len(part) - lead))
        return scene, (lead - first / speed) / self.rate

    def _repeated(self, rng: Rng, samples: Samples, speed: float) -> Samples:
        """Short sounds come again and again, so that rhythm alone does not pass for crying."""
        if len(samples) / speed > 0.6 * self.length or rng.random() < 0.25:
            return self._placed(rng, samples, speed)[0]
        parts = [np.zeros(rng.integers(self.rate), np.float32)]
        while sum(map(len, parts)) < self.length:
            take = at_speed(samples, speed * log_uniform(rng, 0.93, 1.07))
            parts.append(
                np.pad(take, (0, int(rng.integers(1, self.rate // 2)))) * rng.uniform(0.5, 1)
            )
        return np.concatenate(parts)[: self.length]

    def _excerpt(self, rng: Rng, samples: Samples) -> Span:
        """At times silence both ends in place, as a lone cry or the start of a bout would have."""
        if rng.random() >= EXCERPT_SHARE:
            return 0.0, self.length / self.rate
        kept = int(rng.integers(self.length // 4, self.length))
        first = int(rng.integers(self.length - kept + 1))
        samples[:first] = samples[first + kept :] = 0
        return first / self.rate, (first + kept) / self.rate


def _pools(sounds: Sequence[Sound]) -> dict[str, Pool]:
    sources = sorted({sound.source for sound in sounds})
    return {name: Pool([sound for sound in sounds if sound.source == name]) for name in sources}


def _choose(rng: Rng, shares: dict[str, float]) -> str:
    return list(shares)[rng.choice(len(shares), p=list(shares.values()))]


def _any_version(rng: Rng, sound: Sound) -> Samples:
    return sound.samples(int(rng.integers(len(sound.versions))) if rng.random() < 0.6 else 0)
