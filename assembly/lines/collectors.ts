// Takes records out of the lines of Docker, CRI and journald, as those write them. It stops at any other line, and
// where the parts of a record do not follow one another: the host reads those.
import { BACKSLASH, CLOSE_BRACE, COLON, NEWLINE, OPEN_BRACE, QUOTE, RETURN, SPACE, skipSpace } from '../json/bytes';
import { escapeLength, escapedCharacter, writeUtf8 } from '../json/escapes';
import { addLine, isBatchFull, outputEnd } from './batch';

export const enum Collector {
  Docker,
  Cri,
  Journald,
}

// Text as little-endian words.
const DOCKER_START: u64 = 0x223a22676f6c227b; // {"log":"
const STREAM_NAME: u64 = 0x6d6165727473222c; // ,"stream
const STANDARD_OUTPUT: u64 = 0x74756f647473; // stdout
const STANDARD_ERROR: u64 = 0x727265647473; // stderr
const MESSAGE_NAME: u64 = 0x224547415353454d; // MESSAGE"
const LINE_BREAK_NAME: u64 = 0x52425f454e494c5f; // _LINE_BR
const PARTIAL_NAME: u64 = 0x4c4149545241505f; // _PARTIAL

/** For each set of bytes to drop from eight, the places of those that stay. Filled on first use. */
const KEPT_PLACES = memory.data(256 * 8, 8);

export let linesTaken: u32 = 0;
/** Whether the last call stopped because the input ends between the parts of a record. */
export let isStarved = false;

// The part that was read last: where its text ends in the output, its stream, and whether it ends its record.
let textEnd: usize = 0;
let stream: u64 = 0;
let isLast = false;

/** Adds the records in whole lines to the batch. Returns the address of the first line that it did not take. */
export function unwrapLines(collector: Collector, at: usize, end: usize, firstLine: u32): usize {
  if (!load<u64>(KEPT_PLACES)) fillKeptPlaces();
  linesTaken = 0;
  isStarved = false;
  while (at < end && !isBatchFull()) {
    textEnd = outputEnd;
    let next = readPart(collector, at);
    let parts: u32 = 1;
    for (const firstStream = stream; next && !isLast; parts++) {
      isStarved = next == end;
      next = isStarved ? 0 : readPart(collector, next);
      if (stream != firstStream) next = 0;
    }
    if (!next) break;
    addLine(textEnd, at, firstLine + linesTaken);
    linesTaken += parts;
    at = next;
  }
  return at;
}

/** Appends the text of one line to the output. Returns the next line, or 0. */
// @ts-expect-error: decorator
@inline function readPart(collector: Collector, at: usize): usize {
  return collector == Collector.Docker ? readDocker(at) : collector == Collector.Cri ? readCri(at) : readJournald(at);
}

// @ts-expect-error: decorator
@inline function equal(bytes: v128, byte: i32): v128 {
  return i8x16.eq(bytes, i8x16.splat(<i8>byte));
}

// @ts-expect-error: decorator
@inline function readStream(at: usize): bool {
  stream = load<u64>(at) & 0xffffffffffff;
  return stream == STANDARD_OUTPUT || stream == STANDARD_ERROR;
}

/** `{"log":"TEXT\n","stream":"stdout","time":"…"}`, where only the last part has the newline. */
function readDocker(at: usize): usize {
  if (load<u64>(at) != DOCKER_START) return 0;
  at = readText(at + 8);
  if (!at || load<u64>(at) != STREAM_NAME || !readStream(at + 11)) return 0;
  while (true) {
    const bytes = v128.load(at);
    const found = i8x16.bitmask(v128.or(equal(bytes, NEWLINE), equal(bytes, OPEN_BRACE)));
    at += ctz(found | 0x10000);
    if (!found) continue;
    if (load<u8>(at) == NEWLINE) return afterObject(at);
    // A torn line would hide the one that was written after it.
    if (load<u64>(at++) == DOCKER_START) return 0;
  }
}

/** `TIME stdout F TEXT`, with P in place of F before the last part. */
function readCri(at: usize): usize {
  if (<u32>load<u8>(at) - 0x30 > 9) return 0;
  while (true) {
    const found = i8x16.bitmask(i8x16.le_u(v128.load(at), i8x16.splat(<i8>SPACE)));
    at += ctz(found | 0x10000);
    if (found) break;
  }
  const tag = load<u32>(at, 7) & 0xffffff;
  isLast = tag == 0x204620;
  if (load<u8>(at) != SPACE || !readStream(at + 1) || !(isLast || tag == 0x205020)) return 0;
  let into = textEnd;
  let found = 0;
  for (at += 10; ; at += 16, into += 16) {
    const bytes = v128.load(at);
    v128.store(into, bytes);
    found = i8x16.bitmask(equal(bytes, NEWLINE));
    if (found) break;
  }
  at += ctz(found);
  textEnd = into + ctz(found) - usize(load<u8>(at - 1) == RETURN);
  return at + 1;
}

/** An object of text fields, in any order, with one MESSAGE and no mark of a split. */
function readJournald(at: usize): usize {
  if (load<u8>(at++) != OPEN_BRACE) return 0;
  let hasMessage = false;
  while (true) {
    const bytes = v128.load(at);
    const next = v128.load(at, 1);
    const names = v128.or(
      v128.and(equal(bytes, QUOTE), equal(next, 0x4d)), // "M
      v128.and(equal(bytes, 0x5f), v128.or(equal(next, 0x4c), equal(next, 0x50))), // _L and _P
    );
    const found = i8x16.bitmask(v128.or(names, v128.or(equal(bytes, NEWLINE), equal(bytes, OPEN_BRACE))));
    if (!found) {
      at += 16;
      continue;
    }
    at += ctz(found);
    if (load<u8>(at) == NEWLINE) break;
    if (load<u8>(at) == OPEN_BRACE || load<u64>(at) == LINE_BREAK_NAME || load<u64>(at) == PARTIAL_NAME) return 0;
    if (load<u64>(++at) != MESSAGE_NAME || load<u8>(at - 1) != QUOTE) continue;
    at = skipSpace(at + 8);
    if (hasMessage || load<u8>(at) != COLON) return 0;
    at = skipSpace(at + 1);
    at = load<u8>(at) == QUOTE ? readText(at + 1) : 0;
    if (!at) return 0;
    hasMessage = true;
  }
  isLast = true;
  return hasMessage ? afterObject(at) : 0;
}

// @ts-expect-error: decorator
@inline function afterObject(newline: usize): usize {
  return load<u8>(newline - 1 - usize(load<u8>(newline - 1) == RETURN)) == CLOSE_BRACE ? newline + 1 : 0;
}

/**
 * Appends a JSON string's text, with a carriage return for each newline, and notes whether it ends in one. Returns the
 * address after it, or 0. JSON inside JSON is dense with escaped quotes, so those are decoded sixteen bytes at a time.
 */
function readText(at: usize): usize {
  let into = textEnd;
  let newlineEnd: usize = 0;
  let carry = 0;
  const quote = i8x16.splat(<i8>QUOTE);
  const backslash = i8x16.splat(<i8>BACKSLASH);
  const space = i8x16.splat(<i8>SPACE);
  const eight = i8x16.splat(8);
  while (true) {
    const bytes = v128.load(at);
    const backslashes = i8x16.bitmask(i8x16.eq(bytes, backslash));
    const quotes = i8x16.bitmask(i8x16.eq(bytes, quote));
    const beforeQuotes = i8x16.bitmask(i8x16.eq(v128.load(at, 1), quote));
    const controls = i8x16.bitmask(i8x16.lt_u(bytes, space));
    const stops = (backslashes & ~beforeQuotes) | (quotes & ~((backslashes << 1) | carry)) | controls;
    const low = backslashes & 0xff;
    v128.store(into, i8x16.swizzle(bytes, v128.load64_zero(KEPT_PLACES + low * 8)));
    const highPlaces = i8x16.add(v128.load64_zero(KEPT_PLACES + (backslashes >> 8) * 8), eight);
    v128.store(into + 8 - popcnt(low), i8x16.swizzle(bytes, highPlaces));
    if (!stops) {
      at += 16;
      into += 16 - popcnt(backslashes);
      carry = backslashes >> 15;
      continue;
    }
    at += ctz(stops);
    into += ctz(stops) - popcnt(backslashes & ((stops & -stops) - 1));
    carry = 0;
    if (load<u8>(at) == QUOTE) break;
    const code = load<u8>(at) == BACKSLASH ? escapedCharacter(at) : -1;
    if (code < 0) return 0;
    at += escapeLength(at, code);
    into = writeUtf8(code == NEWLINE ? RETURN : code, into);
    if (code == NEWLINE) newlineEnd = into;
  }
  isLast = into == newlineEnd;
  textEnd = into;
  return at + 1;
}

function fillKeptPlaces(): void {
  for (let dropped = 0; dropped < 256; dropped++) {
    let into = KEPT_PLACES + dropped * 8;
    for (let place = 0; place < 8; place++) if (!((dropped >> place) & 1)) store<u8>(into++, place);
  }
}
