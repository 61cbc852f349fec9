// Gives the scanner the pages of one column. Common types go as they are stored, and others through their values.

import type { SchemaTree } from 'hyparquet';
import { InputError } from '../../errors.js';
import type { CellType, ColumnPage, PagedColumn } from '../../kernels/table-columns.js';
import { sumOf } from '../../system/sum.js';
import type { Column } from '../columns.js';
import type { Source } from '../source.js';
import { cellJson, EXACT_VALUES, LostPage, type ParquetColumn, textIn } from './as-json.js';
import type { RowGroup } from './file.js';
import { damageIn } from './library.js';
import { chunkOf, findChunk, levelsOf, type Page, pagesOf } from './pages.js';
import { readColumn, readColumnAt } from './values.js';

/** Some writers list BIT_PACKED for levels that they do not write. */
const COMMON_ENCODINGS = ['PLAIN', 'PLAIN_DICTIONARY', 'RLE_DICTIONARY', 'RLE', 'BIT_PACKED'];
/** Marks a value, in the word of its length, as JSON. */
const IS_JSON = 2 ** 31;

/** The dictionary into which a truth value is an index. */
const TRUTH_VALUES: [string, boolean][] = [
  ['false', true],
  ['true', true],
];

/** The type of a leaf that needs no conversion: text, a signed integer or a truth value, commonly encoded. */
function cellTypeOf({ chunks }: RowGroup, trees: SchemaTree[]): CellType | 'BOOLEAN' | undefined {
  const leaf = trees[trees.length - 1];
  const { type, converted_type, logical_type: logical } = leaf.element;
  const encodings = findChunk(chunks, leaf)?.encodings;
  if (levelsOf(trees).repetition > 0 || !encodings?.every((one) => COMMON_ENCODINGS.includes(one))) return undefined;
  if (type === 'BYTE_ARRAY') return converted_type === 'UTF8' || logical?.type === 'STRING' ? type : undefined;
  const isSigned = logical ? logical.type === 'INTEGER' && logical.isSigned : /^INT_/.test(converted_type ?? 'INT_');
  return isSigned && (type === 'INT32' || type === 'INT64' || type === 'BOOLEAN') ? type : undefined;
}

/** Values in the plain encoding of text. JSON ends in a newline. */
function plainOf(values: [text: string, isJson: boolean][]): Uint8Array {
  const bytes = Buffer.allocUnsafe(sumOf(values, ([text]) => 5 + Buffer.byteLength(text)));
  let at = 0;
  for (const [text, isJson] of values) {
    const length = bytes.write(isJson ? `${text}\n` : text, at + 4);
    at = bytes.writeUInt32LE(length + (isJson ? IS_JSON : 0), at) + length;
  }
  return bytes.subarray(0, at);
}

export class ColumnFeed {
  /** The row after the current page. Rows count from the first of the piece. */
  pageEnd: number;
  /** Why the current page cannot be read. */
  damage: string | undefined;
  #pages: Iterator<Page> | undefined;
  /** All the values of a column whose type is not a common one. */
  #values: unknown[] | undefined;

  /** The piece starts `skipped` rows into the group. */
  constructor(
    readonly source: Source,
    readonly group: RowGroup,
    readonly column: ParquetColumn,
    readonly paged: PagedColumn,
    readonly skipped: number,
  ) {
    this.pageEnd = -skipped;
  }

  moveTo(row: number): void {
    const type = cellTypeOf(this.group, this.column.trees);
    while (this.pageEnd <= row) {
      const firstRow = this.pageEnd;
      // Until the page's rows are known, damage costs the rest of the column.
      this.pageEnd = this.group.rowCount - this.skipped;
      this.damage = damageIn(() => (type ? this.#nextPage(type, firstRow, row) : this.#nextValues(row)));
    }
  }

  /** The values of some rows of the group, by the general reader. */
  valuesAt(rows: number[]): unknown[] {
    const values = this.#values;
    return values
      ? rows.map((row) => values[row])
      : readColumnAt(this.source, this.group, this.column.trees, rows, EXACT_VALUES);
  }

  #nextPage(type: CellType | 'BOOLEAN', firstRow: number, row: number): void {
    const { trees } = this.column;
    const levels = levelsOf(trees);
    if (!this.#pages && type === 'BOOLEAN')
      this.paged.setDictionary('BYTE_ARRAY', plainOf(TRUTH_VALUES), TRUTH_VALUES.length);
    this.#pages ??= pagesOf(this.source, chunkOf(this.group.chunks, trees[trees.length - 1]), levels).values();
    const { done, value: page } = this.#pages.next();
    if (done || firstRow + (page.isDictionary ? 0 : page.count) > this.pageEnd)
      throw new Error('a column has a wrong number of rows');
    if (page.isDictionary) {
      if (type === 'BOOLEAN') throw new Error('truth values have a dictionary');
      this.paged.setDictionary(type, page.read().values, page.count);
      this.pageEnd = firstRow;
      return;
    }
    this.pageEnd = firstRow + page.count;
    if (this.pageEnd <= row) return;
    const { definitions, values: bytes } = page.read();
    let values: ColumnPage['values'];
    if (page.encoding === 'PLAIN') values = type === 'BOOLEAN' ? { bits: bytes } : { type, plain: bytes };
    else if (page.encoding === 'RLE' && type === 'BOOLEAN') values = { runs: bytes.subarray(4), width: 1 };
    else if (page.encoding?.endsWith('_DICTIONARY')) values = { runs: bytes.subarray(1), width: bytes[0] };
    else throw new Error('a page has an encoding that the footer does not list');
    this.paged.setPage({ firstRow, rowCount: page.count, definedLevel: levels.definition, definitions, values });
  }

  /** Takes the rows up to the next damaged page, or those of that page, as one page. */
  #nextValues(row: number): void {
    this.#values ??= this.#loadValues();
    const values = this.#values;
    let end = this.skipped + row;
    const lost = values[end] instanceof LostPage ? (values[end] as LostPage) : undefined;
    while (end < values.length && values[end] instanceof LostPage === Boolean(lost)) end++;
    this.pageEnd = end - this.skipped;
    if (lost) throw new InputError(lost.cause);
  }

  /** Makes a dictionary of the values, with one entry for each run of equal ones. */
  #loadValues(): unknown[] {
    const { trees, role } = this.column;
    const all = readColumn(this.source, this.group, trees, EXACT_VALUES);
    const entries: [string, boolean][] = [];
    const words = new Uint32Array(all.length);
    for (const [row, value] of all.entries()) {
      if (row === 0 || value !== all[row - 1]) {
        const text = textIn(value, this.column);
        const entry: [string, boolean] = text === undefined ? [writtenAsJson(value, role), true] : [text, false];
        const last = entries.at(-1);
        if (entry[0] !== last?.[0] || entry[1] !== last[1]) entries.push(entry);
      }
      words[row] = entries.length - 1;
    }
    this.paged.setDictionary('BYTE_ARRAY', plainOf(entries), entries.length);
    const definitions = new Uint8Array();
    this.paged.setPage({
      firstRow: -this.skipped,
      rowCount: all.length,
      definedLevel: 0,
      definitions,
      values: { words },
    });
    return all;
  }
}

/** What is no JSON leaves its row to the general reader, which says why. */
function writtenAsJson(value: unknown, role: Column['role']): string {
  try {
    return cellJson(value, role);
  } catch (error) {
    if (error instanceof InputError) return '';
    throw error;
  }
}
