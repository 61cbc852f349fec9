// Inner products and weighted sums of float32 vectors, which are given as tables of addresses.
import { rowAt, sumLanes } from '../statistics/lanes';

/** Sums move to float64 after this much of each vector, which bounds their error and keeps the vectors in cache. */
const RUN_BYTES: usize = 4096;

// @ts-expect-error: decorator
@inline function addProduct(sum: v128, a: v128, b: v128): v128 {
  return f32x4.add(sum, f32x4.mul(a, b));
}

// @ts-expect-error: decorator
@inline function addThree(out: usize, first: v128, second: v128, third: v128): void {
  store<f64>(out, load<f64>(out) + sumLanes<f32>(first));
  store<f64>(out, load<f64>(out, 8) + sumLanes<f32>(second), 8);
  store<f64>(out, load<f64>(out, 16) + sumLanes<f32>(third), 16);
}

/** Three vectors by three: nine sums and their operands fill the registers. */
function addTile(left: usize, right: usize, start: usize, end: usize, out: usize, stride: usize): void {
  const a0 = rowAt(left, 0),
    a1 = rowAt(left, 1),
    a2 = rowAt(left, 2),
    b0 = rowAt(right, 0),
    b1 = rowAt(right, 1),
    b2 = rowAt(right, 2);
  let s00 = f32x4.splat(0),
    s01 = s00,
    s02 = s00,
    s10 = s00,
    s11 = s00,
    s12 = s00,
    s20 = s00,
    s21 = s00,
    s22 = s00;
  for (let at = start; at < end; at += 16) {
    const x = v128.load(b0 + at),
      y = v128.load(b1 + at),
      z = v128.load(b2 + at);
    let a = v128.load(a0 + at);
    s00 = addProduct(s00, a, x);
    s01 = addProduct(s01, a, y);
    s02 = addProduct(s02, a, z);
    a = v128.load(a1 + at);
    s10 = addProduct(s10, a, x);
    s11 = addProduct(s11, a, y);
    s12 = addProduct(s12, a, z);
    a = v128.load(a2 + at);
    s20 = addProduct(s20, a, x);
    s21 = addProduct(s21, a, y);
    s22 = addProduct(s22, a, z);
  }
  addThree(out, s00, s01, s02);
  addThree(out + stride, s10, s11, s12);
  addThree(out + 2 * stride, s20, s21, s22);
}

/**
 * Writes the float64 matrix of left[i] · right[j]. Both counts are multiples of three. Where the tables are one, this
 * is a Gram matrix, and its upper half is copied from the lower.
 */
export function products(left: usize, rows: i32, right: usize, columns: i32, bytes: usize, out: usize): void {
  const stride: usize = 8 * <usize>columns;
  memory.fill(out, 0, stride * <usize>rows);
  for (let start: usize = 0; start < bytes; start += RUN_BYTES) {
    const end = min(start + RUN_BYTES, bytes);
    for (let i: usize = 0; i < <usize>rows; i += 3) {
      for (let j: usize = 0; j < (left == right ? i + 3 : <usize>columns); j += 3) {
        addTile(left + 4 * i, right + 4 * j, start, end, out + i * stride + 8 * j, stride);
      }
    }
  }
  if (left != right) return;
  for (let i: usize = 1; i < <usize>rows; i++) {
    for (let j: usize = 0; j < i; j++) store<f64>(out + j * stride + 8 * i, load<f64>(out + i * stride + 8 * j));
  }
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

/** The squared length of `scale` × `vector` − `otherScale` × `other`. */
export function squaredStep(vector: usize, scale: f32, other: usize, otherScale: f32, bytes: usize): f64 {
  const factor = f32x4.splat(scale);
  const otherFactor = f32x4.splat(otherScale);
  let even = f32x4.splat(0);
  let odd = even;
  for (let at: usize = 0; at < bytes; at += 32) {
    const a = f32x4.sub(f32x4.mul(v128.load(vector + at), factor), f32x4.mul(v128.load(other + at), otherFactor));
    const b = f32x4.sub(
      f32x4.mul(v128.load(vector + at, 16), factor),
      f32x4.mul(v128.load(other + at, 16), otherFactor),
    );
    even = addProduct(even, a, a);
    odd = addProduct(odd, b, b);
  }
  return sumLanes<f32>(f32x4.add(even, odd));
}
