import { InputError } from '../../errors.js';
import { RoundScanner } from '../../kernels/round-scanner.js';
import { bytesAt, chunksOf, type Source } from '../source.js';
import type { Entry, Reading } from './entry.js';
import { MAX_LINE_BYTES } from './limits.js';
import { RecordReader } from './records.js';

const NEWLINE = 0x0a;
const TAB = 0x09;
const BYTE_ORDER_MARK = Buffer.from('\ufeff');
/** An array of records, or one record spread over lines. */
const DOCUMENT_START = /^\s*(\[\s*\{|\{\s*\n\s*")/;
const TOO_LONG = `longer than ${MAX_LINE_BYTES / 2 ** 20} MiB`;

/** Shared by all files: nothing stays in it from one call to the next. */
let scanner: RoundScanner | undefined;

function scannerWith(text: Buffer): RoundScanner {
  scanner ??= new RoundScanner();
  scanner.load(BYTE_ORDER_MARK.equals(text.subarray(0, 3)) ? text.subarray(3) : text);
  return scanner;
}

/** Reads JSON Lines that arrive in pieces of any size. */
export class JsonLinesReader {
  readonly #file: string;
  readonly #reading: Reading;
  readonly #records: RecordReader;
  #line = 0;
  /** The start of a line that has not ended yet. Its pieces are dropped once it is too long. */
  #held: Buffer[] = [];
  #heldBytes = 0;

  constructor(file: string, reading: Reading) {
    this.#file = file;
    this.#reading = reading;
    this.#records = new RecordReader(reading);
  }

  push(piece: Buffer): void {
    const firstEnd = piece.indexOf(NEWLINE) + 1;
    const lastEnd = firstEnd && piece.lastIndexOf(NEWLINE) + 1;
    if (firstEnd > 0) {
      this.#hold(piece.subarray(0, firstEnd));
      this.end();
      this.#readLines(piece.subarray(firstEnd, lastEnd));
    }
    this.#hold(piece.subarray(lastEnd));
  }

  /** Reads the line that is held, ended or not. */
  end(): void {
    if (this.#heldBytes <= MAX_LINE_BYTES) this.#readLines(Buffer.concat(this.#held));
    else this.#reading.remarks.reject({ file: this.#file, line: ++this.#line }, `the line is ${TOO_LONG}`);
    this.#held = [];
    this.#heldBytes = 0;
  }

  #hold(bytes: Buffer): void {
    this.#heldBytes += bytes.length;
    if (this.#heldBytes <= MAX_LINE_BYTES) this.#held.push(Buffer.from(bytes));
    else this.#held = [];
  }

  #readLines(text: Buffer): void {
    const lines = scannerWith(text);
    while (lines.hasLine) {
      const origin = { file: this.#file, line: ++this.#line };
      let entries: Entry[] = [];
      try {
        const record = lines.nextLine();
        if (record !== undefined) entries = this.#records.entriesOf(record, origin);
      } catch (error) {
        this.#reading.remarks.rejectFor(origin, error);
      }
      for (const entry of entries) this.#reading.add(entry);
    }
  }
}

function readDocument(source: Source, reading: Reading): void {
  if (source.size > MAX_LINE_BYTES) throw new InputError(`the JSON document is ${TOO_LONG}; write one record a line`);
  const text = bytesAt(source, 0, source.size);
  // A tab is white space wherever a newline is, and is as malformed inside a string.
  for (let at = text.indexOf(NEWLINE); at >= 0; at = text.indexOf(NEWLINE, at)) text[at] = TAB;
  const records = new RecordReader(reading);
  const origin = { file: source.name, line: null };
  for (const [index, record] of [scannerWith(text).nextLine()].flat().entries()) {
    try {
      for (const entry of records.entriesOf(record, origin)) reading.add(entry);
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      reading.remarks.reject(origin, `record ${index + 1}: ${error.message}`);
    }
  }
}

export function readJson(source: Source, reading: Reading, head: string): void {
  if (DOCUMENT_START.test(head)) {
    readDocument(source, reading);
    return;
  }
  const reader = new JsonLinesReader(source.name, reading);
  for (const chunk of chunksOf(source)) reader.push(chunk);
  reader.end();
}
