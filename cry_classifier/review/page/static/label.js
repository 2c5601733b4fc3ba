// Label: a class of one's own for each cry or bout, and the table of them.

import { Actions } from "./actions.js";
import { get, latestOnly, post } from "./api.js";
import { announce, element, fill } from "./dom.js";
import { count, firstIndex, timecode } from "./numbers.js";
import { Picker } from "./picker.js";
import { Stage } from "./stage.js";
import { save } from "./trouble.js";

const AHEAD = 2;

export class Label {
  actions = new Actions();
  #classes = [];
  #items = [];
  #shown = null;
  /** Picks what to show once a recording has loaded. */
  #isWanted = null;
  #inBouts = false;
  #isBusy = false;
  #done = [];
  #answers = element("div.answers");
  #progress = element("div.progress");
  #place = element("p.place");
  #note = element("p.footnote", { role: "status" });
  #names = element("input", {
    "aria-label": "Classes",
    placeholder: "Your classes, such as: hungry, tired, pain",
  });
  #load = latestOnly((recording) => Promise.all([get("timeline", { recording }), get("classes")]));

  constructor(study) {
    this.study = study;
    const add = (label, keys, run, options) =>
      this.actions.add(label, keys, () => this.#alone(run), options);
    this.picker = new Picker(study.recordings, this.actions, () => this.#open());
    this.stage = new Stage(this.actions);
    this.boutButton = add("Whole bouts", ["b"], () => this.#switchUnit());
    this.undoButton = add("Undo", ["z", "ctrl+z"], () => this.#undo());
    const steps = element(
      "div.row",
      {},
      add("Previous", ["arrowleft", "p"], () => this.#step(-1)),
      add("Next", ["arrowright", "n"], () => this.#step(1)),
      this.boutButton,
    );
    const onsubmit = (event) => (event.preventDefault(), this.#names.blur(), this.#setClasses());
    this.actions.add("Change the classes", ["c"], () => this.#names.focus());
    this.#names.addEventListener("keydown", ({ key }) => key === "Escape" && this.#names.blur());
    this.node = element(
      "section.label",
      {},
      this.picker.node,
      element("div.row.apart", {}, this.#place, steps, this.#progress),
      this.stage.node,
      this.#answers,
      element(
        "div.row.centred",
        {},
        this.stage.buttons,
        add("No class", ["0"], () => this.#give(null), { answers: true }),
        this.undoButton,
      ),
      element(
        "form.row.classes",
        { onsubmit },
        this.#names,
        element("button", {}, "Set classes"),
        add("Export table", ["e"], () => this.#export()),
      ),
      this.#note,
    );
  }

  enter() {
    const { recordings, current } = this.picker;
    this.picker.choose(current ?? recordings.find(({ cries }) => cries) ?? recordings[0]);
  }

  leave() {
    this.stage.clear();
    this.#shown = null;
  }

  async refresh() {
    const recording = this.picker.current.id;
    const [timeline, { classes } = {}] = (await this.#load(recording)) ?? [];
    if (!timeline || !this.node.isConnected) return;
    const cries = timeline.cries.map((cry) => ({ ...cry, recording }));
    this.#items = this.#inBouts ? boutsOf(cries, this.study.boutGap) : cries;
    if (String(classes) !== String(this.#classes)) this.#names.value = classes.join(", ");
    this.#classes = classes;
    if (this.#isWanted) this.#show(Math.max(this.#items.findIndex(this.#isWanted), 0));
    else this.#describe();
  }

  /** Starts at `time`, or else at the first that has no class. */
  #open(time) {
    this.leave();
    this.#isWanted = ({ label, end }) => (time === undefined ? !label : end > time);
    return this.refresh();
  }

  get #index() {
    return this.#shown
      ? firstIndex(this.#items, ({ end }) => end > this.#shown.start)
      : this.#items.length;
  }

  #show(index) {
    [this.#shown, this.#isWanted] = [this.#items[index], null];
    const later = this.#items.slice(index + 1, index + 1 + AHEAD);
    if (this.#shown) this.stage.show(this.#shown).then(() => this.stage.prefetch(later));
    else
      this.stage.clear(
        element("p", {}, index ? "That was the last one." : "This recording has no cries."),
      );
    this.#describe();
  }

  #describe() {
    const [items, item] = [this.#items, this.#items[this.#index]];
    const labelled = items.filter(({ label }) => label).length;
    const unit = this.#inBouts ? "Bout" : "Cry";
    const given = item?.label && !this.#classes.includes(item.label) ? ` · ${item.label}` : "";
    this.#place.textContent = item
      ? `${unit} ${this.#index + 1} of ${items.length}, at ${timecode(item.start)}${given}`
      : "";
    fill(
      this.#progress,
      `${labelled} of ${count(items.length, ...(this.#inBouts ? ["bout"] : ["cry", "cries"]))} labelled`,
      element("progress", { value: labelled, max: items.length || 1, "aria-label": "Labelled" }),
    );
    this.boutButton.ariaPressed = this.#inBouts;
    this.undoButton.disabled = !this.#done.length;
    this.#offerClasses(item?.label);
  }

  #offerClasses(chosen) {
    const offered = JSON.stringify(this.#classes);
    if (this.#answers.dataset.classes !== offered) {
      // New buttons would lose the focus.
      this.#answers.dataset.classes = offered;
      this.actions.remove([...this.#answers.children]);
      const buttons = this.#classes.map((name, index) =>
        this.actions.add(
          name,
          index < 9 ? [`${index + 1}`] : [],
          () => this.#alone(() => this.#give(name)),
          { answers: true },
        ),
      );
      fill(
        this.#answers,
        buttons.length
          ? buttons
          : element("p.invitation", {}, "Name your classes below. Each gets a number key."),
      );
    }
    this.#classes.forEach(
      (name, index) => (this.#answers.children[index].ariaPressed = name === chosen),
    );
  }

  /** A key that comes during a change would be about a cry that has not been heard. */
  async #alone(work) {
    if (this.#isBusy) return;
    this.#isBusy = true;
    try {
      await work();
    } finally {
      this.#isBusy = false;
    }
  }

  async #give(label) {
    if (!this.stage.takesAnswer()) return;
    const [item, { current }] = [this.#shown, this.picker];
    const saved = await save("label", {
      recording: item.recording,
      start: item.start,
      end: item.end,
      label,
    });
    if (!saved) return;
    this.#done.push({ id: saved.id, recording: current, time: item.start });
    announce(`${label ?? "No class"}, saved.`);
    if (item !== this.#shown) return;
    Object.assign(this.#items[this.#index] ?? {}, { label });
    await this.#step(1);
  }

  /** Past the end, it goes on to the next recording in which cries were detected. */
  async #step(by) {
    const [index, { recordings, current }] = [this.#index + by, this.picker];
    const next =
      index >= this.#items.length &&
      recordings.slice(recordings.indexOf(current) + 1).find(({ cries }) => cries);
    if (next) await this.picker.choose(next);
    else if (index >= 0) this.#show(Math.min(index, this.#items.length));
  }

  #switchUnit() {
    this.#inBouts = !this.#inBouts;
    return this.#open(this.#shown?.start);
  }

  async #undo() {
    const { id, recording, time } = this.#done.at(-1);
    if (!(await save("undo", { undoes: id }))) return;
    this.#done.pop();
    this.picker.name(recording);
    await this.#open(time);
  }

  async #setClasses() {
    const names = this.#names.value.split(/[,，、]/).filter((name) => name.trim());
    if (await save("set_classes", { names })) await this.refresh();
  }

  async #export() {
    const { path } = await post("export", {});
    fill(
      this.#note,
      "The table is ",
      element("code", {}, path),
      ". Give it to ",
      element("code", {}, "cry prepare --config pretrained --source"),
      ".",
    );
  }
}

/** A bout has a class if all of its cries have the same. */
function boutsOf(cries, gap) {
  const bouts = [];
  for (const cry of cries) {
    const bout = bouts.at(-1);
    if (!bout || cry.start - bout.end > gap) bouts.push({ ...cry });
    else Object.assign(bout, { end: cry.end, label: bout.label === cry.label ? bout.label : null });
  }
  return bouts;
}
