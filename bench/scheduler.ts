// The scheduler's events a second, in process and over pipes. Every trace is signed, and every recording is verified.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { type Agent, createKeyFiles, replayAgents, runAgents } from 'byzaudit';
import { withScratch } from './harness/index.js';
import { describeHardware, markdownTable } from './harness/table.js';

const NAMES = ['0', '1', '2', '3', '4', '5', '6'];
const SIZES = process.argv.length > 2 ? process.argv.slice(2).map(Number) : [1e4, 1e5, 1e6];
const COMMAND = fileURLToPath(new URL('../dist/byzaudit.cjs', import.meta.url));

/** Each agent votes in a slot once all others have in the one before: 7 sends and 42 receives a slot. */
function voter(slots: number): Agent {
  const heard = new Uint8Array(slots);
  return {
    start: () => ({ kind: 'vote', slot: 0, payload: { block: 0 } }),
    step({ slot }) {
      const next = Number(slot) + 1;
      return ++heard[next - 1] === 6 && next < slots
        ? { kind: 'vote', slot: next, payload: { block: next } }
        : undefined;
    },
  };
}

const PYTHON_VOTER = `
import byzaudit, collections, sys
heard, slots = collections.Counter(), int(sys.argv[1])
class Voter:
    def start(self, context):
        return {"kind": "vote", "slot": 0, "payload": {"block": 0}}
    def step(self, mail, context):
        following = int(mail["slot"]) + 1
        heard[following] += 1
        if heard[following] == 6 and following < slots:
            return {"kind": "vote", "slot": following, "payload": {"block": following}}
byzaudit.serve(Voter())
`;

async function measure(folder: string): Promise<string[][]> {
  const paths = createKeyFiles(NAMES, { folder: join(folder, 'keys'), rosterFile: join(folder, 'roster.json') });
  const keys = Object.fromEntries(NAMES.map((name, index) => [name, readFileSync(paths[index], 'utf8')]));
  const signing = { keys, roster: JSON.parse(readFileSync(join(folder, 'roster.json'), 'utf8')), maxEvents: 1e8 };
  writeFileSync(join(folder, 'voter.py'), PYTHON_VOTER);
  const env = { ...process.env, PYTHONPATH: fileURLToPath(new URL('../python', import.meta.url)) };

  const rows: string[][] = [];
  for (const size of SIZES) {
    const slots = Math.round(size / 49);
    const agents = (): Record<string, Agent> => Object.fromEntries(NAMES.map((name) => [name, voter(slots)]));
    const programs = NAMES.flatMap((name) => ['--agent', `${name}=python3 voter.py ${slots}`]);
    const command = (...args: string[]): number => {
      const flags = [...programs, '--max-events=100000000', '--json'];
      const report = JSON.parse(
        execFileSync(process.execPath, [COMMAND, ...args, ...flags], { cwd: folder, env, encoding: 'utf8' }),
      );
      return report.events ?? report.replays[0].events;
    };
    let records: object[] = [];
    const works = [
      async () => {
        ({ records } = await runAgents(agents(), { ...signing, seed: 1 }));
        return records.length;
      },
      async () => (await replayAgents(records, agents(), { ...signing, seed: 2 })).records.length,
      () => command('run', '--seed=1'),
      () => command('replay', 'recording.jsonl', '--seed=2'),
    ];
    const row = [size.toLocaleString('en-US')];
    for (const work of works) {
      const start = performance.now();
      assert.equal(await work(), 49 * slots);
      row.push(Number(((49_000 * slots) / (performance.now() - start)).toPrecision(2)).toLocaleString('en-US'));
    }
    rows.push(row);
  }
  return rows;
}

const rows = await withScratch(measure);
console.log(`Events a second on ${describeHardware()}\n`);
console.log(markdownTable(['Events', '`runAgents`', '`replayAgents`', '`byzaudit run`', '`byzaudit replay`'], rows));
