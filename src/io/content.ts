// A file's bytes on their way through decompression and decoding.
import { InputError } from '../errors.js';

export const HEAD_BYTES = 2 ** 16;
const ALWAYS_ALLOWED_BYTES = 256 * 2 ** 20;

/** A piece may be overwritten once the next is asked for. */
export type Pieces = AsyncIterable<Uint8Array> | Iterable<Uint8Array>;

export interface Content {
  name: string;
  /** The first bytes and, where they can be reached, the last. */
  head: Buffer;
  tail?: Buffer;
  /** All the bytes, the head included. */
  pieces: Pieces;
}

/** Thrown in place of the pieces that cannot be had. Those before it are as written, unless it is a `Corruption`. */
export class Damage extends InputError {}

export class Corruption extends Damage {}

export class Overflow extends Damage {
  constructor(readonly limit: number) {
    super(overLimit(limit));
  }
}

/** What a compressed file may expand to: what the user allows, or else what its size makes plausible. */
export function expansionLimit(allowed: number | undefined, plausible: number): number {
  return allowed ?? Math.max(ALWAYS_ALLOWED_BYTES, plausible);
}

export function overLimit(limit: number): string {
  return `it expands past the limit of ${limit} bytes, so the rest is not read; --max-decompressed raises the limit`;
}

/** Reads a stream's head. An error in it waits until the bytes before it have been taken. */
export async function peek(name: string, stream: Pieces): Promise<Content> {
  const rest = (async function* () {
    yield* stream;
  })();
  const first: Buffer[] = [];
  let failure: unknown;
  try {
    for (let length = 0; length < HEAD_BYTES; ) {
      const { done, value } = await rest.next();
      if (done) break;
      first.push(Buffer.from(value));
      length += value.length;
    }
  } catch (error) {
    failure = error;
  }
  const start = Buffer.concat(first);
  async function* pieces(): AsyncGenerator<Uint8Array> {
    try {
      yield start;
      if (failure) throw failure;
      yield* rest;
    } finally {
      await rest.return();
    }
  }
  return { name, head: start.subarray(0, HEAD_BYTES), pieces: pieces() };
}
