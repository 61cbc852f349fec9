// The agents that a guard remembers.
import type { AgentSlots, GuardKernels, Slot } from '../kernels/guard-kernels.js';

/** The slots that belong to no agent. */
export const GAIN: Slot = 0;
export const PROBE: Slot = 1;
export const SCRATCH: Slot[] = [2, 3];
/** Of the three views of the means, and then of the two axes. */
export const DIRECTIONS: Slot[] = [4, 5, 6, 7, 8];
/** Two drifts, each with its mean, before and after a round. */
export const FIRST_DRIFT_SLOT = 9;
const FIRST_AGENT_SLOT = FIRST_DRIFT_SLOT + 8;
const SLOTS_PER_AGENT = 6;

/** The rounds for which positions are kept, and after which an absent agent is forgotten. */
export const HISTORY_ROUNDS = 128;
/** Agents with an index below this have their products with each other remembered. */
export const PAIRED_AGENTS = 64;
const ABSENT_AGENTS_BYTES = 2 ** 28;

export interface Agent {
  name: string;
  /** Small, and reused once the agent is forgotten. */
  index: number;
  slots: AgentSlots;
  /** How many usable proposals it has made. */
  rounds: number;
  roundsInARow: number;
  firstRound: number;
  lastRound: number;
  hasReturned: boolean;
  /** The running mean of its whitened distance from the median. */
  usualDistance: number;
  /** For each view of the means, its score as a member of a bloc: less the allowances, and as it counts for selection. */
  doubts: number[];
  likenesses: number[];
  /** The highest of `doubts`, now or lately. */
  doubt: number;
  /** The round since which that has cost it weight, if it does. */
  doubtedSince: number | null;
  /** How bloc-like it is, all told, and the running mean of that. */
  likeness: number;
  usualLikeness: number;
  /** While it is named as shifted, its habit stays as it was, or the push would become the habit. */
  isFrozen: boolean;
  /** What single rounds have added to the products of its means with each other. */
  sameRound: number[];
  /** For each view, its part in the leading eigenvector. Only large cohorts use it. */
  loadings: number[];
  /** For each view, a ring of its positions along that view's direction; NaN where there is none. */
  positions: Float32Array;
}

export interface Cohort {
  agents: Map<string, Agent>;
  freeIndices: number[];
}

export function forget(cohort: Cohort, name: string): void {
  const agent = cohort.agents.get(name);
  if (!agent) return;
  cohort.agents.delete(name);
  cohort.freeIndices.push(agent.index);
}

/** The slots that a snapshot must hold. */
export function slotsInUse({ agents }: Cohort): Slot[] {
  return [
    GAIN,
    PROBE,
    ...DIRECTIONS,
    ...[...agents.values()].flatMap(({ slots }) => [slots.latest, slots.variance, ...slots.means]),
  ];
}

function enrol(cohort: Cohort, kernels: GuardKernels, name: string, round: number): Agent {
  const index = cohort.freeIndices.pop() ?? cohort.agents.size;
  const first = FIRST_AGENT_SLOT + SLOTS_PER_AGENT * index;
  for (let slot = first; slot < first + SLOTS_PER_AGENT; slot++) kernels.view(slot).fill(0);
  const agent: Agent = {
    name,
    index,
    slots: { latest: first, spare: first + 1, variance: first + 2, means: [first + 3, first + 4, first + 5] },
    rounds: 0,
    roundsInARow: 0,
    firstRound: round,
    lastRound: round,
    hasReturned: false,
    usualDistance: 0,
    doubts: [0, 0, 0],
    likenesses: [0, 0, 0],
    doubt: 0,
    doubtedSince: null,
    likeness: 0,
    usualLikeness: 0,
    isFrozen: false,
    sameRound: [0, 0, 0, 0, 0],
    loadings: [0, 0, 0],
    positions: new Float32Array(DIRECTIONS.length * HISTORY_ROUNDS).fill(Number.NaN),
  };
  cohort.agents.set(name, agent);
  return agent;
}

/** Forgets the long absent, and then the absent with the shortest records, so that passing names cost no memory. */
function makeRoom(cohort: Cohort, present: string[], round: number, dimensions: number): void {
  const names = new Set(present);
  const absent = [...cohort.agents.values()].filter(({ name }) => !names.has(name));
  const wanted = present.length <= PAIRED_AGENTS ? PAIRED_AGENTS - present.length : present.length;
  const room = Math.min(wanted, ABSENT_AGENTS_BYTES / (4 * SLOTS_PER_AGENT * dimensions));
  absent.sort((a, b) => b.rounds - a.rounds || b.lastRound - a.lastRound);
  for (const [place, { name, lastRound }] of absent.entries()) {
    if (place >= room || round - lastRound > HISTORY_ROUNDS) forget(cohort, name);
  }
  cohort.freeIndices.sort((a, b) => b - a);
}

/** The records of this round's agents, with the round counted. */
export function attend(
  cohort: Cohort,
  kernels: GuardKernels,
  names: string[],
  round: number,
  dimensions: number,
): Agent[] {
  const known = names.map((name) => cohort.agents.get(name));
  if (cohort.agents.size !== names.length || known.includes(undefined)) makeRoom(cohort, names, round, dimensions);
  return names.map((name, i) => {
    const agent = known[i] ?? enrol(cohort, kernels, name, round);
    const wasAway = agent.lastRound < round - 1;
    agent.hasReturned ||= wasAway;
    agent.roundsInARow = wasAway ? 1 : agent.roundsInARow + 1;
    agent.lastRound = round;
    agent.rounds++;
    const { slots } = agent;
    const { spare } = slots;
    slots.spare = slots.latest;
    slots.latest = spare;
    return agent;
  });
}

/** The agents to compare: those present, and those who come and go. Names that were dropped must not outvote them. */
export function regulars({ agents }: Cohort, present: Agent[], round: number): Agent[] {
  if (agents.size === present.length) return present;
  const isResting = ({ lastRound, hasReturned }: Agent): boolean =>
    hasReturned && lastRound < round && round - lastRound <= HISTORY_ROUNDS / 4;
  return [...present, ...[...agents.values()].filter(isResting)];
}
