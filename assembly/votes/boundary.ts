// Finds where a document starts without reading what precedes it. In valid JSON, a brace that opens an object follows
// a comma, a colon or a bracket, and the quote that ends a string is never followed by a letter.
import { COLON, COMMA, NEWLINE, OPEN_BRACE, OPEN_BRACKET, QUOTE, SPACE } from '../json/bytes';

/** The most white space that is looked past, behind or ahead. */
const REACH = 64;
// `event:` and `data:` as little-endian integers.
const EVENT_NAME: u64 = 0x3a746e657665;
const EVENT_DATA: u64 = 0x3a61746164;

/** The line breaks before the last boundary that was found. */
export let skippedLines: u32 = 0;

// @ts-expect-error: decorator
@inline export function startsEventData(at: usize): bool {
  return (load<u64>(at) & 0xffffffffff) == EVENT_DATA;
}

function nearestByte(at: usize, step: isize): usize {
  let left = REACH;
  do at += step;
  while (<i32>load<u8>(at) <= SPACE && --left > 0);
  return at;
}

function opensDocument(at: usize): bool {
  const before = <i32>load<u8>(nearestByte(at, -1));
  if (before <= SPACE || before == COMMA || before == COLON || before == OPEN_BRACKET) return false;
  const after = nearestByte(at, 1);
  return load<u8>(after) == QUOTE && <u32>(load<u8>(after, 1) - 0x61) < 26;
}

function opensLine(at: usize, afterDamage: bool): bool {
  if ((load<u64>(at) & 0xffffffffffff) == EVENT_NAME) return true;
  return afterDamage && (load<u8>(at) == OPEN_BRACE || load<u8>(at) == OPEN_BRACKET || startsEventData(at));
}

/**
 * The first address in [from, to) that starts a document or an event, or `to`. After damage, any line that could start
 * a value will do. There must be text or zeros for 66 bytes on either side.
 */
export function findBoundary(from: usize, to: usize, afterDamage: bool): usize {
  skippedLines = 0;
  for (let block = from; block < to; block += 16) {
    const braces = i8x16.eq(v128.load(block), i8x16.splat(<i8>OPEN_BRACE));
    const lineStarts = i8x16.eq(v128.load(block - 1), i8x16.splat(<i8>NEWLINE));
    for (let marks = i8x16.bitmask(v128.or(braces, lineStarts)); marks != 0; marks &= marks - 1) {
      const at = block + ctz(marks);
      if (at >= to) break;
      const startsLine = load<u8>(at - 1) == NEWLINE;
      if (startsLine && at > from) skippedLines++;
      if ((startsLine && opensLine(at, afterDamage)) || (load<u8>(at) == OPEN_BRACE && opensDocument(at))) return at;
    }
  }
  if (to > from && load<u8>(to - 1) == NEWLINE) skippedLines++;
  return to;
}
