// Walks the lines of a block, and stops at one that it cannot use. The host then judges that line.
import { BYTE_ORDER_MARK, NEWLINE, OPEN_BRACE, skipSpace } from '../json/bytes';
import { forgetCapturedText } from './paths';
import { addRepeat, takeRecord } from './record';
import { forgetModel, readRepeat, setModel } from './repeats';
import { readRecord } from './values';

/** The index of the line at which the last call stopped. */
export let nextLine: u32 = 0;
/** Whether that line is no strict JSON object. Otherwise its fields are at fault, and it is surely rejected. */
export let isMalformed = false;

/**
 * Scans whole lines, the last of which ends in a newline just before `end`, and returns the address of the first that it
 * did not take. The first lies at `offset` in the chunk and has the index `line`. With `origins`, that index says where
 * in the table of offsets and lines it is found.
 */
export function scanLines(start: usize, end: usize, offset: u32, line: u32, origins: usize): usize {
  forgetCapturedText();
  forgetModel();
  let at = start;
  for (; at < end; line++) {
    const origin = origins + 8 * line;
    const next = scanLine(
      at,
      origins ? load<u32>(origin) : offset + <u32>(at - start),
      origins ? load<u32>(origin, 4) : line,
    );
    if (!next) break;
    at = next;
  }
  nextLine = line;
  return at;
}

// @ts-expect-error: decorator
@inline function scanLine(at: usize, offset: u32, line: u32): usize {
  let next = readRepeat(at);
  if (next && addRepeat(offset, line)) return next;

  const start = skipSpace((load<u32>(at) & 0xffffff) == BYTE_ORDER_MARK ? at + 3 : at);
  if (!next) {
    forgetModel();
    if (load<u8>(start) == NEWLINE) return start + 1;
    next = load<u8>(start) == OPEN_BRACE ? readRecord(start) : 0;
    if (next) next = skipSpace(next) + 1;
    if (!next || load<u8>(next - 1) != NEWLINE) {
      isMalformed = true;
      return 0;
    }
    setModel(at, next);
  }
  if (takeRecord(start, next - 1, offset, line)) return next;
  isMalformed = false;
  return 0;
}
