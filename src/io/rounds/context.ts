import { foldName } from '../fields.js';
import type { OpenOptions } from '../open.js';
import { createSelection, type Selection, type SelectionOptions } from '../selection.js';
import { columnKey } from '../table.js';
import type { Remarks } from './entry.js';
import { joinedRound, type RoundMap, sourcesOf } from './fields.js';
import type { RoundLabel } from './labels.js';

export interface ReadOptions extends SelectionOptions, Pick<OpenOptions, 'format' | 'maxDecompressed'> {
  map?: RoundMap;
  /** The decimal mark of a table, where its numbers do not show it. */
  decimal?: '.' | ',';
  /** Reads every string as text, also one that spells numbers or base64. */
  text?: boolean;
  /** The folder for pipes, decompressed data and sorting. Default: the system's temporary folder. */
  scratch?: string;
  /** Files that are no rounds although they may lie in the folder, such as a snapshot. */
  otherFiles?: (string | undefined)[];
  /** The number of an array's first round. Default: 0. */
  firstRound?: number;
  /** The order in which a wide table's columns make a vector. Default: the first table's. */
  columns?: string[];
  /** In bytes, or for a folder in files. */
  onProgress?(done: number, total: number): void;
}

/** What the reader of one file is given. */
export interface ReaderContext extends Pick<ReadOptions, 'decimal' | 'text' | 'scratch' | 'maxDecompressed'> {
  map: RoundMap;
  selection: Selection;
  firstRound: number;
  /** From the folders named `FIELD=VALUE` above the file, for the records that lack them. */
  fields: Record<string, string>;
  /** The round that the file stands for, by its folder or its name. */
  fileRound?: RoundLabel;
  /** The place of each named dimension, as the first table had them. */
  columnOrder: Map<string, number>;
  remarks: Remarks;
}

export function createContext(options: ReadOptions, remarks: Remarks): ReaderContext {
  const { map = {}, decimal, text, scratch, maxDecompressed, firstRound = 0, columns = [] } = options;
  const columnOrder = new Map(columns.map((name, place) => [columnKey(name), place]));
  const settings = { map, decimal, text, scratch, maxDecompressed, firstRound };
  return { ...settings, selection: createSelection(options), fields: {}, columnOrder, remarks };
}

export function contextOfFile(shared: ReaderContext, above: Record<string, string>, named?: RoundLabel): ReaderContext {
  const { map, selection } = shared;
  const labels = (['round', 'agent', 'dimension', 'sampleSize'] as const).flatMap((field) => sourcesOf(field, map));
  // Any other folder, such as lr=0.1, would pass for a dimension of a table.
  const wanted = [...labels, ...selection.where.map(({ name }) => name)];
  const found = Object.entries(above).flatMap(([name, value]) => {
    const field = wanted.find((other) => foldName(other) === foldName(name));
    return field === undefined ? [] : [[field, value]];
  });
  const fields = Object.fromEntries(found);
  const roundParts = sourcesOf('round', map).map((name) => fields[name]);
  return { ...shared, fields, fileRound: roundParts.includes(undefined) ? named : joinedRound(roundParts) };
}
