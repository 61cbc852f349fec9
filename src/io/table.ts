// CSV and TSV as people save them. It defines which rows the scanner's kernel may take, and reads all the others.
// The text is held as Latin-1, so that an index in it is a position in the file.
import { isUtf8 } from 'node:buffer';
import { foldName } from './fields.js';
import { MAX_ROUND_LINE_BYTES, MAX_TITLE_LINES, tooLong } from './limits.js';
import { nextLineStart } from './lines/plain.js';
import { bytesAt, CHUNK_BYTES, countBytes, type Source, search, skipZeros } from './source.js';

const DELIMITERS = [',', ';', '\t', '|'];
const FIRST_WINDOW_BYTES = 2 ** 10;
const BYTE_ORDER_MARK = '\xef\xbb\xbf';
const PAST_ASCII = /[\x80-\xff]/;

export interface Dialect {
  /** As Latin-1, like the text. */
  delimiter: string;
  /** `\r` for old Macintosh files; otherwise `\n`, with or without a `\r` before it. */
  newline: '\n' | '\r';
  /** Whether spaces follow the delimiter, as in `round, agent`. They are then no part of a cell. */
  padded: boolean;
}

export interface Table extends Dialect {
  /** The names of the columns, trimmed. */
  header: string[];
  /** Counted from 1. The rows begin on the next line, at `bodyStart`. */
  headerLine: number;
  bodyStart: number;
  /** False if no line was the header that was sought, and this is only the widest. */
  hasWantedHeader: boolean;
  /** Whether the last row lacks its newline. */
  isUnended: boolean;
}

/** Given a line's names as `columnKey` gives them. */
export type IsHeader = (keys: string[]) => boolean;

export interface Row {
  /** Exactly as they were written. Absent for an empty row, a repeat of the header, and a row with a `cause`. */
  cells?: string[];
  cause?: string;
  /** The columns whose bytes are not UTF-8. */
  undecodable?: number[];
  /** Where the next row starts, and how many lines on. */
  end: number;
  lines: number;
}

/** A column's name without the case, spaces and punctuation in which people's headers differ. */
export function columnKey(name: string): string {
  return foldName(name.normalize('NFKC').replace(/^#/, ''));
}

const decoded = (cell: string): string => (PAST_ASCII.test(cell) ? Buffer.from(cell, 'latin1').toString() : cell);
const isBlank = (cell: string): boolean => cell.trim() === '';

/**
 * The cells of the row at `start`, and the index after its newline. Undefined if the text ends first. A quoted cell
 * must end at a delimiter; one that does not is read as it stands, or makes the row `null` if it spans lines.
 */
function splitRow(
  text: string,
  start: number,
  dialect: Dialect,
  maxCells = Infinity,
): [string[], number] | null | undefined {
  const { delimiter, newline, padded } = dialect;
  let lineEnd = text.indexOf(newline, start);
  if (lineEnd < 0) return undefined;
  const contentEnd = (): number => lineEnd - Number(text[lineEnd - 1] === '\r' && lineEnd > start);
  const line = text.slice(start, contentEnd());
  if (!padded && !line.includes('"')) return [line.split(delimiter), lineEnd + 1];

  const cells: string[] = [];
  for (let at = start; ; at += delimiter.length) {
    while (padded && text[at] === ' ') at++;
    let close = text[at] === '"' ? text.indexOf('"', at + 1) : undefined;
    while (close !== undefined && close >= 0 && text[close + 1] === '"') close = text.indexOf('"', close + 2);
    const spansLines = close !== undefined && close > lineEnd;
    if (spansLines) lineEnd = text.indexOf(newline, close);
    if (close === -1 || lineEnd < 0) return undefined;
    if (close !== undefined && (close + 1 === contentEnd() || text.startsWith(delimiter, close + 1))) {
      cells.push(text.slice(at + 1, close).replaceAll('""', '"'));
      at = close + 1;
    } else {
      if (spansLines) return null;
      const rest = text.slice(at, contentEnd());
      const length = rest.indexOf(delimiter);
      cells.push(length < 0 ? rest : rest.slice(0, length));
      at += length < 0 ? rest.length : length;
    }
    if (at >= contentEnd()) return [cells, lineEnd + 1];
    if (spansLines && cells.length > maxCells) return null;
  }
}

/** Finds the dialect and the header: the first line that `isHeader`, or else the widest, whose names can be shown. */
export function findTable(source: Source, isHeader: IsHeader): Table {
  let position = skipZeros(source, 0);
  const head = bytesAt(source, position, CHUNK_BYTES).toString('latin1');
  const newline = head.includes('\r') && !head.includes('\r\n') && !/\n./.test(head) ? '\r' : '\n';
  if (head.startsWith(BYTE_ORDER_MARK)) position += BYTE_ORDER_MARK.length;
  const isUnended = bytesAt(source, Math.max(0, source.size - 1), 1).toString() !== newline;
  const named = ({ header }: Table): number => header.filter(Boolean).length;
  let widest: Table = {
    delimiter: ',',
    newline,
    padded: false,
    header: [],
    headerLine: 1,
    bodyStart: source.size,
    hasWantedHeader: false,
    isUnended,
  };
  let delimiters = DELIMITERS;
  for (let headerLine = 1; headerLine <= MAX_TITLE_LINES + 1 && position < source.size; headerLine++) {
    const bodyStart = nextLineStart(source, position, source.size, newline.charCodeAt(0));
    const line = bytesAt(source, position, Math.min(bodyStart - position, MAX_ROUND_LINE_BYTES)).toString('latin1');
    const declared = headerLine === 1 ? /^"?sep=([^\x80-\xff]|[\x80-\xff]+)"?\s*$/i.exec(line)?.[1] : undefined;
    if (declared) delimiters = [declared];
    for (const delimiter of delimiters.filter((one) => line.includes(one))) {
      const dialect = { delimiter, newline, padded: line.includes(`${delimiter} `) } as const;
      const header = (splitRow(line + newline, 0, dialect)?.[0] ?? []).map((cell) => decoded(cell).trim());
      const hasWantedHeader = isHeader(header.map(columnKey));
      const table = { ...dialect, header, headerLine, bodyStart, hasWantedHeader, isUnended };
      if (hasWantedHeader) return table;
      if (named(table) > named(widest)) widest = table;
    }
    position = bodyStart;
  }
  return widest;
}

/** Reads rows at any position. A stray quote costs its own line, and never the lines that it seemed to enclose. */
export class RowReader {
  /** Columns up to the last named one. Spreadsheets add empty ones after it. */
  readonly #width: number;
  #text = '';
  #textStart = 0;

  constructor(
    readonly source: Source,
    readonly table: Table,
    readonly maxBytes: number,
  ) {
    this.#width = table.header.findLastIndex(Boolean) + 1;
  }

  rowAt(position: number): Row {
    const { source, table } = this;
    const isInWindow = position >= this.#textStart && position < this.#textStart + this.#text.length;
    // Rows that are read in turn get a growing window, and scattered ones a small one.
    const isNext = position >= this.#textStart && position <= this.#textStart + this.#text.length;
    if (!isInWindow) this.#load(position, isNext ? Math.min(2 * this.#text.length, CHUNK_BYTES) : 0);
    for (;;) {
      const start = position - this.#textStart;
      if (this.#text[start] === '\0') return { end: skipZeros(source, position), lines: 0 };
      const split = splitRow(this.#text, start, table, table.header.length);
      if (split) return this.#judge(position, ...split);
      if (split === null || this.#textStart + this.#text.length >= source.size) return this.#oneLine(position);
      if (this.#text.length - start > this.maxBytes) return this.#tooLong(position);
      const grown = Math.max(4 * (this.#text.length - start), Math.min(2 * this.#text.length, CHUNK_BYTES));
      this.#load(position, Math.min(grown, this.maxBytes + 1));
    }
  }

  #load(position: number, length: number): void {
    const text = bytesAt(this.source, position, Math.max(length, FIRST_WINDOW_BYTES)).toString('latin1');
    const needsNewline = this.table.isUnended && position + text.length === this.source.size;
    this.#text = needsNewline ? text + this.table.newline : text;
    this.#textStart = position;
  }

  #fits(cells: string[]): boolean {
    return cells.length === this.#width || (cells.length > this.#width && cells.slice(this.#width).every(isBlank));
  }

  #judge(position: number, raw: string[], endIndex: number): Row {
    const { header, newline } = this.table;
    const text = this.#text.slice(position - this.#textStart, endIndex);
    const lines = text.indexOf(newline) === text.length - 1 ? 1 : text.split(newline).length - 1;
    if (lines > 1 && !this.#fits(raw)) return this.#oneLine(position);
    const row: Row = { end: Math.min(position + text.length, this.source.size), lines };
    const isAscii = !PAST_ASCII.test(text);
    const cells = isAscii ? raw : raw.map(decoded);
    if (cells.every(isBlank) || cells.every((cell, column) => cell.trim() === header[column])) return row;
    if (!this.#fits(cells)) row.cause = `expected ${this.#width} cells as in the header, got ${cells.length}`;
    else row.cells = cells;
    if (!isAscii) row.undecodable = raw.flatMap((cell, column) => (isUtf8(Buffer.from(cell, 'latin1')) ? [] : column));
    return row;
  }

  #lineAfter(position: number): number {
    return nextLineStart(this.source, position, this.source.size, this.table.newline.charCodeAt(0));
  }

  #oneLine(position: number): Row {
    return { cause: 'a quote is never closed', end: this.#lineAfter(position), lines: 1 };
  }

  /** A cell over the limit is passed over whole, since the lines in it may be written to look like rows. */
  #tooLong(position: number): Row {
    const { source, table } = this;
    const lineEnd = this.#lineAfter(position);
    const isOpen = countBytes(source, 0x22, position, lineEnd) % 2 === 1;
    let close = lineEnd - 2;
    let after = '"';
    while (isOpen && after.startsWith('"')) {
      close = search(source, close + 2, (block) => block.indexOf('"'));
      after = close < source.size ? `${bytesAt(source, close + 1, 4).toString('latin1')}\n` : '';
    }
    const isClosed = after.startsWith(table.delimiter) || /^[\r\n]/.test(after);
    if (!isClosed && lineEnd - position <= this.maxBytes && isOpen) return this.#oneLine(position);
    const end = isClosed ? this.#lineAfter(close) : lineEnd;
    return {
      cause: tooLong(this.maxBytes),
      end,
      lines: countBytes(source, table.newline.charCodeAt(0), position, end),
    };
  }
}

/** All the rows of a table that have `cells` or a `cause`, each with its line, from 1. */
export function* readTable(source: Source, table: Table, maxBytes: number): Generator<[row: Row, line: number]> {
  const reader = new RowReader(source, table, maxBytes);
  for (let position = table.bodyStart, line = table.headerLine + 1; position < source.size; ) {
    const row = reader.rowAt(position);
    if (row.cells || row.cause) yield [row, line];
    position = row.end;
    line += row.lines;
  }
}
