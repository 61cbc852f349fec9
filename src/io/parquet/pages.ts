// The pages of a column chunk, checked against the footer, so that a damaged one costs no more work than a sound one.
// https://github.com/apache/parquet-format/blob/master/src/main/thrift/parquet.thrift numbers the fields of a header.
import type { CompressionCodec, Encoding, SchemaTree } from 'hyparquet';
import { InputError } from '../../errors.js';
import { decompressSnappy } from '../../kernels/pages.js';
import { MAX_COLUMN_BYTES, MAX_COLUMN_VALUES } from '../limits.js';
import { bytesAt, type Source } from '../source.js';
import { library } from './library.js';

const FIRST_HEADER_BYTES = 2 ** 9;

export interface ColumnChunk {
  path: string[];
  codec: CompressionCodec;
  encodings: Encoding[];
  start: number;
  storedBytes: number;
  /** Once decompressed. */
  bytes: number;
  values: number;
}

/** The highest definition and repetition levels of a leaf. */
export interface Levels {
  definition: number;
  repetition: number;
}

export interface PageContent {
  repetitions: Uint8Array;
  definitions: Uint8Array;
  values: Uint8Array;
}

export interface Page {
  isDictionary: boolean;
  encoding: Encoding;
  /** Of a dictionary's entries, or of values with the nulls among them. */
  count: number;
  /** Once decompressed. */
  bytes: number;
  /** Reads, checks and decompresses the page. The views are valid until the next page is read. */
  read(): PageContent;
}

/** `trees` leads from a top-level column down to the leaf. */
export function levelsOf(trees: SchemaTree[]): Levels {
  const types = trees.map(({ element }) => element.repetition_type);
  return {
    definition: types.filter((type) => type !== 'REQUIRED').length,
    repetition: types.filter((type) => type === 'REPEATED').length,
  };
}

export const bitWidthOf = (highest: number): number => 32 - Math.clz32(highest);

export function findChunk(chunks: ColumnChunk[], { path }: SchemaTree): ColumnChunk | undefined {
  return chunks.find((one) => one.path.length === path.length && one.path.every((name, at) => name === path[at]));
}

/** The chunk of a leaf, if it is within the limits. */
export function chunkOf(chunks: ColumnChunk[], leaf: SchemaTree): ColumnChunk {
  const chunk = findChunk(chunks, leaf);
  if (!chunk) throw new Error('a column is missing');
  if (chunk.values > MAX_COLUMN_VALUES || chunk.bytes > MAX_COLUMN_BYTES) {
    const limits = `the limits are ${MAX_COLUMN_VALUES} and ${MAX_COLUMN_BYTES}`;
    throw new InputError(
      `a column holds ${chunk.values} values in ${chunk.bytes} bytes, and ${limits}; write smaller row groups`,
    );
  }
  return chunk;
}

function within(value: unknown, limit: number): number {
  if (typeof value === 'number' && Number.isInteger(value) && value >= 0 && value <= limit) return value;
  throw new RangeError('the header of a page contradicts the footer');
}

function decompress(stored: Uint8Array, length: number, codec: CompressionCodec): Uint8Array {
  // Writers store nothing, or a stream that decoders refuse, for an empty page.
  if (length === 0) return stored.subarray(0, 0);
  let bytes = stored;
  // Node's own decoders check the checksum and stop at the stated length.
  if (codec === 'SNAPPY') bytes = decompressSnappy(stored, length);
  else if (codec === 'GZIP') bytes = library('node:zlib').gunzipSync(stored, { maxOutputLength: length });
  else if (codec === 'BROTLI') bytes = library('node:zlib').brotliDecompressSync(stored, { maxOutputLength: length });
  else if (codec !== 'UNCOMPRESSED') {
    const decoder = library('hyparquet-compressors').compressors[codec];
    if (!decoder) throw new InputError(`${codec} compression is not read`);
    bytes = decoder(stored, length);
  }
  if (bytes.length !== length) throw new RangeError('a page has a wrong length');
  return bytes;
}

let spare = new Uint8Array();

/** Fresh memory costs more than the read does. */
function readStored(source: Source, position: number, length: number): Uint8Array {
  if (length > spare.length) spare = Buffer.allocUnsafeSlow(2 * length);
  source.read(spare.subarray(0, length), position);
  return spare.subarray(0, length);
}

type Struct = ReturnType<typeof import('hyparquet/src/thrift.js').deserializeTCompactProtocol>;

/** A header has no stated length, and its statistics may be long. Gives it with the position after it. */
function headerAt(source: Source, position: number, end: number): [Struct, number] {
  for (let length = FIRST_HEADER_BYTES; ; length *= 16) {
    const { buffer } = bytesAt(source, position, Math.min(length, end - position));
    const reader = { view: new DataView(buffer), offset: 0 };
    const isAll = position + length >= end;
    try {
      const header = library('hyparquet/src/thrift.js').deserializeTCompactProtocol(reader);
      if (isAll || reader.offset < length) return [header, position + reader.offset];
    } catch (error) {
      if (isAll || error instanceof InputError) throw error;
    }
  }
}

/** Version 1 compresses the levels with the values, each after its length. */
function contentV1(bytes: Uint8Array, levels: Levels): PageContent {
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  let at = 0;
  const [repetitions, definitions] = [levels.repetition, levels.definition].map((highest) => {
    if (highest === 0) return bytes.subarray(0, 0);
    const length = within(view.getUint32(at, true), bytes.length - at - 4);
    at += 4 + length;
    return bytes.subarray(at - length, at);
  });
  return { repetitions, definitions, values: bytes.subarray(at) };
}

/** Version 2 leaves them outside. Some writers store levels even for a column that has none. */
function contentV2(stored: Uint8Array, size: number, header: Struct, codec: CompressionCodec): PageContent {
  const repetitionsEnd = within(header.field_6, stored.length);
  const levelsEnd = repetitionsEnd + within(header.field_5, Math.min(size, stored.length) - repetitionsEnd);
  return {
    repetitions: stored.subarray(0, repetitionsEnd),
    definitions: stored.subarray(repetitionsEnd, levelsEnd),
    values: decompress(stored.subarray(levelsEnd), size - levelsEnd, header.field_7 === false ? 'UNCOMPRESSED' : codec),
  };
}

/** The page at a position, and the position after it. */
function pageAt(source: Source, chunk: ColumnChunk, levels: Levels, position: number): [Page, number] {
  const end = chunk.start + chunk.storedBytes;
  const [header, start] = headerAt(source, position, end);
  const { field_2: statedSize, field_3: storedSize, field_4: checksum } = header;
  const { field_5: v1, field_7: dictionary, field_8: v2 } = header;
  const bytes = within(statedSize, MAX_COLUMN_BYTES);
  const count = dictionary ? within(dictionary.field_1, bytes) : within((v1 ?? v2)?.field_1, MAX_COLUMN_VALUES);
  function read(): PageContent {
    const stored = readStored(source, start, storedSize);
    if (checksum !== undefined && checksum >>> 0 !== library('node:zlib').crc32(stored)) {
      throw new Error('a page fails its checksum');
    }
    if (v2) return contentV2(stored, bytes, v2, chunk.codec);
    return contentV1(decompress(stored, bytes, chunk.codec), dictionary ? { definition: 0, repetition: 0 } : levels);
  }
  const { Encodings } = library('hyparquet/src/constants.js');
  const encoding = dictionary ? 'PLAIN' : Encodings[v2 ? v2.field_4 : v1.field_2];
  return [{ isDictionary: Boolean(dictionary), encoding, count, bytes, read }, start + within(storedSize, end - start)];
}

/**
 * The pages of a chunk, which together have exactly the values that the footer states: a wrong count would pair every
 * later value with another row. All that follows a damaged header is one page, which cannot be read.
 */
export function pagesOf(source: Source, chunk: ColumnChunk, levels: Levels): Page[] {
  const end = within(chunk.start, source.size) + within(chunk.storedBytes, source.size - chunk.start);
  const pages: Page[] = [];
  let [position, valuesLeft, bytesLeft] = [chunk.start, chunk.values, MAX_COLUMN_BYTES];
  while (position < end && valuesLeft > 0) {
    let page: Page;
    try {
      [page, position] = pageAt(source, chunk, levels, position);
      bytesLeft -= within(page.bytes, bytesLeft);
    } catch (error) {
      const read = (): never => {
        throw error;
      };
      page = { isDictionary: false, encoding: 'PLAIN', count: valuesLeft, bytes: 0, read };
    }
    pages.push(page);
    if (!page.isDictionary) valuesLeft -= page.count;
  }
  if (valuesLeft !== 0) throw new RangeError('the headers of the pages contradict the footer');
  return pages;
}
