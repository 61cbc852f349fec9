import { InputError } from '../../errors.js';
import type { FloatArray } from '../../vector.js';
import { columnKey } from '../table.js';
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
import type { ReaderContext } from './context.js';
import type { Entry } from './entry.js';
import { joinedAgent, joinedRound, sampleSizeOf } from './fields.js';
import { agentName, shown } from './labels.js';
import { type Value, vectorOf } from './values.js';

const SAMPLE_ROWS = 1000;
const SAMPLE_CELLS = 100_000;
const MAX_JOINED_ROWS = 2 ** 16;
/** As NumPy prints a long array: `[0.1 0.2 ... 0.9]`. */
const SHORTENED_LIST = /^\s*\[[-+\d.,e\s[\]]*\d\.?,?\s+\.\.\./;

function trimmed(cell: unknown): unknown {
  return typeof cell === 'string' ? cell.trim() : cell;
}

/** Finds the entries in the rows of a wide or long table, once its first rows have shown what the columns hold. */
export class TableReader {
  readonly #file: string;
  readonly #context: ReaderContext;
  readonly #sample: TableSample;
  readonly #sampleLines: number[] = [];
  readonly #width: number;
  /** The values of the columns that the file lacks and its folders give. */
  readonly #inherited: string[];
  readonly #conditions: { column: number; values: string[] }[];
  #plan!: ColumnPlan;
  #columns?: string[];
  #entries: Entry[] = [];
  /** Neighbouring rows of a long table that belong to one proposal, which travel as one entry. */
  #joined?: { first: Entry; dimensions: string[]; values: number[] };

  constructor(file: string, header: string[], delimiter: string, context: ReaderContext) {
    this.#file = file;
    this.#context = context;
    const keys = header.map(columnKey);
    const inherited = Object.entries(context.fields).filter(([name]) => !keys.includes(columnKey(name)));
    this.#inherited = inherited.map(([, value]) => value);
    this.#sample = { header: [...header, ...inherited.map(([name]) => name)], rows: [], delimiter };
    this.#width = header.length;
    const allKeys = this.#sample.header.map(columnKey);
    this.#conditions = context.selection.where.map(({ name, values }) => ({
      column: allKeys.indexOf(columnKey(name)),
      values,
    }));
  }

  row(own: unknown[], line: number): void {
    const cells =
      this.#inherited.length > 0
        ? [...Array.from({ length: this.#width }, (_, column) => own[column]), ...this.#inherited]
        : own;
    if (!this.#conditions.every(({ column, values }) => values.includes(String(trimmed(cells[column]) ?? '')))) {
      this.#context.remarks.unselectedCount++;
      return;
    }
    if (this.#plan) {
      this.#read(cells, line);
      return;
    }
    this.#sampleLines.push(line);
    const rows = this.#sample.rows.push(cells);
    if (rows >= SAMPLE_ROWS || rows * cells.length >= SAMPLE_CELLS) this.#readSample();
  }

  /** The entries that have become known since the last call. */
  take(): Entry[] {
    return this.#entries.splice(0);
  }

  /** The last entries. */
  end(): Entry[] {
    if (!this.#plan && this.#sample.rows.length > 0) this.#readSample();
    this.#addJoined();
    return this.take();
  }

  #readSample(): void {
    this.#plan = planColumns(this.#sample, this.#context);
    const { proposal, header, isInOneCell } = this.#plan;
    if (!isInOneCell) this.#columns = proposal.map((column) => header[column]);
    for (const [index, cells] of this.#sample.rows.splice(0).entries()) this.#read(cells, this.#sampleLines[index]);
  }

  #read(cells: unknown[], line: number): void {
    let entries: Entry[] = [];
    try {
      entries = this.#entriesOf(cells, line);
    } catch (error) {
      this.#context.remarks.rejectFor({ file: this.#file, line }, error);
    }
    for (const entry of entries) {
      if (entry.isPartial) this.#join(entry, (entry.columns as string[])[0], entry.value as FloatArray);
      else this.#addAfterJoined(entry);
    }
  }

  #entriesOf(cells: unknown[], line: number): Entry[] {
    const plan = this.#plan;
    const file = this.#file;
    const partsIn = (columns: number[]): unknown[] => columns.map((column) => trimmed(cells[column]));
    const round = (plan.round.length > 0 ? undefined : this.#context.fileRound) ?? joinedRound(partsIn(plan.round));
    const agentParts = partsIn(plan.agent);
    const isPlanner = plan.accepted.length === 0 && /^accepted$/i.test(String(agentParts[0]));
    const isUnnamed = agentParts.every((part) => (part ?? '') === '');
    const agent = isPlanner || isUnnamed ? null : joinedAgent(agentParts);
    const accepted = this.#acceptedIn(cells);
    if (isUnnamed && accepted === undefined) throw new InputError('the agent is empty');

    const entries: Entry[] = [];
    if (!isUnnamed || accepted === true) {
      const isPartial = plan.dimension.length > 0;
      const columns = isPartial ? [partsIn(plan.dimension).join('/').normalize()] : this.#columns;
      const value = isPartial ? this.#numbersIn(cells, plan.proposal) : this.#proposalIn(cells);
      const [sampleSize, text] = [this.#sampleSizeIn(cells), cells[plan.text[0]]];
      entries.push({
        file,
        line,
        round,
        agent,
        value,
        columns,
        isPartial,
        sampleSize,
        text: typeof text === 'string' ? text : undefined,
      });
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
    if (accepted.length > 1) return this.#numbersIn(cells, accepted);
    if (acceptedIsFlag && FLAG_CLEAR.test(String(cell))) return undefined;
    if (acceptedIsFlag && FLAG_SET.test(String(cell))) return true;
    return typeof cell === 'string' ? cell : isList(cell) ? vectorOf(cell) : agentName(cell);
  }

  #proposalIn(cells: unknown[]): Value {
    const { proposal, isInOneCell } = this.#plan;
    const first = cells[proposal[0]];
    if (!isInOneCell && !isList(first)) return this.#numbersIn(cells, proposal);
    if (typeof first !== 'string') return vectorOf(proposal.map((column) => cells[column]));
    if (SHORTENED_LIST.test(first)) {
      throw new InputError('the list was shortened with "..." when it was written; save array.tolist() instead');
    }
    return proposal.length === 1 ? first : vectorOf(proposal.map((column) => cells[column]));
  }

  #sampleSizeIn(cells: unknown[]): number | undefined {
    const { sampleSize } = this.#plan;
    return sampleSize.length === 0 ? undefined : sampleSizeOf(this.#numbersIn(cells, sampleSize)[0]);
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
    this.#entries.push(entry);
  }

  #addJoined(): void {
    if (!this.#joined) return;
    const { first, dimensions, values } = this.#joined;
    this.#joined = undefined;
    this.#entries.push({ ...first, columns: dimensions, value: Float64Array.from(values) });
  }
}
