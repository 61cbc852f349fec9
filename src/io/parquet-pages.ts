// The pages of a Parquet column chunk, checked and decompressed.
import { crc32 } from 'node:zlib';
import type { ColumnMetaData, Compressors } from 'hyparquet';
import type { parquetHeader } from 'hyparquet/src/column.js';
import type { decompressPage } from 'hyparquet/src/datapage.js';
import type { Page } from '../kernels/page-decoder.js';

export const PAGE_KINDS: Record<string, Page['kind'] | undefined> = {
  PLAIN: 'plain',
  PLAIN_DICTIONARY: 'indexes',
  RLE_DICTIONARY: 'indexes',
  RLE: 'runs',
};

export interface PageTools {
  parquetHeader: typeof parquetHeader;
  decompressPage: typeof decompressPage;
  compressors: Compressors;
  /** The most that the pages of one chunk may expand to. */
  maxBytes: number;
}

type PageHeader = ReturnType<typeof parquetHeader>;

function within(value: number | undefined, limit: number): number {
  if (value === undefined || !Number.isInteger(value) || value < 0 || value > limit) {
    throw new RangeError('the header of a page contradicts the footer');
  }
  return value;
}

function kindOf(encoding: string | undefined): Page['kind'] {
  const kind = PAGE_KINDS[String(encoding)];
  if (!kind) throw new RangeError('a page has an encoding that the footer does not list');
  return kind;
}

/** Version 1 compresses the levels with the values, after their length. Version 2 leaves them outside. */
function pageOf(
  header: PageHeader,
  stored: Uint8Array,
  hasLevels: boolean,
  inflate: (bytes: Uint8Array, length: number) => Uint8Array,
): Page {
  const { dictionary_page_header: dictionary, data_page_header: v1, data_page_header_v2: v2 } = header;
  const size = header.uncompressed_page_size;
  if (v2) {
    const split = within(v2.definition_levels_byte_length, stored.length);
    const rest = stored.subarray(split);
    const values = v2.is_compressed && size > split ? inflate(rest, size - split) : rest;
    return { kind: kindOf(v2.encoding), count: v2.num_values, levels: stored.subarray(0, split), values };
  }
  const bytes = inflate(stored, size);
  if (dictionary)
    return {
      kind: 'dictionary',
      count: within(dictionary.num_values, size),
      levels: bytes.subarray(0, 0),
      values: bytes,
    };
  const split = hasLevels
    ? 4 + within(new DataView(bytes.buffer, bytes.byteOffset, size).getUint32(0, true), size - 4)
    : 0;
  return {
    kind: kindOf(v1?.encoding),
    count: v1?.num_values ?? 0,
    levels: bytes.subarray(4, split),
    values: bytes.subarray(split),
  };
}

/** The pages of a column that is not repeated, which lie at the start of a buffer. Together they have exactly `rowCount` rows. */
export function* pagesOf(
  { buffer, length }: Uint8Array<ArrayBuffer>,
  chunk: ColumnMetaData,
  rowCount: number,
  hasLevels: boolean,
  tools: PageTools,
): Generator<Page> {
  const reader = { view: new DataView(buffer, 0, length), offset: 0 };
  const inflate = (bytes: Uint8Array, size: number): Uint8Array =>
    tools.decompressPage(bytes, size, chunk.codec, tools.compressors);
  let bytesLeft = tools.maxBytes;
  for (let rowsLeft = rowCount; rowsLeft > 0; ) {
    const header = tools.parquetHeader(reader);
    const stored = new Uint8Array(buffer, reader.offset, within(header.compressed_page_size, length - reader.offset));
    reader.offset += stored.length;
    bytesLeft -= within(header.uncompressed_page_size, bytesLeft);
    if (header.crc !== undefined && header.crc >>> 0 !== crc32(stored)) throw new Error('a page fails its checksum');
    const page = pageOf(header, stored, hasLevels, inflate);
    if (page.kind !== 'dictionary') rowsLeft -= within(page.count, rowsLeft);
    yield page;
  }
}
