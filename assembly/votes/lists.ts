// Reads JSON arrays of small whole numbers, quoted or not, which are nearly all the bytes of a log of aggregates.
import { CLOSE_BRACKET, COMMA, NEWLINE, QUOTE, skipSpace } from '../json/bytes';

const ZEROS: u64 = 0x3030303030303030;
/** `","` as a little-endian integer. */
const SEPARATOR: u32 = 0x222c22;

let nextList: usize = 0;
let limit: u32 = 0;
let largest: u32 = 0;

/** The lists since `setLists`. Each is stored as its length and then its numbers. */
export let listCount: u32 = 0;
/** The line breaks inside the last list. */
export let listNewlines: u32 = 0;

/** Lists go to `at`, which needs three bytes for each byte of text. Their numbers must be below `indexLimit`. */
export function setLists(at: usize, indexLimit: u32): void {
  nextList = at;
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

/**
 * Reads quoted numbers two at a time for as long as each is followed by `","` and has one to eight digits, which is how
 * nodes write them. `at` is at an opening quote, as is the result. The numbers go to `nextList`.
 */
// @ts-expect-error: decorator
@inline function readCompact(at: usize): usize {
  let out = nextList;
  let largestPair = i32x4.splat(0);
  const quotes = i8x16.splat(<i8>QUOTE);
  while (true) {
    const first = v128.load(at);
    const second = v128.load(at, 16);
    let marks = i8x16.bitmask(i8x16.eq(first, quotes)) | (i8x16.bitmask(i8x16.eq(second, quotes)) << 16);
    marks &= marks - 1;
    const closeA = <usize>ctz(marks);
    marks &= marks - 1;
    marks &= marks - 1;
    const closeB = <usize>ctz(marks);
    const lengthA = closeA - 1;
    const lengthB = closeB - closeA - 3;
    if (((lengthA - 1) | (lengthB - 1)) >= 8) break;
    if (((load<u32>(at + closeA) ^ SEPARATOR) | (load<u32>(at + closeB) ^ SEPARATOR)) & 0xffffff) break;
    const a = (load<u64>(at, 1) ^ ZEROS) << (64 - 8 * lengthA);
    const b = (load<u64>(at + closeA, 3) ^ ZEROS) << (64 - 8 * lengthB);
    const digits = i64x2.replace_lane(i64x2.splat(a), 1, b);
    if (v128.any_true(i8x16.sub_sat_u(digits, i8x16.splat(9)))) break;
    const pairs = i16x8.shr_u(i16x8.mul(digits, i16x8.splat(2561)), 8);
    const fours = i32x4.dot_i16x8_s(pairs, i32x4.splat(0x00010064));
    const values = i32x4.dot_i16x8_s(i16x8.narrow_i32x4_u(fours, fours), i32x4.splat(0x00012710));
    v128.store64_lane(out, values, 0);
    largestPair = i32x4.max_u(largestPair, values);
    out += 8;
    at += closeB + 2;
  }
  nextList = out;
  largest = max(largest, max<u32>(i32x4.extract_lane(largestPair, 0), i32x4.extract_lane(largestPair, 1)));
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
  listCount++;
  return end;
}
