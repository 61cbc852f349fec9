import type { FloatArray } from '../../vector.js';
import { numberInCell } from '../table-numbers.js';

/** What a file gives as a proposal: a vector, a string that may spell one, or null for anything else. */
export type Value = FloatArray | string | null;

export function isVector(value: Value | undefined): value is FloatArray {
  return typeof value === 'object' && value !== null;
}

/** As in an array, a proposal that is NaN throughout stands for an agent that took no part. */
export function isAbsent(vector: FloatArray): boolean {
  return Number.isNaN(vector[0]) && vector.every((value) => Number.isNaN(value));
}

export function isFiniteThroughout(vector: FloatArray): boolean {
  // Several times faster than `every` with a callback.
  for (let index = 0; index < vector.length; index++) if (!Number.isFinite(vector[index])) return false;
  return true;
}

/** A list in a cell as JSON, Python, NumPy or PostgreSQL print it: `[1, 2]`, `(1, 2)`, `[1. 2.]` or `{1,2}`. */
function itemsInText(text: string): string[] {
  const inner = text.replace(/np\.\w+|[[\](){}]/g, ' ').trim();
  return inner.split(inner.includes(',') ? ',' : /\s+/);
}

function collect(value: unknown, numbers: number[]): boolean {
  if (typeof value === 'number' || typeof value === 'bigint') numbers.push(Number(value));
  else if (value === null || value === undefined) numbers.push(Number.NaN);
  else if (typeof value === 'string')
    return itemsInText(value).every((item) => collect(numberInCell(item, '.') ?? false, numbers));
  else if (Array.isArray(value) || value instanceof Float64Array)
    return [...value].every((item) => collect(item, numbers));
  else return false;
  return true;
}

/** The numbers in a value, in order, however they are nested or spelled; null if it holds anything else, or nothing. */
export function vectorOf(value: unknown): FloatArray | null {
  if (value instanceof Float64Array) return value;
  const numbers: number[] = [];
  return collect(value, numbers) && numbers.length > 0 ? Float64Array.from(numbers) : null;
}

export function proposalOf(value: unknown): Value {
  return typeof value === 'string' ? value : vectorOf(value);
}

/** The vector that a string spells, as a list of numbers or as the base64 of little-endian float32 values. */
export function vectorInText(text: string): FloatArray | null {
  const bytes = Buffer.from(text, 'base64');
  // Node's decoder skips what it does not know, so only encoding again shows that the text was base64.
  const isBase64 = bytes.length > 0 && bytes.length % 4 === 0 && bytes.toString('base64') === text;
  return isBase64 && Number.isNaN(Number(text)) ? new Float32Array(new Uint8Array(bytes).buffer) : vectorOf(text);
}

export function sameValue(a: Value, b: Value): boolean {
  if (!isVector(a) || !isVector(b)) return a === b;
  return a.length === b.length && a.every((value, index) => value === b[index] || Object.is(value, b[index]));
}
