// What a view can do. Each action has a button and keys, and is listed in the help.

import { element } from "./dom.js";

const KEY_NAMES = {
  " ": "Space",
  arrowleft: "←",
  arrowright: "→",
  arrowup: "↑",
  arrowdown: "↓",
  escape: "Esc",
  delete: "Del",
  shift: "⇧",
  pageup: "PgUp",
  pagedown: "PgDn",
  "-": "−",
};

export const keyCap = (key) =>
  element(
    "kbd",
    {},
    key
      .split(/\+(?=.)/)
      .map((part) => KEY_NAMES[part] ?? part[0].toUpperCase() + part.slice(1))
      .join(" "),
  );

/** As in "c", "shift+arrowleft" or "ctrl+z". Caps Lock changes nothing. */
function keyOf(event) {
  const isDigit = /^[^+=_-]$/.test(event.key) && /^Digit\d$/.test(event.code); // also on AZERTY
  const key = isDigit ? event.code.at(-1) : event.key.toLowerCase();
  const shift = event.shiftKey && /^[a-z]/.test(key) ? "shift+" : "";
  return `${event.ctrlKey || event.metaKey ? "ctrl+" : ""}${shift}${key}`;
}

/** Whether the control that has the focus needs this key for itself. */
function isTaken({ target, key }) {
  if (target.matches("input[type=range]")) return /^(Arrow|Home|End|Page)/.test(key);
  if (target.matches("input, textarea, select")) return true;
  return target.matches("button, a") && [" ", "Enter"].includes(key);
}

export class Actions {
  list = [];

  /**
   * Returns the action's button. A held key acts only once, unless it `repeats`.
   * If it `answers`, so does a double click, which would also answer for the next sound.
   */
  add(label, keys, run, { style = "plain", repeats = false, answers = false, text = label } = {}) {
    const button = element(
      `button.${style}`,
      {
        type: "button",
        "aria-label": label,
        title: text !== label && label,
        onclick: ({ detail: clicks }) => (answers && clicks > 1) || run(),
        // With the focus on it, Space would press it again, and not play.
        onmousedown: (event) => (event.preventDefault(), document.activeElement.blur()),
      },
      element("span", {}, text),
      keys.length > 0 && keyCap(keys[0]),
    );
    this.list.push({ label, keys, run, repeats, button });
    return button;
  }

  remove(buttons) {
    this.list = this.list.filter(({ button }) => !buttons.includes(button));
  }

  /** Returns whether the key was one of these. */
  press(event) {
    if (event.altKey || !event.key || isTaken(event)) return false;
    const action = this.list.find(({ keys }) => keys.includes(keyOf(event)));
    if (!action) return false;
    event.preventDefault();
    if (action.button.disabled || (event.repeat && !action.repeats)) return true;
    action.button.animate({ opacity: [0.5, 1] }, 250);
    action.run();
    return true;
  }
}
