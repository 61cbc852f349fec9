import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { gzipSync } from 'node:zlib';
import { describe, expect, onTestFinished, test } from 'vitest';
import { calibrate } from '../../src/guard/calibration.js';
import { followGuard } from '../../src/guard/files/file.js';
import { LiveRounds } from '../../src/io/rounds/live.js';
import { Remarks, startReading } from '../../src/io/rounds/reading.js';
import { simulateFederation } from '../../src/simulate/federation.js';
import { byzaudit, executable, jsonLines, scratchFile } from '../support/command.js';

const AGENTS = [...'abcdefghi'];
const entry = (round, agent, more = {}) => ({
  file: 'live',
  line: 1,
  round,
  agent,
  value: Float64Array.of(1, 2),
  ...more,
});
const lines = (round, agents = AGENTS) => agents.map((agent) => entry(round, agent));
const wholeLine = (round, agents = AGENTS) =>
  agents.map((agent, index) => entry(round, agent, { endsRound: index === agents.length - 1 }));
const choice = (round, agent) => entry(round, null, { value: agent, endsRound: true });

function fed(entries) {
  const rounds = new LiveRounds(startReading({}, new Remarks()));
  for (const entry of entries.flat()) rounds.add(entry);
  return rounds;
}

/** Each round as "label:agents", each late choice by its agent, and the causes of rejections. */
function events(...entries) {
  const rounds = fed(entries);
  rounds.closeAll();
  const seen = rounds.events.map((event) =>
    'label' in event ? `${event.label}:${Object.keys(event.proposals).length}` : event.accepted,
  );
  return [...seen, ...rounds.context.remarks.rejected.map(({ cause }) => cause)];
}

describe('the end of a round', () => {
  test.each([0, 1, 2, 3, 5, 8, 9])('two lines for a far round, after %i lines of a round, end nothing', (cut) => {
    const [second, strays] = [lines(1), lines(1e9, ['a', 'b'])];
    expect(events(lines(0), second.slice(0, cut), strays, second.slice(cut), lines(2))).toEqual([
      '0:9',
      '1:9',
      '2:9',
      '1000000000:2',
    ]);
  });

  test.each([
    ['a proposal and its acceptance', [entry(1e9, 'a'), choice(1e9, 'a')], '1000000000:1'],
    ['a whole round', wholeLine(1e9), '1000000000:9'],
  ])('%s for a far round rejects nothing that follows', (_, strays, answer) => {
    expect(events(wholeLine(0), strays, wholeLine(1), lines(2))).toEqual(['0:9', answer, '1:9', '2:9']);
  });

  test('a cohort that shrinks to under half is still answered', () => {
    const thin = [1, 2, 3, 4, 5].flatMap((round) => lines(round, ['a', 'b', 'c']));
    expect(fed([wholeLine(0), thin]).events.map(({ label }) => label)).toEqual([0, 1, 2, 3, 4]);
  });

  test('no round is judged twice, however long ago it was', () => {
    const many = Array.from({ length: 1100 }, (_, round) => wholeLine(round, ['a'])).flat();
    expect(events(many, wholeLine(3, ['a']), wholeLine(1090, ['a'])).slice(1100)).toEqual([
      'the line came after round 3 had been judged',
      'the line came after round 1090 had been judged',
    ]);
  });

  test('a choice counts once, until the next round is answered', () => {
    expect(events(wholeLine(0), choice(0, 'c'), choice(0, 'd'), wholeLine(1), wholeLine(2), choice(1, 'c'))).toEqual([
      ...['0:9', 'c', '1:9', '2:9'],
      'round 0 has an accepted proposal already',
      'the line came after round 1 had been judged',
    ]);
  });
});

describe('the command', () => {
  const rounds = [...simulateFederation({ dimensions: 16, rounds: 40 }, 4).rounds()].map(({ proposals }, round) => ({
    round,
    proposals: Object.fromEntries(Object.entries(proposals).map(([agent, vector]) => [agent, [...vector]])),
  }));

  function start(...args) {
    const child = spawn(process.execPath, [executable, 'guard', '-', '--follow', ...args]);
    onTestFinished(() => void child.kill());
    child.stdin.on('error', () => {});
    return child;
  }

  test('answers a whole round before the next line is written, with weights that sum to one', async () => {
    const child = start('--vectors');
    const answers = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
    for (const round of rounds.slice(0, 3)) {
      child.stdin.write(jsonLines([round]));
      const { aggregate, weights } = JSON.parse((await answers.next()).value);
      const weighted = Object.entries(weights).reduce(
        (sum, [agent, weight]) => sum + weight * round.proposals[agent][0],
        0,
      );
      expect(Object.values(weights).reduce((sum, weight) => sum + weight)).toBeCloseTo(1, 6);
      expect(aggregate[0]).toBeCloseTo(weighted, 5);
    }
  });

  test('answers a whole round whatever its agents have sent', () => {
    const [first, second] = rounds;
    const odd = [
      { ...second, sampleSizes: { A1: -1 } },
      { round: 2, proposals: {} },
      { round: 3, proposals: { A1: {}, A2: true } },
    ];
    const { stdout, status } = byzaudit(['guard', '-', '--follow'], { input: jsonLines([first, ...odd]) });
    const answers = stdout
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
    expect(answers.map(({ verdict, stalled, weights }) => [verdict, stalled, Object.keys(weights).length])).toEqual([
      ['clean', false, 9],
      ['clean', false, 8],
      ['inconclusive', true, 0],
      ['inconclusive', true, 0],
    ]);
    expect(status).toBe(2);
  });

  test('choices told after each answer give the report of the same file', () => {
    const input = jsonLines(rounds.flatMap((round) => [round, { round: round.round, accepted: Array(16).fill(5) }]));
    const { report } = byzaudit(['guard', '-', '--json'], { input });
    const live = spawnSync(process.execPath, [executable, 'guard', '-', '--follow', '--json'], {
      input,
      encoding: 'utf8',
    });
    expect(report.verdict).toBe('drifting');
    expect(JSON.parse(live.stderr)).toEqual(report);
  });

  test('an alarm that a choice raises after its answer is in the next answer', () => {
    const benign = (seed) =>
      [...simulateFederation({ colluders: 0, dimensions: 16, rounds: 20 }, seed).rounds()].map(({ proposals }) => ({
        proposals,
        accepted: 'A1',
      }));
    const profile = scratchFile(
      'profile.json',
      JSON.stringify(calibrate([1, 2, 3].map(benign), { falseAlarmRate: 0.5 })),
    );
    const input = jsonLines(
      rounds.slice(0, 3).flatMap((round) => [round, { round: round.round, accepted: Array(16).fill(5) }]),
    );
    const { stdout } = byzaudit(['guard', '-', '--follow', '--profile', profile], { input });
    expect(stdout.match(/(?<="verdict":")\w+/g)).toEqual(['clean', 'drifting', 'drifting']);
  });

  test('a stray far round does not decide where a resumed run goes on', () => {
    const saved = scratchFile('guard.json');
    const strays = ['A1', 'A2'].map((agent) => ({ round: 1e9, agent, proposal: rounds[0].proposals[agent] }));
    byzaudit(['guard', '-', '--follow', '--save', saved], { input: jsonLines([rounds[0], ...strays, rounds[1]]) });
    expect(JSON.parse(readFileSync(saved, 'utf8')).lastRound).toBe(1);
  });

  test('writes its snapshot and page when the reader has closed the pipe', async () => {
    const [saved, page] = [scratchFile('guard.json'), scratchFile('guard.html')];
    const child = start('--save', saved, '--html', page);
    child.stdin.write(jsonLines([rounds[0]]));
    await once(child.stdout, 'data');
    for (const stream of [child.stdout, child.stderr]) await once(stream.destroy(), 'close');
    child.stdin.write(jsonLines([rounds[1]]));
    expect(await once(child, 'exit')).toEqual([0, null]);
    expect(JSON.parse(readFileSync(saved, 'utf8')).lastRound).toBe(1);
    expect(readFileSync(page, 'utf8')).toContain('No alarm in 2 rounds');
  });

  test('follows a file that is renamed, and then cut', async () => {
    const path = scratchFile('planner.log', jsonLines([rounds[0]]));
    const child = spawn(process.execPath, [executable, 'guard', path, '--follow']);
    onTestFinished(() => void child.kill());
    const answers = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
    const next = async () => JSON.parse((await answers.next()).value).round;
    expect(await next()).toBe(0);
    renameSync(path, `${path}.1`);
    appendFileSync(`${path}.1`, jsonLines([rounds[1]]));
    writeFileSync(path, jsonLines(rounds.slice(2, 4)));
    expect([await next(), await next(), await next()]).toEqual([1, 2, 3]);
    writeFileSync(path, jsonLines([rounds[4]]));
    expect(await next()).toBe(4);
  });

  test('reads the lines that were copied away before a file was cut, and no line twice', async () => {
    const path = scratchFile('planner.log', jsonLines([rounds[0]]));
    const [stop, seen] = [new AbortController(), []];
    const onRound = (_, round) => {
      seen.push(round);
      if (round === 2) stop.abort();
      if (round > 0) return;
      writeFileSync(`${path}.1`, jsonLines(rounds.slice(0, 2)));
      writeFileSync(path, jsonLines([rounds[2]]));
    };
    const { report } = await followGuard(path, { onRound, signal: stop.signal });
    expect([seen, report.rejected]).toEqual([[0, 1, 2], []]);
  });

  test('says that compressed data in a pipe cannot be followed', () => {
    const { status, stderr } = byzaudit(['guard', '-', '--follow'], { input: gzipSync(jsonLines(rounds)) });
    expect([status, stderr]).toEqual([2, expect.stringContaining('only lines of JSON in plain UTF-8')]);
  });

  test('keeps a planner in Python on its target', () => {
    const { stdout, status } = spawnSync('python3', ['examples/closed_loop.py', process.execPath, executable], {
      encoding: 'utf8',
    });
    const [plain, guarded] = stdout.match(/\d+\.\d+/g).map(Number);
    expect([status, stdout]).toEqual([0, expect.stringContaining('Suspects: A2, A5, A9\n')]);
    expect(guarded).toBeLessThan(plain / 3);
  });
});
