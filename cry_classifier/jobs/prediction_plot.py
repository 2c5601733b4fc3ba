"""A picture of a prediction: the spectrogram, the cries and their pitch, and the frames' votes."""

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cry_classifier.annotations.detection import Detection
from cry_classifier.common.plotting import legible, png, style
from cry_classifier.features.mel import decibels
from cry_classifier.inference.classifier import Classifier, Window
from cry_classifier.inference.prediction import Prediction
from cry_classifier.jobs import wording
from cry_classifier.jobs.timeline import COLORS

MAX_COLUMNS = 4000
RANGE_DB = 60


class PredictionPlot:
    """Collects windows as they are scored, keeping fewer frames the longer the recording runs."""

    def __init__(self, classifier: Classifier, found: Detection | None, show_votes: bool) -> None:
        self._info, self._front_end = classifier.info, classifier.folder.front_end
        self._found, self._show_votes = found, show_votes
        self._frames, self._every = 0, 1
        # A row a frame: its vote (NaN for none), its attention, and its mel bands.
        self._rows = np.zeros((0, 2 + self._front_end.filters.shape[1]))

    def add(self, window: Window) -> None:
        votes = attention = np.full(len(window.voters), np.nan)
        if window.scores:
            probabilities, attention = window.scores
            votes = np.where(window.voters, probabilities.argmax(axis=1), np.nan)
        power = np.mean([self._front_end.power(channel) for channel in window.samples], axis=0)
        rows = np.column_stack([votes, attention, decibels(power)])
        self._rows = np.vstack([self._rows, rows[-self._frames % self._every :: self._every]])
        self._frames += len(rows)
        while len(self._rows) > MAX_COLUMNS:
            self._rows, self._every = self._rows[::2], 2 * self._every

    def png(self, name: str, prediction: Prediction) -> bytes:
        panels = [(self._draw_spectrogram, 2.6)]
        if self._found and prediction.cry:
            panels.append((self._draw_pitch, 1.4))
        if self._show_votes:
            rows = min(0.5 + 0.2 * len(self._info.classes), 8)
            panels += [(self._draw_votes, rows), (self._draw_attention, 1)]
        lines = [f"{name}: {wording.headline(prediction)}", wording.measurements(prediction)]
        caveat = wording.no_skill(self._info) if prediction.cry and not self._info.has_skill else []
        with style():
            heights = [height for _, height in panels]
            figure = Figure(figsize=(10, sum(heights) + 1.2))
            axes = figure.subplots(len(panels), sharex=True, squeeze=False, height_ratios=heights)
            for (draw, _), (panel,) in zip(panels, axes, strict=True):
                draw(panel)
            axes[0, 0].set_title("\n".join(legible(line) for line in lines if line), loc="left")
            axes[-1, 0].set(xlim=(0, self._seconds), xlabel="seconds")
            figure.supxlabel("\n".join(map(legible, caveat)), fontsize="medium")
            return png(figure)

    @property
    def _seconds(self) -> float:
        return self._frames * self._front_end.frame_seconds

    @property
    def _times(self) -> np.ndarray:
        return np.arange(len(self._rows)) * self._every * self._front_end.frame_seconds

    def _draw_spectrogram(self, axes: Axes) -> None:
        log_mel = self._rows[:, 2:]
        bin_hz = self._front_end.rate / len(self._front_end.window)
        band_hz, top = self._front_end.filters.argmax(axis=0) * bin_hz, max(log_mel.max(), -200)
        axes.imshow(
            log_mel.T,
            cmap="magma",
            origin="lower",
            aspect="auto",
            extent=(0, self._seconds, -0.5, len(band_hz) - 0.5),
            vmin=top - RANGE_DB,
            vmax=top,
        )
        ticks = np.linspace(0, len(band_hz) - 1, 5).round().astype(int)
        axes.set_yticks(ticks, [f"{band_hz[tick]:.0f}" for tick in ticks])
        axes.set_ylabel("Hz (mel scale)")

    def _draw_pitch(self, axes: Axes) -> None:
        """Each cry is shaded, with a line at its median pitch."""
        cries, color = self._found.events if self._found else [], COLORS["cries"]
        ranges = [(cry.start, cry.end - cry.start) for cry in cries]
        axes.broken_barh(
            ranges, (0, 1), transform=axes.get_xaxis_transform(), color=color, alpha=0.15
        )
        lines = [(c.measures and c.measures.pitch_median, c.start, c.end) for c in cries]
        hertz, starts, ends = np.reshape([line for line in lines if line[0]], (-1, 3)).T
        axes.hlines(hertz, starts, ends, color=color, linewidth=2.5, capstyle="round")
        axes.set(ylim=(0, 1.15 * hertz.max(initial=600)), ylabel="each cry's\npitch (Hz)")

    def _draw_votes(self, axes: Axes) -> None:
        votes, classes = self._rows[:, 0], self._info.classes
        voted = ~np.isnan(votes)
        colors = colormaps["tab10"](votes[voted].astype(int) % 10)
        axes.scatter(self._times[voted], votes[voted], c=colors, marker="|")
        axes.set_yticks(range(len(classes)), list(map(legible, classes)))
        axes.set(ylim=(len(classes) - 0.5, -0.5), ylabel="frame votes")

    def _draw_attention(self, axes: Axes) -> None:
        axes.plot(self._times, self._rows[:, 1], color="black", linewidth=0.8)
        axes.set(ylim=(0, None), ylabel="attention\nreceived")
