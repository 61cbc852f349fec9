// Whatever is done to a table's rows, the row after them is read, on its own line.
import assert from 'node:assert/strict';
import { sourceOfBytes } from '../../../src/io/source.js';
import { findTable, readTable } from '../../../src/io/table.js';
import { mutateText } from '../mutate.js';

const HEADERS = ['a,b\n', 'a, b\n'];
const LAST_ROW = 'last,row';

export default {
  share: 0.03,
  generate: (random) => ({
    header: random.pick(HEADERS),
    body: mutateText(random, '1,2\n"3","4\n5"\r\n6,"7""8"', [...'",\n\r x\0', '""']),
  }),
  check({ header, body }) {
    const source = sourceOfBytes('a.csv', Buffer.from(`${header}${body}\n${LAST_ROW}`));
    const table = findTable(source, () => true);
    const rows = [...readTable(source, table, 1000)].map(([{ cells }, line]) => ({ line, cells }));
    assert.deepEqual(rows.at(-1), { line: body.split('\n').length + 2, cells: LAST_ROW.split(',') });
    return rows.every(({ cells }) => cells);
  },
};
