// The escapes of JSON strings.
import { BACKSLASH, QUOTE } from './bytes';

const LOWER_U = 0x75;

/** The code point of the escape, or pair of them, at `at`. Negative if it is malformed or a lone surrogate. */
// @ts-expect-error: decorator
@inline export function escapedCharacter(at: usize): i32 {
  const code = escapedCode(at);
  if ((code & ~0x7ff) != 0xd800) return code;
  const trail = load<u8>(at, 6) == BACKSLASH ? escapedCode(at + 6) : -1;
  return code < 0xdc00 && (trail & ~0x3ff) == 0xdc00 ? 0x10000 + ((code & 0x3ff) << 10) + (trail & 0x3ff) : -1;
}

// @ts-expect-error: decorator
@inline export function escapeLength(at: usize, code: i32): usize {
  return load<u8>(at, 1) != LOWER_U ? 2 : code < 0x10000 ? 6 : 12;
}

/** The UTF-16 unit that the escape at `at` stands for, or a negative number. */
// @ts-expect-error: decorator
@inline export function escapedCode(at: usize): i32 {
  const letter = <i32>load<u8>(at, 1);
  if (letter == LOWER_U) {
    return (hexDigit(at + 2) << 12) | (hexDigit(at + 3) << 8) | (hexDigit(at + 4) << 4) | hexDigit(at + 5);
  }
  if (letter == QUOTE || letter == BACKSLASH || letter == 0x2f) return letter;
  if (letter == 0x6e) return 0x0a; // n
  if (letter == 0x74) return 0x09; // t
  if (letter == 0x72) return 0x0d; // r
  if (letter == 0x62) return 0x08; // b
  return letter == 0x66 ? 0x0c : -1; // f
}

// @ts-expect-error: decorator
@inline function hexDigit(at: usize): i32 {
  const digit = <u32>load<u8>(at) - 0x30;
  const letter = ((<u32>load<u8>(at)) | 0x20) - 0x61;
  return select<i32>(digit, select<i32>(letter + 10, -1, letter < 6), digit < 10);
}

// @ts-expect-error: decorator
@inline export function writeUtf8(code: i32, into: usize): usize {
  if (code < 0x80) {
    store<u8>(into, code);
    return into + 1;
  }
  const last = code & 0x3f;
  if (code < 0x800) {
    store<u16>(into, 0x80c0 | (code >> 6) | (last << 8));
    return into + 2;
  }
  const lastTwo = ((code >> 6) & 0x3f) | (last << 8);
  if (code < 0x10000) {
    store<u32>(into, 0x8080e0 | (code >> 12) | (lastTwo << 8));
    return into + 3;
  }
  store<u32>(into, 0x808080f0 | (code >> 18) | (((code >> 12) & 0x3f) << 8) | (lastTwo << 16));
  return into + 4;
}
