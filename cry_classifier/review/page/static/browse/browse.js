// Browse: one recording's timeline, to listen to and to correct.

import { Actions } from "../actions.js";
import { get, latestOnly } from "../api.js";
import { announce, element } from "../dom.js";
import { clamp, count, firstIndex, length, timecode } from "../numbers.js";
import { Picker } from "../picker.js";
import { position } from "../sound/player.js";
import { save } from "../trouble.js";
import { controls } from "./controls.js";
import * as corrections from "./corrections.js";
import { CLOSE, drawOverview, drawTimeline } from "./drawing.js";
import { followOverview, followTimeline } from "./gestures.js";
import { hush, listen } from "./listening.js";
import { Scores } from "./scores.js";
import { Tiles } from "./tiles.js";
import { Viewport } from "./viewport.js";

const SHORTEST = 0.02;
const VIEW_OF_A_CRY = 12;

export class Browse {
  actions = new Actions();
  /** All that is drawn, or null while a recording loads. */
  state = null;
  #timeline = element("canvas.timeline", {
    role: "img",
    "aria-label": "The recording's cries, sound and scores",
  });
  #overview = element("canvas.overview", { role: "img", "aria-label": "The whole recording" });
  #readout = element("p.readout");
  #found = element("span.found");
  #queue = Promise.resolve();
  #isDrawDue = false;
  #loadScores = latestOnly(Scores.load);
  #loadCries = latestOnly((query) => get("timeline", query));

  constructor(study) {
    this.picker = new Picker(study.recordings, this.actions, (recording) => this.#open(recording));
    this.controls = controls(this, study.threshold);
    const legend = ["detected", "corrected", "checked"].map((name) =>
      element(`span.key.${name}`, {}, name),
    );
    this.node = element(
      "section.browse",
      {},
      this.picker.node,
      element("div.screen", {}, this.#overview, this.#timeline),
      element(
        "div.row.apart",
        {},
        this.#readout,
        element("div.row.legend", {}, this.#found, legend),
      ),
      this.controls.node,
    );
    followTimeline(this.#timeline, this);
    followOverview(this.#overview, this);
    new ResizeObserver(() => this.redraw()).observe(this.#timeline);
  }

  enter() {
    if (this.state) this.refresh();
    else this.picker.choose(this.picker.current ?? this.picker.recordings[0]);
  }

  leave() {
    hush();
  }

  async refresh() {
    const { state } = this;
    if (!state) return;
    const threshold = this.controls.threshold();
    const found = await this.#loadCries({ recording: state.recording, threshold });
    if (!found || state !== this.state) return;
    Object.assign(state, found, { threshold });
    state.tiles.error = null;
    if (state.selection?.cry) this.#selectCry(cryAt(state.selection, state.cries));
    const seconds = state.cries.reduce((sum, cry) => sum + cry.end - cry.start, 0);
    this.#found.textContent = `${count(state.cries.length, "cry", "cries")}, ${length(seconds)}`;
    this.node.ariaBusy = null;
    this.redraw();
  }

  async #open({ id, duration }) {
    hush();
    [this.state, this.node.ariaBusy] = [null, "true"];
    const scores = await this.#loadScores(id);
    if (!scores) return;
    const redraw = () => this.redraw();
    this.state = {
      recording: id,
      scores,
      view: new Viewport(duration, redraw),
      tiles: new Tiles(id, redraw),
      last: null,
      cries: [],
      checked: [],
      unheard: [],
      cursor: 0,
      selection: null,
    };
    await this.refresh();
  }

  redraw() {
    if (!this.#isDrawDue) requestAnimationFrame(() => this.#draw());
    this.#isDrawDue = true;
  }

  #draw() {
    this.#isDrawDue = false;
    const { state } = this;
    if (!state || !this.node.isConnected) return;
    const [{ view, selection }, heard] = [state, position()];
    state.isPlaying = heard !== null;
    if (state.isPlaying) {
      const { start, span } = view.goal;
      if (state.cursor < start + span && heard >= start + span) view.pan(0.9 * span);
      state.cursor = heard;
    }
    if (view.glide() || state.isPlaying) this.redraw();
    if (view.goal.span <= CLOSE) state.tiles.fetchFor(view.goal);
    drawOverview(this.#overview, state);
    drawTimeline(this.#timeline, state);
    this.#readout.textContent = selection ? describe(selection) : timecode(state.cursor, 2);
    this.controls.update(state, Boolean(state.last));
  }

  /** A stretch, which has a `cry` if it is one; or null. */
  select(selection) {
    this.state.selection = selection;
    this.redraw();
  }

  #selectCry(cry) {
    this.select(cry ? { ...cry, cry } : null);
  }

  /** A click on a cry plays it. Elsewhere it moves the cursor, and any playing with it. */
  pick(cry, time) {
    const wasPlaying = position() !== null && !this.state.selection;
    hush();
    this.#selectCry(cry);
    this.state.cursor = cry ? cry.start : time;
    if (cry)
      this.state.view.reveal(
        cry.start,
        cry.end,
        this.state.view.goal.span > CLOSE ? VIEW_OF_A_CRY : CLOSE,
      );
    if (cry || wasPlaying) this.playOrStop();
  }

  playOrStop() {
    if (position() !== null) return hush();
    const { recording, selection, cursor, view } = this.state;
    const { start, end } = selection ?? {
      start: cursor < view.duration - 0.1 ? cursor : 0,
      end: view.duration,
    };
    listen({ recording, start, end }, () => this.redraw());
  }

  jump(direction) {
    const { cries, cursor, selection } = this.state;
    const from = selection?.start ?? cursor;
    const next = firstIndex(cries, (cry) =>
      direction > 0 && selection?.cry ? cry.start > from : cry.start >= from,
    );
    const cry = cries[direction > 0 ? next : next - 1];
    announce(cry ? describe({ ...cry, cry }) : "There are no more cries that way.");
    if (cry) this.pick(cry);
  }

  /** Moves the cursor by a share of the view. With `selects`, what it passes is selected. */
  moveCursor(share, selects = false) {
    hush();
    const { state } = this;
    const { view, selection: old } = state;
    const anchor = !old ? state.cursor : state.cursor <= old.start ? old.end : old.start;
    const from = clamp(state.cursor, view.goal.start, view.goal.start + view.goal.span);
    state.cursor = clamp(from + share * view.goal.span, 0, view.duration);
    const [start, end] = [anchor, state.cursor].sort((a, b) => a - b);
    this.select(selects && start < end ? { start, end } : null);
    view.reveal(state.cursor, state.cursor);
  }

  zoom(factor) {
    const { view, cursor, selection } = this.state;
    const focus = selection ? (selection.start + selection.end) / 2 : cursor;
    view.zoom(factor, focus > view.start && focus < view.end ? focus : view.start + view.span / 2);
  }

  /** Saves the correction that `change` makes of the selection, after those that are under way. */
  correct(change) {
    const [{ state }, { selection }] = [this, this.state];
    this.#inTurn(async () => {
      const made = selection && change(selection, state.cries);
      if (!made || made.end - made.start < SHORTEST) return;
      const saved = await save("correct", { recording: state.recording, ...made });
      if (saved) state.last = { id: saved.id, span: made };
      const hasMovedOn = !(state.selection?.start < made.end && state.selection.end > made.start);
      if (saved && !hasMovedOn) {
        const [[start, end] = [], ...more] = made.cries;
        state.selection = end && !more.length ? { start, end, cry: { start, end } } : null;
        hush();
        state.cursor = made.start;
      }
      await this.refresh();
    });
  }

  resize(cry, span) {
    if (span.end - span.start < SHORTEST) this.#selectCry(cry);
    else this.correct((_, cries) => corrections.resized(cry, span, cries));
  }

  /** Moves the selected cry's `edge`, "start" or "end", by a step that suits the zoom. */
  nudge(edge, direction) {
    const { goal, duration } = this.state.view;
    const step = direction * clamp(goal.span / 240, 0.01, 0.25);
    this.correct((selection, cries) => {
      const cry = cryAt(selection, cries); // An earlier nudge may have moved it since.
      const span = cry && { ...cry, [edge]: clamp(cry[edge] + step, 0, duration) };
      return span && span.end - span.start >= SHORTEST && corrections.resized(cry, span, cries);
    });
  }

  /** Takes back this reviewer's last correction of this recording, whenever it was made. */
  undo() {
    const { state } = this;
    this.#inTurn(async () => {
      const { last } = state;
      if (!last || !(await save("undo", { undoes: last.id }))) return;
      await this.refresh();
      state.view.reveal(last.span.start, last.span.end);
    });
  }

  #inTurn(work) {
    const turn = this.#queue.then(work);
    this.#queue = turn.catch(() => {});
    turn.then(); // A failure is shown, as any that nobody handles.
  }
}

const describe = ({ start, end, cry }) =>
  `${cry ? "Cry" : "Selection"} from ${timecode(start, 2)} to ${timecode(end, 2)} · ${length(end - start)}`;

/** The cry that a selected one has become. */
const cryAt = ({ start, end, cry }, cries) =>
  cry && corrections.overlapping({ start, end }, cries)[0];
