// A round's centre, its aggregate and the agent to follow.
import { CENTRE, type GuardKernels } from '../kernels/guard-kernels.js';
import { coordinateMedian } from '../kernels/median.js';
import { compareRows } from '../kernels/vectors.js';
import type { FloatArray } from '../vector.js';
import { aggregate } from './aggregators/aggregate.js';
import type { Cloud, Proposal } from './cloud.js';
import { GAIN } from './cohort.js';
import { sorted } from './statistics.js';
import type { GuardAggregator } from './types.js';

const rowsOf = (proposals: Proposal[]): number[] => proposals.map(({ row }) => row);

/** A caller's copy, which is float32 where all proposals are. */
export function copyOf(vector: FloatArray, wide: boolean): FloatArray {
  return wide ? new Float64Array(vector) : new Float32Array(vector);
}

/** The proposals but for the `trim` farthest from their own median, with ties broken by value as in `trimmedMedian`. */
export function survivorsOf(kernels: GuardKernels, cloud: Cloud, proposals: Proposal[], trim: number): Proposal[] {
  const count = Math.max(proposals.length - trim, (proposals.length >> 1) + 1);
  let distances = proposals.map(({ rawDistance }) => rawDistance);
  if (proposals.length < cloud.proposals.length) {
    kernels.centreOnMedian(rowsOf(proposals));
    distances = kernels.distances(rowsOf(proposals), CENTRE);
  }
  const limit = sorted(distances)[count - 1];
  const within = proposals.filter((_, i) => distances[i] <= limit);
  if (within.length === count) return within;
  const byValue = (i: number, j: number): number =>
    compareRows(kernels.row(proposals[i].row), kernels.row(proposals[j].row));
  const order = [...proposals.keys()].sort((i, j) => distances[i] - distances[j] || byValue(i, j));
  return order.slice(0, count).map((i) => proposals[i]);
}

/** Leaves the kernels centred on it. */
export function medianOf(kernels: GuardKernels, proposals: Proposal[], wide: boolean): FloatArray {
  kernels.centreOnMedian(rowsOf(proposals));
  return copyOf(kernels.row(CENTRE), wide);
}

/** Adds a round's survivors to those of the window, and returns the median of them all. */
export function pooledMedian(window: FloatArray[][], rounds: number, latest: FloatArray[]): FloatArray {
  // The round that leaves the window lends its arrays, which are costly to allocate and to collect.
  const spare = (window.length === rounds && window.shift()) || [];
  const kept = latest.map((row, i) => {
    if (spare[i]?.BYTES_PER_ELEMENT !== row.BYTES_PER_ELEMENT) return row.slice();
    spare[i].set(row);
    return spare[i];
  });
  window.push(kept);
  return coordinateMedian(window.flat());
}

/** Expects the kernels to be centred near the proposals, and leaves them centred on the result. */
export function aggregateOf(
  kernels: GuardKernels,
  proposals: Proposal[],
  weights: number[],
  { method, f, wide }: { method: GuardAggregator; f: number; wide: boolean },
): FloatArray {
  if (method === 'weighted-mean') {
    const weighed = proposals.filter((_, i) => weights[i] > 0);
    kernels.moveCentre(
      rowsOf(weighed),
      weights.filter((weight) => weight > 0),
    );
    return copyOf(kernels.row(CENTRE), wide);
  }
  const rows = proposals.map(({ row }) => copyOf(kernels.row(row), wide));
  const result = aggregate(rows, { method, f: Math.min(f, (rows.length - 1) >> 1) });
  kernels.put(CENTRE, result);
  return result;
}

/** The candidate nearest the kernels' centre, after whitening. */
export function nearestOf(kernels: GuardKernels, candidates: Proposal[], { scale }: Cloud): Proposal {
  let [nearest, least] = [candidates[0], Infinity];
  for (const candidate of candidates) {
    const distance = kernels.whitenedDistance(candidate.row, scale, GAIN);
    if (distance < least) [nearest, least] = [candidate, distance];
  }
  return nearest;
}
