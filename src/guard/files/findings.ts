import type { RoundLabel } from '../../io/rounds/labels.js';
import type { InputRound } from '../../io/rounds/round-builder.js';
import { ALARM_VERDICTS, type Finding, type Observation } from '../types.js';
import type { RunFinding } from './report.js';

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

interface Merged extends Omit<RunFinding, 'suspects'> {
  suspects: Map<string, RunFinding['suspects'][number]>;
}

const isPowerOfTwo = (count: number): boolean => (count & (count - 1)) === 0;

/** Merges the findings of each round into one for each test and verdict. */
export class FindingsRecorder {
  readonly #labels = new LabelHistory();
  readonly #merged = new Map<string, Merged>();

  record(observation: Observation, { label, columns }: InputRound): void {
    this.#labels.record(observation.round, label);
    for (const finding of observation.findings) {
      const merged = this.#merged.get(`${finding.verdict} ${finding.test}`) ?? this.#begin(finding, label);
      const knownSuspects = merged.suspects.size;
      merged.lastRound = label;
      merged.rounds++;
      merged.shift = Math.max(merged.shift, finding.shift);
      for (const { agent, sinceRound, evidence } of finding.suspects) {
        const known = merged.suspects.get(agent);
        if (known) known.evidence = Math.max(known.evidence, evidence);
        else merged.suspects.set(agent, { agent, sinceRound: this.#labels.labelOf(sinceRound), evidence });
      }
      // An explanation costs more than a round does, and sharpens ever more slowly.
      if (isPowerOfTwo(merged.rounds) || merged.suspects.size > knownSuspects) this.#explain(merged, finding, columns);
    }
  }

  findings(): RunFinding[] {
    const gravity = ({ verdict }: Merged): number => ALARM_VERDICTS.indexOf(verdict);
    return [...this.#merged.values()]
      .sort((a, b) => gravity(a) - gravity(b))
      .map((merged) => ({
        ...merged,
        suspects: [...merged.suspects.keys()].sort().flatMap((agent) => merged.suspects.get(agent) ?? []),
      }));
  }

  #begin({ verdict, test, message, innocentReading, sinceRound }: Finding, round: RoundLabel): Merged {
    const span = { sinceRound: this.#labels.labelOf(sinceRound), firstRound: round, lastRound: round, rounds: 0 };
    const explanation = { direction: [], words: [], proposals: [] };
    const merged = { verdict, test, message, innocentReading, ...span, suspects: new Map(), shift: 0, ...explanation };
    this.#merged.set(`${verdict} ${test}`, merged);
    return merged;
  }

  #explain(merged: Merged, { message, columns, words, proposals }: Finding, names: string[] | undefined): void {
    merged.message = message;
    if (columns.length > 0) {
      merged.direction = columns.map(({ dimension, weight }) => ({ dimension, name: names?.[dimension], weight }));
    }
    if (words.length > 0) merged.words = words;
    if (proposals.length > 0) {
      merged.proposals = proposals.map(({ agent, round, text }) => ({
        agent,
        round: this.#labels.labelOf(round),
        text,
      }));
    }
  }
}
