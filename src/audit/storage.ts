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
  /** Set by its first scan. */
  chunks?: NumberedChunk[];
}

/** A file or a folder of them, as the user named it. */
export interface Input {
  name: string;
  files: LogFile[];
  isFolder: boolean;
}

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
