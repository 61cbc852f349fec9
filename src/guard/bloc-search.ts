// Finds the minority whose vectors share the largest offset from the rest.

import { GRAM_SIZE, type GuardKernels } from '../kernels/guard-kernels.js';
import { mapped } from '../system/mapped.js';
import { sum, sumOf } from '../system/sum.js';
import { type Agent, isPaired, SCRATCH, slotsOf } from './cohort.js';
import { backgroundOf, type View } from './means.js';
import { mean, sorted } from './statistics.js';

export interface Split {
  members: number[];
  /** Each member's summed inner products with the other members. */
  toBloc: number[];
  /** Each agent's, with all other agents. */
  toAll: number[];
}

/** The first `size` agents of `order`. */
interface Candidate {
  gain: number;
  order: number[];
  size: number;
}

const NO_CANDIDATE: Candidate = { gain: 0, order: [], size: 0 };
/** Each agent's summed products with the bloc that is being grown. */
const toGrown = new Float64Array(GRAM_SIZE);

/** Any member of a bloc leads to the others, so only the agents in the closest pairs are started from. */
const MOST_SEEDS = 6;

/** The squared offset of k members from the rest, times k. `within` and `all` sum the members' products. */
function gainOf(within: number, all: number, total: number, k: number, n: number): number {
  const across = all - within;
  const rest = n - k;
  return within / (k - 1) - (2 * across) / rest + (k * (total - within - 2 * across)) / (rest * (rest - 1));
}

/** Takes the background and the diagonal out of the agents' Gram matrix, and returns the sums of its rows. */
function removeBackground(products: Float64Array, agents: Agent[], view: View): number[] {
  for (let i = 0; i < agents.length; i++) {
    products[i * GRAM_SIZE + i] = 0;
    for (let j = 0; j < i; j++) {
      products[i * GRAM_SIZE + j] -= backgroundOf(agents[i], agents[j], view);
      products[j * GRAM_SIZE + i] = products[i * GRAM_SIZE + j];
    }
  }
  return mapped(agents, (_, i) => {
    let total = 0;
    for (let j = 0; j < agents.length; j++) total += products[i * GRAM_SIZE + j];
    return total;
  });
}

/** Agent i's largest product with another, beyond what the two have with everybody. */
function closestProduct(products: Float64Array, toAll: number[], i: number): number {
  let most = -Infinity;
  for (let j = 0; j < toAll.length; j++) {
    const excess = products[i * GRAM_SIZE + j] - (toAll[i] + toAll[j]) / (toAll.length - 1);
    if (excess > most && j !== i) most = excess;
  }
  return most;
}

/**
 * Grows a bloc from `seed`, each time by the agent that has the most in common with it beyond what it has with
 * everybody. Keeps it in `best` wherever it beats those of at most `f` members, or the larger ones.
 */
function grow(products: Float64Array, toAll: number[], seed: number, f: number, best: Candidate[]): void {
  const n = toAll.length;
  const total = sum(toAll);
  const order: number[] = [];
  for (let j = 0; j < n; j++) toGrown[j] = 0;
  for (let size = 1, next = seed, within = 0, all = 0; 2 * size < n; size++) {
    order.push(next);
    within += 2 * toGrown[next];
    all += toAll[next];
    const gain = size > 1 ? gainOf(within, all, total, size, n) : 0;
    const kind = size > f ? 1 : 0;
    if (gain > best[kind].gain) best[kind] = { gain, order, size };
    // A member is never chosen again.
    toGrown[next] = -Infinity;
    const share = size / (n - 1);
    for (let j = 0, row = next * GRAM_SIZE, most = -Infinity; j < n; j++) {
      toGrown[j] += products[row + j];
      const excess = toGrown[j] - share * toAll[j];
      if (excess <= most) continue;
      most = excess;
      next = j;
    }
  }
}

/**
 * Searches a Gram matrix greedily, from the pairs whose product is over `least`. Returns the best bloc of at most `f`
 * members and the best larger minority.
 */
export function searchPairwise(products: Float64Array, agents: Agent[], view: View, f: number, least: number): Split[] {
  const toAll = removeBackground(products, agents, view);
  const closest = mapped(agents, (_, i) => closestProduct(products, toAll, i));
  const seeded = sorted(closest)[Math.max(0, agents.length - MOST_SEEDS)];
  const best = [NO_CANDIDATE, NO_CANDIDATE];
  for (let i = 0; i < agents.length; i++)
    if (closest[i] >= seeded && closest[i] > least) grow(products, toAll, i, f, best);
  const found = best.filter(({ size }) => size > 0);
  return mapped(found, ({ order, size }) => {
    const members = order.slice(0, size);
    const toBloc = mapped(members, (i) => sumOf(members, (j) => products[i * GRAM_SIZE + j]));
    return { members, toBloc, toAll };
  });
}

/** The minority at either end of `values` whose mean is farthest from the rest's, weighed by its size. */
function outerGroup(values: number[]): number[] {
  const order = [...values.keys()].sort((a, b) => values[a] - values[b]);
  const total = sum(values);
  let best = { gain: 0, group: order, size: 0 };
  for (const group of [order, order.toReversed()]) {
    for (let k = 1, inside = 0; 2 * k < values.length; k++) {
      inside += values[group[k - 1]];
      const gain = k * (inside / k - (total - inside) / (values.length - k)) ** 2;
      if (k > 1 && gain > best.gain) best = { gain, group, size: k };
    }
  }
  return best.group.slice(0, best.size);
}

function standardised(values: number[]): number[] {
  const centre = mean(values);
  const length = Math.sqrt(sum(mapped(values, (value) => (value - centre) ** 2))) || 1;
  return mapped(values, (value) => (value - centre) / length);
}

/**
 * Searches a view of the means, whose squared lengths are given. A large cohort gets a search in linear time: one step
 * of power iteration on the Gram matrix less its diagonal, and a cut of the result.
 */
export function searchMeans(
  kernels: GuardKernels,
  agents: Agent[],
  view: 'change' | 'level',
  squares: number[],
  f: number,
): Split[] {
  const vectors = slotsOf(agents, view);
  if (agents.every(isPaired)) {
    for (let i = 0; i < vectors.length; i++) kernels.stage(i, vectors[i], squares[i]);
    return searchPairwise(kernels.gram(agents.length), agents, view, f, -Infinity);
  }
  const productsWith = (weights: number[]): number[] => {
    kernels.combine(SCRATCH[0], vectors, weights);
    return mapped(vectors, (vector, i) => kernels.dot(vector, SCRATCH[0]) - weights[i] * squares[i]);
  };
  // The members of a new bloc have the longest vectors, so some of that is mixed in.
  const lengths = standardised(squares);
  const start = mapped(
    agents,
    ({ loadings: { [view]: own } }, i) => own + (lengths[i] * Math.sign(own * lengths[i] || 1)) / 4,
  );
  const loadings = standardised(productsWith(standardised(start)));
  for (const [i, agent] of agents.entries()) agent.loadings[view] = loadings[i];
  const members = outerGroup(loadings);
  if (members.length === 0) return [];
  const inside = mapped(agents, () => 0);
  for (const member of members) inside[member] = 1;
  const toInside = productsWith(inside);
  return [{ members, toBloc: mapped(members, (i) => toInside[i]), toAll: productsWith(mapped(agents, () => 1)) }];
}
