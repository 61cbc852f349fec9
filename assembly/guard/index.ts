// Exports cannot be generic, so a kernel that reads proposals takes `wide`: true for float64, false for float32.
// Everything that the guard remembers is float32. `bytes` is the size of such a vector, padded to 16 values.
import * as drift from './drift';
import * as whitening from './whitening';

export { gram, pack } from './gram';
export { remember } from './means';
export { combine, dot } from './products';
export { inverseDeviations, positiveValues } from './whitening';
export { hashWords } from './words';

export function allFinite(wide: bool, row: usize, bytes: usize): bool {
  return wide ? whitening.allFinite<f64>(row, 2 * bytes) : whitening.allFinite<f32>(row, bytes);
}

export function whitenedSquares(wide: bool, row: usize, centre: usize, scale: f64, gain: usize, bytes: usize): f64 {
  return wide
    ? whitening.whitenedSquares<f64>(row, centre, scale, gain, bytes)
    : whitening.whitenedSquares<f32>(row, centre, scale, gain, bytes);
}

export function whiten(
  wide: bool,
  row: usize,
  centre: usize,
  scale: f64,
  gain: usize,
  variance: usize,
  rate: f32,
  out: usize,
  bytes: usize,
): f64 {
  return wide
    ? whitening.whiten<f64>(row, centre, scale, gain, variance, rate, out, bytes)
    : whitening.whiten<f32>(row, centre, scale, gain, variance, rate, out, bytes);
}

export function advanceDrift(
  wide: bool,
  row: usize,
  centre: usize,
  scale: f64,
  gain: usize,
  before: usize,
  after: usize,
  meanBefore: usize,
  meanAfter: usize,
  kept: f32,
  added: f32,
  bytes: usize,
  sums: usize,
): void {
  if (wide)
    drift.advanceDrift<f64>(row, centre, scale, gain, before, after, meanBefore, meanAfter, kept, added, bytes, sums);
  else
    drift.advanceDrift<f32>(row, centre, scale, gain, before, after, meanBefore, meanAfter, kept, added, bytes, sums);
}
