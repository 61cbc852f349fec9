// An audit's way through the kernel, for the entries of one partition. A first pass groups them by the hash of their
// key, and a second picks the distinct messages that the host must read again.
import { CONTENT, COPIES_MASK, CREDENTIAL, ENTRY_BYTES, KEY, MARKED_INVALID, SENDER_ONLY } from '../scan/entry';
import { BATCH_ROWS, Columns } from './batch';
import { foundCount } from './found';
import { addBatch } from './rows';
import { Row, isInConflict, rowBytes, rowsEnd, rowsStart } from './table';

/** In a key, in place of the copies. It keeps senders apart from messages whose key has the same hash. */
const IS_SENDER: u64 = 1;
const GOLDEN_RATIO: u64 = 0x9e3779b97f4a7c15;

const KEYS_LOW = memory.data(BATCH_ROWS * 4, 16);
const KEYS_HIGH = memory.data(BATCH_ROWS * 4, 16);
const CONTENTS = memory.data(BATCH_ROWS * 8, 16);
const columns = changetype<Columns>(memory.data<usize>([KEYS_LOW, KEYS_HIGH, 0, CONTENTS]));

/** The first copy of a message. Its first 32 bytes are laid out as an entry. */
@unmanaged
class Pick {
  inConflict!: u64;
  content!: u64;
  credential!: u64;
  place!: u64;
  copies!: f64;
  segment!: u32;
  /** Copies are merged only where this is the same. */
  file!: u32;
}

export let pickCount: u32 = 0;
let picks: usize = 0;
let pickTable: usize = 0;
let pickMask: u32 = 0;

// @ts-expect-error: decorator
@inline function keyOf(entry: usize): u64 {
  return (
    (load<u64>(entry, KEY) & ~COPIES_MASK) | select<u64>(IS_SENDER, 0, load<u64>(entry, CREDENTIAL) == SENDER_ONLY)
  );
}

/** Returns whether the logger marked any of them invalid. */
export function addEntries(entry: usize, end: usize): bool {
  let markedInvalid: u32 = 0;
  while (entry < end) {
    let count: u32 = 0;
    for (; count < BATCH_ROWS && entry < end; count++, entry += ENTRY_BYTES) {
      const key = keyOf(entry);
      store<u32>(count << 2, u32(key), KEYS_LOW);
      store<u32>(count << 2, u32(key >> 32), KEYS_HIGH);
      store<u64>(count << 3, load<u64>(entry, CONTENT), CONTENTS);
      markedInvalid |= u32(load<u64>(entry, CREDENTIAL) == MARKED_INVALID);
    }
    addBatch(columns, count);
  }
  return markedInvalid != 0;
}

export function countSenders(): u32 {
  let count: u32 = 0;
  for (let at = rowsStart; at < rowsEnd; at += rowBytes(false)) count += u32(changetype<Row>(at).key & IS_SENDER);
  return count;
}

/** `slots` is a power of two. The host keeps the table from filling up. */
export function openPicks(list: usize, table: usize, slots: u32): void {
  picks = list;
  pickTable = table;
  pickMask = slots - 1;
  pickCount = 0;
  memory.fill(table, 0, slots * 4);
}

/**
 * Picks every message, or only those in conflict or marked invalid. Copies are added to the first: the first of their
 * own file in a conflict or with `perFile`.
 */
export function pickEntries(
  entry: usize,
  end: usize,
  segment: u32,
  file: u32,
  everyMessage: bool,
  perFile: bool,
): void {
  for (; entry < end; entry += ENTRY_BYTES) {
    const credential = load<u64>(entry, CREDENTIAL);
    if (credential == SENDER_ONLY) continue;
    const inConflict = foundCount > 0 && isInConflict(keyOf(entry));
    if (everyMessage || inConflict || credential == MARKED_INVALID)
      addPick(entry, inConflict, segment, perFile || inConflict ? file : 0);
  }
}

function addPick(entry: usize, inConflict: bool, segment: u32, file: u32): void {
  const content = load<u64>(entry, CONTENT);
  const credential = load<u64>(entry, CREDENTIAL);
  const copies = <f64>load<u16>(entry, KEY);
  // Linear probing needs more than pairwise independence, so the bits of the hashes are stirred once more.
  let slot = (<u32>(((content ^ credential ^ file) * GOLDEN_RATIO) >> 32)) & pickMask;
  for (; load<usize>(pickTable + slot * 4); slot = (slot + 1) & pickMask) {
    const earlier = load<Pick>(pickTable + slot * 4);
    if (earlier.content != content || earlier.credential != credential || earlier.file != file) continue;
    earlier.copies += copies;
    return;
  }
  const pick = changetype<Pick>(picks + pickCount++ * offsetof<Pick>());
  store<Pick>(pickTable + slot * 4, pick);
  pick.inConflict = u64(inConflict);
  pick.content = content;
  pick.credential = credential;
  pick.place = load<u64>(entry, offsetof<Pick>('place'));
  pick.copies = copies;
  pick.segment = segment;
  pick.file = file;
}
