import { bytesAt, CHUNK_BYTES, chunksOf, type Source } from '../source.js';
import { findTableLayout } from '../table-layout.js';
import { TableRows } from '../table-rows.js';
import { columnsOf } from './columns.js';
import type { Reading } from './entry.js';
import { MAX_LINE_BYTES } from './limits.js';
import { TableReader } from './table.js';

/** The start of the table, long enough that a header of a million columns is whole. */
function headOf(source: Source): string {
  for (let length = CHUNK_BYTES; ; length *= 4) {
    const head = new TextDecoder().decode(bytesAt(source, 0, length));
    const lastBreak = Math.max(head.lastIndexOf('\n'), head.lastIndexOf('\r'));
    if (length >= Math.min(source.size, MAX_LINE_BYTES) || lastBreak > head.length / 2) return head;
  }
}

export function readCsv(source: Source, reading: Reading): void {
  const has = (field: 'round' | 'agent', keys: string[]): boolean => columnsOf(field, keys, reading.map).length > 0;
  const layout = findTableLayout(
    headOf(source),
    (keys) =>
      keys.filter(Boolean).length > 1 && has('agent', keys) && (reading.fileRound !== undefined || has('round', keys)),
  );
  const table = new TableReader(source.name, layout.header, layout.delimiter, reading);
  const rows = new TableRows(layout, MAX_LINE_BYTES, {
    row: (cells, line) => table.row(cells, line),
    reject: (line, cause) => reading.remarks.reject({ file: source.name, line }, cause),
  });
  const decoder = new TextDecoder();
  for (const chunk of chunksOf(source)) rows.push(decoder.decode(chunk, { stream: true }));
  rows.push(decoder.decode());
  rows.end();
  table.end();
}
