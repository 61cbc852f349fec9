import { InputError } from '../errors.js';
import { faithfulJson } from '../io/canonical.js';
import { FIELDS, foldName } from '../io/fields.js';
import { isJsonObject, type Json, type JsonObject, parseJson } from '../io/json.js';
import { type Layout, OWN_NAMES } from '../io/layout.js';
import { MAX_LINE_BYTES } from '../io/limits.js';
import { claimOf } from '../protocols/authenticate.js';
import { type Message, readMessage } from '../protocols/message.js';
import { nativeProtocol } from '../protocols/native/protocol.js';
import type { Protocol } from '../protocols/protocol.js';
import { sameBytes, toBytes, toText } from '../system/bytes.js';
import type { SigningKey } from './keys.js';

/** The version of the log format, which every line that we write carries as `v`. */
export const LOG_VERSION = 1;

/** What an application wants to say. Without `recipient` it goes to everyone. */
export interface Draft {
  kind?: string;
  slot: string | number | bigint;
  recipient?: string | number | bigint;
  payload: unknown;
}

/** A message as it travels: plain JSON. */
export type SignedRecord = {
  run: string;
  kind: string;
  sender: string;
  slot: string;
  recipient?: string;
  payload: Json;
  signature: string;
};

/** A line of a trace. */
export type TraceRecord = Omit<SignedRecord, 'signature'> & {
  v: typeof LOG_VERSION;
  event: 'send' | 'receive';
  replayOf?: string;
  signature?: string;
  /** On a timer that is set: how far the clock of a replay should run. */
  untilMs?: number;
};

const LEADING_FIELDS = ['v', 'event', 'run', 'replayOf', 'kind', 'sender', 'slot', 'recipient', 'payload'];
const LONG_INTEGER = /(?<![\d.])\d{16}/;
const SURROGATE = /[\ud800-\udfff]/;
/** The bytes of `\u0000`. */
const LONGEST_ESCAPE = 6;
const RESERVED_NAMES = new Set([...FIELDS, 'v', 'verifiedWith', 'untilMs'].map(foldName));

/** One line of JSON, without its line break. Unlike `JSON.stringify` it keeps every number as it was signed. */
export function formatRecord(record: object): string {
  const fields = record as Record<string, unknown>;
  let members = '';
  for (const name of LEADING_FIELDS)
    if (fields[name] !== undefined) members += `,"${name}":${faithfulJson(fields[name])}`;
  for (const name of Object.keys(record)) {
    if (fields[name] === undefined || LEADING_FIELDS.includes(name)) continue;
    members += `,${faithfulJson(name)}:${faithfulJson(fields[name])}`;
  }
  const line = `{${members.slice(1)}}`;
  // A UTF-16 unit takes at most three bytes, so short lines need no measuring.
  if (line.length * 3 > MAX_LINE_BYTES && toBytes(line, 'utf8').length > MAX_LINE_BYTES) {
    throw new InputError(`the message is longer than the limit of ${MAX_LINE_BYTES} bytes for a line of a log`);
  }
  return line;
}

/** A value as it would come back from a log. */
export function copyJson(value: unknown): Json {
  return parseWritten(faithfulJson(value));
}

/** Strict JSON, in which integers keep their digits and arrays of any length are arrays. */
export function parseExactly(text: string): Json {
  return parseJson(text, { keepsArrays: true });
}

/** Text that we wrote ourselves needs the strict reader only for an integer that a double cannot hold. */
function parseWritten(text: string): Json {
  return LONG_INTEGER.test(text) ? parseExactly(text) : JSON.parse(text);
}

/** A copy with each string and each member's name changed. What is no array or plain object is left as it is. */
export function mapText(value: unknown, change: (text: string) => string): unknown {
  if (typeof value === 'string') return change(value);
  if (Array.isArray(value)) return value.map((item) => mapText(item, change));
  const object = value as Record<string, unknown>;
  if (Object.prototype.toString.call(value) !== '[object Object]' || typeof object.toJSON === 'function') return value;
  return Object.fromEntries(Object.entries(object).map(([name, member]) => [change(name), mapText(member, change)]));
}

/** Puts U+FFFD for each half of a character that was cut in two, since such text has no RFC 8785 form. */
export function wellFormed(value: unknown): unknown {
  return mapText(value, (text) => text.replace(/\p{Cs}/gu, '\ufffd'));
}

/** Reads a record as the audit will read it from a log. The result shares nothing with the argument. */
export function readRecord(record: unknown, layout: Layout): Message {
  if (typeof record === 'string') return readMessage(parseExactly(record), layout);
  return readMessage(isJsonObject(record) ? copyRecord(record) : ((record ?? null) as Json), layout);
}

/** The same as formatting and parsing it, without doing so for its many short texts. */
function copyRecord(record: JsonObject): JsonObject {
  const copy = { ...record };
  let characters = 0;
  for (const name of Object.keys(copy)) {
    const value = copy[name];
    if (value === undefined) continue;
    const isPlain = typeof value === 'string' && !SURROGATE.test(value);
    // The array stands for the record, which counts towards the limit of nesting.
    const text = isPlain ? value : faithfulJson([value]);
    if (!isPlain) copy[name] = (parseWritten(text) as Json[])[0];
    characters += name.length + text.length + 1;
  }
  if (characters * LONGEST_ESCAPE > MAX_LINE_BYTES) formatRecord(copy);
  return copy;
}

/**
 * A message's own fields, and others only if a custom protocol may cover them. A sender must not be able to plant
 * `event`, `replayOf` or `signature_valid` in its recipient's log.
 */
export function recordOf(message: Message, protocol: Protocol): SignedRecord {
  const { run, kind, sender, slot, recipient, payload, signature = '' } = message;
  const others = protocol.name === 'custom' ? Object.entries(message.record) : [];
  const kept = Object.fromEntries(others.filter(([name]) => !RESERVED_NAMES.has(foldName(name))));
  return { ...kept, run, kind, sender, slot, ...(recipient !== undefined && { recipient }), payload, signature };
}

export function signMessage(message: Message, key: SigningKey, protocol: Protocol): SignedRecord {
  return { ...recordOf(message, protocol), signature: toText(key.sign(protocol.signedBytes(message)), 'base64') };
}

/** Why a record's signature would not hold on the line that logs its arrival, if another protocol signs what that adds. */
export function receiveFault(record: SignedRecord, line: TraceRecord, protocol: Protocol): string | undefined {
  if (protocol === nativeProtocol) return undefined;
  const [sent, logged] = [record, line].map((each) => claimOf(readMessage(each, OWN_NAMES), protocol)?.signedBytes);
  if (sent && logged && sameBytes(sent, logged)) return undefined;
  return (
    `the message from ${quoted(record.sender)} would not verify in the log of ${quoted(line.recipient)}: ` +
    '"signedBytes" covers a field that the log sets. If that is "recipient", send to each recipient by name'
  );
}

/** A name as an error message shows it. Others may have chosen it, so it is cut short. */
export function quoted(name: unknown): string {
  return JSON.stringify(String(name).slice(0, 80));
}
