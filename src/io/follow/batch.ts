import type { FolderFields } from '../fields.js';
import { NEWLINE, RETURN } from '../lines/framing.js';
import { type LineFormat, type LineSink, type Lines, lineCountOf, lineOf } from '../lines/index.js';

/** How followed input is cut into records and batches. */
export interface Batching {
  pipeFormat: LineFormat;
  maxBytes: number;
  holdsDocuments: boolean;
  /** About how much input one batch takes. */
  batchBytes: number;
}

/** The whole records that have come from one file or pipe since the last batch, whatever wrapped them. */
export class Batch implements LineSink {
  /** The line of the input for each line of the batch. */
  readonly lineNumbers: number[] = [];
  readonly rejections: { line: number; cause: string }[] = [];
  readonly #pieces: Buffer[] = [];
  size = 0;

  /** With `restoresLines`, a document that spanned several lines does so again. */
  constructor(
    readonly name: string,
    readonly restoresLines: boolean,
    readonly fields?: FolderFields,
  ) {}

  get isEmpty(): boolean {
    return this.size + this.rejections.length === 0;
  }

  lines(lines: Lines): void {
    const bytes = Buffer.from(lines.bytes);
    for (let index = 0, start = 0; index < lineCountOf(lines); index++) {
      let line = lineOf(lines, index);
      this.lineNumbers.push(line);
      if (!this.restoresLines) continue;
      const record = bytes.subarray(start, bytes.indexOf(NEWLINE, start));
      for (let at = record.indexOf(RETURN); at >= 0; at = record.indexOf(RETURN, at)) {
        record[at] = NEWLINE;
        this.lineNumbers.push(++line);
      }
      start += record.length + 1;
    }
    this.#pieces.push(bytes);
    this.size += bytes.length;
  }

  reject(line: number, cause: string): void {
    this.rejections.push({ line, cause });
  }

  /** The records, one after the other, each with its newline. */
  get bytes(): Buffer {
    return this.#pieces.length === 1 ? this.#pieces[0] : Buffer.concat(this.#pieces);
  }

  toLogFile(): { name: string; source: { bytes: Buffer }; size: number; format: LineFormat; fields?: FolderFields } {
    const { name, size, fields } = this;
    const format = this.restoresLines ? 'json' : 'jsonl';
    return { name, source: { bytes: this.bytes }, size, format, fields };
  }
}

/** A file or a pipe that gives batches. Its messages keep one origin in the state, since they meet in one file. */
export interface Feed {
  readonly name: string;
  origin: number | undefined;
  /** Whether more is waiting than the last batch took. */
  readonly isBehind: boolean;
  take(bytes: number): Batch;
}
