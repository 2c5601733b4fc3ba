// A recording's frame scores, with coarser copies, so that a day is drawn as quickly as a second.

import { request } from "../api.js";

const FOLD = 8;

export class Scores {
  static async load(recording) {
    const response = await request("scores", { recording });
    const bytes = new Uint8Array(await response.arrayBuffer());
    return new Scores(bytes, Number(response.headers.get("X-Frame-Seconds")));
  }

  constructor(values, frame) {
    this.copies = [{ values, frame }];
    while (values.length > 1000) {
      const finer = values;
      values = new Uint8Array(Math.ceil(finer.length / FOLD));
      for (let i = 0; i < values.length; i++) values[i] = highest(finer, i * FOLD, (i + 1) * FOLD);
      this.copies.push({ values, frame: (frame *= FOLD) });
    }
  }

  /** The highest score, from 0 to 1, in each of `count` equal parts of a stretch. */
  peaks(start, span, count) {
    const step = span / count;
    const { values, frame } =
      this.copies.findLast((copy) => 2 * copy.frame <= step) ?? this.copies[0];
    return Float32Array.from({ length: count }, (_, i) => {
      const [first, stop] = [i, i + 1].map((edge) => Math.floor((start + edge * step) / frame));
      return highest(values, first, Math.max(stop, first + 1)) / 255;
    });
  }
}

function highest(values, first, stop) {
  let most = 0;
  for (let i = first; i < stop && i < values.length; i++) if (values[i] > most) most = values[i];
  return most;
}
