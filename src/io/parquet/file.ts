// A Parquet file's footer, as plain data.
import type { SchemaTree } from 'hyparquet';
import { sumOf } from '../../system/sum.js';
import { bytesAt, type Source } from '../source.js';
import { decoding, library } from './library.js';
import type { ColumnChunk } from './pages.js';

const TRAILER_BYTES = 8;
/** What a row counts for besides its pages, which may hold it in less than a bit. */
const ROW_BYTES = 64;

export interface RowGroup {
  /** Counted from 0. */
  firstRow: number;
  rowCount: number;
  /** One for each leaf of the schema. */
  chunks: ColumnChunk[];
}

export interface ParquetFile {
  /** Those of the top-level columns. */
  types: SchemaTree[];
  groups: RowGroup[];
}

/** What reading a group counts for against the limit on expansion. */
export function expandedBytes({ rowCount, chunks }: RowGroup): number {
  return ROW_BYTES * rowCount + sumOf(chunks, (chunk) => Math.max(0, chunk.bytes));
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
    return { types: parquetSchema(metadata).children, groups };
  });
}
