// The most bloc-like minorities in each view of the agents, and how much doubt they cast on their members.

import { GRAM_SIZE } from '../kernels/guard-kernels.js';
import { mapped } from '../system/mapped.js';
import { sum, sumOf } from '../system/sum.js';
import { type Split, searchMeans, searchPairwise } from './bloc-search.js';
import { type Cloud, ROUNDS_PER_FIT } from './cloud.js';
import { type Agent, isPaired, SCRATCH, slotsOf } from './cohort.js';
import { backgroundOf, NEGLIGIBLE, type View } from './means.js';
import { largest, mean } from './statistics.js';
import type { Group, Track } from './tracks.js';

/** A member's squared offsets from the rest's mean, as shares of `size`. */
interface Score {
  /** What it has in common with the other members: a cosine that also needs size, near 1 for a large shared push. */
  shared: number;
  /** Its own, which nobody else can raise, and that of a typical non-member. */
  apart: number;
  restApart: number;
  /** The largest of its own, the members' and the rest's, plus noise. */
  size: number;
}

/** A notable bloc of more than f agents. */
export type Bloc = Required<Group> & { scores: Score[] };

type MeansView = Exclude<View, 'residual'>;

/** A view of the means. It is searched in every round while it is watched, since something is building up in it. */
export type ViewTrack = Track & { isWatched: boolean };

interface BlocContext {
  cloud: Cloud;
  f: number;
  /** The cosine that chance gives two deviations. */
  chance: number;
  isExcused(agents: string[]): boolean;
  /** The agents who are already known to take turns. */
  caught: Set<string>;
}

/** The score from which a bloc is in doubt. */
export const DOUBTFUL = 0.35;
/** From this score on a bloc's direction is followed, and its view is watched. */
const NOTABLE = 0.2;
/** An agent's noise counts in a score's size at this many chance cosines, and a little even in very many dimensions. */
const [NOISE_COSINES, LEAST_NOISE] = [8, 0.02];
/** Honest agents have lasting likenesses, such as a common base model, so a level has to show this much more. */
const LEVEL_ALLOWANCE = 0.35;
/** Taken off the scores of f or fewer agents, divided by their number: small blocs arise more easily by chance. */
const SMALL_BLOC_ALLOWANCE = 0.6;
/** Doubt fades slowly, or a bloc could push in bursts, or change its direction, as soon as its weight is back. */
const DOUBT_KEPT = 0.995;

/** `squares` holds the agents' squared lengths. */
function scoresOf(
  { members, toBloc, toAll }: Split,
  squares: number[],
  backgrounds: number[],
  chance: number,
): Score[] {
  const k = members.length;
  const r = squares.length - k;
  const excess = (i: number): number => squares[i] - backgrounds[i];
  const toRest = mapped(members, (i, at) => (toAll[i] - toBloc[at]) / r);
  const across = sum(toRest);
  const withinRest = (sum(toAll) - sum(toBloc) - 2 * r * across) / (r * (r - 1));
  const apart = mapped(members, (i, at) => excess(i) - 2 * toRest[at] + withinRest);
  const restApart = (sum(squares) - sum(backgrounds) - sumOf(members, excess)) / r - withinRest;
  const typical = Math.max(0, restApart, mean(apart));
  const usualNoise = Math.max(0, mean(backgrounds));
  return mapped(members, (i, at) => {
    const shared = (toBloc[at] - across + toRest[at]) / (k - 1) - toRest[at] + withinRest;
    const noise = (NOISE_COSINES * chance + LEAST_NOISE) * Math.max(backgrounds[i], usualNoise);
    const size = Math.max(apart[at], typical) + noise + NEGLIGIBLE;
    return { shared: shared / size, apart: apart[at] / size, restApart: restApart / size, size };
  });
}

/** The blocs that are not excused, with their members' scores and what is taken off those for doubt. */
function scored(
  { chance, f, isExcused }: BlocContext,
  view: View,
  agents: Agent[],
  splits: Split[],
  squares: number[],
) {
  const backgrounds = splits.length > 0 ? mapped(agents, (agent) => backgroundOf(agent, agent, view)) : [];
  const blocs = mapped(splits, (split) => {
    const indices = split.members;
    const allowance =
      (view === 'level' ? LEVEL_ALLOWANCE : 0) + (indices.length > f ? 0 : SMALL_BLOC_ALLOWANCE / indices.length);
    return { indices, scores: scoresOf(split, squares, backgrounds, chance), allowance };
  });
  return blocs.filter(({ indices }) => !isExcused(mapped(indices, (i) => agents[i].name)));
}

/**
 * Sets the proposals' doubts. Residuals that agree far more than they habitually do show a push in its first round, and
 * one that never keeps its direction. Honest agents often agree for a round, so this raises no alarm.
 */
export function doubtResiduals(context: BlocContext, gram: Float64Array): void {
  const { proposals } = context.cloud;
  const agents = mapped(proposals, ({ agent }) => agent);
  if (!agents.every(isPaired)) return;
  const squares = mapped(agents, (_, i) => gram[i * GRAM_SIZE + i]);
  const least = NOTABLE * NOISE_COSINES * context.chance * mean(squares);
  const splits = searchPairwise(gram, agents, 'residual', context.f, least);
  for (const { indices, scores, allowance } of scored(context, 'residual', agents, splits, squares)) {
    const opponents = agents.filter(({ doubt }, i) => doubt <= DOUBTFUL && !indices.includes(i));
    if (opponents.length <= indices.length) continue;
    scores.forEach(({ shared, apart, restApart }, at) => {
      // Beside a majority that crowds around one proposal, all others seem to share an offset, but they are looser.
      const looseness = Math.max(0, apart - shared - restApart);
      proposals[indices[at]].doubt = Math.max(proposals[indices[at]].doubt, shared - looseness - allowance);
    });
  }
}

/** Leaves the members' mean less the rest's in `SCRATCH[0]`, and returns its length; zero if it is no push. */
function measureGap({ kernels, agents }: Cloud, view: MeansView, members: number[]): number {
  const sides = mapped(agents, () => -1 / (agents.length - members.length));
  for (const i of members) sides[i] = 1 / members.length;
  const gap = kernels.combine(SCRATCH[0], slotsOf(agents, view), sides);
  if (view === 'level') return gap;
  // A change that brings the members closer to the rest than their habits are is no push.
  const now = kernels.combine(SCRATCH[1], slotsOf(agents, 'level'), sides);
  return now < kernels.combine(SCRATCH[1], SCRATCH, [-1, 1]) ? 0 : gap;
}

/** Raises the doubts of a view's blocs, and returns the one of more than f, if it is notable. */
function searchView(context: BlocContext, view: MeansView, track: ViewTrack): Bloc | undefined {
  const { cloud, f, caught } = context;
  const { kernels, agents } = cloud;
  const squares = mapped(slotsOf(agents, view), (slot) => kernels.dot(slot, slot));
  const splits = searchMeans(kernels, agents, view, squares, f);
  let bloc: Bloc | undefined;
  track.strength = 0;
  track.isWatched = false;
  for (const { indices, scores, allowance } of scored(context, view, agents, splits, squares)) {
    const members = mapped(indices, (i) => agents[i]);
    const highest = largest(mapped(scores, ({ shared }) => shared));
    const gap = highest - allowance > NOTABLE ? measureGap(cloud, view, indices) : undefined;
    if (gap === 0) continue;
    members.forEach((agent, at) => {
      agent.doubt = Math.max(agent.doubt, scores[at].shared - allowance);
      agent.likeness = Math.max(agent.likeness, scores[at].shared / (members.length > f ? 1 : 2));
    });
    if (gap) track.isWatched ||= !members.every(({ name }) => caught.has(name));
    if (!gap || members.length <= f) continue;
    kernels.combine(track.slot, [SCRATCH[0]], [1 / gap]);
    track.strength = highest;
    const inside = new Set(members);
    const noise = gap - sumOf(scores, ({ shared, size }) => shared * size) / scores.length / gap;
    bloc = { track, members, rest: agents.filter((agent) => !inside.has(agent)), scores, fit: { gap, noise } };
  }
  return bloc;
}

/** Renews the agents' doubts and likenesses from the views of their means. */
export function findBlocs([change, level]: ViewTrack[], context: BlocContext): { change?: Bloc; level?: Bloc } {
  const { agents, age } = context.cloud;
  for (const agent of agents) {
    agent.doubt *= DOUBT_KEPT;
    agent.likeness *= DOUBT_KEPT;
  }
  const isChangeDue = change.isWatched || age % (ROUNDS_PER_FIT / 2) === 1;
  // A newcomer has no habit to differ from, so only its level can show a push.
  const isLevelDue =
    level.isWatched || age % ROUNDS_PER_FIT === 3 || agents.some(({ rounds }) => rounds <= ROUNDS_PER_FIT);
  return {
    change: isChangeDue ? searchView(context, 'change', change) : undefined,
    level: isLevelDue ? searchView(context, 'level', level) : undefined,
  };
}
