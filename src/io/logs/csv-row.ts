// The record that a row of CSV stands for. It defines what the kernel must write for the rows that it takes.
import { InputError } from '../../errors.js';
import { readingsOf } from '../../protocols/cell-readings.js';
import { faithfulJson } from '../canonical.js';
import type { Json } from '../json.js';
import type { Column } from './columns.js';

/** How a spreadsheet shows a long number, and saves it: with most of its digits gone. */
const ROUNDED = /^-?\d([.,]\d+)?E\+\d{2,3}$/;

function refuseRounded(cell: string, { heading }: Column): void {
  if (!ROUNDED.test(cell)) return;
  throw new InputError(`${cell} in "${heading}" is a number as a spreadsheet rounds it; export the column as text`);
}

/** Without a signature to choose its meaning, a cell that could make one payload look like two is not used. */
function refuseDoubtful(cell: string, column: Column): void {
  refuseRounded(cell, column);
  if (cell === '') throw new InputError(`the cell in "${column.heading}" is empty; write null or "" for no value`);
  if (cell.startsWith("{'")) {
    throw new InputError(
      `the cell in "${column.heading}" is in Python's spelling; write it with json.dumps, or give --text-cells`,
    );
  }
}

/** A line of JSON. Throws for a row that cannot be trusted. `cellMember` is given where signatures are checked. */
export function recordOf(cells: string[], columns: Column[], cellMember: string | undefined): string {
  const members: [string, Json][] = [];
  for (const [index, column] of columns.entries()) {
    const cell = cells[index];
    if (column.role === 'text' || column.role === 'required') {
      refuseRounded(cell, column);
      members.push([column.member, cell === '' ? null : column.hasPoints ? cell.replace(/(?<=.)\.0$/s, '') : cell]);
    } else if (column.role !== 'unused') {
      if (column.role === 'payload' && !cellMember) refuseDoubtful(cell, column);
      const readings = readingsOf(cell);
      members.push([column.member, readings[0]]);
      if (column.role === 'payload' && cellMember && readings.length > 1) members.push([cellMember, cell]);
    }
  }
  return `{${members.map(([name, value]) => `${JSON.stringify(name)}:${faithfulJson(value)}`).join(',')}}`;
}
