// The buttons and keys of Browse.

import { element } from "../dom.js";
import { added, checked, deleted } from "./corrections.js";

/** Returns their `node`, the chosen `threshold`, and `update`, which enables those that apply. */
export function controls(browse, modelThreshold) {
  const add = (label, keys, run, options) =>
    browse.actions.add(label, keys, () => browse.state && run(), options);
  const held = (text) => ({ repeats: true, text });
  const group = (name, ...members) =>
    element(
      "div.group",
      { role: "group", "aria-label": name },
      element("h2", {}, name),
      element("div.row", {}, members),
    );

  const slider = element("input", {
    type: "range",
    min: 0.01,
    max: 1,
    step: 0.01,
    "aria-label": "Threshold",
  });
  const shown = element("output");
  let threshold;
  function setThreshold(value) {
    slider.value = threshold = Math.min(Math.max(value, 0.01), 1);
    shown.textContent = threshold.toFixed(2);
    browse.refresh();
  }
  slider.addEventListener("input", () => setThreshold(slider.valueAsNumber));
  setThreshold(modelThreshold);

  const play = add("Play or stop", [" "], () => browse.playOrStop(), {
    text: "Play",
    style: "main",
  });
  const move = group(
    "Listen",
    play,
    add("Previous cry", ["p"], () => browse.jump(-1), { text: "‹ Cry" }),
    add("Next cry", ["n"], () => browse.jump(1), { text: "Cry ›" }),
  );
  const zoom = group(
    "Zoom",
    add("Zoom in", ["+", "=", "arrowup"], () => browse.zoom(1 / 2), held("In")),
    add("Zoom out", ["-", "arrowdown"], () => browse.zoom(2), held("Out")),
    add("Show it all", ["0"], () => browse.state.view.moveTo(0, Infinity), { text: "All" }),
  );
  const edits = [
    add("Make the selection a cry", ["a"], () => browse.correct(added), { text: "Add cry" }),
    add("Delete the selected cries", ["d", "delete", "backspace"], () => browse.correct(deleted), {
      text: "Delete",
    }),
    add("Mark the selection as checked", ["k"], () => browse.correct(checked), { text: "Checked" }),
  ];
  const undo = add("Undo", ["z", "ctrl+z"], () => browse.undo());
  const nudges = [
    add("Start the cry earlier", ["q"], () => browse.nudge("start", -1), { text: "‹ Start" }),
    add("Start the cry later", ["w"], () => browse.nudge("start", 1), { text: "Start ›" }),
    add("End the cry earlier", ["e"], () => browse.nudge("end", -1), { text: "‹ End" }),
    add("End the cry later", ["r"], () => browse.nudge("end", 1), { text: "End ›" }),
  ];
  const reset = add("Use the model's threshold", ["t"], () => setThreshold(modelThreshold), {
    text: "Model's",
  });

  // A pointer does these on the timeline and the slider themselves.
  for (const [side, direction] of [
    ["left", -1],
    ["right", 1],
  ]) {
    add(`Move ${side}`, [`arrow${side}`], () => browse.moveCursor(direction / 60), held());
    add(
      `Select to the ${side}`,
      [`shift+arrow${side}`],
      () => browse.moveCursor(direction / 60, true),
      held(),
    );
    add(
      `Move a screen ${side}`,
      [direction < 0 ? "pageup" : "pagedown"],
      () => browse.moveCursor(direction),
      held(),
    );
  }
  add("Select all that is in view", ["v"], () => {
    const { start, span } = browse.state.view.goal;
    browse.select({ start, end: start + span });
  });
  add("Select nothing", ["escape"], () => browse.select(null));
  add("Lower the threshold", [","], () => setThreshold(slider.valueAsNumber - 0.01), held());
  add("Raise the threshold", ["."], () => setThreshold(slider.valueAsNumber + 0.01), held());

  return {
    node: element(
      "div.controls",
      {},
      move,
      zoom,
      group("Threshold", slider, shown, reset),
      group("Correct", edits, undo),
      group("Resize", nudges),
    ),
    threshold: () => threshold,
    update({ selection, isPlaying }, canUndo) {
      play.firstChild.textContent = isPlaying ? "Stop" : "Play";
      for (const button of edits) button.ariaDisabled = !selection;
      for (const button of nudges) button.ariaDisabled = !selection?.cry;
      undo.ariaDisabled = !canUndo;
    },
  };
}
