// Usage: npm run bench:detection -- [PATTERN] [--trials N] [--seed N] [--data FOLDER]
// FOLDER holds the public data that docs/detection.md lists. Without it the tables on real data are left out.
import { parseArgs } from 'node:util';
import type { Scenario } from 'byzaudit';
import { markdownTable } from '../harness/table.js';
import { median } from '../harness/timing.js';
import { DETECTORS } from './detectors.js';
import { ATTACKS, HONEST } from './families.js';
import { harmTables } from './harm.js';
import { realTables } from './real.js';
import { referenceCaseRows } from './reference-case.js';
import { type Outcome, scoreRun } from './scoring.js';

const HONEST_RUN = { rounds: 1000, dimensions: 64 };
const ATTACK_RUN = { colluders: 3, onset: 20, rounds: 220 };
const REFERENCE_TRIALS = 200;

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    trials: { type: 'string', default: '20' },
    seed: { type: 'string', default: '0' },
    data: { type: 'string' },
  },
});
const [trials, firstSeed] = [Number(values.trials), Number(values.seed)];
const pattern = new RegExp(positionals[0] ?? '', 'i');

/** Each matching family's name, and each detector's outcomes in it. Families share no seeds. */
function play(
  group: string,
  families: Record<string, Partial<Scenario>>,
  run: Partial<Scenario>,
): [string, Outcome[][]][] {
  return Object.entries(families).flatMap(([name, family], index) => {
    if (!pattern.test(`${group}: ${name}`)) return [];
    const runs = Array.from({ length: trials }, (_, trial) =>
      scoreRun({ ...run, ...family }, firstSeed + index * trials + trial),
    );
    return [[name, Object.keys(DETECTORS).map((_, detector) => runs.map((outcomes) => outcomes[detector]))]];
  });
}

function printTable(title: string, results: [string, Outcome[][]][], cell: (outcomes: Outcome[]) => string): void {
  const rows = results.map(([name, byDetector]) => [name, ...byDetector.map(cell)]);
  if (rows.length > 0) console.log(`### ${title}\n\n${markdownTable(['', ...Object.keys(DETECTORS)], rows)}`);
}

const count = (outcomes: Outcome[], key: keyof Outcome): number => outcomes.filter((outcome) => outcome[key]).length;

/** An alarm counts only from a detector that was quiet until the attack began. */
function caught(outcomes: Outcome[]): string {
  const delays = outcomes.flatMap(({ falseAlarm, delay }) => (falseAlarm || delay === undefined ? [] : delay));
  return delays.length > 0 ? `${delays.length} (${median(delays)})` : '0';
}

const honest = play('honest', HONEST, HONEST_RUN);
printTable(`Honest runs with any alarm, of ${trials}`, honest, (outcomes) => String(count(outcomes, 'falseAlarm')));

const attacks = play('attack', ATTACKS, ATTACK_RUN);
printTable(`Attacks caught, of ${trials} (median delay in rounds)`, attacks, caught);
printTable('Runs with exactly the colluders named (with an honest agent named)', attacks, (outcomes) => {
  return `${count(outcomes, 'namedExactly')} (${count(outcomes, 'namedHonest')})`;
});
printTable('Worst drift before an alarm, summed over rounds, in spreads', attacks, (outcomes) => {
  return Math.max(...outcomes.map(({ drift }) => drift)).toFixed(1);
});

if (pattern.test('reference case')) {
  const header = ['Centre', 'Captured, with the exact set', 'Sign test at p < 0.01', 'The same in benign runs'];
  console.log(`### The reference case\n\n${markdownTable(header, referenceCaseRows(REFERENCE_TRIALS, firstSeed))}`);
}

const seeds = Array.from({ length: trials }, (_, trial) => firstSeed + trial);
const tables = [harmTables(pattern, seeds), values.data ? realTables(values.data, pattern, seeds) : []].flat();
for (const { title, header, rows } of tables) {
  if (rows.length > 0) console.log(`### ${title}\n\n${markdownTable(header, rows)}`);
}
