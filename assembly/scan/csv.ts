// Scans well-formed rows of CSV. It stops at any row that needs judgement, which the host then reads.
import { COMMA, NEWLINE, QUOTE, RETURN, SPACE } from '../json/bytes';
import {
  COLUMN_BYTES,
  Column,
  Form,
  Role,
  checksSignatures,
  columns,
  columnsEnd,
  maySpellJson,
  takeRow,
  tokenAt,
} from './cells';
import { CELL_BYTES, START } from './paths';
import { addRepeat } from './record';
import { sameBytes } from './repeats';
import { NULL, inlineToken, tagged, textTokenInline } from './token';

/** "E+", as in the 1.23457E+15 to which a spreadsheet rounds a long number. */
const EXPONENT_BYTES: u16 = 0x2b45;
const POINT_ZERO_BYTES: u16 = 0x302e;
/** How Python prints the start of a dictionary. */
const PYTHON_BYTES: u16 = 0x277b;
const WINDOW_BYTES: usize = 64;

/** The line of the row at which the last call stopped. */
export let csvLine: u32 = 0;

let delimiter = 0;
let newline = NEWLINE;
let isPadded: bool = false;
/** Spreadsheets add empty columns after the named ones, so a row may end at any column from here on. */
let lastNamed: usize = 0;
/** Where the cells with doubled quotes are written without them. */
let textSpace: usize = 0;

// The quoted cell that was read last: its text, and the newlines in it.
let quotedStart: usize = 0;
let quotedEnd: usize = 0;
let quotedLines: u32 = 0;

// The column of the last row in which a repeat may differ, if its cell has no quotes, and where that cell lies.
let varying: usize = 0;
let varyingStart: usize = 0;
let varyingEnd: usize = 0;

export function setDialect(delimiterByte: i32, newlineByte: i32, padded: bool, namedColumns: u32, space: usize): void {
  delimiter = delimiterByte;
  newline = newlineByte;
  isPadded = padded;
  lastNamed = columns + <usize>(namedColumns - 1) * COLUMN_BYTES;
  textSpace = space;
}

/** The input ends in a newline. Returns the address of the first row that was not taken. */
export function scanCsv(start: usize, end: usize, offset: u32, line: u32): usize {
  // The ends of cells are found for a window at once, so that no cell waits for the search in the one before.
  let window = start;
  let ends = endsIn(window);
  let row = start;
  while (row < end) {
    let at = row;
    let into = textSpace;
    let lines: u32 = 1;
    let place = columns;
    let differences = i64x2.splat(0);
    varying = 0;
    for (; ; place += COLUMN_BYTES) {
      if (isPadded) while (load<u8>(at) == SPACE) at++;
      let text = at;
      let textEnd: usize;
      if (load<u8>(at) == QUOTE) {
        at = unquote(at + 1, end, into);
        if (!at) return stopAt(row, line);
        text = quotedStart;
        textEnd = quotedEnd;
        if (text == into) into = textEnd;
        lines += quotedLines;
        if (load<u16>(at) == (RETURN | (NEWLINE << 8))) at++;
        if (load<u8>(at) != delimiter && load<u8>(at) != newline) return stopAt(row, line);
        if (at - window >= WINDOW_BYTES) ends = endsIn((window = at));
        ends &= (<u64>-2) << (at - window);
      } else {
        while (!ends) ends = endsIn((window += WINDOW_BYTES));
        at = window + <usize>ctz(ends);
        ends &= ends - 1;
        textEnd = at - usize(load<u16>(at - 1) == (RETURN | (NEWLINE << 8)) && at > text);
        if (changetype<Column>(place).mayVary) setVarying(place, text, textEnd);
      }

      const column = changetype<Column>(place);
      if (column.role != Role.Unused) {
        if (column.hasPoints) if (textEnd - text > 2 && load<u16>(textEnd - 2) == POINT_ZERO_BYTES) textEnd -= 2;
        const length = textEnd - text;
        const token = length ? textTokenInline(text, length) : tagged(0, NULL);
        const form = formOf(column, text, length);
        if (form == Form.Unusual) return stopAt(row, line);
        differences = v128.or(
          differences,
          v128.andnot(
            v128.xor(token, v128.load(tokenAt(column.node))),
            v128.load32_splat(place, offsetof<Column>('mayVary')),
          ),
        );
        v128.store(tokenAt(column.node), token);
        v128.store(column.capture, token);
        store<u64>(column.capture, text, START);
        store<u64>(column.capture, (<u64>length) | ((<u64>form) << 32), CELL_BYTES);
      } else if (place > lastNamed && textEnd != text) return stopAt(row, line);
      if (load<u8>(at++) != delimiter) break;
      if (place + COLUMN_BYTES == columnsEnd) return stopAt(row, line);
    }
    if (place < lastNamed) break;
    const rowOffset = offset + <u32>(row - start);
    const isRepeat = row > start && !v128.any_true(differences) && addRepeat(rowOffset, line);
    if (!isRepeat && !takeRow(rowOffset, line)) break;
    line += lines;
    if (isRepeat && varying && lines == 1) {
      const next = takeRepeats(row, at, end, offset - <u32>start, line);
      line = csvLine;
      if (next != at) ends = endsIn((window = at = next));
    }
    row = at;
  }
  return stopAt(row, line);
}

// @ts-expect-error: decorator
@inline function setVarying(column: usize, start: usize, end: usize): void {
  varying = column;
  varyingStart = start;
  varyingEnd = end;
}

/**
 * Takes the rows from `row` on that are the bytes of the one at `model` but for a short recipient, which is much cheaper
 * than reading them. Returns the first other row, and leaves its line in `csvLine`.
 */
function takeRepeats(model: usize, row: usize, end: usize, addressToOffset: u32, line: u32): usize {
  const column = changetype<Column>(varying);
  const before = varyingStart - model;
  const after = row - varyingEnd;
  const delimiters = i8x16.splat(<i8>delimiter);
  for (; row + before + after < end && !column.hasPoints && sameBytes(row, model, before); line++) {
    const bytes = v128.load(row + before);
    // Quotes, spaces, newlines and the plus of an exponent all lie below the comma.
    const stops = i8x16.bitmask(v128.or(i8x16.eq(bytes, delimiters), i8x16.lt_u(bytes, i8x16.splat(<i8>COMMA))));
    const next = row + before + <usize>ctz(stops) + after;
    if (!stops || next > end || !sameBytes(next - after, varyingEnd, after)) break;
    v128.store(column.capture, inlineToken(bytes, <usize>ctz(stops)));
    if (!addRepeat(<u32>row + addressToOffset, line)) break;
    row = next;
  }
  return stopAt(row, line);
}

function stopAt(row: usize, line: u32): usize {
  csvLine = line;
  return row;
}

// @ts-expect-error: decorator
@inline function endsAt(at: usize, delimiters: v128, newlines: v128): u64 {
  const bytes = v128.load(at);
  return <u32>i8x16.bitmask(v128.or(i8x16.eq(bytes, delimiters), i8x16.eq(bytes, newlines)));
}

/** A bit for each delimiter and newline in a window. */
// @ts-expect-error: decorator
@inline function endsIn(window: usize): u64 {
  const delimiters = i8x16.splat(<i8>delimiter);
  const newlines = i8x16.splat(<i8>newline);
  const low = endsAt(window, delimiters, newlines) | (endsAt(window + 16, delimiters, newlines) << 16);
  return low | (endsAt(window + 32, delimiters, newlines) << 32) | (endsAt(window + 48, delimiters, newlines) << 48);
}

/** Leaves to the host what may be an empty row, a repeat of the header, or a value that was not saved as it was. */
// @ts-expect-error: decorator
@inline function formOf(column: Column, start: usize, length: usize): Form {
  const end = start + length;
  const isRounded = length > 4 && (load<u16>(end - 4) == EXPONENT_BYTES || load<u16>(end - 5) == EXPONENT_BYTES);
  if (column.role == Role.Text) return isRounded ? Form.Unusual : Form.Plain;
  if (column.role == Role.Required) {
    const first = <i32>load<u8>(start);
    const isHeading = length == <usize>column.headingBytes && (load<u32>(start) & column.headingMask) == column.heading;
    return isRounded || isHeading || !length || first <= SPACE || first == 0xef ? Form.Unusual : Form.Plain;
  }
  if (!length) return Form.Unusual;
  if (!maySpellJson(start, length)) return Form.Plain;
  return (isRounded || load<u16>(start) == PYTHON_BYTES) && !checksSignatures() ? Form.Unusual : Form.Ambiguous;
}

/** Reads a quoted cell, and copies it to `into` if it has doubled quotes. Returns the address after it, or 0. */
function unquote(start: usize, end: usize, space: usize): usize {
  const quotes = i8x16.splat(<i8>QUOTE);
  const newlines = i8x16.splat(<i8>newline);
  let into = space;
  quotedLines = 0;
  for (let at = start; at < end; into++) {
    const bytes = v128.load(at);
    v128.store(into, bytes);
    const found = i8x16.bitmask(v128.or(i8x16.eq(bytes, quotes), i8x16.eq(bytes, newlines)));
    if (!found) {
      at += 16;
      into += 15;
      continue;
    }
    at += ctz(found);
    into += ctz(found);
    if (at >= end) break;
    if (load<u8>(at++) != QUOTE) quotedLines++;
    else if (load<u8>(at) == QUOTE) at++;
    else {
      const isAsWritten = into - space == at - 1 - start;
      quotedStart = isAsWritten ? start : space;
      quotedEnd = isAsWritten ? at - 1 : into;
      return at;
    }
  }
  return 0;
}
