"""A second opinion: YAMNet hears the detector's candidates, and the two logits are averaged."""

import numpy as np

from cry_classifier.annotations.events import EDGE
from cry_classifier.audio.resampling import Resampler
from cry_classifier.common.units import Array, Samples, Seconds
from cry_classifier.inference import yamnet
from cry_classifier.inference.frame_scoring import FrameScores, FrameStream
from cry_classifier.inference.yamnet import Yamnet

# YAMNet's classes for children's voices, shouts, laughs, wails, singing, groans and animals.
RIVALS = [1, 4, 6, 9, 11, 13, 14, 15, 22, 24, 33, 67, 69, 76, 78, 90, 94]
# These were chosen on the validation half of the home test.
NEUTRAL = -2.0  # YAMNet's logit that leaves a score at the threshold where it is
FLOOR = -8.0  # the lowest that counts
RIVAL_MARGIN = 1.0  # by which a look-alike must beat the cry to count against it
CANDIDATE_MARGIN = 3.0  # how far below the threshold's logit a frame is still worth hearing
WINDOWS = 4  # A frame takes YAMNet's highest logit in this many, the last of which covers it.


class VerifiedStream:
    """A `FrameStream` that takes audio at YAMNet's rate."""

    def __init__(self, frames: FrameStream, verifier: "Verifier", resampler: Resampler) -> None:
        self._frames, self._verifier, self._resampler = frames, verifier, resampler

    @property
    def samples_wanted(self) -> int:
        return self._frames.samples_wanted * yamnet.RATE // self._resampler.new_rate

    def push(self, block: Samples) -> list[FrameScores]:
        parts = self._frames.push(self._resampler.push(self._verifier.keep(block)))
        return list(map(self._verifier.verify, parts))

    def close(self) -> list[FrameScores]:
        parts = [part for tail in self._resampler.close() for part in self._frames.push(tail)]
        return list(map(self._verifier.verify, parts + self._frames.close()))


class Verifier:
    """Changes scores and never extents, so a cry's edges stay the detector's.

    It uses only audio that the detector has needed already, so it adds no look-ahead.
    """

    def __init__(self, model: Yamnet, threshold: float, frame: Seconds, ahead_frames: int) -> None:
        self._model, self._threshold = model, float(_logit(np.array(threshold)))
        self._frame_samples, self._ahead = frame * yamnet.RATE, ahead_frames
        self._held: list[Samples] = []
        self._held_from = self._frames = 0
        self._known: dict[tuple[int, int], float] = {}

    def keep(self, block: Samples) -> Samples:
        """Take the next (channels, samples) at YAMNet's rate, and pass them on."""
        self._held.append(block)
        return block

    def verify(self, part: FrameScores) -> FrameScores:
        frames = self._frames + np.arange(part.score.shape[1])
        self._frames += len(frames)
        # Window n ends at sample n * HOP.
        latest = ((frames + self._ahead) * self._frame_samples // yamnet.HOP).astype(int)
        ours = _logit(part.score)
        theirs = np.full_like(ours, FLOOR)
        is_candidate = (ours > self._threshold - CANDIDATE_MARGIN) & (part.extent >= EDGE)
        for channel, candidates in enumerate(is_candidate):
            windows, window_of = np.unique(latest[candidates], return_inverse=True)
            best = [max(self._opinion(channel, n - i) for i in range(WINDOWS)) for n in windows]
            theirs[channel, candidates] = np.array(best)[window_of]
        self._forget_before(int(latest[-1]) - WINDOWS + 1)
        blend = (ours + theirs - NEUTRAL + self._threshold) / 2
        return FrameScores(part.extent, 1 / (1 + np.exp(-blend)))

    def _opinion(self, channel: int, window: int) -> float:
        if window < 1:
            return FLOOR
        if (channel, window) not in self._known:
            samples = self._window(channel, window * yamnet.HOP - yamnet.WINDOW)
            self._known[channel, window] = _evidence(self._model.logits(samples))
        return self._known[channel, window]

    def _window(self, channel: int, first: int) -> Samples:
        """Silence stands for what lies before the start or after the end."""
        window, at = np.zeros(yamnet.WINDOW, np.float32), self._held_from - first
        for block in self._held:
            if at >= len(window):
                break
            part = block[channel, max(-at, 0) : len(window) - at]
            window[max(at, 0) :][: len(part)] = part
            at += block.shape[1]
        return window

    def _forget_before(self, window: int) -> None:
        self._known = {key: logit for key, logit in self._known.items() if key[1] >= window}
        needed_from = window * yamnet.HOP - yamnet.WINDOW
        while self._held and self._held_from + self._held[0].shape[1] <= needed_from:
            self._held_from += self._held.pop(0).shape[1]


def _evidence(logits: Array) -> float:
    """YAMNet hears no cry in noise or across a room, so it may object only by naming a rival."""
    cry = logits[yamnet.BABY_CRY]
    objection = max(logits[RIVALS].max() - cry - RIVAL_MARGIN, 0)
    return float(max(cry, NEUTRAL - objection, FLOOR))


def _logit(score: Array) -> Array:
    score = np.clip(score, 1e-6, 1 - 1e-6)
    return np.log(score / (1 - score))
