// The beacon API's scalars, each in one spelling. The messages never quote a value: suspects write them.

import { InputError } from '../../errors.js';
import { INDEX_LIMIT } from '../../kernels/outliner.js';
import { MAX_SIGNERS } from '../../kernels/vote-sweep.js';
import { toText } from '../../system/bytes.js';

export type Fields = Record<string, unknown>;

export const FAR_FUTURE_EPOCH = '18446744073709551615';

const UINT = /^(?:0|[1-9]\d{0,18})$/;
const ROOT = /^0x[0-9a-f]{64}$/;
const HEX = /^(?:0x)?([0-9a-f]*)$/i;

export function isFields(value: unknown): value is Fields {
  return typeof value === 'object' && value !== null && !Array.isArray(value) && !ArrayBuffer.isView(value);
}

export function fieldsOf(value: unknown, name: string): Fields {
  if (!isFields(value)) throw new InputError(`expected an object for "${name}"`);
  return value;
}

export function listOf(value: unknown, name: string): unknown[] {
  if (!Array.isArray(value)) throw new InputError(`expected a list of objects for "${name}"`);
  return value;
}

/** A uint64, in decimal without leading zeros. Epochs past 2^53 can be signed, so it stays text. */
export function uint(value: unknown, name: string): string {
  if (typeof value === 'string' && UINT.test(value)) return value;
  const text = typeof value === 'string' || typeof value === 'bigint' || Number.isSafeInteger(value) ? `${value}` : '';
  if (/^\d{1,20}$/.test(text) && BigInt(text) <= BigInt(FAR_FUTURE_EPOCH)) return String(BigInt(text));
  throw new InputError(`expected a whole number below 2^64 for "${name}"`);
}

export function compareUints(a: string, b: string): number {
  return a.length - b.length || (a < b ? -1 : Number(a > b));
}

/** Lower-case hex after `0x`, or undefined unless the value is hex of that many bytes. */
export function hexOrNothing(value: unknown, bytes?: number): string | undefined {
  const digits = typeof value === 'string' ? HEX.exec(value)?.[1] : undefined;
  if (digits === undefined || digits.length !== 2 * (bytes ?? digits.length >> 1)) return undefined;
  return `0x${digits.toLowerCase()}`;
}

export function hex(value: unknown, name: string, bytes?: number): string {
  const text = hexOrNothing(value, bytes);
  if (!text) throw new InputError(`expected ${bytes ? `${bytes} ` : ''}bytes in hex for "${name}"`);
  return text;
}

export function root(value: unknown, name: string): string {
  return typeof value === 'string' && ROOT.test(value) ? value : hex(value, name, 32);
}

export function bytesOf(hexText: string): Buffer {
  return Buffer.from(hexText.slice(2), 'hex');
}

export function hexOf(bytes: Uint8Array): string {
  return `0x${toText(bytes, 'hex')}`;
}

export function validatorIndex(value: unknown, name: string): number {
  const index = Number(uint(value, name));
  if (index >= INDEX_LIMIT) throw new InputError(`expected validator indices below ${INDEX_LIMIT} for "${name}"`);
  return index;
}

export function validatorIndices(value: unknown, name: string): Uint32Array {
  if (!(value instanceof Uint32Array || Array.isArray(value)) || value.length > MAX_SIGNERS) {
    throw new InputError(`expected a list of at most ${MAX_SIGNERS} validator indices for "${name}"`);
  }
  return value instanceof Uint32Array ? value : Uint32Array.from(value, (index) => validatorIndex(index, name));
}

/** The specification takes an aggregate's signers as a sorted set. */
export function sortedSet(indices: Uint32Array): Uint32Array {
  const isSortedSet = (list: Uint32Array): boolean => {
    for (let at = 1; at < list.length; at++) if (list[at - 1] >= list[at]) return false;
    return true;
  };
  const sorted = isSortedSet(indices) ? indices.slice() : indices.toSorted();
  return isSortedSet(sorted) ? sorted : Uint32Array.from(new Set(sorted));
}
