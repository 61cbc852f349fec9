// The agents that a guard remembers, and where the kernels keep their vectors.

import { type AgentSlots, GRAM_SIZE, type GuardKernels, type Slot } from '../kernels/guard-kernels.js';
import { mapped } from '../system/mapped.js';

export const GAIN: Slot = 0;
export const SCRATCH: Slot[] = [1, 2];
/** The directions of the two views of the means, and of the two axes. */
export const [VIEW_SLOTS, AXIS_SLOTS]: Slot[][] = [
  [3, 4],
  [5, 6],
];
/** Two drifts, each with its mean, before and after a round. */
export const FIRST_DRIFT_SLOT: Slot = 7;
const FIRST_AGENT_SLOT = FIRST_DRIFT_SLOT + 8;
const SLOTS_PER_AGENT = 5;

/** The span of the slow mean. */
export const SLOW_ROUNDS = 32;
/** The rounds for which positions are kept, and after which an absent agent's means are forgotten. */
export const HISTORY_ROUNDS = 128;
const ABSENT_AGENTS_BYTES = 2 ** 28;

export interface Agent {
  name: string;
  /** The lowest that was free when it came. */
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
  /** Its highest recent score as a member of a bloc: less the allowances, and as it counts for selection. */
  doubt: number;
  likeness: number;
  /** The running mean of the weight that single rounds have cost it. */
  lapses: number;
  /** Whether its record leaves it its weight. Otherwise its habit stands still, or a push would become the habit. */
  isTrusted: boolean;
  /** What single rounds have added to the products of its means with those of each agent. */
  sameRound: number[];
  /** Its part in each view's leading eigenvector. Only large cohorts use it. */
  loadings: { change: number; level: number };
}

export type Cohort = Map<string, Agent>;

/** Whether the agent's products with others are remembered. */
export const isPaired = ({ index }: Agent): boolean => index < GRAM_SIZE;

export const slotsOf = (agents: Agent[], name: keyof AgentSlots): Slot[] => mapped(agents, ({ slots }) => slots[name]);

function createAgent(kernels: GuardKernels, name: string, index: number, round: number): Agent {
  const first = FIRST_AGENT_SLOT + SLOTS_PER_AGENT * index;
  for (let slot = first; slot < first + SLOTS_PER_AGENT; slot++) kernels.view(slot).fill(0);
  return {
    name,
    index,
    slots: { latest: first, previous: first + 1, variance: first + 2, change: first + 3, level: first + 4 },
    rounds: 0,
    roundsInARow: 0,
    firstRound: round,
    lastRound: round,
    hasReturned: false,
    usualDistance: 0,
    doubt: 0,
    likeness: 0,
    lapses: 0,
    isTrusted: true,
    sameRound: [],
    loadings: { change: 0, level: 0 },
  };
}

/** Forgets the long absent, then the absent with the shortest records, so that passing names cost no memory. */
function enrol(cohort: Cohort, kernels: GuardKernels, names: string[], round: number): void {
  const present = new Set(names);
  const absent = [...cohort.values()].filter(({ name }) => !present.has(name));
  const wanted = names.length <= GRAM_SIZE ? GRAM_SIZE - names.length : names.length;
  const room = Math.min(wanted, ABSENT_AGENTS_BYTES / (SLOTS_PER_AGENT * kernels.view(GAIN).byteLength));
  absent.sort((a, b) => b.rounds - a.rounds || b.lastRound - a.lastRound);
  for (const [place, { name, lastRound }] of absent.entries()) {
    if (place >= room || round - lastRound > HISTORY_ROUNDS) cohort.delete(name);
  }
  const taken = new Set(Array.from(cohort.values(), ({ index }) => index));
  let index = 0;
  for (const name of names) {
    while (taken.has(index)) index++;
    if (!cohort.has(name)) cohort.set(name, createAgent(kernels, name, index++, round));
  }
}

/** The records of this round's agents, with the round counted. */
export function attend(cohort: Cohort, kernels: GuardKernels, names: string[], round: number): Agent[] {
  if (cohort.size !== names.length || !names.every((name) => cohort.has(name))) enrol(cohort, kernels, names, round);
  return mapped(names, (name) => {
    const agent = cohort.get(name) as Agent;
    const wasAway = agent.lastRound < round - 1;
    agent.hasReturned ||= wasAway;
    agent.roundsInARow = wasAway ? 1 : agent.roundsInARow + 1;
    agent.lastRound = round;
    agent.rounds++;
    const { latest, previous } = agent.slots;
    agent.slots.latest = previous;
    agent.slots.previous = latest;
    return agent;
  });
}

/** The agents to compare: those present, then those who come and go. Names that were dropped must not outvote them. */
export function regulars(cohort: Cohort, present: Agent[], round: number): Agent[] {
  if (cohort.size === present.length) return present;
  const isResting = ({ lastRound, hasReturned }: Agent): boolean =>
    hasReturned && lastRound < round && round - lastRound <= SLOW_ROUNDS;
  return [...present, ...[...cohort.values()].filter(isResting)];
}
