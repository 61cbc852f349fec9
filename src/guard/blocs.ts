// The most bloc-like minority in each view of the agents' means, and how much doubt it casts on its members.
import type { GuardKernels } from '../kernels/guard-kernels.js';
import { type Split, searchPairwise, searchSpectral } from './bloc-search.js';
import { type Agent, DIRECTIONS, PAIRED_AGENTS, SCRATCH } from './cohort.js';
import {
  chanceCosine,
  GRADUAL,
  LASTING,
  type Memory,
  noiseOf,
  recentSquaredDistance,
  SLOW_ROUNDS,
  SUDDEN,
  sameRoundProduct,
} from './means.js';
import type { Group } from './positions.js';
import { largest, mean, quantile, sorted } from './statistics.js';

export interface Bloc extends Group {
  /** For each member, a cosine with the others' offset that also needs size: near 1 for a large shared push. */
  scores: number[];
  /** The length of the members' offset from the rest, in radii. */
  gap: number;
}

export interface Blocs {
  /** At most one for each view, of more than f agents. Its direction is in that view's slot of `DIRECTIONS`. */
  large: Bloc[];
  /** The scores that lower weights. */
  doubts: Map<Agent, number>;
  /** The scores that bar from selection, for which far less evidence will do. */
  likeness: Map<Agent, number>;
}

export interface BlocContext {
  kernels: GuardKernels;
  memory: Memory;
  agents: Agent[];
  f: number;
  isExcused(agents: Agent[]): boolean;
}

/** The score from which a bloc is in doubt. */
export const DOUBTFUL = 0.35;
/** A bloc without a score above this is not looked at further. */
const NOTABLE = 0.1;
/** A score's denominator holds this many chance cosines' worth of noise, and the view's margin besides. */
const CHANCE_COSINES = 8;
/** Honest agents have lasting likenesses, such as a common base model, so that view has to show more. */
const VIEWS = [
  { view: SUDDEN, margin: 0.1, allowance: 0 },
  { view: GRADUAL, margin: 0.1, allowance: 0 },
  { view: LASTING, margin: 1, allowance: 0.15 },
];
/** Taken off the scores of f or fewer agents, divided by their number: small blocs arise more easily by chance. */
const SMALL_BLOC_ALLOWANCE = 0.6;
/** Squared offsets below this, in radii, are rounding. */
const NEGLIGIBLE = 1e-9;

/**
 * A member's score is (member − rest) · (other members − rest), over the largest of its own, the members' and the
 * rest's squared offsets from the rest, plus noise. `own` holds the agents' squared lengths.
 */
function scoresOf({ members, toBloc, toRest }: Split, own: number[], noise: number[]): number[] {
  const [n, k] = [own.length, members.length];
  let [across, acrossOwn, all, allOwn] = [0, 0, 0, 0];
  for (const i of members) {
    across += toRest[i];
    acrossOwn += own[i];
  }
  for (let i = 0; i < n; i++) {
    all += toRest[i];
    allOwn += own[i];
  }
  const withinRest = (all - across) / (n - k);
  const typical = Math.max(0, (allOwn - acrossOwn) / (n - k) - withinRest, (acrossOwn - 2 * across) / k + withinRest);
  const usualNoise = mean(noise);
  return members.map((i) => {
    const shared = toBloc[i] - toRest[i] - (across - toRest[i]) / (k - 1) + withinRest;
    const apart = own[i] - 2 * toRest[i] + withinRest;
    return shared / (Math.max(apart, typical) + Math.max(noise[i], usualNoise) + NEGLIGIBLE);
  });
}

let buffer = new Float64Array();

/** Fills the matrix that `searchPairwise` takes. */
function hollowMatrix(n: number, entry: (i: number, j: number) => number): Float64Array {
  if (buffer.length < n * n) buffer = new Float64Array(n * n);
  for (let i = 0; i < n; i++) {
    buffer[i * n + i] = 0;
    for (let j = 0; j < i; j++) buffer[i * n + j] = buffer[j * n + i] = entry(i, j);
  }
  return buffer;
}

const isPaired = ({ index }: Agent): boolean => index < PAIRED_AGENTS;

/** The best small and large blocs in a view, and the agents' squared lengths without their noise. */
function search(
  { kernels, memory, agents, f }: BlocContext,
  view: number,
): { splits: (Split | null)[]; own: number[] } {
  const n = agents.length;
  const vectors = agents.map(({ slots }) => slots.means[view]);
  const most = (n - 1) >> 1;
  if (agents.every(isPaired)) {
    const { values, stride } = kernels.products(vectors, vectors);
    const own = agents.map((agent, i) => values[i * stride + i] - noiseOf(agent, view));
    const matrix = hollowMatrix(
      n,
      (i, j) => values[i * stride + j] - sameRoundProduct(memory, agents[i], agents[j], view),
    );
    return { splits: searchPairwise(matrix, n, f + 1, most), own };
  }
  const squares = vectors.map((vector) => kernels.combine(SCRATCH[0], [vector], [1]) ** 2);
  const loadings = agents.map((agent) => agent.loadings[view]);
  const split = searchSpectral(kernels, vectors, squares, loadings, most);
  for (const [i, agent] of agents.entries()) agent.loadings[view] = loadings[i];
  const own = agents.map((agent, i) => squares[i] - noiseOf(agent, view));
  if (!split) return { splits: [], own };
  // Without the pairs' same-round terms, the most that they can be (by Cauchy and Schwarz) is taken off.
  const deviation = (i: number): number => Math.sqrt(noiseOf(agents[i], view));
  const usual = mean(split.members.map(deviation));
  for (const i of split.members) split.toBloc[i] -= usual * deviation(i);
  return { splits: split.members.length > f ? [null, split] : [split, null], own };
}

function sidesOf(n: number, members: number[]): number[] {
  const sides: number[] = new Array(n).fill(-1 / (n - members.length));
  for (const i of members) sides[i] = 1 / members.length;
  return sides;
}

/** Leaves the members' offset from the rest in `SCRATCH[0]`, and returns its length. */
function measureGap({ kernels, agents }: BlocContext, view: number, sides: number[]): number {
  return kernels.combine(
    SCRATCH[0],
    agents.map(({ slots }) => slots.means[view]),
    sides,
  );
}

/** Whether a change of length `gap` has brought the members closer to the rest than their habits are. That is no push. */
function isConverging({ kernels, agents }: BlocContext, gap: number, sides: number[]): boolean {
  const habits = [LASTING, GRADUAL].flatMap((view) => agents.map(({ slots }) => slots.means[view]));
  kernels.combine(SCRATCH[1], habits, [...sides, ...sides.map((side) => -side)]);
  return gap * gap + 2 * kernels.products([SCRATCH[0]], [SCRATCH[1]]).values[0] < 0;
}

/** Points a view's direction along the gap. */
function aim(kernels: GuardKernels, view: number, gap: number): void {
  kernels.combine(DIRECTIONS[view], [SCRATCH[0]], [1 / gap]);
}

function raise(scores: Map<Agent, number>, agent: Agent, score: number): void {
  if (score > (scores.get(agent) ?? 0)) scores.set(agent, score);
}

/** Agents who stay far closer to another, round by round, than most do to anybody, have not made plans of their own. */
function markCopies({ memory, agents }: BlocContext, likeness: Map<Agent, number>): void {
  const nearest = agents.map(() => Infinity);
  for (let i = 1; i < agents.length; i++) {
    for (let j = 0; j < i; j++) {
      const apart = recentSquaredDistance(memory, agents[i], agents[j]);
      if (apart < nearest[i]) nearest[i] = apart;
      if (apart < nearest[j]) nearest[j] = apart;
    }
  }
  const limit = quantile(sorted(nearest), 2 / 3) / 4;
  for (const [i, agent] of agents.entries()) if (nearest[i] < limit) raise(likeness, agent, DOUBTFUL);
}

export function findBlocs(context: BlocContext): Blocs {
  const { kernels, memory, agents } = context;
  const blocs: Blocs = { large: [], doubts: new Map(), likeness: new Map() };
  if (agents.length < 5) return blocs;
  const chance = CHANCE_COSINES * chanceCosine(memory);
  for (const { view, margin, allowance } of VIEWS) {
    const { splits, own } = search(context, view);
    const noise = agents.map((agent) => noiseOf(agent, view) * (chance + margin));
    for (const [isLarge, split] of splits.entries()) {
      if (!split) continue;
      const members = split.members.map((i) => agents[i]);
      const scores = scoresOf(split, own, noise);
      if (context.isExcused(members) || !(largest(scores) > NOTABLE)) continue;
      const sides = sidesOf(agents.length, split.members);
      const gap = measureGap(context, view, sides);
      if (!(gap > 0) || (view !== LASTING && isConverging(context, gap, sides))) continue;
      if (isLarge) {
        aim(kernels, view, gap);
        blocs.large.push({ view, members, scores, gap, rest: agents.filter((_, i) => sides[i] < 0) });
      }
      for (const [at, agent] of members.entries()) {
        raise(blocs.doubts, agent, scores[at] - allowance - (isLarge ? 0 : SMALL_BLOC_ALLOWANCE / members.length));
        raise(blocs.likeness, agent, isLarge ? scores[at] : scores[at] / 2);
      }
    }
  }
  if (agents.every(isPaired)) markCopies(context, blocs.likeness);
  for (const agent of agents) {
    agent.usualLikeness += ((blocs.likeness.get(agent) ?? 0) - agent.usualLikeness) / SLOW_ROUNDS;
    raise(blocs.likeness, agent, 2 * agent.usualLikeness);
  }
  return blocs;
}
