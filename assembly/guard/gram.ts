// Gram matrices in 16-bit integers, of which one instruction multiplies eight. Each vector is scaled to one length, so
// by Cauchy and Schwarz no sum overflows 32 bits, and a product errs by about 1e-5 of the two lengths' product.
// Three vectors make a panel, in which they alternate every 16 bytes, so that a tile reads two streams and not six.
import { rowAt } from '../statistics/lanes';

const PACKED_LENGTH: f64 = 32000;
/** Adding this rounds a float32 to a whole number, whose two's complement is then in the low bits. */
const ROUNDER: f32 = 12582912;
/** A tile's sums are added up after this much of each panel, which keeps the panels in cache. */
const RUN_BYTES: usize = 24576;

/** Packs a float32 vector of `bytes` and of this `length` into a panel. Returns the value of one integer step. */
export function pack(vector: usize, length: f64, bytes: usize, to: usize): f64 {
  const scale = <f32>min(PACKED_LENGTH / length, f32.MAX_VALUE);
  const factor = f32x4.splat(scale);
  const rounder = f32x4.splat(ROUNDER);
  for (let at = vector; at < vector + bytes; at += 32, to += 48) {
    const low = f32x4.add(f32x4.mul(v128.load(at), factor), rounder);
    const high = f32x4.add(f32x4.mul(v128.load(at, 16), factor), rounder);
    v128.store(to, v128.shuffle<i16>(low, i32x4.shl(high, 16), 0, 9, 2, 11, 4, 13, 6, 15));
  }
  return 1 / <f64>scale;
}

// @ts-expect-error: decorator
@inline function addProduct(sum: v128, a: v128, b: v128): v128 {
  return i32x4.add(sum, i32x4.dot_i16x8_s(a, b));
}

// @ts-expect-error: decorator
@inline function addLanes(out: usize, sums: v128): void {
  const pairs = i32x4.add(sums, v128.shuffle<i32>(sums, sums, 2, 3, 0, 1));
  store<f64>(out, load<f64>(out) + <f64>(i32x4.extract_lane(pairs, 0) + i32x4.extract_lane(pairs, 1)));
}

// @ts-expect-error: decorator
@inline function addThree(out: usize, first: v128, second: v128, third: v128): void {
  addLanes(out, first);
  addLanes(out + 8, second);
  addLanes(out + 16, third);
}

/** One panel by another: nine sums and their operands fill the registers. */
function addTile(left: usize, right: usize, bytes: usize, out: usize, stride: usize): void {
  let s00 = i32x4.splat(0),
    s01 = s00,
    s02 = s00,
    s10 = s00,
    s11 = s00,
    s12 = s00,
    s20 = s00,
    s21 = s00,
    s22 = s00;
  for (const end = left + bytes; left < end; left += 48, right += 48) {
    const x = v128.load(right),
      y = v128.load(right, 16),
      z = v128.load(right, 32);
    let a = v128.load(left);
    s00 = addProduct(s00, a, x);
    s01 = addProduct(s01, a, y);
    s02 = addProduct(s02, a, z);
    a = v128.load(left, 16);
    s10 = addProduct(s10, a, x);
    s11 = addProduct(s11, a, y);
    s12 = addProduct(s12, a, z);
    a = v128.load(left, 32);
    s20 = addProduct(s20, a, x);
    s21 = addProduct(s21, a, y);
    s22 = addProduct(s22, a, z);
  }
  addThree(out, s00, s01, s02);
  addThree(out + stride, s10, s11, s12);
  addThree(out + 2 * stride, s20, s21, s22);
}

/** Writes the lower half of the Gram matrix of the panels in `table`, as float64. */
export function gram(table: usize, panels: i32, bytes: usize, out: usize): void {
  const stride: usize = 24 * <usize>panels;
  const panelBytes: usize = 3 * (bytes >> 1);
  memory.fill(out, 0, 3 * stride * <usize>panels);
  for (let start: usize = 0; start < panelBytes; start += RUN_BYTES) {
    const run = min(RUN_BYTES, panelBytes - start);
    for (let i = 0; i < panels; i++) {
      for (let j = 0; j <= i; j++) {
        addTile(
          rowAt(table, i) + start,
          rowAt(table, j) + start,
          run,
          out + 3 * stride * <usize>i + 24 * <usize>j,
          stride,
        );
      }
    }
  }
}
