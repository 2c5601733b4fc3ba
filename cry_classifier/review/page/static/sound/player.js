// The one thing that makes sound, so that two clips never play at once.

export const context = new AudioContext({ sampleRate: 16000 }); // the server's rate

let playing = null;

/** Plays part of a clip, in the recording's seconds. `onEnd` is not called if it is stopped. */
export function play(clip, from = clip.start, to = clip.end, onEnd = () => {}) {
  stop();
  context.resume();
  const source = new AudioBufferSourceNode(context, { buffer: clip.audible });
  const volume = new GainNode(context, { gain: 0 });
  volume.gain.setTargetAtTime(1, context.currentTime, 0.003);
  source.connect(volume).connect(context.destination);
  source.start(0, Math.max(from - clip.start, 0), Math.max(to - from, 0));
  source.onended = () => ((playing = null), onEnd());
  playing = { source, volume, from, began: context.currentTime };
}

export function stop() {
  if (!playing) return;
  playing.source.onended = null;
  playing.volume.gain.setTargetAtTime(0, context.currentTime, 0.003); // A sudden stop clicks.
  playing.source.stop(context.currentTime + 0.02);
  playing = null;
}

/** The time in the recording that is being heard, or null. */
export function position() {
  if (!playing) return null;
  return (
    playing.from + Math.max(context.currentTime - playing.began - (context.outputLatency ?? 0), 0)
  );
}

/** Browsers play nothing until the page has been clicked or typed in. */
export const mayPlay = () => navigator.userActivation.hasBeenActive;
