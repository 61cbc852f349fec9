// From 32-bit hashes to addresses in the log, as a buffer tree: entries gather in the root, and a full node passes them
// all down to its children, by the next bits of their hashes. Adding a batch thus rewrites a few large values, where a
// B-tree would touch a page for every entry. Deeper entries are older.
import type { Draft } from './database.js';

const BITS = 3;
const FAN_OUT = 2 ** BITS;
const MAX_DEPTH = Math.floor(32 / BITS);
const NODE_ENTRIES = 4096;
/** A hash and an entry's number in its batch fit in one double, which sorts natively. */
const BATCH_ENTRIES = 2 ** 21;
/** Enough for the hashes of 16 million entries. Past it, a lookup copies the nodes that it visits. */
const CACHE_BYTES = 2 ** 26;
const ROOT = 1;

/** Sorted by hash, and then by address. */
interface Entries {
  hashes: Uint32Array;
  addresses: Float64Array;
}

const NO_HASHES = new Uint32Array();

const childOf = (node: number, hash: number, depth: number): number =>
  node * FAN_OUT + ((hash << (BITS * depth)) >>> (32 - BITS));

/** The first place whose hash is at least `hash`. The search spreads from a guess, to touch few cache lines. */
function lowerBound(hashes: Uint32Array, hash: number, guess: number): number {
  let low = guess;
  let high = guess;
  for (let step = 16; low > 0 && hashes[low - 1] >= hash; step *= 2) low = Math.max(0, low - step);
  for (let step = 16; high < hashes.length && hashes[high] < hash; step *= 2)
    high = Math.min(hashes.length, high + step);
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (hashes[middle] < hash) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** Leaves out the addresses before `start`. */
function merge(older: Entries, newer: Entries, start: number): Entries {
  const [oldCount, newCount] = [older.hashes.length, newer.hashes.length];
  const [hashes, addresses] = [new Uint32Array(oldCount + newCount), new Float64Array(oldCount + newCount)];
  let count = 0;
  for (let i = 0, j = 0; i < oldCount || j < newCount; ) {
    const isOlder = j === newCount || (i < oldCount && older.hashes[i] <= newer.hashes[j]);
    hashes[count] = isOlder ? older.hashes[i] : newer.hashes[j];
    addresses[count] = isOlder ? older.addresses[i++] : newer.addresses[j++];
    if (addresses[count] >= start) count++;
  }
  return { hashes: hashes.subarray(0, count), addresses: addresses.subarray(0, count) };
}

export class HashIndex {
  /** Each node's hashes; null where there is no node. */
  readonly #cache = new Map<number, Uint32Array | null>();
  #cachedBytes = 0;
  #batch: { hashes: number[]; addresses: number[] } = { hashes: [], addresses: [] };

  /** Addresses before `log.start` have been forgotten. */
  constructor(
    readonly draft: Draft,
    readonly log: { start: number },
  ) {}

  /** `find` sees it after the next `flush`. */
  add(hash: number, address: number): void {
    this.#batch.hashes.push(hash);
    if (this.#batch.addresses.push(address) === BATCH_ENTRIES) this.flush();
  }

  flush(): void {
    const { hashes, addresses } = this.#batch;
    if (hashes.length === 0) return;
    this.#batch = { hashes: [], addresses: [] };
    const order = new Float64Array(hashes.length);
    for (let at = 0; at < order.length; at++) order[at] = hashes[at] * BATCH_ENTRIES + at;
    order.sort();
    const sorted = { hashes: new Uint32Array(order.length), addresses: order };
    for (let at = 0; at < order.length; at++) {
      sorted.hashes[at] = order[at] / BATCH_ENTRIES;
      order[at] = addresses[order[at] - sorted.hashes[at] * BATCH_ENTRIES];
    }
    this.#insert(ROOT, 0, sorted);
  }

  /** The first `limit` addresses under a hash, oldest first. */
  find(hash: number, limit: number = Number.POSITIVE_INFINITY): number[] {
    const found: number[] = [];
    this.#collect(ROOT, 0, hash, limit, found);
    return found;
  }

  /** Deletes the nodes that hold only forgotten addresses. Others lose theirs when they are next written. */
  sweep(node: number = ROOT): boolean {
    const entries = this.#read(node);
    if (!entries) return false;
    let isNeeded = entries.addresses.some((address) => address >= this.log.start);
    for (let child = 0; child < FAN_OUT; child++) isNeeded = this.sweep(node * FAN_OUT + child) || isNeeded;
    if (!isNeeded) this.#write(node, undefined);
    return isNeeded;
  }

  #collect(node: number, depth: number, hash: number, limit: number, found: number[]): void {
    const hashes = this.#hashesOf(node);
    if (!hashes) return;
    // The bits that did not lead here are spread evenly.
    const first = lowerBound(hashes, hash, Math.floor((((hash << (BITS * depth)) >>> 0) / 2 ** 32) * hashes.length));
    const end = hashes[first] === hash ? lowerBound(hashes, hash + 1, first) : first;
    if (depth < MAX_DEPTH) this.#collect(childOf(node, hash, depth), depth + 1, hash, limit, found);
    for (let at = first; at < end && found.length < limit; ) {
      const page = Math.floor(at / NODE_ENTRIES);
      const bytes = this.draft.get(`addresses/${node}/${page}`) as Uint8Array;
      const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
      for (; at < Math.min(end, (page + 1) * NODE_ENTRIES) && found.length < limit; at++) {
        const address = view.getFloat64(8 * (at % NODE_ENTRIES), true);
        if (address >= this.log.start) found.push(address);
      }
    }
  }

  /** Valid until the next read. */
  #hashesOf(node: number): Uint32Array | null {
    const cached = this.#cache.get(node);
    if (cached !== undefined) return cached;
    const bytes = this.draft.get(`hashes/${node}`);
    const length = bytes?.length ?? 0;
    // A node is overfull only when one hash has a flood of entries, and is then too large to copy for each of them.
    const mustKeep = length > 4 * NODE_ENTRIES;
    if (this.#cachedBytes > CACHE_BYTES && !mustKeep && !(bytes && bytes.byteOffset % 4)) {
      return bytes ? new Uint32Array(bytes.buffer, bytes.byteOffset, length / 4) : null;
    }
    const hashes = bytes ? new Uint32Array(new Uint8Array(bytes).buffer) : null;
    this.#cache.set(node, hashes);
    this.#cachedBytes += length;
    return hashes;
  }

  #read(node: number): Entries | undefined {
    const hashes = this.#hashesOf(node)?.slice();
    if (!hashes) return undefined;
    const addresses = new Float64Array(hashes.length);
    for (let page = 0; page * NODE_ENTRIES < hashes.length; page++) {
      const into = new Uint8Array(addresses.buffer, 8 * page * NODE_ENTRIES);
      into.set(this.draft.get(`addresses/${node}/${page}`) as Uint8Array);
    }
    return { hashes, addresses };
  }

  #write(node: number, entries: Entries | undefined): void {
    const bytesOf = (array: Uint32Array | Float64Array): Uint8Array => new Uint8Array(array.slice().buffer);
    const [before, count] = [this.#hashesOf(node)?.length ?? 0, entries?.hashes.length ?? 0];
    this.#cachedBytes -= this.#cache.get(node)?.byteLength ?? 0;
    this.#cache.delete(node);
    this.draft.set(`hashes/${node}`, entries && bytesOf(entries.hashes));
    for (let at = 0; at < Math.max(before, count); at += NODE_ENTRIES) {
      const page = entries && at < count ? bytesOf(entries.addresses.subarray(at, at + NODE_ENTRIES)) : undefined;
      this.draft.set(`addresses/${node}/${at / NODE_ENTRIES}`, page);
    }
  }

  #insert(node: number, depth: number, newer: Entries): void {
    const none = { hashes: NO_HASHES, addresses: new Float64Array() };
    const all = merge(this.#read(node) ?? none, newer, this.log.start);
    const isFull = all.hashes.length > NODE_ENTRIES && depth < MAX_DEPTH;
    this.#write(node, isFull ? none : all);
    const width = 2 ** (32 - BITS * (depth + 1));
    for (let from = 0; isFull && from < all.hashes.length; ) {
      const hash = all.hashes[from];
      const to = lowerBound(all.hashes, hash - (hash % width) + width, from);
      const share = { hashes: all.hashes.subarray(from, to), addresses: all.addresses.subarray(from, to) };
      this.#insert(childOf(node, hash, depth), depth + 1, share);
      from = to;
    }
  }
}
