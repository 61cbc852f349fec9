// Records inside collectors' lines, among other things, and in the arrays of documents; and the hints for each.
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { canonicalJson } from '../../src/io/canonical.js';
import { parseJson } from '../../src/io/json.js';
import { accused, says } from '../audit/support.js';
import { WRAPPERS } from '../formats/support.js';
import { jsonLines } from '../support/command.js';
import { assertConsistent } from './scanned.js';
import { audit, causes, csvOf, findings, linesOf, parquetOf, roster, SMALL_LOG, textColumns } from './support.js';

const texts = SMALL_LOG.map((record) => JSON.stringify(record));
const [, B1, , B2] = SMALL_LOG;
const noted = (report, code) => report.notes.find((note) => note.code === code);

describe.each(Object.entries(WRAPPERS))('--format %s', (format, wrap) => {
  const lines = texts.flatMap((text, index) => [
    wrap(text.slice(0, 30), 'stdout', false),
    ...(index % 2 ? [wrap('starting up', 'stderr', true)] : []),
    wrap(text.slice(30), 'stdout', true),
  ]);

  it('joins the parts of each stream, and names the line of the first', async () => {
    const report = await audit('node.log', jsonLines(lines), { roster, format, where: { run: B1.run } });
    expect([report.messages, report.rejected, linesOf(report.equivocations[0])]).toEqual([4, [], [3, 8]]);
  });

  it('reads the same in chunks of any size', () => {
    const check = (chunkBytes) => void assertConsistent(Buffer.from(jsonLines(lines)), { format, chunkBytes });
    fc.assert(fc.property(fc.integer({ min: 20, max: 900 }), check), { numRuns: 25 });
  });

  it('is named where it is missing', async () => {
    expect(causes(await audit('node.log', jsonLines(lines)))[0]).toContain(`--format ${format}`);
  });
});

describe('--where', () => {
  const mixed = SMALL_LOG.flatMap((record) => [
    { ...record, payload: 'other', meta: { type: 'tick', level: 1 } },
    { ...record, meta: { type: record === B1 ? 'a type with a long name' : 'sent', level: 2 } },
  ]);
  const columns = ['run', 'kind', 'sender', 'slot', 'payload', 'signature', 'meta'];

  it.each([
    ['log.jsonl', jsonLines(mixed)],
    ['log.json', JSON.stringify(mixed, null, 1)],
    ['log.csv', csvOf(mixed, { columns })],
    ['log.parquet', parquetOf(textColumns(mixed, columns))],
  ])('reads what matches in %s, and counts the rest', async (name, content) => {
    for (const where of [{ 'meta.type': ['sent', 'a type with a long name'] }, { 'meta.level': '2', kind: B1.kind }]) {
      const report = await audit(name, content, { roster, where });
      expect([report.messages, accused(report), noted(report, 'records-unselected').count]).toEqual([4, ['b@1'], 4]);
    }
    await expect(audit(name, content, { where: { 'meta.type': 'snet' } })).rejects.toThrow('none of the 8 records');
  });

  it('passes over plain text and flawed records that do not match, but not over what may be a torn record', async () => {
    const others = ['Started the node.', '{"kind":"tick","payload":NaN}', texts[1].slice(0, 50), texts[1].slice(50)];
    const report = await audit('log.jsonl', jsonLines([texts[0], ...others]), { where: { kind: B1.kind } });
    expect(report.rejected.map(({ line }) => line)).toEqual([4, 5]);
  });
});

describe('--records', () => {
  const history = SMALL_LOG.map(({ run, ...rest }) => rest);

  it.each([
    ['history', jsonLines([{ run: B1.run, history }]), {}],
    ['history', JSON.stringify([{ run: B1.run, history }], null, 2), {}],
    ['state.history', jsonLines([{ state: { id: B1.run, history } }]), { run: 'state.id' }],
    ['turns.history', jsonLines([{ run: B1.run, turns: history.map((one) => ({ history: [one] })) }]), {}],
    ['history', jsonLines([{ run: 'outer', history: SMALL_LOG }]), {}],
  ])('reads %s, with the fields around it (%#)', async (records, content, map) => {
    const twin = await audit('twin.jsonl', jsonLines(SMALL_LOG), { roster });
    expect(findings(await audit('log.json', content, { roster, records, map }))).toEqual(findings(twin));
  });

  it('loses only the element that has a flaw in a field that is read', async () => {
    const elements = [texts[1], '{"sender":"a","slot":1,"payload":NaN}', `{"loss":NaN,${texts[3].slice(1)}`];
    const report = await audit('log.json', `{"history": [\n ${elements.join(',\n ')}\n]}`, {
      roster,
      records: 'history',
    });
    expect([linesOf(report.equivocations[0]), causes(report)]).toEqual([[2, 4], [expect.stringMatching(/^3: .*NaN/)]]);
  });

  it('is named where it is missing', async () => {
    expect(causes(await audit('log.jsonl', jsonLines([{ state: { history } }])))[0]).toContain(
      '--records state.history',
    );
  });
});

describe('a flaw', () => {
  const FLAWS = ['NaN', '-Infinity', '1e999', '"\\ud83d"', '"\xe9"', '"a\tb"', '"\\x"', '{"a":1,"a":2}', '[NaN]'];
  const withMember = (name, value) =>
    Buffer.from(
      jsonLines(
        [B1, B2].map((record) => `{"${name}":${value},${JSON.stringify({ ...record, [name]: undefined }).slice(1)}`),
      ),
      'latin1',
    );

  it.each(FLAWS)('such as %s costs a record only in a field that is read', async (flaw) => {
    const report = await audit('log.jsonl', withMember('note', flaw), { roster, proofs: true });
    expect([accused(report), report.rejected]).toEqual([['b@1'], []]);
    expect((await audit('log.jsonl', withMember('payload', flaw), { roster })).counts.rejected).toBe(2);
  });

  it('such as a repeated name counts only where the name is read', async () => {
    expect(accused(await audit('log.jsonl', withMember('note', '1,"note":2'), { roster }))).toEqual(['b@1']);
    expect((await audit('log.jsonl', withMember('slot', '1,"slot":1'), { roster })).counts.rejected).toBe(2);
  });
});

it('reads the records around NUL bytes, however many', async () => {
  const text = `${'\0'.repeat(17 * 2 ** 20)}${texts[1]}\n{"torn\0\0${texts[3]}\0\0`;
  const report = await audit('node.log', text, { roster });
  expect([linesOf(report.equivocations[0]), report.rejected.map(({ line }) => line)]).toEqual([[1, 2], [2]]);
});

describe('joined fields', () => {
  const map = { slot: 'a+b' };

  it.each([
    ['log.jsonl', jsonLines],
    ['log.csv', (records) => csvOf(records, { columns: Object.keys(records[0]) })],
  ])('keep their boundaries in %s', async (name, write) => {
    const long = 'x'.repeat(20);
    const parts = [
      [`${long}/y`, 'z'],
      [long, 'y/z'],
      [`${long}\\`, 'y/z'],
      [`${long}/y\\`, 'z'],
      [long, 'y/z'],
    ];
    const records = parts.map(([a, b], index) => ({ sender: 's', a, b, payload: `P${index}`, signature_valid: true }));
    expect(accused(await audit(name, write(records), { map }))).toEqual([`s@${long}/y\\/z`]);
  });

  it('are what was signed, wherever a line puts the boundary', async () => {
    const records = [
      ['x/y', 'z'],
      ['x', 'y/z'],
    ].map(([a, b], payload) => ({ ...says('a', 'x/y/z', payload), a, b }));
    expect(accused(await audit('log.jsonl', jsonLines(records), { roster, map }))).toEqual(['a@x/y/z']);
  });
});

describe('hints', () => {
  const renamed = Array.from({ length: 600 }, (_, at) => ({
    from: 'a',
    seq: at >> 7,
    value: 'sent',
    digest: `d${at >> 7}`,
    dir: 'out',
  }));
  const columns = Object.keys(renamed[0]);

  it.each([
    ['log.jsonl', jsonLines(renamed.map((record, to) => ({ ...record, peer: to })))],
    ['log.csv', csvOf(renamed, { columns })],
    ['log.parquet', parquetOf(textColumns(renamed, columns))],
  ])('suggest no constant payload and no event without known values in %s', async (name, content) => {
    expect(causes(await audit(name, content))[0]).toMatch(/--map sender=from,slot=seq,payload=digest$/);
  });

  it('suggest --where for a mixed log', async () => {
    expect(causes(await audit('log.jsonl', jsonLines([B1, { level: 'info' }])))).toEqual([
      expect.stringContaining('--where'),
    ]);
  });

  it('say that a mapped event never holds a known value', async () => {
    const map = { sender: 'from', slot: 'seq', payload: 'digest', event: 'dir' };
    expect(noted(await audit('log.jsonl', jsonLines(renamed), { map }), 'event-unknown').text).toContain('"dir"');
  });

  it('say that a writer padded payloads with nulls, only where that is why signatures fail', async () => {
    const padded = { ...says('a', 1, { x: 1 }), payload: { x: 1, y: null } };
    const forged = { ...padded, payload: { x: 2, y: null } };
    const reports = [padded, forged].map((record) =>
      audit('log.parquet', parquetOf(textColumns([record])), { roster }),
    );
    expect((await Promise.all(reports)).map((report) => Boolean(noted(report, 'payloads-padded')))).toEqual([
      true,
      false,
    ]);
  });
});

it('holds a huge array as its canonical text', () => {
  const payload = Array.from({ length: 200_000 }, (_, index) => [[], { b: index, a: 1e20 }]);
  const value = parseJson(JSON.stringify({ payload, after: { slot: [1] } }));
  expect([Array.isArray(value.payload), value.after]).toEqual([false, { slot: [1] }]);
  expect(canonicalJson(value.payload) === canonicalJson(payload)).toBe(true);
});
