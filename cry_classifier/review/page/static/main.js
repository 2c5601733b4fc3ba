// The page's frame: its four views, their keys, the theme and the help.

import { Actions, keyCap } from "./actions.js";
import { get } from "./api.js";
import { Audit } from "./audit.js";
import { Browse } from "./browse/browse.js";
import { element, fill } from "./dom.js";
import { Figures } from "./figures.js";
import { Label } from "./label.js";
import { stop } from "./sound/player.js";
import { isSaving } from "./trouble.js";

const study = await get("study");
const views = {
  audit: new Audit(study),
  figures: new Figures(study),
  browse: new Browse(study),
  label: new Label(study),
};
const [nav, main, help] = ["nav", "main", "#help"].map((each) => document.querySelector(each));
const everywhere = new Actions();
let view = null;

for (const name of Object.keys(views)) {
  const title = name[0].toUpperCase() + name.slice(1);
  const tab = everywhere.add(title, [`shift+${name[0]}`], () => (location.hash = name), {
    style: "tab",
  });
  tab.dataset.view = name;
  nav.append(tab);
}
document.getElementById("reviewer").textContent = study.reviewer;
document
  .querySelector("header")
  .append(
    everywhere.add("Light or dark", ["shift+t"], switchTheme, { style: "icon", text: "◐" }),
    everywhere.add("All keys", ["?"], showHelp, { style: "icon", text: "?" }),
  );

function showView() {
  const name = Object.hasOwn(views, location.hash.slice(1)) ? location.hash.slice(1) : "audit";
  stop();
  view?.leave();
  view = views[name];
  for (const tab of nav.children) tab.ariaCurrent = tab.dataset.view === name ? "page" : null;
  fill(main, view.node);
  view.enter();
}

function switchTheme() {
  const root = document.documentElement;
  const isDark = getComputedStyle(root).colorScheme === "dark";
  root.dataset.theme = localStorage.theme = isDark ? "light" : "dark";
  view.redraw?.();
}

function showHelp() {
  const listed = [...view.actions.list, ...everywhere.list].filter(({ keys }) => keys.length);
  const rows = listed.map(({ label, keys }) =>
    element("div", {}, element("dt", {}, label), element("dd", {}, keys.map(keyCap))),
  );
  const close = element("button", { onclick: () => help.close() }, "Close");
  fill(
    help,
    element("div.row.apart", {}, element("h2", {}, "Keys"), close),
    element("dl", {}, rows),
  );
  help.showModal();
}

addEventListener("keydown", (event) => {
  if (event.repeat && event.key === "Enter") event.preventDefault(); // It would click again.
  if (!document.querySelector("dialog[open]")) view.actions.press(event) || everywhere.press(event);
});
addEventListener("hashchange", showView);
// Another tab may have moved on in the meantime.
addEventListener("focus", () => isSaving() || view.refresh());
document.addEventListener("visibilitychange", () => document.hidden && stop());
if (localStorage.theme) document.documentElement.dataset.theme = localStorage.theme;
showView();
