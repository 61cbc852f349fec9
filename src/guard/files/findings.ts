import type { RoundLabel } from '../../io/rounds/labels.js';
import { type Finding, GUARD_VERDICTS, type Observation } from '../types.js';
import type { RunFinding } from './report.js';

const DIRECTION_COORDINATES = 16;
const MAX_LABEL_RUNS = 2 ** 18;

/** The labels of past rounds, by the guard's own count. Consecutive numbers take no space. */
class LabelHistory {
  #runs: { index: number; label: RoundLabel }[] = [];

  record(index: number, label: RoundLabel): void {
    if (this.labelOf(index) === label) return;
    if (this.#runs.push({ index, label }) > MAX_LABEL_RUNS) this.#runs = this.#runs.slice(MAX_LABEL_RUNS / 2);
  }

  labelOf(index: number): RoundLabel | null {
    const run = this.#runs.findLast((candidate) => candidate.index <= index);
    if (!run) return null;
    return typeof run.label === 'number' ? run.label + (index - run.index) : run.label;
  }
}

interface Merged extends Omit<RunFinding, 'suspects' | 'direction'> {
  suspects: Map<string, RunFinding['suspects'][number]>;
  direction: Finding['direction'];
}

function largestCoordinates(direction: Finding['direction']): RunFinding['direction'] {
  if (!direction) return [];
  const least = direction.map(Math.abs).sort().at(-DIRECTION_COORDINATES) ?? 0;
  const largest: RunFinding['direction'] = [];
  for (const [dimension, weight] of direction.entries())
    if (weight && Math.abs(weight) >= least) largest.push({ dimension, weight });
  return largest.sort((a, b) => Math.abs(b.weight) - Math.abs(a.weight)).slice(0, DIRECTION_COORDINATES);
}

/** Merges the findings of each round into one for each verdict. */
export class FindingsRecorder {
  readonly #labels = new LabelHistory();
  readonly #merged = new Map<string, Merged>();

  record(observation: Observation, round: RoundLabel): void {
    this.#labels.record(observation.round, round);
    for (const finding of observation.findings) {
      const merged = this.#merged.get(finding.verdict) ?? this.#begin(finding, round);
      merged.lastRound = round;
      merged.rounds++;
      merged.shift = Math.max(merged.shift, finding.shift);
      merged.direction = finding.direction ?? merged.direction;
      for (const { agent, sinceRound, evidence } of finding.suspects) {
        const known = merged.suspects.get(agent);
        if (known) known.evidence = Math.max(known.evidence, evidence);
        else merged.suspects.set(agent, { agent, sinceRound: this.#labels.labelOf(sinceRound), evidence });
      }
    }
  }

  findings(): RunFinding[] {
    return GUARD_VERDICTS.flatMap((verdict) => this.#merged.get(verdict) ?? []).map((merged) => ({
      ...merged,
      suspects: [...merged.suspects.keys()].sort().flatMap((agent) => merged.suspects.get(agent) ?? []),
      direction: largestCoordinates(merged.direction),
    }));
  }

  #begin({ verdict, sinceRound }: Finding, round: RoundLabel): Merged {
    const span = { sinceRound: this.#labels.labelOf(sinceRound), firstRound: round, lastRound: round, rounds: 0 };
    const merged = { verdict, ...span, suspects: new Map(), shift: 0, direction: null };
    this.#merged.set(verdict, merged);
    return merged;
  }
}
