// JSON strings. Bytes past ASCII are taken as they are: the host has checked that they are UTF-8.
import { BACKSLASH, QUOTE } from '../json/bytes';
import { escapeLength, escapedCharacter, writeUtf8 } from '../json/escapes';
import { textScratch } from './scratch';
import { inlineToken, textToken, textTokenInline } from './token';

// Loaded from memory, since the engine would rebuild a vector constant at each use.
// prettier-ignore
const CLASSES = memory.data<u64>([
  0x8282828282828282, 0x8282828282828282,
  0xa1a1a1a1a1a1a1a1, 0xa1a1a1a1a1a1a1a1,
  0x5c5c5c5c5c5c5c5c, 0x5c5c5c5c5c5c5c5c,
], 16);

/** The address after the text last decoded. */
export let decodedEnd: usize = 0;

/** A bit for each quote, backslash or control character. Flipping bit 1 puts the quote just above the controls. */
// @ts-expect-error: decorator
@inline function specialBytes(bytes: v128): i32 {
  const quoteOrControl = i8x16.gt_s(v128.load(CLASSES, 16), v128.xor(bytes, v128.load(CLASSES)));
  return i8x16.bitmask(v128.or(quoteOrControl, i8x16.eq(bytes, v128.load(CLASSES, 32))));
}

/** Reads a string that fits in its token and has no escape. Gives 0 for any other. */
// @ts-expect-error: decorator
@inline export function readShortString(quote: usize, into: usize): usize {
  const bytes = v128.load(quote, 1);
  const special = specialBytes(bytes);
  if (!special) return 0;
  const length = <usize>ctz(special);
  if (load<u8>(quote + length, 1) != QUOTE) return 0;
  v128.store(into, inlineToken(bytes, length));
  return quote + length + 2;
}

/** Reads any string. Its token is made only if it is `wanted`. */
// @ts-expect-error: decorator
@inline export function readString(quote: usize, wanted: bool, into: usize): usize {
  let at = quote + 1;
  let special = 0;
  for (; ; at += 32) {
    special = specialBytes(v128.load(at)) | (specialBytes(v128.load(at, 16)) << 16);
    if (special) break;
  }
  at += ctz(special);
  if (load<u8>(at) != QUOTE) return readEscapedString(quote, into);
  if (wanted) v128.store(into, textTokenInline(quote + 1, at - quote - 1));
  return at + 1;
}

function readEscapedString(quote: usize, into: usize): usize {
  const end = decodeString(quote + 1, textScratch);
  if (end) v128.store(into, textToken(textScratch, decodedEnd - textScratch));
  return end;
}

/** Decodes the string whose text begins at `at`. Returns the address after its closing quote, or 0. */
export function decodeString(at: usize, into: usize): usize {
  while (true) {
    const bytes = v128.load(at);
    v128.store(into, bytes);
    const special = specialBytes(bytes);
    if (!special) {
      at += 16;
      into += 16;
      continue;
    }
    at += ctz(special);
    into += ctz(special);
    while (load<u8>(at) == BACKSLASH) {
      const code = escapedCharacter(at);
      if (code < 0) return 0;
      at += escapeLength(at, code);
      into = writeUtf8(code, into);
    }
    if (load<u8>(at) < 0x20) return 0;
    if (load<u8>(at) == QUOTE) break;
  }
  decodedEnd = into;
  return at + 1;
}
