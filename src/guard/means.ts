// Each agent's running means, and the inner products between them that only different rounds contribute to. Leaving out
// the terms of single rounds makes a U-statistic (Chen and Qin), which no correlation within a round can bias.
import type { GuardKernels, Rates } from '../kernels/guard-kernels.js';
import { type Agent, PAIRED_AGENTS, PROBE } from './cohort.js';

/** The spans of the running means. Each is a plain mean at first, the habit for as long as the slow one. */
export const FAST_ROUNDS = 8;
export const SLOW_ROUNDS = 32;
const HABIT_ROUNDS = 512;
/** A proposal is remembered as at most this many radii from its sender's habit. */
export const LONGEST_STEP = 1.5;
const CHANCE_MEMORY = 0.98;
const ROUNDS_PER_PROBE = 4;

/** The products that are kept for an ordered pair of agents: of the first's mean with the second's. */
const [FAST_FAST, SLOW_SLOW, HABIT_HABIT, FAST_HABIT, SLOW_HABIT, TERMS] = [0, 1, 2, 3, 4, 5];
const AT_REST: Rates = { fast: 0, slow: 0, habit: 0 };

/** The fast mean less the habit, the slow mean less the habit, and the slow mean: indices into an agent's `means`. */
export const [SUDDEN, GRADUAL, LASTING] = [0, 1, 2];

export interface Memory {
  /** The same-round terms of each ordered pair of paired agents, in rows of `pairsPerRow`. */
  pairs: Float64Array;
  pairsPerRow: number;
  /** One agent's residual in the round before, which is in the slot `PROBE`. */
  probe: { agent: string; squares: number } | null;
  /** Sums whose ratio is the mean squared cosine between residuals of different agents in different rounds. */
  chance: { products: number; squares: number };
}

export function createMemory(): Memory {
  return { pairs: new Float64Array(), pairsPerRow: 0, probe: null, chance: { products: 0, squares: 0 } };
}

/** The cosine that chance gives two residuals: one over the root of the effective number of dimensions. */
export function chanceCosine({ chance }: Memory): number {
  return Math.sqrt(chance.products / chance.squares) || 1;
}

function ratesOf({ rounds, isFrozen, lastRound }: Agent, round: number): Rates {
  if (lastRound < round) return AT_REST;
  const habit = isFrozen ? 0 : 1 / (rounds <= SLOW_ROUNDS ? rounds : HABIT_ROUNDS);
  return { fast: 1 / Math.min(rounds, FAST_ROUNDS), slow: 1 / Math.min(rounds, SLOW_ROUNDS), habit };
}

/** A first round has rates of one, which wipes whatever an earlier holder of the index left. */
function addTerms(terms: Float64Array | number[], at: number, a: Rates, b: Rates, product: number): void {
  terms[at + FAST_FAST] = (1 - a.fast) * (1 - b.fast) * terms[at + FAST_FAST] + a.fast * b.fast * product;
  terms[at + SLOW_SLOW] = (1 - a.slow) * (1 - b.slow) * terms[at + SLOW_SLOW] + a.slow * b.slow * product;
  terms[at + HABIT_HABIT] = (1 - a.habit) * (1 - b.habit) * terms[at + HABIT_HABIT] + a.habit * b.habit * product;
  terms[at + FAST_HABIT] = (1 - a.fast) * (1 - b.habit) * terms[at + FAST_HABIT] + a.fast * b.habit * product;
  terms[at + SLOW_HABIT] = (1 - a.slow) * (1 - b.habit) * terms[at + SLOW_HABIT] + a.slow * b.habit * product;
}

/** `at` and `mirror` are the places of a pair's terms in its two orders. */
function termsInView(terms: Float64Array | number[], at: number, mirror: number, view: number): number {
  if (view === LASTING) return terms[at + SLOW_SLOW];
  const own = view === SUDDEN ? FAST_FAST : SLOW_SLOW;
  const mixed = view === SUDDEN ? FAST_HABIT : SLOW_HABIT;
  return terms[at + own] + terms[at + HABIT_HABIT] - terms[at + mixed] - terms[mirror + mixed];
}

/** The part of an agent's squared length in a view that single rounds made. */
export function noiseOf({ sameRound }: Agent, view: number): number {
  return Math.max(0, termsInView(sameRound, 0, 0, view));
}

/** The part of two paired agents' product in a view that single rounds made. */
export function sameRoundProduct({ pairs, pairsPerRow }: Memory, a: Agent, b: Agent, view: number): number {
  return termsInView(pairs, TERMS * (a.index * pairsPerRow + b.index), TERMS * (b.index * pairsPerRow + a.index), view);
}

/** Between two paired agents' residuals in the latest few rounds, up to a factor. */
export function recentSquaredDistance({ pairs, pairsPerRow }: Memory, a: Agent, b: Agent): number {
  return (
    a.sameRound[FAST_FAST] + b.sameRound[FAST_FAST] - 2 * pairs[TERMS * (a.index * pairsPerRow + b.index) + FAST_FAST]
  );
}

function widenPairs(memory: Memory, pairsPerRow: number): void {
  const pairs = new Float64Array(TERMS * pairsPerRow ** 2);
  const row = TERMS * memory.pairsPerRow;
  for (let i = 0; i < memory.pairsPerRow; i++)
    pairs.set(memory.pairs.subarray(i * row, (i + 1) * row), TERMS * i * pairsPerRow);
  Object.assign(memory, { pairs, pairsPerRow });
}

function updatePairs(memory: Memory, kernels: GuardKernels, known: Iterable<Agent>, round: number): void {
  const present: Agent[] = [];
  const absent: Agent[] = [];
  for (const agent of known) {
    if (agent.index >= PAIRED_AGENTS) continue;
    if (agent.index >= memory.pairsPerRow) widenPairs(memory, agent.index + 1);
    (agent.lastRound === round ? present : absent).push(agent);
  }
  if (present.length === 0) return;
  const residuals = present.map(({ slots }) => slots.spare);
  const { values, start, stride } = kernels.products(residuals, residuals);
  const { pairs, pairsPerRow } = memory;
  const rates = present.map((agent) => ratesOf(agent, round));
  for (let i = 0; i < present.length; i++) {
    const { index } = present[i];
    for (let j = 0; j < present.length; j++) {
      addTerms(
        pairs,
        TERMS * (index * pairsPerRow + present[j].index),
        rates[i],
        rates[j],
        values[start + i * stride + j],
      );
    }
    for (const other of absent) {
      addTerms(pairs, TERMS * (index * pairsPerRow + other.index), rates[i], AT_REST, 0);
      addTerms(pairs, TERMS * (other.index * pairsPerRow + index), AT_REST, rates[i], 0);
    }
  }
}

/** Compares this round's residuals with one of the round before. */
function updateChance(memory: Memory, kernels: GuardKernels, present: Agent[], squares: number[], age: number): void {
  const { probe, chance } = memory;
  if (probe) {
    const { values, start, stride } = kernels.products(
      present.map(({ slots }) => slots.spare),
      [PROBE],
    );
    chance.products *= CHANCE_MEMORY;
    chance.squares *= CHANCE_MEMORY;
    for (let i = 0; i < present.length; i++) {
      if (present[i].name === probe.agent) continue;
      chance.products += values[start + i * stride] ** 2;
      chance.squares += squares[i] * probe.squares;
    }
  }
  memory.probe = null;
  if (age > SLOW_ROUNDS && age % ROUNDS_PER_PROBE > 0) return;
  const next = (age > SLOW_ROUNDS ? age / ROUNDS_PER_PROBE : age) % present.length;
  kernels.combine(PROBE, [present[next].slots.spare], [1]);
  memory.probe = { agent: present[next].name, squares: squares[next] };
}

/** Adds the whitened deviations of the agents that are `present`, divided by `radius`, to their means. */
export function remember(
  memory: Memory,
  kernels: GuardKernels,
  known: Iterable<Agent>,
  present: Agent[],
  { radius, age }: { radius: number; age: number },
): void {
  const round = present[0].lastRound;
  const squares = present.map((agent) => {
    const rates = ratesOf(agent, round);
    const residual = kernels.remember(agent.slots, 1 / radius, LONGEST_STEP, rates);
    addTerms(agent.sameRound, 0, rates, rates, residual);
    return residual;
  });
  updatePairs(memory, kernels, known, round);
  updateChance(memory, kernels, present, squares, age);
}
