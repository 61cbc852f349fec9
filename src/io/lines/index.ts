// One JSON record to a line, whatever the file made of it.
import { ORIGIN_WORDS } from '../../kernels/line-finder.js';
import { tooLong } from '../limits.js';
import { CHUNK_BYTES, type Cursor, type Source, sourceOfBytes } from '../source.js';
import { criLines, dockerLines, journaldLines } from './collectors.js';
import { type Framing, type FramingOptions, type LineSink, NEWLINE } from './framing.js';
import { jsonObjects } from './objects.js';
import { plainLines } from './plain.js';

export { type LineSink, type Lines, lineCountOf, lineOf } from './framing.js';

export const FRAMINGS = {
  jsonl: plainLines,
  json: jsonObjects,
  docker: dockerLines,
  cri: criLines,
  journald: journaldLines,
} satisfies Record<string, Framing>;

export type LineFormat = keyof typeof FRAMINGS;

export function isLineFormat(format: string): format is LineFormat {
  return Object.hasOwn(FRAMINGS, format);
}

/** How far some input has been read: up to a record's start, which is on this line, from 1. */
export interface Bookmark {
  cursor: Cursor;
  line: number;
}

export const START: Bookmark = { cursor: { position: 0 }, line: 1 };

/** Reads the records that start in the next `bytes` after a bookmark, and gives the sink their lines in the file. */
export function readOn(
  source: Source,
  format: LineFormat,
  { cursor, line: firstLine }: Bookmark,
  bytes: number,
  sink: LineSink,
  options: FramingOptions,
): Bookmark {
  const span = { start: cursor.position, end: Math.min(cursor.position + bytes, source.size), resume: cursor };
  const numbering: LineSink = {
    lines(lines) {
      for (let at = 1; at < lines.origins.length; at += ORIGIN_WORDS) lines.origins[at] += firstLine;
      sink.lines(lines);
    },
    reject: (line, cause) => sink.reject(firstLine + line, cause),
  };
  const { next, lines } = FRAMINGS[format](source, span, numbering, options);
  return { cursor: next, line: firstLine + lines };
}

/** Reads a whole file. The sink's lines count from 1. */
export function readJsonLines(source: Source, format: LineFormat, maxBytes: number, sink: LineSink): void {
  let bookmark = START;
  while (bookmark.cursor.position < source.size) {
    bookmark = readOn(source, format, bookmark, CHUNK_BYTES, sink, { maxBytes });
  }
}

/** Reads bytes as they arrive, and hands over each record as soon as it is whole. The sink's lines count from 1. */
export class LineFeed {
  /** The bytes of the records that are not whole yet. */
  #held: Uint8Array[] = [];
  #heldBytes = 0;
  /** At the start of the held bytes. */
  #bookmark = { ...START };
  #isSkipping = false;

  constructor(
    readonly format: LineFormat,
    readonly maxBytes: number,
    readonly sink: LineSink,
    readonly holdsDocuments: boolean = false,
  ) {}

  push(piece: Uint8Array): void {
    const newline = piece.indexOf(NEWLINE);
    if (this.#isSkipping && newline < 0) return;
    const bytes = piece.subarray(this.#isSkipping ? newline + 1 : 0);
    this.#isSkipping = false;
    this.#held.push(Buffer.from(bytes));
    this.#heldBytes += bytes.length;
    if (newline >= 0 || this.format === 'json') this.#read(true);
    if (this.#heldBytes > 2 * this.maxBytes) this.#giveUp();
  }

  end(): void {
    this.#read(false);
  }

  #read(isGrowing: boolean): void {
    const bytes = Buffer.concat(this.#held);
    const source = { ...sourceOfBytes('', bytes), isGrowing };
    const { cursor, line } = readOn(source, this.format, this.#bookmark, bytes.length, this.sink, this);
    this.#held = [bytes.subarray(cursor.position)];
    this.#heldBytes = bytes.length - cursor.position;
    this.#bookmark = { cursor: { ...cursor, position: 0 }, line };
  }

  /** Reads what is held as if the input ended, and drops the rest of an unfinished line. */
  #giveUp(): void {
    const bytes = Buffer.concat(this.#held);
    const whole = bytes.lastIndexOf(NEWLINE) + 1;
    this.#held = [bytes.subarray(0, whole)];
    this.#read(false);
    this.#isSkipping = whole < bytes.length;
    if (this.#isSkipping) this.sink.reject(this.#bookmark.line++, tooLong(this.maxBytes));
  }
}
