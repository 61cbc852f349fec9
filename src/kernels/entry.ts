// The host's view of assembly/scan/entry.ts.

export const ENTRY_BYTES = 32;
export const ENTRY_WORDS = ENTRY_BYTES / 4;

const [CONTENT, CREDENTIAL, OFFSET, LINE] = [2, 4, 6, 7];
const SENDER_ONLY = 3;
const FORWARDING_SHIFT = 28;

/** An entry's offset leaves this many bits for the position in a chunk. */
export const MAX_CHUNK_BYTES = 2 ** FORWARDING_SHIFT;

/** Where a message lies in its chunk. */
export interface ChunkPosition {
  offset: number;
  /** From 0. */
  line: number;
  /** How many relays wrap the message. */
  forwards: number;
}

export function positionOf(words: Uint32Array, entry: number): ChunkPosition {
  const offset = words[entry + OFFSET];
  return { offset: offset % MAX_CHUNK_BYTES, line: words[entry + LINE], forwards: offset >>> FORWARDING_SHIFT };
}

/** Such an entry is no message, and only says that its sender exists. */
export function isSenderEntry(words: Uint32Array, entry: number): boolean {
  return words[entry + CREDENTIAL] === SENDER_ONLY && words[entry + CREDENTIAL + 1] === 0;
}

/** The low half of `identityOf`, which costs no allocation. */
export function shortIdentityOf(words: Uint32Array, entry: number): number {
  return words[entry + CONTENT] ^ words[entry + CREDENTIAL];
}

/** A hash that copies of one message, with one signature, share. */
export function identityOf(words: Uint32Array, entry: number): bigint {
  return (BigInt(shortIdentityOf(words, entry + 1) >>> 0) << 32n) | BigInt(shortIdentityOf(words, entry) >>> 0);
}
