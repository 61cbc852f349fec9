// The reduce step over one partition's entries: a first pass finds the keys with two payloads, and a second picks the
// distinct messages that the host must read again.
import { CONTENT, COPIES_MASK, CREDENTIAL, ENTRY_BYTES, KEY, MARKED_INVALID, SENDER_ONLY } from './entry';

// A key's slot: its hash with these flags in place of the copies, and the first content seen under it.
const KEY_SLOT_BYTES = 16;
const USED: u64 = 1;
const IN_CONFLICT: u64 = 2;
/** Keeps senders apart from keys with the same hash. */
const IS_SENDER: u64 = 4;

/** Linear probing needs more than pairwise independence, so the bits of a hash are stirred once more. */
const SPREAD: u64 = 0x9e3779b97f4a7c15;

// A pick: an entry with the flags in place of the copies, then the copies as a double, then its segment and file.
const PICK_BYTES = 48;
const PICK_COPIES = 32;
const PICK_SEGMENT = 40;
const PICK_FILE = 44;

export let keyCount: u32 = 0;
export let senderCount: u32 = 0;
export let conflictCount: u32 = 0;
export let anyMarkedInvalid = false;
export let pickCount: u32 = 0;

let keys: usize = 0;
let keyMask: u32 = 0;
let picks: usize = 0;
let pickTable: usize = 0;
let pickMask: u32 = 0;

/** The host keeps both tables from filling up. Their sizes are powers of two. */
export function startKeys(table: usize, slots: u32): void {
  keys = table;
  keyMask = slots - 1;
  keyCount = senderCount = conflictCount = 0;
  anyMarkedInvalid = false;
  memory.fill(table, 0, slots * KEY_SLOT_BYTES);
}

export function startPicks(list: usize, table: usize, slots: u32): void {
  picks = list;
  pickTable = table;
  pickMask = slots - 1;
  pickCount = 0;
  memory.fill(table, 0, slots * 4);
}

// @ts-expect-error: decorator
@inline function keyOf(entry: usize): u64 {
  return (load<u64>(entry, KEY) & ~COPIES_MASK) | USED | (load<u64>(entry, CREDENTIAL) == SENDER_ONLY ? IS_SENDER : 0);
}

// @ts-expect-error: decorator
@inline function slotOf(key: u64): usize {
  let index = (<u32>(((key >> 16) * SPREAD) >> 32)) & keyMask;
  for (; ; index = (index + 1) & keyMask) {
    const held = load<u64>(keys + index * KEY_SLOT_BYTES) & ~IN_CONFLICT;
    if (held == key || held == 0) break;
  }
  return keys + index * KEY_SLOT_BYTES;
}

export function markConflicts(entry: usize, end: usize): void {
  for (; entry < end; entry += ENTRY_BYTES) {
    const key = keyOf(entry);
    const slot = slotOf(key);
    const held = load<u64>(slot);
    if (load<u64>(entry, CREDENTIAL) == MARKED_INVALID) anyMarkedInvalid = true;
    if (held == 0) {
      store<u64>(slot, key);
      store<u64>(slot, load<u64>(entry, CONTENT), 8);
      keyCount++;
      if (key & IS_SENDER) senderCount++;
    } else if (held == key && load<u64>(slot, 8) != load<u64>(entry, CONTENT)) {
      store<u64>(slot, key | IN_CONFLICT);
      conflictCount++;
    }
  }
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
    const key = load<u64>(slotOf(keyOf(entry)));
    if (key & IS_SENDER) continue;
    if (everyMessage || key & IN_CONFLICT || load<u64>(entry, CREDENTIAL) == MARKED_INVALID)
      pick(entry, key, segment, perFile || key & IN_CONFLICT ? file : 0);
  }
}

function pick(entry: usize, key: u64, segment: u32, file: u32): void {
  const content = load<u64>(entry, CONTENT);
  const credential = load<u64>(entry, CREDENTIAL);
  const copies = <f64>load<u16>(entry, KEY);
  let index = (<u32>(((content ^ credential ^ file) * SPREAD) >> 32)) & pickMask;
  for (; load<usize>(pickTable + index * 4); index = (index + 1) & pickMask) {
    const earlier = load<usize>(pickTable + index * 4);
    if (load<u32>(earlier, PICK_FILE) != file) continue;
    if (load<u64>(earlier, CONTENT) == content && load<u64>(earlier, CREDENTIAL) == credential) {
      store<f64>(earlier, load<f64>(earlier, PICK_COPIES) + copies, PICK_COPIES);
      return;
    }
  }
  const added = picks + pickCount++ * PICK_BYTES;
  store<usize>(pickTable + index * 4, added);
  v128.store(added, i64x2(key, content));
  v128.store(added, v128.load(entry, 16), 16);
  store<f64>(added, copies, PICK_COPIES);
  store<u32>(added, segment, PICK_SEGMENT);
  store<u32>(added, file, PICK_FILE);
}
