import type { Remarks } from '../../io/rounds/entry.js';
import type { RoundLabel } from '../../io/rounds/labels.js';
import { GUARD_VERDICTS, type GuardVerdict, type Observation } from '../types.js';
import { FindingsRecorder } from './findings.js';
import type { FaultCount, GuardReport, QuarantinePeriod } from './report.js';
import { TimelineRecorder } from './timeline.js';

const MAX_LISTED = 1000;

/** Builds the report of a run from the guard's observations, in memory that does not grow with them. */
export class RunTally {
  rounds = 0;
  stalledRounds = 0;
  agents = 0;
  verdict: GuardVerdict = 'clean';
  #firstAlarmRound: RoundLabel | null = null;
  #dimensions = 0;
  readonly #suspects = new Set<string>();
  readonly #quarantines: QuarantinePeriod[] = [];
  readonly #inQuarantine = new Map<string, QuarantinePeriod>();
  readonly #faults = new Map<string, FaultCount>();
  readonly #untested: GuardReport['untested'] = [];
  readonly #findings = new FindingsRecorder();
  readonly #timeline = new TimelineRecorder();

  record(observation: Observation, round: RoundLabel): void {
    const { verdict } = observation;
    this.rounds++;
    if (observation.stalled) this.stalledRounds++;
    if (GUARD_VERDICTS.indexOf(verdict) < GUARD_VERDICTS.indexOf(this.verdict)) this.verdict = verdict;
    if (verdict !== 'clean') this.#firstAlarmRound ??= round;
    this.agents = Math.max(this.agents, observation.agents.length);
    this.#dimensions ||= observation.centre?.length ?? 0;
    for (const agent of observation.suspects) this.#suspects.add(agent);
    this.#recordQuarantines(observation.quarantined, round);
    this.#recordShortcomings(observation, round);
    this.#findings.record(observation, round);
    this.#timeline.record(observation, round);
  }

  report(settings: { f: number; window: number }, remarks: Remarks): GuardReport {
    const { rejected, rejectedCount, repeatedProposals, repeatedProposalCount, notes } = remarks;
    const suspects = [...this.#suspects].sort();
    return {
      format: 'byzaudit-guard-report',
      version: 1,
      verdict: this.verdict === 'clean' && rejectedCount > 0 ? 'inconclusive' : this.verdict,
      rounds: this.rounds,
      suspects,
      firstAlarmRound: this.#firstAlarmRound,
      agents: this.agents,
      dimensions: this.#dimensions,
      ...settings,
      findings: this.#findings.findings(),
      quarantines: this.#quarantines,
      stalledRounds: this.stalledRounds,
      faults: [...this.#faults.values()],
      untested: this.#untested,
      repeatedProposals,
      repeatedProposalCount,
      rejected: rejected.toSorted((a, b) => (a.file === b.file ? (a.line ?? 0) - (b.line ?? 0) : 0)),
      rejectedCount,
      notes,
      timeline: this.#timeline.timeline(suspects),
    };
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
