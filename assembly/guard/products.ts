// Inner products and weighted sums of float32 vectors.
import { rowAt, sumLanes } from '../statistics/lanes';

// @ts-expect-error: decorator
@inline function addProduct(sum: v128, a: v128, b: v128): v128 {
  return f32x4.add(sum, f32x4.mul(a, b));
}

export function dot(a: usize, b: usize, bytes: usize): f64 {
  let s0 = f32x4.splat(0),
    s1 = s0,
    s2 = s0,
    s3 = s0;
  for (const end = a + bytes; a < end; a += 64, b += 64) {
    s0 = addProduct(s0, v128.load(a), v128.load(b));
    s1 = addProduct(s1, v128.load(a, 16), v128.load(b, 16));
    s2 = addProduct(s2, v128.load(a, 32), v128.load(b, 32));
    s3 = addProduct(s3, v128.load(a, 48), v128.load(b, 48));
  }
  return sumLanes<f32>(f32x4.add(f32x4.add(s0, s1), f32x4.add(s2, s3)));
}

/** Writes the weighted sum to `target`, which may be one of the vectors, and returns its squared length. */
export function combine(target: usize, table: usize, weights: usize, count: i32, bytes: usize): f64 {
  let squares = f32x4.splat(0);
  for (let at: usize = 0; at < bytes; at += 64) {
    let a = f32x4.splat(0),
      b = a,
      c = a,
      d = a;
    for (let i = 0; i < count; i++) {
      const values = rowAt(table, i) + at;
      const weight = v128.load32_splat(weights + 4 * <usize>i);
      a = addProduct(a, weight, v128.load(values));
      b = addProduct(b, weight, v128.load(values, 16));
      c = addProduct(c, weight, v128.load(values, 32));
      d = addProduct(d, weight, v128.load(values, 48));
    }
    v128.store(target + at, a);
    v128.store(target + at, b, 16);
    v128.store(target + at, c, 32);
    v128.store(target + at, d, 48);
    squares = f32x4.add(squares, f32x4.add(addProduct(f32x4.mul(a, a), b, b), addProduct(f32x4.mul(c, c), d, d)));
  }
  return sumLanes<f32>(squares);
}
