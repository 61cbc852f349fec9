import { LOWER_E, MINUS, PLUS, POINT, ZERO } from './bytes';

const LOWER_CASE_BIT = 0x20;
const NAN_BYTES: u32 = 0x4e614e;
const INFINITY_BYTES: u64 = 0x7974696e69666e49;

/** As many digits as always fit in 64 bits. */
const MAX_DIGITS = 19;
/** With up to 19 digits, these powers of ten give neither a subnormal number nor an overflow. */
const MIN_POWER = -307;
const MAX_POWER = 288;
/** `scale` underestimates its product by less than this many units of the last bit. */
const PRODUCT_SLACK: u64 = 5;

// prettier-ignore
const POWERS_OF_TEN = memory.data<u64>([
  1, 10, 100, 1000, 10000, 100000, 1000000, 10000000, 100000000, 1000000000, 10000000000, 100000000000,
  1000000000000, 10000000000000, 100000000000000, 1000000000000000, 10000000000000000, 100000000000000000,
  1000000000000000000,
]);
/** The leading 64 bits of each power of five, rounded down. Filled on first use. */
const POWERS_OF_FIVE = memory.data((MAX_POWER - MIN_POWER + 1) * 8, 8);

// V8 builds a vector constant anew at each use, in three instructions. Loading it takes one.
const ZEROS = memory.data<u32>([0x30303030, 0x30303030, 0x30303030, 0x30303030], 16);
const NINES = memory.data<u32>([0x09090909, 0x09090909, 0x09090909, 0x09090909], 16);
const TEN_AND_ONE = memory.data<u32>([0x0a010a01, 0x0a010a01, 0x0a010a01, 0x0a010a01], 16);
const HUNDRED_AND_ONE = memory.data<u16>([100, 1, 100, 1, 100, 1, 100, 1], 16);
const TEN_THOUSAND_AND_ONE = memory.data<u16>([10000, 1, 10000, 1, 10000, 1, 10000, 1], 16);
/** The 32 bytes from offset n keep the digit in each of the last n bytes, and clear the others. */
const LAST_DIGITS = memory.data<u32>([
  0, 0, 0, 0, 0, 0, 0, 0, 0x0f0f0f0f, 0x0f0f0f0f, 0x0f0f0f0f, 0x0f0f0f0f, 0x0f0f0f0f, 0x0f0f0f0f, 0x0f0f0f0f,
  0x0f0f0f0f,
]);

/** The value of the number last read, as JavaScript's `Number` gives it. */
export let numberValue: f64 = 0;
/** Whether the number last read has neither a fraction nor an exponent. */
export let numberIsInteger: bool = false;

// @ts-expect-error: decorator
@external('host', 'parseNumber') declare function parseNumber(start: usize, end: usize): f64;

// @ts-expect-error: decorator
@inline function digitAt(at: usize): u32 {
  return <u32>load<u8>(at) - ZERO;
}

// @ts-expect-error: decorator
@inline function powerOfTen(power: i32): u64 {
  return load<u64>(POWERS_OF_TEN + ((<usize>power) << 3));
}

/** Steps from 5^0 to one end of the table, carrying 120 bits so that rounding never reaches the 64 that are kept. */
function fillPowersOfFive(step: i32): void {
  const limb: u64 = (1 << 60) - 1;
  let high: u64 = 1 << 59;
  let low: u64 = 0;
  for (let power = 0; power >= MIN_POWER && power <= MAX_POWER; power += step) {
    store<u64>(POWERS_OF_FIVE + ((<usize>(power - MIN_POWER)) << 3), (high << 4) | (low >> 56));
    const factor: u64 = step > 0 ? 5 : 8;
    high = high * factor + ((low * factor) >> 60);
    low = (low * factor) & limb;
    if (step < 0) {
      low = (((high % 5) << 60) | low) / 5;
      high /= 5;
    }
    for (; high > limb; high >>= 1) low = ((high & 1) << 59) | (low >> 1);
  }
}

/** `digits` × 10^`power`, correctly rounded, or NaN where 64 bits cannot decide (the method of Eisel and Lemire). */
// @ts-expect-error: decorator
@inline function scale(digits: u64, power: i32): f64 {
  if (power < MIN_POWER || power > MAX_POWER) return NaN;
  if (load<u64>(POWERS_OF_FIVE) == 0) {
    fillPowersOfFive(1);
    fillPowersOfFive(-1);
  }
  const five = load<u64>(POWERS_OF_FIVE + ((<usize>(power - MIN_POWER)) << 3));
  const shift = clz(digits);
  const left = digits << shift;
  const product = (left >> 32) * (five >> 32) + (((left >> 32) * <u32>five) >> 32) + (((five >> 32) * <u32>left) >> 32);
  const spareBits = 10 + (product >> 63);
  const half: u64 = 1 << (spareBits - 1);
  if (half - (product & (half * 2 - 1)) < PRODUCT_SLACK) return NaN;
  const significand = (product >> spareBits) + ((product >> (spareBits - 1)) & 1);
  // 217706 / 2^16 is log2(10). The significand's leading bit adds one to the exponent, or two after rounding up.
  const exponent = <u64>(((217706 * power) >> 16) + 1075) + spareBits - shift;
  return reinterpret<f64>((exponent << 52) + significand);
}

/** A bit for each of the 16 bytes at `at` that is not a digit. */
// @ts-expect-error: decorator
@inline function nonDigits(at: usize): i32 {
  return ~i8x16.bitmask(i8x16.le_u(i8x16.sub(v128.load(at), v128.load(ZEROS)), v128.load(NINES))) & 0xffff;
}

/** The 16 bytes at `at`, under the mask at `mask`, as four numbers of four digits. */
// @ts-expect-error: decorator
@inline function digitQuads(at: usize, mask: usize): v128 {
  const digits = v128.and(v128.load(at), v128.load(mask));
  const pairs = i16x8.shr_u(i16x8.mul(digits, v128.load(TEN_AND_ONE)), 8);
  return i32x4.dot_i16x8_s(pairs, v128.load(HUNDRED_AND_ONE));
}

/** The value of the `count` digits that end at `end`, for up to 32 digits; all ones if it needs more than 19. */
// @ts-expect-error: decorator
@inline function digitsBefore(end: usize, count: i32): u64 {
  const mask = LAST_DIGITS + count;
  const quads = i16x8.narrow_i32x4_s(digitQuads(end - 32, mask), digitQuads(end - 16, mask + 16));
  const eights = i32x4.dot_i16x8_s(quads, v128.load(TEN_THOUSAND_AND_ONE));
  const high = <u64>i64x2.extract_lane(eights, 0);
  const low = <u64>i64x2.extract_lane(eights, 1);
  if (rotr<u64>(high, 32) >= 1000) return u64.MAX_VALUE;
  return (high >> 32) * 10000000000000000 + <u64>(<u32>low) * 100000000 + (low >> 32);
}

/**
 * Reads the JSON number at `at` into `numberValue` and `numberIsInteger`. Returns the address after it, or 0 if it is
 * malformed. The text must end in a newline, and the 32 bytes on either side of it must be readable.
 */
export function readNumber(at: usize): usize {
  const start = at;
  const signs: usize = load<u8>(at) == MINUS ? 1 : 0;
  at += signs;
  let digits = <u64>digitAt(at++);
  if (digits > 9) return 0;
  for (; digitAt(at) <= 9; at++) digits = digits * 10 + digitAt(at);
  const wholeEnd = at;
  const wholeCount = <i32>(at - start - signs);
  if (wholeCount > 1 && digitAt(start + signs) == 0) return 0;
  let fits = wholeCount <= MAX_DIGITS;
  let power = 0;

  if (load<u8>(at) == POINT) {
    const count = ctz(nonDigits(at + 1) | (nonDigits(at + 17) << 16));
    if (count == 0) return 0;
    at += 1 + count;
    const fraction = digitsBefore(at, count);
    fits = fits && count < 32 && fraction != u64.MAX_VALUE && (wholeCount + count <= MAX_DIGITS || digits == 0);
    digits = digits * powerOfTen(min(count, MAX_DIGITS - 1)) + fraction;
    power = -count;
    if (!fits) while (digitAt(at) <= 9) at++;
  }

  if ((load<u8>(at) | LOWER_CASE_BIT) == LOWER_E) {
    const sign = load<u8>(++at);
    if (sign == MINUS || sign == PLUS) at++;
    if (digitAt(at) > 9) return 0;
    let exponent = 0;
    for (; digitAt(at) <= 9; at++) exponent = min(exponent * 10 + <i32>digitAt(at), 9999);
    power += sign == MINUS ? -exponent : exponent;
  }

  let value: f64;
  if (!fits) value = NaN;
  else if (power == 0 || digits == 0) value = <f64>digits;
  // Both operands are exact, so one division rounds correctly. Longer numbers all take one branch, which predicts well.
  else if (digits < 10000000000000 && <u32>-power < <u32>MAX_DIGITS)
    value = <f64>(<i64>digits) / <f64>(<i64>powerOfTen(-power));
  else value = scale(digits, power);

  numberValue = isNaN(value)
    ? parseNumber(start, at)
    : reinterpret<f64>(reinterpret<u64>(value) | ((<u64>signs) << 63));
  numberIsInteger = at == wholeEnd;
  return at;
}

/** Passes over NaN, Infinity or -Infinity, which loggers write for the numbers that JSON lacks. Otherwise gives 0. */
export function skipNonFinite(at: usize): usize {
  if ((load<u32>(at) & 0xffffff) == NAN_BYTES) return at + 3;
  at += usize(load<u8>(at) == MINUS);
  return load<u64>(at) == INFINITY_BYTES ? at + 8 : 0;
}
