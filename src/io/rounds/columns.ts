// Works out from a table's header and first rows which columns hold what.
import { InputError } from '../../errors.js';
import { compareNatural } from '../folder.js';
import { columnKey } from '../table.js';
import { type DecimalMark, findDecimalMark, isMissing, numberInCell } from '../table-numbers.js';
import { columnsOf, DIMENSION_NAMES, missingFields, type RoundField } from './fields.js';
import type { ReadContext } from './reading.js';
import { listed } from './values.js';

/** Columns of numbers that tables carry beside their data. */
const BOOKKEEPING = /^(|unnamed:\d+|indexlevel\d+|index|id|row|time|timestamp|date|seed|run|runid)$/;
/** Also what fails to be a number only by its unit, so that such a column is refused and not passed over. */
const LIKE_A_NUMBER = /^[^\p{L}\d]{0,4}\d[\d.,\s'’]*[^\p{L}\d\s.,'’]{0,2}$/u;
export const FLAG_SET = /^(true|t|yes|y|x|1|1\.0)$/i;
export const FLAG_CLEAR = /^(false|f|no|n|0|0\.0)$/i;

/** Which columns of a table hold what. A field that the table lacks has none. */
export interface ColumnPlan extends Record<RoundField, number[]> {
  header: string[];
  /** Whether one cell holds a whole proposal: a list, base64 or text. */
  isInOneCell: boolean;
  /** Whether `accepted` marks the chosen agent's row, and does not hold a name or a vector. */
  acceptedIsFlag: boolean;
  decimal: DecimalMark | undefined;
}

/** The start of a table. */
export interface TableSample {
  header: string[];
  rows: unknown[][];
  delimiter: string;
}

export function isEmptyCell(cell: unknown): boolean {
  return cell === null || cell === undefined || (typeof cell === 'string' && isMissing(cell));
}

/** `(1, 2)` is a Python tuple, but `(1,234.50)` is an accountant's negative number. */
export function isList(cell: unknown): boolean {
  return typeof cell === 'string' ? /^\s*([[{]|\([^,]*,[ )])/.test(cell) : typeof cell === 'object' && cell !== null;
}

function indexesWhere(keys: string[], test: (key: string, column: number) => boolean): number[] {
  return keys.flatMap((key, column) => (test(key, column) ? [column] : []));
}

function isNumber(cell: unknown): boolean {
  return typeof cell === 'string'
    ? numberInCell(cell, '.') !== undefined || LIKE_A_NUMBER.test(cell.trim())
    : typeof cell === 'number' || typeof cell === 'bigint';
}

function isMostly(test: (cell: unknown) => boolean, { rows }: TableSample, column: number): boolean {
  const cells = rows.map((row) => row[column]).filter((cell) => !isEmptyCell(cell));
  return cells.filter(test).length > cells.length / 2;
}

/** In a wide table: the numbered columns, such as x0, x1, x2, where they are the most; otherwise all with numbers. */
function dimensionColumns(sample: TableSample, keys: string[], free: number[]): number[] {
  const stems = keys.map((key) => /^(\D*)\d+\]?$/.exec(key)?.[1]);
  const stemCounts = new Map<string | undefined, number>();
  for (const column of free) stemCounts.set(stems[column], (stemCounts.get(stems[column]) ?? 0) + 1);
  const isNumbered = (column: number): boolean => stems[column] !== undefined && stemCounts.get(stems[column]) !== 1;
  const candidates = free.filter((column) => isNumbered(column) || isMostly(isNumber, sample, column));
  const numbered = candidates.filter(isNumbered);
  if (numbered.length <= candidates.length / 2) return candidates;
  return numbered.sort((a, b) => compareNatural(keys[a], keys[b]));
}

/** Finds the columns of the proposal in a table that has none of that name, and says which it took. */
function inferProposal(sample: TableSample, keys: string[], taken: Set<number>, context: ReadContext): number[] {
  const free = indexesWhere(keys, (key, column) => !taken.has(column) && !BOOKKEEPING.test(key));
  const columns = dimensionColumns(sample, keys, free);
  const used = new Set([...taken, ...columns]);
  const unused = indexesWhere(keys, (key, column) => key !== '' && !used.has(column));
  if (columns.length > 0 && unused.length > 0) {
    const names = listed(unused.map((column) => sample.header[column]));
    context.remarks.note(`These columns were not taken as part of the proposal: ${names}. --map proposal=… chooses.`);
  }
  return columns;
}

/** A long table whose dimension column was not recognised would look as if every agent kept proposing again. */
function looksLong({ rows }: TableSample, { round, agent, proposal }: ColumnPlan): boolean {
  const distinct = (columns: number[]): number =>
    new Set(rows.map((row) => columns.map((column) => row[column]).join('\n'))).size;
  const key = [...round, ...agent];
  return proposal.length <= 2 && rows.length > 0 && distinct([...key, ...proposal]) >= 2 * distinct(key);
}

function checkUnique(field: RoundField, columns: number[], keys: string[], header: string[]): void {
  const twin = columns.find((column, index) => index > 0 && keys[column] === keys[columns[index - 1]]);
  if (twin !== undefined) throw new InputError(`two columns are named "${header[twin]}", so the ${field} is ambiguous`);
}

export function planColumns(sample: TableSample, context: ReadContext): ColumnPlan {
  const { header, rows } = sample;
  const { map } = context;
  const keys = header.map(columnKey);
  const named = (field: RoundField): number[] => columnsOf(field, keys, map);
  const orElse = (field: RoundField, test: (key: string) => boolean): number[] =>
    named(field).length > 0 || map[field] ? named(field) : indexesWhere(keys, test);

  const [round, agent] = [named('round'), named('agent')];
  const accepted = orElse('accepted', (key) => /^accepted\[?\d/.test(key));
  const sampleSize = named('sampleSize');
  const selecting = indexesWhere(keys, (key) => context.selection.where.some(({ name }) => columnKey(name) === key));
  const taken = new Set([...round, ...agent, ...accepted, ...sampleSize, ...selecting]);
  let proposal = orElse('proposal', (key) => key === 'value').filter((column) => !taken.has(column));
  const dimensionName = proposal.length === 1 && DIMENSION_NAMES.find((name) => keys.includes(name));
  const isNamed = proposal.length === 1 && (map.proposal !== undefined || keys[proposal[0]] === 'proposal');
  const isInOneCell = isNamed
    ? context.text === true || !isMostly(isNumber, sample, proposal[0])
    : isMostly(isList, sample, proposal[0]);
  const dimension = isInOneCell ? [] : orElse('dimension', (key) => key === dimensionName);
  if (!map.proposal && !keys.includes('proposal') && !(dimension.length > 0 && proposal.length === 1) && !isInOneCell) {
    proposal = inferProposal(sample, keys, new Set([...taken, ...dimension]), context);
  }
  if (!isInOneCell && dimension.length === 0) proposal = context.columns.inOrder(proposal, (column) => header[column]);
  const text = named('text').filter((column) => !proposal.includes(column));

  const texts = isInOneCell ? [] : rows.flatMap((row) => proposal.slice(0, 100).map((column) => String(row[column])));
  const marks = rows.map((row) => row[accepted[0]]).filter((cell) => !isEmptyCell(cell));
  const plan: ColumnPlan = {
    ...{ header, round, agent, proposal, accepted, dimension, sampleSize, text, isInOneCell },
    acceptedIsFlag:
      accepted.length === 1 &&
      marks.every((cell) => [FLAG_SET, FLAG_CLEAR].some((flag) => flag.test(String(cell).trim()))),
    decimal: context.decimal ?? findDecimalMark(texts, sample.delimiter),
  };

  const required: RoundField[] = ['agent', 'proposal', ...(Object.keys(map) as RoundField[])];
  if (context.fileRound === undefined) required.unshift('round');
  const missing = [...new Set(required)].filter((field) => plan[field].length === 0);
  if (missing.length > 0) throw missingFields(missing, header.filter(Boolean), map, 'column');
  if (dimension.length === 0 ? !isInOneCell && looksLong(sample, plan) : proposal.length > 1) {
    const columns = listed(header.filter(Boolean));
    throw new InputError(
      `agents have several rows in a round; the columns are ${columns}. If the table is long, try --map dimension=NAME,proposal=NAME`,
    );
  }
  for (const field of required) checkUnique(field, plan[field], keys, header);
  return plan;
}
