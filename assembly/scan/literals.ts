// The words true, false and null, and those that loggers write for numbers that JSON lacks.
import { MINUS } from '../json/bytes';
import { LITERAL, NULL, inlineToken, tagged } from './token';

const TRUE_BYTES: u32 = 0x65757274;
const NULL_BYTES: u32 = 0x6c6c756e;
const FALS_BYTES: u32 = 0x736c6166;
const NAN_BYTES: u32 = 0x4e614e;
const INFINITY_BYTES: u64 = 0x7974696e69666e49;
const LOWER_E = 0x65;

// @ts-expect-error: decorator
@inline export function readLiteral(at: usize, into: usize): usize {
  const word = load<u32>(at);
  if (word == NULL_BYTES) {
    v128.store(into, tagged(0, NULL));
    return at + 4;
  }
  const length: usize = word == TRUE_BYTES ? 4 : 5;
  if (length == 5) if (word != FALS_BYTES || load<u8>(at, 4) != LOWER_E) return 0;
  v128.store(into, inlineToken(v128.load(at), length, LITERAL));
  return at + length;
}

/** Passes over NaN, Infinity or -Infinity. Gives 0 for anything else. */
export function skipNonFinite(at: usize): usize {
  if ((load<u32>(at) & 0xffffff) == NAN_BYTES) return at + 3;
  at += usize(load<u8>(at) == MINUS);
  return load<u64>(at) == INFINITY_BYTES ? at + 8 : 0;
}
