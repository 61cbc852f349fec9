// A Parquet file's footer, as plain data.
import type { SchemaTree } from 'hyparquet';
import { InputError } from '../../errors.js';
import { bytesAt, type Source } from '../source.js';
import { LostPage } from './as-json.js';
import type { ValueOptions } from './leaf.js';
import { decoding, library } from './library.js';
import type { ColumnChunk } from './pages.js';
import { readColumn } from './values.js';

const TRAILER_BYTES = 8;

export interface RowGroup {
  /** Counted from 0. */
  firstRow: number;
  rowCount: number;
  /** One for each leaf of the schema. */
  chunks: ColumnChunk[];
}

export interface ParquetFile {
  /** The names of the top-level columns. */
  columns: string[];
  /** Their types, in the same order. */
  types: SchemaTree[];
  groups: RowGroup[];
  /** Throws an `InputError` if this group is damaged or too large. The others may still be readable. */
  rows(group: RowGroup, options?: ValueOptions): Record<string, unknown>[];
}

export function openParquet(source: Source): ParquetFile {
  const { parquetMetadata, parquetSchema } = library('hyparquet/src/metadata.js');
  return decoding('the Parquet file', () => {
    const trailer = bytesAt(source, Math.max(0, source.size - TRAILER_BYTES), TRAILER_BYTES);
    const footerBytes = trailer.readUInt32LE(0) + TRAILER_BYTES;
    if (trailer.toString('latin1', 4) !== 'PAR1' || footerBytes > source.size) throw new Error('it has no footer');
    const footer = bytesAt(source, source.size - footerBytes, footerBytes).buffer as ArrayBuffer;
    const metadata = parquetMetadata(footer, { geoparquet: false });
    let rowsSoFar = 0;
    const groups = metadata.row_groups.map(({ num_rows, columns }): RowGroup => {
      const [firstRow, rowCount] = [rowsSoFar, Number(num_rows)];
      if (!(rowCount >= 0)) throw new Error('its row counts disagree');
      rowsSoFar += rowCount;
      const chunks = columns.flatMap(({ meta_data: chunk }) =>
        chunk
          ? {
              path: chunk.path_in_schema,
              codec: chunk.codec,
              encodings: chunk.encodings,
              start: Number(chunk.dictionary_page_offset || chunk.data_page_offset),
              storedBytes: Number(chunk.total_compressed_size),
              bytes: Number(chunk.total_uncompressed_size),
              values: Number(chunk.num_values),
            }
          : [],
      );
      return { firstRow, rowCount, chunks };
    });
    if (rowsSoFar !== Number(metadata.num_rows)) throw new Error('its row counts disagree');
    const types = parquetSchema(metadata).children;
    const columns = types.map(({ element }) => element.name);
    function rows(group: RowGroup, options: ValueOptions = {}): Record<string, unknown>[] {
      const values = types.map((tree) => readColumn(source, group, [tree], options));
      const lost = values.flat().find((value) => value instanceof LostPage);
      if (lost) throw new InputError(lost.cause);
      return Array.from({ length: group.rowCount }, (_, row) =>
        Object.fromEntries(columns.map((name, column) => [name, values[column][row]])),
      );
    }
    return { columns, types, groups, rows };
  });
}
