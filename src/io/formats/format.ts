import type { Decoder } from '../documents.js';
import type { EntryWriter } from '../entry-writer.js';
import type { FolderFields } from '../fields.js';
import type { Json } from '../json.js';
import type { Layout } from '../layout.js';
import type { Source, Span, Stretch } from '../source.js';

/** A file, and how its records are read. */
export interface Log {
  source: Source;
  layout: Layout;
  fields: FolderFields;
  decoder?: Decoder;
}

/** A share of a file that any thread can scan. It is plain data. Its span counts bytes, or a format's own unit. */
export interface Piece<Shape = unknown> extends Span {
  /** What the format learnt from the file's start or end. */
  shape: Shape;
  /** About as much work as this many bytes of JSON Lines. */
  weight: number;
}

export interface LoggedRecord {
  record: Json;
  /** The text of the payload's cell, where that has two readings. */
  cell?: string;
}

/** A kind of file. An offset is the format's own name for a record of a piece, and rises through it. */
export interface Format<Shape = unknown> {
  /** Throws an `InputError`, with a `line` if it knows one, where nothing of the file can be read. */
  split(log: Log, pieceBytes: number): Piece<Shape>[];
  /** Hands each record of a piece to the writer, or says why it cannot be used. */
  scan(log: Log, piece: Piece<Shape>, writer: EntryWriter): Stretch;
  /** Reads again records that a scan accepted. The offsets ascend, and the result gives the record at each index. */
  read(log: Log, piece: Piece<Shape>, offsets: number[]): (index: number) => LoggedRecord;
  /**
   * Reading one record costs about as much as reading many, so they are best asked for together. Offsets then
   * count records, and those past the piece's last may be among them.
   */
  readsInBulk?: boolean;
}

/** `cost` is how many times as much work a byte is as one of JSON Lines. */
export function splitBytes<Shape>({ size }: Source, pieceBytes: number, shape: Shape, cost = 1): Piece<Shape>[] {
  return Array.from({ length: Math.ceil(size / pieceBytes) }, (_, index) => {
    const [start, end] = [index * pieceBytes, Math.min(size, (index + 1) * pieceBytes)];
    return { start, end, shape, weight: cost * (end - start) };
  });
}
