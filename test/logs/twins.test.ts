import { gzipSync } from 'node:zlib';
import { describe, expect, it } from 'vitest';
import { accused, honestLog, says } from '../audit/support.js';
import { byzaudit, jsonLines, scratchFile } from '../support/command.js';
import { audit, COLUMNS, csvOf, findings, parquetOf, roster, SMALL_LOG, textColumns, utf16Of } from './support.js';

const PAYLOADS = [
  ...['text', 'a,b;c\t"d"\r\ne\\', ' padded ', 'é😀', '', '[INFO] done', '{"open":', 'true', 'TRUE', 'null'],
  ...['5', '1.50', '12e4', '1E+15', '"quoted"', '{"b": 1, "a": 2}', "{'a': 1}", '1,"sender":"a"', '[1],"x":[2]'],
  ...[5, -0.25, 1e-7, 1e21, true, null, [], [1, [2, 'x']], { b: { c: null }, a: 'é"' }],
];
const records = [
  ...honestLog(1),
  ...PAYLOADS.map((payload, index) => says('d', 100 + index, payload)),
  ...PAYLOADS.map((payload, index) => says('d', 100 + index, [payload], { recipient: 'a' })),
  ...SMALL_LOG,
  says('__proto__', '9007199254740993', 'P', {}, { key: 'a' }),
];
const half = Math.floor(records.length / 2);
const flipped = (text) => utf16Of(text).swap16();

const FORMATS = {
  'array.json': (log) => JSON.stringify(log),
  'pretty.json': (log) => JSON.stringify(log, null, 2).replaceAll('\n', '\r\n'),
  'jq.jsonl': (log) => log.map((record) => JSON.stringify(record, null, 2)).join('\n'),
  'macintosh.jsonl': (log) => jsonLines(log).replaceAll('\n', '\r'),
  'log.csv': (log, columns) => csvOf(log, { columns }),
  'excel.csv': (log, columns) =>
    `\uFEFFsep=;\r\nExport\r\n\r\n${csvOf(log, { columns, delimiter: ';', newline: '\r\n' })}`,
  'quoted.csv': (log, columns) => csvOf(log, { columns, quoteAll: true }).trimEnd(),
  'log.tsv': (log, columns) => csvOf(log, { columns, delimiter: '\t' }),
  'no-extension': (log, columns) => csvOf(log, { columns }),
  'log.parquet': (log, columns) => parquetOf(textColumns(log, columns), { rowGroupSize: 50 }),
  'log.jsonl.gz': (log) => gzipSync(jsonLines(log)),
  'members.gz': (log) => Buffer.concat([log.slice(0, half), log.slice(half)].map((part) => gzipSync(jsonLines(part)))),
  'log.csv.gz': (log, columns) => gzipSync(csvOf(log, { columns })),
  'log.parquet.gz': (log, columns) => gzipSync(parquetOf(textColumns(log, columns))),
  'powershell.jsonl': (log) => utf16Of(jsonLines(log).replaceAll('\n', '\r\n')),
  'big-endian.csv': (log, columns) => flipped(csvOf(log, { columns })),
  'utf16.json.gz': (log) => gzipSync(utf16Of(JSON.stringify(log, null, 4))),
};

describe.each(Object.entries(FORMATS))('%s', (name, write) => {
  it('gives the report and the proofs of its JSON Lines twin', async () => {
    const twin = await audit('twin.jsonl', jsonLines(records), { roster, proofs: true });
    expect(twin.counts).toMatchObject({ equivocations: PAYLOADS.length + 1, badSignatures: 2, rejected: 0 });
    expect(findings(await audit(name, write(records, COLUMNS), { roster, proofs: true }))).toEqual(findings(twin));
  });

  it('reads renamed, nested and joined fields, and the logger’s marks', async () => {
    const log = ['P', 'P', 'Q'].map((body, index) => ({
      from: 'a',
      meta: { height: 7, round: index === 0 ? 0 : 1 },
      body: { block: body },
      ok: true,
    }));
    const map = { sender: 'from', slot: 'meta.height+meta.round', payload: 'body', signature_valid: 'ok' };
    const twin = await audit('twin.jsonl', jsonLines(log), { map });
    expect(accused(twin)).toEqual(['a@7/1']);
    expect(findings(await audit(name, write(log, ['from', 'meta', 'body', 'ok']), { map }))).toEqual(findings(twin));
  });
});

it.each(['array.json', 'log.csv.gz', 'log.parquet', 'powershell.jsonl'])('reads %s from standard input', (name) => {
  const flags = ['--roster', scratchFile('roster.json', JSON.stringify(roster)), '--json'];
  const { status, report } = byzaudit(['audit', '-', ...flags], { input: FORMATS[name](SMALL_LOG, COLUMNS) });
  expect([status, accused(report), report.rejected]).toEqual([1, ['b@1'], []]);
});

it('compares a replay in a table with a recording in JSON Lines', async () => {
  const trace = ['send', 'receive'].map((event) => ({ ...says('a', 1, { b: 1, a: 2 }), recipient: 'b', event }));
  const replays = [scratchFile('replay.csv', csvOf(trace, { columns: [...COLUMNS, 'event'] }))];
  const report = await audit('recording.jsonl', jsonLines(trace), { roster, replays });
  expect([report.verdict, report.replays[0].fidelity]).toEqual(['clean', 'identical']);
});

it.each([
  ['no-extension', '\n{":1}\n'],
  ['log.parquet', '.\n{"a":1}\n'],
  ['powershell.jsonl', Buffer.from('.\n{"a":1}\n').toString('utf16le')],
])('lets no payload pass off %s as JSON Lines', async (name, payload) => {
  const report = await audit('log', FORMATS[name]([says('a', 2, payload), ...SMALL_LOG], COLUMNS), { roster });
  expect([report.messages, report.rejected]).toEqual([5, []]);
});
