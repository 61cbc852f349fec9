// Takes the records of one piece of a file to the scanner. What the kernel leaves alone, the general reader judges.
import { InputError } from '../errors.js';
import { ORIGIN_WORDS } from '../kernels/line-finder.js';
import type { ScanPlan } from '../kernels/scan-plan.js';
import { Scanner, type ScanOptions, type ScanSizes } from '../kernels/scanner.js';
import { isUtf8 } from '../system/bytes.js';
import { faithfulJson } from './canonical.js';
import { EVENT_WORDS, FIELDS, fillFromFolders, type Part, partValue, TRUTH_WORDS } from './fields.js';
import type { Log, LoggedRecord } from './formats/format.js';
import { hintFor, wrapperHint } from './hints.js';
import {
  describeJsonError,
  isJsonObject,
  type Json,
  JsonError,
  type JsonObject,
  parseJson,
  parseSoundRecord,
  withoutFlaws,
} from './json.js';
import { forwardedLayout, partsRead, pathsRead } from './layout.js';
import { MAX_LINE_BYTES, tooLong } from './limits.js';
import { eachLine, type LineSink, type Lines, NEWLINE } from './lines/framing.js';
import { frameLines } from './lines/plain.js';
import { isOtherText, isSelected } from './selection.js';
import type { Span } from './source.js';

/** No record is shorter than this, unless folders give it fields. */
const MIN_RECORD_BYTES = 6;
/** How much longer a record may get when it is written again, as `1e20` does. */
const MAX_GROWTH = 6;
/** Hints rest on between this many rejected records and twice as many, spread over the piece. */
const SAMPLE_SIZE = 32;
const MAX_SAMPLED_BYTES = 2 ** 16;

const decoder = new TextDecoder();

export interface Rejection {
  /** From 0, within the piece. */
  line: number;
  cause: string;
}

export interface WriterOptions extends ScanOptions, Pick<ScanPlan, 'secret' | 'credential'> {
  /** How many rejections get a cause. All are counted. */
  maxRejections: number;
  /** Throws an `InputError` that says why a record cannot be used. */
  check(record: Json): void;
}

/** Bytes that are not UTF-8 become lone surrogates, which are a flaw wherever they are read. */
export function textOf(bytes: Uint8Array): string {
  const text = decoder.decode(bytes);
  return text.includes('\uFFFD') && !isUtf8(bytes) ? text.replaceAll('\uFFFD', '\ud800') : text;
}

/** Gives a record what its folders say of the fields that it lacks. */
export function withFolders(record: Json, { layout, fields }: Log): Json {
  if (isJsonObject(record) && Object.keys(fields).length > 0) fillFromFolders(record, partsRead(layout), fields);
  return record;
}

/** The record in a line that was accepted. */
export function recordIn(line: Uint8Array | string, log: Log): Json {
  return withFolders(parseSoundRecord(typeof line === 'string' ? line : textOf(line), pathsRead(log.layout)), log);
}

function planOf({ layout, fields }: Log, { secret, credential }: WriterOptions): ScanPlan {
  const own = (paths: Part) => ({ paths, fallback: partValue(fields, paths) as string | undefined });
  const forwarded = layout.relayKinds.length > 0 ? FIELDS.map((field) => forwardedLayout(layout).parts[field]) : [];
  return {
    secret,
    credential,
    needsEvent: layout.needsEvent,
    escapesParts: layout.escapesParts,
    fields: [
      ...FIELDS.map((field) => layout.parts[field].map(own)),
      ...forwarded.map((parts) => parts.map((paths) => ({ paths }))),
    ],
    conditions: layout.selection.where.map(({ part, values }) => ({ ...own(part), values })),
    lists: [layout.directKinds, layout.relayKinds, ...Object.values(EVENT_WORDS), ...Object.values(TRUTH_WORDS)],
  };
}

export class EntryWriter implements LineSink {
  /** There is one once a format has called `start`. */
  scanner!: Scanner;
  rejected = 0;
  /** What a decoder left for its protocol to review. */
  remarks: { value: Json; line: number }[] = [];
  /** Lines that `--where` passed over, apart from those that the kernel counts. */
  unselected = 0;
  /** The heading of the last cell of a table, if that may be cut short. */
  doubtedCell: string | undefined;
  readonly #rejections: Rejection[] = [];
  #origins = 0;
  /** Rejected lines with sound JSON, of which every `#stride`th is kept. */
  #sample: (() => Json)[] = [];
  #stride = 1;
  #unusable = 0;

  constructor(
    readonly log: Log,
    readonly options: WriterOptions,
  ) {}

  /** A replay's payloads are compared by value, and a relay's hold records. Otherwise a cell's spelling is enough. */
  get parsesPayloadCells(): boolean {
    return this.options.events || this.log.layout.relayKinds.length > 0;
  }

  /** Without `recordBytes`, there is room to write again any record that fits in the buffer. */
  start({ maxRecords, bufferBytes, recordBytes }: Omit<ScanSizes, 'recordBytes'> & Partial<ScanSizes>): Scanner {
    recordBytes ??= Math.min(MAX_LINE_BYTES, MAX_GROWTH * bufferBytes + 2 ** 12);
    this.scanner = new Scanner(planOf(this.log, this.options), this.options, { maxRecords, bufferBytes, recordBytes });
    this.#origins = this.scanner.workspace.reserve(4 * ORIGIN_WORDS * (bufferBytes + 1));
    return this.scanner;
  }

  /** `start` for records that lie in the bytes of a span. */
  startText({ start, end }: Span, bufferBytes: number): Scanner {
    const minBytes = Object.keys(this.log.fields).length > 0 ? 2 : MIN_RECORD_BYTES;
    return this.start({ maxRecords: (end - start) / minBytes, bufferBytes });
  }

  /** Scans whole lines that are in the scanner's buffer and lie at `offset` in the piece. Returns the next line. */
  scanBuffer(length: number, offset: number, line: number): number {
    return this.#scan(length, offset, line, undefined);
  }

  lines({ bytes, origins }: Lines): void {
    this.scanner.buffer.set(bytes);
    this.scanner.workspace.u32.set(origins, this.#origins / 4);
    this.#scan(bytes.length, 0, 0, origins);
  }

  /** Adds a record that the general reader makes. If that throws an `InputError`, the line is rejected. */
  add(read: () => LoggedRecord | undefined, offset: number, line: number): void {
    try {
      const logged = read();
      if (!logged) this.unselected++;
      const isUsable = !logged || this.scanner.add(faithfulJson(logged.record), offset, line, logged.cell);
      if (isUsable === undefined) this.reject(line, tooLong(MAX_LINE_BYTES));
      else if (!isUsable) this.#rejectUnusable(() => (logged as LoggedRecord).record, line);
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      this.reject(line, error instanceof JsonError ? describeJsonError(error) : error.message);
    }
  }

  reject(line: number, cause: string): void {
    if (this.rejected++ < this.options.maxRejections) this.#rejections.push({ line, cause });
  }

  /** The first rejections, in the order of their lines. Those for a missing field say what would help. */
  rejections(): Rejection[] {
    const lacksField = ({ cause }: Rejection): boolean => cause.startsWith('missing field');
    const sample = this.#rejections.some(lacksField) ? this.#sample.map((read) => read()).filter(isJsonObject) : [];
    const hint =
      sample.length > 0 && hintFor(sample as JsonObject[], this.log.layout, this.scanner.counts().messages > 0);
    return this.#rejections
      .map((one) => (hint && lacksField(one) ? { ...one, cause: `${one.cause}; ${hint}` } : one))
      .sort((a, b) => a.line - b.line);
  }

  /** With `origins`, `index` counts the lines of the batch; without them, those of the piece. */
  #scan(length: number, offset: number, firstIndex: number, origins: Uint32Array | undefined): number {
    const { kernels, start, buffer } = this.scanner;
    const block = buffer.subarray(0, length);
    const isText = isUtf8(block);
    let index = firstIndex;
    for (let at = 0; at < length; ) {
      // The kernel takes any byte past ASCII on trust, so it gets a doubtful block line by line.
      const limit = isText ? length : block.indexOf(NEWLINE, at) + 1;
      const isTrusted = isText || isUtf8(block.subarray(at, limit));
      if (isTrusted) {
        at = kernels.scanLines(start + at, start + limit, offset + at, index, origins ? this.#origins : 0) - start;
        index = kernels.nextLine.value;
        if (at === limit) continue;
      }
      const end = block.indexOf(NEWLINE, at);
      const bytes = block.subarray(at, end);
      const [lineOffset, line] = origins?.subarray(ORIGIN_WORDS * index) ?? [offset + at, index];
      if (isTrusted && !kernels.isMalformed.value) this.#rejectLine(bytes, line);
      else if (origins || !bytes.includes(0)) this.#judge(bytes, lineOffset, line);
      else {
        const [pieces] = frameLines(block.subarray(at, end + 1), lineOffset, line);
        for (const [text, pieceOffset] of eachLine(pieces)) this.#judge(text, pieceOffset, line);
      }
      at = end + 1;
      index++;
    }
    return index;
  }

  /** A line that is no strict JSON may still be a record, with flaws only where nobody reads. */
  #judge(bytes: Uint8Array, offset: number, line: number): void {
    const { layout } = this.log;
    const { selection } = layout;
    const text = textOf(bytes);
    if (/^[ \t\r]*$/.test(text)) return;
    const mayBeRecord = /^\s*\{/.test(text) && text.trimEnd().endsWith('}');
    if (isOtherText(text, selection)) this.unselected++;
    else if (!mayBeRecord && this.rejected >= this.options.maxRejections) this.rejected++;
    else {
      this.add(
        () => {
          try {
            const value = withFolders(parseJson(text, { keepsFlaws: true }), this.log);
            const conditions = selection.where.flatMap(({ part }) => part);
            const isLeftOut = isJsonObject(value) && !isSelected(value, selection);
            const record = withoutFlaws(value, isLeftOut ? conditions : pathsRead(layout));
            return isLeftOut ? undefined : { record };
          } catch (error) {
            const cause = wrapperHint(text) ?? (isUtf8(bytes) ? undefined : 'not UTF-8 text');
            throw cause && error instanceof InputError ? new InputError(cause) : error;
          }
        },
        offset,
        line,
      );
    }
  }

  #rejectLine(bytes: Uint8Array, line: number): void {
    const isWanted = this.rejected < this.options.maxRejections || this.#unusable % this.#stride === 0;
    const text = isWanted ? textOf(bytes) : '';
    const hint = wrapperHint(text);
    if (hint) this.reject(line, hint);
    else this.#rejectUnusable(() => recordIn(text, this.log), line, text.length < MAX_SAMPLED_BYTES);
  }

  #rejectUnusable(read: () => Json, line: number, maySample = true): void {
    if (this.#unusable++ % this.#stride === 0 && maySample && this.#sample.push(read) === 2 * SAMPLE_SIZE) {
      this.#sample = this.#sample.filter((_, index) => index % 2 === 0);
      this.#stride *= 2;
    }
    let cause = 'the line changed while it was being read';
    try {
      if (this.rejected < this.options.maxRejections) this.options.check(read());
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      cause = error.message;
    }
    this.reject(line, cause);
  }
}
