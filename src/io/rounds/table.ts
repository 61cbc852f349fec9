import { InputError } from '../../errors.js';
import type { FloatArray } from '../../vector.js';
import { isAmbiguous, numberInCell } from '../table-numbers.js';
import {
  type ColumnPlan,
  FLAG_CLEAR,
  FLAG_SET,
  isEmptyCell,
  isList,
  planColumns,
  type TableSample,
} from './columns.js';
import type { Entry, Reading } from './entry.js';
import { joinedAgent, joinedRound } from './fields.js';
import { agentName, shown } from './labels.js';
import { vectorOf } from './vectors.js';

const SAMPLE_ROWS = 1000;
const SAMPLE_CELLS = 100_000;
const MAX_JOINED_ROWS = 2 ** 16;

function trimmed(cell: unknown): unknown {
  return typeof cell === 'string' ? cell.trim() : cell;
}

/** Finds the entries in the rows of a wide or long table, once its first rows have shown what the columns hold. */
export class TableReader {
  readonly #file: string;
  readonly #reading: Reading;
  readonly #sample: TableSample;
  readonly #sampleLines: number[] = [];
  #plan!: ColumnPlan;
  /** Neighbouring rows of a long table that belong to one proposal, which travel as one entry. */
  #joined?: { first: Entry; dimensions: string[]; values: number[] };

  constructor(file: string, header: string[], delimiter: string, reading: Reading) {
    this.#file = file;
    this.#reading = reading;
    this.#sample = { header, rows: [], delimiter };
  }

  row(cells: unknown[], line: number): void {
    if (this.#plan) {
      this.#read(cells, line);
      return;
    }
    this.#sampleLines.push(line);
    const rows = this.#sample.rows.push(cells);
    if (rows >= SAMPLE_ROWS || rows * cells.length >= SAMPLE_CELLS) this.#readSample();
  }

  end(): void {
    if (!this.#plan) this.#readSample();
    this.#addJoined();
  }

  #readSample(): void {
    this.#plan = planColumns(this.#sample, this.#reading);
    for (const [index, cells] of this.#sample.rows.splice(0).entries()) this.#read(cells, this.#sampleLines[index]);
  }

  #read(cells: unknown[], line: number): void {
    let entries: Entry[] = [];
    try {
      entries = this.#entriesOf(cells, line);
    } catch (error) {
      this.#reading.remarks.rejectFor({ file: this.#file, line }, error);
    }
    for (const entry of entries) {
      if (entry.dimensions) this.#join(entry, entry.dimensions[0], entry.value as FloatArray);
      else this.#addAfterJoined(entry);
    }
  }

  #entriesOf(cells: unknown[], line: number): Entry[] {
    const plan = this.#plan;
    const file = this.#file;
    const partsIn = (columns: number[]): unknown[] => columns.map((column) => trimmed(cells[column]));
    const round = (plan.round.length > 0 ? undefined : this.#reading.fileRound) ?? joinedRound(partsIn(plan.round));
    const agentParts = partsIn(plan.agent);
    const isPlanner = plan.accepted.length === 0 && /^accepted$/i.test(String(agentParts[0]));
    const isUnnamed = agentParts.every((part) => (part ?? '') === '');
    const agent = isPlanner || isUnnamed ? null : joinedAgent(agentParts);
    const accepted = this.#acceptedIn(cells);
    if (isUnnamed && accepted === undefined) throw new InputError('the agent is empty');

    const entries: Entry[] = [];
    if (!isUnnamed || accepted === true) {
      const dimensions = plan.dimension.length > 0 ? [partsIn(plan.dimension).join('/')] : undefined;
      const value = dimensions ? this.#numbersIn(cells, plan.proposal) : this.#vectorIn(cells, plan.proposal);
      entries.push({ file, line, round, agent, value, dimensions });
    }
    if (accepted !== undefined && !(accepted === true && agent === null)) {
      entries.push({ file, line, round, agent: null, value: accepted === true ? agent : accepted });
    }
    return entries;
  }

  /** A vector, an agent's name, `true` for this row, or nothing. */
  #acceptedIn(cells: unknown[]): Entry['value'] | true | undefined {
    const { accepted, acceptedIsFlag } = this.#plan;
    if (accepted.every((column) => isEmptyCell(cells[column]))) return undefined;
    const cell = trimmed(cells[accepted[0]]);
    if (accepted.length > 1 || isList(cell)) return this.#vectorIn(cells, accepted);
    if (acceptedIsFlag && FLAG_CLEAR.test(String(cell))) return undefined;
    return (acceptedIsFlag && FLAG_SET.test(String(cell))) || agentName(cell);
  }

  #vectorIn(cells: unknown[], columns: number[]): FloatArray | null {
    if (!isList(cells[columns[0]])) return this.#numbersIn(cells, columns);
    const vector = vectorOf(columns.map((column) => cells[column]));
    const text = cells[columns[0]];
    if (typeof text === 'string' && text.includes('...')) {
      throw new InputError('the list was shortened with "..." when it was written; save array.tolist() instead');
    }
    return vector;
  }

  /** Text that is no number is the spreadsheet's doing more often than the agent's, so it is not charged to the agent. */
  #numbersIn(cells: unknown[], columns: number[]): Float64Array {
    const vector = new Float64Array(columns.length);
    for (let index = 0; index < columns.length; index++) {
      const cell = cells[columns[index]];
      const value = typeof cell === 'string' ? numberInCell(cell, this.#plan.decimal) : Number(cell ?? Number.NaN);
      if (value === undefined) throw this.#notANumber(String(cell), columns[index]);
      vector[index] = value;
    }
    return vector;
  }

  #notANumber(cell: string, column: number): InputError {
    const where = `in the column ${shown(this.#plan.header[column])}`;
    if (!isAmbiguous(cell)) return new InputError(`expected a number ${where}, got ${shown(cell)}`);
    return new InputError(
      `${shown(cell)} ${where} could be a fraction or thousands; give --decimal point or --decimal comma`,
    );
  }

  #join(entry: Entry, dimension: string, value: FloatArray): void {
    const { first, values } = this.#joined ?? {};
    if (first?.round !== entry.round || first.agent !== entry.agent || values?.length === MAX_JOINED_ROWS)
      this.#addJoined();
    this.#joined ??= { first: entry, dimensions: [], values: [] };
    this.#joined.dimensions.push(dimension);
    this.#joined.values.push(value[0]);
  }

  #addAfterJoined(entry: Entry): void {
    this.#addJoined();
    this.#reading.add(entry);
  }

  #addJoined(): void {
    if (!this.#joined) return;
    const { first, dimensions, values } = this.#joined;
    this.#joined = undefined;
    this.#reading.add({ ...first, dimensions, value: Float64Array.from(values) });
  }
}
