// A round's centre, its aggregate and the agent to follow.

import { CENTRE } from '../kernels/guard-kernels.js';
import { coordinateMedian } from '../kernels/median.js';
import { compareRows } from '../kernels/vectors.js';
import { mapped } from '../system/mapped.js';
import type { FloatArray } from '../vector.js';
import { aggregate } from './aggregators/aggregate.js';
import type { Cloud, Proposal } from './cloud.js';
import { GAIN } from './cohort.js';
import { OWN_CENTRE, POOLED_CENTRE } from './drift.js';
import type { Screened } from './screening.js';
import type { Run } from './state.js';
import { sorted } from './statistics.js';
import type { GuardOptions, Observation, Round } from './types.js';
import { selectable, trustsOf, weightsOf } from './weights.js';

interface Admitted {
  run: Run;
  options: GuardOptions;
  screened: Screened;
  cloud: Cloud;
  /** The proposals that are not quarantined. */
  usable: Proposal[];
  round: Round;
}

const rowsOf = (proposals: Proposal[]): number[] => mapped(proposals, ({ row }) => row);

/** A caller's copy of a row, which is float32 where all proposals are. */
function copyOf({ kernels, wide }: Screened, row: number): FloatArray {
  return wide ? new Float64Array(kernels.row(row)) : new Float32Array(kernels.row(row));
}

/** The proposals but for the `trim` farthest from their own median, with ties broken by value as in `trimmedMedian`. */
function survivorsOf({ kernels, proposals }: Cloud, usable: Proposal[], trim: number): Proposal[] {
  const count = Math.max(usable.length - trim, (usable.length >> 1) + 1);
  const isWhole = usable.length === proposals.length;
  if (!isWhole) kernels.centreOnMedian(rowsOf(usable));
  const distances = isWhole
    ? mapped(usable, ({ rawDistance }) => rawDistance)
    : kernels.distances(rowsOf(usable), CENTRE);
  const limit = sorted(distances)[count - 1];
  const within = usable.filter((_, i) => distances[i] <= limit);
  if (within.length === count) return within;
  const byValue = (i: number, j: number): number => compareRows(kernels.row(usable[i].row), kernels.row(usable[j].row));
  const order = [...usable.keys()].sort((i, j) => distances[i] - distances[j] || byValue(i, j));
  return mapped(order.slice(0, count), (i) => usable[i]);
}

/** Adds a round's survivors to those of the window, and returns the median of them all. */
function pooledMedian(window: FloatArray[][], rounds: number, latest: FloatArray[]): FloatArray {
  // The round that leaves the window lends its arrays, which are costly to allocate and to collect.
  const spare = (window.length === rounds && window.shift()) || [];
  const kept = mapped(latest, (row, i) => {
    if (spare[i]?.BYTES_PER_ELEMENT !== row.BYTES_PER_ELEMENT) return row.slice();
    spare[i].set(row);
    return spare[i];
  });
  window.push(kept);
  return coordinateMedian(window.flat());
}

/** Moves the kernels' centre from the trimmed median to the aggregate. */
function moveToAggregate({ options, screened, usable }: Admitted, weights: number[], f: number): void {
  const { aggregator: method = 'weighted-mean' } = options;
  if (method === 'weighted-mean') {
    screened.kernels.moveCentre(
      rowsOf(usable.filter((_, i) => weights[i] > 0)),
      weights.filter((weight) => weight > 0),
    );
  } else if (method !== 'trimmed-median') {
    const rows = mapped(usable, ({ row }) => copyOf(screened, row));
    screened.kernels.put(CENTRE, aggregate(rows, { method, f: Math.min(f, (rows.length - 1) >> 1) }));
  }
}

/** Every proposal has a weight, which is zero for one that is not among the `usable`. */
function weightsByName({ proposals }: Cloud, usable: Proposal[], weights: number[]): Record<string, number> {
  const record: Record<string, number> = {};
  for (let i = 0, next = 0; i < proposals.length; i++) {
    const { name } = proposals[i].agent;
    const value = (proposals[i] === usable[next] && weights[next++]) || 0;
    // Assigning to this name would not make a field.
    if (name === '__proto__') Object.defineProperty(record, name, { value, enumerable: true, writable: true });
    else record[name] = value;
  }
  return record;
}

/**
 * Fills in the outcome, and leaves the centres and the aggregate in the kernels. Returns the distance, in radii, within
 * which all but f of the usable proposals lie, if there are any.
 */
export function settle(observation: Observation, admitted: Admitted): number | undefined {
  const { run, screened, cloud, usable, round } = admitted;
  const { kernels } = cloud;
  observation.stalled = 2 * usable.length <= screened.size;
  const trusts = observation.stalled ? [] : trustsOf(usable, cloud);
  const weights = observation.stalled ? [] : weightsOf(usable, trusts, round.sampleSizes, run.settings.f);
  observation.weights = weightsByName(cloud, usable, weights);
  if (usable.length === 0) return undefined;

  // A malformed proposal is one of the f that would have been trimmed.
  const f = Math.max(0, run.settings.f - screened.malformed.length);
  const survivors = rowsOf(survivorsOf(cloud, usable, f));
  kernels.centreOnMedian(survivors);
  observation.centre = copyOf(screened, CENTRE);
  kernels.put(OWN_CENTRE, observation.centre);
  if (run.survivors) {
    observation.centre = pooledMedian(
      run.survivors,
      run.settings.window,
      mapped(survivors, (row) => kernels.row(row)),
    );
    kernels.put(POOLED_CENTRE, observation.centre);
  }
  if (!observation.stalled) {
    moveToAggregate(admitted, weights, f);
    observation.aggregate = copyOf(screened, CENTRE);
    const candidates = selectable(usable, trusts);
    const distances = mapped(candidates, ({ row }) => kernels.whitenedDistance(row, cloud.scale, GAIN));
    observation.selected = candidates[Math.max(0, distances.indexOf(sorted(distances)[0]))].agent.name;
  }
  // Beside a majority that agrees, the others may be honest too, and only they give the cloud a size.
  return cloud.isUnanimous ? 1 : sorted(mapped(usable, ({ distance }) => distance))[survivors.length - 1];
}
