import { InputError } from '../errors.js';
import { MAX_INTEGER_LENGTH, MAX_NESTING } from '../protocols/limits.js';

/** A JSON value. An integer literal that a double cannot be trusted to hold is a bigint. */
export type Json = null | boolean | number | bigint | string | Json[] | JsonObject;
export type JsonObject = { [name: string]: Json };

export function isJsonObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Text that is not I-JSON. The message never quotes a value, which may be a secret. */
export class JsonError extends InputError {
  constructor(
    readonly problem: string,
    readonly line: number,
    readonly column: number,
  ) {
    super(`${problem} at line ${line}, column ${column}`);
  }
}

const NUMBER = /-?(?:0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?/y;
const NON_FINITE = /NaN|-?Infinity/y;
const LONE_SURROGATE = /\p{Cs}/u;
const LITERALS = [true, false, null];

/**
 * Reads JSON that has an RFC 8785 form. Unlike `JSON.parse` it keeps the digits of large integers, and refuses
 * repeated names, lone surrogates and numbers that overflow. It defines what the WASM scanner must accept.
 * `wrapperDepth` allows that much more nesting, for a file that wraps records.
 */
export function parseJson(text: string, wrapperDepth = 0): Json {
  const reader = new JsonReader(text);
  const value = reader.value(-wrapperDepth);
  if (reader.peek() !== undefined) reader.fail('unexpected text after the value');
  return value;
}

const MAY_HOLD_LARGE_INTEGER = /\d{16}/;

/** `parseJson`, several times faster, for text that is already known to be I-JSON. */
export function parseValidJson(text: string): Json {
  return MAY_HOLD_LARGE_INTEGER.test(text) ? parseJson(text) : JSON.parse(text);
}

class JsonReader {
  #at = 0;

  constructor(readonly text: string) {}

  /** The next character that is not white space. */
  peek(): string | undefined {
    let next = this.text[this.#at];
    while (next === ' ' || next === '\n' || next === '\t' || next === '\r') next = this.text[++this.#at];
    return next;
  }

  fail(problem: string): never {
    const before = this.text.slice(0, this.#at);
    const cause = this.#at < this.text.length ? problem : 'the JSON is cut short';
    throw new JsonError(cause, before.split('\n').length, this.#at - before.lastIndexOf('\n'));
  }

  value(depth: number): Json {
    const first = this.peek();
    if (first === '"') return this.#string();
    if (first !== '{' && first !== '[') return this.#scalar();
    if (depth === MAX_NESTING) this.fail(`nesting deeper than the limit of ${MAX_NESTING}`);
    this.#at++;
    return first === '{' ? this.#object(depth + 1) : this.#array(depth + 1);
  }

  #take(character: string): boolean {
    const found = this.peek() === character;
    if (found) this.#at++;
    return found;
  }

  #object(depth: number): JsonObject {
    const object: JsonObject = {};
    if (this.#take('}')) return object;
    do {
      if (this.peek() !== '"') this.fail('expected a name in double quotes');
      const start = this.#at;
      const name = this.#string();
      if (Object.hasOwn(object, name)) {
        this.#at = start;
        this.fail(`repeated name ${JSON.stringify(name.slice(0, 80))}`);
      }
      if (!this.#take(':')) this.fail('expected ":"');
      const value = this.value(depth);
      // Assigning to this one name would change the prototype instead.
      if (name === '__proto__') Object.defineProperty(object, name, { value, enumerable: true });
      else object[name] = value;
    } while (this.#take(','));
    if (!this.#take('}')) this.fail('expected "," or "}"');
    return object;
  }

  #array(depth: number): Json[] {
    const array: Json[] = [];
    if (this.#take(']')) return array;
    do array.push(this.value(depth));
    while (this.#take(','));
    if (!this.#take(']')) this.fail('expected "," or "]"');
    return array;
  }

  #string(): string {
    const start = this.#at;
    let end = start;
    do end = this.text.indexOf('"', end + 1);
    while (end > 0 && this.#isEscaped(end));
    if (end < 0) {
      this.#at = this.text.length;
      this.fail('unterminated text');
    }
    let value: string;
    try {
      value = JSON.parse(this.text.slice(start, end + 1));
    } catch {
      this.fail('a control character or an invalid escape in the text');
    }
    if (LONE_SURROGATE.test(value)) this.fail('a lone surrogate, which has no RFC 8785 form, in the text');
    this.#at = end + 1;
    return value;
  }

  #isEscaped(position: number): boolean {
    let backslashes = 0;
    while (this.text[position - backslashes - 1] === '\\') backslashes++;
    return backslashes % 2 === 1;
  }

  #match(pattern: RegExp): RegExpExecArray | null {
    pattern.lastIndex = this.#at;
    return pattern.exec(this.text);
  }

  #scalar(): Json {
    const number = this.#match(NUMBER);
    if (number) return this.#number(number[0], number[1] === undefined && number[2] === undefined);
    const literal = LITERALS.find((candidate) => this.text.startsWith(String(candidate), this.#at));
    if (literal === undefined) {
      const nonFinite = this.#match(NON_FINITE);
      this.fail(nonFinite ? `a bare ${nonFinite[0]}, which JSON does not allow,` : 'expected a JSON value');
    }
    this.#at += String(literal).length;
    return literal;
  }

  #number(literal: string, isInteger: boolean): number | bigint {
    const value = Number(literal);
    if (isInteger && literal.length > MAX_INTEGER_LENGTH) {
      this.fail(`an integer longer than the limit of ${MAX_INTEGER_LENGTH} characters`);
    }
    if (!isInteger && !Number.isFinite(value)) this.fail('a number too large to have an RFC 8785 form');
    this.#at += literal.length;
    return isInteger && !Number.isSafeInteger(value) ? BigInt(literal) : value;
  }
}
