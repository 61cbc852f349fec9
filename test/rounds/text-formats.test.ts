import { appendFileSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { MAX_ROUND_LINE_BYTES } from '../../src/io/limits.js';
import { jsonLines, scratchFile } from '../support/command.js';
import { roundsIn } from '../support/round-files.js';

const line = (round, agent, proposal) => ({ round, agent, proposal });
const read = (name, content, options) => roundsIn(scratchFile(name, content), options);
const readLines = (records, options) => read('r.jsonl', jsonLines(records), options);
const base64 = (...values) => Buffer.from(Float32Array.from(values).buffer).toString('base64');
const RECORDS = [line(1, 'a', [0.5, -1]), line(1, 'b', [1200.25, 2]), line(2, 'a', [3, 4])];
const ROUNDS = [
  { round: 1, proposals: { a: [0.5, -1], b: [1200.25, 2] } },
  { round: 2, proposals: { a: [3, 4] } },
];
const WIDE = 'round,agent,x,y\n1,a,0.5,-1\n1,b,1200.25,2\n2,a,3,4\n';

test.each([
  ['a mark, CRLF and blank lines', `\ufeff${jsonLines(RECORDS).replaceAll('\n', '\r\n\r\n')}`],
  ['UTF-16', Buffer.from(`\ufeff${jsonLines(RECORDS)}`, 'utf16le')],
  ['a JSON array', JSON.stringify(RECORDS, null, 2)],
  ["jq's output", RECORDS.map((record) => `${JSON.stringify(record, null, 2)}\n`).join('')],
  ['NUL bytes that rotation left', `${'\0'.repeat(5000)}${jsonLines(RECORDS)}`],
  ['a round to a line', jsonLines(ROUNDS)],
  [
    'rounds as text, numbers as text and nested lists',
    jsonLines([line('01', 'a', ['0.5', -1]), line('1', 'b', [[1200.25], [2]]), line(2, 'a', '[3. 4.]')]),
  ],
  [
    'an absence written as null or NaN',
    `${jsonLines([...RECORDS, line(2, 'b', null)])}{"round":2,"agent":"c","proposal":[NaN,NaN]}`,
  ],
  [
    'base64 and a stringified typed array',
    jsonLines([line(1, 'a', base64(0.5, -1)), line(1, 'b', Float32Array.of(1200.25, 2)), line(2, 'a', base64(3, 4))]),
  ],
  [
    'base64 in cells',
    `round,agent,proposal\n${RECORDS.map(({ round, agent, proposal }) => [round, agent, base64(...proposal)]).join('\n')}`,
  ],
  [
    'flaws in fields that nobody reads',
    jsonLines(RECORDS).replaceAll('{', '{"m":1,"m":{"k":1,"k":2},"loss":NaN,"note":"\\ud83d",'),
  ],
  ['a wide table', WIDE],
  ['a table in big-endian UTF-16', Buffer.from(`\ufeff${WIDE.replaceAll(',', '\t')}`, 'utf16le').swap16()],
  ['a German spreadsheet', 'Lauf 7\n\n Round ;AGENT;x;y;\n1;a;0,5;-1;\n;;;;\n1;b;1.200,25;2;\n2;a;3;4;\n2;b;;;\n'],
  [
    'an index, a note and a loss beside numbered columns',
    ',round,agent,d1,d0,loss,note\n0,1,a,-1,0.5,9,ok\n1,1,b,2,1200.25,8,"a, b"\n2,2,a,4,3,7,\n',
  ],
  ['lists in cells', 'round,agent,proposal\n1,a,"[0.5, -1]"\n1,b,[1200.25 2.]\n2,a,"(3, 4)"\n'],
  [
    'a long table in any order',
    'dim,round,agent,value\n10,2,a,4\n9,1,a,0.5\n9,1,b,1200.25\n9,2,a,3\n10,1,b,2\n10,1,a,-1\n',
  ],
])('%s reads like the clean file', async (_, content) => {
  expect(await read('rounds', content)).toEqual({
    rounds: ROUNDS,
    rejected: [],
    repeated: [],
    notes: expect.anything(),
  });
});

describe('fields', () => {
  const renamed = RECORDS.map(({ round, agent, proposal }) => ({
    step: round,
    meta: { client: agent },
    embedding: proposal,
  }));

  test('missing ones are listed with a mapping that works', async () => {
    await expect(readLines(renamed)).rejects.toThrow(
      /r\.jsonl:1: missing fields .* step, meta\.client, embedding\. Try --map round=step,agent=meta\.client,proposal=embedding$/,
    );
    const map = { round: 'step', agent: 'meta.client', proposal: 'embedding' };
    expect((await readLines(renamed, { map })).rounds).toEqual(ROUNDS);
    await expect(read('r.csv', WIDE.replace('agent', 'Client ID'))).rejects.toThrow(/Try --map agent='Client ID'/);
  });

  test('joined rounds and dated rounds are put in order', async () => {
    const steps = [10, 9].map((step) => ({ epoch: 1, step, agent: 'a', proposal: [1] }));
    const labels = async (...args) => (await readLines(...args)).rounds.map(({ round }) => round);
    expect(await labels(steps, { map: { round: 'epoch+step' } })).toEqual(['1/9', '1/10']);
    const times = ['2024-01-01T01:00:00+02:00', '2024-01-01T00:00:00Z'];
    expect(await labels(times.toReversed().map((time) => line(time, 'a', [1])))).toEqual(times);
    await expect(labels([line('01/02/2024', 'a', [1])])).rejects.toThrow(/date like 2024-03-31/);
  });

  test.each([
    ['r.jsonl', jsonLines([...RECORDS, { round: 1, accepted: 'b' }]), 'b'],
    ['r.jsonl', jsonLines([{ round: 1, accepted: [7, 8] }, ...RECORDS]), [7, 8]],
    ['r.jsonl', jsonLines([{ ...RECORDS[0], accepted: true }]), 'a'],
    ['r.csv', `${WIDE}1,accepted,7,8\n`, [7, 8]],
    ['r.csv', 'round,agent,x,accepted\n1,a,1,FALSE\n1,b,2,TRUE\n', 'b'],
    ['r.csv', 'round,agent,x,accepted\n1,a,1,b\n1,b,2,b\n', 'b'],
  ])('the accepted proposal is found in %s: %s', async (name, content, accepted) => {
    const { rounds, rejected } = await read(name, content);
    expect([rounds[0].accepted, rejected]).toEqual([accepted, []]);
  });

  test('an agent may be called __proto__, and long integers stay distinct', async () => {
    const agents = ['"__proto__"', '9007199254740992', '9007199254740993'];
    const { rounds } = await readLines(agents.map((agent) => `{"round":1,"agent":${agent},"proposal":[1]}`));
    expect(Object.keys(rounds[0].proposals)).toEqual(agents.map((agent) => agent.replaceAll('"', '')));
  });
});

describe('strings', () => {
  const plans = { a: 'go left', b: 'go right', c: 'stay', d: '42', e: 'internationalize', f: '[1, 2]', g: 'None' };
  const first = { a: 'go left', b: 'go right', c: 'stay put', d: 'go back' };

  test('are all text once the run is, whatever they spell', async () => {
    const { rounds } = await readLines([
      { round: 1, proposals: first },
      { round: 2, proposals: { ...plans, h: ' ', i: [1] } },
    ]);
    expect(rounds[1].proposals).toEqual({ ...plans, i: null });
  });

  test('are text from the start with the option', async () => {
    const proposals = { a: '41', b: '42' };
    expect((await readLines([{ round: 1, proposals }])).rounds[0].proposals).toEqual({ a: [41], b: [42] });
    expect((await readLines([{ round: 1, proposals }], { text: true })).rounds[0].proposals).toEqual(proposals);
  });

  test.each([
    ['b', 'b'],
    ['go right', 'b'],
    ['go left, then right', 'go left, then right'],
    ['z', undefined],
  ])('%s is accepted as %s', async (accepted, expected) => {
    const { rounds, rejected } = await readLines([{ round: 1, proposals: first, accepted }]);
    expect([rounds[0].accepted, rejected.length]).toEqual([expected, Number(!expected)]);
  });

  test.each([[[1]], ['junk']])('and stray lines of %j at the start do not set what a proposal is', async (stray) => {
    const full = { round: 1, proposals: Object.fromEntries([...'abcde'].map((agent) => [agent, base64(1, 2)])) };
    const { rounds, rejected } = await readLines([line(0, 'a', stray), line(0, 'b', stray), full]);
    expect([rounds[1].proposals.e, rejected]).toEqual([[1, 2], []]);
  });
});

test.each([
  [
    'r.jsonl',
    jsonLines([
      { ...line(1, 'a', [1]), sampleSize: 30, text: 'A' },
      { ...line(1, 'b', [2]), sample_size: '10', text: 'B' },
    ]),
  ],
  [
    'r.jsonl',
    jsonLines([{ round: 1, proposals: { a: [1], b: [2] }, sampleSizes: { a: 30, b: 10 }, texts: { a: 'A', b: 'B' } }]),
  ],
  ['r.csv', 'round,agent,Sample size,x,text\n1,a,30,1,A\n1,b,10,2,B\n'],
  ['r.csv', 'round,agent,n,x,plan\n1,a,30,1,A\n1,b,10,2,B\n', { sampleSize: 'n', text: 'plan' }],
])('sample sizes and texts beside the vectors are found in %s: %s', async (name, content, map = {}) => {
  expect((await read(name, content, { map })).rounds).toEqual([
    { round: 1, proposals: { a: [1], b: [2] }, sampleSizes: { a: 30, b: 10 }, texts: { a: 'A', b: 'B' } },
  ]);
});

test.each([
  ['DuckDB', ['2024-03-31 01:59:59.5+01', '2024-03-31 03:00:00+02', '2024-03-31 06:45:00+05:30']],
  ['pandas', ['2024-03-31 10:00:00+00:00', '2024-03-31T10:00:00.001', '2024-03-31 10:00:00.001000001+00:00']],
  [
    'NumPy',
    ['2024-03', '2024-03-31T09', '2024-03-31T09:00:00.000000002', '2024-03-31T09:00:00.00000001', '2024-03-31T09:01'],
  ],
])('times as %s writes them are rounds in order', async (_, times) => {
  const { rounds } = await readLines(times.toReversed().map((time) => line(time, 'a', [1])));
  expect(rounds.map(({ round }) => round)).toEqual(times);
});

test('two spellings of an instant are one round', async () => {
  const { rounds } = await readLines([
    line('2024-03-31 12:00:00+02', 'a', [1]),
    line('2024-03-31T10:00:00.000Z', 'b', [2]),
  ]);
  expect(rounds.map(({ proposals }) => proposals)).toEqual([{ a: [1], b: [2] }]);
});

describe('bad input', () => {
  test('a bad proposal reaches the guard, and a bad line is rejected by number', async () => {
    const bad = ['{"round":1,"agent":"c","proposal":[NaN,-Infinity]}', line(1, 'd', 'junk'), '{"round":1,"ag', '[1]'];
    const { rounds, rejected } = await readLines([...bad, ...RECORDS]);
    expect(rounds[0].proposals).toEqual({ ...ROUNDS[0].proposals, c: [Number.NaN, -Infinity], d: null });
    expect(rejected).toEqual(['3: not valid JSON, or cut short', '4: expected a JSON object, got an array']);
  });

  test('nobody is charged when most proposals are neither vectors nor text', async () => {
    await expect(readLines([line(1, 'a', { go: 'left' }), line(1, 'b', true)])).rejects.toThrow(/--map proposal=/);
  });

  test('an agent that proposes twice is reported, and the order of its lines does not matter', async () => {
    const same = await readLines([...RECORDS, RECORDS[0]]);
    expect(same).toMatchObject({
      rounds: ROUNDS,
      rejected: [],
      repeated: [{ agent: 'a', round: 1, line: 4, identical: true }],
    });
    for (const records of [
      [line(1, 'b', [0, 0]), ...RECORDS],
      [...RECORDS, line(1, 'b', [0, 0])],
    ]) {
      const { rounds, rejected } = await readLines(records);
      expect(rounds[0].proposals).toEqual({ a: [0.5, -1] });
      expect(rejected).toEqual([expect.stringMatching(/"b" proposes twice in round 1/)]);
    }
  });

  test.each([
    [`${WIDE}2,b,(1.5),2`, /^5: expected a number/],
    [`${WIDE}3,a,1,\n3,b,2,`, /^5: round 3 is left out: no proposal has a value for dimension 1/],
    [jsonLines([...RECORDS, line(3, 'a', [1])]), /^4: round 3 is left out: most proposals have 1 number,/],
    [jsonLines([...RECORDS, line(3, 'a', 'go left')]), /^4: round 3 is left out: most proposals are text, .*--text/],
    [
      jsonLines([...RECORDS, '{"round":2,"agent":"b","agent":"c","proposal":[1,2]}']),
      /^4: the name "agent" is repeated/,
    ],
    [jsonLines([...RECORDS, '{"round":3,"proposals":{"b":[1,2],"b":[3,4]}}']), /^4: the name "b" is repeated/],
    [jsonLines([...RECORDS, { ...line(2, 'b', [1, 2]), sampleSize: -1 }]), /^4: expected the sample size/],
    [`${WIDE}2,b,1`, /^5: expected 4 cells/],
    [`${WIDE}2,b,1,12%\n`, /^5: expected a number in the column "y", got "12%"/],
    ['round;agent;x\n1;a;1\n1;b;1.234\n', /^3: "1.234" .* --decimal/],
    [Buffer.from(`${WIDE}2,Jos\xe9,1,2\n`, 'latin1'), /^5: .*not UTF-8/],
    ['round,agent,dim,value\n1,a,0,1\n1,a,1,2\n1,b,0,3\n', /^4: "b" in round 1 has no row for the dimension "1"/],
    [jsonLines([...RECORDS, { round: 2, accepted: [1] }]), /^4: expected the accepted proposal of round 2/],
    [gzipSync(jsonLines(RECORDS)).subarray(0, -4), /cut short/],
    [Buffer.concat([gzipSync(jsonLines(RECORDS)), Buffer.of(0, 0, 7)]), /other bytes follow/],
  ])('%# is rejected with its cause', async (content, cause) => {
    expect((await read('rounds', content)).rejected).toEqual([expect.stringMatching(cause)]);
  });

  test.each([
    ['', /empty/],
    ['round,agent,x\n', /missing column "proposal"|no rounds/],
    ['round,agent,place,value\n1,a,NY,1\n1,a,LA,2\n', /--map dimension=/],
    ['round,agent,agent,x\n1,a,b,1\n', /two columns are named "agent"/],
    [Buffer.of(0x80, 4, 0), /pickle/],
    [gzipSync(jsonLines(RECORDS)).fill(0, 30, 40), /damaged/],
  ])('%# is refused with its cause', async (content, cause) => {
    await expect(read('rounds', content)).rejects.toThrow(cause);
  });

  test('a row that a cut in gzip has shortened is not read', async () => {
    const cut = gzipSync(`${WIDE}2,b,5,6789\n`, { level: 0 }).subarray(0, -10);
    const { rounds, rejected } = await read('r.csv.gz', cut);
    expect([rounds, rejected]).toEqual([ROUNDS, ['null: the gzip data is cut short']]);
  });

  test('a row that was still being written is not read', async () => {
    const path = scratchFile('r.csv', `${WIDE}2,b,5,67`);
    const { rounds, notes } = await roundsIn(path, { onProgress: () => appendFileSync(path, '8') });
    expect([rounds, notes]).toEqual([ROUNDS, [expect.stringContaining('grew meanwhile')]]);
  });

  test('a line over the limit costs only itself', async () => {
    const { rounds, rejected } = await readLines([
      RECORDS[0],
      `{${' '.repeat(MAX_ROUND_LINE_BYTES)}}`,
      ...RECORDS.slice(1),
    ]);
    expect([rounds, rejected]).toEqual([ROUNDS, ['2: longer than the limit of 64 MiB']]);
  });

  test('agents over the limit are rejected', async () => {
    const { rejected } = await readLines(Array.from({ length: 10_001 }, (_, agent) => line(1, agent, [1])));
    expect(rejected).toEqual(['10001: over the limit of 10000 agents in a round']);
  });

  test('data that inflates past the limit is refused', async () => {
    const bomb = Buffer.concat(Array(300).fill(gzipSync(Buffer.alloc(2 ** 20))));
    await expect(read('r.jsonl.gz', bomb)).rejects.toThrow(/--max-decompressed raises/);
  });
});

test('a folder is read in natural order, and a bad file in it costs only its round', async () => {
  const folder = scratchFile('folder');
  mkdirSync(folder);
  const files = {
    'r10.csv': 'agent,x,y\na,3,4\n',
    'r9.json': JSON.stringify(ROUNDS[0].proposals, null, 1),
    'r11.jsonl': '',
    '.DS_Store': '?',
    'README.md': '?',
  };
  for (const [name, content] of Object.entries(files)) writeFileSync(join(folder, name), content);
  const { rounds, rejected, notes } = await roundsIn(folder);
  expect(rounds).toEqual(ROUNDS.map(({ round, proposals }) => ({ round: round + 8, proposals })));
  expect([rejected, notes]).toEqual([['null: the file is empty'], [expect.stringMatching(/README\.md/)]]);
});

test("a folder's tables may list their columns in any order", async () => {
  const folder = scratchFile('folder');
  mkdirSync(folder);
  writeFileSync(join(folder, '1.csv'), 'agent,x,y\na,0.5,-1\nb,1200.25,2\n');
  writeFileSync(join(folder, '2.csv'), 'y,agent,x\n4,a,3\n');
  expect((await roundsIn(folder)).rounds).toEqual(ROUNDS);
});
