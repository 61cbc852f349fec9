export const TAB = 0x09;
export const NEWLINE = 0x0a;
export const RETURN = 0x0d;
export const SPACE = 0x20;
export const QUOTE = 0x22;
export const PLUS = 0x2b;
export const COMMA = 0x2c;
export const MINUS = 0x2d;
export const POINT = 0x2e;
export const ZERO = 0x30;
export const COLON = 0x3a;
export const OPEN_BRACKET = 0x5b;
export const BACKSLASH = 0x5c;
export const CLOSE_BRACKET = 0x5d;
export const LOWER_E = 0x65;
export const OPEN_BRACE = 0x7b;
export const CLOSE_BRACE = 0x7d;

// Text as little-endian words.
export const BYTE_ORDER_MARK: u32 = 0xbfbbef;
export const NULL_BYTES: u32 = 0x6c6c756e;

/** Skips JSON's white space, except for a newline, which ends a record. */
// @ts-expect-error: decorator
@inline export function skipSpace(at: usize): usize {
  for (let byte = <i32>load<u8>(at); byte <= SPACE; byte = <i32>load<u8>(++at)) {
    if (byte != SPACE) if (byte != TAB && byte != RETURN) break;
  }
  return at;
}
