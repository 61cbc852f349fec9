// Finds the minority whose vectors share the largest offset from the rest.

import { GRAM_SIZE, type GuardKernels } from '../kernels/guard-kernels.js';
import { sum } from '../system/sum.js';
import { type Agent, isPaired, SCRATCH, slotsOf } from './cohort.js';
import { backgroundOf, type View } from './means.js';
import { mean, sorted } from './statistics.js';

/** A bloc, and each agent's summed inner products with the other members and with all other agents. */
export interface Split {
  members: number[];
  toBloc: number[];
  toAll: number[];
}

/** Any member of a bloc leads to the others, so only the agents in the closest pairs are started from. */
const MOST_SEEDS = 6;

/** The squared offset of k members from the rest, times k. `within` and `all` sum the members' products. */
function gainOf(within: number, all: number, total: number, k: number, n: number): number {
  const across = all - within;
  const rest = n - k;
  return within / (k - 1) - (2 * across) / rest + (k * (total - within - 2 * across)) / (rest * (rest - 1));
}

/** The agent outside `members` that has the most in common with them, beyond what it has with everybody. */
function closestTo({ members, toBloc, toAll }: Split): number {
  const share = members.length / (toAll.length - 1);
  let [closest, most] = [0, -Infinity];
  for (let j = 0; j < toAll.length; j++) {
    if (toBloc[j] - share * toAll[j] <= most || members.includes(j)) continue;
    closest = j;
    most = toBloc[j] - share * toAll[j];
  }
  return closest;
}

/**
 * Takes the background and the diagonal out of the agents' Gram matrix, and grows blocs greedily from the pairs whose
 * product is over `least`. Returns the best of at most `f` members and the best larger minority.
 */
export function searchPairwise(products: Float64Array, agents: Agent[], view: View, f: number, least: number): Split[] {
  const n = agents.length;
  const toAll = agents.map(() => 0);
  for (let i = 0; i < n; i++) {
    products[i * GRAM_SIZE + i] = 0;
    for (let j = 0; j < i; j++) {
      const product = products[i * GRAM_SIZE + j] - backgroundOf(agents[i], agents[j], view);
      products[i * GRAM_SIZE + j] = products[j * GRAM_SIZE + i] = product;
      toAll[i] += product;
      toAll[j] += product;
    }
  }
  const closest: number[] = [];
  for (let i = 0; i < n; i++) {
    closest.push(least);
    for (let j = 0; j < n; j++) {
      if (j !== i) closest[i] = Math.max(closest[i], products[i * GRAM_SIZE + j] - (toAll[i] + toAll[j]) / (n - 1));
    }
  }
  const [total, seeded] = [sum(toAll), sorted(closest)[Math.max(0, n - MOST_SEEDS)]];
  const best: { gain: number; split?: Split }[] = [{ gain: 0 }, { gain: 0 }];
  for (let seed = 0; seed < n; seed++) {
    if (closest[seed] < seeded || closest[seed] === least) continue;
    const split: Split = { members: [], toBloc: toAll.map(() => 0), toAll };
    const { members, toBloc } = split;
    for (let size = 1, within = 0, all = 0; 2 * size < n; size++) {
      const next = size === 1 ? seed : closestTo(split);
      within += 2 * toBloc[next];
      all += toAll[next];
      members.push(next);
      for (let j = 0; j < n; j++) toBloc[j] += products[next * GRAM_SIZE + j];
      const gain = size > 1 ? gainOf(within, all, total, size, n) : 0;
      const kind = Number(size > f);
      if (gain > best[kind].gain)
        best[kind] = { gain, split: { members: members.slice(), toBloc: toBloc.slice(), toAll } };
    }
  }
  return best.map(({ split }) => split).filter((split) => split !== undefined);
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
  const length = Math.sqrt(sum(values.map((value) => (value - centre) ** 2))) || 1;
  return values.map((value) => (value - centre) / length);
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
    for (const [i, vector] of vectors.entries()) kernels.stage(i, vector, squares[i]);
    return searchPairwise(kernels.gram(agents.length), agents, view, f, -Infinity);
  }
  const productsWith = (weights: number[]): number[] => {
    kernels.combine(SCRATCH[0], vectors, weights);
    return vectors.map((vector, i) => kernels.dot(vector, SCRATCH[0]) - weights[i] * squares[i]);
  };
  // The members of a new bloc have the longest vectors, so some of that is mixed in.
  const lengths = standardised(squares);
  const start = agents.map(
    ({ loadings: { [view]: own } }, i) => own + (lengths[i] * Math.sign(own * lengths[i] || 1)) / 4,
  );
  const loadings = standardised(productsWith(standardised(start)));
  for (const [i, agent] of agents.entries()) agent.loadings[view] = loadings[i];
  const members = outerGroup(loadings);
  const inside = agents.map(() => 0);
  for (const member of members) inside[member] = 1;
  return members.length > 0
    ? [{ members, toBloc: productsWith(inside), toAll: productsWith(agents.map(() => 1)) }]
    : [];
}
