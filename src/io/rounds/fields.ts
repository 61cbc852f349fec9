import { InputError } from '../../errors.js';
import { foldName } from '../fields.js';
import { agentName, type RoundLabel, roundLabel } from './labels.js';

/** Each field, with what other people's files call it, folded and likeliest first. */
const SYNONYMS = {
  round: [
    'roundid',
    'roundnumber',
    'step',
    'iteration',
    'iter',
    'epoch',
    'turn',
    'tick',
    't',
    'day',
    'week',
    'date',
    'time',
  ],
  agent: [
    'agentid',
    'agentname',
    'client',
    'clientid',
    'sender',
    'from',
    'node',
    'worker',
    'model',
    'team',
    'name',
    'id',
  ],
  proposal: [
    'embedding',
    'emb',
    'vector',
    'vec',
    'update',
    'gradient',
    'weights',
    'values',
    'value',
    'plan',
    'payload',
    'data',
  ],
  accepted: [],
  dimension: ['dim', 'coordinate', 'coord', 'component', 'feature', 'variable', 'index'],
} satisfies Record<string, string[]>;
const MAX_NAMES_SHOWN = 24;
const MAX_NAMES_SEARCHED = 5000;

export type RoundField = keyof typeof SYNONYMS;

/** Where a file keeps each field, such as `{ agent: 'client.id', round: 'epoch+step' }`. */
export type RoundMap = Partial<Record<RoundField, string>>;

export const DIMENSION_NAMES: string[] = ['dimension', ...SYNONYMS.dimension];

/** Reads pairs such as `agent=client`. */
export function parseRoundMap(pairs: string[]): RoundMap {
  const map: RoundMap = {};
  for (const pair of pairs) {
    const [, name = '', source] = /^([^=]*)=\s*(\S.*)$/.exec(pair) ?? [];
    const field = foldName(name).replace(/^value$/, 'proposal') as RoundField;
    if (!Object.hasOwn(SYNONYMS, field) || field in map) {
      const fields = Object.keys(SYNONYMS).join(', ');
      throw new InputError(`expected FIELD=SOURCE in --map, at most once for each of ${fields}, got "${pair}"`);
    }
    map[field] = source;
  }
  return map;
}

/** The names whose values, joined, make up a field. */
export function sourcesOf(field: RoundField, map: RoundMap): string[] {
  return (map[field] ?? field).split('+').map((name) => name.trim());
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value) && !ArrayBuffer.isView(value);
}

/** The value under a name, which may be a dotted path. */
export function valueAt(record: Record<string, unknown>, name: string): unknown {
  if (Object.hasOwn(record, name)) return record[name];
  if (!name.includes('.')) return undefined;
  const step = (inner: unknown, key: string): unknown =>
    isRecord(inner) && Object.hasOwn(inner, key) ? inner[key] : undefined;
  return name.split('.').reduce(step, record);
}

export function joinedRound(parts: unknown[]): RoundLabel {
  return parts.length === 1 ? roundLabel(parts[0]) : parts.map(roundLabel).join('/');
}

export function joinedAgent(parts: unknown[]): string {
  return parts.length === 1 ? agentName(parts[0]) : parts.map(agentName).join('/');
}

function likelySource(field: RoundField, names: string[]): string {
  // The suggestion is made to be pasted into a shell, so it takes plain names only.
  const plain = names.slice(0, MAX_NAMES_SEARCHED).filter((name) => /^[\w .-]{1,60}$/.test(name));
  const words = plain.map((name) => foldName(name.slice(name.lastIndexOf('.') + 1)));
  const word = [field, ...SYNONYMS[field]].find((candidate) => words.includes(candidate));
  const name = word ? plain[words.indexOf(word)] : 'NAME';
  return name.includes(' ') ? `'${name}'` : name;
}

export function listed(names: string[]): string {
  const rest = names.length - MAX_NAMES_SHOWN;
  const first = names.slice(0, MAX_NAMES_SHOWN).map((name) => name.slice(0, 60));
  return `${first.join(', ') || 'none'}${rest > 0 ? ` and ${rest} more` : ''}`;
}

/** Names what is missing, lists what is there and suggests a mapping. */
export function missingFields(fields: RoundField[], names: string[], map: RoundMap, noun: string): InputError {
  const sought = fields.map((field) => `"${map[field] ?? field}"`).join(', ');
  const pairs = fields.map((field) => `${field}=${likelySource(field, names)}`);
  const missing = `missing ${noun}${fields.length > 1 ? 's' : ''} ${sought}`;
  return new InputError(`${missing}; the ${noun}s are ${listed(names)}. Try --map ${pairs.join(',')}`);
}
