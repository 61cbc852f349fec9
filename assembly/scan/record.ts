// Checks the fields of the record last read, and adds its entry.
import { addCopies, addEntry, countAsCopy, mergesCopies } from './entries';
import { FORWARDING_SHIFT, MARKED_INVALID, MARKED_VALID, SENDER_ONLY, UNMARKED } from './entry';
import { Event, addEvent, eventsEnd, repeatEvent } from './events';
import {
  Field,
  fieldStart,
  isSelected,
  isText,
  resolveFields,
  resolveForwardedFields,
  textField,
  valueField,
  wordField,
} from './fields';
import { finish, mix } from './hash';
import { ABSENT, INTEGER, LONG_TEXT, NULL, OBJECT, sameToken, tagOf, tagged, textToken } from './token';
import { readRecord } from './values';
import { List, isListed } from './words';

/** What tells apart two records that have one key and one payload. */
export const enum Credential {
  LoggerMark,
  Signature,
  WholeLine,
}

const MAX_FORWARDING_DEPTH: u32 = 15;
const UNUSABLE_MARK: u64 = u64.MAX_VALUE;
/** The tokens of senders that have an entry, by a hash. */
const NOTED_BITS = 9;
const NOTED_SENDERS = memory.data(16 << NOTED_BITS, 16);
/** The positions in a record's sum that follow those of the fields. */
const SPELLING_TERM = 10;
const CREDENTIAL_TERM = 11;

export let credentialKind = Credential.Signature;
let needsEvent: bool = false;

/** The last record's entry, if a repeat of it with another recipient is only one more copy. */
let repeatableEntry: usize = 0;
let eventsPerRepeat: u32 = 0;

/** The token of the exact text of the next record's payload, if that is a cell with two readings; or else zero. */
let spelling: usize = 0;

export let messageCount: u32 = 0;
/** How many records did not meet the conditions. */
export let unselectedCount: u32 = 0;
/** How many records of the chunk say that they are a send or a receive. */
export let eventCount: u32 = 0;

export function setRules(credential: Credential, eventsAreNeeded: bool): void {
  credentialKind = credential;
  needsEvent = eventsAreNeeded;
}

export function startRecords(): void {
  messageCount = unselectedCount = eventCount = 0;
  repeatableEntry = spelling = 0;
  memory.fill(NOTED_SENDERS, ABSENT, 16 << NOTED_BITS);
}

export function setSpelling(token: usize): void {
  spelling = token;
}

/** Adds the record whose text lies between `start` and `end`, if it is selected. False if it cannot be used. */
// @ts-expect-error: decorator
@inline export function takeRecord(start: usize, end: usize, offset: u32, line: u32): bool {
  if (!isSelected()) {
    repeatableEntry = 0;
    unselectedCount++;
    return true;
  }
  const isUsable = addRecord(start, end, offset, line);
  messageCount += u32(isUsable);
  return isUsable;
}

function addRecord(start: usize, end: usize, offset: u32, line: u32): bool {
  repeatableEntry = 0;
  const isForwarded = offset >> FORWARDING_SHIFT;
  if (isForwarded) resolveForwardedFields();
  else resolveFields();
  const event = readEvent();
  if (needsEvent) if ((event == Event.None && !isForwarded) || !isText(Field.ReplayOf)) return false;
  if (!hasKeyAndPayload()) return false;
  const isDirect = isListed(List.DirectKinds, textField(Field.Kind));
  if (tagOf(textField(Field.Recipient)) == 0) if (isDirect || event == Event.Receive) return false;
  const credential = readCredential(start, end);
  if (credential == UNUSABLE_MARK) return false;

  const message = i64x2.add(i64x2.add(term(Field.Kind), term(Field.Sender)), term(Field.Slot));
  let key = i64x2.add(message, term(Field.Run));
  if (isDirect) key = i64x2.add(key, term(Field.Recipient));
  let sum = i64x2.add(key, mix(valueField(Field.Payload), Field.Payload));
  if (spelling && !isForwarded) sum = i64x2.add(sum, cellTerms(credential));
  const content = finish(sum);
  let entry = countAsCopy(content, credential);
  if (!entry) entry = addEntry(finish(key), content, credential, offset, line);

  if (credentialKind == Credential.LoggerMark) if (credential == MARKED_VALID) noteSender(textField(Field.Sender));
  if (!isForwarded) {
    eventsPerRepeat = event == Event.None ? 0 : 1;
    eventCount += eventsPerRepeat;
    const counted = credential == MARKED_INVALID ? Event.None : event;
    if (eventsEnd) addEvent(counted, message, textField(Field.Run), content ^ credential, offset, line);
    if (!isDirect && credentialKind != Credential.WholeLine && mergesCopies()) repeatableEntry = entry;
  }
  if (isListed(List.RelayKinds, textField(Field.Kind))) addForwarded(offset, line);
  return true;
}

/** Counts a line that repeats the last record. Returns false if it needs `addRecord` after all. */
// @ts-expect-error: decorator
@inline export function addRepeat(offset: u32, line: u32): bool {
  if (!repeatableEntry) return false;
  if (tagOf(valueField(Field.Recipient)) >= INTEGER + LONG_TEXT) return false;
  if (tagOf(textField(Field.Recipient)) == 0) return false;
  if (!addCopies(repeatableEntry, 1)) return false;
  messageCount++;
  eventCount += eventsPerRepeat;
  if (eventsEnd) repeatEvent(offset, line);
  return true;
}

/** Counts rows that repeat the last one, which was itself a repeat. False if they must be added one by one. */
export function addRepeats(count: u32): bool {
  if (eventsEnd || !addCopies(repeatableEntry, count)) return false;
  messageCount += count;
  eventCount += count * eventsPerRepeat;
  return true;
}

/**
 * Which reading of a cell was meant is for the host to judge. So a cell is the same payload only as its exact copies,
 * and with a roster only as those with its signature, which may cover either reading.
 */
function cellTerms(credential: u64): v128 {
  const signature = tagged(credentialKind == Credential.LoggerMark ? 0 : credential, LONG_TEXT);
  return i64x2.add(mix(v128.load(spelling), SPELLING_TERM), mix(signature, CREDENTIAL_TERM));
}

// @ts-expect-error: decorator
@inline function term(field: Field): v128 {
  return mix(textField(field), field);
}

// @ts-expect-error: decorator
@inline function hasKeyAndPayload(): bool {
  const sender = valueField(Field.Sender);
  const slot = valueField(Field.Slot);
  if (tagOf(sender) == NULL) return false;
  if (tagOf(slot) == NULL) return false;
  if (tagOf(valueField(Field.Payload)) >= ABSENT) return false;
  const optional = i8x16.max_u(i8x16.max_u(valueField(Field.Run), valueField(Field.Kind)), valueField(Field.Recipient));
  if (tagOf(i8x16.max_u(i8x16.max_u(sender, slot), optional)) < INTEGER + LONG_TEXT) return true;
  for (let field = Field.Run; field <= Field.Recipient; field++) if (!isText(field)) return false;
  return true;
}

// @ts-expect-error: decorator
@inline function readEvent(): Event {
  if (tagOf(valueField(Field.Event)) == NULL) return Event.None;
  const word = wordField(Field.Event);
  return isListed(List.Receive, word) ? Event.Receive : isListed(List.Send, word) ? Event.Send : Event.None;
}

// @ts-expect-error: decorator
@inline function readCredential(start: usize, end: usize): u64 {
  if (credentialKind == Credential.LoggerMark) return readLoggerMark();
  const signature =
    credentialKind == Credential.WholeLine ? textToken(start, end - start) : valueField(Field.Signature);
  return tagOf(signature) == LONG_TEXT ? i64x2.extract_lane(signature, 0) : UNMARKED;
}

// @ts-expect-error: decorator
@inline function readLoggerMark(): u64 {
  const word = wordField(Field.SignatureValid);
  if (tagOf(word) == 0) return UNMARKED;
  return isListed(List.True, word) ? MARKED_VALID : isListed(List.False, word) ? MARKED_INVALID : UNUSABLE_MARK;
}

/** Without a roster, the number of attested senders decides whether the logger's marks are believed. */
// @ts-expect-error: decorator
@inline function noteSender(sender: v128): void {
  const word = <u64>i64x2.extract_lane(sender, 0) + rotl<u64>(i64x2.extract_lane(sender, 1), 29);
  const noted = NOTED_SENDERS + 16 * <usize>(((word ^ (word >> 32)) * 0x9e3779b97f4a7c15) >> (64 - NOTED_BITS));
  if (sameToken(sender, v128.load(noted))) return;
  v128.store(noted, sender);
  const id = finish(sender);
  if (!countAsCopy(id, SENDER_ONLY)) addEntry(id, id, SENDER_ONLY, 0, 0);
}

/** A relay's payload is a message in its own right. If it is not a usable one, the relay's own still counts. */
function addForwarded(offset: u32, line: u32): void {
  if (offset >> FORWARDING_SHIFT == MAX_FORWARDING_DEPTH || tagOf(valueField(Field.Payload)) != OBJECT) return;
  const start = fieldStart(Field.Payload);
  addRecord(start, readRecord(start), offset + (1 << FORWARDING_SHIFT), line);
}
