// The kernel writes the records that the general table reader does, on the same lines, however its input is cut.
import assert from 'node:assert/strict';
import { canonicalJson } from '../../../src/io/canonical.js';
import { parseJson } from '../../../src/io/json.js';
import { cellMemberFor, chooseColumns } from '../../../src/io/logs/columns.js';
import { csvReaderFor } from '../../../src/io/logs/csv.js';
import { recordOf } from '../../../src/io/logs/csv-row.js';
import { TableRows } from '../../../src/io/table-rows.js';
import { memoryOpening, transcribed } from '../converted.js';
import { mutateText } from '../mutate.js';

const HEADER = ['sender', 'note', 'slot', 'payload', 'run'];
const NAMES = [
  'a',
  '7',
  '',
  ' ',
  'sender',
  'slot',
  '1E+15',
  '1.5E+100',
  'x'.repeat(15),
  'é"\\',
  'a,b',
  'two\nlines',
  '\uFEFFa',
];
const PAYLOADS = [
  'P',
  '',
  '5',
  '-0.5',
  '1e5',
  '1e+5',
  'true',
  'False',
  'null',
  '"s"',
  '[1,{"a":2}]',
  '{"a":[],\n"b":"é"}',
  "{'a'",
];
const TOKENS = [...'",\n\t 1e{}[]:\\', '""', '\r\n', '"a":1', '\\ud800', '\x01', '1e999'];

function rowsOf(random) {
  const payload = () =>
    random.chance(0.5) ? random.pick(PAYLOADS) : mutateText(random, random.pick(PAYLOADS), TOKENS);
  const name = () => (random.chance(0.7) ? 'b' : random.pick(NAMES));
  const quoted = (cell) => (/[",\r\n]/.test(cell) || random.chance(0.1) ? `"${cell.replaceAll('"', '""')}"` : cell);
  const row = () => (random.chance(0.05) ? HEADER : [name(), name(), name(), payload(), name()]).map(quoted).join();
  return Array.from({ length: 1 + random.below(3) }, () => row() + random.pick(['\n', '\r\n', '\n\n'])).join('');
}

function expectedEntries(text, opening) {
  const [entries, columns] = [[], chooseColumns(HEADER, opening)];
  const reject = (line, cause) => entries.push({ line, cause });
  const row = (cells, line) => {
    try {
      entries.push({ line, record: parseJson(recordOf(cells, columns, cellMemberFor(opening))) });
    } catch (error) {
      reject(line, error.message);
    }
  };
  const rows = new TableRows({ delimiter: ',', newline: '\n', padded: false, header: HEADER, headerLine: 1 }, 2 ** 20, {
    row,
    reject,
  });
  rows.push(text);
  rows.end();
  return entries;
}

export default {
  share: 0.05,
  generate(random) {
    const [rows, isWellFormed] = [rowsOf(random), random.chance(0.7)];
    const text = `${HEADER}\n${isWellFormed ? rows : mutateText(random, rows, TOKENS)}`;
    return { text, isWellFormed, hasRoster: random.chance(0.5), pieceBytes: 1 + random.below(40) };
  },
  check({ text, isWellFormed, hasRoster, pieceBytes }) {
    const opening = memoryOpening({ hasRoster });
    const createReader = csvReaderFor(Buffer.from(HEADER.join()), true, opening);
    const read = (size) =>
      transcribed(createReader, Buffer.from(text), size).map(({ line, text: record, cause }) =>
        cause ? { line, cause } : { line, record: parseJson(record) },
      );
    const entries = read(2 ** 20);
    assert.equal(canonicalJson(read(pieceBytes)), canonicalJson(entries));
    assert.ok(entries.every(({ line }) => line <= text.split('\n').length));
    if (isWellFormed) assert.equal(canonicalJson(entries), canonicalJson(expectedEntries(text, opening)));
    return entries.every(({ cause }) => !cause);
  },
};
