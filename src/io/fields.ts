import { InputError } from '../errors.js';
import { isJsonObject, type Json, type JsonObject, setMember } from './json.js';

/** The fields of a record, in the order in which the scanner numbers them. */
export const FIELDS = [
  'run',
  'kind',
  'sender',
  'slot',
  'recipient',
  'payload',
  'signature',
  'signature_valid',
  'event',
  'replayOf',
] as const;

export type Field = (typeof FIELDS)[number];

/** Where a log keeps each field, such as `{ sender: 'from', slot: 'meta.height+meta.round' }`. */
export type FieldMap = Partial<Record<Field, string>>;

/** The names to follow from a record down to a value. */
export type Path = string[];

/** The places where one part of a field may stand. The first that is present counts. */
export type Part = Path[];

const JOINABLE: Field[] = ['run', 'kind', 'sender', 'slot', 'recipient', 'payload', 'replayOf'];

/** A name without its letter case and separators. */
export function foldName(name: string): string {
  return name.replace(/[-_\s]/g, '').toLowerCase();
}

function fieldNamed<Name extends string>(name: string, fields: readonly Name[]): Name {
  const field = fields.find((candidate) => foldName(candidate) === foldName(name));
  if (!field) throw new InputError(`cannot map ${JSON.stringify(name)}: the fields are ${fields.join(', ')}`);
  return field;
}

/** Reads the pairs of `--map`, such as `sender=from`, for the fields of either command. */
export function parseMap<Name extends string>(pairs: string[], fields: readonly Name[]): Partial<Record<Name, string>> {
  const map: Partial<Record<Name, string>> = {};
  for (const pair of pairs) {
    const [, name, source] = /^([^=]*)=\s*(\S.*)$/s.exec(pair) ?? [];
    if (!source) throw new InputError(`expected FIELD=SOURCE in --map, got ${JSON.stringify(pair)}`);
    const field = fieldNamed(name, fields);
    if (field in map) throw new InputError(`--map names ${field} twice; join several sources with "+"`);
    map[field] = source.trim();
  }
  return map;
}

export function parseFieldMap(pairs: string[]): FieldMap {
  return parseMap(pairs, FIELDS);
}

/** A field's own name, then the name as other languages' conventions spell it. */
function spellings(field: Field): Part {
  const words = field.split(/_|(?=[A-Z])/).map((word) => word.toLowerCase());
  const pascal = words.map((word) => word[0].toUpperCase() + word.slice(1)).join('');
  const snake = words.join('_');
  const names = [field, snake, pascal[0].toLowerCase() + pascal.slice(1), pascal, snake.toUpperCase()];
  return [...new Set(names)].map((name) => [name]);
}

function mappedParts(field: Field, source: string): Part[] {
  const parts = source.split('+').map((part) => part.trim());
  if (parts.includes('')) throw new InputError(`cannot map ${field} to ${JSON.stringify(source)}: a name is missing`);
  if (parts.length > 1 && !JOINABLE.includes(field)) throw new InputError(`${field} cannot be joined from parts`);
  return parts.map(partFor);
}

/** A dot goes into an object, or stands in the name itself, as flattened logs write it. */
export function partFor(name: string): Part {
  return name.includes('.') ? [name.split('.'), [name]] : [[name]];
}

/** The value at the first of a part's paths that the record has. */
export function partValue(record: JsonObject, part: Part): Json | undefined {
  for (const path of part) {
    let value: Json | undefined = record;
    for (const name of path) value = isJsonObject(value) && Object.hasOwn(value, name) ? value[name] : undefined;
    if (value !== undefined) return value;
  }
  return undefined;
}

/** The parts of every field under a map. Parts are joined by `/`. */
export function locateFields(map: FieldMap): Record<Field, Part[]> {
  const parts = Object.fromEntries(FIELDS.map((field) => [field, [spellings(field)]])) as Record<Field, Part[]>;
  for (const [name, source] of Object.entries(map)) {
    if (source === undefined) continue;
    const field = fieldNamed(name, FIELDS);
    parts[field] = mappedParts(field, source);
  }
  return parts;
}

/** What the folders above a file say, such as `{ run: 'r1' }`. */
export type FolderFields = Record<string, string>;

/** Gives a record its folders' value for each of the parts that it lacks. */
export function fillFromFolders(record: JsonObject, parts: Part[], fields: FolderFields): void {
  for (const part of parts) {
    const value = partValue(fields, part);
    if (value === undefined || (partValue(record, part) ?? null) !== null) continue;
    const path =
      part.find((one) => partValue(record, [one]) === null) ?? (part.find((one) => one.length === 1) as Path);
    const parent = path.length > 1 ? partValue(record, [path.slice(0, -1)]) : record;
    setMember(parent as JsonObject, path[path.length - 1], value);
  }
}

/** The parts of a joined field as its text. */
export function joinParts(texts: string[], escapes: boolean): string {
  return (escapes ? texts.map((text) => text.replace(/[/\\]/g, '\\$&')) : texts).join('/');
}

/** The spellings of the two events and of `signature_valid`, in lower case. */
export const EVENT_WORDS = { send: ['send', 'sent'], receive: ['receive', 'received', 'recv'] };
export const TRUTH_WORDS = { true: ['true', '1'], false: ['false', '0'] };
