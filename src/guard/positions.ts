// Where each agent stood, round by round, along each view's direction. A round is measured along the direction of the
// round before, which its own noise has not shaped.
import type { GuardKernels, Slot } from '../kernels/guard-kernels.js';
import type { Cloud } from './cloud.js';
import { type Agent, DIRECTIONS, HISTORY_ROUNDS } from './cohort.js';
import { LONGEST_STEP } from './means.js';
import { mean, median } from './statistics.js';

/** The axes come after the three views of the means, in `DIRECTIONS` and in the agents' positions. */
export const AXES = [3, 4];
const ROUNDS_TO_TURN = 2;
/** A position is not cut within this many standard deviations of even noise. */
const NOISE_WIDTHS = 12;
/** The rounds over which a bloc's present level is taken. */
const RECENT_ROUNDS = 8;

const placeOf = (view: number, round: number): number => view * HISTORY_ROUNDS + (round % HISTORY_ROUNDS);

/**
 * A far position is pulled in, as in the means. In few dimensions honest noise along a line is about a radius, so the
 * limit is wider there.
 */
export function clipped(position: number, dimensions: number): number {
  const limit = Math.max(LONGEST_STEP, NOISE_WIDTHS / Math.sqrt(dimensions));
  return Math.max(-limit, Math.min(position, limit));
}

/** For each direction, each proposal's position in radii. */
export function positionsAlong(kernels: GuardKernels, cloud: Cloud, directions: Slot[]): number[][] {
  const { proposals, radius, dimensions } = cloud;
  const latest = proposals.map(({ agent }) => agent.slots.latest);
  const { values, start, stride } = kernels.products(latest, directions);
  return directions.map((_, k) =>
    proposals.map((_, i) => clipped(values[start + i * stride + k] / radius, dimensions)),
  );
}

/** Records this round's positions along these views' directions. */
export function recordPositions(kernels: GuardKernels, cloud: Cloud, views: number[], round: number): void {
  if (views.length === 0) return;
  const directions = views.map((view) => DIRECTIONS[view]);
  positionsAlong(kernels, cloud, directions).forEach((positions, k) => {
    for (let i = 0; i < positions.length; i++) setPosition(cloud.proposals[i].agent, views[k], round, positions[i]);
  });
}

export function clearPositions(agents: Iterable<Agent>, round: number): void {
  for (const { positions } of agents)
    for (let view = 0; view < DIRECTIONS.length; view++) positions[placeOf(view, round)] = Number.NaN;
}

/** The view's whole ring, in no set order. */
export function positionsIn({ positions }: Agent, view: number): Float32Array {
  return positions.subarray(view * HISTORY_ROUNDS, (view + 1) * HISTORY_ROUNDS);
}

export function setPosition({ positions }: Agent, view: number, round: number, position: number): void {
  positions[placeOf(view, round)] = position;
}

export function positionOf({ positions }: Agent, view: number, round: number): number {
  return positions[placeOf(view, round)];
}

/** Some agents, and the others that they are compared with along a view's direction. */
export interface Group {
  view: number;
  members: Agent[];
  rest: Agent[];
}

/** The rounds in which a group's direction was measured, oldest first. */
export interface History {
  rounds: number[];
  /** For each member, its offset from the rest's mean in each round; NaN where it was absent. */
  offsets: number[][];
  /** The variance of a non-member's offset about its own mean. */
  noise: number;
  /** The correlation of that offset with the one before. */
  smoothness: number;
}

export function historyOf({ view, members, rest }: Group, round: number): History {
  const rounds: number[] = [];
  const crowds: number[] = [];
  for (let past = Math.max(0, round + 1 - HISTORY_ROUNDS); past <= round; past++) {
    let [total, count] = [0, 0];
    for (const agent of rest) {
      const position = positionOf(agent, view, past);
      if (Number.isNaN(position)) continue;
      total += position;
      count++;
    }
    if (count < 2) continue;
    rounds.push(past);
    crowds.push(total / count);
  }
  const offsetsOf = (agent: Agent): number[] => rounds.map((past, t) => positionOf(agent, view, past) - crowds[t]);
  let [squares, lagged, degrees] = [0, 0, 0];
  for (const agent of rest) {
    const offsets = offsetsOf(agent).filter((offset) => !Number.isNaN(offset));
    if (offsets.length < 2) continue;
    const usual = mean(offsets);
    for (const offset of offsets) squares += (offset - usual) ** 2;
    for (let t = 1; t < offsets.length; t++) lagged += (offsets[t] - usual) * (offsets[t - 1] - usual);
    degrees += offsets.length - 1;
  }
  return {
    rounds,
    offsets: members.map(offsetsOf),
    noise: (squares / degrees) * (rest.length / (rest.length - 1)),
    smoothness: lagged / squares || 0,
  };
}

/** The index in `rounds` since which the members have stood at over half of their present level: a CUSUM change point. */
export function onsetIndex({ rounds, offsets }: History): number {
  const levels = rounds.map((_, t) => mean(offsets.map((own) => own[t] || 0)));
  const half = mean(levels.slice(-RECENT_ROUNDS)) / 2;
  let [start, best, excess] = [rounds.length - 1, -Infinity, 0];
  for (let t = rounds.length - 1; t >= 0; t--) {
    excess += levels[t] - half;
    if (excess > best) [start, best] = [t, excess];
  }
  return start;
}

/**
 * An axis shows a push from its first round, but a view of the means takes two to turn towards it. A direction may also
 * have been found late, so the onset is no later than the doubt of most members.
 */
export function onsetRound({ view, members }: Group, history: History, round: number): number {
  const seen = (history.rounds[onsetIndex(history)] ?? round) - (AXES.includes(view) ? 0 : ROUNDS_TO_TURN);
  const doubted = Math.round(median(members.map(({ doubtedSince }) => doubtedSince ?? round)));
  return Math.max(0, doubted < seen ? doubted - ROUNDS_TO_TURN : seen);
}
