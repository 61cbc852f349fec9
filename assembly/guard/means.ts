// An agent's two exponential running means, the slow one and the habit. They are stored as the guard reads them:
// `change` = slow − habit, and `level` = slow.
import { sumLanes } from '../statistics/lanes';

/** Added to each value, so that a fading mean never becomes subnormal, which would slow every pass. */
const OFFSET: f32 = 1e-10;

// @ts-expect-error: decorator
@inline function habitAt(change: usize, level: usize, at: usize): v128 {
  return f32x4.sub(v128.load(level + at), v128.load(change + at));
}

/** Scales `latest` in place. Writes its distance from `previous` to `sums`, and returns its distance from the habit. */
function rescale(
  latest: usize,
  scale: f32,
  previous: usize,
  change: usize,
  level: usize,
  bytes: usize,
  sums: usize,
): f64 {
  const factor = f32x4.splat(scale);
  let fromHabit = f32x4.splat(0);
  let fromPrevious = fromHabit;
  for (let at: usize = 0; at < bytes; at += 16) {
    const value = f32x4.mul(v128.load(latest + at), factor);
    v128.store(latest + at, value);
    const offset = f32x4.sub(value, habitAt(change, level, at));
    const step = f32x4.sub(value, v128.load(previous + at));
    fromHabit = f32x4.add(fromHabit, f32x4.mul(offset, offset));
    fromPrevious = f32x4.add(fromPrevious, f32x4.mul(step, step));
  }
  store<f64>(sums, sqrt(sumLanes<f32>(fromPrevious)));
  return sqrt(sumLanes<f32>(fromHabit));
}

/**
 * Scales `latest` and adds it to the means, pulled in to at most `reach` from the habit. Writes that value's residual
 * from the slow mean to `residual`, and three float64 to `sums`: the length of the step from `previous`, the residual's
 * squared length, and its product with `probe`.
 */
export function remember(
  latest: usize,
  scale: f32,
  previous: usize,
  change: usize,
  level: usize,
  reach: f64,
  slowRate: f32,
  habitRate: f32,
  probe: usize,
  residual: usize,
  bytes: usize,
  sums: usize,
): void {
  const kept = f32x4.splat(<f32>min(1, reach / rescale(latest, scale, previous, change, level, bytes, sums)));
  const least = f32x4.splat(OFFSET);
  const slowRates = f32x4.splat(slowRate);
  const habitRates = f32x4.splat(habitRate);
  let squares = f32x4.splat(0);
  let probed = squares;
  for (let at: usize = 0; at < bytes; at += 16) {
    const changed = v128.load(change + at);
    const slow = v128.load(level + at);
    const offset = f32x4.add(f32x4.mul(f32x4.sub(v128.load(latest + at), f32x4.sub(slow, changed)), kept), least);
    const rest = f32x4.sub(offset, changed);
    const move = f32x4.mul(rest, slowRates);
    v128.store(change + at, f32x4.add(changed, f32x4.sub(move, f32x4.mul(offset, habitRates))));
    v128.store(level + at, f32x4.add(slow, move));
    v128.store(residual + at, rest);
    squares = f32x4.add(squares, f32x4.mul(rest, rest));
    probed = f32x4.add(probed, f32x4.mul(rest, v128.load(probe + at)));
  }
  store<f64>(sums, sumLanes<f32>(squares), 8);
  store<f64>(sums, sumLanes<f32>(probed), 16);
}
