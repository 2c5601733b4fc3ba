// The timeline's spectrogram, in tiles that are fetched as they come into view.

import { loadClip } from "../sound/clips.js";

const TILE_SECONDS = 5;
const KEPT = 60;

export class Tiles {
  #tiles = new Map();
  #busy = false;
  error = null;

  constructor(recording, onLoad) {
    Object.assign(this, { recording, onLoad });
  }

  /** Those of a view that are here, as `{start, end, spectrogram}`. */
  within(view) {
    return starts(view)
      .map((start) => this.#tiles.get(start))
      .filter(Boolean);
  }

  /** Fetches one at a time, so that none is fetched for a place that was only passed through. */
  async fetchFor(view) {
    const start = starts(view).find((each) => !this.#tiles.has(each));
    if (this.#busy || this.error || start === undefined) return;
    this.#busy = true;
    try {
      const end = start + TILE_SECONDS;
      const { spectrogram } = await loadClip({ recording: this.recording, start, end });
      this.#tiles.set(start, { start, end, spectrogram });
      if (this.#tiles.size > KEPT) this.#tiles.delete(this.#tiles.keys().next().value);
    } catch (error) {
      this.error = error.message;
    }
    this.#busy = false;
    this.onLoad();
  }
}

function starts({ start, span }) {
  const [first, stop] = [
    Math.floor(start / TILE_SECONDS),
    Math.ceil((start + span - 0.001) / TILE_SECONDS),
  ];
  return Array.from({ length: stop - first }, (_, index) => (first + index) * TILE_SECONDS);
}
