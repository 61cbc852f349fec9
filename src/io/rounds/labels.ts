import { InputError } from '../../errors.js';
import { compareNatural } from '../folder.js';
import { MAX_NAME_LENGTH } from './limits.js';

/** What the input calls a round. */
export type RoundLabel = number | string;

const NUMBER = /^[+-]?\d+(\.\d+)?(e[+-]?\d+)?$/i;
/** ISO 8601, with the liberties that DuckDB (`10:00:00+00`), pandas (a space) and NumPy (`T10`, nanoseconds) take. */
const TIME =
  /^(\d{4}-\d\d(?:-\d\d)?)(?:[T ](\d\d)(?::(\d\d)(?::(\d\d)(\.\d+)?)?)? ?(?:Z|UTC|([+-]\d\d)(?::?(\d\d))?)?)?$/;
const SLASHED_DATE = /^\d{4}\/\d\d\/\d\d/;
const NUMBERED_NAME = /^(\d{4}-W|\p{L}[\p{L} _#-]*)\d+$/u;
const MONTH_FIRST = /^(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(uary|ruary|ch|il|e|y|ust|t|[a-z]*ber)?\W*\d/i;
export const SECOND_NS = 10n ** 9n;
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
