// The values of a column, of any type. Levels and indexes are decoded by a kernel, which a damaged page cannot stall,
// and the library does the rest.
import type { DecodedArray, Encoding, ParquetParsers, SchemaElement, SchemaTree } from 'hyparquet';
import type { convert } from 'hyparquet/src/convert.js';
import { decodeRuns } from '../../kernels/pages.js';
import { isOneRun } from '../../kernels/table-columns.js';
import type { Source } from '../source.js';
import { decoding, library } from './library.js';
import { bitWidthOf, type ColumnChunk, chunkOf, levelsOf, type Page, pagesOf } from './pages.js';

type ColumnDecoder = Parameters<typeof convert>[1];

export interface ValueOptions {
  parsers?: Partial<ParquetParsers>;
  /** False leaves binary data as bytes. */
  utf8?: boolean;
}

export interface Group {
  rowCount: number;
  chunks: ColumnChunk[];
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

/** Decodes the pages of one leaf. `trees` leads from a top-level column down to it. */
class Leaf {
  readonly levels;
  readonly #element: SchemaElement;
  readonly #decoder: ColumnDecoder;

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

type Datapage = typeof import('hyparquet/src/datapage.js');

function levelsIn(runs: Uint8Array, count: number, highest: number): Uint32Array {
  return highest === 0 ? new Uint32Array() : decodeRuns(runs, count, bitWidthOf(highest));
}

function indexesIn(values: Uint8Array, count: number): Uint32Array {
  return count === 0 ? new Uint32Array() : decodeRuns(values.subarray(1), count, values[0]);
}

function entryAt(index: number, entries: number): number {
  if (index < entries) return index;
  throw new Error('an index lies outside the dictionary');
}

/** The values and levels of a whole leaf, as the library assembles them. */
function readLeaf(source: Source, group: Group, trees: SchemaTree[], options: ValueOptions) {
  const leaf = new Leaf(trees, options);
  const { definition, repetition } = leaf.levels;
  const chunk = chunkOf(group.chunks, trees[trees.length - 1]);
  const definitionLevels = new Uint32Array(definition && chunk.values);
  const repetitionLevels = new Uint32Array(repetition && chunk.values);
  const data: DecodedArray[] = [];
  let dictionary: DecodedArray = [];
  let done = 0;
  for (const { isDictionary, encoding, count, read } of pagesOf(source, chunk, leaf.levels)) {
    const { repetitions, definitions, values } = read();
    if (isDictionary) {
      dictionary = leaf.converted(leaf.stored(values, count, encoding));
      continue;
    }
    if (repetition) repetitionLevels.set(levelsIn(repetitions, count, repetition), done);
    const levels = levelsIn(definitions, count, definition);
    if (definition) definitionLevels.set(levels, done);
    const defined = levels.reduce((rest, level) => rest - Number(level !== definition), count);
    done += count;
    data.push(
      encoding.endsWith('_DICTIONARY')
        ? Array.from(indexesIn(values, defined), (index) => dictionary[entryAt(index, dictionary.length)])
        : leaf.converted(leaf.stored(values, defined, encoding)),
    );
  }
  const rows = repetitionLevels.reduce((rest, level) => rest - Number(level !== 0), done);
  if (rows !== group.rowCount) throw new Error('a column has a wrong number of rows');
  return { skipped: 0, data, definitionLevels, repetitionLevels };
}

function leavesUnder(trees: SchemaTree[]): SchemaTree[][] {
  const { children } = trees[trees.length - 1];
  return children.length === 0 ? [trees] : children.flatMap((child) => leavesUnder([...trees, child]));
}

/** The value in each row of a column, or of the member of a struct to which `trees` leads. */
export function readColumn(source: Source, group: Group, trees: SchemaTree[], options: ValueOptions): unknown[] {
  return decoding('a page', () => {
    const leaves = leavesUnder(trees).map(
      (path) => [path[path.length - 1].path.join('.'), readLeaf(source, group, path, options)] as const,
    );
    const pruned = trees.reduceRight((child, tree) => ({ ...tree, children: [child] }));
    const parsers = { ...library('hyparquet/src/convert.js').DEFAULT_PARSERS, ...options.parsers };
    const rows = library('hyparquet/src/assemble.js').assembleColumn(
      pruned,
      new Map(leaves),
      parsers,
      0,
      group.rowCount,
    );
    const inner = trees.slice(1).map(({ element }) => element.name);
    return inner.length === 0 ? rows : rows.map((row) => inner.reduce((struct, name) => struct?.[name] ?? null, row));
  });
}

/** `readColumn` for some rows, which ascend. Of a column without lists it decodes only the pages that hold them. */
export function readColumnAt(
  source: Source,
  group: Group,
  trees: SchemaTree[],
  rows: number[],
  options: ValueOptions,
): unknown[] {
  const tree = trees[trees.length - 1];
  if (tree.children.length > 0 || levelsOf(trees).repetition > 0) {
    const all = readColumn(source, group, trees, options);
    return rows.map((row) => all[row]);
  }
  return decoding('a page', () => readLeafAt(source, chunkOf(group.chunks, tree), new Leaf(trees, options), rows));
}

function readLeafAt(source: Source, chunk: ColumnChunk, leaf: Leaf, rows: number[]): unknown[] {
  const { definition } = leaf.levels;
  const found = new Array<unknown>(rows.length).fill(null);
  const fill = (slots: number[], stored: unknown[], at: (index: number) => number): void => {
    const values = leaf.converted(stored);
    for (const [index, slot] of slots.entries()) found[slot] = values[at(index)];
  };
  /** The dictionary is read last, for the entries that were met. */
  const lookUps = { slots: [] as number[], entries: [] as number[] };
  let dictionary: Page | undefined;
  let [firstRow, next] = [0, 0];
  for (const page of pagesOf(source, chunk, leaf.levels)) {
    if (page.isDictionary) dictionary = page;
    else firstRow += page.count;
    if (page.isDictionary || rows[next] >= firstRow) continue;
    const { definitions, values } = page.read();
    const hasNulls = definition > 0 && !isOneRun(definitions, page.count, definition);
    const levels = levelsIn(definitions, page.count, hasNulls ? definition : 0);
    const [slots, places]: number[][] = [[], []];
    let [passed, defined] = [0, 0];
    for (; rows[next] < firstRow; next++) {
      const row = rows[next] - (firstRow - page.count);
      if (hasNulls) for (; passed < row; passed++) defined += Number(levels[passed] === definition);
      if (hasNulls && levels[row] !== definition) continue;
      slots.push(next);
      places.push(hasNulls ? defined : row);
    }
    if (page.encoding.endsWith('_DICTIONARY')) {
      const indexes = indexesIn(values, (places.at(-1) ?? -1) + 1);
      for (const slot of slots) lookUps.slots.push(slot);
      for (const place of places) lookUps.entries.push(entryAt(indexes[place], dictionary?.count ?? 0));
    } else {
      const count = hasNulls ? levels.filter((level) => level === definition).length : page.count;
      fill(slots, leaf.storedAt(values, count, page.encoding, places), (index) => index);
    }
    if (next === rows.length) break;
  }
  if (dictionary && lookUps.slots.length > 0) {
    const entries = [...new Set(lookUps.entries)].sort((a, b) => a - b);
    const placeOf = new Map(entries.map((entry, place) => [entry, place]));
    const stored = leaf.storedAt(dictionary.read().values, dictionary.count, 'PLAIN', entries);
    fill(lookUps.slots, stored, (index) => placeOf.get(lookUps.entries[index]) ?? 0);
  }
  return found;
}
