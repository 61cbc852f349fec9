// The most bloc-like minority in each view of the agents' means, and how much doubt it casts on its members.
import type { GuardKernels, Slot } from '../kernels/guard-kernels.js';
import { type Split, searchPairwise, searchSpectral } from './bloc-search.js';
import { type Agent, DIRECTIONS, PAIRED_AGENTS, SCRATCH } from './cohort.js';
import {
  chanceCosine,
  FAST_ROUNDS,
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
import { largest, mean, quantile, sorted, sum } from './statistics.js';

export interface Bloc extends Group {
  /** For each member, a cosine with the others' offset that also needs size: near 1 for a large shared push. */
  scores: number[];
  /** The length of the members' offset from the rest, in radii. */
  gap: number;
}

/** What a view's latest search found. */
export interface ViewState {
  /** The highest score in its bloc of more than f, whose direction is in `DIRECTIONS`; zero without one. */
  score: number;
  /** Whether something is building up in it, so that it is searched in every round. */
  isWatched: boolean;
}

interface BlocContext {
  kernels: GuardKernels;
  memory: Memory;
  agents: Agent[];
  f: number;
  /** The number of rounds measured before. */
  age: number;
  isExcused(agents: Agent[]): boolean;
  /** Whether it has already been found to take turns. */
  isCaught(agent: Agent): boolean;
}

/** The score from which a bloc is in doubt. */
export const DOUBTFUL = 0.35;
/** From this score on a bloc's direction is followed, and its view is watched. */
const NOTABLE = 0.2;
/**
 * Honest agents have lasting likenesses, such as a common base model, so that view has to show more. A search costs
 * more than the rest of a round, so while a view is quiet it has one only in the rounds given by `period` and `phase`.
 */
const VIEWS = [
  { view: SUDDEN, margin: 0.1, allowance: 0, period: 2, phase: 0 },
  { view: GRADUAL, margin: 0.02, allowance: 0, period: 4, phase: 1 },
  { view: LASTING, margin: 1, allowance: 0.15, period: 8, phase: 3 },
];
/** Taken off the scores of f or fewer agents, divided by their number: small blocs arise more easily by chance. */
const SMALL_BLOC_ALLOWANCE = 0.6;
/** Doubt fades slowly, or a bloc could push in bursts, or change its direction, as soon as its weight is back. */
const DOUBT_KEPT = 0.985;
/** A minority of two. */
const FEWEST_AGENTS = 5;
/** Squared offsets below this, in radii, are rounding. */
const NEGLIGIBLE = 1e-9;

/**
 * The share of an agent's noise in a score's denominator, besides the view's margin: 7 to 10 chance cosines. It is more
 * in few effective dimensions, where honest agents' slow drifts line up more often.
 */
function noiseShare(chance: number): number {
  return chance * Math.min(10, 7 + 25 * chance);
}

/**
 * A member's score is (member − rest) · (other members − rest), over the largest of its own, the members' and the
 * rest's squared offsets from the rest, plus noise. `own` holds the agents' squared lengths.
 */
function scoresOf({ members, toBloc, toRest }: Split, own: number[], noise: number[]): number[] {
  const n = own.length;
  const k = members.length;
  let across = 0;
  let acrossOwn = 0;
  for (const i of members) {
    across += toRest[i];
    acrossOwn += own[i];
  }
  const withinRest = (sum(toRest) - across) / (n - k);
  const typical = Math.max(0, (sum(own) - acrossOwn) / (n - k) - withinRest, (acrossOwn - 2 * across) / k + withinRest);
  const usualNoise = mean(noise);
  return members.map((i) => {
    const shared = toBloc[i] - toRest[i] - (across - toRest[i]) / (k - 1) + withinRest;
    const apart = own[i] - 2 * toRest[i] + withinRest;
    return shared / (Math.max(apart, typical) + Math.max(noise[i], usualNoise) + NEGLIGIBLE);
  });
}

/** What `searchPairwise` takes. */
const matrix = new Float64Array(PAIRED_AGENTS ** 2);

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
    const { values, start, stride } = kernels.products(vectors, vectors);
    const own = agents.map((agent, i) => values[start + i * stride + i] - noiseOf(agent, view));
    for (let i = 0; i < n; i++) {
      matrix[i * n + i] = 0;
      for (let j = 0; j < i; j++) {
        matrix[i * n + j] = values[start + i * stride + j] - sameRoundProduct(memory, agents[i], agents[j], view);
        matrix[j * n + i] = matrix[i * n + j];
      }
    }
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

/** Leaves the members' mean less the rest's in `SCRATCH[0]`, and returns its length; zero if it is no push. */
function measureGap({ kernels, agents }: BlocContext, view: number, members: number[]): number {
  const sides = agents.map(() => -1 / (agents.length - members.length));
  for (const i of members) sides[i] = 1 / members.length;
  const meansIn = (index: number): Slot[] => agents.map(({ slots }) => slots.means[index]);
  const gap = kernels.combine(SCRATCH[0], meansIn(view), sides);
  if (view === LASTING) return gap;
  // A change that brings the members closer to the rest than their habits are is no push.
  const habits = meansIn(LASTING).concat(meansIn(GRADUAL));
  const before = kernels.combine(SCRATCH[1], habits, sides.concat(sides.map((side) => -side)));
  return kernels.combine(SCRATCH[1], SCRATCH, [1, 1]) < before ? 0 : gap;
}

/** Sets the agents' scores in a view, and returns its bloc of more than f, if that is notable. */
function searchView(
  context: BlocContext,
  state: ViewState,
  { view, margin, allowance }: (typeof VIEWS)[number],
): Bloc | null {
  const { kernels, memory, agents } = context;
  const { splits, own } = search(context, view);
  const factor = noiseShare(chanceCosine(memory)) + margin;
  const noise = agents.map((agent) => factor * noiseOf(agent, view));
  for (const agent of agents) agent.doubts[view] = agent.likenesses[view] = 0;
  state.score = 0;
  state.isWatched = false;
  let bloc: Bloc | null = null;
  for (const split of splits) {
    const members = split?.members.map((i) => agents[i]);
    if (!split || !members || context.isExcused(members)) continue;
    const scores = scoresOf(split, own, noise);
    const isLarge = members.length > context.f;
    const less = allowance + (isLarge ? 0 : SMALL_BLOC_ALLOWANCE / members.length);
    if (largest(scores) - less > NOTABLE) {
      const gap = measureGap(context, view, split.members);
      if (!(gap > 0)) continue;
      state.isWatched ||= !members.every(context.isCaught);
      if (isLarge) {
        kernels.combine(DIRECTIONS[view], [SCRATCH[0]], [1 / gap]);
        state.score = largest(scores);
        const inside = new Set(members);
        bloc = { view, members, scores, gap, rest: agents.filter((agent) => !inside.has(agent)) };
      }
    }
    members.forEach(({ doubts, likenesses }, at) => {
      doubts[view] = Math.max(doubts[view], scores[at] - less);
      likenesses[view] = Math.max(likenesses[view], isLarge ? scores[at] : scores[at] / 2);
    });
  }
  return bloc;
}

/** Agents who stay far closer to another, round by round, than most do to anybody, have not made plans of their own. */
function markCopies({ memory, agents }: BlocContext): void {
  const nearest = agents.map(() => Infinity);
  for (let i = 1; i < agents.length; i++) {
    for (let j = 0; j < i; j++) {
      const apart = recentSquaredDistance(memory, agents[i], agents[j]);
      if (apart < nearest[i]) nearest[i] = apart;
      if (apart < nearest[j]) nearest[j] = apart;
    }
  }
  const limit = quantile(sorted(nearest), 2 / 3) / 2;
  agents.forEach((agent, i) => {
    if (nearest[i] < limit) agent.likeness = Math.max(agent.likeness, DOUBTFUL);
  });
}

export function createViews(): ViewState[] {
  return VIEWS.map(() => ({ score: 0, isWatched: false }));
}

/** Updates the agents' doubts and likenesses, and returns the notable blocs of more than f that this round's searches found. */
export function findBlocs(states: ViewState[], context: BlocContext): Bloc[] {
  const { agents, age } = context;
  const blocs: Bloc[] = [];
  if (agents.length < FEWEST_AGENTS) return blocs;
  // A newcomer has no habit to differ from, so only the lasting view can show its push.
  const hasNewcomer = agents.some(({ rounds }) => rounds <= FAST_ROUNDS);
  for (const spec of VIEWS) {
    const state = states[spec.view];
    const isDue = age % spec.period === spec.phase || (spec.view === LASTING && hasNewcomer);
    const bloc = (state.isWatched || isDue) && searchView(context, state, spec);
    if (bloc) blocs.push(bloc);
  }
  for (const agent of agents) {
    agent.doubt = Math.max(DOUBT_KEPT * agent.doubt, largest(agent.doubts));
    agent.doubtedSince = agent.doubt > DOUBTFUL ? (agent.doubtedSince ?? agent.lastRound) : null;
    const now = largest(agent.likenesses);
    agent.usualLikeness += (now - agent.usualLikeness) / SLOW_ROUNDS;
    // A faint bloc is found in only some rounds.
    agent.likeness = Math.max(now, 2 * agent.usualLikeness);
  }
  if (agents.every(isPaired)) markCopies(context);
  return blocs;
}
