// Rounds in Parquet, whose columns become the rows of a table.
import type { SchemaTree } from 'hyparquet';
import { InputError } from '../../errors.js';
import { expansionLimit, tooExpanded } from '../limits.js';
import { LostPage } from '../parquet/as-json.js';
import { expandedBytes, openParquet, type RowGroup } from '../parquet/file.js';
import { readColumn } from '../parquet/values.js';
import type { Source } from '../source.js';
import { type RoundField, sourcesOf, valueAt } from './fields.js';
import type { Origin, ReadContext } from './reading.js';
import { type Row, readRows } from './table.js';
import { timeText } from './values.js';

const TIME_PARSERS = {
  timestampFromMicroseconds: (count: bigint) => timeText(count * 1000n),
  timestampFromNanoseconds: timeText,
};

function wholeColumn(source: Source, group: RowGroup, tree: SchemaTree): unknown[] {
  const values = readColumn(source, group, [tree], { parsers: TIME_PARSERS });
  const lost = values.find((value) => value instanceof LostPage);
  if (lost) throw new InputError(lost.cause);
  return values;
}

export function readParquet(source: Source, context: ReadContext): void {
  const { map, selection, remarks } = context;
  const { types, groups } = openParquet(source);
  const names = types.map(({ element }) => element.name);
  const mapped = Object.keys(map).flatMap((field) => sourcesOf(field as RoundField, map));
  // A dotted name that reaches into a column is one more column.
  const nested = [...new Set([...mapped, ...selection.where.map(({ name }) => name)])].filter(
    (name) => !names.includes(name) && names.includes(name.split('.')[0]),
  );
  const limit = expansionLimit('parquet', source.size, context.maxDecompressed);

  function columnsIn(group: RowGroup): unknown[][] {
    const own = types.map((tree) => wholeColumn(source, group, tree));
    const inner = nested.map((name) => {
      const [outer] = name.split('.');
      return own[names.indexOf(outer)].map((value) => valueAt({ [outer]: value }, name));
    });
    return [...own, ...inner];
  }

  function* rows(): Generator<Row> {
    let expanded = 0;
    for (const group of groups) {
      const originOf = (row: number): Origin => ({ file: source.name, line: group.firstRow + row + 1 });
      expanded += expandedBytes(group);
      if (!(expanded <= limit)) return remarks.reject(originOf(0), tooExpanded(limit));
      try {
        const columns = columnsIn(group);
        for (let row = 0; row < group.rowCount; row++) yield [columns.map((values) => values[row]), originOf(row)];
      } catch (error) {
        remarks.rejectFor(originOf(0), error);
      }
    }
  }
  readRows([...names, ...nested], ',', rows(), context);
}
