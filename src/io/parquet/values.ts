// The values of a column, of any type, row by row. The rows of a damaged page hold a `LostPage`.
import type { DecodedArray, SchemaTree } from 'hyparquet';
import { isOneRun } from '../../kernels/table-columns.js';
import type { Source } from '../source.js';
import { LostPage } from './as-json.js';
import type { RowGroup } from './file.js';
import { entryAt, indexesIn, Leaf, levelsIn, type ValueOptions } from './leaf.js';
import { damageIn, decoding, library } from './library.js';
import { type ColumnChunk, chunkOf, levelsOf, type Page, pagesOf } from './pages.js';

const WRONG_ROWS = 'a column has a wrong number of rows';

/** Sound pages of a leaf that follow one another, as the library assembles them. They have all of some rows. */
interface SoundRows {
  first: number;
  end: number;
  /** The row to which the first value belongs. */
  skipped: number;
  data: DecodedArray[];
  definitionLevels: Uint32Array;
  repetitionLevels: Uint32Array;
}

function readLeaf(source: Source, group: RowGroup, trees: SchemaTree[], options: ValueOptions): [SoundRows[], string?] {
  const leaf = new Leaf(trees, options);
  const { definition, repetition } = leaf.levels;
  const chunk = chunkOf(group.chunks, trees[trees.length - 1]);
  if (repetition ? chunk.values < group.rowCount : chunk.values !== group.rowCount) throw new Error(WRONG_ROWS);
  const allDefinitions = new Uint32Array(definition && chunk.values);
  const allRepetitions = new Uint32Array(repetition && chunk.values);
  let dictionary: DecodedArray = [];
  function decode({ encoding, count, read }: Page, start: number): DecodedArray {
    const { repetitions, definitions, values } = read();
    if (repetition) allRepetitions.set(levelsIn(repetitions, count, repetition), start);
    const levels = levelsIn(definitions, count, definition);
    if (definition) allDefinitions.set(levels, start);
    const defined = levels.reduce((rest, level) => rest - Number(level !== definition), count);
    return encoding.endsWith('_DICTIONARY')
      ? Array.from(indexesIn(values, defined), (index) => dictionary[entryAt(index, dictionary.length)])
      : leaf.converted(leaf.stored(values, defined, encoding));
  }

  const runs = [{ start: 0, stop: 0, data: [] as DecodedArray[] }];
  let cause: string | undefined;
  for (const page of pagesOf(source, chunk, leaf.levels)) {
    const run = runs[runs.length - 1];
    if (page.isDictionary) {
      dictionary = leaf.converted(leaf.stored(page.read().values, page.count, page.encoding));
      continue;
    }
    const damage = damageIn(() => run.data.push(decode(page, run.stop)));
    if (damage) runs.push({ start: run.stop + page.count, stop: run.stop + page.count, data: [] });
    else run.stop += page.count;
    cause ??= damage;
  }

  const sound = runs.flatMap(({ start, stop, data }) => {
    const levels = {
      definitionLevels: allDefinitions.subarray(start, stop),
      repetitionLevels: allRepetitions.subarray(start, stop),
    };
    const rows = levels.repetitionLevels.reduce((rest, level) => rest - Number(level !== 0), stop - start);
    const [isHead, isTail] = [start === 0, stop === chunk.values];
    if (rows > group.rowCount || (isHead && isTail && rows < group.rowCount)) throw new Error(WRONG_ROWS);
    if (!repetition) return { first: start, end: stop, skipped: start, data, ...levels };
    // Only a page itself says how many lists it holds, and one may run on into the next page.
    if (isHead) return { first: 0, end: isTail ? rows : rows - 1, skipped: 0, data, ...levels };
    const first = group.rowCount - rows;
    const skipped = first - Number(levels.repetitionLevels[0] > 0);
    return isTail ? { first, end: group.rowCount, skipped, data, ...levels } : [];
  });
  return [sound, cause];
}

function leavesUnder(trees: SchemaTree[]): SchemaTree[][] {
  const { children } = trees[trees.length - 1];
  return children.length === 0 ? [trees] : children.flatMap((child) => leavesUnder([...trees, child]));
}

/** The value in each row of a column, or of the member of a struct to which `trees` leads. */
export function readColumn(source: Source, group: RowGroup, trees: SchemaTree[], options: ValueOptions): unknown[] {
  return decoding('a page', () => {
    const paths = leavesUnder(trees);
    const leaves = paths.map((path) => readLeaf(source, group, path, options));
    const pruned = trees.reduceRight((child, tree) => ({ ...tree, children: [child] }));
    const parsers = { ...library('hyparquet/src/convert.js').DEFAULT_PARSERS, ...options.parsers };
    const inner = trees.slice(1).map(({ element }) => element.name);
    const values = new Array<unknown>(group.rowCount).fill(new LostPage(leaves.find(([, cause]) => cause)?.[1] ?? ''));
    // Each turn assembles the next rows that every leaf has.
    for (let row = 0; row < group.rowCount; ) {
      const own = leaves.flatMap(([sound]) => sound.find(({ end }) => end > row) ?? []);
      if (own.length < leaves.length) break;
      row = Math.max(row, ...own.map(({ first }) => first));
      const end = Math.min(group.rowCount, ...own.map((rows) => rows.end));
      const byPath = new Map(paths.map((path, at) => [path[path.length - 1].path.join('.'), own[at]]));
      for (const value of library('hyparquet/src/assemble.js').assembleColumn(pruned, byPath, parsers, row, end)) {
        values[row++] = inner.reduce((struct, name) => struct?.[name] ?? null, value);
      }
    }
    return values;
  });
}

/** `readColumn` for some rows, which ascend. Of a column without lists it decodes only the pages that hold them. */
export function readColumnAt(
  source: Source,
  group: RowGroup,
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
  /** The entry of each slot. The dictionary is read last, for those that were met. */
  const lookUps = new Map<number, number>();
  let dictionary: Page | undefined;
  /** Finds the rows that `rows` lists from `start` up to `end`. */
  function readPage(page: Page, firstRow: number, start: number, end: number): void {
    const { definitions, values } = page.read();
    const hasNulls = definition > 0 && !isOneRun(definitions, page.count, definition);
    const levels = levelsIn(definitions, page.count, hasNulls ? definition : 0);
    const [slots, places]: number[][] = [[], []];
    let [passed, defined] = [0, 0];
    for (let slot = start; slot < end; slot++) {
      const row = rows[slot] - firstRow;
      if (hasNulls) for (; passed < row; passed++) defined += Number(levels[passed] === definition);
      if (hasNulls && levels[row] !== definition) continue;
      slots.push(slot);
      places.push(hasNulls ? defined : row);
    }
    if (page.encoding.endsWith('_DICTIONARY')) {
      const indexes = indexesIn(values, (places.at(-1) ?? -1) + 1);
      for (const [at, place] of places.entries())
        lookUps.set(slots[at], entryAt(indexes[place], dictionary?.count ?? 0));
    } else {
      const count = hasNulls ? levels.filter((level) => level === definition).length : page.count;
      const own = leaf.converted(leaf.storedAt(values, count, page.encoding, places));
      for (const [at, slot] of slots.entries()) found[slot] = own[at];
    }
  }

  let [firstRow, next] = [0, 0];
  for (const page of pagesOf(source, chunk, leaf.levels)) {
    if (page.isDictionary) dictionary = page;
    else firstRow += page.count;
    if (page.isDictionary || !(rows[next] < firstRow)) continue;
    const start = next;
    while (rows[next] < firstRow) next++;
    const damage = damageIn(() => readPage(page, firstRow - page.count, start, next));
    if (damage) found.fill(new LostPage(damage), start, next);
  }
  if (dictionary && lookUps.size > 0) {
    const entries = [...new Set(lookUps.values())].sort((a, b) => a - b);
    const values = leaf.converted(leaf.storedAt(dictionary.read().values, dictionary.count, 'PLAIN', entries));
    const byEntry = new Map(entries.map((entry, at) => [entry, values[at]]));
    for (const [slot, entry] of lookUps) found[slot] = byEntry.get(entry);
  }
  return found;
}
