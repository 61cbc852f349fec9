// What the readers of all formats are given, and what they produce.
import { InputError } from '../../errors.js';
import { foldName } from '../fields.js';
import type { OpenOptions } from '../open.js';
import { createSelection, type Selection, type SelectionOptions } from '../selection.js';
import { columnKey } from '../table.js';
import { type RoundMap, sourcesOf } from './fields.js';
import { RunShape } from './shape.js';
import { joinedRound, type RoundLabel, type Value } from './values.js';

/** How many rejected lines, and how many repeated proposals, are listed. All are counted. */
export const MAX_LISTED = 100;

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

export interface Origin {
  file: string;
  /** Counted from 1; in Parquet, the row. Null where the format has no lines. */
  line: number | null;
}

/** A proposal, or what the planner accepted. */
export interface Entry extends Origin {
  round: RoundLabel;
  /** Null for what the planner accepted. */
  agent: string | null;
  /** The reader may reuse a vector, so whoever keeps it makes a copy. */
  value: Value;
  sampleSize?: number;
  /** The text that the vector is an embedding of. */
  text?: string;
  /** Set on the last entry of a line that holds a whole round, or nothing but what was accepted. */
  endsRound?: boolean;
}

/** A row of a long table: one number of a proposal. */
export interface Coordinate extends Omit<Entry, 'value'> {
  dimension: string;
  value: number;
}

/** What one pass over an input shares, and what is known of the file in hand. */
export interface ReadContext extends Omit<ReadOptions, 'columns'> {
  map: RoundMap;
  selection: Selection;
  remarks: Remarks;
  columns: ColumnNames;
  shape: RunShape;
  add(entry: Entry | Coordinate): void;
  /** From the folders named `FIELD=VALUE` above the file, for the records that lack them. */
  fields: Record<string, string>;
  /** The round that the file stands for, by its folder or its name. */
  fileRound?: RoundLabel;
}

export function startReading(options: ReadOptions, remarks: Remarks, add: ReadContext['add']): ReadContext {
  const columns = new ColumnNames();
  columns.name(options.columns);
  const shape = new RunShape(options.text);
  return {
    ...options,
    map: options.map ?? {},
    selection: createSelection(options),
    remarks,
    columns,
    shape,
    add,
    fields: {},
  };
}

/** Adds what the folders above a file say, and the round that its name gives if they say none. */
export function withPath(context: ReadContext, above: Record<string, string>, named?: RoundLabel): ReadContext {
  const { map, selection } = context;
  const labels = (['round', 'agent', 'dimension', 'sampleSize'] as const).flatMap((field) => sourcesOf(field, map));
  // Any other folder, such as lr=0.1, would pass for a dimension of a table.
  const wanted = [...labels, ...selection.where.map(({ name }) => name)];
  const found = Object.entries(above).flatMap(([name, value]) => {
    const field = wanted.find((other) => foldName(other) === foldName(name));
    return field === undefined ? [] : [[field, value]];
  });
  const fields = Object.fromEntries(found);
  const roundParts = sourcesOf('round', map).map((name) => fields[name]);
  return { ...context, fields, fileRound: roundParts.includes(undefined) ? named : joinedRound(roundParts) };
}

/** The names of the coordinates in vectors of each length, as the input first gave them. */
export class ColumnNames extends Map<number, string[]> {
  name(names: string[] | undefined): void {
    if (names && !this.has(names.length)) this.set(names.length, names);
  }

  /** The files of a folder, or of a resumed run, may list the same columns in another order. The first order holds. */
  inOrder<Item>(items: Item[], nameOf: (item: Item) => string): Item[] {
    this.name(items.map(nameOf));
    const places = new Map(this.get(items.length)?.map((name, place) => [columnKey(name), place]));
    const placeOf = (item: Item): number => places.get(columnKey(nameOf(item))) ?? places.size;
    return items.toSorted((a, b) => placeOf(a) - placeOf(b));
  }
}

export interface RejectedInput extends Origin {
  cause: string;
}

export interface RepeatedProposal extends Origin {
  round: RoundLabel;
  agent: string;
  /** An identical repeat counts once. Otherwise the agent is left out of the round, and the line is rejected. */
  identical: boolean;
}

export function describeRejected({ file, line, cause }: RejectedInput): string {
  return `${file}${line === null ? '' : `:${line}`}: ${cause}`;
}

/** What there is to say about the input itself. */
export class Remarks {
  readonly rejected: RejectedInput[] = [];
  rejectedCount = 0;
  readonly repeatedProposals: RepeatedProposal[] = [];
  repeatedProposalCount = 0;
  /** The records that `where` passed over. */
  unselectedCount = 0;
  readonly notes: string[] = [];

  constructor(readonly onRejected?: (rejected: RejectedInput) => void) {}

  reject({ file, line }: Origin, cause: string): void {
    if (this.rejectedCount++ < MAX_LISTED) this.rejected.push({ file, line, cause });
    this.onRejected?.({ file, line, cause });
  }

  /** Rejects for an `InputError`. Any other error is no fault of the input, and goes on. */
  rejectFor(origin: Origin, error: unknown): void {
    if (!(error instanceof InputError)) throw error;
    const prefix = `${origin.file}: `;
    this.reject(origin, error.message.startsWith(prefix) ? error.message.slice(prefix.length) : error.message);
  }

  repeat({ file, line, round }: Entry, agent: string, identical: boolean): void {
    if (this.repeatedProposalCount++ < MAX_LISTED) this.repeatedProposals.push({ round, agent, identical, file, line });
  }

  note(text: string): void {
    if (this.notes.length < MAX_LISTED && !this.notes.includes(text)) this.notes.push(text);
  }
}
