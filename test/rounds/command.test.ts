import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, existsSync, mkdirSync, openSync, readFileSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { createInterface } from 'node:readline';
import { gzipSync } from 'node:zlib';
import { parquetWriteBuffer } from 'hyparquet-writer';
import { describe, expect, test } from 'vitest';
import { guardFile } from '../../src/guard/files/file.js';
import { renderGuardText } from '../../src/report/guard-text.js';
import { renderGuardPage } from '../../src/report/page/guard-page.js';
import { simulateFederation } from '../../src/simulate/federation.js';
import { createRandom } from '../../src/system/random.js';
import { byzaudit, executable, jsonLines, scratchFile } from '../support/command.js';
import { npy, npz } from '../support/round-files.js';

/** Rounds of agents in the order of their names, and the places of the colluders. */
function simulate(scenario, seed = 1) {
  const federation = simulateFederation({ dimensions: 16, rounds: 40, ...scenario }, seed);
  const cube = [...federation.rounds()].map(({ proposals }) =>
    Object.keys(proposals)
      .sort()
      .map((agent) => [...proposals[agent]]),
  );
  return { cube, colluders: federation.colluders.map((agent) => String(agent.slice(1) - 1)) };
}

const recordsOf = (cube) => cube.flatMap((rows, round) => rows.map((proposal, agent) => ({ round, agent, proposal })));
const file = (records) => scratchFile('rounds.jsonl', jsonLines(records));
const { cube, colluders } = simulate({ colluders: 3, push: 3 });
const rotating = recordsOf(cube);
const honest = recordsOf(simulate({ colluders: 0 }).cube);

describe('each format gives the report of its JSON Lines twin', async () => {
  const options = { centre: 'pooled' };
  const { report } = await guardFile(file(rotating), options);
  const table = (header, rows) => [header, ...rows].join('\n');
  const columnData = ['round', 'agent', 'proposal'].map((name) => ({
    name,
    data: rotating.map((record) => record[name]),
  }));
  const schema = [
    { name: 'root', num_children: 3 },
    { name: 'round', type: 'INT32', repetition_type: 'REQUIRED' },
    { name: 'agent', type: 'INT32', repetition_type: 'REQUIRED' },
    { name: 'proposal', repetition_type: 'OPTIONAL', converted_type: 'LIST', num_children: 1 },
    { name: 'list', repetition_type: 'REPEATED', num_children: 1 },
    { name: 'element', type: 'DOUBLE', repetition_type: 'OPTIONAL' },
  ];

  test('which names the colluders', () => {
    expect(report).toMatchObject({
      verdict: 'captured',
      rounds: 40,
      suspects: colluders,
      agents: 9,
      dimensions: 16,
      f: 2,
    });
    expect(report.timeline.points.map(({ round }) => round)).toEqual(cube.map((_, round) => round));
    expect(report.timeline.points.find(({ verdict }) => verdict !== 'clean').round).toBe(report.firstAlarmRound);
    expect(new Set(report.quarantines.map(({ agent }) => agent))).toEqual(new Set(colluders));
  });

  test.each([
    ['shuffled', jsonLines(createRandom(1).shuffled(rotating))],
    ['sorted by agent', jsonLines(rotating.toSorted((a, b) => a.agent - b.agent))],
    ['gzip', gzipSync(jsonLines(rotating))],
    ['.npy', npy(cube)],
    ['.npy, big-endian in Fortran order', npy(cube, '>f8', true)],
    ['.npz', npz({ arr_0: npy(cube) })],
    ['wide CSV', table(['round', 'agent', ...cube[0][0].map((_, k) => `x${k}`)], rotating.map(Object.values))],
    [
      'long CSV',
      table(
        'round,agent,dimension,value',
        rotating.flatMap(({ round, agent, proposal }) => proposal.map((value, k) => [round, agent, k, value])),
      ),
    ],
    ['Parquet', new Uint8Array(parquetWriteBuffer({ columnData, schema, rowGroupSize: 100 }))],
  ])('%s', async (_, content) => {
    const twin = (await guardFile(scratchFile('rounds', content), options)).report;
    // Only tables name their columns.
    for (const column of twin.findings.flatMap(({ direction }) => direction)) column.name = undefined;
    expect(twin).toEqual(report);
  });

  test('a folder', async () => {
    const folder = scratchFile('folder');
    mkdirSync(folder);
    for (const [round, rows] of cube.entries()) writeFileSync(join(folder, `round-${round}.npy`), npy(rows));
    expect((await guardFile(folder, options)).report).toEqual(report);
  });

  test('standard input, out of order', () => {
    const run = byzaudit(['guard', '-', '--json', '--centre', 'pooled'], { input: jsonLines(rotating.toReversed()) });
    expect([run.status, run.report]).toEqual([1, JSON.parse(JSON.stringify(report))]);
  });
});

describe('guard', () => {
  test('the example leads with who did what', () => {
    const { status, stdout } = byzaudit(['guard', 'examples/rounds.jsonl']);
    expect(status).toBe(1);
    expect(stdout).toMatch(/^CAPTURED: agents A1, A5 and A6 have taken turns .* since about round \d+/);
  });

  test('a torn line is never clean, and never hides a capture', () => {
    const outcome = (records) => {
      const { status, report, stderr } = byzaudit(['guard', file(records), '--json']);
      return [status, report.verdict, stderr];
    };
    const warning = expect.stringMatching(/rounds\.jsonl:361: not valid JSON/);
    expect(outcome(honest)).toEqual([0, 'clean', '']);
    expect(outcome([...honest, '{"round":40,"ag'])).toEqual([2, 'inconclusive', warning]);
    expect(outcome([...rotating, '{"round":40,"ag'])).toEqual([1, 'captured', warning]);
  });

  test('a bad proposal is charged to its sender, whose name stays text', () => {
    const agent = '\u001b[2J\nCLEAN';
    const { status, stdout } = byzaudit(['guard', file([...honest, { round: 39, agent, proposal: [1] }])]);
    expect(status).toBe(0);
    expect(stdout).toContain(
      'Agent \\u{1b}[2J\\u{a}CLEAN sent a vector of the wrong length in 1 round, first in round 39',
    );
  });

  test.each([
    [['missing.jsonl'], /cannot read missing\.jsonl: no such file/],
    [[file(honest), '--window', '5'], /more than 2f \+ 1/],
    [[file(honest), '--exclude', '0,1,2,3,4'], /nothing could be judged/],
    [[file(honest), '--exclude-convicted', file([{}])], /expected the report of byzaudit audit --json/],
    [[file(honest), '--profile', file(['{'])], /not valid JSON/],
    [[file(honest), '--profile', scratchFile('other.json', '{}')], /other\.json: profile: expected format/],
    [[file(honest), '--resume', scratchFile('other.json', '{}')], /other\.json: snapshot: expected format/],
    [[file(honest), '--resume', 'guard.json', '--watch-only'], /--resume.*--watch-only/],
    [[file(honest), '--resume', 'guard.json', '--false-alarm-rate', '5%'], /--resume.*--false-alarm-rate/],
  ])('%# exits with 2 and the cause', (args, cause) => {
    expect(byzaudit(['guard', ...args])).toMatchObject({ status: 2, stdout: '', stderr: expect.stringMatching(cause) });
  });

  test.each([
    ['junk under a new name', [...rotating, { round: 0, agent: 'Z', proposal: 'junk' }]],
    ['a short proposal first', [{ round: -1, agent: 0, proposal: [1] }, ...rotating]],
    ['a thin first round', [...rotating.slice(0, 3).map((record) => ({ ...record, round: -1 })), ...rotating]],
    ['a stray bracket', ['[', ...rotating]],
  ])('%s changes neither f nor the suspects', async (_, records) => {
    expect((await guardFile(file(records))).report).toMatchObject({
      verdict: 'captured',
      suspects: colluders,
      f: 2,
      dimensions: 16,
    });
  });

  test.each([
    ['not finite', honest.map((record) => ({ ...record, proposal: record.proposal.with(record.agent, null) }))],
    ['absent', honest.map((record) => ({ ...record, proposal: null }))],
    ['of nine lengths', honest.map((record) => ({ ...record, proposal: record.proposal.slice(record.agent) }))],
  ])('proposals that are all %s are never clean', (_, records) => {
    for (const flags of [[], ['--follow']]) {
      const { status, stdout, stderr } = byzaudit(['guard', '-', ...flags], { input: jsonLines(records) });
      expect([status, /clean/i.test(stdout + stderr)]).toEqual([2, false]);
    }
  });

  test('a push is told by the names of its columns, on whatever scale the others are', () => {
    const rows = honest.map(({ round, agent, proposal: [a, b, c, d, e] }) => {
      const push = round >= 10 && agent < 3 && agent !== round % 3 ? 2 : 0;
      return [round, agent, 1000 * a, b + push, c, d, e];
    });
    const table = scratchFile('bids.csv', ['round,agent,latency_ms,Unit price,volume,risk,margin', ...rows].join('\n'));
    expect(byzaudit(['guard', table]).stdout).toMatch(
      /agents 0, 1 and 2 .*The push is strongest along Unit price \(\+(0\.9\d|1\.00)\)/s,
    );
  });

  test('an alarm in a thin first round is not told with the f of later rounds', async () => {
    const thin = honest
      .slice(0, 3)
      .map((record) => ({ ...record, round: -1, ...(record.agent === 2 && { proposal: [1] }) }));
    const text = renderGuardText((await guardFile(file([...thin, ...honest]))).report);
    expect(text).toMatch(/^OVER-BUDGET: more than f agents have been faulty/);
    expect(text).toContain(
      'The first alarm came while f was 0, before the rounds grew fuller. --f 2 judges them all alike.',
    );
    expect((await guardFile(file([...thin, ...honest]), { f: 2 })).report.findings).toEqual([]);
  });

  test('agents who merely shifted are no suspects of a capture', async () => {
    const records = recordsOf(simulate({ colluders: 0, rounds: 200 }).cube).map(({ round, agent, proposal }) => {
      if (round > 30 && agent < 3) proposal[0] += 0.12;
      if (round > 120 && agent > 5 && agent % 3 !== round % 3) proposal[5] += 0.24;
      return { round, agent, proposal };
    });
    const { report } = await guardFile(file(records));
    expect(report).toMatchObject({ verdict: 'captured', suspects: ['6', '7', '8'] });
    expect(renderGuardText(report)).toContain('SHIFTED: agents 0, 1 and 2 have moved');
  });

  test('turns at being faulty are not called a push', async () => {
    const isFaulty = ({ round, agent }) => agent < 3 && agent !== round % 3;
    const { report } = await guardFile(
      file(honest.map((record) => (isFaulty(record) ? { ...record, proposal: [1] } : record))),
    );
    expect(renderGuardText(report)).toMatch(/^CAPTURED: agents 0, 1 and 2 have taken turns to be faulty/);
  });

  test('long names that begin alike can be told apart', async () => {
    const named = rotating.map((record) => ({
      ...record,
      agent: `https://agents.example.com/planner/team-blue/worker-${record.agent}`,
    }));
    const { report } = await guardFile(file(named));
    expect(
      renderGuardText(report)
        .split('\n')[0]
        .match(/(?<=worker-)\d/g),
    ).toEqual(colluders);
    expect(new Set(renderGuardPage(report).match(/worker-\d<\/text>/g)).size).toBe(9);
  });

  test('an output without a folder is refused before a stream is read', () => {
    const { status, stdout, stderr } = byzaudit(['guard', file(rotating), '--save', scratchFile('missing/guard.json')]);
    expect([status, stdout, stderr]).toEqual([2, '', expect.stringMatching(/cannot write .*no such file/)]);
  });

  test.runIf(existsSync('/dev/full'))('a snapshot that cannot be written costs neither the page nor the report', () => {
    const [saved, page] = ['/dev/full', scratchFile('guard.html')];
    const { status, stdout, stderr } = byzaudit(['guard', file(rotating), '--save', saved, '--html', page]);
    expect([status, existsSync(page)]).toEqual([2, true]);
    expect([stdout, stderr]).toEqual([expect.stringMatching(/^CAPTURED/), expect.stringMatching(/cannot write/)]);
  });

  test.each([
    [{ excuse: colluders }, /each group of excuse: expected a list of names/],
    [{ quarantine: 'false' }, /quarantine: expected true or false/],
  ])('%j is refused, not ignored', async (options, cause) => {
    await expect(guardFile(file(rotating), options)).rejects.toThrow(cause);
  });

  test('sample sizes weigh the agents', async () => {
    const sized = honest.map((record) => ({ ...record, examples: record.agent === 0 ? 150 : 100 }));
    const { weights } = (await guardFile(file(sized), { map: { sampleSize: 'examples' } })).report;
    expect(weights[0] / weights[1]).toBeCloseTo(1.5, 1);
  });

  test('the operator excuses, excludes and releases', () => {
    const [saved, audit] = [scratchFile('guard.json'), scratchFile('audit.json', '{"convicted":["4"]}')];
    const last = (...args) => byzaudit(['guard', ...args, '--json']).report.timeline.points.at(-1);
    expect(byzaudit(['guard', file(rotating), '--excuse', colluders.join()]).status).toBe(0);
    const excluded = last(file(honest.slice(0, 90)), '--exclude', '1,2', '--exclude-convicted', audit, '--save', saved);
    expect([excluded.quarantined, excluded.weight.filter(Boolean).length, excluded.verdict]).toEqual([
      ['1', '2', '4'],
      6,
      'clean',
    ]);
    expect(last(file(honest.slice(90)), '--resume', saved, '--release', '2').quarantined).toEqual(['1', '4']);
    expect(byzaudit(['guard', file(honest), '--exclude', 'A1']).stdout).toContain('are in no round: A1.');
  });

  test('a long run has a thinned timeline and a close-up of the alarm', async () => {
    const long = simulate({ colluders: 3, push: 3, rounds: 1200, onset: 700 });
    const { timeline, firstAlarmRound } = (await guardFile(scratchFile('long.npy', npy(long.cube, '<f4')))).report;
    expect(timeline.points.map(({ round }) => round)).toEqual(Array.from({ length: 300 }, (_, index) => 4 * index));
    expect(timeline.closeUp.map(({ round }) => round - firstAlarmRound)).toEqual(
      Array.from({ length: 90 }, (_, index) => index - 59),
    );
  });

  test('a resumed table may list its columns in another order', async () => {
    const table = (records, ...names) =>
      scratchFile(
        'r.csv',
        [
          `round,agent,${names}`,
          ...records.map(({ round, agent, proposal: [x, y] }) => [round, agent, names.map((name) => ({ x, y })[name])]),
        ].join('\n'),
      );
    const resume = (await guardFile(table(honest.slice(0, 90), 'x', 'y'))).snapshot();
    const [same, swapped] = [table(honest.slice(90), 'x', 'y'), table(honest.slice(90), 'y', 'x')];
    expect((await guardFile(swapped, { resume })).report).toEqual((await guardFile(same, { resume })).report);
    const unnamed = honest.slice(90).map((record) => ({ ...record, proposal: record.proposal.slice(0, 2) }));
    expect((await guardFile(file(unnamed), { resume })).snapshot().columns).toEqual(['x', 'y']);
  });

  test('names that differ only in case stay apart, and are pointed out', async () => {
    const named = honest.map((record) => ({
      ...record,
      agent: `${record.round === 7 && record.agent === 0 ? 'A' : 'a'}${record.agent}`,
    }));
    expect((await guardFile(file(named))).report.notes).toEqual([
      expect.stringMatching(/different agents: "a0", "A0"/),
    ]);
  });

  test('a run that version 0.1.0 saved goes on after its last round, with its quarantine', async () => {
    const resume = JSON.parse(readFileSync('test/stored/v1/run-snapshot.json', 'utf8'));
    const { report } = await guardFile('examples/rounds.jsonl', { resume, skipSeen: true });
    expect([report.rounds, report.f]).toEqual([20, 2]);
    expect(report.timeline.points[0]).toMatchObject({ round: 21, quarantined: ['A1', 'A5', 'A6'] });
  });

  test.each([[[1, 2]], ['some words']])('a stray first line with %j does not stop a resumed run', async (proposal) => {
    const resume = (await guardFile(file(rotating.slice(0, 45)))).snapshot();
    const { report } = await guardFile(file([{ round: 4.5, agent: 0, proposal }, ...rotating.slice(45)]), { resume });
    expect(report).toMatchObject({ verdict: 'captured', suspects: colluders });
  });

  test('a last round of mostly malformed proposals is not judged again after a resume', async () => {
    const records = honest.map((record) =>
      record.round === 9 && record.agent > 1
        ? { ...record, proposal: record.proposal.with(record.agent, null) }
        : record,
    );
    const first = await guardFile(file(records.slice(0, 90)));
    const { report } = await guardFile(file(records), { resume: first.snapshot(), skipSeen: true });
    expect([first.report.verdict, report.verdict, report.rounds]).toEqual(['over-budget', 'clean', 30]);
  });

  test('a resumed run goes on as an unbroken one, and counts no round twice', async () => {
    const saved = scratchFile('guard.json');
    byzaudit(['guard', file(rotating.slice(0, 45)), '--save', saved]);
    const resume = JSON.parse(readFileSync(saved, 'utf8'));
    const points = async (...args) => (await guardFile(...args)).report.timeline.points;
    const rest = (await points(file(rotating))).slice(5);
    expect(await points(scratchFile('rest.npy', npy(cube.slice(5))), { resume })).toEqual(rest);
    expect(await points(file(rotating), { resume, skipSeen: true })).toEqual(rest);
    const narrower = npy(cube.map((rows) => rows.map((row) => row.slice(1))));
    await expect(points(scratchFile('other.npy', narrower), { resume })).rejects.toThrow(
      /length of those in the snapshot/,
    );
    expect(byzaudit(['guard', file(rotating), '--resume', saved]).stderr).toMatch(/ends at round 4.*--skip-seen/);
  });
});

describe('guard --follow', () => {
  test('prints each round of a pipe, whatever a stray line claims', () => {
    const input = jsonLines(rotating.toSpliced(20, 0, { ...rotating[0], round: 1e9 }));
    const { status, stdout, stderr } = byzaudit(['guard', '-', '--follow'], { input });
    const lines = stdout
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
    expect(lines.map(({ round }) => round)).toEqual([...cube.keys(), 1e9]);
    expect([status, lines[39].suspects, stderr]).toEqual([1, colluders, expect.stringMatching(/^CAPTURED/)]);
  });

  test.runIf(existsSync('/dev/full'))('whose answers cannot be written does not exit as clean', () => {
    const stdio = ['pipe', openSync('/dev/full', 'w'), 'pipe'];
    expect(byzaudit(['guard', '-', '--follow'], { input: jsonLines(honest), stdio }).status).toBe(2);
  });

  test('follows a growing file, and saves a snapshot when it is stopped', async () => {
    const round = (index) => [...honest.filter(({ round }) => round === index), { round: index, accepted: 0 }];
    const [path, saved] = [file(round(0)), scratchFile('guard.json')];
    const child = spawn(process.execPath, [executable, 'guard', path, '--follow', '--save', saved]);
    try {
      const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
      expect(JSON.parse((await lines.next()).value).round).toBe(0);
      appendFileSync(path, jsonLines([...round(1), round(2)[0]]));
      expect(JSON.parse((await lines.next()).value).round).toBe(1);
    } finally {
      child.kill('SIGINT');
    }
    expect(await once(child, 'exit')).toEqual([0, null]);
    expect(JSON.parse(readFileSync(saved, 'utf8')).lastRound).toBe(1);
  });
});

describe('calibrate', () => {
  const recording = scratchFile('benign.npy', npy(simulate({ colluders: 0, rounds: 800 }, 2).cube));

  test('writes a profile that guard takes for this topology alone', () => {
    const profile = scratchFile('profile.json');
    expect(byzaudit(['calibrate', recording, '--rounds-per-run', '20', '--out', profile]).stdout).toMatch(
      /40 runs of 9 agents/,
    );
    const shifted = honest.map((record) => ({
      ...record,
      proposal: record.proposal.map((value) => value + record.round),
    }));
    expect(byzaudit(['guard', file(shifted), '--profile', profile, '--json']).report.verdict).toBe('drifting');
    const narrow = honest.map((record) => ({ ...record, proposal: record.proposal.slice(1) }));
    expect(byzaudit(['guard', file(narrow), '--profile', profile]).stderr).toMatch(/another topology/);
  });

  test.each([
    [[recording], /too little data/],
    [[recording, relative('.', recording)], /the same recording is given twice/],
    [[recording, '--aggregator', 'best'], /^byzaudit: aggregator: expected one of/],
    [[recording, file([...honest, '{'])], /rounds\.jsonl:361/],
  ])('%# writes nothing and gives the cause', (paths, cause) => {
    const profile = scratchFile('profile.json');
    expect(byzaudit(['calibrate', ...paths, '--out', profile])).toMatchObject({
      status: 2,
      stderr: expect.stringMatching(cause),
    });
    expect(existsSync(profile)).toBe(false);
  });
});
