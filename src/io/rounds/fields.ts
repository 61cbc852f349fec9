// Where a file keeps the fields of a round.
import { InputError } from '../../errors.js';
import { REPEATED } from '../../kernels/round-scanner.js';
import { foldName, parseMap } from '../fields.js';
import { namesLike } from '../hints.js';
import { columnKey, type IsHeader } from '../table.js';
import type { ReadContext } from './reading.js';
import { listed, shown } from './values.js';

/** Each field, with what other people's files call it, folded and likeliest first. They only ever make a hint. */
const SYNONYMS = {
  round: 'roundid roundnumber step iteration iter epoch turn tick t day week date time timestamp',
  agent: 'agentid agentname client clientid sender from node worker model team name id',
  proposal:
    'embedding emb vector vec update gradient weights values value plan text answer content response payload data',
  accepted: '',
  dimension: 'dim coordinate coord component feature variable index',
  sampleSize: 'numexamples numsamples nsamples samples examples',
  text: 'answer content response plan',
};
const FIELDS = Object.keys(SYNONYMS) as RoundField[];
const MAX_NAMES_SEARCHED = 5000;

export type RoundField = keyof typeof SYNONYMS;

/** Where a file keeps each field, such as `{ agent: 'client.id', round: 'epoch+step' }`. */
export type RoundMap = Partial<Record<RoundField, string>>;

function namesOf(field: RoundField): string[] {
  return `${foldName(field)} ${SYNONYMS[field]}`.trim().split(' ');
}

export const DIMENSION_NAMES: string[] = namesOf('dimension');

/** Reads pairs such as `agent=client`. A long table's `value` is the proposal. */
export function parseRoundMap(pairs: string[]): RoundMap {
  const renamed = pairs.map((pair) => pair.replace(/^\s*value\s*=/i, 'proposal='));
  return parseMap(renamed, FIELDS);
}

/** The names whose values, joined, make up a field. */
export function sourcesOf(field: RoundField, map: RoundMap): string[] {
  return (map[field] ?? field).split('+').map((name) => name.trim());
}

/** The columns that a field's sources name; none unless all are there. A source may end in `*`. */
export function columnsOf(field: RoundField, keys: string[], map: RoundMap): number[] {
  const found = sourcesOf(field, map)
    .map(columnKey)
    .map((sought) => {
      const matches = (key: string): boolean =>
        sought.endsWith('*') ? key.startsWith(sought.slice(0, -1)) : key === sought;
      return keys.flatMap((key, column) => (matches(key) ? [column] : []));
    });
  return found.every((columns) => columns.length > 0) ? found.flat() : [];
}

/** A header names the agent and the round, unless the file's path does. */
export function isHeaderFor({ map, fields, fileRound }: ReadContext): IsHeader {
  return (keys) => {
    const has = (field: RoundField): boolean =>
      columnsOf(field, [...keys, ...Object.keys(fields).map(columnKey)], map).length > 0;
    return keys.filter(Boolean).length > 1 && has('agent') && (fileRound !== undefined || has('round'));
  };
}

export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value) && !ArrayBuffer.isView(value);
}

/** The value under a name, which may be a dotted path. */
export function valueAt(record: Record<string, unknown>, name: string): unknown {
  if (Object.hasOwn(record, name)) return unrepeated(record[name], name);
  if (!name.includes('.')) return undefined;
  const step = (inner: unknown, key: string): unknown =>
    isObject(inner) && Object.hasOwn(inner, key) ? unrepeated(inner[key], key) : undefined;
  return name.split('.').reduce(step, record);
}

export function unrepeated(value: unknown, name: string): unknown {
  if (value === REPEATED) throw new InputError(`the name ${shown(name)} is repeated`);
  return value;
}

/** Names what is missing, lists what is there and suggests a mapping. */
export function missingFields(fields: RoundField[], names: string[], map: RoundMap, noun: string): InputError {
  const sought = fields.map((field) => `"${map[field] ?? field}"`).join(', ');
  // The suggestion is made to be pasted into a shell, so it takes plain names only.
  const plain = names.slice(0, MAX_NAMES_SEARCHED).filter((name) => /^[\w .-]{1,60}$/.test(name));
  const pairs = fields.map((field) => {
    const [source = 'NAME'] = namesLike(namesOf(field), plain);
    return `${field}=${source.includes(' ') ? `'${source}'` : source}`;
  });
  const missing = `missing ${noun}${fields.length > 1 ? 's' : ''} ${sought}`;
  return new InputError(`${missing}; the ${noun}s are ${listed(names)}. Try --map ${pairs.join(',')}`);
}
