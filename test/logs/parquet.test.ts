import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { canonicalJson } from '../../src/io/canonical.js';
import { MAX_LINE_BYTES } from '../../src/io/limits.js';
import { openParquet } from '../../src/io/parquet/file.js';
import { sourceOfBytes } from '../../src/io/source.js';
import { accused, says } from '../audit/support.js';
import { assertConsistent } from './scanned.js';
import { audit, causes, csvOf, linesOf, parquetOf, roster, SMALL_LOG, textColumns } from './support.js';

const OTHER_ENCODINGS = {
  STRING: ['RLE_DICTIONARY', 'DELTA_BYTE_ARRAY'],
  INT32: ['RLE_DICTIONARY'],
  INT64: ['RLE_DICTIONARY'],
  BOOLEAN: ['RLE'],
};

const withColumn = (records, column) => [...textColumns(records).filter(({ name }) => name !== column.name), column];

it('keeps 64-bit integers exact, and numbers rows across groups', async () => {
  const slots = [2n ** 53n, 2n ** 53n + 1n, 2n ** 53n + 1n];
  const records = slots.map((slot, index) => says('a', String(slot), `P${index}`));
  const file = parquetOf(withColumn(records, { name: 'slot', type: 'INT64', data: slots }), { rowGroupSize: 2 });
  const report = await audit('l.parquet', file, { roster });
  expect([accused(report), linesOf(report.equivocations[0])]).toEqual([['a@9007199254740993'], [2, 3]]);
});

it.each([
  ['raw', (signature) => Buffer.from(signature, 'base64')],
  ['text', (signature) => Buffer.from(signature)],
])('reads %s signatures from a binary column', async (_, encode) => {
  const data = SMALL_LOG.map(({ signature }) => encode(signature));
  const report = await audit(
    'l.parquet',
    parquetOf(withColumn(SMALL_LOG, { name: 'signature', type: 'BYTE_ARRAY', data })),
    { roster },
  );
  expect([accused(report), report.counts.badSignatures]).toEqual([['b@1'], 1]);
});

it('tells apart binary payloads that are not text', async () => {
  const column = { name: 'payload', type: 'BYTE_ARRAY', data: [Uint8Array.of(0xfe), Uint8Array.of(0xff)] };
  const report = await audit('l.parquet', parquetOf(withColumn([SMALL_LOG[1], SMALL_LOG[1]], column)));
  expect(report.unverifiedConflicts[0].messages.map(({ payload }) => payload)).toEqual(['"/g=="', '"/w=="']);
});

it('reads fields and payloads from structs', async () => {
  const records = ['P', 'Q'].map((block) => says('a', '7/1', { block, weight: 0.5 }));
  const text = (name) => ({ name, type: 'BYTE_ARRAY', converted_type: 'UTF8', repetition_type: 'OPTIONAL' });
  const number = (name, type) => ({ name, type, repetition_type: 'OPTIONAL' });
  const struct = (name, ...members) => [
    { name, num_children: members.length, repetition_type: 'OPTIONAL' },
    ...members,
  ];
  const flat = ['run', 'kind', 'sender', 'signature'];
  const schema = [
    { name: 'root', num_children: 6 },
    ...flat.map(text),
    ...struct('meta', number('height', 'INT64'), number('round', 'INT32')),
    ...struct('payload', text('block'), number('weight', 'DOUBLE')),
  ];
  const rows = records.map((record) => ({ ...record, meta: { height: 7n, round: 1 } }));
  const columns = [...flat, 'meta', 'payload'].map((name) => ({ name, data: rows.map((row) => row[name]) }));
  const report = await audit('l.parquet', parquetOf(columns, { schema }), {
    roster,
    map: { slot: 'meta.height+meta.round' },
  });
  expect(report.equivocations).toMatchObject([{ slot: '7/1', evidence: 'proven' }]);
});

it('rejects only the row whose value JSON cannot hold', async () => {
  const column = { name: 'payload', type: 'DOUBLE', data: [1, 2, Number.NaN, 3] };
  const report = await audit('l.parquet', parquetOf(withColumn(SMALL_LOG, column)));
  expect([causes(report), linesOf(report.unverifiedConflicts[0])]).toEqual([
    ['3: in "payload": NaN has no RFC 8785 form'],
    [2, 4],
  ]);
});

it('keeps the groups after a damaged one', async () => {
  const file = parquetOf(textColumns([SMALL_LOG[0], SMALL_LOG[0], SMALL_LOG[1], SMALL_LOG[3]]), { rowGroupSize: 2 });
  const report = await audit('l.parquet', file.fill(0xff, 4, 24), { roster });
  expect([causes(report), linesOf(report.equivocations[0])]).toEqual([
    [expect.stringMatching(/^1: rows 1 to 2 /)],
    [3, 4],
  ]);
});

it('reports a file that is cut short, a missing column and the limit on expansion', async () => {
  const file = parquetOf(textColumns(SMALL_LOG));
  expect(causes(await audit('l.parquet', file.subarray(0, -9)))).toEqual([
    expect.stringContaining('damaged or cut short'),
  ]);
  expect(causes(await audit('l.parquet', file, { map: { slot: 'view' } }))).toEqual([
    expect.stringContaining('missing field "view"'),
  ]);
  expect(causes(await audit('l.parquet', file, { maxDecompressed: 10 }))).toEqual([
    expect.stringContaining('past the limit'),
  ]);
});

it('reads the values that were stored, with nulls, in every encoding', async () => {
  const ARBITRARIES = {
    STRING: fc.oneof(
      fc.constantFrom('a', 'b'),
      fc.string({ unit: 'binary' }).map((text) => `x${text}`),
    ),
    INT32: fc.integer(),
    INT64: fc.oneof(fc.constant(7n), fc.bigInt({ min: -(2n ** 63n), max: 2n ** 63n - 1n })),
    BOOLEAN: fc.boolean(),
  };
  const column = fc.constantFrom(...Object.keys(ARBITRARIES)).chain((type) =>
    fc.record({
      type: fc.constant(type),
      data: fc.array(fc.option(ARBITRARIES[type]), { minLength: 1, maxLength: 60, size: 'max' }),
      encoding: fc.constantFrom(undefined, 'PLAIN', ...OTHER_ENCODINGS[type]),
    }),
  );
  await fc.assert(
    fc.asyncProperty(column, async (payload) => {
      const keys = ['sender', 'slot'].map((name) => ({
        name,
        type: 'INT32',
        nullable: false,
        data: payload.data.map(() => 1),
      }));
      const file = parquetOf([...keys, { name: 'payload', ...payload }], { pageSize: 64, rowGroupSize: 40 });
      const written = assertConsistent(file, { format: 'parquet' }).rows.map(({ message }) =>
        canonicalJson(message.payload),
      );
      expect(written).toEqual(payload.data.map(canonicalJson));
    }),
  );
});

it('rejects only the row whose text is over the limit', async () => {
  const records = SMALL_LOG.with(2, { ...SMALL_LOG[2], payload: 'x'.repeat(MAX_LINE_BYTES + 1) });
  const report = await audit(
    'l.parquet',
    parquetOf(textColumns(records), { codec: 'UNCOMPRESSED', statistics: false }),
    { roster },
  );
  expect([accused(report), causes(report)]).toEqual([['b@1'], ['3: in "payload": longer than the limit of 16 MiB']]);
});

it('keeps the digits of wide decimals', async () => {
  const payload = {
    name: 'payload',
    type: 'FIXED_LEN_BYTE_ARRAY',
    type_length: 16,
    converted_type: 'DECIMAL',
    precision: 38,
    scale: 0,
  };
  const keys = ['sender', 'slot'].map((name) => ({ name, type: 'INT32' }));
  const schema = [
    { name: 'root', num_children: 3 },
    ...[...keys, payload].map((one) => ({ ...one, repetition_type: 'REQUIRED' })),
  ];
  const data = [10n ** 37n, -(10n ** 37n) - 1n];
  const file = parquetOf([...keys.map(({ name }) => ({ name, data: [1, 1] })), { name: 'payload', data }], { schema });
  const [{ messages }] = (await audit('l.parquet', file)).unverifiedConflicts;
  expect(messages.map((message) => message.payload)).toEqual(data.map(String));
});

it('reads lists from pages of version 2', async () => {
  const records = [[1, 2], [], [3]].map((payload) => says('a', 1, payload));
  const flat = textColumns(records).filter(({ name }) => name !== 'payload');
  const schema = [
    { name: 'root', num_children: flat.length + 1 },
    ...flat.map(({ name }) => ({ name, type: 'BYTE_ARRAY', converted_type: 'UTF8', repetition_type: 'OPTIONAL' })),
    { name: 'payload', num_children: 1, converted_type: 'LIST', repetition_type: 'OPTIONAL' },
    { name: 'list', num_children: 1, repetition_type: 'REPEATED' },
    { name: 'element', type: 'INT32', repetition_type: 'OPTIONAL' },
  ];
  const columns = [
    ...flat.map(({ name, data }) => ({ name, data })),
    { name: 'payload', data: records.map(({ payload }) => payload) },
  ];
  const report = await audit('l.parquet', parquetOf(columns, { schema }), { roster });
  expect([accused(report), report.counts.badSignatures, report.rejected]).toEqual([['a@1'], 0, []]);
});

describe('a damaged page', () => {
  const slots = Array.from({ length: 300 }, (_, slot) => slot);
  const leaf = (name, type, more) => ({ name, type, repetition_type: 'OPTIONAL', ...more });
  const text = (name) => leaf(name, 'BYTE_ARRAY', { converted_type: 'UTF8' });
  const group = (name, num_children, more) => ({ name, num_children, repetition_type: 'OPTIONAL', ...more });
  const list = (name) => [
    group(name, 1, { converted_type: 'LIST' }),
    group('list', 1, { repetition_type: 'REPEATED' }),
    text('element'),
  ];
  const words = (slot) => Array(1 + (slot % 3)).fill(`word ${slot}`);
  const PAYLOADS = {
    text: [[text('payload')], (slot) => `word ${slot}`],
    'binary data': [[leaf('payload', 'BYTE_ARRAY')], (slot) => `word ${slot}`],
    'a list': [list('payload'), words],
    'a struct': [
      [group('payload', 2), leaf('size', 'DOUBLE'), ...list('words')],
      (slot) => ({ size: slot + 0.5, words: words(slot) }),
    ],
  };

  /** The last row says again, with the payload of slot 0, what slot 290 said. */
  function fileOf(shape) {
    const [schema, payloadOf] = PAYLOADS[shape];
    const columns = [
      { name: 'sender', data: [...slots, 0].map(() => 'a') },
      { name: 'slot', data: [...slots, 290].map(String) },
      { name: 'payload', data: [...slots, 0].map(payloadOf) },
    ];
    return parquetOf(
      columns.map((column) => ({ ...column, encoding: 'PLAIN' })),
      {
        schema: [{ name: 'root', num_children: 3 }, text('sender'), text('slot'), ...schema],
        codec: 'UNCOMPRESSED',
        statistics: false,
        pageSize: 500,
      },
    );
  }

  it.each(Object.keys(PAYLOADS))('of %s costs only its own rows', async (shape) => {
    const file = fileOf(shape);
    const length = file.indexOf('word 150') - 4;
    const report = await audit('l.parquet', file.fill(0x7f, length, length + 4));
    const [first, last] = /^[^,]*rows (\d+) to (\d+) cannot[^,]*$/.exec(causes(report).join()).slice(1).map(Number);
    expect([first <= 151, last >= 151, last - first < 70]).toEqual([true, true, true]);
    expect(report.messages).toBe(300 - last + first);
    const payloads = report.unverifiedConflicts.map(({ messages }) => messages.map(({ payload }) => payload));
    expect(payloads).toEqual([[290, 0].map((slot) => canonicalJson(PAYLOADS[shape][1](slot)))]);
  });

  it('with a wrong count of values pairs no payload with another row', async () => {
    const file = fileOf('text');
    const chunk = openParquet(sourceOfBytes('l.parquet', file)).groups[0].chunks[2];
    // In Thrift's compact form, the header of a page of version 2 opens so, with twice the count after it.
    file[file.indexOf(Buffer.of(0x5c, 0x15), chunk.start) + 2] -= 2;
    const report = await audit('l.parquet', file);
    expect([report.messages, report.unverifiedConflicts]).toEqual([0, []]);
    expect(causes(report).join()).toContain('contradict the footer');
  });
});

it('counts and finds every copy in runs of repeated rows', () => {
  const run = fc.record({
    slot: fc.nat(3),
    payload: fc.constantFrom('P', '5', '{"a":1}'),
    length: fc.nat(70),
    gap: fc.nat(90),
  });
  const check = (runs, format, events) => {
    const records = runs.flatMap(({ length, gap, ...rest }) =>
      Array.from({ length: length + 1 }, (_, at) => ({
        ...rest,
        sender: 'a',
        recipient: at === gap ? undefined : `r${at}`,
        event: 'receive',
      })),
    );
    const columns = ['sender', 'slot', 'recipient', 'payload', 'event'];
    const file =
      format === 'csv'
        ? Buffer.from(csvOf(records, { columns }))
        : parquetOf(textColumns(records, columns), { pageSize: 400 });
    const { rows } = assertConsistent(file, { format, events });
    expect(rows.map(({ message }) => message.recipient)).toEqual(records.flatMap(({ recipient }) => recipient ?? []));
  };
  fc.assert(fc.property(fc.array(run, { minLength: 1 }), fc.constantFrom('csv', 'parquet'), fc.boolean(), check), {
    numRuns: 40,
  });
});
