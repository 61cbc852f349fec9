// Lines along which a few agents step from one round to the next while the others do not. Steps cancel lasting
// differences, so an axis shows a handover at once, long before the means do. It stays fixed until a stronger line
// replaces it, so that nobody can steer it towards an honest agent's noise. There are two, since honest agents who
// waver between two plans keep one busy.
import type { Slot } from '../kernels/guard-kernels.js';
import { mapped } from '../system/mapped.js';
import type { Cloud } from './cloud.js';
import { type Agent, SCRATCH } from './cohort.js';
import { largest, median, quantile, sorted } from './statistics.js';
import { clipped, type Group, positionIn, positionOf, record, type Track } from './tracks.js';

/** An agent that was also there in the round before, and the length of its step since. */
export interface Step {
  agent: Agent;
  length: number;
}

/** A step may set an axis if it is this much longer than a typical one, and another follows it. */
const LONG_STEP = 1.3;
/** How much farther along the line the follower must go than a typical step does, in lengths of the longer step. */
const LEAST_CONTRAST = 0.3;
/** Steps, and lines, that agree to this share are taken as one. */
const SAME_LINE = 0.65;
const STRENGTH_KEPT = 0.9;
/** A mover varies along the axis this many times as much as the median agent. */
const MOVER_VARIANCE = 3;

/** Leaves the sum of the steps, each at length `signs[i]`, in `SCRATCH[0]`, and returns its length. */
function combineSteps({ kernels }: Cloud, steps: Step[], signs: number[]): number {
  const slots: Slot[] = [];
  const weights: number[] = [];
  steps.forEach(({ agent, length }, i) => {
    slots.push(agent.slots.latest, agent.slots.previous);
    weights.push(signs[i] / length, -signs[i] / length);
  });
  return kernels.combine(SCRATCH[0], slots, weights);
}

/** Replaces the weakest axis by the sum of the steps that follow `anchor`, if that is stronger and new. */
function tryLine(axes: Track[], cloud: Cloud, steps: Step[], anchor: Step): void {
  const { kernels } = cloud;
  combineSteps(cloud, [anchor], [1]);
  const along = mapped(
    steps,
    ({ agent: { slots } }) => kernels.dot(slots.latest, SCRATCH[0]) - kernels.dot(slots.previous, SCRATCH[0]),
  );
  const shares = mapped(steps, ({ length }, i) => Math.abs(along[i]) / Math.max(length, anchor.length));
  const others = sorted(shares.filter((_, i) => steps[i] !== anchor));
  const closest = others[others.length - 1];
  if (!(closest - quantile(others, 1 / 3) > LEAST_CONTRAST)) return;

  const follows = (_: unknown, i: number): boolean => shares[i] > SAME_LINE * closest;
  const strength = clipped(
    largest(
      mapped(
        along.filter((_, i) => follows(_, i) && steps[i] !== anchor),
        Math.abs,
      ),
    ),
    cloud,
  );
  const weakest = axes.reduce((a, b) => (b.strength < a.strength ? b : a));
  if (strength <= weakest.strength) return;
  const length = combineSteps(cloud, steps.filter(follows), mapped(along.filter(follows), Math.sign));
  if (axes.some(({ slot }) => Math.abs(kernels.dot(slot, SCRATCH[0])) > SAME_LINE * length)) return;
  kernels.combine(weakest.slot, [SCRATCH[0]], [1 / length]);
  Object.assign(weakest, { strength, records: [] });
  record(weakest, cloud, 'previous');
  record(weakest, cloud);
}

/** Renews an axis's strength, which is the second longest step along it, fading by the round. Returns whether it is busy. */
function isBusy(axis: Track, steps: Step[]): boolean {
  const moves = sorted(
    mapped(steps, ({ agent }) => Math.abs(positionOf(axis, agent, -1) - positionOf(axis, agent, -2)) || 0),
  );
  const strength = moves[moves.length - 2] - quantile(moves, 1 / 3);
  const before = axis.strength;
  axis.strength = Math.max(STRENGTH_KEPT * before, strength);
  return strength > before / 2;
}

/** An agent's mean position and its variance. Positions are clipped, so a sum of their squares loses no digits that matter. */
function momentsOf({ records }: Track, agent: Agent): { level: number; variance: number } {
  let count = 0;
  let total = 0;
  let squares = 0;
  for (let at = 0; at < records.length; at++) {
    const position = positionIn(records[at], agent);
    if (Number.isNaN(position)) continue;
    count++;
    total += position;
    squares += position * position;
  }
  const level = total / Math.max(1, count);
  return { level, variance: (squares - total * level) / Math.max(1, count - 1) };
}

/** The agents who vary along an axis far more than most, and half as widely as the widest `fewest`. */
function moversAlong(track: Track, { agents, kernels }: Cloud, fewest: number): Group {
  const moments = mapped(agents, (agent) => momentsOf(track, agent));
  const variances = mapped(moments, ({ variance }) => variance);
  const ascending = sorted(variances);
  const least = Math.max(ascending[agents.length - fewest] / 4, MOVER_VARIANCE * ascending[(agents.length - 1) >> 1]);
  const isMover = (_: unknown, i: number): boolean => variances[i] > least;
  const isStill = (_: unknown, i: number): boolean => !isMover(_, i);
  const levels = mapped(moments, ({ level }) => level);
  // A step has no sign of its own, so the axis is turned to the side on which the movers stand.
  if (median(levels.filter(isMover)) < median(levels.filter(isStill))) {
    kernels.combine(track.slot, [track.slot], [-1]);
    for (const past of track.records) past.positions = mapped(past.positions, (position) => -position);
  }
  return { track, members: agents.filter(isMover), rest: agents.filter(isStill) };
}

/** Tries the longest steps as new axes, and returns the movers along each that is busy. */
export function followAxes(axes: Track[], cloud: Cloud, steps: Step[], fewest: number): Group[] {
  if (steps.length < 3) return [];
  const lengths = sorted(mapped(steps, ({ length }) => length));
  const least = LONG_STEP * quantile(lengths, 1 / 3);
  const anchors = steps.filter(({ length }) => length > least && length >= lengths[steps.length - axes.length]);
  const busy = axes.filter((axis) => axis.strength > 0 && isBusy(axis, steps));
  for (const anchor of anchors.slice(0, axes.length)) tryLine(axes, cloud, steps, anchor);
  return cloud.agents.length < 2 * fewest ? [] : mapped(busy, (axis) => moversAlong(axis, cloud, fewest));
}
