import type { FolderFields } from '../io/fields.js';
import type { Stored } from '../io/source.js';
import { copyBytes } from '../system/bytes.js';
import { sumOf } from '../system/sum.js';
import type { NumberedChunk } from './chunk.js';

export interface Extent {
  source: Stored;
  start: number;
  length: number;
}

/** All the I/O that an audit does. */
export interface Storage {
  /** Fills `into` from `position`, or throws. */
  read(source: Stored, position: number, into: Uint8Array): void;
  /** Keeps a copy of the pieces, end to end, until the audit ends. */
  keep(...pieces: Uint8Array[]): Extent;
}

/** A log's bytes, after gzip and UTF-16, and what says how to read them. It is plain data. */
export interface StoredLog {
  name: string;
  source: Stored;
  size: number;
  /** JSON Lines unless given. */
  format?: string;
  fields?: FolderFields;
  /** A record that the end cuts is left unread. */
  isGrowing?: boolean;
}

export interface LogFile extends StoredLog {
  /** Why the rest of the file cannot be read. */
  damage?: string;
  /** Where it holds the latest lines of a followed file: that file's number in the state, and its line for each. */
  followed?: { origin: number; lines: number[] };
  /** Set by its first scan. */
  chunks?: NumberedChunk[];
}

/** A file or a folder of them, as the user named it. */
export interface Input {
  name: string;
  files: LogFile[];
  isFolder: boolean;
}

export const filesIn = (inputs: Input[]): LogFile[] => inputs.flatMap(({ files }) => files);

export const memoryStorage: Storage = {
  read(source, position, into) {
    if (!('bytes' in source)) throw new TypeError('expected bytes in memory, got a file');
    copyBytes(into, source.bytes.subarray(position, position + into.length), 0);
  },
  keep: (...pieces) => copyInto(new Uint8Array(lengthOf(pieces)), pieces),
};

export const lengthOf = (pieces: Uint8Array[]): number => sumOf(pieces, ({ length }) => length);

/** Copies the pieces into `bytes`, end to end from `start` on. */
export function copyInto(bytes: Uint8Array, pieces: Uint8Array[], start: number = 0): Extent {
  let end = start;
  for (const piece of pieces) {
    copyBytes(bytes, piece, end);
    end += piece.length;
  }
  return { source: { bytes }, start, length: end - start };
}

export function partOf({ source, start }: Extent, from: number, to: number): Extent {
  return { source, start: start + from, length: to - from };
}

/** Keeps several arrays in one piece. */
export function keepAll(storage: Storage, arrays: ArrayBufferView[]): Extent[] {
  const kept = storage.keep(...arrays.map((array) => new Uint8Array(array.buffer, array.byteOffset, array.byteLength)));
  let end = 0;
  return arrays.map(({ byteLength }) => {
    end += byteLength;
    return partOf(kept, end - byteLength, end);
  });
}

export function bytesOf(storage: Storage, { source, start, length }: Extent): Uint8Array<ArrayBuffer> {
  const bytes = new Uint8Array(length);
  storage.read(source, start, bytes);
  return bytes;
}
