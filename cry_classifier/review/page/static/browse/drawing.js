// Drawing the timeline. From the top, its lanes are the ruler, the cries, the sound and the scores.

import { penFor } from "../dom.js";
import { firstIndex, quantile, timecode } from "../numbers.js";
import { drawFrequencies } from "../sound/spectrogram.js";

export const CRIES_TOP = 28;
export const SOUND_TOP = 68;
const SCORES_HEIGHT = 60;
/** The widest view, in seconds, that has a spectrogram. */
export const CLOSE = 60;
const TICKS = [
  0.1, 0.2, 0.5, 1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 43200, 86400,
];
// The timeline is dark in both themes, as its spectrogram is.
const INK = {
  text: "#b9b5d0",
  line: "#ffffff1c",
  low: "#5d5888",
  high: "#7d5546",
  above: "#febe80",
  detected: "#f4765c",
  corrected: "#4fd1b5",
  checked: "#4fd1b52b",
  unheard: "#ffffff14",
  selection: "#ffffff26",
  cursor: "#fff",
  playhead: "#7ff0d8",
};

/** Draws times on a canvas that shows `view`. */
class Strip {
  constructor(canvas, view) {
    Object.assign(this, penFor(canvas), { view });
  }

  x(time) {
    return ((time - this.view.start) / this.view.span) * this.width;
  }

  band({ start, end }, top, height, colour) {
    const [left, right] = [Math.max(this.x(start), -9), Math.min(this.x(end), this.width + 9)];
    this.pen.fillStyle = colour;
    this.pen.fillRect(left, top, Math.max(right - left, 1.5), height);
  }

  /** Of sorted spans, draws those in view, and only one to a pixel. */
  bands(spans, top, height, colourOf) {
    const { start, span } = this.view;
    let drawn = -Infinity;
    for (
      let i = firstIndex(spans, (each) => each.end > start);
      spans[i]?.start < start + span;
      i++
    ) {
      if (this.x(spans[i].end) < drawn + 0.5) continue;
      drawn = this.x(spans[i].end);
      this.band(spans[i], top, height, colourOf(spans[i]));
    }
  }

  scores(scores, threshold, top, height) {
    const peaks = scores.peaks(this.view.start, this.view.span, Math.ceil(this.width));
    const paths = { low: new Path2D(), high: new Path2D(), above: new Path2D() };
    peaks.forEach((peak, x) => {
      paths[peak < threshold ? "low" : "high"].rect(x, top + height, 1, -peak * height);
      if (peak >= threshold)
        paths.above.rect(x, top + height * (1 - peak), 1, 1 + height * (peak - threshold));
    });
    for (const [name, path] of Object.entries(paths)) {
      this.pen.fillStyle = INK[name];
      this.pen.fill(path);
    }
  }

  text(words, x, y, align = "left", colour = INK.text) {
    Object.assign(this.pen, { fillStyle: colour, textAlign: align, textBaseline: "middle" });
    this.pen.fillText(words, x, y, this.width - 16);
    this.pen.textAlign = "left";
  }
}

const colourOf = (cry) => (cry.corrected ? INK.corrected : INK.detected);

export function drawOverview(canvas, { view, cries, checked }) {
  const strip = new Strip(canvas, { start: 0, span: view.duration });
  strip.bands(checked, 0, strip.height, () => INK.checked);
  strip.bands(cries, 9, strip.height - 18, colourOf);
  const [left, width] = [strip.x(view.start), Math.max(strip.x(view.span), 4)];
  strip.band(view, 0, strip.height, INK.unheard);
  strip.pen.strokeStyle = "#fffa";
  strip.pen.strokeRect(left + 0.5, 0.5, width - 1, strip.height - 1);
}

export function drawTimeline(canvas, state) {
  const { view, scores, threshold, cries, checked, unheard, selection } = state;
  const strip = new Strip(canvas, view);
  const { width, height } = strip;
  const isClose = view.span <= CLOSE;
  const scoresTop = isClose ? height - SCORES_HEIGHT : SOUND_TOP;
  drawRuler(strip);
  if (isClose) drawSound(strip, state.tiles, scoresTop - SOUND_TOP);
  else strip.text("Zoom in to see the sound", width - 10, SOUND_TOP + 12, "right");

  const [top, tall] = [scoresTop + (isClose ? 8 : 26), height - scoresTop - (isClose ? 8 : 26)];
  strip.bands(unheard, scoresTop, height, () => INK.unheard);
  strip.scores(scores, threshold, top, tall);
  strip.pen.fillStyle = "#fff9";
  for (let x = 0; x < width; x += 8)
    strip.pen.fillRect(x, Math.round(top + tall * (1 - threshold)), 4, 1);

  strip.bands(checked, CRIES_TOP, SOUND_TOP - CRIES_TOP, () => INK.checked);
  strip.bands(cries, CRIES_TOP + 9, SOUND_TOP - CRIES_TOP - 18, colourOf);
  strip.text("score", 8, height - 12, "left", "#fffc");
  if (selection) drawSelection(strip, selection);
  strip.band(
    { start: state.cursor, end: state.cursor },
    0,
    height,
    state.isPlaying ? INK.playhead : "#fff7",
  );
}

function drawRuler(strip) {
  const { view, width, height } = strip;
  const step = TICKS.find((seconds) => (seconds / view.span) * width >= 84) ?? TICKS.at(-1);
  for (let tick = Math.floor(view.start / step); tick * step < view.end; tick++) {
    const x = Math.round(strip.x(tick * step));
    strip.pen.fillStyle = INK.line;
    strip.pen.fillRect(x, 6, 1, height);
    strip.text(timecode(tick * step, step < 1 ? 1 : 0), x + 6, CRIES_TOP / 2);
  }
  strip.pen.fillStyle = INK.line;
  for (const y of [CRIES_TOP, SOUND_TOP]) strip.pen.fillRect(0, y - 1, width, 1);
}

function drawSound(strip, tiles, height) {
  const here = tiles.within(strip.view);
  // Rounding saves painting them again whenever one more comes into view.
  const level = (name, share) =>
    8 *
    Math.round(
      quantile(
        here.map((tile) => tile.spectrogram[name]).sort((a, b) => a - b),
        share,
      ) / 8,
    );
  const [floor, peak] = [level("floor", 0.5), level("peak", 1)];
  for (const { start, end, spectrogram } of here) {
    const [left, right] = [Math.round(strip.x(start)), Math.round(strip.x(end))];
    strip.pen.drawImage(spectrogram.image(floor, peak), left, SOUND_TOP, right - left, height);
  }
  drawFrequencies(strip.pen, SOUND_TOP, height);
  if (tiles.error)
    strip.text(tiles.error, strip.width / 2, SOUND_TOP + height / 2, "center", INK.cursor);
}

function drawSelection(strip, selection) {
  const { pen, height } = strip;
  if (!selection.cry) strip.band(selection, CRIES_TOP, height, INK.selection);
  pen.fillStyle = INK.cursor;
  for (const x of [strip.x(selection.start), strip.x(selection.end)]) {
    pen.fillRect(x - 0.5, CRIES_TOP, 1, height);
    pen.beginPath();
    pen.roundRect(x - 3, CRIES_TOP + 5, 6, SOUND_TOP - CRIES_TOP - 10, 3);
    pen.fill();
  }
}
