// The line along which a few agents step from one round to the next while the others do not. Steps cancel lasting
// differences, so it shows a handover at once, also where honest blocs fill the views of the means. It stays fixed until
// a stronger line replaces it, so that nobody can steer it towards an honest agent's noise.
import type { GuardKernels, Slot } from '../kernels/guard-kernels.js';
import type { Cloud } from './cloud.js';
import { type Agent, type Cohort, DIRECTIONS, HISTORY_ROUNDS, SCRATCH } from './cohort.js';
import { AXIS, clipped, type Group, positionOf, positionsAlong, positionsIn, setPosition } from './positions.js';
import { largest, median, quantile, sorted } from './statistics.js';

export interface Axis {
  /** The second longest step along it, in radii, fading by the round. Zero without an axis. */
  strength: number;
  firstRound: number;
  /** The radius of the round before. */
  radius: number;
}

/** A step may set the axis if it is this much longer than a typical one, and another follows it. */
const LONG_STEP = 1.3;
/** How much farther along the line the follower must go than a typical step does, in lengths of the longer step. */
const LEAST_CONTRAST = 0.3;
/** A line with this cosine to the axis adds nothing. */
const SAME_LINE = 0.6;
const STRENGTH_KEPT = 0.9;
/** A mover varies along the axis this many times as much as the median agent. */
const MOVER_VARIANCE = 3;
/** An axis that is weaker than this is given up. */
const FAINT = 0.01;

export function createAxis(): Axis {
  return { strength: 0, firstRound: 0, radius: 1 };
}

const secondLargest = (values: number[]): number => sorted(values)[values.length - 2] ?? 0;

/** The agents who were also there in the round before, with the two rounds' scales. */
interface Steps {
  agents: Agent[];
  lengths: number[];
  scale: number;
  earlierScale: number;
}

function combineSteps(kernels: GuardKernels, target: Slot, steps: Steps, indices: number[], weights: number[]): number {
  const slots = indices.flatMap((i) => [steps.agents[i].slots.latest, steps.agents[i].slots.spare]);
  return kernels.combine(
    target,
    slots,
    weights.flatMap((weight) => [weight * steps.scale, -weight * steps.earlierScale]),
  );
}

/** For each direction, each agent's position in this round and in the one before. */
function project(kernels: GuardKernels, steps: Steps, directions: Slot[]): { now: number; before: number }[][] {
  const { values, stride } = kernels.products(
    steps.agents.flatMap(({ slots }) => [slots.latest, slots.spare]),
    directions,
  );
  return directions.map((_, k) =>
    steps.agents.map((_, i) => ({
      now: values[2 * i * stride + k] * steps.scale,
      before: values[(2 * i + 1) * stride + k] * steps.earlierScale,
    })),
  );
}

/** Of the two longest steps, the one that another follows best, with those that follow it and their signs. */
function sharedStep(
  kernels: GuardKernels,
  steps: Steps,
): { strength: number; indices: number[]; signs: number[] } | null {
  const { lengths } = steps;
  const least = LONG_STEP * quantile(sorted(lengths), 1 / 3);
  const anchors = [...lengths.keys()]
    .filter((i) => lengths[i] > least)
    .sort((a, b) => lengths[b] - lengths[a])
    .slice(0, 2);
  if (anchors.length === 0) return null;
  for (const [k, anchor] of anchors.entries())
    combineSteps(kernels, SCRATCH[k], steps, [anchor], [1 / lengths[anchor]]);
  let best: ReturnType<typeof sharedStep> = null;
  for (const [k, positions] of project(kernels, steps, SCRATCH.slice(0, anchors.length)).entries()) {
    const along = positions.map(({ now, before }) => now - before);
    const shares = along.map((step, i) => Math.abs(step) / Math.max(lengths[i], lengths[anchors[k]]));
    const others = shares.filter((_, i) => i !== anchors[k]);
    const closest = largest(others);
    if (!(closest - quantile(sorted(others), 1 / 3) > LEAST_CONTRAST)) continue;
    const indices = [...shares.keys()].filter((i) => shares[i] > 0.7 * closest);
    const strength = secondLargest(indices.map((i) => Math.abs(along[i])));
    if (strength > (best?.strength ?? 0)) best = { strength, indices, signs: indices.map((i) => Math.sign(along[i])) };
  }
  return best;
}

/** Records this round's positions along the axis, or begins a new one. Call it before the agents' means are updated. */
export function followAxis(axis: Axis, kernels: GuardKernels, cohort: Cohort, cloud: Cloud, round: number): void {
  const [scale, earlierScale] = [1 / cloud.radius, 1 / axis.radius];
  axis.radius = cloud.radius;
  const present = cloud.proposals.map(({ agent }) => agent);
  const agents = present.filter(({ roundsInARow }) => roundsInARow > 1);
  const record = (): void => {
    const [positions] = positionsAlong(kernels, cloud, [DIRECTIONS[AXIS]]);
    for (const [i, agent] of present.entries()) setPosition(agent, AXIS, round, positions[i]);
  };
  if (axis.strength > 0) record();
  if (agents.length < 3) return;
  if (axis.strength > 0) {
    const moves = agents.map(
      (agent) => Math.abs(positionOf(agent, AXIS, round) - positionOf(agent, AXIS, round - 1)) || 0,
    );
    axis.strength = Math.max(STRENGTH_KEPT * axis.strength, secondLargest(moves) - median(moves));
    if (axis.strength < FAINT) axis.strength = 0;
  }

  const steps = {
    agents,
    scale,
    earlierScale,
    lengths: agents.map(({ slots }) => kernels.stepLength(slots, scale, earlierScale)),
  };
  const found = sharedStep(kernels, steps);
  if (!found || clipped(found.strength) <= axis.strength) return;
  const length = combineSteps(
    kernels,
    SCRATCH[0],
    steps,
    found.indices,
    found.signs.map((sign, k) => sign / steps.lengths[found.indices[k]]),
  );
  if (axis.strength > 0 && Math.abs(kernels.products([SCRATCH[0]], [DIRECTIONS[AXIS]]).values[0]) > SAME_LINE * length)
    return;

  kernels.combine(DIRECTIONS[AXIS], [SCRATCH[0]], [1 / length]);
  Object.assign(axis, { strength: clipped(found.strength), firstRound: round - 1 });
  for (const agent of cohort.agents.values()) positionsIn(agent, AXIS).fill(Number.NaN);
  for (const [i, { before }] of project(kernels, steps, [DIRECTIONS[AXIS]])[0].entries())
    setPosition(agents[i], AXIS, round - 1, clipped(before));
  record();
}

/**
 * The agents who have ranged along the axis at least half as widely as the widest f + 1, if they are at most half. A
 * step has no sign of its own, so the axis is turned to the side on which they stand.
 */
export function moversAlong(
  axis: Axis,
  kernels: GuardKernels,
  agents: Agent[],
  round: number,
  f: number,
): Group | null {
  if (axis.strength === 0 || agents.length < 2 * Math.max(f + 1, 2)) return null;
  const first = Math.max(axis.firstRound, round + 1 - HISTORY_ROUNDS);
  const summaries = agents.map((agent) => {
    let [total, squares, count] = [0, 0, 0];
    for (let past = first; past <= round; past++) {
      const position = positionOf(agent, AXIS, past);
      if (Number.isNaN(position)) continue;
      total += position;
      squares += position * position;
      count++;
    }
    return { level: total / count || 0, variance: squares / count - (total / count) ** 2 || 0 };
  });
  const variances = sorted(summaries.map(({ variance }) => variance));
  const least = Math.max(
    variances[agents.length - 1 - Math.max(f, 1)] / 4,
    MOVER_VARIANCE * variances[(agents.length - 1) >> 1],
  );
  const isMover = (_: unknown, i: number): boolean => summaries[i].variance > least;
  const members = agents.filter(isMover);
  if (members.length <= Math.max(f, 1)) return null;
  const levels = summaries.map(({ level }) => level);
  if (median(levels.filter(isMover)) < median(levels.filter((_, i) => !isMover(_, i)))) {
    kernels.combine(DIRECTIONS[AXIS], [DIRECTIONS[AXIS]], [-1]);
    for (const agent of agents)
      positionsIn(agent, AXIS).forEach((position, at, ring) => {
        ring[at] = -position;
      });
  }
  return { view: AXIS, members, rest: agents.filter((_, i) => !isMover(_, i)) };
}
