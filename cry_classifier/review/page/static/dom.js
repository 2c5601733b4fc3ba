// Building elements. Strings become text nodes, so no name is ever read as markup.

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) node.setAttribute(name, value === true ? "" : value);
  }
  return fill(node, children);
}

/** Replaces a node's children. False and null stand for nothing. */
export function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter((c) => c !== false && c != null));
  return node;
}

/** As in `element("p.note.quiet", {id: "a"}, "text")`. */
export function element(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  if (classes.length) node.classList.add(...classes);
  return filled(node, attributes, children);
}

export function svg(tag, attributes = {}, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** The first cell of each row is its name. */
export function table(header, rows) {
  const row = ([name, ...cells]) =>
    element(
      "tr",
      {},
      element("th", { scope: "row" }, name),
      cells.map((c) => element("td", {}, c)),
    );
  const head = element(
    "tr",
    {},
    header.map((name) => element("th", { scope: "col" }, name)),
  );
  const whole = element(
    "table",
    {},
    element("thead", {}, head),
    element("tbody", {}, rows.map(row)),
  );
  return element("div.scrolls", { tabindex: 0 }, whole);
}

/** Clears a canvas, at the screen's resolution, and returns a pen that draws in CSS pixels. */
export function penFor(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  for (const [side, size] of Object.entries({ width, height })) {
    const pixels = Math.round(size * devicePixelRatio);
    if (canvas[side] !== pixels) canvas[side] = pixels;
  }
  const pen = canvas.getContext("2d");
  pen.reset();
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "11px system-ui, sans-serif";
  return { pen, width, height };
}

/** Tells those who use a screen reader what has happened. */
export function announce(text) {
  document.getElementById("announcer").textContent = text;
}
