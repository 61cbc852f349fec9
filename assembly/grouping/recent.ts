// A cache of recent rows. One that it holds has been passed on before, so the copy can be dropped.
// Where keys are few, most rows end here and are never partitioned.
import { ADDRESSES, Broadcast, Columns, Direct, idAt, hasRecipient, keep, payloadAt, perRecipient } from './batch';
import { scatter } from './partitions';
import { recipientFactor, senderFactor, slotFactor } from './table';

/** After a batch with too few hits to pay for the look-ups, this many go straight past. */
const SKIPPED_BATCHES: u32 = 31;
const MASK_ROWS: u32 = 64;


@unmanaged
class Line {
  sender!: u32;
  slot!: u32;
  payload!: u64;
}

let lines: usize = 0;
let lineBits: u32 = 0;
let rowsSeen: u32 = 0;
let batchesToSkip: u32 = 0;

/** Takes 20 bytes for each of 2^`bits` lines: all the lines, then their recipients. No bits means no cache. */
export function openRecent(address: usize, bits: u32): void {
  lines = address;
  lineBits = bits;
  rowsSeen = 0;
  batchesToSkip = 0;
}

/** Whether the next batch should go through the cache. */
export function shouldTryRecent(): bool {
  if (batchesToSkip == 0) return lineBits > 0;
  batchesToSkip--;
  return false;
}

// @ts-expect-error: decorator
@inline function recipientOf(line: usize): usize {
  return lines + (16 << lineBits) + ((line - lines) >> 2);
}

// @ts-expect-error: decorator
@inline function hold(line: usize, rows: Columns, row: u32, wide: bool): void {
  changetype<Line>(line).sender = idAt(rows.sender, row);
  changetype<Line>(line).slot = idAt(rows.slot, row);
  changetype<Line>(line).payload = payloadAt(rows.payload, row);
  if (wide) store<u32>(recipientOf(line), idAt(rows.recipient, row));
}

/** No value can stand for an empty line, so every line starts as a copy of the first row, which is passed on. */
function prime(rows: Columns): void {
  scatter(rows, 1);
  for (let line = lines; line < lines + (16 << lineBits); line += 16) hold(line, rows, 0, perRecipient);
}

/** A quick hash is enough here: keys that collide only miss the cache. */
function locate<Key>(rows: Columns, count: u32): void {
  const senders = rows.sender;
  const slots = rows.slot;
  const recipients = rows.recipient;
  const bySender = i32x4.splat(i32(senderFactor) | 1);
  const bySlot = i32x4.splat(i32(slotFactor) | 1);
  const byRecipient = i32x4.splat(i32(recipientFactor) | 1);
  const table = i32x4.splat(i32(lines));
  const shift = 32 - lineBits;
  for (let offset: u32 = 0; offset < count << 2; offset += 16) {
    let hash = i32x4.add(
      i32x4.mul(v128.load(senders + offset), bySender),
      i32x4.mul(v128.load(slots + offset), bySlot),
    );
    if (hasRecipient<Key>()) hash = i32x4.add(hash, i32x4.mul(v128.load(recipients + offset), byRecipient));
    hash = i32x4.mul(v128.xor(hash, i32x4.shr_u(hash, 15)), bySender);
    v128.store(offset, i32x4.add(table, i32x4.shl(i32x4.shr_u(hash, shift), 4)), ADDRESSES);
  }
}

/** Compares two rows with their lines: four 16-bit lanes for each, set where a word is the same. */
// @ts-expect-error: decorator
@inline function comparePair(offset: u32, keys: v128, payloads: v128): v128 {
  const first = i32x4.eq(i64x2.shuffle(keys, payloads, 0, 2), v128.load(load<usize>(offset, ADDRESSES)));
  const second = i32x4.eq(i64x2.shuffle(keys, payloads, 1, 3), v128.load(load<usize>(offset, ADDRESSES + 4)));
  return i16x8.narrow_i32x4_s(first, second);
}

/** A bit for each row from `start` up to `end`, set where the row differs from its own line. */
function missesOf<Key>(rows: Columns, start: u32, end: u32): u64 {
  const senders = rows.sender;
  const slots = rows.slot;
  const payloads = rows.payload;
  let hits: u64 = 0;
  for (let row = start; row < end; row += 4) {
    const offset = row << 2;
    const sender = v128.load(senders + offset);
    const slot = v128.load(slots + offset);
    const at = payloads + (row << 3);
    const low = comparePair(offset, i32x4.shuffle(sender, slot, 0, 4, 1, 5), v128.load(at));
    const high = comparePair(offset + 8, i32x4.shuffle(sender, slot, 2, 6, 3, 7), v128.load(at, 16));
    // The start is a multiple of 64, by which shifts wrap.
    hits |= u64(i32x4.bitmask(i32x4.eq(i8x16.narrow_i16x8_s(low, high), i32x4.splat(-1)))) << row;
  }
  if (hasRecipient<Key>()) {
    for (let row = start; row < end; row++) {
      const held = load<u32>(recipientOf(load<usize>(row << 2, ADDRESSES)));
      hits &= ~(u64(held != idAt(rows.recipient, row)) << row);
    }
  }
  return ~hits & (u64.MAX_VALUE >> (MASK_ROWS - (end - start)));
}

/** The row takes over its line, whose old row moves to the other line of the pair. Returns whether the row was there. */
// @ts-expect-error: decorator
@inline function admit(rows: Columns, row: u32, wide: bool): bool {
  const line = load<usize>(row << 2, ADDRESSES);
  const neighbour = changetype<Line>(line ^ 16);
  let difference = neighbour.payload ^ payloadAt(rows.payload, row);
  difference |= (neighbour.sender ^ idAt(rows.sender, row)) | (neighbour.slot ^ idAt(rows.slot, row));
  v128.store(line ^ 16, v128.load(line));
  if (wide) {
    difference |= load<u32>(recipientOf(line ^ 16)) ^ idAt(rows.recipient, row);
    store<u32>(recipientOf(line ^ 16), load<u32>(recipientOf(line)));
  }
  hold(line, rows, row, wide);
  return difference == 0;
}

function dropRecentOf<Key>(rows: Columns, count: u32): u32 {
  const wide = hasRecipient<Key>();
  locate<Key>(rows, count);
  let left: u32 = 0;
  for (let start: u32 = 0; start < count; start += MASK_ROWS) {
    for (let misses = missesOf<Key>(rows, start, min(start + MASK_ROWS, count)); misses; misses &= misses - 1) {
      const row = start + u32(ctz(misses));
      const seen = admit(rows, row, wide);
      // Copying either way is cheaper than a branch that cannot be predicted.
      keep(rows, row, left, wide);
      left += u32(!seen);
    }
  }
  return left;
}

/** Drops the rows that the cache holds, and returns how many are left. */
export function dropRecent(rows: Columns, count: u32): u32 {
  if (rowsSeen == 0) prime(rows);
  const left = perRecipient ? dropRecentOf<Direct>(rows, count) : dropRecentOf<Broadcast>(rows, count);
  rowsSeen += count;
  if (rowsSeen >> lineBits && left > count - count / 3) batchesToSkip = SKIPPED_BATCHES;
  return left;
}
