// Every line of a changed table is accounted for, and the pieces in which the text arrives change nothing.
import assert from 'node:assert/strict';
import { findTableLayout } from '../../../src/io/table-layout.js';
import { TableRows } from '../../../src/io/table-rows.js';
import { mutateText } from '../mutate.js';

const HEADERS = ['a,b\n', 'a, b\n'];
const LAST_ROW = 'last,row';

function read(header, body, pieceLength) {
  const events = [];
  const rows = new TableRows(
    findTableLayout(header, () => true),
    1000,
    {
      row: (cells, line) => events.push({ line, cells }),
      reject: (line) => events.push({ line }),
    },
  );
  const text = `${header}${body}\n${LAST_ROW}`;
  for (let at = 0; at < text.length; at += pieceLength) rows.push(text.slice(at, at + pieceLength));
  rows.end();
  return events;
}

export default {
  share: 0.03,
  generate: (random) => ({
    header: random.pick(HEADERS),
    body: mutateText(random, '1,2\n"3","4\n5"\r\n6,"7""8"', [...'",\n\r x\0', '""']),
    pieceLength: 4 + random.below(12),
  }),
  check({ header, body, pieceLength }) {
    const events = read(header, body, 1000);
    assert.deepEqual(events.at(-1), { line: body.split('\n').length + 2, cells: LAST_ROW.split(',') });
    assert.deepEqual(read(header, body, pieceLength), events);
    return events.every(({ cells }) => cells);
  },
};
