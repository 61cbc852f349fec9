// Reads JSON arrays of small whole numbers, quoted or not, which are nearly all the bytes of a log of aggregates.
import { CLOSE_BRACKET, COMMA, NEWLINE, QUOTE, skipSpace } from '../json/bytes';
import { largestLane } from './sweep';

const ZEROS: u64 = 0x3030303030303030;
/** `","` as a little-endian integer. */
const SEPARATOR: u32 = 0x222c22;

export let nextList: usize = 0;
let limit: u32 = 0;
let largest: u32 = 0;

/**
 * The lists since `setLists`. Each is stored as its length and then its numbers, which start at a multiple of eight
 * bytes: V8 copies shared memory byte by byte otherwise.
 */
export let listCount: u32 = 0;
/** The line breaks inside the last list. */
export let listNewlines: u32 = 0;

/** Lists go to `at`, which needs three bytes for each byte of text. Their numbers must be below `indexLimit`. */
export function setLists(at: usize, indexLimit: u32): void {
  nextList = at | 4;
  listCount = 0;
  limit = indexLimit;
}

/** Eight times the number of leading bytes of `digits` that are below ten. */
// @ts-expect-error: decorator
@inline function digitBits(digits: u64): u64 {
  return ctz(((digits + 0x7676767676767676) | digits) & 0x8080808080808080) & ~7;
}

/** The value of eight decimal digits, one in each byte, the first lowest. */
// @ts-expect-error: decorator
@inline function valueOf(digits: u64): u32 {
  digits = ((digits * 2561) >> 8) & 0x00ff00ff00ff00ff;
  digits = ((digits * 6553601) >> 16) & 0x0000ffff0000ffff;
  return <u32>((digits * 42949672960001) >> 32);
}

function skipBlank(at: usize): usize {
  for (at = skipSpace(at); load<u8>(at) == NEWLINE; at = skipSpace(at + 1)) listNewlines++;
  return at;
}

// @ts-expect-error: decorator
@inline function commasAt(at: usize): u64 {
  return i8x16.bitmask(i8x16.eq(v128.load(at), i8x16.splat(<i8>COMMA)));
}

/** The digits of the quoted number between two commas, as the last of eight. */
// @ts-expect-error: decorator
@inline function digitsBetween(before: usize, after: usize): u64 {
  return (load<u64>(before, 2) ^ ZEROS) << (88 - 8 * (after - before));
}

/** Two numbers of eight digits, as four of four. */
// @ts-expect-error: decorator
@inline function foursOf(digits: v128): v128 {
  return i32x4.dot_i16x8_s(i16x8.shr_u(i16x8.mul(digits, i16x8.splat(2561)), 8), i32x4.splat(0x00010064));
}

/**
 * Reads quoted numbers four at a time for as long as each has one to eight digits and is followed by `","`, which is
 * how nodes write them. `at` is at an opening quote, as is the result.
 */
// @ts-expect-error: decorator
@inline function readCompact(at: usize): usize {
  let out = nextList;
  let most = i32x4.splat(0);
  while (true) {
    let commas = commasAt(at) | (commasAt(at + 16) << 16) | (commasAt(at + 32) << 32);
    const a = at + <usize>ctz(commas);
    const b = at + <usize>ctz((commas &= commas - 1));
    const c = at + <usize>ctz((commas &= commas - 1));
    const d = at + <usize>ctz(commas & (commas - 1));
    if (((a - at - 3) | (b - a - 4) | (c - b - 4) | (d - c - 4)) >= 8) break;
    const wrong = (load<u32>(a - 1) ^ SEPARATOR) | (load<u32>(b - 1) ^ SEPARATOR);
    if ((wrong | (load<u32>(c - 1) ^ SEPARATOR) | (load<u32>(d - 1) ^ SEPARATOR)) & 0xffffff) break;
    const low = i64x2.replace_lane(i64x2.splat(digitsBetween(at - 1, a)), 1, digitsBetween(a, b));
    const high = i64x2.replace_lane(i64x2.splat(digitsBetween(b, c)), 1, digitsBetween(c, d));
    if (v128.any_true(i8x16.sub_sat_u(i8x16.max_u(low, high), i8x16.splat(9)))) break;
    const values = i32x4.dot_i16x8_s(i16x8.narrow_i32x4_u(foursOf(low), foursOf(high)), i32x4.splat(0x00012710));
    v128.store(out, values);
    most = i32x4.max_u(most, values);
    out += 16;
    at = d + 1;
  }
  nextList = out;
  largest = max(largest, largestLane(most));
  return at;
}

/** Returns the address after the closing bracket, or 0 unless the array that opens at `at` holds only numbers. */
function readNumbers(at: usize): usize {
  do {
    at = skipBlank(at + 1);
    const isQuoted = load<u8>(at) == QUOTE;
    if (isQuoted) at = readCompact(at) + 1;
    const digits = load<u64>(at) ^ ZEROS;
    const bits = digitBits(digits);
    if (bits == 0) return 0;
    at += <usize>(bits >> 3);
    if (isQuoted && load<u8>(at++) != QUOTE) return 0;
    const value = valueOf(digits << (64 - bits));
    store<u32>(nextList, value);
    nextList += 4;
    largest = max(largest, value);
    at = skipBlank(at);
  } while (load<u8>(at) == COMMA);
  return load<u8>(at) == CLOSE_BRACKET ? at + 1 : 0;
}

/** Stores the array that opens at `at`. Returns the address after it, or 0 if it is anything but a list of indices. */
export function liftList(at: usize): usize {
  const start = nextList;
  largest = listNewlines = 0;
  nextList += 4;
  const end = readNumbers(at);
  if (end == 0 || largest >= limit) {
    nextList = start;
    return 0;
  }
  store<u32>(start, <u32>((nextList - start) / 4 - 1));
  nextList |= 4;
  listCount++;
  return end;
}
