// Rounds in a table: a row for each proposal, or in a long table for each of its numbers.
import { InputError } from '../../errors.js';
import { wrapperHint } from '../hints.js';
import { MAX_ROUND_LINE_BYTES } from '../limits.js';
import { bytesAt, type Source } from '../source.js';
import { columnKey, findTable, readTable } from '../table.js';
import { isAmbiguous, numberInCell } from '../table-numbers.js';
import { type ColumnPlan, FLAG_CLEAR, FLAG_SET, isEmptyCell, isList, planColumns } from './columns.js';
import { isHeaderFor } from './fields.js';
import type { Origin, ReadContext } from './reading.js';
import { agentName, joinedAgent, joinedRound, sampleSizeOf, shown, type Value, vectorOf } from './values.js';

const SAMPLE_ROWS = 1000;
const SAMPLE_CELLS = 100_000;
const HINT_BYTES = 2 ** 10;
/** As NumPy prints a long array: `[0.1 0.2 ... 0.9]`. */
const SHORTENED_LIST = /^\s*\[[-+\d.,e\s[\]]*\d\.?,?\s+\.\.\./;

/** Cells are text in CSV, and have their own types in Parquet. */
export type Row = [cells: unknown[], origin: Origin];

function trimmed(cell: unknown): unknown {
  return typeof cell === 'string' ? cell.trim() : cell;
}

/** Text that is no number is the spreadsheet's doing more often than the agent's, so it is not charged to the agent. */
function numberAt(cells: unknown[], column: number, { header, decimal }: ColumnPlan): number {
  const cell = cells[column];
  if (typeof cell !== 'string') return Number(cell ?? Number.NaN);
  const value = numberInCell(cell, decimal);
  if (value !== undefined) return value;
  const where = `in the column ${shown(header[column])}`;
  throw new InputError(
    isAmbiguous(cell)
      ? `${shown(cell)} ${where} could be a fraction or thousands; give --decimal point or --decimal comma`
      : `expected a number ${where}, got ${shown(cell)}`,
  );
}

function numbersAt(cells: unknown[], columns: number[], plan: ColumnPlan): Float64Array {
  const vector = new Float64Array(columns.length);
  for (let index = 0; index < columns.length; index++) vector[index] = numberAt(cells, columns[index], plan);
  return vector;
}

function proposalIn(cells: unknown[], plan: ColumnPlan): Value {
  const { proposal, isInOneCell } = plan;
  const first = cells[proposal[0]];
  if (!isInOneCell && !isList(first)) return numbersAt(cells, proposal, plan);
  if (typeof first === 'string' && SHORTENED_LIST.test(first)) {
    throw new InputError('the list was shortened with "..." when it was written; save array.tolist() instead');
  }
  return typeof first === 'string' && proposal.length === 1 ? first : vectorOf(proposal.map((column) => cells[column]));
}

/** A vector, an agent's name, `true` for this row, or nothing. */
function choiceIn(cells: unknown[], plan: ColumnPlan): Value | true | undefined {
  const { accepted, acceptedIsFlag } = plan;
  if (accepted.every((column) => isEmptyCell(cells[column]))) return undefined;
  if (accepted.length > 1) return numbersAt(cells, accepted, plan);
  const cell = trimmed(cells[accepted[0]]);
  if (acceptedIsFlag && FLAG_CLEAR.test(String(cell))) return undefined;
  if (acceptedIsFlag && FLAG_SET.test(String(cell))) return true;
  return typeof cell === 'string' ? cell : isList(cell) ? vectorOf(cell) : agentName(cell);
}

function readRow([cells, { file, line }]: Row, plan: ColumnPlan, { add, fileRound }: ReadContext): void {
  const partsIn = (columns: number[]): unknown[] => columns.map((column) => trimmed(cells[column]));
  const round = (plan.round.length > 0 ? undefined : fileRound) ?? joinedRound(partsIn(plan.round));
  const agentParts = partsIn(plan.agent);
  const isPlanner = plan.accepted.length === 0 && /^accepted$/i.test(String(agentParts[0]));
  const isUnnamed = agentParts.every((part) => (part ?? '') === '');
  const agent = isPlanner || isUnnamed ? null : joinedAgent(agentParts);
  const accepted = choiceIn(cells, plan);
  if (isUnnamed && accepted === undefined) throw new InputError('the agent is empty');

  if (!isUnnamed || accepted === true) {
    const sampleSize = plan.sampleSize.length > 0 ? sampleSizeOf(numberAt(cells, plan.sampleSize[0], plan)) : undefined;
    const textCell = plan.text.length > 0 && cells[plan.text[0]];
    const text = typeof textCell === 'string' ? textCell : undefined;
    if (plan.dimension.length === 0)
      add({ file, line, round, agent, value: proposalIn(cells, plan), sampleSize, text });
    else {
      const dimension = partsIn(plan.dimension).join('/').normalize();
      add({ file, line, round, agent, value: numberAt(cells, plan.proposal[0], plan), sampleSize, text, dimension });
    }
  }
  if (accepted !== undefined && !(accepted === true && agent === null)) {
    add({ file, line, round, agent: null, value: accepted === true ? agent : accepted });
  }
}

/** The first rows wait until there are enough of them to show what the columns hold. */
export function readRows(own: string[], delimiter: string, rows: Iterable<Row>, context: ReadContext): void {
  const { fields, selection, remarks } = context;
  const inherited = Object.keys(fields).filter((name) => !own.map(columnKey).includes(columnKey(name)));
  const header = [...own, ...inherited];
  const conditions = selection.where.map(({ name, values }) => {
    const column = header.map(columnKey).indexOf(columnKey(name));
    return (cells: unknown[]): boolean => values.includes(String(trimmed(cells[column]) ?? ''));
  });
  const sampleRows = Math.min(SAMPLE_ROWS, SAMPLE_CELLS / header.length);
  const waiting: Row[] = [];
  let plan: ColumnPlan | undefined;

  function readWaiting(): void {
    plan ??= planColumns({ header, delimiter, rows: waiting.map(([cells]) => cells) }, context);
    for (const row of waiting.splice(0)) {
      try {
        readRow(row, plan, context);
      } catch (error) {
        remarks.rejectFor(row[1], error);
      }
    }
  }

  for (const row of rows) {
    const [cells] = row;
    for (const [index, name] of inherited.entries()) cells[own.length + index] = fields[name];
    if (!conditions.every((holds) => holds(cells))) remarks.unselectedCount++;
    else if (waiting.push(row) >= sampleRows || plan) readWaiting();
  }
  if (waiting.length > 0) readWaiting();
}

/** `mayBeCut` says whether a last row without its newline may have lost its end. Unlike JSON, it would look whole. */
export function readCsv(source: Source, context: ReadContext, mayBeCut: () => boolean): void {
  const table = findTable(source, isHeaderFor(context));
  const hint = !table.hasWantedHeader && wrapperHint(bytesAt(source, 0, HINT_BYTES).toString());
  if (hint) throw new InputError(hint);

  function* rows(): Generator<Row> {
    for (const [{ cells, cause, end }, line] of readTable(source, table, MAX_ROUND_LINE_BYTES)) {
      if (end === source.size && table.isUnended && mayBeCut()) return;
      if (cells) yield [cells, { file: source.name, line }];
      else context.remarks.reject({ file: source.name, line }, cause as string);
    }
  }
  readRows(table.header, table.delimiter, rows(), context);
}
