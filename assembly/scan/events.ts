// One row for each record of a trace, in the order of the file, for comparing replays.
import { CLASS_MASK, Content, EVENT_SHIFT, Event, KindClass, Row } from '../trace/row';
import { Field, textField, valueField } from './fields';
import { finish, mix } from './hash';
import { ABSENT, NULL, sameToken, tagOf, tagged, textToken } from './token';
import { List, isListed } from './words';

export { Event };

/** The most that one record adds. */
export const EVENT_BYTES: usize = offsetof<Row>() + offsetof<Content>();

/** Where recent contents lie, by their identity. A few more of its bits, the tag, save most looks at the wrong one. */
const RECENT_BITS = 15;
const TAG_BITS = 4;
const RECENT = memory.data(4 << RECENT_BITS, 16);

const TEXT = memory.data(64, 16);
/** The tokens of the kinds of a receipt, a timer and an effect. */
const RESERVED_KINDS = memory.data(48, 16);
/** The run and the kind of the latest row, which the next one nearly always shares. */
const LATEST_TOPIC = memory.data(32, 16);
let topic: u32 = 0;
let latestReference: u32 = 0;

/** Zero while no events are wanted. */
export let eventsEnd: usize = 0;
let eventsStart: usize = 0;

export function startEvents(start: usize): void {
  eventsStart = eventsEnd = start;
  if (start == 0) return;
  memory.fill(RECENT, 0, 4 << RECENT_BITS);
  v128.store(LATEST_TOPIC, tagged(0, ABSENT));
  setReserved(0, 'byzaudit/receipt');
  setReserved(1, 'byzaudit/timer');
  setReserved(2, 'byzaudit/effect');
}

function setReserved(index: usize, kind: string): void {
  for (let at = 0; at < kind.length; at++) store<u8>(TEXT + at, kind.charCodeAt(at));
  v128.store(RESERVED_KINDS + 16 * index, textToken(TEXT, kind.length));
}

/** The trace kernel adds these hashes together, so the linear structure of `finish` is broken up. */
// @ts-expect-error: decorator
@inline function hashOf(sum: v128): u64 {
  const hash = finish(sum);
  const product = (hash ^ (hash >> 32)) * 0xd6e8feb86659fd93;
  return product ^ (product >> 32);
}

function classOf(kind: v128): KindClass {
  if (isListed(List.RelayKinds, kind)) return KindClass.Relay;
  if (isListed(List.DirectKinds, kind)) return KindClass.Direct;
  if (sameToken(kind, v128.load(RESERVED_KINDS))) return KindClass.Receipt;
  const isLocal = sameToken(kind, v128.load(RESERVED_KINDS, 16)) || sameToken(kind, v128.load(RESERVED_KINDS, 32));
  return isLocal ? KindClass.Local : KindClass.Broadcast;
}

function setTopic(run: v128, kind: v128): void {
  v128.store(LATEST_TOPIC, run);
  v128.store(LATEST_TOPIC, kind, 16);
  topic = ((<u32>hashOf(i64x2.add(mix(run, 0), mix(kind, 1)))) & ~CLASS_MASK) | classOf(kind);
}

/** `message` is the sum of the terms of kind, sender and slot, which stand at positions 1 to 3. */
export function addEvent(event: Event, message: v128, run: v128, identity: u64, offset: u32, line: u32): void {
  if (tagOf(valueField(Field.ReplayOf)) != NULL) run = textField(Field.ReplayOf);
  const kind = textField(Field.Kind);
  if (!sameToken(run, v128.load(LATEST_TOPIC)) || !sameToken(kind, v128.load(LATEST_TOPIC, 16))) setTopic(run, kind);
  const row = addRow(offset, line);
  const recent = RECENT + ((<usize>(identity >> (64 - RECENT_BITS))) << 2);
  const tag = (<u32>identity) & ((1 << TAG_BITS) - 1);
  const held = load<u32>(recent);
  let content = changetype<Content>(eventsStart + ((held >> TAG_BITS) << 2));
  if (!held || (held & ((1 << TAG_BITS) - 1)) != tag || content.identity != identity || content.topic != topic) {
    content = addContent(message, run, identity);
    store<u32>(recent, ((<u32>((changetype<usize>(content) - eventsStart) >> 2)) << TAG_BITS) | tag);
  }
  row.reference = latestReference = (<u32>(changetype<usize>(content) - eventsStart)) | (event << EVENT_SHIFT);
}

/** For a record that differs from the last only in its recipient. */
export function repeatEvent(offset: u32, line: u32): void {
  addRow(offset, line).reference = latestReference;
}

// @ts-expect-error: decorator
@inline function addRow(offset: u32, line: u32): Row {
  const recipient = textField(Field.Recipient);
  const row = changetype<Row>(eventsEnd);
  eventsEnd += offsetof<Row>();
  row.recipient = tagOf(recipient) == 0 ? 0 : hashOf(recipient);
  row.offset = offset;
  row.line = line;
  return row;
}

function addContent(message: v128, run: v128, identity: u64): Content {
  const sender = textField(Field.Sender);
  const content = changetype<Content>(eventsEnd);
  eventsEnd += offsetof<Content>();
  content.round = hashOf(i64x2.add(i64x2.sub(message, mix(sender, 2)), mix(run, 0)));
  content.identity = identity;
  content.sender = hashOf(sender);
  // A relay's payload holds a signature, which a replay makes anew.
  content.payload = (topic & CLASS_MASK) == KindClass.Relay ? 0 : <u32>hashOf(valueField(Field.Payload));
  content.topic = topic;
  content.rows = 0;
  return content;
}
