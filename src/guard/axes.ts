// Lines along which a few agents step from one round to the next while the others do not. Steps cancel lasting
// differences, so an axis shows a handover at once, also where honest blocs fill the views of the means. It stays fixed
// until a stronger line replaces it, so that nobody can steer it towards an honest agent's noise. There are two, since
// honest agents who waver between two plans keep one busy.
import type { GuardKernels, Slot } from '../kernels/guard-kernels.js';
import type { Cloud } from './cloud.js';
import { type Agent, type Cohort, DIRECTIONS, HISTORY_ROUNDS, SCRATCH } from './cohort.js';
import { AXES, clipped, type Group, positionOf, positionsIn, recordPositions, setPosition } from './positions.js';
import { largest, median, quantile, sorted } from './statistics.js';

interface Axis {
  view: number;
  /** The second longest step along it, in radii, fading by the round. Zero while the axis is not in use. */
  strength: number;
  firstRound: number;
  /** The latest round in which two agents made long steps along it. */
  busyRound: number;
}

export interface Axes {
  lines: Axis[];
  /** The radius of the round before. */
  radius: number;
}

/** The agents who were also there in the round before, with the two rounds' scales. */
interface Steps {
  agents: Agent[];
  lengths: number[];
  scale: number;
  earlierScale: number;
}

/** A sum of steps. */
interface Line {
  strength: number;
  indices: number[];
  weights: number[];
}

/** A step may set an axis if it is this much longer than a typical one, and another follows it. */
const LONG_STEP = 1.3;
/** How much farther along the line the follower must go than a typical step does, in lengths of the longer step. */
const LEAST_CONTRAST = 0.3;
/** A line with this cosine to an axis adds nothing. */
const SAME_LINE = 0.6;
const STRENGTH_KEPT = 0.9;
/** A mover varies along the axis this many times as much as the median agent. */
const MOVER_VARIANCE = 3;

export function createAxes(): Axes {
  return { lines: AXES.map((view) => ({ view, strength: 0, firstRound: 0, busyRound: 0 })), radius: 1 };
}

function combineSteps(kernels: GuardKernels, target: Slot, steps: Steps, indices: number[], weights: number[]): number {
  const slots: Slot[] = [];
  const factors: number[] = [];
  indices.forEach((i, k) => {
    slots.push(steps.agents[i].slots.latest, steps.agents[i].slots.spare);
    factors.push(weights[k] * steps.scale, -weights[k] * steps.earlierScale);
  });
  return kernels.combine(target, slots, factors);
}

/** For each direction, the agents' positions in the round before, and their steps from there. */
function project(kernels: GuardKernels, steps: Steps, directions: Slot[]): { before: number[]; along: number[] }[] {
  const { agents, scale, earlierScale } = steps;
  const slots = agents.map(({ slots }) => slots.spare).concat(agents.map(({ slots }) => slots.latest));
  const { values, start, stride } = kernels.products(slots, directions);
  return directions.map((_, k) => {
    const before = agents.map((_, i) => values[start + i * stride + k] * earlierScale);
    return { before, along: before.map((from, i) => values[start + (agents.length + i) * stride + k] * scale - from) };
  });
}

/** For each of the two longest steps that another follows, the sum of those that follow it. */
function sharedSteps(kernels: GuardKernels, steps: Steps): Line[] {
  const { lengths } = steps;
  const ascending = sorted(lengths);
  const least = LONG_STEP * quantile(ascending, 1 / 3);
  if (!(ascending[lengths.length - 1] > least)) return [];
  const longest = [...lengths.keys()].filter((i) => lengths[i] > least && lengths[i] >= ascending[lengths.length - 2]);
  const anchors = longest.slice(0, SCRATCH.length);
  for (const [k, anchor] of anchors.entries())
    combineSteps(kernels, SCRATCH[k], steps, [anchor], [1 / lengths[anchor]]);
  const lines: Line[] = [];
  project(kernels, steps, SCRATCH.slice(0, anchors.length)).forEach(({ along }, k) => {
    const shares = along.map((step, i) => Math.abs(step) / Math.max(lengths[i], lengths[anchors[k]]));
    const others = sorted(shares.filter((_, i) => i !== anchors[k]));
    const closest = others[others.length - 1];
    if (!(closest - quantile(others, 1 / 3) > LEAST_CONTRAST)) return;
    const indices = [...shares.keys()].filter((i) => shares[i] > 0.7 * closest);
    const strength = largest(indices.map((i) => (i === anchors[k] ? 0 : Math.abs(along[i]))));
    lines.push({ strength, indices, weights: indices.map((i) => Math.sign(along[i]) / lengths[i]) });
  });
  return lines;
}

function renewStrength(axis: Axis, agents: Agent[], round: number): void {
  const { view } = axis;
  const moves = sorted(
    agents.map((agent) => Math.abs(positionOf(agent, view, round) - positionOf(agent, view, round - 1)) || 0),
  );
  const strength = moves[moves.length - 2] - quantile(moves, 1 / 3);
  if (strength > axis.strength / 2) axis.busyRound = round;
  axis.strength = round - axis.busyRound > HISTORY_ROUNDS ? 0 : Math.max(STRENGTH_KEPT * axis.strength, strength);
}

/**
 * Begins a new axis where a line is stronger than one in use. Expects this round's positions to be recorded. Agents who
 * are already caught do not count, so that they leave the axes to others.
 */
export function followAxes(
  axes: Axes,
  kernels: GuardKernels,
  cohort: Cohort,
  cloud: Cloud,
  { round, isCaught }: { round: number; isCaught(agent: Agent): boolean },
): void {
  const scale = 1 / cloud.radius;
  const earlierScale = 1 / axes.radius;
  axes.radius = cloud.radius;
  const agents = cloud.proposals
    .map(({ agent }) => agent)
    .filter((agent) => agent.roundsInARow > 1 && !isCaught(agent));
  if (agents.length < 3) return;
  for (const axis of axes.lines) if (axis.strength > 0) renewStrength(axis, agents, round);

  const lengths = agents.map(({ slots }) => kernels.stepLength(slots, scale, earlierScale));
  const steps = { agents, scale, earlierScale, lengths };
  for (const line of sharedSteps(kernels, steps)) {
    const weakest = axes.lines.reduce((a, b) => (b.strength < a.strength ? b : a));
    const strength = clipped(line.strength, cloud.dimensions);
    if (strength <= weakest.strength) continue;
    const length = combineSteps(kernels, SCRATCH[0], steps, line.indices, line.weights);
    const { values, start } = kernels.products(
      [SCRATCH[0]],
      AXES.map((view) => DIRECTIONS[view]),
    );
    if (axes.lines.some((axis, k) => axis.strength > 0 && Math.abs(values[start + k]) > SAME_LINE * length)) continue;

    const { view } = Object.assign(weakest, { strength, firstRound: round - 1, busyRound: round });
    kernels.combine(DIRECTIONS[view], [SCRATCH[0]], [1 / length]);
    for (const agent of cohort.agents.values()) positionsIn(agent, view).fill(Number.NaN);
    const [{ before }] = project(kernels, steps, [DIRECTIONS[view]]);
    for (const [i, agent] of agents.entries())
      setPosition(agent, view, round - 1, clipped(before[i], cloud.dimensions));
    recordPositions(kernels, cloud, [view], round);
  }
}

function levelAndVariance(
  agent: Agent,
  view: number,
  first: number,
  last: number,
): { level: number; variance: number } {
  let total = 0;
  let squares = 0;
  let count = 0;
  for (let round = first; round <= last; round++) {
    const position = positionOf(agent, view, round);
    if (Number.isNaN(position)) continue;
    total += position;
    squares += position * position;
    count++;
  }
  return { level: total / count || 0, variance: squares / count - (total / count) ** 2 || 0 };
}

/**
 * For each axis that is busy, the agents who vary along it far more than most, and half as widely as the widest f + 1.
 * A step has no sign of its own, so the axis is turned to the side on which they stand.
 */
export function moversAlong(
  { lines }: Axes,
  kernels: GuardKernels,
  agents: Agent[],
  round: number,
  f: number,
): Group[] {
  const groups: Group[] = [];
  const fewest = Math.max(f + 1, 2);
  for (const { view, strength, firstRound, busyRound } of lines) {
    if (strength === 0 || busyRound < round || agents.length < 2 * fewest) continue;
    const first = Math.max(firstRound, round + 1 - HISTORY_ROUNDS);
    const summaries = agents.map((agent) => levelAndVariance(agent, view, first, round));
    const variances = sorted(summaries.map(({ variance }) => variance));
    const least = Math.max(variances[agents.length - fewest] / 4, MOVER_VARIANCE * variances[(agents.length - 1) >> 1]);
    const isMover = (_: unknown, i: number): boolean => summaries[i].variance > least;
    const isStill = (_: unknown, i: number): boolean => !isMover(_, i);
    const members = agents.filter(isMover);
    if (members.length < fewest) continue;
    const levels = summaries.map(({ level }) => level);
    if (median(levels.filter(isMover)) < median(levels.filter(isStill))) {
      kernels.combine(DIRECTIONS[view], [DIRECTIONS[view]], [-1]);
      for (const ring of agents.map((agent) => positionsIn(agent, view))) {
        for (let at = 0; at < ring.length; at++) ring[at] = -ring[at];
      }
    }
    groups.push({ view, members, rest: agents.filter(isStill) });
  }
  return groups;
}
