// One marked stretch, to hear and to see. Audit and Label both show it.

import { Refusal } from "./api.js";
import { element, fill, penFor } from "./dom.js";
import { length } from "./numbers.js";
import { loadClip } from "./sound/clips.js";
import { mayPlay, play, position, stop } from "./sound/player.js";
import { drawFrequencies } from "./sound/spectrogram.js";

const MARGINS = [1, 4, 12];
const LONGEST = 30;
/** An answer that comes sooner than this, in milliseconds, is a finger's bounce. */
const REACTION_TIME = 200;

const shortened = (span) => ({ ...span, end: Math.min(span.end, span.start + LONGEST) });

export class Stage {
  #canvas = element("canvas", { role: "img", "aria-label": "The sound's spectrogram" });
  #frame = element("div.frame", {}, element("span"));
  #playhead = element("div.playhead", { hidden: true });
  #notice = element("div.notice", { role: "status" });
  #span = null;
  #clip = null;
  #margin = MARGINS[0];
  #turn = 0;
  #heard = false;

  /** `onMissing` is told when the server cannot read a stretch. */
  constructor(actions, onMissing = () => {}) {
    this.onMissing = onMissing;
    const onclick = (event) => this.#playFrom(event.clientX);
    this.node = element(
      "div.stage",
      { onclick },
      this.#canvas,
      this.#frame,
      this.#playhead,
      this.#notice,
    );
    this.buttons = [
      actions.add("Replay", [" ", "r"], () => this.replay()),
      actions.add("Marked part", ["o"], () => this.#play(this.#span?.start, this.#span?.end)),
      actions.add("More context", ["m"], () => this.#widen()),
    ];
    new ResizeObserver(() => this.#draw()).observe(this.node);
  }

  /** Whether an answer now can be about what has been played. If nothing has, it plays. */
  takesAnswer() {
    if (this.node.dataset.state === "waiting") this.replay();
    return this.node.dataset.state === "ready";
  }

  async show(span, margin = MARGINS[0]) {
    const turn = this.#reset("loading", element("p.late", {}, "Finding the sound…"));
    if (span !== this.#span) this.#heard = false;
    [this.#span, this.#margin] = [span, margin];
    const clip = await loadClip(shortened(span), margin).catch((error) => error);
    if (turn !== this.#turn) return;
    if (clip instanceof Error) {
      this.#reset(
        "failed",
        element("p", {}, clip.message),
        element("p.quiet", {}, "Replay tries again."),
      );
      this.#draw();
      if (clip instanceof Refusal) this.onMissing(span, clip.message);
      return;
    }
    this.#clip = clip;
    this.#draw();
    if (mayPlay()) this.#play();
    else
      this.#setState(
        "waiting",
        element("p.start", {}, "▶"),
        element("p", {}, "Press Space or tap to listen"),
      );
  }

  /** Shows a message in place of a sound. */
  clear(...message) {
    this.#reset("empty", message);
    this.#span = null;
    this.#draw();
  }

  /** Gets these ready to be shown at once, in turn, so that the first waits for no other. */
  async prefetch(spans) {
    for (const span of spans) {
      const clip = await loadClip(shortened(span), MARGINS[0]).catch(() => null);
      await new Promise((go) => setTimeout(go, REACTION_TIME / 2)); // What is shown comes first.
      if (clip?.audible) clip.spectrogram.image();
    }
  }

  replay() {
    if (this.node.dataset.state === "failed") this.show(this.#span);
    else this.#play();
  }

  #reset(state, ...notice) {
    stop();
    this.#clip = null;
    this.#playhead.hidden = true;
    this.#setState(state, notice);
    return ++this.#turn;
  }

  #setState(state, ...notice) {
    this.node.dataset.state = state;
    fill(this.#notice, notice);
  }

  #widen() {
    if (this.#span)
      this.show(this.#span, MARGINS.find((each) => each > this.#margin) ?? MARGINS[0]);
  }

  #playFrom(x) {
    if (this.node.dataset.state !== "ready") return this.replay();
    const { left, width } = this.node.getBoundingClientRect();
    this.#play(this.#clip.start + ((x - left) / width) * this.#clip.buffer.duration);
  }

  #play(from, to) {
    if (!this.#clip) return;
    play(this.#clip, from, to);
    this.#setState(this.#heard ? "ready" : "playing");
    const turn = ++this.#turn;
    setTimeout(
      () => turn === this.#turn && ((this.#heard = true), this.#setState("ready")),
      REACTION_TIME,
    );
    this.#follow(turn);
  }

  #percent(time) {
    return `${(100 * (time - this.#clip.start)) / this.#clip.buffer.duration}%`;
  }

  #follow(turn) {
    if (turn !== this.#turn) return;
    const time = position();
    this.#playhead.hidden = time === null;
    if (time === null) return;
    this.#playhead.style.translate = this.#percent(time);
    this.#frame.classList.toggle("heard", time >= this.#span.start && time < this.#span.end);
    requestAnimationFrame(() => this.#follow(turn));
  }

  #draw() {
    const { pen, width, height } = penFor(this.#canvas);
    this.#frame.hidden = !this.#clip;
    if (!this.#clip) return;
    pen.drawImage(this.#clip.spectrogram.image(), 0, 0, width, height);
    drawFrequencies(pen, 0, height);
    const { start, end } = this.#clip.marked;
    this.#frame.style.left = this.#percent(start);
    this.#frame.style.width = this.#percent(this.#clip.start + end - start);
    this.#frame.firstChild.textContent = length(this.#span.end - start);
  }
}
