// Parquet. A piece is rows of one row group, and a row's number, from 1, stands for its line.

import type { SchemaTree } from 'hyparquet';
import { InputError } from '../../errors.js';
import { loadColumns, PagedColumn } from '../../kernels/table-columns.js';
import { containerIn, readingsOf } from '../cells.js';
import { chooseColumns } from '../columns.js';
import { withFolders } from '../entry-writer.js';
import { type Json, type JsonObject, parseJson, setMember } from '../json.js';
import { maxMessagesPerRecord, pathsRead } from '../layout.js';
import { expansionLimit, MAX_LINE_BYTES, tooExpanded, tooLong } from '../limits.js';
import { cellJson, EXACT_VALUES, type ParquetColumn, textIn } from '../parquet/as-json.js';
import { ColumnFeed } from '../parquet/feed.js';
import { expandedBytes, openParquet, type RowGroup } from '../parquet/file.js';
import { readColumnAt } from '../parquet/values.js';
import type { Format, Log, LoggedRecord, Piece } from './format.js';

const MAX_PIECE_ROWS = 2 ** 20;
const SAMPLE_ROWS = 256;
/** A row that the kernel leaves alone is read together with those after it, in case they are alike. */
const ROWS_READ_AHEAD = 2 ** 12;

type Shape = { columns: ParquetColumn[]; group: RowGroup } | { failure: string };

/** Each column and each member of a struct, as the way to it from the top of the schema. */
function nodesOf(trees: SchemaTree[], above: SchemaTree[] = []): SchemaTree[][] {
  return trees.flatMap((tree) => {
    const { repetition_type, converted_type, logical_type } = tree.element;
    const isStruct = repetition_type !== 'REPEATED' && !converted_type && !logical_type;
    return [[...above, tree], ...(isStruct ? nodesOf(tree.children, [...above, tree]) : [])];
  });
}

const headingOf = (trees: SchemaTree[]): string => trees[trees.length - 1].path.join('.');

const range = (first: number, end: number): number[] => Array.from({ length: end - first }, (_, at) => first + at);

/** A value as a record holds it. A string is text, except that an object or an array in it is first of all JSON. */
function memberOf(value: unknown, column: ParquetColumn, log: Log): [Json, cell?: string] {
  const { role, member } = column;
  const text = textIn(value, column);
  if (text === undefined) return [parseJson(cellJson(value, role))];
  if (Buffer.byteLength(text) > MAX_LINE_BYTES) throw new InputError(tooLong(MAX_LINE_BYTES));
  if (role === 'container') return [containerIn(text, member, pathsRead(log.layout))];
  const readings = role === 'payload' && text !== '' ? readingsOf(text) : [text];
  return readings.length > 1 ? [/^[[{]/.test(text) ? readings[0] : text, text] : [text];
}

/** Reads rows of a group, which ascend. It defines what the kernel must make of the rows that it takes. */
function readRows(
  log: Log,
  columns: ParquetColumn[],
  valuesOf: (column: ParquetColumn) => unknown[],
): (index: number) => LoggedRecord {
  const values = columns.map(valuesOf);
  return (index) => {
    const record: JsonObject = {};
    let payloadCell: string | undefined;
    for (const [at, column] of columns.entries()) {
      try {
        const [value, cell] = memberOf(values[at][index], column, log);
        setMember(record, column.member, value);
        payloadCell ??= cell;
      } catch (error) {
        throw error instanceof InputError ? new InputError(`in "${column.heading}": ${error.message}`) : error;
      }
    }
    return { record: withFolders(record, log), cell: payloadCell };
  };
}

function sampleOf(log: Log, nodes: SchemaTree[][], group: RowGroup): JsonObject[] {
  const count = Math.min(SAMPLE_ROWS, group.rowCount);
  const rows = range(0, count).map((at) => Math.floor((at * group.rowCount) / count));
  const sample = rows.map((): JsonObject => ({}));
  for (const trees of nodes) {
    const column: ParquetColumn = { trees, role: 'text', heading: '', member: headingOf(trees) };
    const values = readColumnAt(log.source, group, trees, rows, EXACT_VALUES);
    for (const [at, value] of values.entries()) setMember(sample[at], column.member, memberOf(value, column, log)[0]);
  }
  return sample;
}

export const parquet: Format<Shape> = {
  readsInBulk: true,

  split(log) {
    const { source, layout, fields } = log;
    const { types, groups } = openParquet(source);
    const nodes = nodesOf(types);
    const sample = (): JsonObject[] => (groups.length > 0 ? sampleOf(log, nodes, groups[0]) : []);
    const columns = chooseColumns(nodes.map(headingOf), layout, fields, sample)
      .map((column, index) => ({ ...column, trees: nodes[index] }))
      .filter(({ role }) => role !== 'unused');
    const limit = expansionLimit('parquet', source.size, layout.maxDecompressed);
    const pieceRows = MAX_PIECE_ROWS / maxMessagesPerRecord(layout);
    const pieces: Piece<Shape>[] = [];
    let expanded = 0;
    for (const { firstRow, rowCount, chunks: all } of groups) {
      const chunks = all.filter(({ path }) => columns.some(({ trees }) => trees[0].element.name === path[0]));
      const group = { firstRow, rowCount, chunks };
      const bytes = expandedBytes(group);
      expanded += bytes;
      if (!(expanded <= limit))
        return [...pieces, { start: firstRow, end: firstRow + 1, weight: 1, shape: { failure: tooExpanded(limit) } }];
      const shape = { columns, group };
      for (let start = firstRow; start < firstRow + rowCount; start += pieceRows) {
        const end = Math.min(start + pieceRows, firstRow + rowCount);
        pieces.push({ start, end, shape, weight: Math.ceil((bytes * (end - start)) / rowCount) });
      }
    }
    return pieces;
  },

  scan(log, { start, end, shape }, writer) {
    const stretch = { began: { position: start }, next: { position: end }, lines: end - start };
    const maxRecords = (end - start) * maxMessagesPerRecord(log.layout);
    const scanner = writer.start({ maxRecords, bufferBytes: 0, recordBytes: MAX_LINE_BYTES });
    if ('failure' in shape) {
      writer.reject(0, shape.failure);
      return stretch;
    }
    const { columns, group } = shape;
    const skipped = start - group.firstRow;
    const list = loadColumns(scanner, columns, { isCsv: false, parsesPayload: writer.parsesPayloadCells });
    const feeds = columns.map((column, index) => {
      const paged = new PagedColumn(scanner, column.role, list, index);
      return new ColumnFeed(log.source, group, column, paged, skipped);
    });

    let ahead = { first: 0, end: 0, recordAt: (_: number): LoggedRecord => ({ record: null }) };
    function readAhead(first: number, last: number): typeof ahead {
      const rows = range(skipped + first, skipped + Math.min(last, first + ROWS_READ_AHEAD));
      const valuesOf = (column: ParquetColumn): unknown[] => feeds[columns.indexOf(column)].valuesAt(rows);
      return { first, end: first + rows.length, recordAt: readRows(log, columns, valuesOf) };
    }

    for (let row = 0; row < end - start; ) {
      for (const feed of feeds) feed.moveTo(row);
      const damaged = feeds.find(({ damage }) => damage);
      const last = Math.min(end - start, ...(damaged ? [damaged] : feeds).map(({ pageEnd }) => pageEnd));
      let damage = damaged?.damage;
      try {
        for (; !damage && row < last; row++) {
          row = scanner.kernels.scanRows(row, last);
          if (row === last) break;
          if (row >= ahead.end) ahead = readAhead(row, last);
          writer.add(() => ahead.recordAt(row - ahead.first), row, row);
        }
      } catch (error) {
        if (!(error instanceof InputError)) throw error;
        damage = error.message;
      }
      if (damage) writer.reject(row, `rows ${start + row + 1} to ${start + last} cannot be read: ${damage}`);
      row = last;
    }
    return stretch;
  },

  read(log, { start, end, shape }, offsets) {
    if ('failure' in shape) throw new InputError(shape.failure);
    const { columns, group } = shape;
    const rows = offsets.filter((offset) => start + offset < end).map((offset) => start - group.firstRow + offset);
    return readRows(log, columns, ({ trees }) => readColumnAt(log.source, group, trees, rows, EXACT_VALUES));
  },
};
