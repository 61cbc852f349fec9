// Finds the objects in a stream of JSON: one after another, or as the elements of arrays. It follows strings and
// brackets only; whoever reads an object checks the rest. It can stop at the end of any piece and go on from there.
import {
  BACKSLASH,
  BYTE_ORDER_MARK,
  CLOSE_BRACE,
  CLOSE_BRACKET,
  COLON,
  COMMA,
  NEWLINE,
  OPEN_BRACE,
  OPEN_BRACKET,
  QUOTE,
  RETURN,
  SPACE,
  TAB,
} from '../json/bytes';
import { copyOnOneLine } from '../json/one-line';
import { addLine, isBatchFull, outputEnd } from './batch';

export const enum Stop {
  /** The batch is full, or `cursor` is past the place before which objects were to start. */
  Paused,
  /** All that can be judged without more bytes has been. */
  Starved,
  /** `cursor` is at something that is no object. */
  Stray,
  /** The object at `objectStart` cannot go on as it does at `cursor`. */
  Damaged,
}

const BLOCK_BYTES: usize = 64;
/** Deeper brackets are only counted. No reader accepts so many. */
const TRACKED_DEPTH: u32 = 1024;
const OPENERS = memory.data(TRACKED_DEPTH);

export let cursor: usize = 0;
export let line: u32 = 0;
export let openArrays: u32 = 0;
/** Zero between objects. */
export let objectStart: usize = 0;
export let objectLine: u32 = 0;

/** Whether an unindented line that opens an object and goes on is always a record, and never part of another. */
let linesAreRecords: bool = false;
let isDamaged = false;
let depth: u32 = 0;
let inString: u64 = 0;
let isEscaped: u64 = 0;

export function startObjects(atLine: u32, arrays: u32, recordLines: bool): void {
  line = atLine;
  openArrays = arrays;
  linesAreRecords = recordLines;
}

/**
 * Adds the objects that start from `at` up to `stop` to the batch. It reads up to a block short of `end`, so the last
 * bytes of a file need a block of spaces after them.
 */
export function findObjects(at: usize, stop: usize, end: usize): Stop {
  objectStart = 0;
  for (cursor = at; skipSeparators(end); objectStart = 0) {
    if (cursor >= stop || isBatchFull()) return Stop.Paused;
    if (load<u8>(cursor) != OPEN_BRACE) return Stop.Stray;
    objectLine = line;
    depth = 0;
    inString = isEscaped = 0;
    const result = continueObject(cursor, end);
    if (result != Stop.Paused) return result;
    addLine(copyOnOneLine(objectStart, cursor - objectStart, outputEnd), objectStart, objectLine);
  }
  return Stop.Starved;
}

/** Follows the open object through the bytes from `at`. It pauses where the object closes. */
export function continueObject(at: usize, end: usize): Stop {
  cursor = objectStart = at;
  return readToClose(end) ? Stop.Paused : isDamaged ? Stop.Damaged : Stop.Starved;
}

function skipSeparators(end: usize): bool {
  for (; cursor + BLOCK_BYTES <= end; cursor++) {
    const byte = <i32>load<u8>(cursor);
    if (byte == NEWLINE) line++;
    else if (byte == OPEN_BRACKET) openArrays++;
    else if (byte == CLOSE_BRACKET && openArrays) openArrays--;
    else if ((load<u32>(cursor) & 0xffffff) == BYTE_ORDER_MARK) cursor += 2;
    else if (byte != COMMA && byte != SPACE && byte != TAB && byte != RETURN && byte != 0) return true;
  }
  return false;
}

function readToClose(end: usize): bool {
  isDamaged = false;
  let at = cursor;
  for (; at + BLOCK_BYTES <= end; at += BLOCK_BYTES) {
    const a = v128.load(at);
    const b = v128.load(at, 16);
    const c = v128.load(at, 32);
    const d = v128.load(at, 48);
    const strings = stringBits(bitsEqual(a, b, c, d, QUOTE), bitsEqual(a, b, c, d, BACKSLASH));
    const newlines = bitsEqual(a, b, c, d, NEWLINE);
    const brackets = bitsOf(isBracket(a), isBracket(b), isBracket(c), isBracket(d));
    for (let marks = (brackets & ~strings) | (newlines & strings); marks; marks &= marks - 1) {
      const mark = at + <usize>ctz(marks);
      isDamaged = !follow(mark);
      if (isDamaged || !depth) {
        const before = (marks & -marks) - 1;
        line += <u32>popcnt(newlines & before);
        cursor = mark + usize(!isDamaged);
        return !isDamaged;
      }
    }
    line += <u32>popcnt(newlines);
  }
  cursor = at;
  return false;
}

/** Follows a bracket. False if JSON allows none such there, and for a newline, which is passed only inside a string. */
// @ts-expect-error: decorator
@inline function follow(at: usize): bool {
  const byte = <i32>load<u8>(at);
  const opener = depth - 1 < TRACKED_DEPTH ? <i32>load<u8>(OPENERS + depth - 1) : 0;
  if (byte == CLOSE_BRACE || byte == CLOSE_BRACKET) {
    depth--;
    return !opener || byte == opener + 2;
  }
  if (byte == NEWLINE || (opener && !mayOpen(at, opener))) return false;
  if (depth < TRACKED_DEPTH) store<u8>(OPENERS + depth, byte);
  depth++;
  return true;
}

/** This is what keeps a torn record from swallowing the ones after it. */
function mayOpen(at: usize, opener: i32): bool {
  if (linesAreRecords && load<u16>(at - 1) == (NEWLINE | (OPEN_BRACE << 8)) && load<u8>(at, 1) > <u8>RETURN)
    return false;
  do if (--at < objectStart) return true;
  while (<i32>load<u8>(at) <= SPACE);
  const before = <i32>load<u8>(at);
  return opener == OPEN_BRACE ? before == COLON : before == COMMA || before == OPEN_BRACKET;
}

/** A bit for each byte of a block that lies in a string. */
// @ts-expect-error: decorator
@inline function stringBits(quotes: u64, backslashes: u64): u64 {
  let escaped = isEscaped;
  isEscaped = 0;
  for (let rest = backslashes & ~escaped; rest;) {
    const backslash = rest & -rest;
    escaped |= backslash << 1;
    isEscaped = backslash >> 63;
    rest &= ~(backslash | (backslash << 1));
  }
  let bits = quotes & ~escaped;
  bits ^= bits << 1;
  bits ^= bits << 2;
  bits ^= bits << 4;
  bits ^= bits << 8;
  bits ^= bits << 16;
  bits ^= (bits << 32) ^ inString;
  inString = <u64>((<i64>bits) >> 63);
  return bits;
}

// @ts-expect-error: decorator
@inline function isBracket(bytes: v128): v128 {
  const curly = v128.or(bytes, i8x16.splat(0x20));
  return v128.or(i8x16.eq(curly, i8x16.splat(<i8>OPEN_BRACE)), i8x16.eq(curly, i8x16.splat(<i8>CLOSE_BRACE)));
}

// @ts-expect-error: decorator
@inline function bitsEqual(a: v128, b: v128, c: v128, d: v128, byte: i32): u64 {
  const wanted = i8x16.splat(<i8>byte);
  return bitsOf(i8x16.eq(a, wanted), i8x16.eq(b, wanted), i8x16.eq(c, wanted), i8x16.eq(d, wanted));
}

// @ts-expect-error: decorator
@inline function bitsOf(a: v128, b: v128, c: v128, d: v128): u64 {
  const low = <u32>(i8x16.bitmask(a) | (i8x16.bitmask(b) << 16));
  const high = <u32>(i8x16.bitmask(c) | (i8x16.bitmask(d) << 16));
  return (<u64>low) | ((<u64>high) << 32);
}
