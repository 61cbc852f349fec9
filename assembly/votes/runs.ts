// Reads a run of objects of one shape without the host, which then needs no JSON.parse for each.
import { COMMA, NEWLINE, OPEN_BRACE, skipSpace } from '../json/bytes';
import { nextList } from './lists';
import { COMPLETE, outline, summary } from './outline';

// In a shape, these bytes stand for a value and any other for itself. A zero ends it.
/** The number of a list, inside its brackets. Gives the list's address. */
const LIST = 1;
/** One to nine digits, without a leading zero. Gives their value. */
const NUMBER = 2;
/** 64 lower-case hex digits. Gives their address, or that of the same digits in the object before. */
const HASH = 3;
/** Any number of lower-case hex digits. Gives their address. */
const HEX = 4;

/** Where the last run stopped, its line breaks, and the end of its lists. */
export const runSummary = memory.data(12, 4);

// @ts-expect-error: decorator
@inline function hexDigits(at: usize): usize {
  let end = at;
  while (true) {
    const bytes = v128.load(end);
    const digits = i8x16.lt_u(i8x16.sub(bytes, i8x16.splat(0x30)), i8x16.splat(10));
    const letters = i8x16.lt_u(i8x16.sub(bytes, i8x16.splat(0x61)), i8x16.splat(6));
    const others = i8x16.bitmask(v128.or(digits, letters)) ^ 0xffff;
    if (others != 0) return end + ctz(others) - at;
    end += 16;
  }
}

// @ts-expect-error: decorator
@inline function isSameHash(a: usize, b: usize): bool {
  let difference = v128.xor(v128.load(a), v128.load(b));
  for (let at = 16; at < 64; at += 16) difference = v128.or(difference, v128.xor(v128.load(a + at), v128.load(b + at)));
  return !v128.any_true(difference);
}

/** Writes the values of an outline to `record`. `before` is the record before, or 0. */
function matches(shape: usize, at: usize, list: usize, record: usize, before: usize): bool {
  let word: usize = 4;
  while (true) {
    const wanted = v128.load(shape);
    const literal = ctz(i8x16.bitmask(i8x16.le_u(wanted, i8x16.splat(<i8>HEX))) | 0x10000);
    if (ctz(~i8x16.bitmask(i8x16.eq(wanted, v128.load(at)))) < literal) return false;
    at += literal;
    shape += literal;
    if (literal == 16) continue;
    const part = <i32>load<u8>(shape++);
    if (part == 0) return true;
    const start = at;
    let value = <u32>at;
    if (part == LIST) {
      if (nextList == list) return false;
      while (<u32>(load<u8>(at) - 0x30) < 10) at++;
      value = <u32>list;
    } else if (part == NUMBER) {
      for (value = 0; <u32>(load<u8>(at) - 0x30) < 10; at++) value = 10 * value + load<u8>(at) - 0x30;
      if (at - start - 1 >= 9 || (at - start > 1 && load<u8>(start) == 0x30)) return false;
    } else {
      at += hexDigits(at);
      if (part == HASH && at - start != 64) return false;
      if (part == HASH && before != 0 && isSameHash(start, load<u32>(before + word))) value = load<u32>(before + word);
    }
    store<u32>(record + word, value);
    word += 4;
  }
}

/**
 * Reads objects from `at` for as long as each starts before `limit`, has the shape and one list of at most `maxList`,
 * and is followed by another: after a comma if `inArray`. Each gives a record of its line and its values. Their
 * outlines stay at `to`, one after another. Returns the number of records.
 */
export function readRun(
  at: usize,
  limit: usize,
  inArray: bool,
  shape: usize,
  maxList: u32,
  to: usize,
  records: usize,
  recordBytes: usize,
): u32 {
  let count: u32 = 0;
  let lines: u32 = 0;
  let listsEnd = nextList;
  for (let record = records; at < limit; record += recordBytes, count++) {
    if (outline(at, to, 0, 4, false) != COMPLETE) break;
    if (!matches(shape, to, listsEnd, record, count > 0 ? record - recordBytes : 0)) break;
    let next = <usize>load<u32>(summary);
    let newlines = load<u32>(summary, 12);
    let commas = 0;
    for (next = skipSpace(next); load<u8>(next) == NEWLINE || load<u8>(next) == COMMA; next = skipSpace(next + 1)) {
      if (load<u8>(next) == COMMA) commas++;
      else newlines++;
    }
    if (commas != <i32>inArray || load<u8>(next) != OPEN_BRACE || load<u32>(listsEnd) > maxList) break;
    store<u32>(record, lines);
    lines += newlines;
    at = next;
    to = load<u32>(summary, 4);
    listsEnd = nextList;
  }
  store<u32>(runSummary, <u32>at);
  store<u32>(runSummary, lines, 4);
  store<u32>(runSummary, <u32>listsEnd, 8);
  return count;
}
