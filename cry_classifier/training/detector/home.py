"""A test that resembles a home, built from held-out babies, voices, music and real rooms."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from scipy.signal import fftconvolve, lfilter

from cry_classifier.common.units import Samples
from cry_classifier.training.detector import effects
from cry_classifier.training.detector.effects import Rng
from cry_classifier.training.detector.sounds import OWN, ROOMS, Sound

CLEAN, FAR, TALK, MUSIC = "as recorded", "across a room", "talk at 0 dB", "music at 0 dB"
WHITE_NOISE = "white noise at 0 dB"
FAMILY_TALK, OWN_RECORDINGS = "family talk", "own recordings"
# Donateacry's dropped uploads are not among these, since some hold real cries.
LOOK_ALIKES = ("screams", "shouts", "sobs", "laughs", "children", "animals", "singing", "household")
MAX_OF_A_KIND = 250
CRY_DRAWS = 3  # Babies are few, so each cry meets several rooms and backgrounds.
# The kinds of sound in each long stretch without crying, and how often each sound is played.
STRETCHES = {
    FAMILY_TALK: (("talk", "children"), 3),
    "music": (("music",), 2),
    "household and animals": (("household", "animals", "singing"), 1),
    "laughs, sobs and screams": (("laughs", "sobs", "shouts", "screams"), 1),
    OWN_RECORDINGS: ((OWN,), 1),
}
SPEEDS = (1.0, 1.15, 1.3)  # of each playing. The youngest speakers are six, so this adds younger.
SOUNDS_A_ROOM = 12
FAR_SNR_DB, STRETCH_SNR_DB = 10, 25


class HomeTest:
    """The same sounds always give the same test."""

    def __init__(self, sounds: Sequence[Sound], rate: int) -> None:
        self._rate = rate
        self._kinds: dict[str, list[Sound]] = defaultdict(list)
        for sound in sounds:
            if not sound.cries:
                self._kinds[sound.kind].append(sound)
        rng = np.random.default_rng(0)
        self.sounds = [sound for sound in sounds if sound.cries] * CRY_DRAWS
        for members in (self._kinds[kind] for kind in (*LOOK_ALIKES, OWN)):
            self.sounds += [members[i] for i in rng.permutation(len(members))[:MAX_OF_A_KIND]]
        self._behind = {TALK: self._of("talk", "children"), MUSIC: self._of("music")}
        self.conditions = [CLEAN, FAR, *filter(self._behind.get, self._behind), WHITE_NOISE]

    def clips(self, condition: str) -> Iterator[Samples]:
        """Each of `sounds` as it is heard in one of the `conditions`."""
        rng = np.random.default_rng(1)
        for samples in (sound.samples for sound in self.sounds):
            if condition == CLEAN:
                yield samples
            elif condition == FAR:
                yield self.in_a_room(rng, samples, FAR_SNR_DB)
            elif condition == WHITE_NOISE:
                yield effects.mixed(samples, rng.standard_normal(len(samples), np.float32), 0)
            else:
                yield effects.mixed(samples, _run_of(rng, self._behind[condition], len(samples)), 0)

    @property
    def stretches(self) -> list[str]:
        return [name for name, (kinds, _) in STRETCHES.items() if self._of(*kinds)]

    def stretch(self, name: str) -> Iterator[Samples]:
        """One of the `stretches`, in pieces that each have a room of their own."""
        (kinds, playings), rng = STRETCHES[name], np.random.default_rng(2)
        sounds = self._of(*kinds)
        for speed in SPEEDS[:playings]:
            order = rng.permutation(len(sounds))
            for first in range(0, len(order), SOUNDS_A_ROOM):
                joined = np.concatenate([sounds[i].samples for i in order[first:][:SOUNDS_A_ROOM]])
                yield self.in_a_room(rng, effects.at_speed(joined, speed), STRETCH_SNR_DB, 1.0)

    def _of(self, *kinds: str) -> list[Sound]:
        return [sound for kind in kinds for sound in self._kinds[kind]]

    def in_a_room(self, rng: Rng, samples: Samples, snr: float, direct: float = 0.5) -> Samples:
        """With a fan's noise. Halving the direct sound doubles the distance that was measured."""
        if rooms := self._kinds[ROOMS]:
            response = rooms[rng.integers(len(rooms))].samples
        else:
            response = effects.room_response(rng, self._rate)
        response = response[
            max(np.argmax(np.abs(response) > 0.5 * np.abs(response).max()) - 4, 0) :
        ]
        response[: self._rate // 400] *= direct
        fan = lfilter([1], [1, -0.8], rng.standard_normal(len(samples))).astype(np.float32)
        return effects.mixed(fftconvolve(samples, response)[: len(samples)], fan, snr)


def _run_of(rng: Rng, sounds: Sequence[Sound], length: int) -> Samples:
    parts: list[Samples] = []
    while sum(map(len, parts)) < 2 * length:
        parts.append(sounds[int(rng.integers(len(sounds)))].samples)
    return np.concatenate(parts)[length // 2 :][:length]
