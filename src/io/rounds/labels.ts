import { InputError } from '../../errors.js';
import { MAX_NAME_LENGTH } from './limits.js';

/** What the input calls a round. */
export type RoundLabel = number | string;

const NUMBER = /^[+-]?\d+(\.\d+)?(e[+-]?\d+)?$/i;
const ISO_DATE = /^\d{4}-\d\d(-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:?\d\d)?)?)?$/;
const SLASHED_DATE = /^\d{4}\/\d\d\/\d\d$/;
const NUMBERED_NAME = /^(\d{4}-W|\p{L}[\p{L} _#-]*)\d+$/u;
const MONTH_FIRST = /^(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(uary|ruary|ch|il|e|y|ust|t|[a-z]*ber)?\W*\d/i;
const SHOWN_CHARACTERS = 40;

/** A value as a message shows it. */
export function shown(value: unknown): string {
  if (typeof value === 'string') {
    return JSON.stringify(value.length > SHOWN_CHARACTERS ? `${value.slice(0, SHOWN_CHARACTERS)}…` : value);
  }
  if (typeof value !== 'object' || value === null) return String(value);
  return 'length' in value ? 'an array' : 'an object';
}

/** `7`, `"7"` and `"07"` are one round. Labels with no certain order, such as 01/02/2024, are refused. */
export function roundLabel(value: unknown): RoundLabel {
  if (typeof value === 'number' && Number.isFinite(value)) return value + 0;
  if (value instanceof Date && !Number.isNaN(value.getTime())) return value.toISOString().replace('T00:00:00.000Z', '');
  const text = typeof value === 'string' || typeof value === 'bigint' ? String(value).trim() : '';
  if (text.length <= MAX_NAME_LENGTH) {
    if (NUMBER.test(text)) return Math.abs(Number(text)) <= Number.MAX_SAFE_INTEGER ? Number(text) + 0 : text;
    if (SLASHED_DATE.test(text)) return text.replaceAll('/', '-');
    if (ISO_DATE.test(text) || (NUMBERED_NAME.test(text) && !MONTH_FIRST.test(text))) return text;
  }
  throw new InputError(
    `expected the round as a number, a date like 2024-03-31 or a name like round-7, got ${shown(value)}`,
  );
}

export function agentName(value: unknown): string {
  const name = typeof value === 'bigint' || Number.isSafeInteger(value) ? String(value) : value;
  if (typeof name !== 'string' || name === '' || name.length > MAX_NAME_LENGTH) {
    throw new InputError(`expected the agent as an integer or 1 to ${MAX_NAME_LENGTH} characters, got ${shown(value)}`);
  }
  // Two names that differ only in undecodable bytes would become one agent.
  if (name.includes('\ufffd')) throw new InputError(`the name ${shown(name)} is not UTF-8; save the file as UTF-8`);
  return name;
}

/** Puts each number's length before it. `Intl.Collator` would do as well, but takes longer to load than a small run. */
function naturalKey(text: string): string {
  return text.toLowerCase().replace(/0*(\d+)/g, (_, digits) => `0${String.fromCharCode(digits.length)}${digits}`);
}

function compareText(a: string, b: string): number {
  return Number(a > b) - Number(a < b);
}

/** Orders text so that round-9 comes before round-10. Only equal texts compare equal. */
export function compareNaturally(a: string, b: string): number {
  return compareText(naturalKey(a), naturalKey(b)) || compareText(a, b);
}

/** Numbers come first, then times, then names. */
function rank(label: RoundLabel): [kind: number, value: number] {
  if (typeof label === 'number') return [0, label];
  // A time without a zone is read as UTC, so that the order is the same on every machine.
  const time = ISO_DATE.test(label) ? Date.parse(label.replace(/[T ]([\d:.]+)$/, 'T$1Z')) : Number.NaN;
  return Number.isNaN(time) ? [2, 0] : [1, time];
}

export function compareRounds(a: RoundLabel, b: RoundLabel): number {
  if (typeof a === 'number' && typeof b === 'number') return a - b;
  const [[kindA, valueA], [kindB, valueB]] = [rank(a), rank(b)];
  return kindA - kindB || valueA - valueB || (a === b ? 0 : compareNaturally(String(a), String(b)));
}
