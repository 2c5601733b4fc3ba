// Figures: what the audit says of the detector so far.

import { Actions } from "./actions.js";
import { get, latestOnly } from "./api.js";
import { element, fill, svg, table } from "./dom.js";
import { count, length } from "./numbers.js";
import { sweepChart } from "./sweep.js";

const AGREEMENT = {
  precision: ["Precision", "Detections that are right"],
  recall: ["Recall", "Crying that is detected"],
  f1: ["F1", "The two, weighed equally"],
  kappa: ["Kappa", "Agreement beyond chance"],
};

const ratio = (value) => value?.toFixed(2) ?? "–";
const minutes = (value) => value.toFixed(value < 100 ? 1 : 0);
const interval = ({ low, high }, write) => `${write(low)} to ${write(high)}`;
const withInterval = (estimate, write) =>
  estimate
    ? [write(estimate.value), " ", element("span.quiet", {}, `(${interval(estimate, write)})`)]
    : "–";
const card = (title, note, ...content) =>
  element("div.card", {}, element("h2", {}, title), element("p.quiet.note", {}, note), content);

export class Figures {
  actions = new Actions();
  node = element("section.figures", {}, element("p.quiet.late", {}, "Working out the figures…"));
  #load = latestOnly(() => get("figures"));

  enter() {
    this.refresh();
  }

  leave() {}

  async refresh() {
    const figures = await this.#load();
    if (!figures) return;
    const { verdicts, unsure, recordings, recorded_minutes, cry_minutes, sweep } = figures;
    const basis =
      `From ${count(verdicts, "verdict")}${unsure ? `, leaving out ${unsure} unsure,` : ""} on ` +
      `${count(recordings, "recording")} of ${length(60 * recorded_minutes)} in all. Agreement is by the second, and intervals are 95%.`;
    fill(
      this.node,
      element(
        "div",
        {},
        element("h1", {}, "How well the detector does here"),
        element("p.quiet", {}, basis),
      ),
      cautions(figures).map((text) => element("p.card.caution", {}, text)),
      cry_minutes
        ? element(
            "div.tiles",
            {},
            Object.keys(AGREEMENT).map((name) => tile(name, figures[name])),
          )
        : tooFew(),
      element(
        "div.pair",
        {},
        sweep.length > 0 && thresholds(figures),
        element("div.stack", {}, cry_minutes && crying(figures), reviewers(figures.reviewers)),
      ),
      children(figures.children),
    );
  }
}

const tooFew = () =>
  element(
    "p.card.too-few",
    {},
    "There are too few verdicts for figures yet. ",
    element("a", { href: "#audit" }, "Go on with the audit"),
    ", and they will appear here.",
  );

function cautions({
  recordings_waiting: waiting,
  recordings_learned_from: learned,
  held_out: heldOut,
}) {
  const others = Object.entries(heldOut ?? {}).map(([name, each]) => [
    ` ${AGREEMENT[name][0]} `,
    withInterval(each, ratio),
    ".",
  ]);
  return [
    waiting &&
      `Left out until the audit has caught up: ${count(waiting, "recording")} added since it began.`,
    learned && [
      `The model learned from ${count(learned, "recording")} here, so these figures flatter it.`,
      heldOut && [" On the others:", others],
    ],
  ].filter(Boolean);
}

/** An estimate and its interval, on a line from 0 to `top`. */
function gauge({ value, low, high }, top) {
  const x = (at) => `${(100 * Math.max(at, 0)) / top}%`;
  const line = (name, from, to) =>
    svg("line", { class: name, x1: x(from), x2: x(to), y1: 7, y2: 7 });
  const dot = svg("circle", { cx: x(value), cy: 7, r: 5 });
  return svg(
    "svg",
    { class: "gauge", "aria-hidden": "true" },
    line("track", 0, top),
    line("range", low, high),
    dot,
  );
}

function tile(name, estimate) {
  const [title, meaning] = AGREEMENT[name];
  return element(
    `div.card.tile.${name}`,
    {},
    element("h2", {}, title),
    element(
      "p",
      {},
      element("strong", {}, ratio(estimate?.value)),
      element("span.quiet", {}, estimate ? interval(estimate, ratio) : "nothing to measure"),
    ),
    estimate && gauge(estimate, 1),
    element("p.quiet.note", {}, meaning),
  );
}

function thresholds({ sweep, provenance: { rules } }) {
  const weak = rules.weak_gap
    ? " The figures above also count weak cries beside sure ones, which --threshold leaves out."
    : "";
  return card(
    "Other thresholds",
    `Estimated from the same verdicts.${weak}`,
    sweepChart(sweep, rules.threshold),
  );
}

const crying = ({
  cry_minutes: corrected,
  detected_minutes: detected,
  minutes_with_crying: whole,
}) =>
  card(
    "Minutes of crying",
    "The detector's, less its false alarms and with its misses.",
    element(
      "p",
      {},
      element("strong", {}, minutes(corrected.value)),
      element("span.quiet", {}, interval(corrected, minutes)),
    ),
    element("p.row.apart", {}, "As detected", element("span", {}, minutes(detected))),
    element(
      "p.row.apart",
      {},
      "Counting any second with a cry",
      element("span", {}, withInterval(whole, minutes)),
    ),
  );

function reviewers(pairs) {
  if (!pairs.length) {
    return card("Between reviewers", [
      "Anyone who starts with another ",
      element("code", {}, "--reviewer"),
      " name hears the same windows. Your agreement then appears here.",
    ]);
  }
  const row = ({ reviewers: names, windows, same, kappa }) => [
    names.join(" and "),
    windows,
    `${Math.round(100 * same)}%`,
    withInterval(kappa, ratio),
  ];
  return card(
    "Between reviewers",
    "On the windows of which both were sure.",
    table(["Reviewers", "Windows", "Same", "Kappa"], pairs.map(row)),
  );
}

function children(all) {
  const top = Math.max(...all.map(({ cry_minutes }) => cry_minutes?.high ?? 0)) || 1;
  const row = ({ child, verdicts, recorded_minutes, detected_minutes, cry_minutes }) => [
    child ?? "unnamed",
    verdicts,
    length(60 * recorded_minutes),
    minutes(detected_minutes),
    withInterval(cry_minutes, minutes),
    cry_minutes && gauge(cry_minutes, top),
  ];
  const header = [
    "Child",
    "Verdicts",
    "Recorded",
    "Detected",
    "Corrected",
    element("span.unseen", {}, "Interval"),
  ];
  return all.length > 1 && card("By child", "Minutes of crying.", table(header, all.map(row)));
}
