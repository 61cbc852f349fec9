import { FIELDS, type Field, foldName } from './fields.js';
import { isJsonObject, type JsonObject } from './json.js';
import type { Layout } from './layout.js';

const MAX_NAMES_SHOWN = 24;
const MAX_NAME_LENGTH = 60;
const MAX_DEPTH_SHOWN = 3;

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
  for (let depth = 0; depth < MAX_DEPTH_SHOWN && names.length < MAX_NAMES_SHOWN; depth++) {
    const members = level.flatMap(([prefix, object]) =>
      Object.entries(object).map(([name, value]) => [prefix + name.slice(0, MAX_NAME_LENGTH), value] as const),
    );
    names.push(...members.slice(0, MAX_NAMES_SHOWN - names.length).map(([name]) => name));
    level = members.flatMap(([name, value]) => (isJsonObject(value) ? [[`${name}.`, value]] : []));
  }
  return names;
}

/** The source that most likely holds a field. A slot is often spread over several, and needs them all. */
function likelySource(field: Field, names: string[]): string | undefined {
  // The suggestion is made to be pasted into a shell, so it takes plain names only.
  const named = (word: string): string | undefined =>
    names.find((name) => /^[\w.-]+$/.test(name) && foldName(name.slice(name.lastIndexOf('.') + 1)) === word);
  const synonyms = SYNONYMS[field].flatMap((word) => named(word) ?? []);
  return named(foldName(field)) ?? (field === 'slot' ? synonyms.join('+') || undefined : synonyms[0]);
}

/** Names a missing field, lists the fields that are there, and suggests a mapping for all that seem renamed. */
export function describeMissingField(record: JsonObject, field: Field, layout: Layout, reason: string): string {
  const names = namesIn(record);
  const other = layout.otherFormats?.find(({ marks }) => marks.some((mark) => names.includes(mark)));
  if (other) return `missing field "${field}"; for such replies, add --format ${other.format}`;
  const pairs = FIELDS.flatMap((candidate) => {
    const parts = layout.parts[candidate];
    const isFound = parts.every((part) => part.some((path) => names.includes(path.join('.'))));
    const source = isFound ? undefined : likelySource(candidate, names);
    return source ? [`${candidate}=${source}`] : [];
  });
  const sought = layout.parts[field].map((part) => part[0].join('.')).join('+');
  if (names.includes(sought)) return `the field "${sought}"${reason}${reason && ','} is empty`;
  if (!pairs.some((pair) => pair.startsWith(`${field}=`))) pairs.push(`${field}=NAME`);
  const present = names.length > 0 ? names.join(', ') : 'no fields';
  return `missing field "${sought}"${reason}; the record has ${present}. Try --map ${pairs.join(',')}`;
}
