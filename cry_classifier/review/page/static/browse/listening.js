// Playing a stretch of any length, a piece at a time.

import { loadClip } from "../sound/clips.js";
import { play, stop } from "../sound/player.js";

const PIECE_SECONDS = 20;
let turn = 0;

/** `onPlay` is called as each piece starts. */
export async function listen({ recording, start, end }, onPlay) {
  hush();
  const own = turn;
  const piece = (from) =>
    loadClip({ recording, start: from, end: Math.min(from + PIECE_SECONDS, end) }, 0.1);
  const clip = await piece(start);
  if (own !== turn) return;
  const rest = { recording, start: clip.marked.end, end };
  if (rest.start < end) piece(rest.start);
  play(clip, start, rest.start, () => rest.start < end && listen(rest, onPlay));
  onPlay();
}

/** Also drops a piece that is still on its way. */
export function hush() {
  turn += 1;
  stop();
}
