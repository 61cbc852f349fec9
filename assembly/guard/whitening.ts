// Diagonal whitening: z = gain × scale × (proposal − centre). T is the type of the proposals.
import { splat, sumLanes } from '../statistics/lanes';

/** Added to each square, so that a fading variance never becomes subnormal, which would slow every pass. */
const LEAST_SQUARE: f32 = 1e-30;

export function allFinite<T extends number>(row: usize, bytes: usize): bool {
  let flags = i32x4.splat(0);
  for (let at = row; at < row + bytes; at += 32) {
    const first = v128.load(at);
    const second = v128.load(at, 16);
    // x − x has no bit set unless x is infinite or NaN.
    flags = v128.or(flags, v128.or(v128.sub<T>(first, first), v128.sub<T>(second, second)));
  }
  return !v128.any_true(flags);
}

/** A difference of halves cannot overflow. `factor` is twice the scale. */
// @ts-expect-error: decorator
@inline function scaled<T extends number>(row: usize, centre: usize, factor: v128): v128 {
  const half = splat<T>(0.5);
  return v128.mul<T>(v128.sub<T>(v128.mul<T>(v128.load(row), half), v128.mul<T>(v128.load(centre), half)), factor);
}

/** Four scaled deviations as float32. `at` is their offset in a float32 vector. */
// @ts-expect-error: decorator
@inline export function deviations<T extends number>(row: usize, centre: usize, at: usize, factor: v128): v128 {
  if (sizeof<T>() == 4) return scaled<T>(row + at, centre + at, factor);
  const low = f32x4.demote_f64x2_zero(scaled<T>(row + 2 * at, centre + 2 * at, factor));
  const high = f32x4.demote_f64x2_zero(scaled<T>(row + 2 * at + 16, centre + 2 * at + 16, factor));
  return v128.shuffle<f32>(low, high, 0, 1, 4, 5);
}

export function whitenedSquares<T extends number>(
  row: usize,
  centre: usize,
  scale: f64,
  gain: usize,
  bytes: usize,
): f64 {
  const factor = splat<T>(2 * scale);
  let even = f32x4.splat(0);
  let odd = even;
  for (let at: usize = 0; at < bytes; at += 32) {
    const first = f32x4.mul(deviations<T>(row, centre, at, factor), v128.load(gain + at));
    const second = f32x4.mul(deviations<T>(row, centre, at + 16, factor), v128.load(gain + at, 16));
    even = f32x4.add(even, f32x4.mul(first, first));
    odd = f32x4.add(odd, f32x4.mul(second, second));
  }
  return sumLanes<f32>(f32x4.add(even, odd));
}

/** Writes z to `out`, moves `variance` towards the squared deviations at `rate`, and returns z · z. */
export function whiten<T extends number>(
  row: usize,
  centre: usize,
  scale: f64,
  gain: usize,
  variance: usize,
  rate: f32,
  out: usize,
  bytes: usize,
): f64 {
  const factor = splat<T>(2 * scale);
  const rates = f32x4.splat(rate);
  const least = f32x4.splat(LEAST_SQUARE);
  let squares = f32x4.splat(0);
  for (let at: usize = 0; at < bytes; at += 16) {
    const deviation = deviations<T>(row, centre, at, factor);
    const before = v128.load(variance + at);
    const change = f32x4.sub(f32x4.add(f32x4.mul(deviation, deviation), least), before);
    v128.store(variance + at, f32x4.add(before, f32x4.mul(rates, change)));
    const z = f32x4.mul(deviation, v128.load(gain + at));
    v128.store(out + at, z);
    squares = f32x4.add(squares, f32x4.mul(z, z));
  }
  return sumLanes<f32>(squares);
}

/** Copies the values above `least` to `out` as float64, and returns their number. */
export function positiveValues(values: usize, count: i32, least: f32, out: usize): i32 {
  let found = 0;
  for (let k = 0; k < count; k++) {
    const value = load<f32>(values + 4 * <usize>k);
    store<f64>(out + 8 * <usize>found, value);
    found += i32(value > least);
  }
  return found;
}

/** Replaces each variance v by sqrt(floor / (v + floor)), which is at most one. */
export function inverseDeviations(variances: usize, floor: f32, bytes: usize): void {
  const floors = f32x4.splat(floor);
  for (let at = variances; at < variances + bytes; at += 16) {
    v128.store(at, f32x4.sqrt(f32x4.div(floors, f32x4.add(v128.load(at), floors))));
  }
}
