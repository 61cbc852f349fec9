// Inner products of rows that are rounded to 16-bit integers, of which one instruction multiplies eight. Four rows make
// a panel, in which they alternate every 16 bytes. A row's unit is the value of one integer step.

/** A row is scaled to this length, so by Cauchy and Schwarz no sum overflows 32 bits. */
export const ROUNDED_LENGTH: f64 = 32000;
/** Adding 1.5 * 2^23 to a small float32 leaves the nearest integer in its low bits. */
export const ROUNDER: f32 = 12582912;

// @ts-expect-error: decorator
@inline function addDot(sum: v128, left: v128, right: v128): v128 {
  return i32x4.add(sum, i32x4.dot_i16x8_s(left, right));
}

/** Adds the totals of two vectors of sums to two neighbouring products, each times the units of its rows. */
// @ts-expect-error: decorator
@inline function addTotals(products: usize, a: v128, b: v128, unit: v128, units: v128): void {
  const halves = i32x4.add(v128.shuffle<i32>(a, b, 0, 4, 1, 5), v128.shuffle<i32>(a, b, 2, 6, 3, 7));
  const totals = f64x2.convert_low_i32x4_s(i32x4.add(halves, v128.shuffle<i64>(halves, halves, 1, 1)));
  v128.store(products, f64x2.add(v128.load(products), f64x2.mul(totals, f64x2.mul(unit, units))));
}

/**
 * Multiplies `two` neighbouring rows by a panel's four, and adds to the float64 products at `upper` and `lower`.
 * `own` and `others` are the addresses of their units. With a ninth sum, V8 would keep one in memory.
 */
// @ts-expect-error: decorator
@inline export function addTile(
  two: usize,
  panel: usize,
  bytes: usize,
  own: usize,
  others: usize,
  upper: usize,
  lower: usize,
): void {
  let a = i32x4.splat(0),
    b = a,
    c = a,
    d = a,
    e = a,
    f = a,
    g = a,
    h = a;
  for (const end = two + bytes; two < end; two += 64, panel += 64) {
    const top = v128.load(two);
    const bottom = v128.load(two, 16);
    a = addDot(a, top, v128.load(panel));
    e = addDot(e, bottom, v128.load(panel));
    b = addDot(b, top, v128.load(panel, 16));
    f = addDot(f, bottom, v128.load(panel, 16));
    c = addDot(c, top, v128.load(panel, 32));
    g = addDot(g, bottom, v128.load(panel, 32));
    d = addDot(d, top, v128.load(panel, 48));
    h = addDot(h, bottom, v128.load(panel, 48));
  }
  addTotals(upper, a, b, v128.load64_splat(own), v128.load(others));
  addTotals(upper + 16, c, d, v128.load64_splat(own), v128.load(others, 16));
  addTotals(lower, e, f, v128.load64_splat(own, 8), v128.load(others));
  addTotals(lower + 16, g, h, v128.load64_splat(own, 8), v128.load(others, 16));
}
