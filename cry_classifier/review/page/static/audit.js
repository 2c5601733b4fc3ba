// Audit: a verdict on each window that is drawn. This view is never told the model's opinion.

import { Actions } from "./actions.js";
import { get, latestOnly } from "./api.js";
import { announce, element, fill } from "./dom.js";
import { count } from "./numbers.js";
import { Stage } from "./stage.js";
import { isSaving, save } from "./trouble.js";

const ROUND = 300; // verdicts that give useful figures
const isSame = (one, other) => one?.recording === other?.recording && one?.start === other?.start;

export class Audit {
  actions = new Actions();
  #state = null;
  #shown = null;
  #progress = element("div.progress");
  #last = element("p.footnote");
  #passedOver = element("p.footnote.warns", { role: "status" });
  #isUndoing = false;
  /** Takes a promise of the state, and drops it if a newer one has been asked for. */
  #newest = latestOnly((state) => state);

  constructor() {
    const answer = (label, keys, style) =>
      this.actions.add(label, keys, () => this.#judge(label.toLowerCase()), {
        style,
        answers: true,
      });
    this.answers = [
      answer("Cry", ["c", "1"], "cry"),
      answer("Not a cry", ["n", "2"], "calm"),
      answer("Unsure", ["u", "3"]),
    ];
    this.stage = new Stage(this.actions, () => this.refresh());
    this.undoButton = this.actions.add("Undo", ["z", "ctrl+z", "backspace"], () => this.#undo());
    this.node = element(
      "section.audit",
      {},
      element(
        "div.row.apart",
        {},
        element(
          "div.names",
          {},
          element("h1", {}, "Does a baby cry in the marked second?"),
          element(
            "p.quiet",
            {},
            "Any part of a cry counts. The sound on each side is only context.",
          ),
        ),
        this.#progress,
      ),
      this.stage.node,
      element("div.answers", {}, this.answers),
      element("div.row.centred", {}, this.stage.buttons, this.undoButton),
      this.#last,
      this.#passedOver,
    );
  }

  enter() {
    this.refresh();
  }

  leave() {
    this.stage.clear();
    this.#shown = null;
  }

  async refresh() {
    this.#show(await this.#newest(get("audit")));
  }

  #show(state) {
    if (!state || !this.node.isConnected) return;
    this.#state = state;
    const {
      windows: [next, ...later],
      judged,
      last,
      passedOver,
    } = state;
    const goal = ROUND * Math.max(Math.ceil(judged / ROUND), 1);
    const figures = judged >= ROUND && element("a", { href: "#figures" }, "See the figures");
    fill(
      this.#progress,
      element(
        "div.row.apart",
        {},
        element("span.judged", {}, `${judged} of ${count(goal, "verdict")}`),
        figures,
      ),
      element("progress", { value: judged, max: goal, "aria-label": "Verdicts" }),
    );
    this.#last.textContent = last ? `Your last verdict, “${last.answer}”, is saved.` : "";
    this.#passedOver.textContent = passedOver.length ? passedOverNote(passedOver) : "";
    this.undoButton.disabled = !last;
    for (const button of this.answers) button.disabled = !next;
    if (!next) {
      this.stage.clear(
        element(
          "p",
          {},
          passedOver.length ? "No more windows can be played." : "You have heard every window.",
        ),
      );
    } else if (!isSame(next, this.#shown)) {
      this.stage.show(next).then(() => this.stage.prefetch(later));
    }
    this.#shown = isSame(next, this.#shown) ? this.#shown : next;
  }

  async #judge(answer) {
    if (isSaving() || this.#isUndoing || !this.stage.takesAnswer()) return;
    const { recording, start } = this.#shown;
    const state = await save("judge", { recording, start, answer });
    if (state) announce(`${answer}, saved. ${state.judged} done.`);
    this.#show(await this.#newest(state));
  }

  async #undo() {
    if (isSaving() || this.#isUndoing) return;
    const { id, answer } = this.#state.last;
    this.#isUndoing = true;
    try {
      if (!(await save("undo", { undoes: id }))) return;
      await this.refresh();
      announce((this.#last.textContent = `You took back “${answer}”.`));
    } finally {
      this.#isUndoing = false;
    }
  }
}

function passedOverNote([first, ...others]) {
  const more = others.length ? `, and ${count(others.length, "more recording")}` : "";
  return (
    `Windows that cannot be played are passed over (${first}${more}). ` +
    "The figures wait for them: put the audio back, or run cry review again."
  );
}
