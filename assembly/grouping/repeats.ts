// A broadcast is logged once per recipient, so most rows of a log repeat the row before them.
import { Broadcast, Columns, Direct, idAt, hasRecipient, keep, payloadAt, perRecipient } from './batch';

const BLOCK_ROWS: u32 = 16;

/** Zero when the 64 bytes at `at` all repeat `pattern`. */
// @ts-expect-error: decorator
@inline function departure(at: usize, pattern: v128): v128 {
  const low = v128.or(v128.xor(v128.load(at), pattern), v128.xor(v128.load(at, 16), pattern));
  return v128.or(low, v128.or(v128.xor(v128.load(at, 32), pattern), v128.xor(v128.load(at, 48), pattern)));
}

/** The first row from `row` on whose block is not one long copy of the row before it. */
// @ts-expect-error: decorator
@inline function skipRun(rows: Columns, row: u32, count: u32, wide: bool): u32 {
  const senders = rows.sender;
  const slots = rows.slot;
  const recipients = rows.recipient;
  const payloads = rows.payload;
  const sender = i32x4.splat(idAt(senders, row - 1));
  const slot = i32x4.splat(idAt(slots, row - 1));
  const recipient = i32x4.splat(wide ? idAt(recipients, row - 1) : 0);
  const payload = i64x2.splat(payloadAt(payloads, row - 1));
  let changed: bool;
  do {
    let ids = v128.or(departure(senders + (row << 2), sender), departure(slots + (row << 2), slot));
    if (wide) ids = v128.or(ids, departure(recipients + (row << 2), recipient));
    const at = payloads + (row << 3);
    changed = v128.any_true(v128.or(ids, v128.or(departure(at, payload), departure(at + 64, payload))));
  } while (!changed && (row += BLOCK_ROWS) < count);
  return row;
}

// @ts-expect-error: decorator
@inline function idChanges(column: usize, before: u32): v128 {
  const at = column + (before << 2);
  return v128.xor(v128.load(at), v128.load(at, 4));
}

/** A bit for each of the four rows after `before`, set where the row equals the one before it. */
// @ts-expect-error: decorator
@inline function repeated(rows: Columns, before: u32, wide: bool): u32 {
  const at = rows.payload + (before << 3);
  const first = v128.xor(v128.load(at), v128.load(at, 8));
  const second = v128.xor(v128.load(at, 16), v128.load(at, 24));
  let changes = v128.or(i32x4.shuffle(first, second, 0, 2, 4, 6), i32x4.shuffle(first, second, 1, 3, 5, 7));
  changes = v128.or(changes, v128.or(idChanges(rows.sender, before), idChanges(rows.slot, before)));
  if (wide) changes = v128.or(changes, idChanges(rows.recipient, before));
  return i32x4.bitmask(i32x4.eq(changes, i32x4.splat(0)));
}

function dropRepeatsOf<Key>(rows: Columns, count: u32): u32 {
  const wide = hasRecipient<Key>();
  keep(rows, 0, 0, wide);
  let left: u32 = 1;
  let row: u32 = 1;
  while (row < count && (row = skipRun(rows, row, count, wide)) < count) {
    const size = min(BLOCK_ROWS, count - row);
    const low = repeated(rows, row - 1, wide) | (repeated(rows, row + 3, wide) << 4);
    const high = repeated(rows, row + 7, wide) | (repeated(rows, row + 11, wide) << 4);
    let fresh = ~(low | (high << 8)) & ((1 << size) - 1);
    for (; fresh; fresh &= fresh - 1) keep(rows, row + ctz(fresh), left++, wide);
    row += size;
  }
  return left;
}

/** Whether the batch opens with enough repeats to pay for a pass over it. */
export function hasRepeats(rows: Columns, count: u32): bool {
  if (count <= BLOCK_ROWS) return false;
  return popcnt(repeated(rows, 0, perRecipient) | (repeated(rows, 4, perRecipient) << 4)) >= 4;
}

/** Keeps the first row of each run of equal rows, and returns how many are left. */
export function dropRepeats(rows: Columns, count: u32): u32 {
  return perRecipient ? dropRepeatsOf<Direct>(rows, count) : dropRepeatsOf<Broadcast>(rows, count);
}
