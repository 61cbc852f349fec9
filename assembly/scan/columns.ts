// Scans rows that are stored by column, as in Parquet. A page is a list of cells, each hashed once, and an index into it
// for each row. The index -1 is null, whose cell comes before the others.
import { MINUS, NEWLINE } from '../json/bytes';
import { COLUMN_BYTES, Column, Form, Role, columns, columnsEnd, maySpellJson, takeRow, tokenAt } from './cells';
import { leadingBytes } from './hash';
import { readAnyNumber } from './numbers';
import { CAPTURE_BYTES, CELL_BYTES, FORM, START, UNTRACKED } from './paths';
import { addRepeat, addRepeats } from './record';
import {
  INTEGER,
  LONG_TEXT,
  MAX_INLINE_BYTES,
  NULL,
  inlineToken,
  sameToken,
  tagOf,
  tagged,
  textTokenInline,
} from './token';
import { readCellValue } from './values';

/** Set by the host in the length of a value that it wrote as JSON, with a newline after it. */
const IS_JSON: u32 = 1 << 31;
/** A sign, 19 digits and a newline. */
const DIGITS_BYTES: usize = 24;

/** How many cells the last call made. */
export let cellsMade: u32 = 0;

// @ts-expect-error: decorator
@external('host', 'isUtf8') declare function isUtf8(start: usize, length: usize): bool;

// @ts-expect-error: decorator
@inline function setCell(cell: usize, token: v128, start: usize, length: usize, form: Form): void {
  v128.store(cell, token);
  store<u64>(cell, start, START);
  store<u64>(cell, (<u64>length) | ((<u64>form) << 32), CELL_BYTES);
}

// @ts-expect-error: decorator
@inline function isAscii(start: usize, length: usize): bool {
  let bytes = i64x2.splat(0);
  for (; length > 16; length -= 16, start += 16) bytes = v128.or(bytes, v128.load(start));
  return !i8x16.bitmask(v128.or(bytes, v128.and(v128.load(start), leadingBytes(<i32>length))));
}

/**
 * Makes cells of values that each follow their length. With `indexes`, one that repeats the last gets no cell of its
 * own. False if the bytes are too few.
 */
export function makeTextCells(
  at: usize,
  end: usize,
  count: u32,
  role: Role,
  maxBytes: u32,
  cells: usize,
  indexes: usize,
): bool {
  setCell(cells - CAPTURE_BYTES, tagged(0, NULL), 0, 0, Form.Plain);
  let made: u32 = 0;
  for (let index: u32 = 0; index < count; index++) {
    if (end - at < 4) return false;
    const word = load<u32>(at);
    const length = <usize>(word & ~IS_JSON);
    const start = at + 4;
    if (length > end - start) return false;
    at = start + length;
    const cell = cells + made * CAPTURE_BYTES;
    if (length > <usize>maxBytes) setCell(cell, tagged(0, NULL), start, 0, Form.Unusual);
    else if (word & IS_JSON) makeJsonCell(cell, start, length);
    else {
      const token = textTokenInline(start, length);
      if (indexes && made && sameToken(token, v128.load(cell - CAPTURE_BYTES))) {
        store<u32>(indexes + 4 * index, made - 1);
        continue;
      }
      let form = role >= Role.Payload && length && maySpellJson(start, length) ? Form.Ambiguous : Form.Plain;
      if (!isAscii(start, length) && !isUtf8(start, length)) form = Form.Unusual;
      setCell(cell, token, start, length, form);
    }
    if (indexes) store<u32>(indexes + 4 * index, made);
    made++;
  }
  cellsMade = made;
  return true;
}

function makeJsonCell(cell: usize, start: usize, length: usize): void {
  const isEnded = length > 0 && load<u8>(start + length - 1) == NEWLINE;
  const isRead = isEnded && readCellValue(start, UNTRACKED, true, cell) == start + length - 1;
  setCell(cell, v128.load(cell), start, isRead ? length - 1 : 0, isRead ? Form.Json : Form.Unusual);
}

/** The same for signed integers of 4 or 8 bytes. `space` has room for the digits of each. */
export function makeIntegerCells(
  at: usize,
  end: usize,
  count: u32,
  width: u32,
  space: usize,
  cells: usize,
  indexes: usize,
): bool {
  if (<u64>count * width > <u64>(end - at)) return false;
  setCell(cells - CAPTURE_BYTES, tagged(0, NULL), 0, 0, Form.Plain);
  let made: u32 = 0;
  let previous: i64 = 0;
  for (let index: u32 = 0; index < count; index++, at += width) {
    const value = width == 8 ? load<i64>(at) : <i64>load<i32>(at);
    if (!indexes || !made || value != previous) {
      const cell = cells + made++ * CAPTURE_BYTES;
      const digitsEnd = space + DIGITS_BYTES - 1;
      const digits = spellInteger(value, digitsEnd);
      setCell(
        cell,
        inlineToken(v128.load(digits), min(digitsEnd - digits, MAX_INLINE_BYTES), INTEGER),
        digits,
        0,
        Form.Plain,
      );
      // Only long digits are read again.
      if (digitsEnd - digits > MAX_INLINE_BYTES) {
        readAnyNumber(digits, cell);
        space += DIGITS_BYTES;
      }
    }
    previous = value;
    if (indexes) store<u32>(indexes + 4 * index, made - 1);
  }
  cellsMade = made;
  return true;
}

// @ts-expect-error: decorator
@inline function spellInteger(value: i64, end: usize): usize {
  store<u8>(end, NEWLINE);
  let at = end;
  let rest = <u64>(value < 0 ? -value : value);
  for (; rest > u32.MAX_VALUE; rest /= 10) store<u8>(--at, 0x30 + <u32>(rest % 10));
  let small = <u32>rest;
  do {
    store<u8>(--at, 0x30 + (small % 10));
    small /= 10;
  } while (small);
  if (value < 0) store<u8>(--at, MINUS);
  return at;
}

export function countDefined(levels: usize, count: u32, definedLevel: u32): u32 {
  let defined: u32 = 0;
  let index: u32 = 0;
  for (const level = i32x4.splat(definedLevel); index + 4 <= count; index += 4) {
    defined += popcnt(i32x4.bitmask(i32x4.eq(v128.load(levels + 4 * index), level)));
  }
  for (; index < count; index++) defined += u32(load<u32>(levels + 4 * index) == definedLevel);
  return defined;
}

/** Replaces the level of each row by the next of `indexes` if it is defined, and by -1 otherwise. */
export function spread(indexes: usize, levels: usize, count: u32, definedLevel: u32): void {
  for (const end = levels + 4 * count; levels < end; levels += 4) {
    const isDefined = load<u32>(levels) == definedLevel;
    store<i32>(levels, select<i32>(load<i32>(indexes), -1, isDefined));
    indexes += 4 * usize(isDefined);
  }
}

/** Whether every cell is a recipient with which a row may repeat the one before. */
export function mayRepeatAll(cells: usize, count: u32): bool {
  for (const end = cells + count * CAPTURE_BYTES; cells < end; cells += CAPTURE_BYTES) {
    const tag = tagOf(v128.load(cells));
    if (!(tag & ~INTEGER) || tag >= INTEGER + LONG_TEXT || load<Form>(cells, FORM) == Form.Unusual) return false;
  }
  return true;
}

/** Scans the rows from `first` up to `end`, and returns the first that was not taken. */
export function scanRows(first: u32, end: u32): u32 {
  for (let row = first; row < end; row++) {
    let differences: u32 = u32(row == first);
    for (let place = columns; place < columnsEnd; place += COLUMN_BYTES) {
      const column = changetype<Column>(place);
      const index = load<u32>(column.indexes + 4 * row);
      const cell = column.cells + index * CAPTURE_BYTES;
      if (index + 1 > column.cellCount || load<Form>(cell, FORM) == Form.Unusual) return row;
      differences |= (index ^ load<u32>(column.indexes + 4 * row - 4)) & ~column.mayVary;
      const token = v128.load(cell);
      v128.store(tokenAt(column.node), token);
      v128.store(column.capture, token);
      v128.store(column.capture, v128.load(cell, START), START);
    }
    if (!differences && addRepeat(row, row)) {
      const repeats = countRepeats(row + 1, end);
      if (addRepeats(repeats)) row += repeats;
      else for (const last = row + repeats; row < last && repeatRow(row + 1);) row++;
    } else if (!takeRow(row, row)) return row;
  }
  return end;
}

/** How many rows from `first` on differ from the one before only where they may. */
function countRepeats(first: u32, end: u32): u32 {
  for (let row = first; row < end; row += 16) {
    let a = i64x2.splat(0);
    let b = a;
    let c = a;
    let d = a;
    for (let place = columns; place < columnsEnd; place += COLUMN_BYTES) {
      const column = changetype<Column>(place);
      if (column.mayVary) continue;
      const at = column.indexes + 4 * row;
      const index = v128.load32_splat(at - 4);
      a = v128.or(a, v128.xor(v128.load(at), index));
      b = v128.or(b, v128.xor(v128.load(at, 16), index));
      c = v128.or(c, v128.xor(v128.load(at, 32), index));
      d = v128.or(d, v128.xor(v128.load(at, 48), index));
    }
    const words = i8x16.narrow_i16x8_s(i16x8.narrow_i32x4_s(a, b), i16x8.narrow_i32x4_s(c, d));
    const changed = ~i8x16.bitmask(i8x16.eq(words, i64x2.splat(0))) & 0xffff;
    if (changed) return min(row + ctz(changed), end) - first;
  }
  return end - first;
}

/** Adds one such row, for the events that it has to have. */
function repeatRow(row: u32): bool {
  for (let place = columns; place < columnsEnd; place += COLUMN_BYTES) {
    const column = changetype<Column>(place);
    if (!column.mayVary) continue;
    const index = load<u32>(column.indexes + 4 * row);
    if (index >= column.cellCount) return false;
    v128.store(column.capture, v128.load(column.cells + index * CAPTURE_BYTES));
  }
  return addRepeat(row, row);
}
