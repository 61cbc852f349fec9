// One JSON record to a line, whatever the file made of it.
import { ORIGIN_WORDS } from '../../kernels/line-finder.js';
import { tooLong } from '../limits.js';
import { CHUNK_BYTES, type Cursor, type Source, sourceOfBytes } from '../source.js';
import { criLines, dockerLines, journaldLines } from './collectors.js';
import { type Framing, type LineSink, NEWLINE } from './framing.js';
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

function countingFrom(firstLine: number, sink: LineSink): LineSink {
  return {
    lines(lines) {
      for (let at = 1; at < lines.origins.length; at += ORIGIN_WORDS) lines.origins[at] += firstLine;
      sink.lines(lines);
    },
    reject: (line, cause) => sink.reject(firstLine + line, cause),
  };
}

/** Reads a whole file. The sink's lines count from 1. */
export function readJsonLines(source: Source, format: LineFormat, maxBytes: number, sink: LineSink): void {
  let resume: Cursor = { position: 0 };
  for (let line = 1; resume.position < source.size; ) {
    const span = { start: resume.position, end: Math.min(resume.position + CHUNK_BYTES, source.size), resume };
    const { next, lines } = FRAMINGS[format](source, span, countingFrom(line, sink), { maxBytes });
    resume = next;
    line += lines;
  }
}

/** Reads bytes as they arrive, and hands over each record as soon as it is whole. The sink's lines count from 1. */
export class LineFeed {
  /** The bytes of the records that are not whole yet. */
  #held: Uint8Array[] = [];
  #heldBytes = 0;
  #state: Cursor['state'];
  #line = 1;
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
    const span = { start: 0, end: bytes.length, resume: { position: 0, state: this.#state } };
    const sink = countingFrom(this.#line, this.sink);
    const { next, lines } = FRAMINGS[this.format](source, span, sink, this);
    this.#held = [bytes.subarray(next.position)];
    this.#heldBytes = bytes.length - next.position;
    this.#state = next.state;
    this.#line += lines;
  }

  /** Reads what is held as if the input ended, and drops the rest of an unfinished line. */
  #giveUp(): void {
    const bytes = Buffer.concat(this.#held);
    const whole = bytes.lastIndexOf(NEWLINE) + 1;
    this.#held = [bytes.subarray(0, whole)];
    this.#read(false);
    this.#isSkipping = whole < bytes.length;
    if (this.#isSkipping) this.sink.reject(this.#line++, tooLong(this.maxBytes));
  }
}
