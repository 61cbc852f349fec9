// One step of the drift: d = scale × (row − centre). T is the type of the row and the centre.
import { splat, sumLanes } from '../statistics/lanes';
import { deviations } from './whitening';

/** Added to the mean, so that it never becomes subnormal, which would slow every pass. */
const OFFSET: f32 = 1e-15;

/**
 * Writes d to `after`, kept × `meanBefore` + added × d to `meanAfter`, and four float64 to `sums`: d · before, the same
 * and d · d after whitening, and the new mean's square.
 */
export function advanceDrift<T extends number>(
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
  const factor = splat<T>(2 * scale);
  const keep = f32x4.splat(kept);
  const add = f32x4.splat(added);
  const offset = f32x4.splat(OFFSET);
  let lagged = f32x4.splat(0),
    whitenedLagged = lagged,
    whitenedSquares = lagged,
    meanSquares = lagged;
  for (let at: usize = 0; at < bytes; at += 16) {
    const drift = deviations<T>(row, centre, at, factor);
    const earlier = v128.load(before + at);
    const gains = v128.load(gain + at);
    const whitened = f32x4.mul(drift, gains);
    const mean = f32x4.add(f32x4.mul(keep, v128.load(meanBefore + at)), f32x4.add(f32x4.mul(add, drift), offset));
    v128.store(after + at, drift);
    v128.store(meanAfter + at, mean);
    lagged = f32x4.add(lagged, f32x4.mul(drift, earlier));
    whitenedLagged = f32x4.add(whitenedLagged, f32x4.mul(whitened, f32x4.mul(earlier, gains)));
    whitenedSquares = f32x4.add(whitenedSquares, f32x4.mul(whitened, whitened));
    meanSquares = f32x4.add(meanSquares, f32x4.mul(mean, mean));
  }
  store<f64>(sums, sumLanes<f32>(lagged));
  store<f64>(sums, sumLanes<f32>(whitenedLagged), 8);
  store<f64>(sums, sumLanes<f32>(whitenedSquares), 16);
  store<f64>(sums, sumLanes<f32>(meanSquares), 24);
}
