import { gzipSync } from 'node:zlib';
import { describe, expect, it } from 'vitest';
import { MAX_LINE_BYTES } from '../../src/io/limits.js';
import { accused } from '../audit/support.js';
import { byzaudit, jsonLines, scratchFile } from '../support/command.js';
import { audit, causes, linesOf, roster, SMALL_LOG } from './support.js';

const [A, B1, , B2] = SMALL_LOG.map((record) => JSON.stringify(record));
const pretty = JSON.stringify(SMALL_LOG, null, 2);

describe('a JSON array', () => {
  it('names the line on which a record opens, or its position if there is only one line', async () => {
    expect(linesOf((await audit('a.json', pretty, { roster })).equivocations[0])).toEqual([11, 29]);
    expect(linesOf((await audit('a.json', JSON.stringify(SMALL_LOG), { roster })).equivocations[0])).toEqual([2, 4]);
  });

  it('is never clean when it is cut short, wherever the cut falls', async () => {
    const text = JSON.stringify(
      [
        { sender: 'a', slot: 1, payload: ['}', { x: '\\' }] },
        { sender: 'b', slot: 1, payload: 1 },
      ],
      null,
      1,
    );
    for (let length = 1; length < text.length; length++) {
      expect((await audit('a.json', text.slice(0, length))).rejected, text.slice(0, length)).toHaveLength(1);
    }
  });

  it.each([
    ['an open string', '{"sender":"c'],
    ['an open object', '{"sender":"c",'],
    ['an open array', '{"sender":"c","payload":[1'],
    ['a wrong bracket', '{"payload":[1}}'],
    ['a number', '5'],
    ['text with brackets', '"],{"'],
    ['a repeated name', '{"sender":"c","sender":"d"}'],
  ])('loses only the element that is %s', async (_, element) => {
    const report = await audit('a.json', `[\n  ${[B1, element, A, B2].join(',\n  ')}\n]\n`, { roster });
    expect([report.messages, report.rejected.map(({ line }) => line)]).toEqual([3, [3]]);
    expect(linesOf(report.equivocations[0])).toEqual([2, 5]);
  });

  it('passes over an element that is too long, and takes nothing inside it for a record', async () => {
    const long = `{"payload":["${'x'.repeat(MAX_LINE_BYTES + 2 ** 20)}",\n    ${A},${A}]}`;
    const report = await audit('a.json', `[\n${[B1, long, B2].join(',\n')}]`, { roster });
    expect([report.messages, causes(report)]).toEqual([2, ['3: longer than the limit of 16 MiB']]);
    expect(linesOf(report.equivocations[0])).toEqual([2, 5]);
  });
});

describe('an odd first line of JSON Lines', () => {
  const ODD = [
    '[',
    '[{"a":[',
    '{',
    '"',
    'PAR1',
    '\x1f\x8b\x08',
    '\xff\xfe',
    'PK\x03\x04',
    'sender,slot,payload',
    'sep=;',
    '!gone',
  ];
  it.each(
    [...ODD, `[${'1,'.repeat(50_000)}`, `\xff\xfe${'x'.repeat(100_000)}`].map((line) => [line.slice(0, 20), line]),
  )('costs that line alone: %j', async (_, line) => {
    const report = await audit('log', Buffer.from(`${line}\n${jsonLines(SMALL_LOG)}`, 'latin1'), { roster });
    expect([report.messages, accused(report), report.rejected.map(({ line }) => line)]).toEqual([4, ['b@1'], [1]]);
  });

  it('cannot give itself a cause', async () => {
    const report = await audit('log.gz', gzipSync(`!the file is cut short\n${A}\n`));
    expect(causes(report)).toEqual(['1: not valid JSON: expected a JSON value at column 1']);
  });

  it('hides nothing on standard input, however long it is', () => {
    const input = `[{"a":["${'x'.repeat(100_000)}",\n${B1}\n${B2}\n`;
    const { report } = byzaudit(['audit', '--roster', scratchFile('roster.json', JSON.stringify(roster)), '--json'], {
      input,
    });
    expect([accused(report), report.counts.rejected]).toEqual([['b@1'], 1]);
  });
});
