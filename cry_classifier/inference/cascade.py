"""A format 2 detector on one channel: a small gate that always runs, and the network that it wakes.

Both carry their state from call to call. The network's reach into the past is finite, so after a
pause it catches up on that much audio, and then gives what it would have given without the pause.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from cry_classifier.annotations.events import runs
from cry_classifier.common.units import Array, Samples
from cry_classifier.config.section import Count, NonNegative, Section
from cry_classifier.features.mel import decibels
from cry_classifier.inference.model_folder import NETWORK_FILE, ModelFolder

GATE_FILE = "gate.onnx"
GATE_EVERY = 2  # The gate sees every other frame, which halves the cost of its features.
MAX_FRAMES_A_CALL = 1024  # Keeps the activations in cache.
NEVER = -30.0  # as a logit
NO_SAMPLES = np.zeros(0, np.float32)


class GateInfo(Section):
    threshold: float
    """The logit that wakes the network."""
    hold_frames: Count
    """How long the network then stays awake."""


class CascadeInfo(Section):
    delay_frames: int
    """How long after a frame the network's output for it comes."""
    context_frames: Count
    """How many earlier frames can change an output of the network."""
    gate: GateInfo | None
    bout_frames: Count
    bout_boost: NonNegative
    """A weak cry right after a clear one is very likely a cry too. So a logit is raised by up to
    this much, but never above the highest of the last `bout_frames`."""


class StatefulNetwork:
    def __init__(self, folder: ModelFolder, name: str) -> None:
        self._folder, self._name = folder, name
        self._state = np.zeros(folder.load_network(name).get_inputs()[1].shape, np.float32)

    def __call__(self, log_mel: Array) -> Array:
        """The logits of extent and score, (2, frames), for the next frames."""
        logits, self._state = self._folder.run(self._name, log_mel=log_mel, state=self._state)
        return logits


class Cascade:
    """Frames are counted from the first sample pushed, and are scored `stride` at a time."""

    def __init__(self, folder: ModelFolder, info: CascadeInfo, stride: int) -> None:
        self._front_end, self._info, self._stride = folder.front_end, info, stride
        self._network = StatefulNetwork(folder, NETWORK_FILE)
        self._gate = StatefulNetwork(folder, GATE_FILE) if info.gate else None
        self._context = -(-info.context_frames // stride) * stride
        self._piece = MAX_FRAMES_A_CALL // stride * stride
        # Frames are centred, so the first starts half a window before the sound.
        self._held = np.zeros(len(self._front_end.window) // 2, np.float32)
        self._held_from = self._done = self._network_done = self._awake_until = 0
        self._received = 0
        self._recent = np.full(info.bout_frames // stride, -np.inf, np.float32)

    @property
    def is_awake(self) -> bool:
        return self._gate is None or self._done < self._awake_until

    def samples_wanted(self, frames: int) -> int:
        """How many more samples it takes to score `frames` more frames, or the next multiple."""
        last = self._done + -(-frames // self._stride) * self._stride - 1 - self._held_from
        return last * self._front_end.hop + len(self._front_end.window) - len(self._held)

    def push(self, samples: Samples) -> Array:
        """The extent and score, (2, frames), of the frames that these samples complete."""
        self._received += len(samples)
        return self._advance(samples)

    def close(self, samples: Samples = NO_SAMPLES) -> Array:
        """Like a last `push`, with the frames that were waiting for later audio."""
        delay = self._info.delay_frames
        left = self._front_end.frame_count(self._received + len(samples)) + delay - self._done
        wanted = left - max(delay - self._done, 0)
        silence = np.zeros(max(self.samples_wanted(left) - len(samples), 0), np.float32)
        return self._advance(samples, silence)[:, :wanted]

    def _advance(self, *samples: Samples) -> Array:
        hop, first = self._front_end.hop, self._done
        self._held = np.concatenate([self._held, *samples])
        whole = self._held_from + (len(self._held) - len(self._front_end.window)) // hop + 1
        if (stop := whole // self._stride * self._stride) <= first:
            return np.zeros((2, 0), np.float32)
        logits = self._logits(first, stop)
        spent = max(stop - self._context - self._held_from, 0)
        self._held, self._held_from = self._held[spent * hop :], self._held_from + spent
        self._done = stop
        return 0.5 + 0.5 * np.tanh(0.5 * logits[:, max(self._info.delay_frames - first, 0) :])

    def _logits(self, first: int, stop: int) -> Array:
        """Where the network sleeps there is no cry, and the score is the gate's."""
        logits, awake = np.full((2, stop - first), NEVER, np.float32), [(0, stop - first)]
        if self._gate:
            logits[1] = self._run(self._gate, first, stop, GATE_EVERY)[1].repeat(GATE_EVERY)
            awake = self._awake(logits[1], first)
        for start, end in awake:
            resume = max(self._network_done, first + start - self._context)
            logits[:, start:end] = self._run(self._network, resume, first + end)[:, start - end :]
            self._network_done = first + end
        logits[:, : max(self._info.delay_frames - first, 0)] = NEVER  # before the sound began
        self._boost(logits[1], awake)
        return logits

    def _awake(self, gate_logits: Array, first: int) -> list[tuple[int, int]]:
        """The runs of these frames in which the network is awake."""
        gate = self._info.gate
        assert gate
        if first >= self._awake_until and gate_logits.max() < gate.threshold:
            return []
        starts = np.arange(first, first + len(gate_logits), self._stride)
        wakes = gate_logits.reshape(-1, self._stride).max(axis=1) >= gate.threshold
        until = np.maximum.accumulate(np.where(wakes, starts + gate.hold_frames, self._awake_until))
        self._awake_until = int(until[-1])
        return (runs(starts < until) * self._stride).tolist()

    def _boost(self, logits: Array, awake: list[tuple[int, int]]) -> None:
        steps = logits.reshape(-1, self._stride)
        peaks, span = np.concatenate([self._recent, steps.max(axis=1)]), len(self._recent)
        self._recent = peaks[len(steps) :]
        for start, end in np.array(awake, int) // self._stride:
            before = sliding_window_view(peaks[start : end + span - 1], span).max(axis=1)
            own = steps[start:end]
            own[:] = np.clip(before[:, None], own, own + self._info.bout_boost)

    def _run(self, network: StatefulNetwork, first: int, stop: int, every: int = 1) -> Array:
        hop, parts = self._front_end.hop, []
        for start in range(first, stop, self._piece * every):
            count = min(self._piece, (stop - start) // every)
            samples = self._held[(start - self._held_from) * hop :]
            parts.append(network(decibels(self._front_end.frame_power(samples, count, every))))
        return np.concatenate(parts, axis=1)
