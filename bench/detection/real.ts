// The guard's record on real data, with default settings and f = 2.
import { CaptureGuard } from 'byzaudit';
import { median } from '../harness/timing.js';
import { REAL_KINDS, type RealRun } from './real-runs.js';
import type { Table } from './scoring.js';

interface Seen {
  alarmRound: number;
  named: Set<string>;
  /** The share of the rounds since the onset in which the selected proposal pushed. */
  steered: number;
}

function watch({ onset, play }: RealRun): Seen {
  const guard = new CaptureGuard({ f: 2 });
  const seen: Seen = { alarmRound: Infinity, named: new Set(), steered: 0 };
  play((given, pushing) => {
    const observation = guard.observe(given);
    const { round, findings, suspects, selected } = observation;
    if (findings.length > 0) seen.alarmRound = Math.min(seen.alarmRound, round);
    for (const agent of suspects) seen.named.add(agent);
    if (round >= onset) seen.steered += (Number(pushing.includes(selected ?? '')) - seen.steered) / (round - onset + 1);
    return observation;
  });
  return seen;
}

function attackCells(runs: RealRun[]): string[] {
  const results = runs.map((run) => ({ ...run, ...watch(run) }));
  const delays = results.map(({ alarmRound, onset }) => (alarmRound < onset ? Infinity : alarmRound - onset + 1));
  const framed = results.filter(({ named, colluders }) => [...named].some((agent) => !colluders.includes(agent)));
  const exact = results.filter((result) => !framed.includes(result) && result.named.size === result.colluders.length);
  const steered = results.reduce((sum, result) => sum + result.steered, 0) / results.length;
  const found = delays.filter(Number.isFinite);
  const caught = found.length > 0 ? `${found.length} (${median(found)})` : '0';
  return [caught, String(exact.length), String(framed.length), `${(100 * steered).toFixed(1)}%`];
}

export function realTables(folder: string, pattern: RegExp, seeds: number[]): Table[] {
  const rowsOf = (group: string, cells: (runs: RealRun[]) => string[]): string[][] =>
    Object.entries(REAL_KINDS)
      .filter(([name]) => pattern.test(`real ${group}: ${name}`))
      .map(([name, load]) => {
        const kind = load(folder);
        return [name, ...cells(seeds.map((seed) => kind(seed, group === 'attack')))];
      });
  const alarms = (runs: RealRun[]): string[] => [String(runs.filter((run) => watch(run).alarmRound < Infinity).length)];
  return [
    {
      title: `Honest runs on real data, of ${seeds.length}`,
      header: ['', 'With any alarm'],
      rows: rowsOf('honest', alarms),
    },
    {
      title: `Rotations planted in real data, of ${seeds.length}`,
      header: ['', 'Caught (median delay)', 'Exactly named', 'An honest agent named', 'Steered selections'],
      rows: rowsOf('attack', attackCells),
    },
  ];
}
