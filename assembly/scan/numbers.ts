// The token of a number is its plainest spelling where that is short, which is how most numbers are written. Other
// spellings are converted to a double and spelled again.
import { LOWER_E, MINUS, POINT, ZERO } from '../json/bytes';
import { numberIsInteger, numberValue, readNumber } from '../json/number';
import { DECIMAL, FRACTION, INTEGER, MAX_INLINE_BYTES, inlineToken, retag, tagOf, tagged, textToken } from './token';

const MAX_INTEGER_LENGTH: usize = 4096;
/** From here on RFC 8785 writes a double with an exponent, so it can equal no integer literal. */
const EXPONENT_FORM: f64 = 1e21;

// Adding the first vector makes the digits the ten lowest signed bytes; the second is the highest of them.
// prettier-ignore
const DIGITS = memory.data<u64>([0x5050505050505050, 0x5050505050505050, 0x8989898989898989, 0x8989898989898989], 16);
const POWERS_OF_TEN = memory.data<f64>([1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13], 8);
const SPELLING = memory.data(64, 16);
const SPELLING_END = SPELLING + 24;

/** The digits of the integer that `readAnyNumber` last read, as RFC 8785 writes them. */
export let digitsStart: usize = 0;
export let digitsLength: usize = 0;

/** Writes JavaScript's `String(value)` and returns its length. */
// @ts-expect-error: decorator
@external('host', 'spellNumber') declare function spellNumber(value: f64, into: usize): usize;

/** Reads a number that fits in its token and has no exponent and no needless zero. Gives 0 for any other value. */
// @ts-expect-error: decorator
@inline export function readPlainNumber(at: usize, into: usize): usize {
  const bytes = v128.load(at);
  const sign: usize = load<u8>(at) == MINUS ? 1 : 0;
  const others = i8x16.bitmask(i8x16.gt_s(i8x16.add(bytes, v128.load(DIGITS)), v128.load(DIGITS, 16))) ^ (<i32>sign);
  const whole = <usize>ctz(others);
  if (whole == sign) return 0;
  let length = whole;
  let tag = INTEGER;
  if (load<u8>(at + whole) == POINT) {
    length = <usize>ctz(others & (others - 1));
    tag = DECIMAL;
    if (<i32>load<u8>(at + length - 1) <= ZERO) return 0;
  }
  if (length > MAX_INLINE_BYTES) return 0;
  if ((load<u8>(at + length) | 0x20) == LOWER_E) return 0;
  // A leading zero may only be the whole number, without a sign, or all that stands before the point.
  if (load<u8>(at + sign) == ZERO) if (whole > (tag == DECIMAL ? sign + 1 : 1)) return 0;
  v128.store(into, inlineToken(bytes, length, tag));
  return at + length;
}

export function readAnyNumber(start: usize, into: usize): usize {
  const end = readNumber(start);
  if (!end || (numberIsInteger ? end - start > MAX_INTEGER_LENGTH : !isFinite(numberValue))) return 0;
  if (numberIsInteger && numberValue != 0) {
    digitsStart = start;
    digitsLength = end - start;
  } else if (trunc(numberValue) == numberValue && abs(numberValue) < EXPONENT_FORM) {
    spellInteger(numberValue);
  } else {
    v128.store(into, fractionToken(numberValue));
    return end;
  }
  const digits = textToken(digitsStart, digitsLength);
  v128.store(into, retag(digits, tagOf(digits) + INTEGER));
  return end;
}

/** Whether the integer last read is exact: a literal, or a double small enough not to have been rounded. */
export function isExactInteger(): bool {
  return numberIsInteger || abs(numberValue) <= f64.MAX_SAFE_INTEGER;
}

/** A decimal of at most 14 digits is recovered exactly by rounding, and no two of them give one double. */
// @ts-expect-error: decorator
@inline function fractionToken(value: f64): v128 {
  const size = abs(value);
  let places = <i32>MAX_INLINE_BYTES - (value < 0 ? 3 : 2);
  for (let limit: f64 = 10; size >= limit && places > 0; limit *= 10) places--;
  const scale = load<f64>(POWERS_OF_TEN + places * 8);
  const digits = nearest(size * scale);
  if (places == 0 || digits / scale != size) return tagged(reinterpret<u64>(value), FRACTION);
  const start = spellDecimal(<u64>digits, places, value < 0);
  return inlineToken(v128.load(start), SPELLING_END - start, DECIMAL);
}

/** Writes `digits` / 10^`places` so that it ends at `SPELLING_END`, and returns where it starts. */
function spellDecimal(digits: u64, places: i32, isNegative: bool): usize {
  for (; places > 0 && digits % 10 == 0; places--) digits /= 10;
  let at = SPELLING_END;
  do {
    store<u8>(--at, ZERO + <u32>(digits % 10));
    digits /= 10;
    if (--places == 0) store<u8>(--at, POINT);
  } while (digits || places >= 0);
  if (isNegative) store<u8>(--at, MINUS);
  return at;
}

function spellInteger(value: f64): void {
  const isSafe = abs(value) <= f64.MAX_SAFE_INTEGER;
  digitsStart = isSafe ? spellDecimal(<u64>abs(value), 0, value < 0) : SPELLING;
  digitsLength = isSafe ? SPELLING_END - digitsStart : spellNumber(value, SPELLING);
}
