// Collects the entries of a chunk, and sorts them into partitions by key.
import { CONTENT, COPIES_MASK, CREDENTIAL, ENTRY_BYTES, KEY, LINE, OFFSET } from './entry';

const RECENT_BITS = 15;

// The tag and address of a recent entry for each hash. A copy that it misses is merged by the reduce step.
let recent: usize = 0;
let entriesStart: usize = 0;
export let entriesEnd: usize = 0;

export const RECENT_BYTES: usize = 8 << RECENT_BITS;

// @ts-expect-error: decorator
@inline export function mergesCopies(): bool {
  return recent != 0;
}

/** With a `recentTable` of zero, every copy gets an entry. The table's old contents do no harm. */
export function startEntries(start: usize, recentTable: usize): void {
  entriesStart = entriesEnd = start;
  recent = recentTable;
}

// @ts-expect-error: decorator
@inline export function addEntry(key: u64, content: u64, credential: u64, offset: u32, line: u32): usize {
  const entry = entriesEnd;
  store<u64>(entry, (key & ~COPIES_MASK) | 1, KEY);
  store<u64>(entry, content, CONTENT);
  store<u64>(entry, credential, CREDENTIAL);
  store<u32>(entry, offset, OFFSET);
  store<u32>(entry, line, LINE);
  entriesEnd = entry + ENTRY_BYTES;
  return entry;
}

/** Counts more copies of an entry, unless its count has no room for them. */
// @ts-expect-error: decorator
@inline export function addCopies(entry: usize, count: u32): bool {
  const copies = <u64>load<u16>(entry, KEY) + count;
  if (copies > COPIES_MASK) return false;
  store<u16>(entry, <u16>copies, KEY);
  return true;
}

/** Counts a copy of a recent entry for the same message, and returns it. After a 0 the caller must add the entry. */
// @ts-expect-error: decorator
@inline export function countAsCopy(content: u64, credential: u64): usize {
  if (!recent) return 0;
  const identity = content ^ credential;
  const slot = recent + (((<usize>identity) << 3) & (RECENT_BYTES - 1));
  const tag = <u32>(identity >> 32);
  const entry = load<usize>(slot, 4);
  if (load<u32>(slot) == tag && entry - entriesStart < entriesEnd - entriesStart) {
    if (load<u64>(entry, CONTENT) == content && load<u64>(entry, CREDENTIAL) == credential && addCopies(entry, 1))
      return entry;
  }
  store<u32>(slot, tag);
  store<usize>(slot, entriesEnd, 4);
  return 0;
}

// @ts-expect-error: decorator
@inline function boundOf(entry: usize, bounds: usize, partitions: u32): usize {
  return bounds + ((<u32>load<u16>(entry, KEY + 6) * partitions) >> 16) * 4;
}

/** Copies the entries to `into`, in order within each partition, and writes where each partition ends to `ends`. */
export function partitionEntries(partitions: u32, into: usize, ends: usize): void {
  memory.fill(ends, 0, partitions * 4);
  for (let entry = entriesStart; entry < entriesEnd; entry += ENTRY_BYTES) {
    const bound = boundOf(entry, ends, partitions);
    store<u32>(bound, load<u32>(bound) + ENTRY_BYTES);
  }
  for (let bound = ends, start: u32 = 0; bound < ends + partitions * 4; bound += 4) {
    const bytes = load<u32>(bound);
    store<u32>(bound, start);
    start += bytes;
  }
  for (let entry = entriesStart; entry < entriesEnd; entry += ENTRY_BYTES) {
    const bound = boundOf(entry, ends, partitions);
    const offset = load<u32>(bound);
    v128.store(into + offset, v128.load(entry));
    v128.store(into + offset, v128.load(entry, 16), 16);
    store<u32>(bound, offset + ENTRY_BYTES);
  }
}
