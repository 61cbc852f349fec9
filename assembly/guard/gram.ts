// Gram matrices of rounded vectors. A product errs by about 1e-5 of the two lengths' product.
import { rowAt } from '../statistics/lanes';
import { addTile, ROUNDED_LENGTH, ROUNDER } from '../statistics/rounded-products';

/** This much of each panel is multiplied at a time, which keeps one of them in the first-level cache. */
const RUN_BYTES: usize = 16384;

/** Rounds a float32 vector of `bytes` and of this `length` into a panel. Returns its unit. */
export function pack(vector: usize, length: f64, bytes: usize, to: usize): f64 {
  const scale = <f32>min(ROUNDED_LENGTH / length, f32.MAX_VALUE);
  const factor = f32x4.splat(scale);
  const rounder = f32x4.splat(ROUNDER);
  for (let at = vector; at < vector + bytes; at += 32, to += 64) {
    const low = f32x4.add(f32x4.mul(v128.load(at), factor), rounder);
    const high = f32x4.add(f32x4.mul(v128.load(at, 16), factor), rounder);
    v128.store(to, v128.shuffle<i16>(low, i32x4.shl(high, 16), 0, 9, 2, 11, 4, 13, 6, 15));
  }
  return 1 / <f64>scale;
}

/** Writes the lower half of the Gram matrix of `count` vectors as float64, with rows as long as the panels have vectors. */
export function gram(panels: usize, count: i32, units: usize, bytes: usize, out: usize): void {
  const padded = <usize>((count + 3) & -4);
  memory.fill(out, 0, 8 * padded * padded);
  for (let start: usize = 0; start < 2 * bytes; start += RUN_BYTES) {
    const run = min(RUN_BYTES, 2 * bytes - start);
    for (let row = 0; row < count; row += 2) {
      const two = rowAt(panels, row >> 2) + start + 16 * <usize>(row & 3);
      for (let first = 0; first <= row; first += 4) {
        const upper = out + 8 * (padded * <usize>row + <usize>first);
        const panel = rowAt(panels, first >> 2) + start;
        addTile(two, panel, run, units + 8 * <usize>row, units + 8 * <usize>first, upper, upper + 8 * padded);
      }
    }
  }
}
