// An agent's three exponential running means: fast, slow and habit. They are stored as the contrasts that the guard
// reads: `sudden` = fast − habit, `gradual` = slow − habit and `lasting` = slow.
import { sumLanes } from '../statistics/lanes';

/** Added to each value, so that a fading mean never becomes subnormal, which would slow every pass. */
const OFFSET: f32 = 1e-10;

// @ts-expect-error: decorator
@inline function stepAt(latest: usize, factor: v128, gradual: usize, lasting: usize, at: usize): v128 {
  const habit = f32x4.sub(v128.load(lasting + at), v128.load(gradual + at));
  return f32x4.sub(f32x4.mul(v128.load(latest + at), factor), habit);
}

function stepLength(latest: usize, scale: f32, gradual: usize, lasting: usize, bytes: usize): f64 {
  const factor = f32x4.splat(scale);
  let even = f32x4.splat(0);
  let odd = even;
  for (let at: usize = 0; at < bytes; at += 32) {
    const first = stepAt(latest, factor, gradual, lasting, at);
    const second = stepAt(latest, factor, gradual, lasting, at + 16);
    even = f32x4.add(even, f32x4.mul(first, first));
    odd = f32x4.add(odd, f32x4.mul(second, second));
  }
  return sqrt(sumLanes<f32>(f32x4.add(even, odd)));
}

/**
 * Adds `scale` × `latest` to the means, pulled in to at most `longestStep` from the habit. Writes that value's
 * residual from the slow mean to `out`, and returns the residual's squared length.
 */
export function remember(
  latest: usize,
  scale: f32,
  longestStep: f64,
  sudden: usize,
  gradual: usize,
  lasting: usize,
  fastRate: f32,
  slowRate: f32,
  habitRate: f32,
  out: usize,
  bytes: usize,
): f64 {
  const kept = f32x4.splat(<f32>min(1, longestStep / stepLength(latest, scale, gradual, lasting, bytes)));
  const factor = f32x4.splat(scale);
  const offset = f32x4.splat(OFFSET);
  const fastRates = f32x4.splat(fastRate);
  const slowRates = f32x4.splat(slowRate);
  const habitRates = f32x4.splat(habitRate);
  let squares = f32x4.splat(0);
  for (let at: usize = 0; at < bytes; at += 16) {
    const step = f32x4.add(f32x4.mul(stepAt(latest, factor, gradual, lasting, at), kept), offset);
    const habitMove = f32x4.mul(step, habitRates);
    const fast = v128.load(sudden + at);
    const slow = v128.load(gradual + at);
    const residual = f32x4.sub(step, slow);
    const slowMove = f32x4.mul(residual, slowRates);
    v128.store(sudden + at, f32x4.add(fast, f32x4.sub(f32x4.mul(f32x4.sub(step, fast), fastRates), habitMove)));
    v128.store(gradual + at, f32x4.add(slow, f32x4.sub(slowMove, habitMove)));
    v128.store(lasting + at, f32x4.add(v128.load(lasting + at), slowMove));
    v128.store(out + at, residual);
    squares = f32x4.add(squares, f32x4.mul(residual, residual));
  }
  return sumLanes<f32>(squares);
}
