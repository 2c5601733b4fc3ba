// Numbers and times, as the page writes them.

export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

export const count = (number, one, many = `${one}s`) =>
  `${number.toLocaleString("en")} ${number === 1 ? one : many}`;

/** Seconds into a recording, as 1:02:03.4. */
export function timecode(seconds, decimals = 0) {
  const rounded = Number(Math.max(seconds, 0).toFixed(decimals));
  const [hours, minutes] = [Math.floor(rounded / 3600), Math.floor(rounded / 60) % 60];
  const rest = (rounded % 60).toFixed(decimals).padStart(decimals ? 3 + decimals : 2, "0");
  return `${hours ? `${hours}:${String(minutes).padStart(2, "0")}` : minutes}:${rest}`;
}

export function length(seconds) {
  if (seconds < 60) return `${Number(seconds.toFixed(seconds < 10 ? 2 : 0))} s`;
  if (seconds < 600) return `${(seconds / 60).toFixed(1)} min`;
  return seconds < 5400 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

/** The value that `share` of the sorted `values` lie below. */
export const quantile = (values, share) => values[Math.floor(share * (values.length - 1))];

/** The first index at which `test` holds, where it holds for all that follow. */
export function firstIndex(items, test) {
  let [low, high] = [0, items.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (test(items[middle])) high = middle;
    else low = middle + 1;
  }
  return low;
}
