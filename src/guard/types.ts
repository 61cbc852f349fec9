import type { FloatArray, Vector } from '../vector.js';
import type { AggregatorName } from './aggregators/aggregate.js';

/** The verdicts that are alarms, gravest first. */
export const ALARM_VERDICTS = ['captured', 'over-budget', 'shifted', 'drifting'] as const;
/** Gravest first. A round is `inconclusive` when it raises no alarm and none of its proposals could be used. */
export const GUARD_VERDICTS = [...ALARM_VERDICTS, 'inconclusive', 'clean'] as const;
export type AlarmVerdict = (typeof ALARM_VERDICTS)[number];
export type GuardVerdict = (typeof GUARD_VERDICTS)[number];

export interface Round {
  /** One vector or text for each agent that took part. Agents may come and go. */
  proposals: Record<string, Vector | string>;
  /** The vector, the agent or the text that the planner chose. Without it the guard's own aggregate is watched. */
  accepted?: Vector | string;
  /** The texts behind proposals that were embedded elsewhere, so that findings can quote them. */
  texts?: Record<string, string>;
  /** For federated averaging: the number of examples behind each proposal. */
  sampleSizes?: Record<string, number>;
}

/** Signs of drift(t) · drift(t − 1) over the window. Products of zero are left out. */
export interface SignTest {
  positive: number;
  total: number;
  /** Two-sided, against a fair coin. */
  pValue: number;
}

/** The accepted proposal minus the centre. */
export interface Drift {
  length: number;
  /** Length of the running mean of the drift vector, which remembers eight windows: large under a steady pull. */
  level: number;
  /** Lag-1 autocorrelation of `length` over the window, or null until the window is full. */
  autocorrelation: number | null;
  signTest: SignTest;
}

/** One agent's part in one round. */
export interface AgentReading {
  agent: string;
  /** Whitened distance from the round's median, where 1 holds two thirds of the proposals. */
  distance: number;
  /** Offset from the others along the suspected direction, on the same scale; 0 while no direction is suspected. */
  push: number;
  /** 0 is no evidence, and 1 is the threshold of an alarm. */
  evidence: number;
}

/** A fault charged to an agent in one round. All but `outlier`, which honest agents incur too, void the proposal. */
export interface Fault {
  agent: string;
  cause: 'not-a-vector' | 'wrong-length' | 'not-finite' | 'no-words' | 'outlier';
}

export interface Suspect {
  agent: string;
  /** The estimated onset, counted from 0 like `Observation.round`. */
  sinceRound: number;
  /** As `AgentReading.evidence`. */
  evidence: number;
}

/** A recent text that lies far along the push. */
export interface TellingProposal {
  agent: string;
  round: number;
  /** Written by a suspect, so escape it. A long text is cut to the passage with the most of the finding's words. */
  text: string;
}

/** One coordinate of a finding's direction. */
export interface PushedColumn {
  dimension: number;
  /** From the option `columns`. */
  name?: string;
  /** Its part of the whitened direction, which has length one. */
  weight: number;
}

/** Why the verdict is not `clean`. */
export interface Finding {
  verdict: AlarmVerdict;
  test: GuardTest;
  /** What was measured, as one sentence that holds no agent's name and no round's number. */
  message: string;
  /** How honest agents could have caused the same measurement, as one sentence. */
  innocentReading: string;
  /** Empty for `drifting`, which names nobody. */
  suspects: Suspect[];
  /** The estimated onset. */
  sinceRound: number;
  /** The way the result is pushed, in the proposals' own units and of length one; null where there is none. */
  direction: FloatArray | null;
  /** Up to 16 coordinates that carry the most of the push, largest first. Empty for text. */
  columns: PushedColumn[];
  /** For text: up to 8 words that carry the push, strongest first. */
  words: string[];
  /** For text: up to 3 proposals that show the push best. */
  proposals: TellingProposal[];
  /** How far this round's mean proposal moves when the suspects are left out; for `drifting`, the drift's length. */
  shift: number;
}

export type GuardTest = 'rotation' | 'shift' | 'budget' | 'drift' | 'calibrated-drift';

/** A test that could not run in this round, or had no power. */
export interface Untested {
  test: GuardTest;
  /** A clause in plain words, the same in every round with the same cause. */
  reason: string;
}

export interface Observation {
  /** The number of rounds observed before this one. */
  round: number;
  /** The state after this round. It returns to `clean` when the cause has gone. */
  verdict: GuardVerdict;
  /** The agents of whom the verdict's statement is true, sorted. */
  suspects: string[];
  /** Agents left out of `aggregate` and `selected`, by a finding or by `exclude`, sorted. */
  quarantined: string[];
  /** True while the cohort is frozen: identities first seen meanwhile are left out as well. */
  probation: boolean;
  /** True while the agents that the guard can use are no majority of the round. */
  stalled: boolean;
  /** Each usable proposal's share of the aggregate. They accuse nobody, and sum to one unless stalled. */
  weights: Record<string, number>;
  /** By default the proposals' mean under `weights`. Null while stalled. */
  aggregate: FloatArray | null;
  /** A trusted agent whose proposal is near the aggregate. Null while stalled. */
  selected: string | null;
  /** The trimmed median of this round, or of the window where the centre is pooled. Null without usable proposals. */
  centre: FloatArray | null;
  /** The typical distance of a proposal from the round's median. */
  spread: number;
  /** Null without a centre or an accepted proposal. */
  drift: Drift | null;
  /** The highest evidence that each test holds, on the scale of `AgentReading.evidence`. */
  evidence: Record<GuardTest, number>;
  /** The agents with a usable proposal, sorted. */
  agents: AgentReading[];
  faults: Fault[];
  /** Gravest first. */
  findings: Finding[];
  untested: Untested[];
}

/** Thresholds learnt from benign runs of one topology. Plain JSON. */
export interface GuardProfile {
  format: 'byzaudit-profile';
  version: 1;
  topology: {
    /** The most, and the fewest, that took part in a round. */
    agents: number;
    fewestAgents: number;
    dimensions: number;
    f: number;
    window: number;
    /** `planner` where the rounds named the accepted proposal; otherwise the guard's aggregator. */
    acceptedBy: string;
  };
  /** The chance that a benign run of `roundsPerRun` rounds passes a threshold. */
  falseAlarmRate: number;
  runs: number;
  roundsPerRun: number;
  /** Limits on `Drift.autocorrelation` and `Drift.level`. The first is also `detectRotationCapture`'s threshold. */
  thresholds: { autocorrelation: number; level: number };
  /** Groups that were named in the benign runs, such as agents on a rota. They are not named again. */
  excused: string[][];
}

export type GuardAggregator = 'weighted-mean' | AggregatorName;

export interface GuardOptions {
  /** Faulty agents tolerated. Default: floor((n − 1) / 3), where n counts the usable proposals at the start. */
  f?: number;
  /** Rounds in the drift window and in a probation. Default: max(9, 2f + 2). */
  window?: number;
  /** The rate of honest runs with an alarm that the thresholds aim at. Default: 0.01. */
  falseAlarmRate?: number;
  /** What drift is measured from. Default: `round`, or `pooled` with a profile. */
  centre?: 'round' | 'pooled';
  /** What makes `aggregate`. Default: `weighted-mean`. */
  aggregator?: GuardAggregator;
  /** False names suspects without leaving them out. `weights` protect all the same. Default: true. */
  quarantine?: boolean;
  /** From `calibrate`. It is checked, so parsed JSON can be passed as it is. */
  profile?: GuardProfile;
  /** Turns a text into a vector. Default: the words present, hashed into 2,048 dimensions. Snapshots do not hold it. */
  embed?: (text: string) => Vector;
  /** The names of the coordinates, for findings. */
  columns?: string[];
}

export interface CalibrationOptions extends Pick<GuardOptions, 'f' | 'window' | 'aggregator' | 'embed'> {
  /** The chance that a benign run passes a threshold. Default: 0.05. */
  falseAlarmRate?: number;
  /** Cuts each recording into runs of this many rounds, and drops what is left over. */
  roundsPerRun?: number;
}
