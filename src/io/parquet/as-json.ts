// Parquet's values as JSON. Integers stay exact, and so does text.
import { isUtf8 } from 'node:buffer';
import type { ParquetParsers, SchemaTree } from 'hyparquet';
import { InputError } from '../../errors.js';
import { toText } from '../../system/bytes.js';
import { CanonicalArray, faithfulJson } from '../canonical.js';
import type { Column } from '../columns.js';
import { parseJson } from '../json.js';

const MS_PER_DAY = 86_400_000;
const SIGNATURE_NAME = /^(sig|signature|mac)$/i;
/** A MAC and a signature. */
const RAW_SIGNATURE_BYTES = [32, 64];

const decoder = new TextDecoder('utf-8', { ignoreBOM: true });

/** Stands for a value that cannot be read, so that it costs its own row and not the whole group. */
class Unreadable {
  constructor(readonly cause: string) {}
}

/** Stands for each value of a damaged page. */
export class LostPage extends Unreadable {}

/** The library's own would round a timestamp to milliseconds, and a large integer in JSON to a double. */
const EXACT_PARSERS: Partial<ParquetParsers> = {
  timestampFromMilliseconds: (count) => count,
  timestampFromMicroseconds: (count) => count,
  timestampFromNanoseconds: (count) => count,
  dateFromDays: (days) => new Date(days * MS_PER_DAY).toJSON()?.slice(0, -'T00:00:00.000Z'.length) ?? days,
  stringFromBytes: (bytes) => bytes && (isUtf8(bytes) ? decoder.decode(bytes) : new Unreadable('not UTF-8 text')),
  jsonFromBytes(bytes) {
    try {
      return bytes && (isUtf8(bytes) ? parseJson(decoder.decode(bytes)) : new Unreadable('not UTF-8 text'));
    } catch (error) {
      return new Unreadable(`not valid JSON: ${(error as Error).message}`);
    }
  },
};

export const EXACT_VALUES = { parsers: EXACT_PARSERS, utf8: false };

/** A column, or a member of a struct, which a dotted name reaches. `trees` leads from the top down to it. */
export interface ParquetColumn extends Column {
  trees: SchemaTree[];
}

/** Older writers store text without saying so. Other bytes are spelled as JSON writers spell them, in base64. */
function textOfBinary(bytes: Uint8Array, isSignature: boolean): string {
  const text = isUtf8(bytes) ? decoder.decode(bytes) : undefined;
  const isRaw = isSignature && RAW_SIGNATURE_BYTES.includes(bytes.length) && !/^[\da-f]{64}$/i.test(text ?? '');
  return text === undefined || isRaw ? toText(bytes, 'base64') : text;
}

/** The text of a string or of binary data, and undefined for any other value. */
function textOf(value: unknown, name: string): string | undefined {
  if (value instanceof Uint8Array) return textOfBinary(value, SIGNATURE_NAME.test(name));
  return typeof value === 'string' ? value : undefined;
}

/** The text of a value that is like a table's cell. That of a JSON column has its type. */
export function textIn(value: unknown, { trees, role, field }: ParquetColumn): string | undefined {
  const isTyped =
    trees[trees.length - 1].element.converted_type === 'JSON' && (role === 'payload' || role === 'container');
  return isTyped ? undefined : textOf(value, String(field));
}

/** Throws if a part of the value could not be read, or has no form in JSON. */
export function jsonOf(value: unknown, name: string): string {
  if (typeof value === 'string') return JSON.stringify(value);
  if (typeof value !== 'object' || value === null) return faithfulJson(value ?? null);
  if (value instanceof CanonicalArray) return value.text;
  if (value instanceof Unreadable) throw new InputError(value.cause);
  if (value instanceof Uint8Array) return JSON.stringify(textOf(value, name));
  if (Symbol.iterator in value)
    return `[${Array.from(value as Iterable<unknown>, (element) => jsonOf(element, '')).join()}]`;
  let members = '';
  for (const [inner, member] of Object.entries(value))
    members += `${members && ','}${JSON.stringify(inner)}:${jsonOf(member, inner)}`;
  return `{${members}}`;
}

/** The JSON of a cell. pandas marks a missing number as NaN, so outside a payload that is null. */
export function cellJson(value: unknown, role: Column['role']): string {
  return Number.isNaN(value) && role !== 'payload' ? 'null' : jsonOf(value, '');
}
