// The values in CometBFT's JSON, however its RPC, protobuf JSON or a gateway spells them, each in one normal form.
import { InputError } from '../../errors.js';
import { canonicalJson } from '../../io/canonical.js';
import { isJsonObject, type Json, type JsonObject } from '../../io/json.js';
import { toText } from '../../system/bytes.js';
import { decodeBytes } from '../encoding.js';

export const ADDRESS_BYTES = 20;
export const MAX_INT64 = 2n ** 63n - 1n;
const HASH_BYTES = 32;
const MAX_ROUND = 2n ** 31n - 1n;
const MAX_PARTS = 2n ** 32n - 1n;

const UPPER_HEX = /^[0-9A-F]*$/;
const DIGITS = /^\d{1,19}$/;
const RFC_3339 = /^(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d:\d\d)(?:\.(\d{1,9}))?(Z|[+-]\d\d:\d\d)$/i;
/** As CometBFT writes it, on a day that every year has. */
const NORMAL_TIMESTAMP =
  /^[1-9]\d{3}-(?!02-(?:29|3)|(?:0[469]|11)-31)(?:0[1-9]|1[0-2])-(?:0[1-9]|[12]\d|3[01])T(?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d(?:\.\d{0,8}[1-9])?Z$/;
/** The years 1 to 9999, to which protobuf keeps a timestamp. */
const [FIRST_SECOND, LAST_SECOND] = [-62_135_596_800, 253_402_300_799];

/** A block's hash and its part set. A vote for nil has `null` instead. */
export type BlockId = { hash: string; parts: { hash: string; total: number } };

export interface Timestamp {
  seconds: number;
  nanos: number;
}

const spellings = new Map<string, string[]>();

/** In camel case, and as Go names its fields. */
function spellingsOf(snake: string): string[] {
  const camel = snake.replace(/_(.)/g, (_, letter) => letter.toUpperCase());
  const pascal = camel[0].toUpperCase() + camel.slice(1);
  const all = [...new Set([camel, pascal, pascal.replace('Id', 'ID')])];
  spellings.set(snake, all);
  return all;
}

/** The member of this name, in any spelling. */
export function member(object: Json | undefined, snake: string): Json | undefined {
  if (!isJsonObject(object)) return undefined;
  const usual = object[snake];
  if (usual !== undefined) return usual;
  for (const name of spellings.get(snake) ?? spellingsOf(snake)) if (object[name] !== undefined) return object[name];
  return undefined;
}

export function anyMember(object: Json | undefined, ...names: string[]): Json | undefined {
  return names.map((name) => member(object, name)).find((value) => value !== undefined);
}

export function memberAt(object: Json | undefined, ...path: string[]): Json | undefined {
  return path.reduce((outer, name) => member(outer, name), object);
}

/** A scalar as text, whatever its type. */
export function textOf(value: Json | undefined): string {
  return (typeof value === 'string' ? value : canonicalJson(value ?? '').replaceAll('"', '')).slice(0, 100);
}

export function unexpected(expected: string, value: Json | undefined): InputError {
  const container = Array.isArray(value) ? 'an array' : isJsonObject(value) && 'an object';
  const scalar = typeof value === 'string' ? JSON.stringify(value.slice(0, 80)) : String(value ?? 'nothing');
  return new InputError(`expected ${expected}, got ${container || scalar.slice(0, 100)}`);
}

/** Protobuf's JSON leaves a zero out. */
export function readInteger(value: Json | undefined, what: string, min: bigint, max: bigint): bigint {
  const isExact = typeof value !== 'number' || Number.isSafeInteger(value);
  const digits = typeof value === 'object' && value !== null ? '' : String(value ?? 0);
  const integer = isExact && DIGITS.test(digits) ? BigInt(digits) : -1n;
  if (integer < min || integer > max) throw unexpected(`${what} from ${min} to ${max}`, value);
  return integer;
}

export function readHeight(value: Json | undefined): bigint {
  return readInteger(value, 'a height', 1n, MAX_INT64);
}

export function readRound(value: Json | undefined): bigint {
  return readInteger(value, 'a round', 0n, MAX_ROUND);
}

export function readPolRound(value: Json | undefined): number {
  return value === -1 || value === '-1' ? -1 : Number(readInteger(value, '-1 or a pol_round', 0n, MAX_ROUND));
}

/** What a node said in an error reply, or undefined for any other document. */
export function errorIn(document: Json): string | undefined {
  if (!isJsonObject(document)) return undefined;
  // A gateway's reply is the error itself.
  const error = document.error ?? (typeof document.code === 'number' && document.message ? document : undefined);
  if (!error) return undefined;
  const parts = isJsonObject(error) ? [error.message, error.data] : [error];
  const text = parts.filter((part) => part && typeof part === 'string').join(': ');
  return `the node replied with an error: ${text.slice(0, 200)}`;
}

/** Upper-case hex, from hex or base64. */
export function readHex(value: Json | undefined, what: string, length: number): string {
  if (typeof value === 'string' && value.length === 2 * length && UPPER_HEX.test(value)) return value;
  const bytes = typeof value === 'string' ? decodeBytes(value, length) : undefined;
  if (!bytes) throw unexpected(`${what} of ${length} bytes in hex or base64`, value);
  return toText(bytes, 'hex').toUpperCase();
}

/** CometBFT accepts a block id that is either empty, for nil, or complete. */
export function readBlockId(value: Json | undefined): BlockId | null {
  if (value !== undefined && value !== null && !isJsonObject(value)) throw unexpected('a block id', value);
  const parts = anyMember(value, 'parts', 'part_set_header');
  const [hash, partsHash, total] = [member(value, 'hash'), member(parts, 'hash'), member(parts, 'total')];
  if (!hash && !partsHash && readInteger(total, 'a count of parts', 0n, MAX_PARTS) === 0n) return null;
  return {
    hash: readHex(hash, 'a block hash', HASH_BYTES),
    parts: {
      hash: readHex(partsHash, 'a hash of parts', HASH_BYTES),
      total: Number(readInteger(total, 'a count of parts', 1n, MAX_PARTS)),
    },
  };
}

/** `Date` reads the whole seconds only, since it would lose all but three digits of the fraction. */
export function readTimestamp(value: Json | undefined): Timestamp {
  const [, date, time, fraction = '', zone = ''] = (typeof value === 'string' && RFC_3339.exec(value)) || [];
  const local = Date.parse(`${date}T${time}Z`);
  const seconds = (zone.length > 1 ? Date.parse(`${date}T${time}${zone}`) : local) / 1000;
  // `Date` would take 30 February for a day in March.
  if (!(seconds >= FIRST_SECOND && seconds <= LAST_SECOND) || new Date(local).getUTCDate() !== Number(date.slice(-2))) {
    throw unexpected('a timestamp such as 2024-09-13T15:58:28.469186921Z', value);
  }
  return { seconds, nanos: Number(fraction.padEnd(9, '0')) };
}

/** A timestamp as CometBFT writes it: in UTC, and without trailing zeros. */
export function normalTimestamp(value: Json | undefined): string {
  if (typeof value === 'string' && NORMAL_TIMESTAMP.test(value)) return value;
  const { seconds, nanos } = readTimestamp(value);
  const fraction = `.${String(nanos).padStart(9, '0')}`.replace(/\.?0*$/, '');
  return new Date(1000 * seconds).toISOString().replace('.000', fraction);
}

export function namesIn(object: JsonObject): string {
  const names = Object.keys(object).slice(0, 8);
  return names.length === 0 ? 'no fields' : names.map((name) => name.slice(0, 40)).join(', ');
}
