// A picture of a clip, on a mel-like scale, with a window long enough to show a cry's harmonics.

import { clamp, quantile } from "../numbers.js";
import { SIZE, addPower } from "./fft.js";

const ROWS = 256;
const MAX_COLUMNS = 1000;
const TOP_HERTZ = 8000;
const BEND_HERTZ = 1400;
const ZERO_DB = 255; // A level is stored as a byte, in half decibels.
const [MIN_RANGE, MAX_RANGE] = [2 * 42, 2 * 66];
const COLOURS = [
  [13, 12, 26],
  [30, 22, 66],
  [74, 28, 112],
  [134, 42, 124],
  [198, 62, 108],
  [244, 118, 92],
  [254, 190, 128],
  [253, 248, 210],
];

/** From 0 at the bottom to 1 at the top. */
const heightOf = (hertz) => Math.log1p(hertz / BEND_HERTZ) / Math.log1p(TOP_HERTZ / BEND_HERTZ);
const hertzAt = (height) => BEND_HERTZ * Math.expm1(height * Math.log1p(TOP_HERTZ / BEND_HERTZ));

export class Spectrogram {
  #canvas = document.createElement("canvas");
  #painted = "";

  constructor(buffer) {
    const channels = Array.from({ length: buffer.numberOfChannels }, (_, c) =>
      buffer.getChannelData(c),
    );
    const columns = clamp(Math.round(buffer.duration * 200), 1, MAX_COLUMNS);
    const bins = Float64Array.from(
      { length: ROWS },
      (_, row) => (hertzAt(1 - (row + 0.5) / ROWS) * SIZE) / buffer.sampleRate,
    );
    const power = new Float64Array(SIZE / 2 + 1);
    this.levels = new Uint8ClampedArray(ROWS * columns);
    for (let column = 0; column < columns; column++) {
      const first = Math.round(((column + 0.5) / columns) * buffer.length - SIZE / 2);
      power.fill(1e-20);
      for (const samples of channels)
        addPower(samples, clamp(first, 0, buffer.length - SIZE), power);
      for (let row = 0; row < ROWS; row++) {
        const below = Math.floor(bins[row]);
        const between = power[below] + (power[below + 1] - power[below]) * (bins[row] - below);
        this.levels[row * columns + column] = ZERO_DB + 20 * Math.log10(between);
      }
    }
    Object.assign(this.#canvas, { width: columns, height: ROWS });
    // The room's own noise is drawn nearly black, however quiet the recording is.
    const lower = this.levels.subarray(this.levels.length / 2); // Many recorders leave the top empty.
    const sample = lower.filter((level, index) => index % 7 === 0 && level > 0).sort();
    [this.floor, this.peak] = [quantile(sample, 0.2) ?? 0, quantile(sample, 0.999) ?? 0];
  }

  /** A canvas. Pictures that stand side by side are given the same `floor` and `peak`. */
  image(floor = this.floor, peak = this.peak) {
    if (this.#painted !== `${floor} ${peak}`) {
      this.#painted = `${floor} ${peak}`;
      const low = Math.max(floor - 12, peak - MAX_RANGE, 0);
      const colours = palette(low, Math.max(peak, low + MIN_RANGE));
      const image = new ImageData(this.#canvas.width, ROWS);
      const pixels = new Uint32Array(image.data.buffer);
      for (let i = 0; i < pixels.length; i++) pixels[i] = colours[this.levels[i]];
      this.#canvas.getContext("2d").putImageData(image, 0, 0);
    }
    return this.#canvas;
  }
}

function palette(low, high) {
  const bytes = new Uint8ClampedArray(256 * 4);
  for (let level = 0; level < 256; level++) {
    const place = clamp((level - low) / (high - low), 0, 0.9999) * (COLOURS.length - 1);
    const [from, to] = COLOURS.slice(Math.floor(place));
    bytes.set([...from.map((value, i) => value + (to[i] - value) * (place % 1)), 255], 4 * level);
  }
  return new Uint32Array(bytes.buffer);
}

export function drawFrequencies(pen, top, height) {
  Object.assign(pen, {
    fillStyle: "#fff",
    strokeStyle: "#0d0c1aa0",
    lineWidth: 3,
    textBaseline: "middle",
  });
  for (const kilohertz of [0.5, 1, 2, 4, 6].slice(height < 200 ? 1 : 0)) {
    const y = top + height * (1 - heightOf(1000 * kilohertz));
    pen.fillRect(0, Math.round(y), 4, 1);
    pen.strokeText(`${kilohertz} kHz`, 8, y);
    pen.fillText(`${kilohertz} kHz`, 8, y);
  }
}
