import { InputError } from '../errors.js';
import { sha256Hex } from '../system/crypto.js';
import { MAX_NESTING } from './limits.js';

const LONE_SURROGATE = /\p{Cs}/u;
/** Text without such a character is its own JSON, between quotes. */
export const NEEDS_ESCAPE = /[^ !#-[\]-~]/;

/** An array that is held as its RFC 8785 form, since its elements would take a hundred times the memory. */
export class CanonicalArray {
  constructor(readonly text: string) {}

  toJSON(): unknown {
    return JSON.parse(this.text);
  }
}

/** The RFC 8785 form of a value, in which a bigint keeps its digits. Throws for a value that JSON would alter. */
export function canonicalJson(value: unknown): string {
  return write(value, String, 0);
}

/** Like `canonicalJson`, but a double past 2^53 gets an exponent, so that it is not read back as an exact integer. */
export function faithfulJson(value: unknown): string {
  return write(value, (number) => (Math.abs(number) < 2 ** 53 ? String(number) : number.toExponential()), 0);
}

/** The lower-case hex SHA-256 of a value's RFC 8785 form. */
export function digestOf(value: unknown): string {
  return sha256Hex(canonicalJson(value));
}

function write(value: unknown, spell: (number: number) => string, depth: number): string {
  if (typeof value === 'string') {
    if (!NEEDS_ESCAPE.test(value)) return `"${value}"`;
    if (LONE_SURROGATE.test(value)) throw new InputError('text with a lone surrogate has no RFC 8785 form');
    return JSON.stringify(value);
  }
  if (typeof value === 'number') {
    if (!Number.isFinite(value)) throw new InputError(`${value} has no RFC 8785 form`);
    return spell(value);
  }
  if (value === null || typeof value === 'boolean' || typeof value === 'bigint') return String(value);
  if (typeof value !== 'object') throw new InputError(`expected a JSON value, got ${typeof value}`);
  if (value instanceof CanonicalArray) return value.text;
  if (depth === MAX_NESTING) throw new InputError(`nesting deeper than the limit of ${MAX_NESTING}`);
  return writeContainer(value, (member) => write(member, spell, depth + 1));
}

function writeContainer(container: object, writeMember: (member: unknown) => string): string {
  if (Array.isArray(container) || (ArrayBuffer.isView(container) && Symbol.iterator in container)) {
    return `[${Array.from(container as Iterable<unknown>, writeMember).join(',')}]`;
  }
  if ('toJSON' in container && typeof container.toJSON === 'function') return writeMember(container.toJSON());
  // A Map or a Set would be written as {}, which would make different payloads the same.
  const type = Object.prototype.toString.call(container).slice('[object '.length, -1);
  if (type !== 'Object') throw new InputError(`expected a JSON value, got a ${type}`);

  const object = container as Record<string, unknown>;
  const names = Object.keys(object).filter((name) => object[name] !== undefined);
  const members = names.sort().map((name) => `${writeMember(name)}:${writeMember(object[name])}`);
  return `{${members.join(',')}}`;
}
