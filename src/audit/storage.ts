/** Bytes in memory, in a named file, or in an open one. It is plain data, so it can be sent to a thread. */
export type Source = { bytes: Uint8Array } | { path: string } | { fd: number } | PackedSource;

/** Blocks in an open file, some of them compressed. */
export interface PackedSource {
  fd: number;
  /** Where each block starts in the file, and where the last one ends. */
  bounds: Float64Array;
}

export interface Extent {
  source: Source;
  start: number;
  length: number;
}

/** All the I/O that an audit does. */
export interface Storage {
  /** Fills `into` from `position`, or throws. */
  read(source: Source, position: number, into: Uint8Array): void;
  /** Keeps a copy of the pieces, end to end, until the audit ends. */
  keep(...pieces: Uint8Array[]): Extent;
}

/** A log as JSON Lines, whatever it was written in. */
export interface LogFile {
  name: string;
  source: Source;
  size: number;
  /** The line of the original file that each line came from, where the two differ. */
  originalLines?: Uint32Array;
  /** Why the original could not be read, by the position of each line that stands in for such a part. */
  causes?: Map<number, string>;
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
    into.set(source.bytes.subarray(position, position + into.length));
  },
  keep: (...pieces) => copyInto(new Uint8Array(lengthOf(pieces)), pieces),
};

export const lengthOf = (pieces: Uint8Array[]): number => pieces.reduce((total, { length }) => total + length, 0);

/** Copies the pieces into `bytes`, end to end from `start` on. */
export function copyInto(bytes: Uint8Array, pieces: Uint8Array[], start: number = 0): Extent {
  let end = start;
  for (const piece of pieces) {
    bytes.set(piece, end);
    end += piece.length;
  }
  return { source: { bytes }, start, length: end - start };
}
