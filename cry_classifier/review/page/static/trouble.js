// The banner that says what went wrong, and saving, which waits until it has worked.

import { Refusal, post } from "./api.js";
import { element, fill } from "./dom.js";

const banner = document.getElementById("trouble");
const status = document.getElementById("saved");
let unsaved = 0;
let lastQuestion = Promise.resolve();

/** Shows a message, after any before it, and resolves to the name of the button that is chosen. */
function ask(title, message, choices) {
  const asked = (resolve) => {
    const buttons = choices.map((choice) =>
      element("button", { onclick: () => banner.close(choice) }, choice),
    );
    fill(
      banner,
      element("h2", { id: "trouble-title" }, title),
      element("p", {}, message),
      element("div.row", {}, buttons),
    );
    banner.returnValue = "";
    banner.onclose = () => resolve(banner.returnValue);
    banner.showModal();
  };
  return (lastQuestion = lastQuestion.then(() => new Promise(asked)));
}

export function complain(error) {
  if (!banner.open) ask("That did not work", error.message, ["Close"]);
}

export const isSaving = () => unsaved > 0;

/**
 * Resolves to the server's answer, and the entry's id, once the entry is on the disk, or to null
 * if it is given up. The id stays the same, so a retry after a lost answer adds nothing.
 */
export async function save(path, entry) {
  const id = crypto.randomUUID().replaceAll("-", "").slice(-12);
  unsaved += 1;
  try {
    for (;;) {
      try {
        const answer = await post(path, { ...entry, id });
        show("saved", "Saved");
        return { ...answer, id };
      } catch (error) {
        show("failed", "Not saved");
        const choices = error instanceof Refusal ? ["Close"] : ["Try again", "Leave it unsaved"];
        const message = `${error.message} All that you did before this is saved.`;
        if ((await ask("This was not saved", message, choices)) !== "Try again") return null;
      }
    }
  } finally {
    unsaved -= 1;
  }
}

function show(state, text) {
  status.dataset.state = state;
  status.textContent = text;
}

addEventListener("beforeunload", (event) => isSaving() && event.preventDefault());
addEventListener("unhandledrejection", (event) => complain(event.reason));
