// Finds the minority whose vectors share the largest offset from the rest.
import type { GuardKernels, Slot } from '../kernels/guard-kernels.js';
import { SCRATCH } from './cohort.js';
import { mean, sum } from './statistics.js';

/** A bloc, and each agent's mean inner product with the other members and with the other non-members. */
export interface Split {
  members: number[];
  toBloc: number[];
  toRest: number[];
}

/** The squared offset of k members from the rest, times k. `within` and `all` sum the members' products. */
function gainOf(within: number, all: number, total: number, k: number, n: number): number {
  const across = all - within;
  const rest = n - k;
  return within / (k - 1) - (2 * across) / rest + (k * (total - within - 2 * across)) / (rest * (rest - 1));
}

function splitOf(products: Float64Array, n: number, rowSums: number[], members: number[]): Split {
  const toBloc = rowSums.map((_, i) => {
    let inside = 0;
    for (const member of members) inside += products[i * n + member];
    return inside;
  });
  const toRest = rowSums.map((all, i) => (all - toBloc[i]) / (n - members.length - (members.includes(i) ? 0 : 1)));
  for (let i = 0; i < n; i++) toBloc[i] /= members.length - (members.includes(i) ? 1 : 0);
  return { members, toBloc, toRest };
}

/**
 * Grows a bloc greedily from each agent, given an n × n matrix of inner products with zeros on its diagonal. Returns
 * the best of fewer than `large` members and the best of the others, up to `most`.
 */
export function searchPairwise(products: Float64Array, n: number, large: number, most: number): (Split | null)[] {
  const rowSums: number[] = [];
  for (let i = 0; i < n; i++) {
    rowSums.push(0);
    for (let j = 0; j < n; j++) rowSums[i] += products[i * n + j];
  }
  const total = sum(rowSums);
  const shares = rowSums.map((all) => all / (n - 1));
  const gains = [0, 0];
  const blocs: (number[] | null)[] = [null, null];
  // How much more each agent has in common with the members than with everybody.
  const affinity = rowSums.slice();
  const members: number[] = [];
  for (let seed = 0; seed < n; seed++) {
    affinity.fill(0);
    let within = 0;
    let all = 0;
    for (let k = 1, next = seed; k <= most; k++) {
      within += 2 * (affinity[next] + (k - 1) * shares[next]);
      all += rowSums[next];
      members[k - 1] = next;
      const size = k < large ? 0 : 1;
      const gain = k > 1 ? gainOf(within, all, total, k, n) : 0;
      if (gain > gains[size]) {
        gains[size] = gain;
        blocs[size] = members.slice(0, k);
      }
      affinity[next] = -Infinity;
      const row = next * n;
      let closest = -Infinity;
      for (let j = 0; j < n; j++) {
        const value = affinity[j] + products[row + j] - shares[j];
        affinity[j] = value;
        if (value > closest) {
          closest = value;
          next = j;
        }
      }
    }
  }
  return blocs.map((bloc) => bloc && splitOf(products, n, rowSums, bloc));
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
    const { values, stride } = kernels.products(vectors, [SCRATCH[0]]);
    return squares.map((own, i) => values[i * stride] - weights[i] * own);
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
