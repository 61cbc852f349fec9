// Finds the minority whose vectors share the largest offset from the rest.
import type { GuardKernels, Slot } from '../kernels/guard-kernels.js';
import { PAIRED_AGENTS, SCRATCH } from './cohort.js';
import { mean, sorted, sum } from './statistics.js';

/** A bloc, and each agent's mean inner product with the other members and with the other non-members. */
export interface Split {
  members: number[];
  toBloc: number[];
  toRest: number[];
}

/** Any member of a bloc leads to the others, so only the agents in the closest pairs are started from. */
const MOST_SEEDS = 6;
const rowSums = new Float64Array(PAIRED_AGENTS);
const shares = new Float64Array(PAIRED_AGENTS);
/** How much more each agent has in common with the members than with everybody. */
const affinities = new Float64Array(PAIRED_AGENTS);

/** The squared offset of k members from the rest, times k. `within` and `all` sum the members' products. */
function gainOf(within: number, all: number, total: number, k: number, n: number): number {
  const across = all - within;
  const rest = n - k;
  return within / (k - 1) - (2 * across) / rest + (k * (total - within - 2 * across)) / (rest * (rest - 1));
}

function splitOf(products: Float64Array, n: number, members: number[]): Split {
  const split: Split = { members, toBloc: [], toRest: [] };
  for (let i = 0; i < n; i++) {
    let inside = 0;
    let own = 0;
    for (const member of members) {
      inside += products[i * n + member];
      if (member === i) own = 1;
    }
    split.toBloc.push(inside / (members.length - own));
    split.toRest.push((rowSums[i] - inside) / (n - members.length - 1 + own));
  }
  return split;
}

function seedsOf(products: Float64Array, n: number): number[] {
  const closest: number[] = [];
  for (let i = 0; i < n; i++) {
    let best = -Infinity;
    for (let j = 0; j < n; j++)
      if (j !== i && products[i * n + j] - shares[j] > best) best = products[i * n + j] - shares[j];
    closest.push(best - shares[i]);
  }
  const least = sorted(closest)[Math.max(0, n - MOST_SEEDS)];
  const seeds: number[] = [];
  for (let i = 0; i < n; i++) if (closest[i] >= least) seeds.push(i);
  return seeds;
}

/**
 * Grows blocs greedily, given an n × n matrix of inner products with zeros on its diagonal. Returns the best of fewer
 * than `large` members and the best of the others, up to `most`.
 */
export function searchPairwise(products: Float64Array, n: number, large: number, most: number): (Split | null)[] {
  let total = 0;
  for (let i = 0; i < n; i++) {
    let all = 0;
    for (let j = 0; j < n; j++) all += products[i * n + j];
    rowSums[i] = all;
    shares[i] = all / (n - 1);
    total += all;
  }
  const best = [0, 1].map(() => ({ gain: 0, order: [0], size: 0 }));
  for (const seed of seedsOf(products, n)) {
    for (let j = 0; j < n; j++) affinities[j] = 0;
    const order: number[] = [];
    let within = 0;
    let all = 0;
    for (let size = 1, next = seed; size <= most; size++) {
      within += 2 * (affinities[next] + (size - 1) * shares[next]);
      all += rowSums[next];
      order.push(next);
      const gain = size > 1 ? gainOf(within, all, total, size, n) : 0;
      const rival = best[size < large ? 0 : 1];
      if (gain > rival.gain) {
        rival.gain = gain;
        rival.order = order;
        rival.size = size;
      }
      affinities[next] = -Infinity;
      let closest = -Infinity;
      for (let j = 0, row = next * n; j < n; j++) {
        affinities[j] += products[row + j] - shares[j];
        if (affinities[j] <= closest) continue;
        closest = affinities[j];
        next = j;
      }
    }
  }
  return best.map(({ order, size }) => (size > 0 ? splitOf(products, n, order.slice(0, size)) : null));
}

/** The minority at either end of `values` whose mean is farthest from the rest's, weighed by its size. */
function outerGroup(values: number[], most: number): number[] {
  const order = [...values.keys()].sort((a, b) => values[a] - values[b]);
  const total = sum(values);
  let best = { gain: 0, group: order, size: 0 };
  for (const group of [order, order.toReversed()]) {
    for (let k = 1, inside = 0; k <= most; k++) {
      inside += values[group[k - 1]];
      const gain = k * (inside / k - (total - inside) / (values.length - k)) ** 2;
      if (k > 1 && gain > best.gain) best = { gain, group, size: k };
    }
  }
  return best.group.slice(0, best.size);
}

/**
 * The same search in time linear in the agents: a step of power iteration on the Gram matrix less its diagonal
 * (`squares`), which updates `loadings`, and a cut of the result.
 */
export function searchSpectral(
  kernels: GuardKernels,
  vectors: Slot[],
  squares: number[],
  loadings: number[],
  most: number,
): Split | null {
  const productsWith = (weights: number[]): number[] => {
    kernels.combine(SCRATCH[0], vectors, weights);
    const { values, start, stride } = kernels.products(vectors, [SCRATCH[0]]);
    return squares.map((own, i) => values[start + i * stride] - weights[i] * own);
  };
  const normalised = (values: number[]): number[] => {
    const centre = mean(values);
    const length = Math.sqrt(sum(values.map((value) => (value - centre) ** 2))) || 1;
    return values.map((value) => (value - centre) / length);
  };
  // The members of a new bloc have the longest vectors, so some of that is mixed in.
  const start = normalised(squares).map((value, i) => (value * Math.sign(loadings[i] * value || 1)) / 4 + loadings[i]);
  const next = normalised(productsWith(normalised(start)));
  for (const [i, value] of next.entries()) loadings[i] = value;

  const members = outerGroup(loadings, most);
  if (members.length === 0) return null;
  const inside = squares.map(() => 0);
  for (const member of members) inside[member] = 1;
  const rest = squares.length - members.length;
  return {
    members,
    toBloc: productsWith(inside).map((product, i) => product / (members.length - inside[i])),
    toRest: productsWith(inside.map((flag) => 1 - flag)).map((product, i) => product / (rest - 1 + inside[i])),
  };
}
