// The kernel takes the rows that the general table reader does, on the same lines, however the file is cut into chunks.
import assert from 'node:assert/strict';
import { sourceOfBytes } from '../../../src/io/source.js';
import { findTable, readTable } from '../../../src/io/table.js';
import { assertConsistent } from '../../logs/scanned.js';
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
  return Array.from({ length: 1 + random.below(5) }, () => row() + random.pick(['\n', '\r\n', '\n\n'])).join('');
}

export default {
  share: 0.05,
  generate(random) {
    const [rows, isWellFormed] = [rowsOf(random), random.chance(0.7)];
    const text = `${HEADER}\n${isWellFormed ? rows : mutateText(random, rows, TOKENS)}`;
    return {
      text: text.toWellFormed(),
      hasRoster: random.chance(0.5),
      events: random.chance(0.5),
      chunkBytes: 8 + random.below(40),
    };
  },
  check({ text, ...options }) {
    const source = sourceOfBytes('', Buffer.from(text));
    const { rows, rejected } = assertConsistent(Buffer.from(text), { ...options, format: 'csv' });
    const lines = Array.from(
      readTable(
        source,
        findTable(source, () => true),
        2 ** 20,
      ),
      ([, line]) => line,
    );
    assert.deepEqual(
      [...rows, ...rejected].map(({ line }) => line).sort((a, b) => a - b),
      lines,
    );
    return rejected.length === 0;
  },
};
