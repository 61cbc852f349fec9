// Decodes the pages of one leaf of the schema. Levels and indexes are decoded by a kernel, which a damaged page cannot
// stall, and the library does the rest.
import type { DecodedArray, Encoding, ParquetParsers, SchemaElement, SchemaTree } from 'hyparquet';
import type { convert } from 'hyparquet/src/convert.js';
import { decodeRuns } from '../../kernels/pages.js';
import { library } from './library.js';
import { bitWidthOf, type Levels, levelsOf } from './pages.js';

type ColumnDecoder = Parameters<typeof convert>[1];
type Datapage = typeof import('hyparquet/src/datapage.js');

export interface ValueOptions {
  parsers?: Partial<ParquetParsers>;
  /** False leaves binary data as bytes. */
  utf8?: boolean;
}

/** The library would round a decimal to a double. A whole one keeps its digits, as it does in JSON. */
function exactDecimal(stored: unknown, scale: number): number | bigint {
  const digits =
    stored instanceof Uint8Array
      ? BigInt.asIntN(8 * stored.length, BigInt(`0x0${Buffer.from(stored).toString('hex')}`))
      : BigInt(stored as number | bigint);
  const unit = 10n ** BigInt(scale);
  const value = Number(`${digits}e-${scale}`);
  return digits % unit === 0n && !Number.isSafeInteger(value) ? digits / unit : value;
}

export class Leaf {
  readonly levels: Levels;
  readonly #element: SchemaElement;
  readonly #decoder: ColumnDecoder;

  /** `trees` leads from a top-level column down to the leaf. */
  constructor(trees: SchemaTree[], { parsers, utf8 }: ValueOptions) {
    const { element } = trees[trees.length - 1];
    this.levels = levelsOf(trees);
    this.#element = element;
    const allParsers = { ...library('hyparquet/src/convert.js').DEFAULT_PARSERS, ...parsers };
    this.#decoder = { element, parsers: allParsers, utf8, schemaPath: trees } as ColumnDecoder;
  }

  /** Values as they are stored, from a copy of the page, since they point into it. */
  stored(values: Uint8Array, count: number, encoding: Encoding): DecodedArray {
    if (count === 0) return [];
    if (encoding === 'RLE') return Array.from(decodeRuns(values.subarray(4), count, 1), Boolean);
    if (!/^(PLAIN|DELTA_\w+|BYTE_STREAM_SPLIT|ALP)$/.test(encoding)) throw new Error('a page has an unknown encoding');
    const element = { ...this.#element, repetition_type: 'REQUIRED' };
    const asRequired = { type: element.type, element, schemaPath: [{ element, children: [] }] } as unknown;
    const header = { num_values: count, encoding } as Parameters<Datapage['readDataPage']>[1];
    const { readDataPage } = library('hyparquet/src/datapage.js');
    return readDataPage(Uint8Array.from(values), header, asRequired as ColumnDecoder).dataPage;
  }

  /** `stored` for some places only, which ascend. Most columns are then read without the library. */
  storedAt(values: Uint8Array, count: number, encoding: Encoding, places: number[]): unknown[] {
    const { type } = this.#element;
    const view = new DataView(values.buffer, values.byteOffset, values.length);
    if (encoding === 'PLAIN' && type === 'INT32') return places.map((place) => view.getInt32(4 * place, true));
    if (encoding === 'PLAIN' && type === 'INT64') return places.map((place) => view.getBigInt64(8 * place, true));
    if (encoding === 'PLAIN' && type === 'BOOLEAN')
      return places.map((place) => Boolean((view.getUint8(place >>> 3) >> (place & 7)) & 1));
    if (encoding !== 'PLAIN' || type !== 'BYTE_ARRAY') {
      const all = this.stored(values, count, encoding);
      return places.map((place) => all[place]);
    }
    let [at, passed] = [0, 0];
    return places.map((place) => {
      for (; passed < place; passed++) at += 4 + view.getUint32(at, true);
      return Buffer.from(values.subarray(at + 4, at + 4 + view.getUint32(at, true)));
    });
  }

  converted(stored: DecodedArray): DecodedArray {
    const { converted_type, logical_type, scale = 0 } = this.#element;
    if (converted_type !== 'DECIMAL' && logical_type?.type !== 'DECIMAL') {
      return library('hyparquet/src/convert.js').convert(stored, this.#decoder);
    }
    const places = logical_type?.type === 'DECIMAL' ? logical_type.scale : scale;
    if (!(places >= 0 && places < 2 ** 10)) throw new Error('a decimal has an impossible scale');
    return Array.from(stored as ArrayLike<unknown>, (value) => exactDecimal(value, places));
  }
}

export function levelsIn(runs: Uint8Array, count: number, highest: number): Uint32Array {
  return highest === 0 ? new Uint32Array() : decodeRuns(runs, count, bitWidthOf(highest));
}

export function indexesIn(values: Uint8Array, count: number): Uint32Array {
  return count === 0 ? new Uint32Array() : decodeRuns(values.subarray(1), count, values[0]);
}

export function entryAt(index: number, entries: number): number {
  if (index < entries) return index;
  throw new Error('an index lies outside the dictionary');
}
