import { openParquet } from '../parquet/file.js';
import type { Source } from '../source.js';
import type { Reading } from './entry.js';
import { type RoundField, sourcesOf, valueAt } from './fields.js';
import { TableReader } from './table.js';

export async function readParquet(source: Source, reading: Reading): Promise<void> {
  const { columns, groups, rows: rowsOf } = openParquet(source);
  const mapped = Object.keys(reading.map).flatMap((field) => sourcesOf(field as RoundField, reading.map));
  const paths = mapped.filter((name) => !columns.includes(name) && columns.includes(name.split('.')[0]));
  const header = [...columns, ...paths];
  const table = new TableReader(source.name, header, ',', reading);
  for (const group of groups) {
    let rows: Record<string, unknown>[] = [];
    try {
      rows = rowsOf(group);
    } catch (error) {
      reading.remarks.rejectFor({ file: source.name, line: group.firstRow + 1 }, error);
    }
    for (const [index, row] of rows.entries()) {
      const cells = header.map((name) => valueAt(row, name));
      table.row(cells, group.firstRow + index + 1);
    }
  }
  table.end();
}
