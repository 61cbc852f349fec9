import { gzipSync } from 'node:zlib';
import { describe, expect, it } from 'vitest';
import { MAX_LINE_BYTES } from '../../src/io/limits.js';
import { auditFiles } from '../../src/runtime/audit-files.js';
import { accused, says } from '../audit/support.js';
import { jsonLines, scratchFile } from '../support/command.js';
import { audit, causes, csvOf, linesOf, roster, SMALL_LOG } from './support.js';

const HEADER = 'sender,slot,payload,signature_valid';
const table = (...rows) => [HEADER, ...rows, ''].join('\n');
const attested = (...cells) => table(...cells.map((cell) => `a,1,"${cell.replaceAll('"', '""')}",true`));

describe('tables as people save them', () => {
  it('numbers lines as an editor does, past titles, empty rows, repeated headers and cells of several lines', async () => {
    const text = ['Votes', '', ' Sender ;SLOT;Payload;Signature Valid;;', 'a;1;"x\ny";TRUE;;', ';;;;;', ''];
    const report = await audit('t.csv', [...text, 'Sender;SLOT;Payload;Signature Valid;;', 'a;1;z;TRUE'].join('\r\n'));
    expect([report.messages, report.rejected, linesOf(report.equivocations[0])]).toEqual([2, [], [4, 9]]);
  });

  it.each([
    ['spaces after commas', table('a,1,P,true', 'a,1,"Q",true').replaceAll(',', ', ')],
    ['carriage returns alone', table('a,1,P,true', 'a,1,Q,true').replaceAll('\n', '\r')],
    ['a delimiter past ASCII', `sep=§\n${table('a,1,P,true', 'a,1,Q,true').replaceAll(',', '§')}`],
    ['bare JSON between tabs', table('a,1,{"b":"P"},true', 'a,1,{"b":"Q"},true').replaceAll(',', '\t')],
  ])('reads %s', async (_, text) => {
    const report = await audit('t.csv', text);
    expect([accused(report), report.rejected]).toEqual([['a@1'], []]);
  });

  it('reads 1.0 as 1 only in a column that holds nothing else', async () => {
    const pointed = SMALL_LOG.map((record) => ({ ...record, slot: '1.0' }));
    expect(accused(await audit('t.csv', csvOf(pointed), { roster }))).toEqual(['b@1']);
    const rounds = [says('a', '1.0', 'P'), says('a', '1.1', 'Q'), says('a', '1', 'R'), says('a', '01', 'S')];
    expect((await audit('t.csv', csvOf(rounds), { roster })).verdict).toBe('clean');
  });

  it('reads flattened names', async () => {
    const report = await audit('t.csv', 'sender,m.h,m.r,payload\na,7,0,P\na,7,0,Q\n', { map: { slot: 'm.h+m.r' } });
    expect(report.unverifiedConflicts).toMatchObject([{ slot: '7/0' }]);
  });

  it('lists the columns and suggests a mapping, and lets other files stand', async () => {
    const paths = [scratchFile('t.csv', 'from,seq,body\na,1,P\n'), scratchFile('l.jsonl', jsonLines(SMALL_LOG))];
    const report = await auditFiles(paths, { roster, threads: 1 });
    expect(accused(report)).toEqual(['b@1']);
    expect(causes(report)).toEqual([
      expect.stringMatching(/^1: .*from, seq, body.*--map sender=from,slot=seq,payload=body/),
    ]);
  });

  it('does not choose between two columns of one name', async () => {
    expect(causes(await audit('t.csv', 'sender,slot,payload,payload\na,1,P,Q\n'))).toEqual([
      '1: 2 columns are named "payload"',
    ]);
  });
});

describe('payload cells', () => {
  it.each([
    [['{"a":1,"b":[1.0]}', '{ "b": [1],\n "a": 1 }']],
    [['P', '"P"', '"\\u0050"']],
    [['true', 'TRUE', 'True']],
    [['1500', '1500.00', '1.5e+3']],
  ])('accuses nobody of the spellings %j', async (cells) => {
    expect(await audit('t.csv', attested(...cells))).toMatchObject({ verdict: 'clean', messages: cells.length });
  });

  it.each([[['12e4', '13e4']], [['9007199254740992', '9007199254740993']], [['007', '7']], [['P', 'P ']]])(
    'tells %j apart',
    async (cells) => expect(accused(await audit('t.csv', attested(...cells)))).toEqual(['a@1']),
  );

  it.each([
    ['1234567890123456', '1.23457E+15', /spreadsheet rounds/],
    ["{'a': 1, 'b': 2}", "{'b': 2, 'a': 1}", /json.dumps/],
    ['P', '', /is empty/],
  ])('without a signature, does not set %j against %j', async (first, second, cause) => {
    const report = await audit('t.csv', attested(first, second));
    expect([report.verdict, report.rejected.at(-1)]).toMatchObject([
      'inconclusive',
      { line: 3, cause: expect.stringMatching(cause) },
    ]);
  });

  it('compares them as text when told to', async () => {
    const text = csvOf([says('a', 1, '1.0'), says('a', 1, '1')]);
    expect(accused(await audit('t.csv', text, { roster, textCells: true }))).toEqual(['a@1']);
  });

  it.each([
    [5, '5'],
    ['1.0', '1'],
  ])('convicts a sender who signed both %j and %j', async (first, second) => {
    expect(accused(await audit('t.csv', csvOf([says('a', 1, first), says('a', 1, second)]), { roster }))).toEqual([
      'a@1',
    ]);
  });

  it('counts a signature once, whichever reading it covers', async () => {
    const report = await audit(
      't.csv',
      csvOf([says('a', 1, '5'), says('a', 2, '6'), says('a', 3, '7', {}, { key: 'b' })]),
      { roster },
    );
    expect([report.counts.badSignatures, report.notes]).toEqual([1, []]);
  });

  it('gives a line of JSON no second payload by a cell that spells another', async () => {
    const lines = ['Q', 'R'].map((signed) => ({
      ...says('a', 1, signed),
      payload: 'P',
      'byzaudit/cell': `"${signed}"`,
    }));
    expect((await audit('l.jsonl', jsonLines(lines), { roster })).counts.badSignatures).toBe(2);
  });
});

describe('damage', () => {
  it('rejects each bad row with its cause, and keeps the others', async () => {
    const rows = [
      'a,1,P,true',
      'a,2,P',
      'a,3,"P,true',
      'b,1E+15,P,true',
      'b,1E+15,Q,true',
      ',4,P,true',
      'a,5,\xff,true',
    ];
    const report = await audit('t.csv', Buffer.from(table(...rows, 'a,1,Q,true'), 'latin1'));
    expect(accused(report)).toEqual(['a@1']);
    expect(causes(report)).toEqual([
      '3: expected 4 cells as in the header, got 3',
      '4: a quote is never closed',
      expect.stringMatching(/^5: 1E\+15 in "slot" .* spreadsheet/),
      expect.stringMatching(/^6: 1E\+15/),
      '7: the field "sender" is empty',
      '8: not UTF-8 text',
    ]);
  });

  it('accuses nobody of a last cell that may be cut short', async () => {
    const text = 'signature_valid,sender,slot,payload\ntrue,a,1,BLOCK\ntrue,a,1,BLO';
    expect(await audit('t.csv', text)).toMatchObject({
      verdict: 'inconclusive',
      notes: [{ code: 'last-row-unended' }],
    });
    const cut = await audit('t.csv.gz', gzipSync(text).subarray(0, -8));
    expect([cut.messages, causes(cut)]).toEqual([1, ['3: the gzip data is cut short']]);
  });

  it('rejects a line over the limit, and reads on', async () => {
    const report = await audit(
      't.csv',
      table('a,1,P,true', `b,1,${'x'.repeat(MAX_LINE_BYTES + 2 ** 20)},true`, 'a,1,Q,true'),
    );
    expect([causes(report), linesOf(report.equivocations[0])]).toEqual([
      ['3: longer than the limit of 16 MiB'],
      [2, 4],
    ]);
  });

  it('accuses nobody of rows hidden in a payload over the limit', async () => {
    const payload = `\na,1,Q,true\n${'x'.repeat(MAX_LINE_BYTES + 2 ** 20)}`;
    const report = await audit('t.csv', table('a,1,P,true', `b,1,"${payload}",true`));
    expect([report.messages, report.verdict, report.rejected[0].cause]).toEqual([
      1,
      'inconclusive',
      expect.stringContaining('longer than the limit'),
    ]);
  });
});
