"""A picture of a prediction: the spectrogram, each frame's vote, and where attention went."""

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure

from cry_classifier.common.plotting import png, style
from cry_classifier.common.text import printable
from cry_classifier.common.units import Array, Samples
from cry_classifier.features.mel import decibels
from cry_classifier.inference.classifier import Classifier

MAX_COLUMNS = 4000
RANGE_DB = 60


class VotePlot:
    """Collects windows as they are scored, keeping fewer frames the longer the recording runs."""

    def __init__(self, classifier: Classifier) -> None:
        self._classes, self._front_end = classifier.info.classes, classifier.folder.front_end
        self._frames, self._every = 0, 1
        # A row a frame: its vote (NaN for none), its attention, and its mel bands.
        self._rows = np.zeros((0, 2 + self._front_end.filters.shape[1]))

    def add(self, piece: Samples, voters: Array, scored: tuple[Array, Array] | None) -> None:
        votes = attention = np.full(len(voters), np.nan)
        if scored:
            votes, attention = np.where(voters, scored[0].argmax(axis=1), np.nan), scored[1]
        log_mel = decibels(np.mean([self._front_end.power(channel) for channel in piece], axis=0))
        rows = np.column_stack([votes, attention, log_mel])
        self._rows = np.vstack([self._rows, rows[-self._frames % self._every :: self._every]])
        self._frames += len(rows)
        while len(self._rows) > MAX_COLUMNS:
            self._rows, self._every = self._rows[::2], 2 * self._every

    def png(self, name: str, answer: str) -> bytes:
        votes, attention, log_mel = self._rows[:, 0], self._rows[:, 1], self._rows[:, 2:]
        frame, classes = self._front_end.frame_seconds, len(self._classes)
        times = np.arange(len(votes)) * self._every * frame
        bin_hz = self._front_end.rate / len(self._front_end.window)
        band_hz = self._front_end.filters.argmax(axis=0) * bin_hz
        with style():
            heights = (2.6, min(0.5 + 0.2 * classes, 8), 1)
            figure = Figure(figsize=(10, sum(heights) + 0.9))
            sound, ballot, focus = figure.subplots(3, sharex=True, height_ratios=heights)
            sound.imshow(
                log_mel.T,
                cmap="magma",
                origin="lower",
                aspect="auto",
                extent=(0, self._frames * frame, -0.5, len(band_hz) - 0.5),
                vmin=max(log_mel.max(), -200) - RANGE_DB,
                vmax=max(log_mel.max(), -200),
            )
            ticks = np.linspace(0, len(band_hz) - 1, 5).round().astype(int)
            sound.set_yticks(ticks, [f"{band_hz[tick]:.0f}" for tick in ticks])
            sound.set_ylabel("Hz (mel scale)")
            sound.set_title(f"{printable(name)}\n{printable(answer)}", loc="left")
            voted = ~np.isnan(votes)
            colors = colormaps["tab10"](votes[voted].astype(int) % 10)
            ballot.scatter(times[voted], votes[voted], c=colors, marker="|")
            ballot.set_yticks(range(classes), list(map(printable, self._classes)))
            ballot.set(ylim=(classes - 0.5, -0.5), ylabel="frame votes")
            focus.plot(times, attention, color="black", linewidth=0.8)
            focus.set(xlim=(0, self._frames * frame), ylim=(0, None))
            focus.set(xlabel="seconds", ylabel="attention\nreceived")
            return png(figure)
