import { isDeepStrictEqual } from 'node:util';
import { brotliDecompressSync, gunzipSync } from 'node:zlib';
import type { Compressors, FileMetaData, ParquetReadOptions, RowGroup, SchemaTree } from 'hyparquet';
import { InputError } from '../errors.js';
import type { Page } from '../kernels/page-decoder.js';
import { decompressSnappy } from '../kernels/snappy.js';
import { optionalPeer } from '../system/optional-peer.js';
import { PAGE_KINDS, pagesOf } from './parquet-pages.js';

/** A row group is decoded whole, so these bound the memory that a file can ask for. */
const MAX_GROUP_BYTES = 2 ** 30;
export const MAX_GROUP_VALUES = 2 ** 27;
const CODECS_WITHOUT_PEER = ['UNCOMPRESSED', 'SNAPPY', 'GZIP', 'BROTLI'];

type Bytes = Uint8Array<ArrayBuffer>;

export interface ParquetBytes {
  /** For messages. */
  name: string;
  size: number;
  /** Fills `target` from `position`. */
  read(target: Uint8Array, position: number): unknown;
}

export interface ParquetGroup {
  /** Counted from 0. */
  firstRow: number;
  rowCount: number;
  /** Throws an `InputError` if this group is damaged or too large. The other groups may still be readable. */
  rows(columns: string[]): Promise<Record<string, unknown>[]>;
  /** The values of one column, in pieces. It throws as `rows` does. */
  values(column: string, options: Pick<ParquetReadOptions, 'parsers' | 'utf8'>): Promise<ArrayLike<unknown>[]>;
  /** Hands over the pages of a leaf that is not repeated. False, with none, if their encoding is not a common one. */
  pages(path: string[], hasLevels: boolean, onPage: (page: Page) => void): Promise<boolean>;
}

export interface ParquetTable {
  /** The names of the top-level columns. */
  columns: string[];
  /** Their types, in the same order. */
  types: SchemaTree[];
  groups: ParquetGroup[];
}

async function compressorsFor({ row_groups }: FileMetaData): Promise<Compressors> {
  const codecs = row_groups.flatMap((group) =>
    group.columns.map((column) => column.meta_data?.codec ?? 'UNCOMPRESSED'),
  );
  const other = codecs.find((codec) => !CODECS_WITHOUT_PEER.includes(codec));
  const peer =
    other &&
    (await optionalPeer(`Parquet with ${other}`, 'hyparquet-compressors', () => import('hyparquet-compressors')));
  return {
    ...peer?.compressors,
    SNAPPY: (input, length) => decompressSnappy(input, length).slice(),
    // Node's own decoders check the checksum and stop at the stated length.
    GZIP: (input, length) => new Uint8Array(gunzipSync(input, { maxOutputLength: length || 1 })),
    BROTLI: (input, length) => new Uint8Array(brotliDecompressSync(input, { maxOutputLength: length || 1 })),
  };
}

function checkSize(group: RowGroup, columns: string[]): void {
  const chunks = group.columns.flatMap(({ meta_data: chunk }) =>
    chunk && columns.includes(chunk.path_in_schema[0]) ? [chunk] : [],
  );
  const bytes = chunks.reduce((sum, chunk) => sum + Number(chunk.total_uncompressed_size), 0);
  const values = chunks.reduce((sum, chunk) => sum + Number(chunk.num_values), 0);
  if (bytes > MAX_GROUP_BYTES || Math.max(values, Number(group.num_rows)) > MAX_GROUP_VALUES) {
    throw new InputError(
      `a row group holds ${values} values in ${bytes} bytes, and the limits are ${MAX_GROUP_VALUES} and ${MAX_GROUP_BYTES}; write smaller row groups`,
    );
  }
}

async function decoding<T>(what: string, decode: () => Promise<T>): Promise<T> {
  try {
    return await decode();
  } catch (error) {
    if (error instanceof InputError) throw error;
    throw new InputError(`${what} is damaged or cut short (${(error as Error).message})`, { cause: error });
  }
}

/** What the library needs to read any part of a file. */
interface OpenFile {
  file: { byteLength: number; slice(start: number, end?: number): ArrayBuffer };
  metadata: FileMetaData;
  compressors: Compressors;
  /** Reads a range into a buffer that the next call overwrites. Fresh memory costs more than the read does. */
  borrow(start: number, end: number): Bytes;
}

function groupOf(open: OpenFile, group: RowGroup, firstRow: number): ParquetGroup {
  const rowCount = Number(group.num_rows);
  const range = { ...open, rowStart: firstRow, rowEnd: firstRow + rowCount };
  const checked = <T>(columns: string[], decode: () => Promise<T>): Promise<T> =>
    decoding('a row group', () => {
      checkSize(group, columns);
      return decode();
    });
  return {
    firstRow,
    rowCount,
    rows: (columns) =>
      checked(columns, async () => (await import('hyparquet/src/read.js')).parquetReadObjects({ ...range, columns })),
    values: (column, options) =>
      checked([column], async () => {
        const pieces: ArrayLike<unknown>[] = [];
        const { parquetRead } = await import('hyparquet/src/read.js');
        await parquetRead({
          ...range,
          ...options,
          columns: [column],
          onChunk: ({ columnData }) => pieces.push(columnData),
        });
        if (pieces.reduce((sum, piece) => sum + piece.length, 0) !== rowCount) throw new Error('a column lacks rows');
        return pieces;
      }),
    pages: (path, hasLevels, onPage) => checked([path[0]], () => readPages(open, group, path, hasLevels, onPage)),
  };
}

async function readPages(
  { borrow, compressors }: OpenFile,
  group: RowGroup,
  path: string[],
  hasLevels: boolean,
  onPage: (page: Page) => void,
): Promise<boolean> {
  const chunk = group.columns
    .map(({ meta_data }) => meta_data)
    .find((one) => isDeepStrictEqual(one?.path_in_schema, path));
  if (!chunk) throw new Error('a column is missing');
  // Some writers list BIT_PACKED for levels that they do not write.
  if (!chunk.encodings.every((encoding) => PAGE_KINDS[encoding] || encoding === 'BIT_PACKED')) return false;
  const [{ parquetHeader }, { decompressPage }] = await Promise.all([
    import('hyparquet/src/column.js'),
    import('hyparquet/src/datapage.js'),
  ]);
  const start = Number(chunk.dictionary_page_offset || chunk.data_page_offset);
  const buffer = borrow(start, start + Number(chunk.total_compressed_size));
  // A page is used up before the next is read, so it needs no copy.
  const inPlace = { ...compressors, SNAPPY: decompressSnappy };
  const tools = { parquetHeader, decompressPage, compressors: inPlace, maxBytes: MAX_GROUP_BYTES };
  for (const page of pagesOf(buffer, chunk, Number(group.num_rows), hasLevels, tools)) onPage(page);
  return true;
}

function accessTo(bytes: ParquetBytes): Pick<OpenFile, 'file' | 'borrow'> {
  let spare = new Uint8Array();
  function read(start: number, end: number, allocate: (length: number) => Bytes): Bytes {
    if (!(start >= 0 && start <= end && end <= bytes.size)) throw new RangeError('it points outside the file');
    const target = allocate(end - start);
    bytes.read(target, start);
    return target;
  }
  function reuse(length: number): Bytes {
    if (length > spare.length) spare = new Uint8Array(Math.min(2 * length, bytes.size));
    return spare.subarray(0, length);
  }
  const slice = (start: number, end = bytes.size): ArrayBuffer =>
    read(start, end, (length) => new Uint8Array(length)).buffer;
  return { file: { byteLength: bytes.size, slice }, borrow: (start, end) => read(start, end, reuse) };
}

/** Reads a Parquet file's footer. Rows are decoded on demand, a group at a time. */
export async function openParquet(bytes: ParquetBytes): Promise<ParquetTable> {
  // Loading the whole library takes longer than reading a small file does.
  const hyparquet = await optionalPeer('Reading Parquet', 'hyparquet', () => import('hyparquet/src/metadata.js'));
  const { file, borrow } = accessTo(bytes);
  return decoding(`${bytes.name}: the Parquet file`, async () => {
    const metadata = await hyparquet.parquetMetadataAsync(file);
    const compressors = await compressorsFor(metadata);
    let rowsSoFar = 0;
    const groups = metadata.row_groups.map((group): ParquetGroup => {
      const opened = groupOf({ file, borrow, metadata, compressors }, group, rowsSoFar);
      rowsSoFar += opened.rowCount;
      return opened;
    });
    if (rowsSoFar !== Number(metadata.num_rows)) throw new Error('its row counts disagree');
    const types = hyparquet.parquetSchema(metadata).children;
    return { columns: types.map(({ element }) => element.name), types, groups };
  });
}
