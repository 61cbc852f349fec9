// What the fields of a round may hold: its label, an agent's name, a sample size and a proposal.
import { InputError } from '../../errors.js';
import type { FloatArray } from '../../vector.js';
import { compareNatural } from '../folder.js';
import { MAX_NAME_LENGTH } from '../limits.js';
import { numberInCell } from '../table-numbers.js';

/** What the input calls a round. */
export type RoundLabel = number | string;

/** What a file gives as a proposal: a vector, a string that may spell one, or null for anything else. */
export type Value = FloatArray | string | null;

const NUMBER = /^[+-]?\d+(\.\d+)?(e[+-]?\d+)?$/i;
/** ISO 8601, with the liberties that DuckDB (`10:00:00+00`), pandas (a space) and NumPy (`T10`, nanoseconds) take. */
const TIME =
  /^(\d{4}-\d\d(?:-\d\d)?)(?:[T ](\d\d)(?::(\d\d)(?::(\d\d)(\.\d+)?)?)? ?(?:Z|UTC|([+-]\d\d)(?::?(\d\d))?)?)?$/;
const SLASHED_DATE = /^\d{4}\/\d\d\/\d\d/;
const NUMBERED_NAME = /^(\d{4}-W|\p{L}[\p{L} _#-]*)\d+$/u;
const MONTH_FIRST = /^(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(uary|ruary|ch|il|e|y|ust|t|[a-z]*ber)?\W*\d/i;
export const SECOND_NS = 10n ** 9n;
const SHOWN_CHARACTERS = 40;
const SHOWN_NAMES = 24;

/** A value as a message shows it. */
export function shown(value: unknown): string {
  if (typeof value === 'string') {
    return JSON.stringify(value.length > SHOWN_CHARACTERS ? `${value.slice(0, SHOWN_CHARACTERS)}…` : value);
  }
  if (typeof value !== 'object' || value === null) return String(value);
  return 'length' in value ? 'an array' : 'an object';
}

export function listed(names: string[]): string {
  const rest = names.length - SHOWN_NAMES;
  const first = names.slice(0, SHOWN_NAMES).map((name) => name.slice(0, 60));
  return `${first.join(', ') || 'none'}${rest > 0 ? ` and ${rest} more` : ''}`;
}

/** `7`, `"7"` and `"07"` are one round. Labels with no certain order, such as 01/02/2024, are refused. */
export function roundLabel(value: unknown): RoundLabel {
  if (typeof value === 'number' && Number.isFinite(value)) return value + 0;
  if (value instanceof Date && !Number.isNaN(value.getTime())) return value.toISOString().replace('T00:00:00.000Z', '');
  const text = typeof value === 'string' || typeof value === 'bigint' ? String(value).trim() : '';
  if (text.length <= MAX_NAME_LENGTH) {
    if (NUMBER.test(text)) return Math.abs(Number(text)) <= Number.MAX_SAFE_INTEGER ? Number(text) + 0 : text;
    const date = SLASHED_DATE.test(text) ? text.replaceAll('/', '-') : text;
    if (instantOf(date)) return date;
    if (NUMBERED_NAME.test(text) && !MONTH_FIRST.test(text)) return text;
  }
  throw new InputError(
    `expected the round as a number, a date like 2024-03-31 or a name like round-7, got ${shown(value)}`,
  );
}

/** A time as ISO 8601 with all its digits, which a `Date` would cut to milliseconds. Zeros at the end are left out. */
export function timeText(nanoseconds: bigint): string {
  const fraction = ((nanoseconds % SECOND_NS) + SECOND_NS) % SECOND_NS;
  const date = new Date(1000 * Number((nanoseconds - fraction) / SECOND_NS));
  const digits = `.${String(fraction).padStart(9, '0')}`.replace(/\.?0*$/, '');
  return `${date.toJSON()?.slice(0, -'.000Z'.length)}${digits}`.replace(/T00:00:00$/, '');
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

/** A time without a zone is read as UTC, so that the order is the same on every machine. */
function instantOf(text: string): [wholeSecondMs: number, fraction: number] | undefined {
  const match = TIME.exec(text);
  if (!match) return undefined;
  const [, date, hours = '00', minutes = '00', seconds = '00', fraction = '0', zoneHours = '+00', zoneMinutes = '00'] =
    match;
  const time = Date.parse(`${date}T${hours}:${minutes}:${seconds}${zoneHours}:${zoneMinutes}`);
  return Number.isNaN(time) ? undefined : [time, Number(fraction)];
}

/** Numbers come first, then times, then names. Two spellings of one instant are one round. */
export function compareRounds(a: RoundLabel, b: RoundLabel): number {
  if (a === b) return 0;
  if (typeof a === 'number') return typeof b === 'number' ? a - b : -1;
  if (typeof b === 'number') return 1;
  const [first, second] = [instantOf(a), instantOf(b)];
  if (first && second) return first[0] - second[0] || first[1] - second[1];
  return first ? -1 : second ? 1 : compareNatural(a, b);
}

/** The number of examples behind a proposal, or undefined where none is given. */
export function sampleSizeOf(value: unknown): number | undefined {
  const size = typeof value === 'string' ? numberInCell(value, '.') : typeof value === 'bigint' ? Number(value) : value;
  if (value === undefined || value === null || Number.isNaN(size)) return undefined;
  if (typeof size === 'number' && size >= 0 && size < Infinity) return size;
  throw new InputError(`expected the sample size as a number of at least 0, got ${shown(value)}`);
}

export function joinedRound(parts: unknown[]): RoundLabel {
  return parts.length === 1 ? roundLabel(parts[0]) : parts.map(roundLabel).join('/');
}

export function joinedAgent(parts: unknown[]): string {
  return parts.length === 1 ? agentName(parts[0]) : parts.map(agentName).join('/');
}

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
