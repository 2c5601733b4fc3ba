// What a mouse, a wheel and fingers do on the timeline.

import { clamp, firstIndex } from "../numbers.js";
import { CRIES_TOP, SOUND_TOP } from "./drawing.js";

const SLOP = { mouse: 5, pen: 6, touch: 12 }; // pixels

/** `browse` has the `state`, and is told to `select`, `resize` and `pick`. */
export function followTimeline(canvas, browse) {
  const pointers = new Map();
  let drag = null;
  const secondsIn = (pixels) => (pixels / canvas.clientWidth) * browse.state.view.span;
  const timeAt = (x) =>
    clamp(browse.state.view.start + secondsIn(x), 0, browse.state.view.duration);
  const reach = (event) => secondsIn(SLOP[event.pointerType] ?? SLOP.mouse);
  const isInCries = (event) => event.offsetY >= CRIES_TOP && event.offsetY < SOUND_TOP;

  function cryNear(event) {
    const [time, { cries }] = [timeAt(event.offsetX), browse.state];
    const next = firstIndex(cries, (cry) => cry.end >= time);
    const distance = (cry) => Math.max(cry.start - time, time - cry.end, 0);
    const near = cries
      .slice(Math.max(next - 1, 0), next + 1)
      .filter((cry) => distance(cry) <= reach(event));
    return near.sort((a, b) => distance(a) - distance(b))[0];
  }

  /** What is under the pointer to be stretched, and the end of it that would stay. */
  function edgeNear(event) {
    const [time, cry] = [timeAt(event.offsetX), isInCries(event) && cryNear(event)];
    for (const span of [browse.state.selection, cry && { ...cry, cry }]) {
      // From afar a cry is all edge, and nobody can see what they would do to it.
      if (!span || span.end - span.start < 2 * reach(event)) continue;
      if (Math.abs(time - span.start) <= reach(event)) return { cry: span.cry, anchor: span.end };
      if (Math.abs(time - span.end) <= reach(event)) return { cry: span.cry, anchor: span.start };
    }
    return null;
  }

  const pans = (event) =>
    event.offsetY < CRIES_TOP ||
    event.button === 1 ||
    (event.pointerType === "touch" && !isInCries(event));

  canvas.addEventListener("pointerdown", (event) => {
    if (!browse.state || event.button > 1) return;
    canvas.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, event.offsetX);
    const edge = edgeNear(event);
    drag =
      pointers.size > 1
        ? { pans: true, moved: true }
        : {
            from: event.offsetX,
            pans: !edge && pans(event),
            anchor: timeAt(event.offsetX),
            ...edge,
          };
  });

  canvas.addEventListener("pointermove", (event) => {
    if (!browse.state) return;
    if (!pointers.has(event.pointerId)) {
      canvas.style.cursor = edgeNear(event)
        ? "ew-resize"
        : pans(event)
          ? "grab"
          : cryNear(event)
            ? "pointer"
            : "text";
      return;
    }
    const [before, x, { view }] = [pointers.get(event.pointerId), event.offsetX, browse.state];
    const other = [...pointers].find(([id]) => id !== event.pointerId)?.[1];
    pointers.set(event.pointerId, x);
    drag.moved ||= Math.abs(x - drag.from) > (SLOP[event.pointerType] ?? SLOP.mouse) / 2;
    if (!drag.moved) return;
    if (other !== undefined) {
      const apart = (at) => Math.max(Math.abs(at - other), 20);
      view.zoom(apart(before) / apart(x), timeAt(other), true);
    } else if (drag.pans) {
      view.pan(secondsIn(before - x), true);
    } else {
      const [start, end] = [drag.anchor, timeAt(x)].sort((a, b) => a - b);
      browse.select({ start, end, cry: drag.cry });
    }
  });

  canvas.addEventListener("pointerup", (event) => {
    if (!pointers.delete(event.pointerId)) return;
    if (!drag.moved)
      browse.pick(event.offsetY >= CRIES_TOP && cryNear(event), timeAt(event.offsetX));
    else if (drag.cry) browse.resize(drag.cry, browse.state.selection);
  });

  canvas.addEventListener("pointercancel", (event) => {
    if (pointers.delete(event.pointerId) && drag.cry) browse.select({ ...drag.cry, cry: drag.cry });
  });

  canvas.addEventListener(
    "wheel",
    (event) => {
      if (!browse.state) return;
      event.preventDefault();
      const { deltaX, deltaY, shiftKey, ctrlKey } = event;
      if (shiftKey || Math.abs(deltaX) > Math.abs(deltaY))
        browse.state.view.pan(secondsIn(deltaX || deltaY));
      // A pinch on a touchpad comes as small turns of the wheel with Ctrl.
      else browse.state.view.zoom(Math.exp(deltaY / (ctrlKey ? 100 : 250)), timeAt(event.offsetX));
    },
    { passive: false },
  );
}

export function followOverview(canvas, browse) {
  const centre = (event) => {
    const view = browse.state?.view;
    view?.moveTo((event.offsetX / canvas.clientWidth) * view.duration - view.goal.span / 2);
  };
  canvas.addEventListener(
    "pointerdown",
    (event) => (canvas.setPointerCapture(event.pointerId), centre(event)),
  );
  canvas.addEventListener(
    "pointermove",
    (event) => canvas.hasPointerCapture(event.pointerId) && centre(event),
  );
}
