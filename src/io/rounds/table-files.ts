import { InputError } from '../../errors.js';
import { wrapperHint } from '../hints.js';
import { MAX_ROUND_LINE_BYTES } from '../limits.js';
import { bytesAt, type Source } from '../source.js';
import { findTable, readTable } from '../table.js';
import type { ReaderContext } from './context.js';
import type { Entry } from './entry.js';
import { isHeaderFor, type RoundField, sourcesOf, valueAt } from './fields.js';
import { timeText } from './labels.js';
import { TableReader } from './table.js';

const CELLS_PER_BATCH = 2 ** 14;
const HINT_BYTES = 2 ** 10;
const TIME_PARSERS = {
  timestampFromMicroseconds: (count: bigint) => timeText(count * 1000n),
  timestampFromNanoseconds: timeText,
};

export function* readCsv(source: Source, context: ReaderContext): Generator<Entry[]> {
  const table = findTable(source, isHeaderFor(context));
  const hint = !table.hasWantedHeader && wrapperHint(bytesAt(source, 0, HINT_BYTES).toString());
  if (hint) throw new InputError(hint);
  const reader = new TableReader(source.name, table.header, table.delimiter, context);
  let cellCount = 0;
  for (const [{ cells, cause }, line] of readTable(source, table, MAX_ROUND_LINE_BYTES)) {
    if (cells) reader.row(cells, line);
    else context.remarks.reject({ file: source.name, line }, cause as string);
    cellCount += table.header.length;
    if (cellCount < CELLS_PER_BATCH) continue;
    cellCount = 0;
    yield reader.take();
  }
  yield reader.end();
}

export async function* readParquet(source: Source, context: ReaderContext): AsyncGenerator<Entry[]> {
  const { map, selection, remarks } = context;
  const { columns, groups, rows: rowsOf } = (await import('../parquet/file.js')).openParquet(source);
  const mapped = Object.keys(map).flatMap((field) => sourcesOf(field as RoundField, map));
  const isNested = (name: string): boolean => !columns.includes(name) && columns.includes(name.split('.')[0]);
  const header = [...columns, ...new Set([...mapped, ...selection.where.map(({ name }) => name)].filter(isNested))];
  const reader = new TableReader(source.name, header, ',', context);
  for (const group of groups) {
    let rows: Record<string, unknown>[] = [];
    try {
      rows = rowsOf(group, { parsers: TIME_PARSERS });
    } catch (error) {
      remarks.rejectFor({ file: source.name, line: group.firstRow + 1 }, error);
    }
    for (const [index, row] of rows.entries()) {
      const cells = header.map((name) => valueAt(row, name));
      reader.row(cells, group.firstRow + index + 1);
    }
    yield reader.take();
  }
  yield reader.end();
}
