// The keys in conflict, as (recipient, sender, slot): one little-endian number of 96 bits, which gives their order.

const KEY_BYTES: u32 = 12;
const DIGIT_VALUES: u32 = 256;
const places = memory.data(DIGIT_VALUES * 4);

let keys: usize = 0;
let capacity: u32 = 0;
/** Counts on past the capacity, so that the host can tell. */
export let foundCount: u32 = 0;

export function openFound(address: usize, room: u32): void {
  keys = address;
  capacity = room;
  foundCount = 0;
}

export function report(sender: u32, slot: u32, recipient: u32): void {
  if (foundCount < capacity) {
    const at = keys + foundCount * KEY_BYTES;
    store<u32>(at, recipient);
    store<u32>(at, sender, 4);
    store<u32>(at, slot, 8);
  }
  foundCount++;
}

function isSorted(): bool {
  for (let at = keys, last = keys + (foundCount - 1) * KEY_BYTES; at < last; at += KEY_BYTES) {
    const high = load<u64>(at, 4);
    const nextHigh = load<u64>(at, KEY_BYTES + 4);
    if (high > nextHigh || (high == nextHigh && load<u32>(at) > load<u32>(at, KEY_BYTES))) return false;
  }
  return true;
}

/** A stable counting sort on one byte. Returns false, and moves nothing, when all keys agree on that byte. */
function sortByDigit(from: usize, to: usize, digit: u32): bool {
  const end = from + foundCount * KEY_BYTES;
  memory.fill(places, 0, DIGIT_VALUES * 4);
  for (let at = from; at < end; at += KEY_BYTES) {
    const place = places + (u32(load<u8>(at + digit)) << 2);
    store<u32>(place, load<u32>(place) + 1);
  }
  if (load<u32>(places + (u32(load<u8>(from + digit)) << 2)) == foundCount) return false;
  for (let place = places, next = to; place < places + DIGIT_VALUES * 4; place += 4) {
    const count = load<u32>(place);
    store<usize>(place, next);
    next += count * KEY_BYTES;
  }
  for (let at = from; at < end; at += KEY_BYTES) {
    const place = places + (u32(load<u8>(at + digit)) << 2);
    const target = load<usize>(place);
    store<u64>(target, load<u64>(at));
    store<u32>(target, load<u32>(at, 8), 8);
    store<usize>(place, target + KEY_BYTES);
  }
  return true;
}

/** Sorts the keys with the help of as much `spare` room, and returns the address at which they ended up. */
export function sortFound(spare: usize): usize {
  let sorted = keys;
  if (foundCount == 0 || isSorted()) return sorted;
  for (let digit: u32 = 0; digit < KEY_BYTES; digit++) {
    if (!sortByDigit(sorted, spare, digit)) continue;
    const emptied = sorted;
    sorted = spare;
    spare = emptied;
  }
  return sorted;
}
