// The host's view of the columns in assembly/scan/cells.ts.

import { ROOT } from './scan-plan.js';
import type { Scanner } from './scanner.js';
import { readVarint } from './varint.js';

/** What a column is to the audit. A container is JSON that holds fields. */
const ROLES = ['unused', 'text', 'required', 'payload', 'container'] as const;
const COLUMN_WORDS = 16;
const [MAY_VARY, PAGE] = [3, 9];
const CELL_BYTES = 32;
const DIGITS_BYTES = 24;
/** What the kernels read before a list of words, and write after it. */
const MARGIN_BYTES = 128;

export interface TableColumn {
  /** The name under which a record holds it. */
  member: string;
  role: (typeof ROLES)[number];
  /** Its name in the table. */
  heading: string;
  /** Whether its integers are written as in `9.0`, which stands for 9. */
  hasPoints?: boolean;
}

const encoder = new TextEncoder();

/** Tells the scanner of a table's columns, and returns the address of their list. */
export function loadColumns(
  scanner: Scanner,
  columns: TableColumn[],
  settings: { isCsv: boolean; parsesPayload: boolean },
): number {
  const { workspace, kernels, nodes, sizes } = scanner;
  const list = workspace.reserve(4 * COLUMN_WORDS * columns.length);
  const parsed = columns.map(({ role }) => role === 'container' || (role === 'payload' && settings.parsesPayload));
  const space = workspace.reserve(
    parsed.filter(Boolean).length * (sizes.recordBytes + sizes.bufferBytes + MARGIN_BYTES),
  );
  for (const [index, { member, role, heading, hasPoints }] of columns.entries()) {
    const node = nodes.findIndex(({ parent, name }) => parent === ROOT && name === member);
    const bytes = encoder.encode(heading);
    const start = bytes.subarray(0, 4).reduceRight((word, byte) => (word << 8) | byte, 0);
    const mask = 2 ** (8 * Math.min(4, bytes.length)) - 1;
    const mayVary = nodes[node]?.isOnlyRecipient ? -1 : 0;
    const words = [
      ROLES.indexOf(role),
      node + 1,
      0,
      mayVary,
      Number(parsed[index]),
      Number(hasPoints),
      start,
      mask,
      bytes.length,
    ];
    workspace.u32.set(words, list / 4 + COLUMN_WORDS * index);
  }
  kernels.setColumns(list, columns.length, space, settings.isCsv);
  return list;
}

export type CellType = 'BYTE_ARRAY' | 'INT32' | 'INT64';

/** Space that is used again by the next page, if that fits. */
class Region {
  #start = 0;
  #bytes = -1;

  constructor(readonly scanner: Scanner) {}

  take(bytes: number): number {
    if (bytes > this.#bytes) {
      this.#bytes = Math.max(bytes, 2 * this.#bytes);
      this.#start = this.scanner.workspace.reserve(this.#bytes + 2 * MARGIN_BYTES) + MARGIN_BYTES;
    }
    return this.#start;
  }

  copy(bytes: Uint8Array): [start: number, end: number] {
    const start = this.take(bytes.length);
    this.scanner.workspace.u8.set(bytes, start);
    return [start, start + bytes.length];
  }
}

function check(isSound: number | boolean): void {
  if (!isSound) throw new RangeError('a page does not hold the values that it should');
}

/** Cells, and the bytes that they point into. */
class Cells {
  start = 0;
  count = 0;
  readonly #text: Region;
  readonly #cells: Region;

  constructor(readonly scanner: Scanner) {
    [this.#text, this.#cells] = [new Region(scanner), new Region(scanner)];
  }

  make(type: CellType, values: Uint8Array, count: number, role: TableColumn['role'], indexes: number): void {
    const { kernels, sizes } = this.scanner;
    this.count = 0;
    check(4 * count <= values.length);
    this.start = this.#cells.take((CELL_BYTES + (type === 'BYTE_ARRAY' ? 0 : DIGITS_BYTES)) * count);
    const [start, end] = this.#text.copy(values);
    const digits = this.start + CELL_BYTES * count;
    check(
      type === 'BYTE_ARRAY'
        ? kernels.makeTextCells(start, end, count, ROLES.indexOf(role), sizes.recordBytes, this.start, indexes)
        : kernels.makeIntegerCells(start, end, count, type === 'INT32' ? 4 : 8, digits, this.start, indexes),
    );
    this.count = kernels.cellsMade.value;
  }
}

/** A page of a column that is not repeated. */
export interface ColumnPage {
  firstRow: number;
  rowCount: number;
  /** The level of a row that is not null, and the level of each row, as runs. */
  definedLevel: number;
  definitions: Uint8Array;
  /** Values in Parquet's plain encoding, or indexes into the dictionary: packed bits, runs of that width, or words. */
  values:
    | { type: CellType; plain: Uint8Array }
    | { bits: Uint8Array }
    | { runs: Uint8Array; width: number }
    | { words: Uint32Array };
}

/** Holds the dictionary and the current page of one column. Its work is bounded by their stated sizes. */
export class PagedColumn {
  readonly #dictionary: Cells;
  readonly #plain: Cells;
  readonly #runs: Region;
  readonly #levels: Region;
  readonly #indexes: Region;
  readonly #word: number;
  readonly #mayVary: boolean;

  constructor(
    readonly scanner: Scanner,
    readonly role: TableColumn['role'],
    list: number,
    index: number,
  ) {
    [this.#dictionary, this.#plain] = [new Cells(scanner), new Cells(scanner)];
    [this.#runs, this.#levels, this.#indexes] = [new Region(scanner), new Region(scanner), new Region(scanner)];
    this.#word = list / 4 + COLUMN_WORDS * index;
    this.#mayVary = scanner.workspace.u32[this.#word + MAY_VARY] !== 0;
    this.setDictionary('BYTE_ARRAY', new Uint8Array(), 0);
  }

  setDictionary(type: CellType, plain: Uint8Array, count: number): void {
    this.#dictionary.make(type, plain, count, this.role, 0);
  }

  setPage({ firstRow, rowCount, definedLevel, definitions, values }: ColumnPage): void {
    const { kernels, workspace } = this.scanner;
    const levels = this.#levels.take(4 * rowCount);
    let defined = rowCount;
    if (definedLevel > 0 && !isOneRun(definitions, rowCount, definedLevel)) {
      check(kernels.readRuns(...this.#runs.copy(definitions), rowCount, 32 - Math.clz32(definedLevel), levels));
      defined = kernels.countDefined(levels, rowCount, definedLevel);
    }
    const indexes = this.#indexes.take(4 * defined);
    if ('plain' in values) this.#plain.make(values.type, values.plain, defined, this.role, indexes);
    else if ('words' in values) workspace.u32.set(values.words, indexes / 4);
    else if ('bits' in values) check(kernels.unpackBits(...this.#runs.copy(values.bits), defined, 1, indexes));
    else check(defined === 0 || kernels.readRuns(...this.#runs.copy(values.runs), defined, values.width, indexes));
    if (defined < rowCount) kernels.spread(indexes, levels, rowCount, definedLevel);

    const { start, count } = 'plain' in values ? this.#plain : this.#dictionary;
    const mayVary = this.#mayVary && defined === rowCount && kernels.mayRepeatAll(start, count);
    workspace.u32[this.#word + MAY_VARY] = mayVary ? -1 : 0;
    workspace.u32.set([start, count, (defined < rowCount ? levels : indexes) - 4 * firstRow], this.#word + PAGE);
  }
}

/** Whether the runs begin with one that gives `count` rows the same `level`, as in a page without nulls. */
export function isOneRun(runs: Uint8Array, count: number, level: number): boolean {
  const { value: header, size } = readVarint(runs);
  return header % 2 === 0 && header / 2 >= count && runs[size] === level;
}
