// Choosing one of a study's recordings, of which there may be thousands.

import { element, fill } from "./dom.js";
import { count, length } from "./numbers.js";

const SHOWN = 60;

export class Picker {
  #search = element("input", {
    type: "search",
    placeholder: "Find by name or child",
    "aria-label": "Find a recording",
    role: "combobox",
    "aria-expanded": "true",
  });
  #list = element("div.choices", { role: "listbox", "aria-label": "Recordings" });
  #more = element("p.quiet");
  #dialog = element(
    "dialog.picker",
    { closedby: "any", "aria-label": "Recordings" },
    this.#search,
    this.#list,
    this.#more,
  );
  #name = element("h1");
  #about = element("p.quiet");
  #active = 0;

  constructor(recordings, actions, onChoose) {
    Object.assign(this, { recordings, onChoose, current: null });
    this.node = element(
      "div.row.apart.heading",
      {},
      element("div.names", {}, this.#name, this.#about),
      element(
        "div.row",
        {},
        actions.add("Recordings", ["/", "f"], () => this.#open()),
        actions.add("Previous recording", ["shift+p"], () => this.step(-1), { text: "‹" }),
        actions.add("Next recording", ["shift+n"], () => this.step(1), { text: "›" }),
      ),
      this.#dialog,
    );
    this.#search.addEventListener("input", () => this.#filter());
    this.#search.addEventListener("keydown", (event) => this.#press(event));
  }

  choose(recording) {
    this.name(recording);
    return this.onChoose(recording);
  }

  /** Makes it the current one, and tells nobody. */
  name(recording) {
    this.current = recording;
    this.#name.textContent = recording.name;
    this.#about.textContent = describe(recording);
  }

  step(by) {
    const next = this.recordings[this.recordings.indexOf(this.current) + by];
    if (next) this.choose(next);
  }

  #open() {
    this.#search.value = "";
    this.#dialog.showModal();
    this.#filter();
  }

  #filter() {
    const words = this.#search.value.toLowerCase().split(/\s+/);
    const found = this.recordings.filter(({ name, child, start }) => {
      const text = `${name} ${child ?? ""} ${start ?? ""}`.toLowerCase();
      return words.every((word) => text.includes(word));
    });
    const option = (recording, index) =>
      element(
        "div",
        {
          role: "option",
          id: `choice-${index}`,
          onclick: () => (this.#dialog.close(), this.choose(recording)),
        },
        element("span", {}, recording.name),
        element("span.quiet", {}, describe(recording)),
      );
    fill(this.#list, found.slice(0, SHOWN).map(option));
    this.#more.textContent =
      found.length > SHOWN
        ? `The first ${SHOWN} of ${count(found.length, "recording")}. Type to narrow them down.`
        : count(found.length, "recording");
    this.#activate(0);
  }

  #activate(index) {
    const options = [...this.#list.children];
    this.#active = (index + options.length) % options.length;
    options.forEach((option, at) => (option.ariaSelected = at === this.#active));
    options[this.#active]?.scrollIntoView({ block: "nearest" });
    this.#search.setAttribute("aria-activedescendant", `choice-${this.#active}`);
  }

  #press(event) {
    if (event.key === "Enter") this.#list.children[this.#active]?.click();
    else if (event.key === "ArrowDown") this.#activate(this.#active + 1);
    else if (event.key === "ArrowUp") this.#activate(this.#active - 1);
    else if (event.key === "Escape") this.#dialog.close();
    else return;
    event.preventDefault();
  }
}

function describe({ child, start, duration, cries }) {
  const when = start?.slice(0, 16).replace("T", " ");
  const found = count(cries, "detected cry", "detected cries");
  return [child, when, length(duration), found].filter(Boolean).join(" · ");
}
