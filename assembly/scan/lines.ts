// Walks the lines of a block.
import { NEWLINE, OPEN_BRACE, skipSpace } from '../json/bytes';
import { forgetCapturedText } from './paths';
import { addRecord, addRepeat, startRecords } from './record';
import { forgetModel, readRepeat, setModel } from './repeats';
import { readRecord } from './values';

const BYTE_ORDER_MARK: u32 = 0xbfbbef;

export let lineCount: u32 = 0;
export let messageCount: u32 = 0;
export let rejectedCount: u32 = 0;

// The offset and line of each of the first rejected lines. The host reads them again to say why.
let rejections: usize = 0;
let rejectionCapacity: u32 = 0;

export function startLines(rejectionList: usize, capacity: u32): void {
  lineCount = messageCount = rejectedCount = 0;
  rejections = rejectionList;
  rejectionCapacity = capacity;
  startRecords();
}

/** Counts a line as rejected. The host calls it for a line that is too long to hold. */
export function rejectLine(offset: u32): void {
  if (rejectedCount < rejectionCapacity) {
    store<u32>(rejections + rejectedCount * 8, offset);
    store<u32>(rejections + rejectedCount * 8, lineCount, 4);
  }
  rejectedCount++;
  lineCount++;
}

/** Scans whole lines, the last of which ends in a newline just before `end`. `offset` is where they lie in the chunk. */
export function scanLines(start: usize, end: usize, offset: u32): void {
  forgetCapturedText();
  forgetModel();
  for (let at = start; at < end;) at = scanLine(at, offset + <u32>(at - start));
}

function scanLine(line: usize, offset: u32): usize {
  let next = readRepeat(line);
  if (next && addRepeat(offset, lineCount)) return accept(next);

  const start = skipSpace((load<u32>(line) & 0xffffff) == BYTE_ORDER_MARK ? line + 3 : line);
  if (!next) {
    forgetModel();
    if (load<u8>(start) == NEWLINE) {
      lineCount++;
      return start + 1;
    }
    next = load<u8>(start) == OPEN_BRACE ? readRecord(start) : 0;
    if (next) next = skipSpace(next) + 1;
    if (next && load<u8>(next - 1) == NEWLINE) setModel(line, next);
    else next = 0;
  }
  if (next && addRecord(start, next - 1, offset, lineCount)) return accept(next);
  rejectLine(offset);
  return nextLine(start);
}

// @ts-expect-error: decorator
@inline function accept(next: usize): usize {
  messageCount++;
  lineCount++;
  return next;
}

function nextLine(at: usize): usize {
  let newlines = 0;
  for (; !newlines; at += 16) newlines = i8x16.bitmask(i8x16.eq(v128.load(at), i8x16.splat(<i8>NEWLINE)));
  return at - 16 + ctz(newlines) + 1;
}
