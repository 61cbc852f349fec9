// Where one round's proposals lie: their deviations from the coordinate-wise median, whitened.

import { CENTRE, type GuardKernels } from '../kernels/guard-kernels.js';
import { mapped } from '../system/mapped.js';
import type { FloatArray } from '../vector.js';
import { type Agent, attend, type Cohort, GAIN, regulars, SLOW_ROUNDS } from './cohort.js';
import { dimensionsOf, type Screened } from './screening.js';
import { median, quantile, sorted } from './statistics.js';

/** A usable proposal. */
export interface Proposal {
  agent: Agent;
  /** Its index among the rows that the kernels hold. */
  row: number;
  /** From the median: in the proposals' own units, and whitened, in radii. */
  rawDistance: number;
  distance: number;
  /** `distance` over its sender's usual one. */
  surprise: number;
  /** Its score as a member of a bloc of this round alone. */
  doubt: number;
}

export interface Cloud {
  round: number;
  /** The number of rounds measured before. */
  age: number;
  kernels: GuardKernels;
  dimensions: number;
  proposals: Proposal[];
  /** Their senders, and then the absent agents that they are compared with. */
  agents: Agent[];
  /** The medians of `rawDistance` and of `distance`. */
  spread: number;
  medianDistance: number;
  /** The kernels' scale for a deviation. */
  scale: number;
  /** The whitened distance that holds two thirds of the proposals, which is the unit of all that is remembered. */
  radius: number;
  /** Whether two thirds of the proposals agree to within rounding. */
  isUnanimous: boolean;
}

/** A proposal this many times as far out as its sender usually is, or as the radius, is an outlier. */
export const OUTLIER_SURPRISE = 2;
/** No agent is taken to lie farther out than this as a rule, in radii. */
const FARTHEST_USUAL = 50;
const ROUNDS_TO_LEARN_DISTANCE = 4;
/** Added to each coordinate's variance, as a share of a high one, so that a quiet coordinate is not blown up. */
const VARIANCE_FLOOR = 0.15;
/** The costly fits and searches are repeated this often. */
export const ROUNDS_PER_FIT = 8;
/** A deviation is pulled in to this many radii, so that its square fits a float32. */
const FARTHEST = 1e6;
/** Generous for sums of float32 numbers, and for numbers that were printed with six digits. */
const RELATIVE_ROUNDING = 1e-5;

/** The length of the error that rounding may leave in a vector like this one. */
export function roundingOf(vector: FloatArray): number {
  let largest = 0;
  for (let k = 0; k < vector.length; k++) largest = Math.max(largest, Math.abs(vector[k]));
  return RELATIVE_ROUNDING * largest * Math.sqrt(vector.length);
}

/** A majority that agrees says nothing about noise, so beside one the others' median distance is the radius. */
function radiusOf(distances: number[], rawDistances: number[], rounding: number | null): number {
  return (
    (rounding === null
      ? quantile(sorted(distances), 2 / 3)
      : median(distances.filter((_, i) => rawDistances[i] > rounding))) || 1
  );
}

function surpriseOf(agent: Agent, distance: number): number {
  const surprise = agent.rounds > ROUNDS_TO_LEARN_DISTANCE ? distance / Math.max(1, agent.usualDistance) : 1;
  if (surprise <= OUTLIER_SURPRISE) {
    const change = Math.min(distance, FARTHEST_USUAL) - agent.usualDistance;
    // Otherwise an agent that is often far out would be measured by its near rounds alone, and become an outlier.
    if (agent.isTrusted || change > 0) agent.usualDistance += change / Math.min(agent.rounds, SLOW_ROUNDS);
  }
  return surprise;
}

/**
 * Leaves each agent's whitened deviation in its `latest` slot, and the kernels centred on the median. Each coordinate
 * is scaled by the majority's variance, so that a minority cannot widen the coordinates in which it pushes.
 */
export function measureCloud(
  cohort: Cohort,
  { kernels, form, names, rows }: Screened,
  round: number,
  age: number,
): Cloud {
  const present = attend(cohort, kernels, names, round);
  const agents = regulars(cohort, present, round);
  if (rows.length > 0) kernels.centreOnMedian(rows);
  const raw = mapped(kernels.distances(rows, CENTRE), (distance) => Math.min(distance, Number.MAX_VALUE));
  const ascending = sorted(raw);
  const inner = quantile(ascending, 2 / 3);
  // Rounding takes a pass to measure, and matters only beside distances that dwarf it.
  const limit = inner <= 100 * RELATIVE_ROUNDING * ascending[raw.length - 1] ? roundingOf(kernels.row(CENTRE)) : 0;
  const rounding = inner <= limit ? limit : null;
  const scale = Math.min(1 / radiusOf(raw, raw, rounding), Number.MAX_VALUE);

  const whiten = ({ slots, rounds }: Agent, i: number): number => {
    const own = Math.min(scale, FARTHEST / raw[i]);
    return kernels.whiten(rows[i], own, GAIN, slots, 1 / Math.min(rounds, SLOW_ROUNDS)) * (scale / own);
  };
  if (age === 0) present.forEach(whiten);
  if (age < ROUNDS_PER_FIT || age % ROUNDS_PER_FIT === 0) {
    const measured = mapped(
      agents.filter(({ rounds }) => rounds > 1 || age === 0),
      ({ slots }) => slots.variance,
    );
    if (2 * measured.length > agents.length) kernels.fitGain(GAIN, measured, VARIANCE_FLOOR);
  }
  const lengths = mapped(present, whiten);
  const radius = radiusOf(lengths, raw, rounding);
  const distances = mapped(lengths, (length) => Math.min(length / radius || 0, Number.MAX_VALUE));
  const proposals = mapped(present, (agent, i): Proposal => {
    const distance = distances[i];
    return { agent, row: rows[i], rawDistance: raw[i], distance, surprise: surpriseOf(agent, distance), doubt: 0 };
  });
  return {
    round,
    age,
    kernels,
    dimensions: dimensionsOf(form),
    proposals,
    agents,
    spread: quantile(ascending, 1 / 2) ?? 0,
    medianDistance: quantile(sorted(distances), 1 / 2),
    scale,
    radius,
    isUnanimous: rounding !== null,
  };
}
