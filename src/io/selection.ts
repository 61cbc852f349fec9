// Which records of a file are read: --where and --records.
import { InputError } from '../errors.js';
import { type Part, type Path, partFor, partValue } from './fields.js';
import { isJsonObject, type Json, type JsonObject } from './json.js';

export interface SelectionOptions {
  /** Reads only the records that match, such as `{ 'meta.type': 'message' }`. A list gives the values to choose from. */
  where?: Record<string, string | string[]>;
  /** The array in each JSON document whose elements are the records, such as `history`. */
  records?: string;
}

/** It is plain data, so it can be sent to a thread. */
export interface Selection {
  /** A record must match all of them. */
  where: { name: string; part: Part; values: string[] }[];
  records?: Path;
}

/** Reads pairs such as `meta.type=message`. */
export function parseWhere(pairs: string[]): Record<string, string[]> {
  const where = new Map<string, string[]>();
  for (const pair of pairs) {
    const [, name, value] = /^([^=]+)=(.*)$/s.exec(pair) ?? [];
    if (!name) throw new InputError(`expected FIELD=VALUE in --where, got ${JSON.stringify(pair)}`);
    where.set(name.trim(), [...(where.get(name.trim()) ?? []), value]);
  }
  return Object.fromEntries(where);
}

export function createSelection({ where = {}, records }: SelectionOptions): Selection {
  const path = records?.replace(/^\$?\.|\[\*?\]/g, '').split('.');
  if (path?.includes('')) throw new InputError(`expected a path such as state.history in --records, got "${records}"`);
  return {
    where: Object.entries(where).map(([name, values]) => ({
      name,
      part: partFor(name),
      values: [values].flat().map(String),
    })),
    ...(path && { records: path }),
  };
}

/** Says what no record matched. */
export function describeWhere({ where }: Selection): string {
  return where.flatMap(({ name, values }) => values.map((value) => `--where ${name}=${value}`)).join(' ');
}

/** A value matches the text that spells it. A missing one matches empty text. */
export function isSelected(record: JsonObject, { where }: Selection): boolean {
  return where.every(({ part, values }) => {
    const value = partValue(record, part) ?? '';
    return typeof value !== 'object' && values.includes(String(value));
  });
}

/** With `--where`, text without a brace is one of the other things in a mixed log. It cannot be part of a record. */
export function isOtherText(line: string, { where }: Selection): boolean {
  return where.length > 0 && !/[{}]/.test(line);
}

/**
 * The records of a document, each with the element that it was made from. It has the fields around it where it
 * lacks its own. A document without the array is itself the record. `keeps` limits what is handed down.
 */
export function elementsIn(
  document: Json,
  { records = [] }: Selection,
  keeps: (name: string) => boolean = () => true,
): [record: Json, element?: JsonObject][] {
  function descend(value: Json, path: Path, around: JsonObject): [Json, JsonObject?][] {
    if (Array.isArray(value) && path.length < records.length)
      return value.flatMap((element) => descend(element, path, around));
    if (!isJsonObject(value)) return [[value]];
    const [name, ...rest] = path;
    const own = Object.entries(value).filter(([other, member]) => member !== null || !Object.hasOwn(around, other));
    if (name === undefined || !Object.hasOwn(value, name)) return [[{ ...around, ...Object.fromEntries(own) }, value]];
    const handedDown = own.filter(([other]) => keeps(other) && (other !== name || isJsonObject(value[name])));
    // A parent stays reachable by its own name too, as in --map run=state.id.
    const outer = handedDown.map(([other, member]) => [other, other === name ? without(member, rest) : member]);
    return descend(value[name] ?? [], rest, { ...around, ...Object.fromEntries(outer) });
  }
  return descend(document, records, {});
}

function without(value: Json, [name, ...rest]: Path): Json {
  if (!isJsonObject(value) || name === undefined) return null;
  return Object.fromEntries(
    Object.entries(value).map(([other, member]) => [other, other === name ? without(member, rest) : member]),
  );
}
