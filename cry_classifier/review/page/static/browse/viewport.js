// The part of a recording that is in view. It glides to where it is sent.

import { clamp } from "../numbers.js";

const CLOSEST = 1;
const GLIDE_MILLISECONDS = 60;
const calm = matchMedia("(prefers-reduced-motion: reduce)");

export class Viewport {
  #moved = 0;

  constructor(duration, onMove) {
    Object.assign(this, { duration, onMove, start: 0, span: duration });
    this.goal = { start: 0, span: duration };
  }

  get end() {
    return this.start + this.span;
  }

  moveTo(start, span = this.goal.span, atOnce = false) {
    span = this.#allowed(span);
    this.goal = { start: clamp(start, 0, this.duration - span), span };
    if (atOnce || calm.matches) Object.assign(this, this.goal);
    this.#moved = performance.now();
    this.onMove();
  }

  pan(seconds, atOnce) {
    this.moveTo(this.goal.start + seconds, this.goal.span, atOnce);
  }

  /** `time` stays where it is on the screen. */
  zoom(factor, time, atOnce) {
    const span = this.#allowed(this.goal.span * factor);
    this.moveTo(time - span * clamp((time - this.start) / this.span, 0, 1), span, atOnce);
  }

  /** Brings a stretch into view, from no further away than `widest`. */
  reveal(start, end, widest = Infinity) {
    const span = Math.max(Math.min(this.goal.span, widest), 1.25 * (end - start));
    const [low, high] = [this.goal.start + span / 50, this.goal.start + span - span / 50];
    if (span !== this.goal.span || start < low || end > high)
      this.moveTo((start + end - span) / 2, span);
  }

  /** Takes one frame's step, and returns whether there is further to go. */
  glide() {
    const { start, span } = this.goal;
    const now = performance.now();
    const share = 1 - Math.exp((this.#moved - now) / GLIDE_MILLISECONDS);
    this.#moved = now;
    // Zooming looks even if the span changes by a steady factor.
    const next = this.span * (span / this.span) ** share;
    const isZooming = Math.abs(span - this.span) > span / 100;
    this.start +=
      (start - this.start) * (isZooming ? (next - this.span) / (span - this.span) : share);
    this.span = next;
    const isThere = Math.abs(this.start - start) + Math.abs(this.span - span) < span / 2000;
    if (isThere) Object.assign(this, this.goal);
    return !isThere;
  }

  #allowed(span) {
    return Math.min(Math.max(span, CLOSEST), this.duration);
  }
}
