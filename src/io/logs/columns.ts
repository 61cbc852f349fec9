// Which columns of a table the audit needs, and the names under which its records hold them.
import { InputError } from '../../errors.js';
import type { OutputColumn } from '../../kernels/row-writer.js';
import { CELL_MEMBER } from '../../protocols/cell-readings.js';
import { FIELDS, type Field, type Part } from '../fields.js';
import type { Layout } from '../layout.js';
import { describeMissingField } from '../missing-field.js';
import { columnKey } from '../table-text.js';
import { checksSignatures, type Opening } from './opening.js';

export interface Column extends OutputColumn {
  /** The first field that is read from it. */
  field?: Field;
}

function requiredFields({ needsEvent }: Layout): Field[] {
  return needsEvent ? ['sender', 'slot', 'payload', 'event'] : ['sender', 'slot', 'payload'];
}

/** The names that a column may have to hold a part: its own, flattened if it is nested; or its outermost name. */
function namesFor(part: Part): { name: string; isContainer: boolean }[] {
  const nested = part.filter((path) => path.length > 1);
  return [
    ...part.filter((path) => path.length === 1).map(([name]) => ({ name, isContainer: false })),
    ...nested.map(([name]) => ({ name, isContainer: true })),
  ];
}

function isAmong(part: Part, keys: string[]): boolean {
  return namesFor(part).some(({ name }) => keys.includes(columnKey(name)));
}

/** The first required field that no column holds. `keys` are the columns' names as `columnKey` gives them. */
export function missingField(keys: string[], layout: Layout): Field | undefined {
  return requiredFields(layout).find((field) => !layout.parts[field].every((part) => isAmong(part, keys)));
}

/** An exact name wins over one that differs in case or spacing. Two equally good ones are no guide. */
function findColumn(name: string, headings: string[]): number | undefined {
  const indexesWhere = (matches: (heading: string) => boolean): number[] =>
    headings.flatMap((heading, index) => (matches(heading) ? [index] : []));
  const exact = indexesWhere((heading) => heading === name);
  const found = exact.length > 0 ? exact : indexesWhere((heading) => columnKey(heading) === columnKey(name));
  if (found.length > 1) throw new InputError(`${found.length} columns are named ${JSON.stringify(name)}`);
  return found[0];
}

function roleOf(field: Field, { layout, textCells }: Opening): Column['role'] {
  if (field === 'payload' && layout.parts.payload.length === 1) return textCells ? 'text' : 'payload';
  return field === 'sender' || field === 'slot' ? 'required' : 'text';
}

/** A column for each heading. Throws if a required one is missing, and says what mapping may be meant. */
export function chooseColumns(headings: string[], opening: Opening): Column[] {
  const { layout } = opening;
  const missing = missingField(headings.map(columnKey), layout);
  if (missing) {
    const record = Object.fromEntries(headings.filter(Boolean).map((heading) => [heading, '']));
    throw new InputError(describeMissingField(record, missing, layout, ''));
  }
  const columns = headings.map((heading): Column => ({ member: '', role: 'unused', heading }));
  for (const field of FIELDS) {
    for (const part of layout.parts[field]) {
      const source = namesFor(part).find(({ name }) => findColumn(name, headings) !== undefined);
      const column = source && columns[findColumn(source.name, headings) ?? -1];
      if (column?.role !== 'unused' || !source) continue;
      Object.assign(column, {
        field,
        member: source.name,
        role: source.isContainer ? 'container' : roleOf(field, opening),
      });
    }
  }
  return columns;
}

/** Only a signature can choose between the readings of a cell. */
export function cellMemberFor({ layout }: Opening): string | undefined {
  return checksSignatures(layout) ? CELL_MEMBER : undefined;
}
