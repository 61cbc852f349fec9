// CSV and TSV. A kernel rewrites the ordinary rows, and the general table reader takes the rest.
import { isUtf8 } from 'node:buffer';
import { InputError } from '../../errors.js';
import { CsvTranscoder } from '../../kernels/csv-transcoder.js';
import { MAX_LINE_BYTES } from '../limits.js';
import { findTableLayout, type TableLayout } from '../table-layout.js';
import { TableRows } from '../table-rows.js';
import { type Column, cellMemberFor, chooseColumns, missingField } from './columns.js';
import { recordOf } from './csv-row.js';
import type { Opening } from './opening.js';
import type { Reader, ReaderFactory, Transcript } from './transcript.js';

const MIN_COLUMNS = 3;
const NUMBERED_FIELDS: Column['field'][] = ['sender', 'slot', 'recipient', 'signature_valid'];
const LIMIT = `the limit of ${MAX_LINE_BYTES / 2 ** 20} MiB`;

/** Undefined for text that looks like no table, unless it `isNamed` as one. */
export function csvReaderFor(head: Uint8Array, isNamed: boolean, opening: Opening): ReaderFactory | undefined {
  const text = new TextDecoder().decode(head);
  const table = findTableLayout(text, (keys) => !missingField(keys, opening.layout));
  try {
    const columns = chooseColumns(table.header, opening);
    if (!opening.textCells) markPoints(columns, text, table);
    return (transcript) => new CsvReader(table, columns, transcript, opening);
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    const isTable = table.header.length >= MIN_COLUMNS && !/[{\0]/.test(table.header.join());
    if (!isNamed && !isTable) return undefined;
    return (transcript) => {
      transcript.skipLines(table.headerLine - 1);
      transcript.reject(error.message);
      return { push() {}, end() {} };
    };
  }
}

/** pandas writes a column of integers with gaps, such as the recipients of a trace, as 1.0, 2.0 and so on. */
function markPoints(columns: Column[], head: string, table: TableLayout): void {
  if (!head.includes('.0')) return;
  const rows: string[][] = [];
  new TableRows(table, head.length, { row: (cells) => rows.push(cells), reject() {} }).push(head);
  for (const [index, column] of columns.entries()) {
    const cells = rows.map((row) => row[index]).filter(Boolean);
    const mayHavePoints = NUMBERED_FIELDS.includes(column.field) && column.role !== 'container';
    column.hasPoints = mayHavePoints && cells.length > 0 && cells.every((cell) => /^\d+\.0$/.test(cell));
  }
}

class CsvReader implements Reader {
  readonly #transcoder: CsvTranscoder;
  readonly #cellMember: string | undefined;
  #titleLines: number;

  constructor(
    readonly table: TableLayout,
    readonly columns: Column[],
    readonly transcript: Transcript,
    readonly opening: Opening,
  ) {
    this.#cellMember = cellMemberFor(opening);
    this.#titleLines = table.headerLine;
    transcript.skipLines(table.headerLine);
    this.#transcoder = new CsvTranscoder(
      { ...table, columns, cellMember: this.#cellMember, maxRowBytes: MAX_LINE_BYTES },
      {
        lines: (bytes) => transcript.write(bytes),
        row: (bytes) => this.#readRow(bytes),
        tooLong: (isQuoted) => this.#rejectLong(isQuoted),
        torn: () => transcript.reject('the row is cut short'),
      },
    );
  }

  push(bytes: Uint8Array): void {
    let at = 0;
    for (; this.#titleLines > 0; this.#titleLines--) {
      at = bytes.indexOf(this.table.newline.charCodeAt(0), at) + 1;
      if (at === 0) return;
    }
    this.#transcoder.push(bytes.subarray(at));
  }

  end(isCut: boolean): void {
    this.#transcoder.end(isCut);
  }

  #readRow(bytes: Uint8Array): void {
    const { transcript, table } = this;
    const text = Buffer.from(bytes).toString();
    const isEnded = text.endsWith(table.newline);
    if (!isEnded) this.#doubtLastCell();
    let linesLeft = text.split(table.newline).length - Number(isEnded);
    const reject = (cause: string): void => {
      linesLeft--;
      transcript.reject(cause);
    };
    const row = (cells: string[]): void => {
      try {
        const isLost = (cell: string, index: number): boolean =>
          cell.includes('\uFFFD') && this.columns[index]?.role !== 'unused';
        if (cells.some(isLost) && !isUtf8(bytes)) throw new InputError('not UTF-8 text');
        transcript.writeLine(recordOf(cells, this.columns, this.#cellMember));
        linesLeft--;
      } catch (error) {
        if (!(error instanceof InputError) || error.cause) throw error;
        reject(error.message);
      }
    };
    const rows = new TableRows({ ...table, headerLine: 0 }, Number.POSITIVE_INFINITY, {
      row,
      reject: (_, cause) => reject(cause),
    });
    rows.push(isEnded ? text.slice(0, -1) : text);
    rows.end();
    transcript.skipLines(linesLeft);
  }

  /** A cut inside the last cell leaves a row that looks whole, with another payload or key than the logger checked. */
  #doubtLastCell(): void {
    const last = this.columns.findLast(({ heading }) => heading !== '');
    if (last?.role === 'unused' || last?.field === 'signature_valid' || !this.#dropAttestations()) return;
    const text =
      `The last row of ${this.transcript.name} has no newline, so its "${last?.heading}" may be cut short, and its ` +
      'signature_valid is not used. Add the newline if the row is whole.';
    this.opening.onNote?.({ code: 'last-row-unended', text });
  }

  /** The lines after a quote that never closes are read as rows, but they may be a payload written to look like rows. */
  #rejectLong(isQuoted: boolean): void {
    if (!isQuoted) this.transcript.reject(`longer than ${LIMIT}`);
    else {
      const consequence = this.#dropAttestations() ? ', so signature_valid is not used on later lines' : '';
      this.transcript.reject(`a quote is not closed within ${LIMIT}${consequence}`);
    }
  }

  /** False if there are none. */
  #dropAttestations(): boolean {
    const index = this.columns.findIndex(({ field, role }) => field === 'signature_valid' && role !== 'unused');
    if (index < 0) return false;
    this.columns[index].role = 'unused';
    this.#transcoder.dropColumn(index);
    return true;
  }
}
