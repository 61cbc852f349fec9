// The general JSON reader. It defines what the scanner's kernel may accept, and reads whatever that leaves alone.
import { InputError } from '../errors.js';
import { CanonicalArray, canonicalJson } from './canonical.js';
import { MAX_INTEGER_LENGTH, MAX_NESTING } from './limits.js';

/** A JSON value. An integer literal that a double cannot be trusted to hold is a bigint. */
export type Json = null | boolean | number | bigint | string | Json[] | JsonObject;
export type JsonObject = { [name: string]: Json };

export function isJsonObject(value: unknown): value is JsonObject {
  const isContainer = typeof value === 'object' && value !== null;
  return isContainer && !Array.isArray(value) && !(value instanceof CanonicalArray || value instanceof Flaw);
}

/** Text that is not I-JSON. The message never quotes a value, which may be a secret. */
export class JsonError extends InputError {
  /** The containers that were open, with their members so far. One that holds no container is left out. */
  partial?: Json;

  constructor(
    readonly problem: string,
    readonly line: number,
    readonly column: number,
  ) {
    super(`${problem} at line ${line}, column ${column}`);
  }
}

/** The cause for which a line is rejected. The report gives the line itself. */
export function describeJsonError({ problem, column }: JsonError): string {
  return `not valid JSON: ${problem} at column ${column}`;
}

/** Stands for a value that loggers write although it has no RFC 8785 form, until it is known whether anyone reads it. */
class Flaw {
  constructor(readonly fail: () => never) {}

  toJSON(): never {
    return this.fail();
  }
}

const NUMBER = /-?(?:0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?/y;
const NON_FINITE = /NaN|-?Infinity/y;
const LONE_SURROGATE = /\p{Cs}/u;
const LITERALS = [true, false, null];
/** After so many values, long arrays are held as text. An empty array takes a hundred times the memory of its brackets. */
const MAX_VALUES_HELD = 2 ** 18;
const VALUES_PER_PIECE = 2 ** 12;
const SURROGATE_ESCAPE = /\\u[dD]/;

export interface ParseOptions {
  /** Leaves NaN, repeated names and the like in the value, for `withoutFlaws` to judge. */
  keepsFlaws?: boolean;
  /** For a document of many records, whose arrays must stay arrays however long they are. */
  keepsArrays?: boolean;
}

/**
 * Reads JSON that has an RFC 8785 form. Unlike `JSON.parse` it keeps the digits of large integers, and refuses
 * repeated names, lone surrogates and numbers that overflow.
 */
export function parseJson(text: string, options: ParseOptions = {}): Json {
  return new JsonReader(text, options).whole();
}

/** Reads documents that were saved one after another. */
export function parseDocuments(text: string): Json[] {
  const reader = new JsonReader(text, { keepsArrays: true });
  const documents = [reader.value(0)];
  while (reader.peek() !== undefined) documents.push(reader.value(0));
  return documents;
}

/** Reads a record, and refuses only the flaws that lie on one of `paths` or under it. Others are dropped. */
export function parseRecord(text: string, paths: string[][]): Json {
  const reader = new JsonReader(text, { keepsFlaws: true });
  const value = reader.whole();
  return reader.hasFlaws ? withoutFlaws(value, paths) : value;
}

/**
 * `JSON.parse`, which is several times faster than the general reader. The caller must mind rounded integers and
 * repeated names. Undefined for text that it refuses, or whose escapes may spell a lone surrogate.
 */
export function parseNatively(text: string): Json | undefined {
  if (text.includes('\\') && SURROGATE_ESCAPE.test(text)) return undefined;
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** `parseRecord` for a record that is known to have no flaw on the paths. */
export function parseSoundRecord(text: string, paths: string[][]): Json {
  const value = text.length < MAX_VALUES_HELD ? parseNatively(text) : undefined;
  return value === undefined || mayBeRounded(value) ? parseRecord(text, paths) : value;
}

function mayBeRounded(value: Json): boolean {
  if (typeof value !== 'object') return typeof value === 'number' && Math.abs(value) > Number.MAX_SAFE_INTEGER;
  if (Array.isArray(value)) return value.some(mayBeRounded);
  for (const name in value) if (mayBeRounded(value[name])) return true;
  return false;
}

/** Throws for a flaw on one of `paths` or under it, and replaces any other by null. */
export function withoutFlaws(value: Json, paths: string[][]): Json {
  if (value instanceof Flaw) return paths.length > 0 ? value.fail() : null;
  if (!Array.isArray(value) && !isJsonObject(value)) return value;
  const isRead = paths.some((path) => path.length === 0);
  const container = value as JsonObject;
  for (const name of Array.isArray(value) ? value.keys() : Object.keys(value)) {
    const member = container[name];
    if (typeof member !== 'object' || member === null) continue;
    const below = isRead ? paths : paths.filter(([first]) => first === name).map((path) => path.slice(1));
    const sound = withoutFlaws(member, below);
    if (sound !== member) setMember(container, String(name), sound);
  }
  return value;
}

/** Assigning to `__proto__` would change the prototype instead. */
export function setMember(object: JsonObject, name: string, value: Json): void {
  if (name !== '__proto__') object[name] = value;
  else Object.defineProperty(object, name, { value, enumerable: true, writable: true, configurable: true });
}

class JsonReader {
  hasFlaws = false;
  #at = 0;
  #values = 0;

  constructor(
    readonly text: string,
    readonly options: ParseOptions,
  ) {}

  /** The next character that is not white space. */
  peek(): string | undefined {
    let next = this.text[this.#at];
    while (next === ' ' || next === '\n' || next === '\t' || next === '\r') next = this.text[++this.#at];
    return next;
  }

  fail(problem: string, at: number = this.#at): never {
    const before = this.text.slice(0, at);
    const cause = at < this.text.length ? problem : 'the JSON is cut short';
    throw new JsonError(cause, before.split('\n').length, at - before.lastIndexOf('\n'));
  }

  whole(): Json {
    const value = this.value(0);
    if (this.peek() !== undefined) this.fail('unexpected text after the value');
    return value;
  }

  value(depth: number): Json {
    const first = this.peek();
    this.#values++;
    if (first === '"') return this.#string();
    if (first !== '{' && first !== '[') return this.#scalar();
    if (depth === MAX_NESTING) this.fail(`nesting deeper than the limit of ${MAX_NESTING}`);
    this.#at++;
    return first === '{' ? this.#object(depth + 1) : this.#array(depth + 1);
  }

  #flaw(problem: string, at: number): Json {
    this.hasFlaws = true;
    const fail = (): never => this.fail(problem, at);
    return this.options.keepsFlaws ? (new Flaw(fail) as unknown as Json) : fail();
  }

  #take(character: string): boolean {
    const found = this.peek() === character;
    if (found) this.#at++;
    return found;
  }

  #object(depth: number): Json {
    const object: JsonObject = {};
    if (this.#take('}')) return object;
    let name = '';
    try {
      do {
        if (this.peek() !== '"') this.fail('expected a name in double quotes');
        const start = this.#at;
        const read = this.#string();
        name = typeof read === 'string' ? read : '\uFFFD';
        const isRepeated = Object.hasOwn(object, name);
        const flaw = isRepeated ? this.#flaw(`repeated name ${JSON.stringify(name.slice(0, 80))}`, start) : read;
        if (!this.#take(':')) this.fail('expected ":"');
        const value = this.value(depth);
        setMember(object, name, flaw === name ? value : flaw);
      } while (this.#take(','));
      if (!this.#take('}')) this.fail('expected "," or "}"');
      return object;
    } catch (error) {
      if (!(error instanceof JsonError)) throw error;
      if (error.partial) setMember(object, name, error.partial);
      error.partial = Object.values(object).some((member) => typeof member === 'object' && member) ? object : undefined;
      throw error;
    }
  }

  #array(depth: number): Json {
    const elements: Json[] = [];
    if (this.#take(']')) return elements;
    let written: string | Flaw = '';
    let valuesBefore = this.#values;
    try {
      do {
        elements.push(this.value(depth));
        if (
          this.#values - valuesBefore < VALUES_PER_PIECE ||
          this.#values < MAX_VALUES_HELD ||
          this.options.keepsArrays
        )
          continue;
        written = this.#writeOut(written, elements);
        valuesBefore = this.#values;
      } while (this.#take(','));
      if (!this.#take(']')) this.fail('expected "," or "]"');
    } catch (error) {
      if (error instanceof JsonError) error.partial = error.partial ? [...elements, error.partial] : elements;
      throw error;
    }
    // A copy has no room to spare.
    if (written === '') return elements.slice();
    written = this.#writeOut(written, elements);
    return (written instanceof Flaw ? written : new CanonicalArray(`[${written}]`)) as unknown as Json;
  }

  /** Moves elements to the end of the text of those before them. */
  #writeOut(written: string | Flaw, elements: Json[]): string | Flaw {
    const moved = elements.splice(0);
    if (written instanceof Flaw || moved.length === 0) return written;
    try {
      return `${written}${written && ','}${moved.map(canonicalJson).join()}`;
    } catch (error) {
      return this.#flaw((error as JsonError).problem, this.#at - 1) as unknown as Flaw;
    }
  }

  #string(): Json {
    const start = this.#at;
    let end = start;
    do end = this.text.indexOf('"', end + 1);
    while (end > 0 && this.#isEscaped(end));
    if (end < 0) this.fail('unterminated text', this.text.length);
    this.#at = end + 1;
    let value: string;
    try {
      value = JSON.parse(this.text.slice(start, end + 1));
    } catch {
      return this.#flaw('a control character or an invalid escape in the text', start);
    }
    return LONE_SURROGATE.test(value)
      ? this.#flaw('a lone surrogate, which has no RFC 8785 form, in the text', start)
      : value;
  }

  #isEscaped(position: number): boolean {
    let backslashes = 0;
    while (this.text[position - backslashes - 1] === '\\') backslashes++;
    return backslashes % 2 === 1;
  }

  #match(pattern: RegExp): RegExpExecArray | null {
    pattern.lastIndex = this.#at;
    const match = pattern.exec(this.text);
    this.#at += match?.[0].length ?? 0;
    return match;
  }

  #scalar(): Json {
    const start = this.#at;
    const number = this.#match(NUMBER);
    if (number) return this.#number(number[0], number[1] === undefined && number[2] === undefined, start);
    const literal = LITERALS.find((candidate) => this.text.startsWith(String(candidate), start));
    if (literal !== undefined) {
      this.#at += String(literal).length;
      return literal;
    }
    const nonFinite = this.#match(NON_FINITE) ?? this.fail('expected a JSON value');
    return this.#flaw(`a bare ${nonFinite[0]}, which JSON does not allow,`, start);
  }

  #number(literal: string, isInteger: boolean, start: number): Json {
    const value = Number(literal);
    if (isInteger && literal.length > MAX_INTEGER_LENGTH) {
      return this.#flaw(`an integer longer than the limit of ${MAX_INTEGER_LENGTH} characters`, start);
    }
    if (!isInteger && !Number.isFinite(value)) return this.#flaw('a number too large to have an RFC 8785 form', start);
    return isInteger && !Number.isSafeInteger(value) ? BigInt(literal) : value;
  }
}
