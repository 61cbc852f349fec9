// Lifts the arrays of numbers out of JSON Lines. What is left of a line, its outline, is short enough for JSON.parse.
import {
  BACKSLASH,
  CLOSE_BRACE,
  CLOSE_BRACKET,
  COLON,
  COMMA,
  MINUS,
  NEWLINE,
  NULL_BYTES,
  OPEN_BRACE,
  OPEN_BRACKET,
  QUOTE,
  SPACE,
  ZERO,
  skipSpace,
} from '../json/bytes';
import { numberIsInteger, numberValue, readNumber, skipNonFinite } from '../json/number';

// Words as little-endian integers.
const SPACED_1E999: u64 = 0x20393939653120;
const SPACED_MINUS_1E999: u64 = 0x2039393965312d20;
/** Shorter integers are exact in a float64. */
const LONG_INTEGER_BYTES: usize = 16;
/** So many digits cannot overflow 32 bits. */
const MAX_INDEX_DIGITS: usize = 9;
const UPPER_I = 0x49;

let values: usize = 0;
let outline: usize = 0;
/** The value of the last word that `readWord` read. */
let wordValue: f64 = 0;

/** How many numbers have been lifted since `begin`. */
export let valueCount: u32 = 0;
/** Where the outline of the last line ends. */
export let outlineEnd: usize = 0;
/** The deepest nesting of the last line, lifted arrays aside. */
export let depth: i32 = 0;
/** The names in the last line, counting each repeat. */
export let nameCount: i32 = 0;

/** Sets the space for the numbers (4 bytes for each byte of text) and for one outline (8 for each). */
export function begin(valuesAt: usize, outlineAt: usize): void {
  values = valuesAt;
  outline = outlineAt;
  valueCount = 0;
}

/** Reads `null`, or Python's `NaN`, `Infinity` or `-Infinity`. Returns the address after it, or 0. */
function readWord(at: usize): usize {
  const first = load<u8>(at);
  wordValue = first == MINUS ? -Infinity : first == UPPER_I ? Infinity : NaN;
  return load<u32>(at) == NULL_BYTES ? at + 4 : skipNonFinite(at);
}

/** Stores the number or word at `at`. Returns the address of what follows it, or 0. */
// @ts-expect-error: decorator
@inline function liftNumber(at: usize, to: usize): usize {
  let end = inline.always(readNumber(at));
  if (end != 0) {
    store<f64>(to, numberValue);
  } else {
    end = readWord(at);
    if (end == 0) return 0;
    store<f64>(to, wordValue);
  }
  return skipSpace(end);
}

/** Appends the array that opens at `at` to the values. Returns the address after it, or 0 unless it is all numbers. */
function liftArray(at: usize): usize {
  let to = values + ((<usize>valueCount) << 3);
  do {
    at = liftNumber(skipSpace(at + 1), to);
    if (at == 0) return 0;
    to += 8;
  } while (load<u8>(at) == COMMA);
  if (load<u8>(at) != CLOSE_BRACKET) return 0;
  valueCount = <u32>((to - values) >> 3);
  return at + 1;
}

/** Reads the name `"index":`. Returns the address of its value, or 0 for any other name. */
function readIndex(at: usize, index: u32): usize {
  if (load<u8>(at) != QUOTE) return 0;
  const start = ++at;
  let name: u32 = 0;
  for (; <u32>load<u8>(at) - ZERO <= 9 && at - start < MAX_INDEX_DIGITS; at++) name = name * 10 + load<u8>(at) - ZERO;
  const isPlain = at == start + 1 || (at > start && load<u8>(start) != ZERO);
  if (!isPlain || name != index || load<u8>(at) != QUOTE) return 0;
  at = skipSpace(at + 1);
  return load<u8>(at) == COLON ? skipSpace(at + 1) : 0;
}

/** As `liftArray`, for `{"0":0.5,"1":-1}`, which is how JSON.stringify writes a typed array. */
function liftTypedArray(at: usize): usize {
  let count: u32 = 0;
  do {
    at = readIndex(skipSpace(at + 1), count);
    if (at != 0) at = liftNumber(at, values + ((<usize>(valueCount + count++)) << 3));
    if (at == 0) return 0;
  } while (load<u8>(at) == COMMA);
  if (load<u8>(at) != CLOSE_BRACE) return 0;
  valueCount += count;
  return at + 1;
}

function write(byte: u32): void {
  store<u8>(outlineEnd++, byte);
}

function writeCount(count: u32): void {
  if (count >= 10) writeCount(count / 10);
  write(ZERO + (count % 10));
}

function copy(at: usize, end: usize): void {
  while (at < end) write(load<u8>(at++));
}

/** Copies a string, or as much of it as the line holds. It may write 16 bytes past the outline's end. */
function copyString(at: usize): usize {
  write(load<u8>(at++));
  while (true) {
    const bytes = v128.load(at);
    v128.store(outlineEnd, bytes);
    const ends = v128.or(i8x16.eq(bytes, i8x16.splat(<i8>QUOTE)), i8x16.eq(bytes, i8x16.splat(<i8>NEWLINE)));
    const plain = <usize>ctz(i8x16.bitmask(v128.or(ends, i8x16.eq(bytes, i8x16.splat(<i8>BACKSLASH)))) | 0x10000);
    at += plain;
    outlineEnd += plain;
    if (plain == 16) continue;
    const byte = load<u8>(at);
    if (byte == NEWLINE) return at;
    write(load<u8>(at++));
    if (byte == QUOTE) return at;
    if (load<u8>(at) != NEWLINE) write(load<u8>(at++));
  }
}

/** Writes `[first,end]`, the place of the array's numbers among the values. Returns 0 if it is not all numbers. */
function outlineArray(at: usize): usize {
  const first = valueCount;
  const end = load<u8>(at) == OPEN_BRACKET ? liftArray(at) : liftTypedArray(at);
  if (end == 0) return 0;
  write(OPEN_BRACKET);
  writeCount(first);
  write(COMMA);
  writeCount(valueCount);
  write(CLOSE_BRACKET);
  return end;
}

/** Copies a number, in quotes if JSON.parse might round it, and respells Python's words. Returns 0 for anything else. */
function outlineScalar(at: usize): usize {
  let end = readNumber(at);
  if (end != 0) {
    // Quotes before a colon would turn a malformed name into a good one.
    const isQuoted = numberIsInteger && end - at >= LONG_INTEGER_BYTES && load<u8>(skipSpace(end)) != COLON;
    if (isQuoted) write(QUOTE);
    copy(at, end);
    if (isQuoted) write(QUOTE);
    return end;
  }
  end = readWord(at);
  if (end == 0) return 0;
  // The spaces keep a malformed neighbour from joining the number.
  store<u64>(outlineEnd, isNaN(wordValue) ? <u64>NULL_BYTES : wordValue > 0 ? SPACED_1E999 : SPACED_MINUS_1E999);
  outlineEnd += isNaN(wordValue) ? 4 : wordValue > 0 ? 7 : 8;
  return end;
}

/** Outlines the line at `at`, and returns the address after its newline. The outline is valid JSON only if the line is. */
export function outlineLine(at: usize): usize {
  outlineEnd = outline;
  depth = 0;
  nameCount = 0;
  let open = 0;
  for (let byte = load<u8>(at); byte != NEWLINE; byte = load<u8>(at)) {
    let next: usize = 0;
    if (byte == QUOTE) next = copyString(at);
    else if (byte == OPEN_BRACKET || byte == OPEN_BRACE) next = outlineArray(at);
    else if (byte == COMMA || byte == SPACE) next = 0;
    else if (byte == CLOSE_BRACE || byte == CLOSE_BRACKET) open--;
    else if (byte == COLON) nameCount++;
    else next = outlineScalar(at);
    if (next != 0) {
      at = next;
      continue;
    }
    if (byte == OPEN_BRACE || byte == OPEN_BRACKET) depth = max(depth, ++open);
    // Digits that are not a number would be tried again from each of their places.
    do write(load<u8>(at++));
    while (<u32>byte - ZERO <= 9 && <u32>load<u8>(at) - ZERO <= 9);
  }
  return at + 1;
}
