// Stretches of audio from the server. They are kept only in memory.

import { request } from "../api.js";
import { levelled } from "./loudness.js";
import { context } from "./player.js";
import { Spectrogram } from "./spectrogram.js";

const KEPT = 48;
const clips = new Map();

class Clip {
  #audible;
  #spectrogram;

  constructor(buffer, start, marked) {
    Object.assign(this, { buffer, start, end: start + buffer.duration, marked });
  }

  get audible() {
    const { start, end } = this.marked;
    return (this.#audible ??= levelled(this.buffer, start - this.start, end - this.start));
  }

  get spectrogram() {
    return (this.#spectrogram ??= new Spectrogram(this.buffer));
  }
}

/** Resolves to the `marked` stretch, `{recording, start, end}`, with a `margin` on each side. */
export function loadClip(marked, margin = 0) {
  const query = {
    recording: marked.recording,
    start: marked.start - margin,
    end: marked.end + margin,
  };
  const key = JSON.stringify([query, margin]);
  const clip = clips.get(key) ?? fetchClip(query, marked);
  clip.catch(() => clips.delete(key));
  clips.delete(key); // A map keeps its order, so the least recently used comes first.
  clips.set(key, clip);
  if (clips.size > KEPT) clips.delete(clips.keys().next().value);
  return clip;
}

async function fetchClip(query, marked) {
  const bytes = await (await request("audio", query)).arrayBuffer();
  return new Clip(await context.decodeAudioData(bytes), query.start, marked);
}
