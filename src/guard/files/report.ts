import type { RejectedInput, RepeatedProposal } from '../../io/rounds/entry.js';
import type { RoundLabel } from '../../io/rounds/labels.js';
import type { Drift, Fault, Finding, GuardTest, GuardVerdict, Untested } from '../types.js';

/** One round, without its long vectors. Rounds are called as the input calls them. */
export interface RoundSummary {
  round: RoundLabel;
  verdict: GuardVerdict;
  suspects: string[];
  quarantined: string[];
  stalled: boolean;
  selected: string | null;
  /** The first 16 coordinates. */
  centre: number[] | null;
  spread: number;
  drift: Drift | null;
  /** 0 is no evidence, and 1 is the error bound. */
  evidence: Record<GuardTest, number>;
}

export interface TimelinePoint extends RoundSummary {
  /** For each of the timeline's agents, its offset along the suspected direction in spreads; null if it was absent. */
  push: (number | null)[];
}

export interface Timeline {
  /** Up to 64, sorted. Suspects are the last to be left out. */
  agents: string[];
  agentsLeftOut: number;
  /** `points` has one round in this many. */
  stride: number;
  points: TimelinePoint[];
  /** Where `stride` is over 1: consecutive rounds around the first alarm, or the last ones. Thinning can hide turns. */
  closeUp: TimelinePoint[];
}

/** All the rounds in which one verdict held. A `sinceRound` is null if it lies before the input, as after a resume. */
export interface RunFinding {
  verdict: Finding['verdict'];
  sinceRound: RoundLabel | null;
  firstRound: RoundLabel;
  lastRound: RoundLabel;
  rounds: number;
  suspects: { agent: string; sinceRound: RoundLabel | null; evidence: number }[];
  /** The largest in any round. */
  shift: number;
  /** The 16 largest coordinates of the latest direction, which has length one. */
  direction: { dimension: number; weight: number }[];
}

export interface QuarantinePeriod {
  agent: string;
  firstRound: RoundLabel;
  /** The first round after it, or null if it had not ended. */
  releasedRound: RoundLabel | null;
}

export interface FaultCount extends Fault {
  rounds: number;
  firstRound: RoundLabel;
}

/** The report of a guarded run. It is plain JSON. */
export interface GuardReport {
  format: 'byzaudit-guard-report';
  version: 1;
  /** The gravest of the run. A run that raised no alarm is `inconclusive` if any of its input was rejected. */
  verdict: GuardVerdict | 'inconclusive';
  rounds: number;
  suspects: string[];
  firstAlarmRound: RoundLabel | null;
  /** The most usable proposals in one round. */
  agents: number;
  dimensions: number;
  f: number;
  window: number;
  /** Gravest first. */
  findings: RunFinding[];
  /** This list and `faults` stop at 1,000 items. */
  quarantines: QuarantinePeriod[];
  stalledRounds: number;
  faults: FaultCount[];
  untested: (Untested & { rounds: number })[];
  repeatedProposals: RepeatedProposal[];
  repeatedProposalCount: number;
  rejected: RejectedInput[];
  rejectedCount: number;
  notes: string[];
  timeline: Timeline;
}
