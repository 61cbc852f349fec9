import { parquetWriteBuffer } from 'hyparquet-writer';
import { auditFiles } from '../../src/runtime/audit-files.js';
import { rosterOf, says } from '../audit/support.js';
import { scratchFile } from '../support/command.js';

export const roster = rosterOf();
export const COLUMNS = ['run', 'kind', 'sender', 'slot', 'recipient', 'payload', 'signature'];

export const audit = (name, content, options = {}) =>
  auditFiles([scratchFile(name, content)], { threads: 1, ...options });

/** A report without what depends on where the records lay. */
export const findings = (report) =>
  JSON.parse(JSON.stringify(report, (name, value) => (name === 'file' || name === 'line' ? undefined : value)));

export const causes = (report) => report.rejected.map(({ line, cause }) => `${line}: ${cause}`);
export const linesOf = (conflict) => conflict.messages.map(({ line }) => line);

/** Two honest messages, an equivocation by b between the second record and the last, and a forgery. */
export const SMALL_LOG = [
  says('a', 1, 'P', { recipient: 'b' }),
  says('b', 1, 'P', { recipient: 'a' }),
  says('c', 1, 'P', { recipient: 'a' }, { key: 'd' }),
  says('b', 1, 'Q', { recipient: 'c' }),
];

export const cellOf = (value) => (typeof value === 'string' ? value : (JSON.stringify(value) ?? ''));

export function csvOf(records, { columns = COLUMNS, delimiter = ',', newline = '\n', quoteAll = false } = {}) {
  const quoted = (cell) =>
    quoteAll || /["\r\n]/.test(cell) || cell.includes(delimiter) ? `"${cell.replaceAll('"', '""')}"` : cell;
  const rows = [columns, ...records.map((record) => columns.map((name) => cellOf(record[name])))];
  return rows.map((cells) => cells.map(quoted).join(delimiter) + newline).join('');
}

export const parquetOf = (columnData, options = {}) => Buffer.from(parquetWriteBuffer({ columnData, ...options }));

export const textColumns = (records, columns = COLUMNS) =>
  columns.map((name) => ({
    name,
    type: 'STRING',
    data: records.map((record) => (record[name] === undefined ? null : cellOf(record[name]))),
  }));

export const utf16Of = (text) => Buffer.from(`\uFEFF${text}`, 'utf16le');

/** Some 6 MB: broadcasts with their copies together, then as many with their copies apart. Some have a rival. */
export function largeLog() {
  const broadcasts = Array.from({ length: 2400 }, (_, slot) => {
    const payload = `${slot % 7 === 0 ? 'two\nlines' : 'one line'} ${`${slot} `.repeat(30)}`;
    const message = says('a', slot, payload, {}, slot === 900 ? { key: 'b' } : {});
    const copies = Array.from({ length: 8 }, (_, index) => ({ ...message, recipient: `r${index}` }));
    return slot % 200 === 199 ? [...copies.slice(1), says('a', slot, 'rival', { recipient: 'r0' })] : copies;
  });
  const apart = broadcasts[0].flatMap((_, index) => broadcasts.slice(1200).map((copies) => copies[index]));
  return [...broadcasts.slice(0, 1200).flat(), ...apart];
}
