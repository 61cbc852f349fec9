import type { GuardKernels, Slot } from '../../kernels/guard-kernels.js';
import type { Bloc } from '../blocs.js';
import type { Cloud } from '../cloud.js';
import type { Group } from '../positions.js';
import type { Settings } from '../settings.js';
import { sorted } from '../statistics.js';
import type { AlarmVerdict, Fault, GuardTest, Suspect } from '../types.js';

/** What every detector sees of a round. */
export interface MeasuredRound {
  round: number;
  settings: Settings;
  kernels: GuardKernels;
  cloud: Cloud;
  /** The notable blocs of more than f agents, in the views of the means that were searched in this round. */
  blocs: Bloc[];
  /** For each axis along which some have just stepped, the agents who do so often, if they are more than f. */
  movers: Group[];
  /** The proposals that could not be used. */
  malformed: Fault[];
}

/** A finding, before it is explained. */
export interface Alarm {
  verdict: AlarmVerdict;
  test: GuardTest;
  message: string;
  innocentReading: string;
  suspects: Suspect[];
  /** The whitened direction of the push, where the suspects share one. */
  direction?: Slot | Float32Array;
  /** Set where the fault already voids the proposals, so that there is nothing to quarantine. */
  isHarmless?: boolean;
}

export interface Reading {
  alarms: Alarm[];
  /** The agents against whom there is some: 1 is the threshold. */
  evidence: Map<string, number>;
  /** The evidence for an alarm, which takes more than f of them. */
  strongest: number;
}

/** A test of the agents. Its state is plain data, so that a snapshot is a copy of it. */
export interface Detector<State> {
  name: GuardTest;
  start(): State;
  observe(state: State, round: MeasuredRound): Reading;
  /** Drops what is held against an agent. */
  pardon(state: State, agent: string): void;
  /** Why it has little or no power in this round, if so. */
  limitation(round: MeasuredRound): string | undefined;
}

export function raiseEvidence({ evidence }: Reading, agent: string, value: number): void {
  if (value > (evidence.get(agent) ?? 0)) evidence.set(agent, value);
}

/** The evidence against the weakest of the f + 1 agents with the most. */
export function evidenceAgainstMoreThan(f: number, evidence: Map<string, number>): number {
  return evidence.size > f ? sorted([...evidence.values()])[evidence.size - 1 - f] : 0;
}

/** The limitation of a test that compares a bloc of more than f with the rest, over several rounds. */
export function fewAgents({ cloud, round }: MeasuredRound, needed: number): string | undefined {
  const { proposals } = cloud;
  if (proposals.length < Math.max(needed, 4)) return 'too few agents: more than f of them would be no minority';
  const known = proposals.reduce((count, { agent }) => count + Number(agent.rounds > 1), 0);
  return round > 0 && 2 * known < proposals.length ? 'heavy churn: most agents are new in this round' : undefined;
}
