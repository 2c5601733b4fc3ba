// Each change as the review stores it: a stretch, and all the cries that it holds.

const rounded = (seconds) => Math.round(seconds * 1000) / 1000;

function correction({ start, end }, cries) {
  const pairs = cries.map((cry) => [rounded(cry.start), rounded(cry.end)]);
  return { start: rounded(start), end: rounded(end), cries: pairs.filter(([a, b]) => a < b) };
}

export const overlapping = (span, cries) =>
  cries.filter((cry) => cry.start < span.end && cry.end > span.start);

const around = (spans) => ({
  start: spans.reduce((least, span) => Math.min(least, span.start), Infinity),
  end: spans.reduce((most, span) => Math.max(most, span.end), 0),
});

/** A new cry takes in those that it overlaps. */
export function added(span, cries) {
  const whole = around([span, ...overlapping(span, cries)]);
  return correction(whole, [whole]);
}

export const deleted = (span) => correction(span, []);

export function resized(cry, span, cries) {
  const others = cries.filter((other) => other.start !== cry.start);
  const whole = around([span, ...overlapping(span, others)]);
  return correction(around([cry, whole]), [whole]);
}

/** The cries that are shown there are right, and none is missing. */
export function checked(span, cries) {
  const within = overlapping(span, cries);
  return correction(around([span, ...within]), within);
}
