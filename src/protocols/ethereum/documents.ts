// Reads JSON documents as curl saves them: replies one after another, or a stream of server-sent events. A reply's
// array is handed over element by element, so a reply may be of any size.
import { InputError } from '../../errors.js';
import { bytesAt, type Source } from '../../io/source.js';
import { MAX_DEPTH, Outliner } from '../../kernels/outliner.js';

const MIB = 2 ** 20;
const MAX_VALUE_BYTES = 64 * MIB;
const MAX_CONTAINERS = 2 ** 20;
/** Small enough to stay in the processor's cache between the read and the scan. */
const WINDOW_BYTES = MIB / 4;
const MAX_FIELD_BYTES = 256;
/** More than the patterns below look behind or ahead. */
const MARGIN_BYTES = 80;

const [NEWLINE, SPACE, COMMA, OPEN_BRACKET, CLOSE_BRACKET, OPEN_BRACE] = Buffer.from('\n ,[]{');

/** Matches nowhere inside valid JSON, so every thread finds the same boundaries without reading what precedes them. */
const BOUNDARY = /\{(?<=[^,:[\s]\s{0,64}\{)\s{0,64}"[a-z]|event:(?<=\nevent:)/g;
/** Where reading goes on after damage. */
const FRESH_START = new RegExp(`${BOUNDARY.source}|(?<=\\n)(?:[{[]|data:)`, 'g');
/** What may stand between documents: a byte-order mark, a comma, or a field or comment of an event stream. */
const FILLER = /^(?:\xef\xbb\xbf|,|data:|event: ?([^\r\n{]*)|(?:id|retry|):[^\n{]*)/;

/** Lines count from 0. In a value, each list of indices is a `Uint32Array` that lasts until the next value. */
export interface DocumentVisitor {
  /** A document begins. `topic` is the name of the event that it is the data of. */
  begin(topic: string | undefined): void;
  /** A document, an element of its array, or what it holds beside that array. May throw an `InputError`. */
  value(value: unknown, line: number): void;
  reject(line: number, cause: string): void;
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
    this.#at = start === 0 ? 0 : this.#search(BOUNDARY, start, end).position;
    if (this.#at >= end) return 0;
    let topic: string | undefined;
    for (let byte = this.#peek(); byte !== undefined; byte = this.#peek()) {
      if (this.#at >= end && this.#search(BOUNDARY, this.#at, this.#at + 1).position === this.#at) break;
      if (byte === OPEN_BRACE || byte === OPEN_BRACKET) {
        this.visitor.begin(topic);
        topic = undefined;
        this.#readDocument(byte === OPEN_BRACE);
        continue;
      }
      const at = this.#load(MAX_FIELD_BYTES);
      const filler = FILLER.exec(this.outliner.text.toString('latin1', at, at + this.#loaded(MAX_FIELD_BYTES)));
      if (!filler) this.#skipDamage('expected a JSON document or a server-sent event');
      this.#at += filler?.[0].length ?? 0;
      topic = filler ? (filler[1] ?? topic) : undefined;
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
        this.#skipDamage(byte === undefined ? 'the JSON is cut short' : 'expected an object in the array');
        return;
      }
      if (!this.#scan(0, false)) return;
      this.#visit();
      if (this.#peek() !== COMMA) break;
      this.#at++;
    }
    if (this.#peek() !== CLOSE_BRACKET) {
      // What follows may be the next document, so nothing is skipped.
      this.visitor.reject(this.#line, 'the JSON is cut short');
      return;
    }
    this.#at++;
    if (isObject && this.#scan(1, false)) this.#visit('{"data":[]');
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
      if (outcome === 'too-deep') this.#skipDamage(`nesting deeper than the limit of ${MAX_DEPTH}`);
      else if (length >= MAX_VALUE_BYTES) this.#skipDamage(`an object larger than ${MAX_VALUE_BYTES / MIB} MiB`);
      else this.#skipDamage(isUnfinished ? 'the JSON is cut short' : 'not valid JSON, or cut short');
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
      this.visitor.reject(this.#line, error.message);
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

  #skipDamage(cause: string): void {
    this.visitor.reject(this.#line, cause);
    const isLineBreak = this.outliner.text[this.#load(1)] === NEWLINE;
    const { position, newlines } = this.#search(FRESH_START, this.#at + 1, this.source.size);
    this.#at = position;
    this.#line += newlines + Number(isLineBreak);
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

  /** Brings the next `bytes`, or all that are left, into the outliner's text, and returns where they start there. */
  #load(bytes: number): number {
    const { outliner, source } = this;
    if (Math.min(this.#at + bytes, source.size) > this.#windowEnd || this.#at > this.#windowEnd) {
      if (2 * bytes > this.#windowBytes) {
        this.#windowBytes = Math.min(4 * bytes, MAX_VALUE_BYTES);
        outliner.resize(this.#windowBytes);
      }
      const kept = Math.max(0, this.#windowEnd - this.#at);
      const from = this.#at - this.#windowStart;
      if (kept > 0) outliner.text.copyWithin(0, from, from + kept);
      const length = Math.max(0, Math.min(this.#windowBytes, source.size - this.#at));
      if (length > kept) source.read(outliner.text.subarray(kept, length), this.#at + kept);
      outliner.text[length] = 0;
      [this.#windowStart, this.#windowEnd] = [this.#at, this.#at + length];
    }
    return this.#at - this.#windowStart;
  }

  /** The first match in [from, to), or `to`, and the line breaks before it. */
  #search(pattern: RegExp, from: number, to: number): { position: number; newlines: number } {
    let newlines = 0;
    for (let at = from, step = MAX_FIELD_BYTES; at < to; at += step, step = Math.min(2 * step, WINDOW_BYTES / 4)) {
      const margin = Math.min(at, MARGIN_BYTES);
      const limit = margin + Math.min(step, to - at);
      const text = bytesAt(this.source, at - margin, limit + MARGIN_BYTES).toString('latin1');
      pattern.lastIndex = margin;
      const stop = Math.min(pattern.exec(text)?.index ?? limit, limit);
      for (let next = text.indexOf('\n', margin); next >= 0 && next < stop; next = text.indexOf('\n', next + 1)) {
        newlines++;
      }
      if (stop < limit) return { position: at + stop - margin, newlines };
    }
    return { position: to, newlines };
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
