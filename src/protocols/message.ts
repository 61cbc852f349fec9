import { InputError } from '../errors.js';
import { digestOf } from '../io/canonical.js';
import { EVENT_WORDS, type Field, joinParts, partValue, TRUTH_WORDS } from '../io/fields.js';
import { describeMissingField } from '../io/hints.js';
import { isJsonObject, type Json, type JsonObject } from '../io/json.js';
import type { Layout } from '../io/layout.js';

/** One line of a log, under our own field names. */
export interface LogRecord {
  run?: string;
  kind?: string;
  sender: string | number | bigint;
  slot: string | number | bigint;
  recipient?: string | number | bigint;
  payload: unknown;
  signature?: string;
  signature_valid?: boolean;
  event?: 'send' | 'receive';
  replayOf?: string;
}

/** What a sender may say only once. `recipient` belongs to it for a direct kind alone. */
export interface MessageKey {
  run: string;
  kind: string;
  sender: string;
  slot: string;
  recipient?: string;
  /** Only in a finding, from its rule. */
  slotName?: string;
}

/** A record, read. */
export interface Message {
  run: string;
  kind: string;
  sender: string;
  /** Everyone who signed an aggregate. `sender` is then one of them. */
  signers?: readonly string[];
  slot: string;
  recipient: string | undefined;
  /** Whether the kind is point-to-point, which makes the recipient part of the key. */
  direct: boolean;
  payload: Json;
  /** The SHA-256 of the payload's RFC 8785 form, in hex. */
  digest: string;
  /** The text of a table's cell, where the payload came from one that has two readings. */
  cell: string | undefined;
  signature: string | undefined;
  /** The logger's own check of the signature. */
  attested: boolean | undefined;
  event: 'send' | 'receive' | undefined;
  replayOf: string;
  /** The record as it was written, for protocols that cover other fields. */
  record: JsonObject;
}

export function keyOf({ run, kind, sender, slot, recipient, direct }: Message): MessageKey {
  return direct ? { run, kind, sender, slot, recipient } : { run, kind, sender, slot };
}

/** Text that is equal for two keys exactly when the keys are. */
export function keyText({ run, kind, sender, slot, recipient }: MessageKey): string {
  return JSON.stringify([run, kind, sender, slot, recipient]);
}

/** Reads a record, or says why it cannot be used. It defines what the WASM scanner must accept. */
export function readMessage(record: Json, layout: Layout): Message {
  if (!isJsonObject(record)) throw new InputError(`expected a JSON object, got ${describe(record)}`);
  const value = (field: Field): Json | undefined => fieldValue(record, field, layout);
  const text = (field: Field): string | undefined => asText(value(field), field);
  const missing = (field: Field, reason = ''): never => {
    throw new InputError(describeMissingField(record, field, layout, reason));
  };

  const [run, kind] = [text('run') ?? '', text('kind') ?? ''];
  const sender = text('sender') ?? missing('sender');
  const slot = text('slot') ?? missing('slot');
  const payload = value('payload');
  if (payload === undefined) return missing('payload');
  const event = readEvent(value('event'), layout.needsEvent);
  if (!event && layout.needsEvent) missing('event', ', which comparing replays needs');
  // Go writes an empty string for a field that was not set.
  const recipient = text('recipient') || undefined;
  const direct = layout.directKinds.includes(kind);
  if (recipient === undefined && direct) missing('recipient', ', which a direct kind needs');
  if (recipient === undefined && event === 'receive') missing('recipient', ', which a receive needs');
  const signature = value('signature');

  return {
    run,
    kind,
    sender,
    slot,
    recipient,
    direct,
    payload,
    digest: digestOf(payload),
    cell: undefined,
    signature: typeof signature === 'string' ? signature : undefined,
    attested: readAttestation(value('signature_valid')),
    event,
    replayOf: text('replayOf') ?? run,
    record,
  };
}

function fieldValue(record: JsonObject, field: Field, layout: Layout): Json | undefined {
  const parts = layout.parts[field];
  if (parts.length < 2) return parts.length === 0 ? undefined : partValue(record, parts[0]);
  const texts = parts.map((part) => asText(partValue(record, part), part[0].join('.')));
  const absent = texts.indexOf(undefined);
  if (absent < 0) return joinParts(texts as string[], layout.escapesParts);
  if (texts.every((text) => text === undefined)) return undefined;
  throw new InputError(`missing field "${parts[absent][0].join('.')}", a part of the ${field}`);
}

function asText(value: Json | undefined, name: string): string | undefined {
  if (value === undefined || value === null) return undefined;
  if (typeof value === 'string' || typeof value === 'bigint' || Number.isSafeInteger(value)) return String(value);
  throw new InputError(`expected text or an integer in "${name}", got ${describe(value)}`);
}

function isOneOf(value: Json | undefined, words: string[]): boolean {
  return value !== undefined && typeof value !== 'object' && words.includes(String(value).toLowerCase());
}

/** Logs use `event` for their own purposes too, so other values matter only where events are needed. */
function readEvent(value: Json | undefined, needed: boolean): Message['event'] {
  if (isOneOf(value, EVENT_WORDS.send)) return 'send';
  if (isOneOf(value, EVENT_WORDS.receive)) return 'receive';
  if (!needed || value === undefined || value === null) return undefined;
  throw new InputError(`expected "send" or "receive" in "event", got ${describe(value)}`);
}

function readAttestation(value: Json | undefined): boolean | undefined {
  if (value === undefined || value === null || value === '') return undefined;
  if (isOneOf(value, TRUTH_WORDS.true)) return true;
  if (isOneOf(value, TRUTH_WORDS.false)) return false;
  throw new InputError(`expected true or false in "signature_valid", got ${describe(value)}`);
}

function describe(value: Json): string {
  if (typeof value === 'string') return JSON.stringify(value.slice(0, 40));
  if (Array.isArray(value)) return 'an array';
  return isJsonObject(value) ? 'an object' : String(value).slice(0, 40);
}
