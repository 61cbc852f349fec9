// The rows of a table as records. Each column is a node, and its cell is that node's capture.
import { MINUS, NEWLINE, OPEN_BRACE, QUOTE } from '../json/bytes';
import { copyOnOneLine } from '../json/one-line';
import { leadingBytes } from './hash';
import { CELL_BYTES, FORM, START, captureOf, forgetReusableText } from './paths';
import { Credential, credentialKind, setSpelling, takeRecord } from './record';
import { readCellValue, startRow } from './values';

export const enum Role {
  Unused,
  Text,
  /** Text that no row may lack. */
  Required,
  Payload,
  /** JSON that holds fields. */
  Container,
}

export const enum Form {
  /** Its token is all there is to it. */
  Plain,
  /** Text that may be meant as the JSON that it spells. */
  Ambiguous,
  /** JSON text of a typed value. */
  Json,
  /** The host must read the row. */
  Unusual,
}

/** A column, as the host lays it out. */
@unmanaged export class Column {
  role!: Role;
  node!: u32;
  capture!: usize;
  /** All ones if the copies of one broadcast may differ in it. */
  mayVary!: u32;
  /** Whether the JSON in its cells is read: to find fields, or where a replay's payloads are compared by value. */
  isParsed!: u32;
  /** CSV: whether its integers are written as in `9.0`. */
  hasPoints!: u32;
  /** CSV: the first four bytes of its heading, a mask for those that it has, and its length. */
  heading!: u32;
  headingMask!: u32;
  headingBytes!: u32;
  /** Parquet: the cells of its page, how many they are, and where the index of row 0 would lie. */
  cells!: usize;
  cellCount!: u32;
  indexes!: usize;
}

export const COLUMN_BYTES: usize = 64;

/** The token of each node's cell in the last row. Captures cannot serve, since parsing replaces them. */
const TOKENS = memory.data(64 * 16, 16);

export let columns: usize = 0;
export let columnsEnd: usize = 0;

let nodes: u64 = 0;
let lastNode: u32 = 0;
let payloadNode: u32 = 0;
let anyParsed = false;
let parsesScalars: bool = false;
let jsonSpace: usize = 0;

/** `space` has room for a copy of a row's cells. In CSV a cell that spells a scalar is first of all that scalar. */
export function setColumns(start: usize, count: u32, space: usize, isCsv: bool): void {
  columns = start;
  columnsEnd = start + <usize>count * COLUMN_BYTES;
  jsonSpace = space;
  parsesScalars = isCsv;
  nodes = lastNode = payloadNode = 0;
  anyParsed = false;
  memory.fill(TOKENS, 0, 64 * 16);
  for (let at = columns; at < columnsEnd; at += COLUMN_BYTES) {
    const column = changetype<Column>(at);
    if (column.role == Role.Unused) continue;
    column.capture = captureOf(column.node);
    nodes |= (<u64>1) << column.node;
    lastNode = max(lastNode, column.node);
    if (column.role == Role.Payload) payloadNode = column.node;
    if (column.isParsed) anyParsed = true;
  }
}

// @ts-expect-error: decorator
@inline export function tokenAt(node: u32): usize {
  return TOKENS + 16 * node;
}

/** False for text that surely spells no JSON. */
// @ts-expect-error: decorator
@inline export function maySpellJson(start: usize, length: usize): bool {
  const first = <i32>load<u8>(start);
  if (first == QUOTE || (first | 0x20) == OPEN_BRACE) return true;
  // Digests in hex often start with a digit, so the first sixteen bytes are looked at without a branch on any.
  const bytes = v128.load(start);
  const isLetter = i8x16.gt_u(bytes, i8x16.splat(0x39));
  const isExponent = i8x16.eq(v128.or(bytes, i8x16.splat(0x20)), i8x16.splat(0x65));
  if (!v128.any_true(v128.and(v128.andnot(isLetter, isExponent), leadingBytes(<i32>min<usize>(length, 16))))) {
    return first >= MINUS && first <= 0x39;
  }
  if (length - 4 > 1) return false;
  const word = load<u32>(start) | 0x20202020;
  return word == 0x65757274 || word == 0x6c6c756e || word == 0x736c6166; // true, null, fals
}

/** Adds the row whose cells are in their captures. False if the host must judge it. */
// @ts-expect-error: decorator
@inline export function takeRow(offset: u32, line: u32): bool {
  startRow(nodes);
  setSpelling(payloadNode && load<Form>(captureOf(payloadNode), FORM) == Form.Ambiguous ? tokenAt(payloadNode) : 0);
  if (anyParsed && !parseCells()) return false;
  return takeRecord(TOKENS, tokenAt(lastNode + 1), offset, line);
}

// @ts-expect-error: decorator
@inline export function checksSignatures(): bool {
  return credentialKind != Credential.LoggerMark;
}

function parseCells(): bool {
  forgetReusableText();
  let into = jsonSpace;
  for (let at = columns; at < columnsEnd; at += COLUMN_BYTES) {
    const column = changetype<Column>(at);
    const capture = column.capture;
    if (!column.isParsed || load<Form>(capture, FORM) == Form.Plain) continue;
    const start = load<usize>(capture, START);
    const isScalar = (load<u8>(start) | 0x20) != OPEN_BRACE;
    if (isScalar && !parsesScalars) continue;
    const end = copyOnOneLine(start, load<usize>(capture, CELL_BYTES), into);
    store<u8>(end, NEWLINE);
    // 12e4 is first of all a digest.
    if (isScalar && load<u8>(start) != QUOTE && hasExponent(into, end)) return false;
    if (readCellValue(into, column.node, false, capture) != end) return false;
    store<usize>(capture, into, START);
    store<usize>(capture, 0, CELL_BYTES);
    into = end + 1;
  }
  return true;
}

function hasExponent(at: usize, end: usize): bool {
  if (load<u8>(at) > 0x39) return false;
  while (at < end && (load<u8>(at) | 0x20) != 0x65) at++;
  return at < end;
}
