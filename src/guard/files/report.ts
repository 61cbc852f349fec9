import type { RejectedInput, RepeatedProposal } from '../../io/rounds/reading.js';
import type { RoundLabel } from '../../io/rounds/values.js';
import type { Drift, Fault, Finding, GuardTest, GuardVerdict, PushedColumn, Untested } from '../types.js';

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
  /** 0 is no evidence, and 1 is enough for an alarm. */
  evidence: Record<GuardTest, number>;
}

export interface TimelinePoint extends RoundSummary {
  /** For each of the timeline's agents, its offset along the suspected direction in radii; null if it was absent. */
  push: (number | null)[];
  /** And its share of the aggregate. */
  weight: (number | null)[];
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

/** All the rounds in which one test gave one verdict. A `sinceRound` is null if it lies before the input, as after a resume. */
export interface RunFinding extends Pick<Finding, 'verdict' | 'test' | 'message' | 'innocentReading' | 'words'> {
  sinceRound: RoundLabel | null;
  firstRound: RoundLabel;
  lastRound: RoundLabel;
  rounds: number;
  suspects: { agent: string; sinceRound: RoundLabel | null; evidence: number }[];
  /** The largest in any round. */
  shift: number;
  /** The 16 coordinates that carry the most of the push, by name where the input has names. */
  direction: PushedColumn[];
  /** For text: the proposals that show the push best. Suspects wrote them, so escape them. */
  proposals: { agent: string; round: RoundLabel | null; text: string }[];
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
  /** The gravest of the run. A run that raised no alarm is `inconclusive` if part of its input could not be used. */
  verdict: GuardVerdict;
  rounds: number;
  /** Those of whom that verdict's statement is true. Lesser findings name their own. */
  suspects: string[];
  firstAlarmRound: RoundLabel | null;
  /** The most usable proposals in one round. */
  agents: number;
  dimensions: number;
  /** Whether the proposals were text. */
  isText: boolean;
  f: number;
  window: number;
  /** Gravest first. */
  findings: RunFinding[];
  /** Each agent's mean share of the aggregate, over the rounds that it took part in. Weights accuse nobody. */
  weights: Record<string, number>;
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
