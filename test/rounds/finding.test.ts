// Rounds that lie inside something else: a collector's lines, a mixed log, a document, a tree of folders.
import { describe, expect, test } from 'vitest';
import { byzaudit, folderOf, jsonLines, scratchFile } from '../support/command.js';
import { npy, roundsIn } from '../support/round-files.js';

const ROUNDS = [1, 2, 10].map((round) => ({ round, proposals: { a: [round, 0.5], b: [round, -1] } }));
const RECORDS = ROUNDS.flatMap(({ round, proposals }) =>
  Object.entries(proposals).map(([agent, proposal]) => ({ round, agent, proposal })),
);
const TIME = '2026-03-01T10:20:30.123456789Z';
const texts = RECORDS.map((record) => JSON.stringify(record));
const halves = (text) => [text.slice(0, 20), text.slice(20)];

async function expectAllRead(path, options = {}) {
  const { rounds, rejected } = await roundsIn(path, options);
  expect([rounds, rejected]).toEqual([ROUNDS, []]);
}

describe.each([
  ['docker', texts.flatMap((text) => halves(`${text}\n`).map((log) => ({ log, stream: 'stdout', time: TIME })))],
  ['cri', texts.flatMap((text) => halves(text).map((part, index) => `${TIME} stdout ${'PF'[index]} ${part}`))],
  [
    'journald',
    texts.map((text, index) => ({ __REALTIME_TIMESTAMP: '1', MESSAGE: index ? text : [...Buffer.from(text)] })),
  ],
])('the lines of %s', (format, lines) => {
  const path = scratchFile('planner.log', jsonLines(lines));

  test('are read with the flag, which the message names', async () => {
    await expectAllRead(path, { format });
    await expect(roundsIn(path)).rejects.toThrow(`--format ${format}`);
  });

  test('are followed', () => {
    const { stdout } = byzaudit(['guard', '-', '--follow', '--format', format], { input: jsonLines(lines) });
    expect(
      stdout
        .trim()
        .split('\n')
        .map((line) => JSON.parse(line).round),
    ).toEqual([1, 2, 10]);
  });
});

describe('where', () => {
  const mixed = scratchFile(
    'mixed.log',
    jsonLines(
      RECORDS.flatMap((record) => ['starting up', { meta: { type: 'tick' } }, { meta: { type: 'plan' }, ...record }]),
    ),
  );

  test('chooses records, and counts the rest', async () => {
    await expectAllRead(mixed, { where: { 'meta.type': 'plan' } });
    expect(byzaudit(['guard', mixed, '--where', 'meta.type=plan']).stdout).toContain('did not match --where: 12.');
    await expect(roundsIn(mixed, { where: { 'meta.type': 'paln' } })).rejects.toThrow('no record matches --where');
  });

  test('chooses rows, by a column that is then no dimension', async () => {
    const rows = RECORDS.flatMap(({ round, agent, proposal }) => [
      [7, round, agent, proposal],
      [8, round, agent, 0, 0],
    ]);
    await expectAllRead(scratchFile('r.csv', ['Trial,round,agent,x,y', ...rows].join('\n')), { where: { trial: '7' } });
  });
});

test('records in an array inherit the fields around it, and the message names the flag', async () => {
  const documents = ROUNDS.map(({ round }) => ({
    round,
    state: {
      history: RECORDS.filter((record) => record.round === round).map(({ agent, proposal }) => ({ agent, proposal })),
    },
  }));
  const path = scratchFile('r.jsonl', jsonLines(documents));
  await expectAllRead(path, { records: 'state.history' });
  await expect(roundsIn(path)).rejects.toThrow('--records state.history');
});

test.each([
  [
    'JSON',
    RECORDS.map(({ round, agent, proposal }) => [
      `agent=${agent}/round=${round}/part-0.jsonl`,
      jsonLines([{ proposal }]),
    ]),
  ],
  [
    'tables',
    RECORDS.map(({ round, agent, proposal }) => [
      `lr=0.1/round=${round}/agent=${agent}/data.csv`,
      `x,y\n${proposal}\n`,
    ]),
  ],
  ['numbered parts', RECORDS.map((record, index) => [`part-${7 + index}.jsonl`, jsonLines([record])])],
  [
    'a rotated log',
    RECORDS.map((record, index) => [`planner.log${index === 5 ? '' : `.${5 - index}`}`, jsonLines([record])]),
  ],
])('a folder of %s', (_, files) => expectAllRead(folderOf(Object.fromEntries(files))));

test.each([
  ['round=3/a.json', { a: [1], b: [2] }],
  ['run=x/round=3/a.json', { a: [1], b: [2] }, { where: { run: 'x' } }],
  ['r3.json', { round: 3, a: [1], b: [2] }],
  ['r7.json', { step: 3, a: [1], b: [2] }, { map: { round: 'step' } }],
])('a field beside the vectors of %s is no agent', async (name, content, options = {}) => {
  const { rounds, rejected } = await roundsIn(folderOf({ [name]: JSON.stringify(content) }), options);
  expect([rounds, rejected]).toEqual([[{ round: 3, proposals: { a: [1], b: [2] } }], []]);
});

test.each([
  ['round=7', { Round: 3, agent: 'a' }],
  ['round=3', { Round: null, agent: 'a' }],
  ['meta.id=z', { round: 3, meta: { id: 'a' } }, { agent: 'meta.id' }],
  ['meta.id=a', { round: 3, meta: {} }, { agent: 'meta.id' }],
])('the folder %s gives its field only where the record lacks it: %j', async (name, record, map = {}) => {
  const path = folderOf({ [`${name}/a.jsonl`]: jsonLines([{ ...record, proposal: [1] }]) });
  expect((await roundsIn(path, { map })).rounds).toEqual([{ round: 3, proposals: { a: [1] } }]);
});

test("an array's round and selection come from its folders", async () => {
  const files = ['x', 'y'].flatMap((run) =>
    [2, 10].map((round) => [`run=${run}/round=${round}/a.npy`, npy([[run === 'x' ? round : 0]])]),
  );
  expect((await roundsIn(folderOf(Object.fromEntries(files)), { where: { run: 'x' } })).rounds).toEqual([
    { round: 2, proposals: { 0: [2] } },
    { round: 10, proposals: { 0: [10] } },
  ]);
});
