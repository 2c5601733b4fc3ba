// The chart of precision, recall and F1 against the threshold.

import { element, svg, table } from "./dom.js";

const [WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [460, 270, 34, 12, 22, 38];
const SERIES = { precision: "Precision", recall: "Recall", f1: "F1" };
const x = (threshold) => LEFT + threshold * (WIDTH - LEFT - RIGHT);
const y = (figure) => HEIGHT - BOTTOM - figure * (HEIGHT - TOP - BOTTOM);
const text = (words, atX, atY, anchor = "middle") =>
  svg("text", { x: atX, y: atY, "text-anchor": anchor }, words);

export function sweepChart(points, inUse) {
  const grid = [0, 0.2, 0.4, 0.6, 0.8, 1].map((at) => [
    svg("line", { class: "grid", x1: x(0), x2: x(1), y1: y(at), y2: y(at) }),
    text(at, LEFT - 8, y(at) + 4, "end"),
    text(at, x(at), y(0) + 17),
  ]);
  const chart = svg(
    "svg",
    {
      class: "sweep",
      viewBox: `0 0 ${WIDTH} ${HEIGHT}`,
      role: "img",
      "aria-label": "Precision, recall and F1 by threshold",
    },
    grid,
    text("Threshold", x(0.5), HEIGHT - 3),
    svg("line", { class: "in-use", x1: x(inUse), x2: x(inUse), y1: y(0), y2: TOP - 6 }),
    text("in use", x(inUse), TOP - 11, inUse > 0.95 ? "end" : "middle"),
    Object.keys(SERIES).map((name) =>
      curve(
        name,
        points.filter((point) => point[name] !== null),
      ),
    ),
  );
  const legend = Object.entries(SERIES).map(([name, title]) =>
    element(`span.key.${name}`, {}, title),
  );
  const rows = points.map((point) =>
    ["threshold", ...Object.keys(SERIES)].map((name) => point[name]?.toFixed(2) ?? "–"),
  );
  const numbers = element(
    "details",
    {},
    element("summary", {}, "As a table"),
    table(["Threshold", ...Object.values(SERIES)], rows),
  );
  return [chart, element("div.row.legend.centred", {}, legend), numbers];
}

function curve(name, points) {
  const dot = (point) =>
    svg(
      "circle",
      { cx: x(point.threshold), cy: y(point[name]), r: 3 },
      svg("title", {}, `${SERIES[name]} ${point[name].toFixed(2)} at ${point.threshold}`),
    );
  const line = svg("polyline", {
    points: points.map((point) => `${x(point.threshold)},${y(point[name])}`).join(" "),
  });
  return svg("g", { class: name }, line, points.map(dot));
}
