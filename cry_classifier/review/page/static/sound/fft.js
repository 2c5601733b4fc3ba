// The power spectrum of one Hann-windowed frame, by a radix-2 FFT.

export const SIZE = 512;

const table = (length, value) => Float64Array.from({ length }, (_, index) => value(index));
const HANN = table(SIZE, (i) => (2 - 2 * Math.cos((2 * Math.PI * i) / SIZE)) / SIZE);
const COS = table(SIZE / 2, (i) => Math.cos((2 * Math.PI * i) / SIZE));
const SIN = table(SIZE / 2, (i) => -Math.sin((2 * Math.PI * i) / SIZE));
const REVERSED = new Uint16Array(SIZE);
for (let i = 1; i < SIZE; i++) REVERSED[i] = (REVERSED[i >> 1] >> 1) | (i & 1 ? SIZE / 2 : 0);
const [real, imaginary] = [new Float64Array(SIZE), new Float64Array(SIZE)];

/** Adds the power of the frame at `first` to each bin of `power`. A full-scale sine gives 1. */
export function addPower(samples, first, power) {
  for (let i = 0; i < SIZE; i++) real[REVERSED[i]] = (samples[first + i] ?? 0) * HANN[i];
  imaginary.fill(0);
  for (let half = 1; half < SIZE; half *= 2) {
    const step = SIZE / 2 / half;
    for (let group = 0; group < SIZE; group += 2 * half) {
      for (let a = group, b = group + half, turn = 0; a < group + half; a++, b++, turn += step) {
        const x = real[b] * COS[turn] - imaginary[b] * SIN[turn];
        const y = real[b] * SIN[turn] + imaginary[b] * COS[turn];
        real[b] = real[a] - x;
        imaginary[b] = imaginary[a] - y;
        real[a] += x;
        imaginary[a] += y;
      }
    }
  }
  for (let bin = 0; bin <= SIZE / 2; bin++) power[bin] += real[bin] ** 2 + imaginary[bin] ** 2;
}
