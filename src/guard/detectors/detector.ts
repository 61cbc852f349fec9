import type { Bloc } from '../blocs.js';
import type { Cloud } from '../cloud.js';
import type { Settings } from '../settings.js';
import { sorted } from '../statistics.js';
import type { TextRound } from '../texts.js';
import type { Group } from '../tracks.js';
import type { Fault, Finding, GuardTest } from '../types.js';

/** What the tests of the agents see of a round. */
export interface MeasuredRound {
  settings: Settings;
  cloud: Cloud;
  /** Those that this round's searches found in the views of the means. */
  blocs: { change?: Bloc; level?: Bloc };
  /** For each axis along which some have just stepped, the agents who do so often. */
  movers: Group[];
  malformed: Fault[];
  texts: TextRound[];
}

/** A finding, before it is explained. */
export interface Alarm extends Pick<Finding, 'verdict' | 'message' | 'innocentReading' | 'suspects'> {
  /** The whitened direction of the push, where the suspects share one. */
  direction?: Float32Array | null;
  /** For an alarm that names nobody: its onset, the drift's length, and its running mean. */
  drift?: { sinceRound: number; length: number; mean: Float32Array };
  /** Set where the fault already voids the proposals, so that there is nothing to quarantine. */
  isHarmless?: boolean;
}

export interface Reading {
  alarms: Alarm[];
  /** The evidence for an alarm, and against single agents: 1 is the threshold. */
  strongest: number;
  evidence?: Map<string, number>;
  /** Why the test has little or no power in this round, if so. */
  limitation?: string;
}

/** A test. Its state is plain data, so that a snapshot is a copy of it. */
export interface Detector<State, Round = MeasuredRound> {
  name: GuardTest;
  start(): State;
  observe(state: State, round: Round): Reading;
  /** Drops what is held against these agents. */
  pardon?(state: State, agents: Set<string>): void;
}

/** The evidence against the weakest of the f + 1 agents with the most. */
export function evidenceAgainstMoreThan(f: number, evidence: Map<string, number>): number {
  return evidence.size > f ? sorted([...evidence.values()])[evidence.size - 1 - f] : 0;
}

/** The limitation of a test that compares a bloc of more than f with the rest, over several rounds. */
export function fewAgents({ proposals, round }: Cloud, needed: number): string | undefined {
  if (proposals.length < Math.max(needed, 4)) return 'too few agents: more than f of them would be no minority';
  const known = proposals.reduce((count, { agent }) => count + Number(agent.rounds > 1), 0);
  return round > 0 && 2 * known < proposals.length ? 'heavy churn: most agents are new in this round' : undefined;
}
