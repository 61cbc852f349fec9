import { parseLines, type TableLayout } from './table-layout.js';

/** A quote that stays open for longer is taken for a stray one. */
const MAX_LINES_PER_ROW = 10_000;

export interface RowHandlers {
  /** Has a cell for each column of the header, exactly as it was written. */
  row(cells: string[], line: number): void;
  reject(line: number, cause: string): void;
}

function isBlank(cell: string): boolean {
  return cell.trim() === '';
}

/**
 * Turns the decoded text of a table, from its very start and in pieces of any size, into rows. It skips titles, empty
 * rows and repeats of the header. A stray quote costs its own line, and never the lines that it seemed to enclose.
 */
export class TableRows {
  readonly #layout: TableLayout;
  readonly #maxRowLength: number;
  readonly #handlers: RowHandlers;
  /** Columns up to the last named one. Spreadsheets add empty ones after it. */
  readonly #width: number;
  /** The number of the first line in `#lines`. */
  #line = 1;
  #lines: string[] = [];
  #heldLength = 0;
  /** An open quote is parsed again only when the text has doubled, which keeps the cost linear. */
  #retryLength = 0;
  /** The line still being read; null once it is too long. */
  #partial: string | null = '';

  constructor(layout: TableLayout, maxRowLength: number, handlers: RowHandlers) {
    this.#layout = layout;
    this.#maxRowLength = maxRowLength;
    this.#handlers = handlers;
    this.#width = layout.header.findLastIndex(Boolean) + 1;
  }

  push(text: string): void {
    for (const [index, piece] of text.split(this.#layout.newline).entries()) {
      if (index > 0) this.#endLine();
      const fits = this.#partial !== null && this.#partial.length + piece.length <= this.#maxRowLength;
      this.#partial = fits ? this.#partial + piece : null;
    }
    if (this.#heldLength >= this.#retryLength) this.#parseHeld(false);
  }

  end(): void {
    this.#endLine();
    this.#parseHeld(true);
  }

  #endLine(): void {
    if (this.#line <= this.#layout.headerLine) {
      this.#line++;
    } else if (this.#partial === null) {
      this.#parseHeld(true);
      this.#handlers.reject(this.#line++, `the line is longer than ${this.#maxRowLength} characters`);
    } else {
      this.#lines.push(this.#partial);
      this.#heldLength += this.#partial.length + 1;
    }
    this.#partial = '';
  }

  #parseHeld(isLast: boolean): void {
    const lines = this.#lines;
    if (lines.length === 0) return;
    let used = 0;
    for (const cells of parseLines(lines, this.#layout)) {
      const span = lines[used].includes('"') ? cells.join('').split(this.#layout.newline).length : 1;
      if (span === 1 || this.#fitsHeader(cells)) this.#emit(cells, span);
      else this.#parseOneByOne(lines.slice(used, used + span));
      used += span;
    }
    this.#lines = lines.slice(used);
    this.#heldLength = this.#lines.reduce((sum, line) => sum + line.length + 1, 0);
    if (isLast || this.#lines.length > MAX_LINES_PER_ROW || this.#heldLength > this.#maxRowLength) {
      this.#parseOneByOne(this.#lines.splice(0));
      this.#heldLength = 0;
    }
    this.#retryLength = 2 * this.#heldLength;
  }

  #parseOneByOne(lines: string[]): void {
    for (const line of lines) {
      const [cells] = parseLines([line], this.#layout);
      if (cells) this.#emit(cells, 1);
      else this.#handlers.reject(this.#line++, 'a quote is never closed');
    }
  }

  #fitsHeader(cells: string[]): boolean {
    return cells.length === this.#width || (cells.length > this.#width && cells.slice(this.#width).every(isBlank));
  }

  #emit(cells: string[], span: number): void {
    const line = this.#line;
    this.#line += span;
    if (cells.every(isBlank) || cells.every((cell, column) => cell.trim() === this.#layout.header[column])) return;
    if (this.#fitsHeader(cells)) this.#handlers.row(cells, line);
    else this.#handlers.reject(line, `expected ${this.#width} cells as in the header, got ${cells.length}`);
  }
}
