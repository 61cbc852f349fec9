// Turns what was captured from a record into the tokens of its fields.
import { BACKSLASH, skipSpace } from '../json/bytes';
import { CELL_BYTES, ROOT, START, captureOf } from './paths';
import { digitsLength, digitsStart, isExactInteger, readAnyNumber } from './numbers';
import { textScratch } from './scratch';
import { decodeString, decodedEnd } from './strings';
import {
  ABSENT,
  FRACTION,
  INTEGER,
  LITERAL,
  LONG_TEXT,
  NULL,
  UNUSABLE,
  retag,
  tagOf,
  tagged,
  textToken,
} from './token';
import { presentNodes } from './values';
import { isAmong } from './words';

export const enum Field {
  Run,
  Kind,
  Sender,
  Slot,
  Recipient,
  Payload,
  Signature,
  SignatureValid,
  Event,
  ReplayOf,
}

const FIELD_COUNT = 10;
const MAX_PARTS = 8;
const SLASH = 0x2f;

// A part: the nodes at which it may stand, and the capture that stands in where the record lacks it, or zero.
const PART_BYTES = 16;
const FALLBACK = 8;
const PARTS_BYTES = (MAX_PARTS + 1) * PART_BYTES;

// A condition: a part, and the start and the end of the tokens that it may hold.
const CONDITION_BYTES = 32;
const CHOICES = 16;

// For each field its parts, and then a zero. The fields of a line come first, and then those of a forwarded record.
const PARTS = memory.data(2 * FIELD_COUNT * PARTS_BYTES, 8);
// For each field, the address of its token: a capture, a joined token, or one of the two for a missing field.
const TOKEN_AT = memory.data(FIELD_COUNT * 4, 4);
const JOINED = memory.data(FIELD_COUNT * 16, 16);
const NO_VALUE = memory.data(16, 16);
const NO_TEXT = memory.data(16, 16);
const WITHOUT_INTEGER_TAG = memory.data(16, 16);
const SPARE = memory.data(16, 16);

/** A bit for each field that some record has had. */
export let seenFields: u32 = 0;

let joinedFields: u32 = 0;
let fallbackFields: u32 = 0;
let escapesParts: bool = false;
let conditions: usize = 0;
let conditionsEnd: usize = 0;
/** The nodes for which the addresses were worked out, with bit 0 set so that zero means none yet. */
let resolvedNodes: u64 = 0;

export function forgetParts(partsAreEscaped: bool): void {
  escapesParts = partsAreEscaped;
  memory.fill(PARTS, 0, 2 * FIELD_COUNT * PARTS_BYTES);
  v128.store(NO_VALUE, tagged(0, ABSENT));
  v128.store(NO_TEXT, tagged(0, NULL));
  v128.store(WITHOUT_INTEGER_TAG, v128.not(tagged(0, INTEGER)));
  joinedFields = fallbackFields = 0;
  resolvedNodes = 0;
  seenFields = 0;
}

export function setPart(field: Field, index: u32, nodes: u64, fallback: usize): void {
  const part = PARTS + field * PARTS_BYTES + index * PART_BYTES;
  store<u64>(part, nodes);
  store<usize>(part, fallback, FALLBACK);
  if (index > 0) joinedFields |= 1 << field;
  if (fallback) fallbackFields |= 1 << field;
}

export function setConditions(start: usize, count: u32): void {
  conditions = start;
  conditionsEnd = start + count * CONDITION_BYTES;
}

/** Whether the record meets every condition. An integer, a decimal or a literal matches the text that spells it. */
// @ts-expect-error: decorator
@inline export function isSelected(): bool {
  for (let condition = conditions; condition < conditionsEnd; condition += CONDITION_BYTES) {
    const token = v128.load(captureOfPart(condition, NO_TEXT));
    const text = tagOf(token) < FRACTION ? retag(token, tagOf(token) & (INTEGER - 1)) : token;
    if (!isAmong(text, load<usize>(condition, CHOICES), load<usize>(condition, CHOICES + 4))) return false;
  }
  return true;
}

/** To be called once for each line, before any field is asked for. */
// @ts-expect-error: decorator
@inline export function resolveFields(): void {
  if ((presentNodes | 1) != resolvedNodes) {
    locateFields(PARTS, joinedFields);
    resolvedNodes = presentNodes | 1;
  }
  for (let rest = fallbackFields & ~joinedFields; rest; rest &= rest - 1) {
    store<usize>(TOKEN_AT + ctz(rest) * 4, captureOfPart(PARTS + ctz(rest) * PARTS_BYTES, NO_TEXT));
  }
  for (let rest = joinedFields; rest; rest &= rest - 1) {
    v128.store(JOINED + ctz(rest) * 16, joinParts(<Field>ctz(rest)));
  }
}

export function resolveForwardedFields(): void {
  locateFields(PARTS + FIELD_COUNT * PARTS_BYTES, 0);
  resolvedNodes = 0;
}

/** The capture of the lowest of a set of nodes that the record has. */
function firstPresent(nodes: u64, otherwise: usize): usize {
  const node = <u32>ctz(presentNodes & nodes);
  return node == ROOT ? otherwise : captureOf(node);
}

/** The record's own value for a part, or else its folder's. */
function captureOfPart(part: usize, otherwise: usize): usize {
  const capture = firstPresent(load<u64>(part), otherwise);
  const fallback = load<usize>(part, FALLBACK);
  return fallback && tagOf(v128.load(capture)) == NULL ? fallback : capture;
}

function locateFields(parts: usize, joined: u32): void {
  for (let field = 0; field < FIELD_COUNT; field++) {
    const nodes = load<u64>(parts + field * PARTS_BYTES);
    const whole = firstPresent(nodes, field == Field.Payload ? NO_VALUE : NO_TEXT);
    store<usize>(TOKEN_AT + field * 4, joined & (1 << field) ? JOINED + field * 16 : whole);
    if (presentNodes & nodes || fallbackFields & (1 << field)) seenFields |= 1 << field;
  }
}

/** The token of a field. A missing payload is absent, and any other missing field is null. */
// @ts-expect-error: decorator
@inline export function valueField(field: Field): v128 {
  return v128.load(load<usize>(TOKEN_AT + field * 4));
}

/** The address of a field's value in the text. */
export function fieldStart(field: Field): usize {
  return startOf(load<usize>(TOKEN_AT + field * 4));
}

/** An integer as its digits, and null as empty text. Check `isText` too. */
// @ts-expect-error: decorator
@inline export function textField(field: Field): v128 {
  return v128.and(valueField(field), v128.load(WITHOUT_INTEGER_TAG));
}

/** Whether a field is text, an exact integer or null. */
export function isText(field: Field): bool {
  return holdsText(load<usize>(TOKEN_AT + field * 4));
}

/** A field's short text, integer or literal in lower case, to compare with a word. */
// @ts-expect-error: decorator
@inline export function wordField(field: Field): v128 {
  const value = valueField(field);
  const isUpper = i8x16.lt_u(i8x16.sub(value, i8x16.splat(0x41)), i8x16.splat(26));
  return retag(v128.or(value, v128.and(isUpper, i8x16.splat(0x20))), tagOf(value) & ~(INTEGER | LITERAL));
}

function startOf(capture: usize): usize {
  return skipSpace(load<usize>(capture, START));
}

function holdsText(capture: usize): bool {
  const tag = tagOf(v128.load(capture));
  if (tag != INTEGER + LONG_TEXT) return tag < INTEGER + LONG_TEXT;
  readAnyNumber(startOf(capture), SPARE);
  return isExactInteger();
}

function joinParts(field: Field): v128 {
  let end = textScratch;
  let anyMissing = false;
  for (let part = PARTS + field * PARTS_BYTES; load<u64>(part); part += PART_BYTES) {
    const capture = captureOfPart(part, NO_TEXT);
    if (!holdsText(capture)) return tagged(0, UNUSABLE);
    if (tagOf(v128.load(capture)) == NULL) anyMissing = true;
    else {
      end = escapesParts ? escapeSlashes(end, appendText(capture, end)) : appendText(capture, end);
      store<u8>(end++, SLASH);
    }
  }
  if (!anyMissing) return textToken(textScratch, end - 1 - textScratch);
  return tagged(0, end != textScratch || field == Field.Payload ? UNUSABLE : NULL);
}

/** Puts a backslash before each slash and backslash, so that the boundaries between parts stay apart from them. */
function escapeSlashes(start: usize, end: usize): usize {
  let escapedEnd = end;
  for (let at = start; at < end; at++) escapedEnd += usize(load<u8>(at) == SLASH || load<u8>(at) == BACKSLASH);
  for (let at = end, into = escapedEnd; into > at;) {
    const byte = load<u8>(--at);
    store<u8>(--into, byte);
    if (byte == SLASH || byte == BACKSLASH) store<u8>(--into, BACKSLASH);
  }
  return escapedEnd;
}

function appendText(capture: usize, into: usize): usize {
  const tag = tagOf(v128.load(capture));
  const cellBytes = load<usize>(capture, CELL_BYTES);
  if (tag == LONG_TEXT && cellBytes) {
    memory.copy(into, load<usize>(capture, START), cellBytes);
    return into + cellBytes;
  }
  if (tag == LONG_TEXT) {
    decodeString(startOf(capture) + 1, into);
    return decodedEnd;
  }
  if (tag == INTEGER + LONG_TEXT) {
    // `holdsText` has just read this integer.
    memory.copy(into, digitsStart, digitsLength);
    return into + digitsLength;
  }
  v128.store(into, v128.load(capture));
  return into + (tag & ~INTEGER);
}
