// Making quiet sound audible, without letting a bang beside it hurt.

import { clamp, quantile } from "../numbers.js";

const gainOf = (decibels) => 10 ** (decibels / 20);
const BLOCK_SECONDS = 0.01;
const LOUDEST = gainOf(-18); // RMS, of any block
const LOUDEST_HISS = gainOf(-34);
const MAX_GAIN = gainOf(50);
const CONTEXT_GAIN = gainOf(-5);
const [ATTACK, RELEASE] = [gainOf(4), gainOf(0.6)]; // the most that the gain moves in a block

/**
 * A copy of `buffer` in which the stretch from `start` to `end` is comfortably loud. The rest is
 * a little softer, so that the ear can tell where that stretch is.
 */
export function levelled(buffer, start, end) {
  const { numberOfChannels, length, sampleRate } = buffer;
  const channels = Array.from({ length: numberOfChannels }, (_, c) => buffer.getChannelData(c));
  const size = Math.round(BLOCK_SECONDS * sampleRate);
  const levels = blockLevels(channels, size);
  const [first, stop] = [Math.floor(start / BLOCK_SECONDS), Math.ceil(end / BLOCK_SECONDS)];
  const marked = levels.slice(Math.max(first, 0), stop).sort();
  const loud = quantile(marked, 0.9) ?? 1;
  const hiss = quantile(levels.slice().sort(), 0.1);
  // A steady sound is turned up less than one that stands out, but never down for being steady.
  const gain = Math.min(LOUDEST / loud, clamp(LOUDEST_HISS / hiss, 1, MAX_GAIN));
  const gains = levels.map(
    (level, block) =>
      Math.min(gain, LOUDEST / level) * (block >= first && block < stop ? 1 : CONTEXT_GAIN),
  );
  for (let i = gains.length - 2; i >= 0; i--) gains[i] = Math.min(gains[i], gains[i + 1] * ATTACK);
  for (let i = 1; i < gains.length; i++) gains[i] = Math.min(gains[i], gains[i - 1] * RELEASE);
  // Between blocks it takes the lower gain of the two, and it fades in and out.
  const edge = (block) => Math.min(gains[block - 1] ?? 0, gains[block] ?? 0);

  const copy = new AudioBuffer({ numberOfChannels, length, sampleRate });
  channels.forEach((samples, channel) => {
    const output = copy.getChannelData(channel);
    for (let block = 0; block < gains.length; block++) {
      const [from, slope] = [edge(block), (edge(block + 1) - edge(block)) / size];
      for (let i = 0, at = block * size; i < size && at < length; i++, at++) {
        output[at] = clamp(samples[at] * (from + slope * i), -1, 1);
      }
    }
  });
  return copy;
}

/** The RMS of each block, in its loudest channel. */
function blockLevels(channels, size) {
  return Float32Array.from({ length: Math.ceil(channels[0].length / size) }, (_, block) => {
    const energies = channels.map((samples) =>
      samples.subarray(block * size, (block + 1) * size).reduce((sum, x) => sum + x * x, 0),
    );
    return Math.sqrt(Math.max(...energies) / size) + 1e-9;
  });
}
