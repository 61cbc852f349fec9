import { parquetWriteBuffer } from 'hyparquet-writer';
import { describe, expect, test } from 'vitest';
import { scratchFile } from '../support/command.js';
import { npy, npyBytes, npyNames, npz, roundsIn } from '../support/round-files.js';

const read = (content, options) => roundsIn(scratchFile('rounds', content), options);
const cube = (rounds, agents, dimensions) =>
  Array.from({ length: rounds }, (_, round) =>
    Array.from({ length: agents }, (_, agent) =>
      Array.from({ length: dimensions }, (_, k) => round * 20 + agent * 5 + k),
    ),
  );
const asRounds = (values) => values.map((rows, round) => ({ round, proposals: { ...rows } }));
const CUBE = cube(2, 3, 4);

describe('.npy', () => {
  test.each(['f4', 'f8', 'i1', 'i2', 'i4', 'i8', 'u1', 'u2', 'u4', 'u8'])(
    '%s in each byte and axis order',
    async (type) => {
      for (const descr of [`<${type}`, `>${type}`]) {
        for (const fortran of [false, true])
          expect((await read(npy(CUBE, descr, fortran))).rounds).toEqual(asRounds(CUBE));
      }
    },
  );

  test('arrays of many blocks', async () => {
    const values = cube(300, 7, 40);
    for (const fortran of [false, true])
      expect((await read(npy(values, '<f8', fortran))).rounds).toEqual(asRounds(values));
  });

  test('float16, with its edges', async () => {
    const bits = Uint16Array.of(0x3c00, 0xc100, 0x0001, 0x7bff, 0xfc00, 0x7e00);
    const { rounds } = await read(npyBytes('<f2', [1, 1, 6], new Uint8Array(bits.buffer)));
    expect(rounds[0].proposals[0]).toEqual([1, -2.5, 2 ** -24, 65504, -Infinity, Number.NaN]);
  });

  test('only a row that is NaN throughout is an absence', async () => {
    const { rounds } = await read(
      npy([
        [
          [NaN, NaN],
          [NaN, 1],
        ],
      ]),
    );
    expect(rounds[0].proposals).toEqual({ 1: [NaN, 1] });
  });

  test('the whole rounds of a cut file are read, and the cut is reported', async () => {
    const { rounds, rejected } = await read(npy(CUBE).subarray(0, -1));
    expect([rounds, rejected]).toEqual([
      asRounds(CUBE).slice(0, 1),
      ['null: the array is cut short: 1 of its 2 rounds are whole'],
    ]);
    expect((await read(Buffer.concat([npy(CUBE), npy(CUBE)]))).rejected).toEqual([
      expect.stringMatching(/more bytes follow/),
    ]);
  });

  test.each([
    [npyBytes('<c16', [1, 1, 1], Buffer.alloc(16)), /complex/],
    [npyBytes('|O', [1, 1, 1], Buffer.alloc(8)), /pickled/],
    [Buffer.from(npy(CUBE).toString('latin1').replace("'<f8'", "[('a', '<i4')]"), 'latin1'), /structured/],
    [npy(CUBE[0]), /\(rounds, agents, dimensions\).*\(3, 4\)/],
    [npyBytes('<f8', [1, 1e6, 1e6], Buffer.alloc(8)), /over a limit/],
    [npyBytes('<f8', [1e14, 2, 2], Buffer.alloc(8)), /cut short/],
    [npy(CUBE, '<f8', true).subarray(0, -1), /cut short/],
    [Buffer.from('\x93NUMPY\x02\x00\xff\xff\xff\xff{', 'latin1'), /limit is 10000/],
  ])('%# is refused with its cause', async (content, cause) => {
    await expect(read(content)).rejects.toThrow(cause);
  });
});

describe('.npz', () => {
  test.each([0, 6])('at compression level %i, with names, round numbers and the accepted agent', async (level) => {
    const arrays = {
      updates: npy(CUBE),
      agents: npyNames(['a', 'é', 'c']),
      rounds: npy([8, 7], '<i8'),
      accepted: npy([1, -1], '<i4'),
    };
    const named = (round) => ({ a: CUBE[round][0], é: CUBE[round][1], c: CUBE[round][2] });
    expect((await read(npz(arrays, level))).rounds).toEqual([
      { round: 7, proposals: named(1) },
      { round: 8, proposals: named(0), accepted: 'é' },
    ]);
  });

  test.each([
    ['ns', [1711879200000000001n, 1711879200500000000n], ['2024-03-31T10:00:00.000000001', '2024-03-31T10:00:00.5']],
    ['s', [-1n, 1711879200n], ['1969-12-31T23:59:59', '2024-03-31T10:00:00']],
    ['D', [19813n, 19814n], ['2024-03-31', '2024-04-01']],
    ['M', [650n, 651n], ['2024-03-01', '2024-04-01']],
  ])('rounds may be datetime64[%s]', async (unit, counts, labels) => {
    const rounds = npyBytes(`<M8[${unit}]`, [2], new Uint8Array(BigInt64Array.from(counts).buffer));
    expect((await read(npz({ proposals: npy(CUBE), rounds }))).rounds.map(({ round }) => round)).toEqual(labels);
  });

  test.each([
    [[4, 5, 6]],
    [
      [
        [1, 2, 3],
        [4, 5, 6],
      ],
    ],
  ])('sample sizes may be %j', async (sizes) => {
    const { rounds } = await read(npz({ proposals: npy(CUBE), sample_sizes: npy(sizes, '<i8') }));
    expect(rounds[1].sampleSizes).toEqual({ 0: 4, 1: 5, 2: 6 });
  });

  test('several candidates need a mapping', async () => {
    const bytes = npz({ loss: npy([1, 2]), embedding: npy(CUBE) });
    await expect(read(bytes)).rejects.toThrow(/the arrays are loss, embedding\. Try --map proposal=embedding/);
    expect((await read(bytes, { map: { proposal: 'embedding' } })).rounds).toEqual(asRounds(CUBE));
  });

  test('a changed byte or a lost end is refused', async () => {
    const bytes = npz({ proposals: npy(CUBE) }, 0);
    await expect(read(bytes.with(200, bytes[200] ^ 1))).rejects.toThrow(/damaged/);
    await expect(read(bytes.subarray(0, -10))).rejects.toThrow(/cut short/);
  });
});

describe('Parquet', () => {
  const columnData = [
    { name: 'Round', data: [1n, 1n, 2n, 2n], type: 'INT64' },
    { name: 'agent', data: ['a', 'b', 'a', 'b'], type: 'STRING' },
    { name: 'x', data: [1, 2, 3, null], type: 'DOUBLE' },
  ];
  const bytes = new Uint8Array(parquetWriteBuffer({ columnData, rowGroupSize: 2 }));

  test('a damaged row group costs only its rows', async () => {
    const second = { round: 2, proposals: { a: [3] } };
    expect((await read(bytes)).rounds).toEqual([{ round: 1, proposals: { a: [1], b: [2] } }, second]);
    const { rounds, rejected } = await read(bytes.slice().fill(0xff, 4, 20));
    expect([rounds, rejected]).toEqual([[second], [expect.stringMatching(/^1: a page is damaged/)]]);
  });

  test('row groups past the limit on expansion are rejected', async () => {
    const { rounds, rejected } = await roundsIn(scratchFile('r.parquet', bytes), { maxDecompressed: 400 });
    expect([rounds.length, rejected]).toEqual([1, [expect.stringMatching(/^3: .*--max-decompressed raises/)]]);
  });

  test('a dotted name reaches into a column', async () => {
    const meta = { name: 'meta', data: ['c', 'd', 'c', 'd'].map((id) => ({ id })), type: 'JSON' };
    const path = scratchFile('r.parquet', new Uint8Array(parquetWriteBuffer({ columnData: [...columnData, meta] })));
    const { rounds } = await roundsIn(path, { map: { agent: 'meta.id' } });
    expect(rounds[0].proposals).toEqual({ c: [1], d: [2] });
  });

  test('times keep their microseconds', async () => {
    const schema = [
      { name: 'root', num_children: 3 },
      {
        name: 'round',
        type: 'INT64',
        repetition_type: 'REQUIRED',
        logical_type: { type: 'TIMESTAMP', isAdjustedToUTC: false, unit: 'MICROS' },
      },
      ...['agent', 'x'].map((name) => ({ name, type: 'INT32', repetition_type: 'REQUIRED' })),
    ];
    const data = [
      [1711879200000001n, 1711879200000002n],
      [1, 1],
      [5, 6],
    ];
    const columnData = data.map((values, index) => ({ name: schema[index + 1].name, data: values }));
    const { rounds } = await read(new Uint8Array(parquetWriteBuffer({ columnData, schema })));
    expect(rounds.map(({ round }) => round)).toEqual(['2024-03-31T10:00:00.000001', '2024-03-31T10:00:00.000002']);
  });

  test('no zeroed byte stalls the reader', async () => {
    const data = { round: (row) => row >> 2, agent: (row) => row % 4, x: (row) => (row % 9 ? row % 3 : null) };
    const columnData = Object.entries(data).map(([name, cell]) => ({
      name,
      type: 'INT32',
      data: Array.from({ length: 40 }, (_, row) => cell(row)),
    }));
    const whole = new Uint8Array(parquetWriteBuffer({ columnData, codec: 'UNCOMPRESSED' }));
    const outcomes = new Set();
    for (const at of whole.keys())
      outcomes.add(
        await read(whole.with(at, 0)).then(
          () => 'read',
          ({ name }) => name,
        ),
      );
    expect(outcomes).toEqual(new Set(['read', 'InputError']));
  }, 30_000);

  test('a cut file is refused', async () => {
    await expect(read(bytes.subarray(0, -5))).rejects.toThrow(/Parquet file is damaged or cut short/);
  });
});
