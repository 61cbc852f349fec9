// What to tell a user whose records were not found. A hint says only what the records in hand support.
import { EVENT_WORDS, FIELDS, type Field, foldName, partFor, partValue, TRUTH_WORDS } from './fields.js';
import { isJsonObject, type Json, type JsonObject } from './json.js';
import type { Layout } from './layout.js';

const MAX_DEPTH = 3;
const MAX_NAMES_SHOWN = 24;
const MAX_NAME_LENGTH = 60;
/** The shortest spelling of a MAC. */
const MIN_SIGNATURE_LENGTH = 43;
/** Hints are made to be pasted into a shell. */
const PLAIN_NAME = /^[\w.-]+$/;

const COLLECTORS: [format: string, shape: RegExp][] = [
  ['docker', /^\s*\{(?=.*"log" ?: ?")(?=.*"stream" ?: ?"std(out|err)")/s],
  ['cri', /^\d{4}-\d\d-\d\dT\S+ std(out|err) [PF](:\S*)? /],
  ['journald', /^\s*\{(?=.*"MESSAGE" ?:)(?=.*"__(REALTIME_TIMESTAMP|CURSOR)" ?:)/s],
];

/** Names the flag for a line that a log collector wrote. */
export function wrapperHint(line: string): string | undefined {
  const format = COLLECTORS.find(([, shape]) => shape.test(line))?.[0];
  return format && `the records lie inside a collector’s lines; add --format ${format}`;
}

/** Names the flag for a document with an array of objects that `isRecord`, given the fields around them. */
export function recordsHint(
  document: JsonObject,
  isRecord: (record: JsonObject) => boolean = () => true,
): string | undefined {
  function pathIn(value: Json, around: JsonObject, depth: number): string[] | undefined {
    if (!isJsonObject(value) || depth === MAX_DEPTH) return undefined;
    for (const [name, member] of Object.entries(value).filter(([name]) => PLAIN_NAME.test(name))) {
      const [inner, outer] = [Array.isArray(member) ? member[0] : member, { ...around, ...value }];
      if (Array.isArray(member) && isJsonObject(inner) && isRecord({ ...outer, ...inner })) return [name];
      const rest = pathIn(inner, outer, depth + 1);
      if (rest) return [name, ...rest];
    }
    return undefined;
  }
  const path = pathIn(document, {}, 0);
  return path && `the records may be in an array; try --records ${path.join('.')}`;
}

/** What other logs call our fields, folded, likeliest first. */
const SYNONYMS: Record<Field, string[]> = {
  run: ['runid', 'session', 'sessionid', 'chainid', 'execution'],
  kind: ['type', 'msgtype', 'messagetype', 'phase'],
  sender: ['from', 'senderid', 'src', 'source', 'author', 'signer', 'validator', 'agent', 'node', 'replica'],
  slot: ['seq', 'sequence', 'seqno', 'height', 'view', 'round', 'index', 'step', 'turn'],
  recipient: ['to', 'recipientid', 'dst', 'dest', 'destination', 'receiver', 'target'],
  payload: ['body', 'value', 'data', 'content', 'digest', 'hash', 'message', 'msg', 'text'],
  signature: ['sig', 'mac'],
  signature_valid: ['sigvalid', 'sigok', 'verified', 'valid'],
  event: ['direction', 'dir'],
  replayOf: [],
};

/** The dotted names in a record, outer ones first. */
export function namesIn(record: JsonObject): string[] {
  const names: string[] = [];
  let level: [string, JsonObject][] = [['', record]];
  for (let depth = 0; depth < MAX_DEPTH && names.length < MAX_NAMES_SHOWN; depth++) {
    const members = level.flatMap(([prefix, object]) =>
      Object.entries(object).map(([name, value]) => [prefix + name.slice(0, MAX_NAME_LENGTH), value] as const),
    );
    names.push(...members.slice(0, MAX_NAMES_SHOWN - names.length).map(([name]) => name));
    level = members.flatMap(([name, value]) => (isJsonObject(value) ? [[`${name}.`, value]] : []));
  }
  return names;
}

/** Names a missing field, and lists the fields that are there. */
export function describeMissingField(record: JsonObject, field: Field, layout: Layout, reason: string): string {
  const names = namesIn(record);
  const sought = layout.parts[field].map((part) => part[0].join('.')).join('+');
  if (names.includes(sought)) return `the field "${sought}"${reason}${reason && ','} is empty`;
  return `missing field "${sought}"${reason}; the record has ${names.length > 0 ? names.join(', ') : 'no fields'}`;
}

const REQUIRED: Field[] = ['sender', 'slot', 'payload'];
const WORDS: Partial<Record<Field, string[]>> = {
  event: Object.values(EVENT_WORDS).flat(),
  signature_valid: Object.values(TRUTH_WORDS).flat(),
};

const spelled = (value: Json | undefined): string =>
  JSON.stringify(value, (_, inner) => (typeof inner === 'bigint' ? String(inner) : inner));

/** Whether the values that a name has in the sample could be those of a field. */
function couldBe(field: Field, values: Json[], mustVary: boolean): boolean {
  const varies = new Set(values.map(spelled)).size > 1;
  if (field === 'payload') return varies || !mustVary;
  const words = WORDS[field];
  if (words) return values.some((value) => words.includes(String(value).toLowerCase()));
  if (field === 'signature')
    return values.some((value) => typeof value === 'string' && value.length >= MIN_SIGNATURE_LENGTH);
  return values.every((value) => typeof value === 'string' || typeof value === 'bigint' || Number.isInteger(value));
}

/** For each folded word, the first of the dotted names that ends in it and `isSupported`. */
export function namesLike(words: string[], names: string[], isSupported = (_: string): boolean => true): string[] {
  const lastWords = names.map((name) => foldName(name.slice(name.lastIndexOf('.') + 1)));
  return words.flatMap((word) => names.find((name, at) => lastWords[at] === word && isSupported(name)) ?? []);
}

/** The source that most likely holds a field. A slot is often spread over several, and needs them all. */
function likelySource(field: Field, sample: JsonObject[], names: string[]): string | undefined {
  // Any field is constant in copies of one record.
  const mustVary = new Set(sample.map(spelled)).size > 1;
  const isSupported = (name: string): boolean => {
    const values = sample.map((record) => partValue(record, partFor(name))).filter((value) => (value ?? '') !== '');
    const isCommon = REQUIRED.includes(field) ? 4 * values.length >= sample.length : values.length > 0;
    return isCommon && couldBe(field, values as Json[], mustVary);
  };
  const [ownName] = namesLike([foldName(field)], names, isSupported);
  const synonyms = namesLike(SYNONYMS[field], names, isSupported);
  return ownName ?? (field === 'slot' ? synonyms.join('+') || undefined : synonyms[0]);
}

export function neededFields({ needsEvent }: Layout): Field[] {
  return needsEvent ? [...REQUIRED, 'event'] : REQUIRED;
}

function hasField(record: JsonObject, field: Field, { parts }: Layout): boolean {
  return parts[field].every((part) => partValue(record, part) !== undefined);
}

/** A map for all the fields that seem renamed. NAME stands for a required one for which nothing qualifies. */
function mapHint(sample: JsonObject[], layout: Layout): string | undefined {
  const names = [...new Set(sample.flatMap(namesIn))].filter((name) => PLAIN_NAME.test(name));
  const missing = FIELDS.filter((field) => !sample.some((record) => hasField(record, field, layout)));
  const pairs = missing.flatMap((field) => {
    const source = likelySource(field, sample, names) ?? (neededFields(layout).includes(field) ? 'NAME' : undefined);
    return source ? `${field}=${source}` : [];
  });
  return pairs.length > 0 ? `try --map ${pairs.join(',')}` : undefined;
}

/** What would make records of a sample that lack fields usable. `hasOthers` says that the file has usable ones too. */
export function hintFor(records: JsonObject[], layout: Layout, hasOthers = false): string | undefined {
  const sample = records.filter((record) => !neededFields(layout).every((field) => hasField(record, field, layout)));
  const [first] = sample;
  if (!first) return records.length > 0 ? mapHint(records, layout) : undefined;
  const other = layout.otherFormats?.find(({ marks }) => marks.some((mark) => namesIn(first).includes(mark)));
  if (other) return `for such replies, add --format ${other.format}`;
  const looksLikeRecord = (record: JsonObject): boolean =>
    REQUIRED.filter((field) => hasField(record, field, layout) || likelySource(field, [record], namesIn(record)))
      .length > 1;
  const inArray = !layout.selection.records && !looksLikeRecord(first) && recordsHint(first, looksLikeRecord);
  const map = mapHint(sample, layout);
  const isMixed = hasOthers && (!map || map.includes('=NAME'));
  return (
    inArray || (isMixed ? 'if the log also holds other things, choose the messages with --where FIELD=VALUE' : map)
  );
}
