import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { sourceOfBytes } from '../../src/io/source.js';
import { findTable, readTable } from '../../src/io/table.js';
import { findDecimalMark, numberInCell } from '../../src/io/table-numbers.js';

function read(text, maxBytes = 2 ** 20) {
  const source = sourceOfBytes('', Buffer.from(text));
  const table = findTable(source, (keys) => keys.includes('agentid') && keys.includes('x'));
  const found = { rows: [], lines: [], rejected: [] };
  for (const [{ cells, cause }, line] of readTable(source, table, maxBytes)) {
    if (cause) found.rejected.push(`${line}: ${cause}`);
    else found.rows.push(cells.slice(0, 2)) && found.lines.push(line);
  }
  return found;
}

describe('rows', () => {
  test.each([
    ['CRLF', 'agent_id,x\r\na,1\r\nb,2\r\n'],
    ['CR', 'agent_id,x\ra,1\rb,2\r'],
    ['tabs and header case', ' Agent ID\tX \na\t1\nb\t2'],
    ['a sep= line', 'sep=:\nagent_id:x\na:1\nb:2\n'],
    ['titles and empty rows', 'Run "7, of 9, by, agent\n;;\nagent_id;x;\n\na;1;\n;;\nb;2;\n'],
    ['padding and quotes', 'agent_id, x\n"a", "1"\nb, 2\n'],
    ['a repeated header', 'agent_id,x\na,1\nagent_id,x\nb,2\n'],
  ])('are the same with %s', (_, text) => {
    expect(read(text)).toMatchObject({
      rows: [
        ['a', '1'],
        ['b', '2'],
      ],
      rejected: [],
    });
  });

  test('keep any quoted text and their line numbers', () => {
    const cell = fc.string({ unit: fc.constantFrom('a', '"', ',', '\n', '\r\n', ' ', 'é'), size: 'large' });
    fc.assert(
      fc.property(fc.array(cell), (cells) => {
        const records = cells.map((text, index) => `${index},"${text.replaceAll('"', '""')}"\r\n`);
        const lines = records.map((_, index) => records.slice(0, index).join('').split('\n').length + 1);
        const rows = cells.map((text, index) => [`${index}`, text]);
        expect(read(`agent_id,x\r\n${records.join('')}`)).toEqual({ rows, lines, rejected: [] });
      }),
    );
  });

  test('a stray quote, a short row and a long line cost only themselves', () => {
    const found = read(`agent_id,x\na,"1\nb,2\nc\nd,${'9'.repeat(2 ** 21)}\ne,5\n`);
    expect(found.lines).toEqual([3, 6]);
    expect(found.rejected).toEqual([
      '2: a quote is never closed',
      '4: expected 2 cells as in the header, got 1',
      '5: longer than the limit of 1 MiB',
    ]);
  });
});

describe('numbers', () => {
  test.each([
    ['-1,5e-3', ',', -0.0015],
    ['1.234,5', ',', 1234.5],
    ['1,234.5', '.', 1234.5],
    ['1\u00a0234,5', ',', 1234.5],
    ['1,234', ',', 1.234],
    ['1,234', '.', 1234],
    ['1,234', undefined, undefined],
    [' \u22122.5 ', '.', -2.5],
    ['#N/A', '.', Number.NaN],
    ['-inf', '.', -Infinity],
    ['0x10', '.', undefined],
    ['1,2,3', '.', undefined],
    ['-', '.', undefined],
  ])('%s with the mark %s is %s', (cell, mark, expected) => {
    expect(numberInCell(cell, mark)).toBe(expected);
  });

  test('the decimal mark comes from the cells, and is not guessed against the delimiter', () => {
    expect(findDecimalMark(['1.234', '0.5'], ';')).toBe('.');
    expect(findDecimalMark(['1,234', '0,5'], ',')).toBe(',');
    expect(findDecimalMark(['1,234'], ';')).toBe(',');
    expect(findDecimalMark(['1.234'], ';')).toBeUndefined();
  });
});
