import { MAX_AGENTS_PER_ROUND } from '../../io/limits.js';
import type { Remarks } from '../../io/rounds/reading.js';
import type { InputRound } from '../../io/rounds/round-builder.js';
import type { RoundLabel } from '../../io/rounds/values.js';
import { namedIn } from '../findings.js';
import { ALARM_VERDICTS, type Finding, GUARD_VERDICTS, type GuardVerdict, type Observation } from '../types.js';
import type { FaultCount, GuardReport, QuarantinePeriod, RunFinding } from './report.js';
import { TimelineRecorder } from './timeline.js';

const MAX_LISTED = 1000;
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
class FindingsRecorder {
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

/** Builds the report of a run from the guard's observations, in memory that does not grow with them. */
export class RunTally {
  rounds = 0;
  stalledRounds = 0;
  agents = 0;
  #verdict: GuardVerdict = 'clean';
  #isText = false;
  readonly #weights = new Map<string, { sum: number; rounds: number }>();
  firstAlarmRound: RoundLabel | null = null;
  #dimensions = 0;
  readonly #quarantines: QuarantinePeriod[] = [];
  readonly #inQuarantine = new Map<string, QuarantinePeriod>();
  readonly #faults = new Map<string, FaultCount>();
  readonly #untested: GuardReport['untested'] = [];
  readonly #findings = new FindingsRecorder();
  readonly #timeline = new TimelineRecorder();

  get names(): Iterable<string> {
    return this.#weights.keys();
  }

  record(observation: Observation, input: InputRound): void {
    const { verdict, findings, agents, stalled, centre } = observation;
    const round = input.label;
    this.rounds++;
    if (stalled) this.stalledRounds++;
    const weights: number[] = [];
    for (const { agent } of agents) {
      const weight = observation.weights[agent];
      weights.push(weight);
      if (!stalled) this.#recordWeight(agent, weight);
    }
    // A round from which everyone was absent has nothing that could not be used.
    const isEmpty = verdict === 'inconclusive' && Object.keys(input.proposals).length === 0;
    if (!isEmpty && GUARD_VERDICTS.indexOf(verdict) < GUARD_VERDICTS.indexOf(this.#verdict)) this.#verdict = verdict;
    if (findings.length > 0) this.firstAlarmRound ??= round;
    if (centre && agents.length > this.agents) {
      this.#dimensions = centre.length;
      this.#isText = input.texts !== undefined || typeof input.proposals[agents[0].agent] === 'string';
    }
    this.agents = Math.max(this.agents, agents.length);
    this.#recordQuarantines(observation.quarantined, round);
    this.#recordShortcomings(observation, round);
    this.#findings.record(observation, input);
    this.#timeline.record(observation, round, weights);
  }

  report(settings: { f: number; window: number }, remarks: Remarks): GuardReport {
    const { rejected, rejectedCount, repeatedProposals, repeatedProposalCount, notes } = remarks;
    const findings = this.#findings.findings();
    return {
      format: 'byzaudit-guard-report',
      version: 1,
      verdict: this.#verdict === 'clean' && rejectedCount > 0 ? 'inconclusive' : this.#verdict,
      rounds: this.rounds,
      suspects: namedIn(findings.filter(({ verdict }) => verdict === this.#verdict)),
      firstAlarmRound: this.firstAlarmRound,
      agents: this.agents,
      dimensions: this.#dimensions,
      isText: this.#isText,
      ...settings,
      findings,
      weights: Object.fromEntries([...this.#weights].map(([agent, { sum, rounds }]) => [agent, sum / rounds])),
      quarantines: this.#quarantines,
      stalledRounds: this.stalledRounds,
      faults: [...this.#faults.values()],
      untested: this.#untested,
      repeatedProposals,
      repeatedProposalCount,
      rejected: rejected.toSorted((a, b) => (a.file === b.file ? (a.line ?? 0) - (b.line ?? 0) : 0)),
      rejectedCount,
      notes,
      timeline: this.#timeline.timeline(namedIn(findings)),
    };
  }

  #recordWeight(agent: string, weight: number): void {
    const total = this.#weights.get(agent);
    if (total) {
      total.sum += weight;
      total.rounds++;
    } else if (this.#weights.size < MAX_AGENTS_PER_ROUND) this.#weights.set(agent, { sum: weight, rounds: 1 });
  }

  #recordQuarantines(quarantined: string[], round: RoundLabel): void {
    if (quarantined.length === 0 && this.#inQuarantine.size === 0) return;
    const current = new Set(quarantined);
    for (const [agent, period] of this.#inQuarantine) {
      if (current.delete(agent)) continue;
      period.releasedRound = round;
      this.#inQuarantine.delete(agent);
    }
    for (const agent of current) {
      const period = { agent, firstRound: round, releasedRound: null };
      this.#inQuarantine.set(agent, period);
      if (this.#quarantines.length < MAX_LISTED) this.#quarantines.push(period);
    }
  }

  #recordShortcomings({ faults, untested }: Observation, round: RoundLabel): void {
    for (const { agent, cause } of faults) {
      const key = `${cause} ${agent}`;
      const known = this.#faults.get(key);
      if (known) known.rounds++;
      else if (this.#faults.size < MAX_LISTED) this.#faults.set(key, { agent, cause, rounds: 1, firstRound: round });
    }
    for (const { test, reason } of untested) {
      const known = this.#untested.find((other) => other.test === test && other.reason === reason);
      if (known) known.rounds++;
      else this.#untested.push({ test, reason, rounds: 1 });
    }
  }
}
