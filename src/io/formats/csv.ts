// CSV and TSV. A kernel scans the ordinary rows, and the general table reader takes the rest.
import { isUtf8 } from 'node:buffer';
import { InputError } from '../../errors.js';
import { loadColumns } from '../../kernels/table-columns.js';
import { containerIn, readingsOf } from '../cells.js';
import { type Column, chooseColumns, missingField } from '../columns.js';
import { withFolders } from '../entry-writer.js';
import { type JsonObject, setMember } from '../json.js';
import { checksSignatures, pathsRead } from '../layout.js';
import { MAX_LINE_BYTES } from '../limits.js';
import { bufferBytesFor, firstLineStart, readBlocks } from '../lines/plain.js';
import type { Source } from '../source.js';
import { findTable, type Row, RowReader, readTable, type Table } from '../table.js';
import { type Format, type Log, type LoggedRecord, type Piece, splitBytes } from './format.js';

const SAMPLE_BYTES = 2 ** 16;
/** How many lines a piece passes over in search of a first row, in case it starts inside a cell. */
const MAX_LINES_TRIED = 256;
/** A row is about half as long as its record in JSON. */
const COST = 2;
const NUMBERED_FIELDS: Column['field'][] = ['sender', 'slot', 'recipient', 'signature_valid'];
/** How a spreadsheet shows a long number, and saves it: with most of its digits gone. */
const ROUNDED = /^-?\d([.,]\d+)?E\+\d{2,3}$/;

interface Shape {
  table: Table;
  columns: Column[];
}

function firstRows(source: Source, table: Table): string[][] {
  const rows: string[][] = [];
  for (const [{ cells, end }] of readTable(source, table, MAX_LINE_BYTES)) {
    if (cells) rows.push(cells);
    if (end > table.bodyStart + SAMPLE_BYTES) break;
  }
  return rows;
}

function shapeOf({ source, layout, fields }: Log): Shape {
  const table = findTable(source, (keys) => !missingField(keys, layout, fields));
  const rows = firstRows(source, table);
  const sample = (): JsonObject[] =>
    rows.map((cells) => Object.fromEntries(table.header.map((name, at) => [name, cells[at]])));
  let columns: Column[];
  try {
    columns = chooseColumns(table.header, layout, fields, sample);
  } catch (error) {
    throw Object.assign(error as Error, { line: table.headerLine });
  }
  // pandas writes a column of integers with gaps, such as the recipients of a trace, as 1.0, 2.0 and so on.
  for (const [index, column] of columns.entries()) {
    if (layout.textCells || !NUMBERED_FIELDS.includes(column.field) || column.role === 'container') continue;
    column.hasPoints = rows.some((row) => row[index]) && rows.every((row) => /^(\d+\.0)?$/.test(row[index]));
  }
  return { table, columns };
}

function refuseRounded(cell: string, { heading }: Column): void {
  if (!ROUNDED.test(cell)) return;
  throw new InputError(`${cell} in "${heading}" is a number as a spreadsheet rounds it; export the column as text`);
}

/** Without a signature to choose its meaning, a cell that could make one payload look like two is not used. */
function refuseDoubtful(cell: string, column: Column): void {
  refuseRounded(cell, column);
  const where = `the cell in "${column.heading}"`;
  if (cell === '') throw new InputError(`${where} is empty; write null or "" for no value`);
  if (cell.startsWith("{'"))
    throw new InputError(`${where} is in Python's spelling; write it with json.dumps, or give --text-cells`);
}

/** A cut inside the last cell leaves a row that looks whole, with another payload or key than the logger checked. */
function doubtedColumn({ columns, table }: Shape): Column | undefined {
  const last = columns.findLast(({ heading }) => heading !== '');
  const isAttested = columns.some(({ field }) => field === 'signature_valid');
  return table.isUnended && isAttested && last?.role !== 'unused' && last?.field !== 'signature_valid'
    ? last
    : undefined;
}

/** The record that a row stands for. It defines what the kernel must make of the rows that it takes. */
function recordOf({ cells = [], undecodable, end }: Row, shape: Shape, log: Log): LoggedRecord {
  const { source, layout } = log;
  const record: JsonObject = {};
  let payloadCell: string | undefined;
  for (const [index, column] of shape.columns.entries()) {
    const cell = cells[index];
    if (column.role === 'unused' || (column.field === 'signature_valid' && end === source.size && doubtedColumn(shape)))
      continue;
    if (undecodable?.includes(index)) throw new InputError('not UTF-8 text');
    if (column.role === 'container')
      setMember(record, column.member, containerIn(cell, column.member, pathsRead(layout)));
    else if (column.role === 'payload') {
      if (!checksSignatures(layout)) refuseDoubtful(cell, column);
      const readings = readingsOf(cell);
      setMember(record, column.member, readings[0]);
      if (readings.length > 1) payloadCell = cell;
    } else {
      refuseRounded(cell, column);
      setMember(record, column.member, cell === '' ? null : column.hasPoints ? cell.replace(/(?<=.)\.0$/s, '') : cell);
    }
  }
  return { record: withFolders(record, log), cell: payloadCell };
}

function firstRowStart(source: Source, piece: Piece<Shape>, rows: RowReader): number {
  const { bodyStart, newline } = piece.shape.table;
  if (piece.resume || piece.start <= bodyStart) return piece.resume?.position ?? bodyStart;
  let position = firstLineStart(source, piece, newline.charCodeAt(0));
  for (let tried = 0; tried < MAX_LINES_TRIED && position >= 0 && position < piece.end; tried++) {
    const { cause, end } = rows.rowAt(position);
    if (!cause) break;
    position = end;
  }
  return position;
}

export const csv: Format<Shape> = {
  split(log, pieceBytes) {
    if (log.source.size === 0) return [];
    return splitBytes(log.source, pieceBytes, shapeOf(log), COST);
  },

  scan(log, piece, writer) {
    const { source } = log;
    const { table, columns } = piece.shape;
    const [rows, newline] = [new RowReader(source, table, MAX_LINE_BYTES), table.newline.charCodeAt(0)];
    const scanner = writer.startText(piece, bufferBytesFor(source, piece, MAX_LINE_BYTES));
    const { kernels, start } = scanner;
    loadColumns(scanner, columns, { isCsv: true, parsesPayload: writer.parsesPayloadCells });
    const named = columns.findLastIndex(({ heading }) => heading !== '') + 1;
    const space = scanner.workspace.reserve(scanner.sizes.bufferBytes + 2 ** 6);
    kernels.setDialect(table.delimiter.charCodeAt(0), newline, table.padded, named, space);
    const { buffer } = scanner;

    let lines = piece.start === 0 ? table.headerLine : 0;
    /** Returns where the next row starts, or the same position for a row that is still being written. */
    function readRow(position: number): number {
      const row = rows.rowAt(position);
      const isLast = row.end === source.size && table.isUnended;
      if (isLast && source.isGrowing) return position;
      const doubted = isLast && row.cells && doubtedColumn(piece.shape);
      if (doubted) writer.doubtedCell = doubted.heading;
      if (row.cause) writer.reject(lines, row.cause);
      else if (row.cells) writer.add(() => recordOf(row, piece.shape, log), position - piece.start, lines);
      lines += row.lines;
      return row.end;
    }

    const began = firstRowStart(source, piece, rows);
    const next = readBlocks(source, began, piece.end, {
      buffer,
      newline,
      tooLong: readRow,
      take(length, position) {
        const isPlain = table.delimiter.length === 1 && isUtf8(buffer.subarray(0, length));
        // The newline that was added to a last row is not the writer's.
        const whole =
          position + length > source.size ? buffer.subarray(0, length - 1).lastIndexOf(newline) + 1 : length;
        for (let at = 0; ; ) {
          if (isPlain && at < whole && buffer[at] !== 0) {
            at = kernels.scanCsv(start + at, start + whole, position + at - piece.start, lines) - start;
            lines = kernels.csvLine.value;
          }
          if (at >= Math.min(length, source.size - position)) return position + at;
          const after = readRow(position + at) - position;
          if (after === at) return position + at;
          at = after;
        }
      },
    });
    return { began: { position: began }, next: { position: next }, lines };
  },

  read(log, { start, shape }, offsets) {
    const rows = new RowReader(log.source, shape.table, MAX_LINE_BYTES);
    return (index) => recordOf(rows.rowAt(start + offsets[index]), shape, log);
  },
};
