import { fstatSync, readFileSync, readSync } from 'node:fs';
import { InputError } from '../errors.js';
import { describeFailure } from '../system/failure.js';

/** Small enough to stay in the processor's cache between the read and the scan. */
export const CHUNK_BYTES = 2 ** 18;

/** Bytes that can be read in any order, and more than once. */
export interface Source {
  /** For messages. */
  name: string;
  size: number;
  /** Fills `target` from `position`, or throws. */
  read(target: Uint8Array, position: number): void;
  /** More bytes will follow, so a reader leaves an unfinished record for later. */
  isGrowing?: boolean;
}

/** Where a source's bytes lie, as plain data that can be sent to a thread. */
export type Stored = { bytes: Uint8Array } | { path: string } | { fd: number; offset?: number };

/** Where a reader stands: at the start of a record, with what it must remember of the bytes before. */
export interface Cursor {
  position: number;
  state?: string;
}

/** The records that start in a range of a source. The last may run on past its end. */
export interface Span {
  start: number;
  end: number;
  /** Where the span before it stopped. Without it, a reader guesses where the first record starts. */
  resume?: Cursor;
}

/** What a reader made of a span. Its guess was right if it `began` at the `next` of the span before. */
export interface Stretch {
  began: Cursor;
  next: Cursor;
  /** How many lines lie between the two. */
  lines: number;
}

export function sourceOfBytes(name: string, bytes: Uint8Array): Source {
  return {
    name,
    size: bytes.length,
    read: (target, position) => target.set(bytes.subarray(position, position + target.length)),
  };
}

export function sourceOfDescriptor(name: string, descriptor: number, size: number): Source {
  function read(target: Uint8Array, position: number): void {
    try {
      for (let filled = 0; filled < target.length; ) {
        const count = readSync(descriptor, target, filled, target.length - filled, position + filled);
        if (count === 0) throw new InputError('the file is cut short');
        filled += count;
      }
    } catch (error) {
      throw describeFailure(error, 'cannot read');
    }
  }
  return { name, size, read };
}

/** An open file where it lies, or all that a pipe gives. */
export function sourceOfFileOrPipe(name: string, descriptor: number): Source {
  const stats = fstatSync(descriptor);
  return stats.isFile()
    ? sourceOfDescriptor(name, descriptor, stats.size)
    : sourceOfBytes(name, readFileSync(descriptor));
}

/** Up to `length` bytes: fewer where the source ends. */
export function bytesAt(source: Source, position: number, length: number): Buffer {
  const bytes = Buffer.allocUnsafeSlow(Math.max(0, Math.min(length, source.size - position)));
  source.read(bytes, position);
  return bytes;
}

/** Each chunk overwrites the one before. */
export function* chunksOf(source: Source): Generator<Buffer> {
  const buffer = Buffer.allocUnsafe(Math.min(CHUNK_BYTES, source.size));
  for (let position = 0; position < source.size; position += CHUNK_BYTES) {
    const chunk = buffer.subarray(0, source.size - position);
    source.read(chunk, position);
    yield chunk;
  }
}

export function partOf(source: Source, start: number, size: number): Source {
  return { name: source.name, size, read: (target, position) => source.read(target, start + position) };
}

/** The first place from `from` on at which `find`, given block after block, finds something; or else `end`. */
export function search(
  source: Source,
  from: number,
  find: (block: Buffer) => number,
  { end = source.size, overlap = 0 }: { end?: number; overlap?: number } = {},
): number {
  for (let at = from, length = 2 ** 12; at < end; at += length, length = Math.min(4 * length, CHUNK_BYTES)) {
    const found = find(bytesAt(source, at, length + overlap));
    if (found >= 0 && found < length) return Math.min(at + found, end);
  }
  return end;
}

export function countBytes(source: Source, byte: number, start: number, end: number): number {
  let count = 0;
  for (const block of chunksOf(partOf(source, start, end - start))) {
    for (let at = block.indexOf(byte); at >= 0; at = block.indexOf(byte, at + 1)) count++;
  }
  return count;
}

/** Rotation by truncation leaves a run of NULs, as long as the log was, before the next record. */
export function skipZeros(source: Source, from: number): number {
  return search(source, from, (block) =>
    block[0] === 0 && block.subarray(1).equals(block.subarray(0, -1)) ? -1 : block.findIndex(Boolean),
  );
}
