import { readSync } from 'node:fs';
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
