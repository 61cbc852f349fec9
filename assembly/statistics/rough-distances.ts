// Rough distances between all rows, from the products of rows that are centred and rounded. Each row has its own unit,
// so a far row does not blur the others.
import { directMedian } from '../../build/networks';
import { addRun, pairAt } from './distances';
import { wereFinite } from './finite-check';
import { paddedBytes, rowAt, splat } from './lanes';
import { addTile, ROUNDED_LENGTH, ROUNDER } from './rounded-products';

/** Rounding moves a run of this many columns by at most 2.5e-4 of its length. */
const RUN_COLUMNS = 256;
const PANEL_BYTES = <usize>RUN_COLUMNS * 2 * 4;

/** The centre is the median of a few rows. A poor one costs only precision. */
const SAMPLE_ROWS = 5;
const SAMPLE = memory.data(4 * SAMPLE_ROWS, 4);
const CENTRE = memory.data(8 * RUN_COLUMNS, 64);

// @ts-expect-error: decorator
@inline function roundedRow(panels: usize, row: i32): usize {
  return panels + <usize>(row >> 2) * PANEL_BYTES + <usize>(row & 3) * 16;
}

// @ts-expect-error: decorator
@inline function roundFour<T extends number>(values: usize, centre: usize, scale: v128, rounder: v128): v128 {
  let scaled = v128.mul<T>(v128.sub<T>(v128.load(values), v128.load(centre)), scale);
  if (sizeof<T>() == 8) {
    const upper = f64x2.mul(f64x2.sub(v128.load(values, 16), v128.load(centre, 16)), scale);
    scaled = v128.shuffle<f64>(f32x4.demote_f64x2_zero(scaled), f32x4.demote_f64x2_zero(upper), 0, 2);
  }
  return i32x4.sub(f32x4.add(scaled, rounder), rounder);
}

function roundRow<T extends number>(values: usize, bytes: usize, scale: f64, rounder: f32, out: usize): void {
  const scales = splat<T>(scale);
  const rounders = f32x4.splat(rounder);
  const four = <usize>4 * sizeof<T>();
  for (let centre = CENTRE; centre < CENTRE + bytes; centre += 2 * four, values += 2 * four, out += 64) {
    const left = roundFour<T>(values, centre, scales, rounders);
    v128.store(out, i16x8.narrow_i32x4_s(left, roundFour<T>(values + four, centre + four, scales, rounders)));
  }
}

/** Multiplies two rows by each row up to them, a panel at a time. */
function multiplyTwo(panels: usize, bytes: usize, units: usize, row: i32, upper: usize, lower: usize): void {
  const two = roundedRow(panels, row);
  for (let first = 0; first <= row; first += 4, upper += 32, lower += 32) {
    addTile(two, roundedRow(panels, first), bytes, units + <usize>row * 8, units + <usize>first * 8, upper, lower);
  }
}

/**
 * Adds to the diagonal of a matrix of pairs and the part below it. A run whose squares sum to less than `smallest` is
 * scaled as if they came to that. `work` holds 520 bytes a row, for three rows more than there are.
 */
export function addRoughProducts<T extends number>(
  table: usize,
  count: i32,
  columns: i32,
  smallest: f64,
  products: usize,
  work: usize,
): void {
  const padded = <usize>((count + 3) & -4);
  const units = work + (padded >> 2) * PANEL_BYTES;
  for (let i = 0; i < SAMPLE_ROWS; i++) {
    store<usize>(SAMPLE + <usize>i * 4, rowAt(table, ((2 * i + 1) * count) / (2 * SAMPLE_ROWS)));
  }
  for (let column = 0; column < columns; column += RUN_COLUMNS) {
    const start = <usize>column * sizeof<T>();
    const bytes = paddedBytes<T>(min(RUN_COLUMNS, columns - column));
    directMedian<T>(SAMPLE_ROWS, SAMPLE, start, start + bytes, CENTRE);
    // The rows that fill up the last panel keep a unit of zero, so they add nothing.
    memory.fill(units, 0, padded * 8);
    addRun<T>(table, count, start, bytes, CENTRE, units);
    for (let row = 0, unit = units; row < count; row++, unit += 8) {
      store<f64>(unit, sqrt(max(load<f64>(unit), smallest)) / ROUNDED_LENGTH);
      roundRow<T>(rowAt(table, row) + start, bytes, 1 / load<f64>(unit), ROUNDER, roundedRow(work, row));
    }
    for (let row = 0; row < count; row += 2) {
      const upper = pairAt(products, count, row, 0);
      multiplyTwo(work, (bytes / sizeof<T>()) * 8, units, row, upper, pairAt(products, count, row + 1, 0));
    }
  }
  // Clears the check. A value that is not finite shows on the diagonal.
  wereFinite<T>();
}

/** Turns such products into the squared distances that `addPairDistances` would estimate. */
export function productsToDistances(products: usize, count: i32): void {
  const diagonal = paddedBytes<f64>(count) + 8;
  for (let row = count - 1; row >= 0; row--) {
    const own = products + <usize>row * diagonal;
    for (let at = own - <usize>row * 8, other = products; at < own; at += 8, other += diagonal) {
      store<f64>(at, abs(load<f64>(own) + load<f64>(other) - 2 * load<f64>(at)));
    }
    store<f64>(own, 0);
  }
}
