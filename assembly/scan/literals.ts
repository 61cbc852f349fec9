// The words true, false and null.
import { LOWER_E, NULL_BYTES } from '../json/bytes';
import { LITERAL, NULL, inlineToken, tagged } from './token';

const TRUE_BYTES: u32 = 0x65757274;
const FALS_BYTES: u32 = 0x736c6166;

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
