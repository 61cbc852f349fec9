// Reads JSON documents as curl saves them: replies one after another, or a stream of server-sent events. A reply's
// array is handed over element by element, so a reply may be of any size.
import { InputError } from '../../errors.js';
import type { Source } from '../../io/source.js';
import { MARGIN_BYTES, MAX_DEPTH, Outliner, type Run } from '../../kernels/outliner.js';

const MIB = 2 ** 20;
const MAX_VALUE_BYTES = 64 * MIB;
const MAX_CONTAINERS = 2 ** 20;
/** Small enough to stay in the processor's cache between the read and the scan. */
const WINDOW_BYTES = MIB / 4;
const MAX_FIELD_BYTES = 256;

const [NEWLINE, SPACE, COMMA, OPEN_BRACKET, CLOSE_BRACKET, OPEN_BRACE] = Buffer.from('\n ,[]{');

/** What may stand between documents: a byte-order mark, a comma, or a field or comment of an event stream. */
const FILLER = /^(?:\xef\xbb\xbf|,|(data:)|event: ?([^\r\n{]*)|(?:id|retry|):[^\n{]*)/;

/** Lines count from 0. In a value, each list of indices is a `Uint32Array` that lasts until the next value. */
export interface DocumentVisitor {
  /** A document begins. `topic` is the name of the event that it is the data of, or empty if it has none. */
  begin(topic: string | undefined): void;
  /** A document, an element of its array, or what it holds beside that array. May throw an `InputError`. */
  value(value: unknown, line: number): void;
  reject(cause: string, line: number): void;
  /** The shape that the next objects are likely to have. Those that do may come to `run` and not to `value`. */
  shape?: string;
  run?(run: Run, line: number): void;
}

let outliner: Outliner | undefined;

/** Reads from the first boundary at or after `start` to the first at or after `end`. Returns the lines between them. */
export function readDocuments(source: Source, start: number, end: number, visitor: DocumentVisitor): number {
  outliner ??= new Outliner();
  return new DocumentReader(source, outliner, visitor).read(start, end);
}

class DocumentReader {
  #at = 0;
  #line = 0;
  /** The part of the source that the outliner's text holds. */
  #windowStart = 0;
  #windowEnd = 0;
  #windowBytes = WINDOW_BYTES;
  /** The bytes of the value that was last outlined, and of the longest of late. */
  #length = 0;
  #longestValue = 0;
  #lists: Uint32Array[] = [];
  #names = 0;

  constructor(
    readonly source: Source,
    readonly outliner: Outliner,
    readonly visitor: DocumentVisitor,
  ) {
    outliner.resize(WINDOW_BYTES);
  }

  read(start: number, end: number): number {
    this.#at = start;
    if (start > 0 && !this.#moveToBoundary(end, false)) return 0;
    this.#line = 0;
    let topic: string | undefined;
    for (let byte = this.#peek(); byte !== undefined; byte = this.#peek()) {
      if (this.#at >= end && this.#isAtBoundary()) break;
      if (byte === OPEN_BRACE || byte === OPEN_BRACKET) {
        this.visitor.begin(topic);
        topic = undefined;
        if (this.#readRun(end, false)) continue;
        this.#readDocument(byte === OPEN_BRACE);
        continue;
      }
      const at = this.#load(MAX_FIELD_BYTES);
      const filler = FILLER.exec(this.outliner.text.toString('latin1', at, at + this.#loaded(MAX_FIELD_BYTES)));
      if (!filler) this.#skipDamage('expected a JSON document or a server-sent event', 1);
      this.#at += filler?.[0].length ?? 0;
      // A followed stream may be cut between an event's name and its data.
      topic = filler ? (filler[2] ?? topic ?? (filler[1] && '')) : undefined;
    }
    return this.#line;
  }

  #readDocument(isObject: boolean): void {
    const outcome = this.#scan(0, true);
    if (outcome === 'complete') this.#visit();
    if (outcome !== 'opens-array') return;
    this.#visit('', isObject ? '[]}' : '[]');
    for (;;) {
      const byte = this.#peek();
      if (byte !== OPEN_BRACE) {
        this.#skipDamage(byte === undefined ? 'the JSON is cut short' : 'expected an object in the array', 0);
        return;
      }
      while (this.#readRun(this.source.size, true));
      if (!this.#scan(0, false)) return;
      this.#visit();
      if (this.#peek() !== COMMA) break;
      this.#at++;
    }
    if (this.#peek() !== CLOSE_BRACKET) {
      // What follows may be the next document, so nothing is skipped.
      this.visitor.reject('the JSON is cut short', this.#line);
      return;
    }
    this.#at++;
    if (isObject && this.#scan(1, false)) this.#visit('{"data":[]');
  }

  /** Returns whether it read any objects. Another is then at hand. */
  #readRun(end: number, inArray: boolean): boolean {
    const { outliner, visitor } = this;
    if (visitor.shape === undefined) return false;
    // An object that the window cuts would be scanned in vain.
    const room = this.#longestValue + (this.#longestValue >> 2);
    const at = this.#load(Math.min(2 * room, MAX_VALUE_BYTES));
    const limit = at + Math.min(end, this.#windowEnd - room) - this.#at;
    const run = outliner.scanRun(at, Math.max(at, limit), inArray, visitor.shape);
    if (run.records.length === 0) return false;
    visitor.run?.(run, this.#line);
    this.#at += outliner.stoppedAt - at;
    this.#line += outliner.newlines;
    return true;
  }

  /** Outlines the value at hand. If that fails, it rejects the value and moves to where reading can go on. */
  #scan(depth: number, splits: boolean): 'complete' | 'opens-array' | undefined {
    const { outliner } = this;
    for (let wanted = this.#longestValue + 1; ; wanted = 2 * (this.#windowEnd - this.#at)) {
      const at = this.#load(Math.min(wanted, MAX_VALUE_BYTES));
      const outcome = outliner.scan(at, depth, splits);
      const length = outliner.stoppedAt - at;
      if (outcome === 'complete' || outcome === 'opens-array') {
        this.#longestValue = Math.max(length, this.#longestValue - (this.#longestValue >> 4));
        this.#length = length;
        return outcome;
      }
      const isUnfinished = outcome === 'broken' && this.#at + length >= this.#windowEnd;
      if (isUnfinished && this.#windowEnd < this.source.size && length < MAX_VALUE_BYTES) continue;
      let cause = isUnfinished ? 'the JSON is cut short' : 'not valid JSON, or cut short';
      if (outcome === 'too-deep') cause = `nesting deeper than the limit of ${MAX_DEPTH}`;
      if (isUnfinished && this.#windowEnd < this.source.size)
        cause = `an object larger than ${MAX_VALUE_BYTES / MIB} MiB`;
      // Inside an object, what is at hand may be the next document.
      this.#skipDamage(cause, depth > 0 ? 0 : 1);
      return undefined;
    }
  }

  /** Hands over the value that was outlined, completed by the text around it, and moves past it. */
  #visit(before = '', after = ''): void {
    const { outliner } = this;
    try {
      if (outliner.containers > MAX_CONTAINERS) throw new InputError(`more than ${MAX_CONTAINERS} objects in one`);
      this.#lists = outliner.lists();
      this.#names = before ? -1 : 0;
      const value = this.#withLists(parse(before + outliner.outline() + after));
      if (this.#names !== outliner.names) throw new InputError('a field name is repeated');
      this.visitor.value(value, this.#line);
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      this.visitor.reject(error.message, this.#line);
    }
    this.#at += this.#length;
    this.#line += outliner.newlines;
  }

  #withLists(value: object): unknown {
    if (Array.isArray(value)) {
      if (value.length === 1 && typeof value[0] === 'number') return this.#lists[value[0]] ?? value;
      return value.map((item) => (typeof item === 'object' && item !== null ? this.#withLists(item) : item));
    }
    const object = value as Record<string, unknown>;
    for (const name in object) {
      const member = object[name];
      this.#names++;
      if (typeof member === 'object' && member !== null) object[name] = this.#withLists(member);
    }
    return object;
  }

  #skipDamage(cause: string, bytes: 0 | 1): void {
    this.visitor.reject(cause, this.#line);
    this.#at += bytes;
    this.#moveToBoundary(this.source.size, true);
  }

  #isAtBoundary(): boolean {
    const at = this.#load(MARGIN_BYTES);
    return this.outliner.findBoundary(at, at + 1, false) === at;
  }

  /** Returns whether there is one before `end`. */
  #moveToBoundary(end: number, afterDamage: boolean): boolean {
    while (this.#at < end) {
      const from = this.#load(2 * MARGIN_BYTES);
      const readable = this.#windowEnd < this.source.size ? this.#windowEnd - MARGIN_BYTES : this.#windowEnd;
      const to = from + Math.min(end, readable) - this.#at;
      const found = this.outliner.findBoundary(from, to, afterDamage);
      this.#at += found - from;
      this.#line += this.outliner.newlines;
      if (found < to) return true;
    }
    return false;
  }

  /** Moves to the next byte that is neither white space nor a NUL that rotation left, and returns it. */
  #peek(): number | undefined {
    for (; this.#at < this.source.size; this.#at++) {
      const at = this.#load(1);
      const byte = this.outliner.text[at];
      if (byte > SPACE) return byte;
      if (byte === NEWLINE) this.#line++;
    }
    return undefined;
  }

  #loaded(limit: number): number {
    return Math.min(limit, this.#windowEnd - this.#at);
  }

  /** Brings the next `bytes`, and a margin before them, into the outliner's text. Returns where they start there. */
  #load(bytes: number): number {
    const { outliner, source } = this;
    if (Math.min(this.#at + bytes, source.size) > this.#windowEnd) {
      if (2 * bytes > this.#windowBytes) {
        this.#windowBytes = Math.min(4 * bytes, MAX_VALUE_BYTES) + MARGIN_BYTES;
        outliner.resize(this.#windowBytes);
      }
      const start = Math.max(0, this.#at - MARGIN_BYTES);
      const kept = Math.max(0, this.#windowEnd - start);
      const length = Math.min(this.#windowBytes, source.size - start);
      outliner.text.copyWithin(0, start - this.#windowStart, start - this.#windowStart + kept);
      source.read(outliner.text.subarray(kept, length), start + kept);
      outliner.text.fill(0, length, length + MARGIN_BYTES);
      [this.#windowStart, this.#windowEnd] = [start, start + length];
    }
    return this.#at - this.#windowStart;
  }
}

function parse(outline: string): object {
  try {
    return JSON.parse(outline);
  } catch {
    // The parser's own message would quote the outline, which is not what the file says.
    throw new InputError('not valid JSON');
  }
}
