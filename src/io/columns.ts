// Which columns of a table the audit needs, and the names under which its records hold them.
import { InputError } from '../errors.js';
import type { TableColumn } from '../kernels/table-columns.js';
import { FIELDS, type Field, type FolderFields, type Part, partValue } from './fields.js';
import { describeMissingField, hintFor, neededFields } from './hints.js';
import type { JsonObject } from './json.js';
import type { Layout } from './layout.js';
import { columnKey } from './table.js';

export interface Column extends TableColumn {
  /** The first field that is read from it. */
  field?: Field;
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
export function missingField(keys: string[], layout: Layout, fields: FolderFields): Field | undefined {
  const isGiven = (part: Part): boolean => isAmong(part, keys) || partValue(fields, part) !== undefined;
  return neededFields(layout).find((field) => !layout.parts[field].every(isGiven));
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

function roleOf(field: Field | undefined, layout: Layout): Column['role'] {
  if (field === 'payload' && layout.parts.payload.length === 1) return layout.textCells ? 'text' : 'payload';
  return field === 'sender' || field === 'slot' ? 'required' : 'text';
}

/** A column for each heading. Throws if a required one is missing, and says what mapping the `sample` rows support. */
export function chooseColumns(
  headings: string[],
  layout: Layout,
  fields: FolderFields,
  sample: () => JsonObject[],
): Column[] {
  const missing = missingField(headings.map(columnKey), layout, fields);
  if (missing) {
    const names = Object.fromEntries(headings.filter(Boolean).map((heading) => [heading, '']));
    const rows = sample().map((row) => ({ ...fields, ...row }));
    const cause = describeMissingField(names, missing, layout, '');
    const hint = hintFor(rows.length > 0 ? rows : [names], layout);
    throw new InputError(hint ? `${cause}; ${hint}` : cause);
  }
  const columns = headings.map((heading): Column => ({ member: '', role: 'unused', heading }));
  const parts = [
    ...FIELDS.flatMap((field) => layout.parts[field].map((part) => ({ field, part }))),
    ...layout.selection.where.map(({ part }) => ({ field: undefined, part })),
  ];
  for (const { field, part } of parts) {
    const source = namesFor(part).find(({ name }) => findColumn(name, headings) !== undefined);
    const column = source && columns[findColumn(source.name, headings) ?? -1];
    if (!source || column?.role !== 'unused') continue;
    Object.assign(column, {
      field,
      member: source.name,
      role: source.isContainer ? 'container' : roleOf(field, layout),
    });
  }
  return columns;
}
