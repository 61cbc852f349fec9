// Copies one JSON value without its white space and with the n-th list of indices replaced by `[n]`. What is left, the
// outline, is short enough for JSON.parse, which does the remaining checks.
import {
  BACKSLASH,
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
import { startsEventData } from './boundary';
import { liftList, listCount, listNewlines } from './lists';

export const COMPLETE = 0;
const OPENS_ARRAY = 1;
const BROKEN = 2;
const TOO_DEEP = 3;

/** `"data":` as a little-endian integer. */
const DATA_NAME: u64 = 0x3a226174616422;

let out: usize = 0;
let newlines: u32 = 0;
let names: u32 = 0;
let containers: u32 = 0;

/**
 * Six words about the last outline: the address of the byte after it (or of the one that cannot be read), its own end,
 * and its lists, line breaks, names (counting each repeat) and containers.
 */
export const summary = memory.data(24, 4);

// @ts-expect-error: decorator
@inline function isBlank(byte: i32): bool {
  return byte == SPACE || byte == NEWLINE || byte == TAB || byte == RETURN;
}

// @ts-expect-error: decorator
@inline function isBare(byte: i32): bool {
  return <u32>((byte | 0x20) - 0x61) < 26 || <u32>(byte - 0x2d) < 13 || byte == 0x2b;
}

/** Returns the address of the closing quote, or of a control character before it. */
// @ts-expect-error: decorator
@inline function copyString(at: usize): usize {
  let to = out;
  store<u8>(to++, QUOTE);
  at++;
  while (true) {
    const bytes = v128.load(at);
    v128.store(to, bytes);
    const special = v128.or(i8x16.eq(bytes, i8x16.splat(<i8>QUOTE)), i8x16.eq(bytes, i8x16.splat(<i8>BACKSLASH)));
    const marks = i8x16.bitmask(v128.or(special, i8x16.lt_u(bytes, i8x16.splat(<i8>SPACE))));
    if (marks == 0) {
      at += 16;
      to += 16;
      continue;
    }
    at += ctz(marks);
    to += ctz(marks);
    if (load<u8>(at) != BACKSLASH) break;
    if (<i32>load<u8>(++at) < SPACE) break;
    store<u8>(to + 1, load<u8>(at++));
    to += 2;
  }
  out = to + 1;
  return at;
}

function writeListNumber(list: u32): void {
  store<u8>(out++, OPEN_BRACKET);
  for (let rest = list; rest >= 10; rest /= 10) out++;
  let digitAt = out++;
  do store<u8>(digitAt--, 0x30 + (list % 10));
  while ((list /= 10) > 0);
  store<u8>(out++, CLOSE_BRACKET);
}

/** Whether the array at `at` holds objects and is the document itself or its member `data`. */
function isDocumentArray(at: usize, depth: i32): bool {
  if (depth > 1 || (depth == 1 && load<u64>(out - 8) >> 8 != DATA_NAME)) return false;
  while (isBlank(load<u8>(++at)));
  return load<u8>(at) == OPEN_BRACE;
}

function stop(at: usize, status: i32): i32 {
  store<u32>(summary, <u32>at);
  store<u32>(summary, <u32>out, 4);
  store<u32>(summary, listCount, 8);
  store<u32>(summary, newlines, 12);
  store<u32>(summary, names, 16);
  store<u32>(summary, containers, 20);
  return status;
}

/**
 * Outlines the object or array at `at` into `to`, which needs four bytes for each byte of text. The text ends in a zero
 * byte. `depth` is 1 to go on inside an object. With `splits`, it stops inside the bracket of a document's array, whose
 * elements the caller then outlines one by one.
 */
export function outline(at: usize, to: usize, depth: i32, maxDepth: i32, splits: bool): i32 {
  out = to;
  newlines = names = containers = 0;
  let expectsValue = depth == 0;
  while (true) {
    const byte = <i32>load<u8>(at);
    if (byte == QUOTE) {
      at = copyString(at);
      // A letter after the quote shows that it opens a name: the string was cut, and another document follows.
      if (load<u8>(at) != QUOTE || isBare(load<u8>(++at))) return stop(at, BROKEN);
      expectsValue = false;
    } else if (byte == COLON || byte == COMMA) {
      names += u32(byte == COLON);
      store<u8>(out++, load<u8>(at++));
      expectsValue = true;
    } else if (byte == CLOSE_BRACE || byte == CLOSE_BRACKET) {
      store<u8>(out++, load<u8>(at++));
      if (--depth == 0) return stop(at, COMPLETE);
      expectsValue = false;
    } else if (isBlank(byte)) {
      at++;
      if (byte != NEWLINE) continue;
      newlines++;
      // A server-sent event may spread its value over several lines.
      if (startsEventData(at)) at += 5;
    } else if (!expectsValue) {
      return stop(at, BROKEN);
    } else if (byte == OPEN_BRACE || byte == OPEN_BRACKET) {
      containers++;
      if (byte == OPEN_BRACKET) {
        const end = depth > 0 ? liftList(at) : 0;
        if (end != 0) {
          writeListNumber(listCount - 1);
          newlines += listNewlines;
          at = end;
          expectsValue = false;
          continue;
        }
        if (splits && isDocumentArray(at, depth)) return stop(at + 1, OPENS_ARRAY);
      }
      if (++depth > maxDepth) return stop(at, TOO_DEEP);
      store<u8>(out++, load<u8>(at++));
      expectsValue = byte == OPEN_BRACKET;
    } else {
      if (!isBare(byte)) return stop(at, BROKEN);
      while (isBare(load<u8>(at))) store<u8>(out++, load<u8>(at++));
      // The next event has begun, so the value was cut.
      if (load<u8>(at) == COLON) return stop(at, BROKEN);
      expectsValue = false;
    }
  }
}
