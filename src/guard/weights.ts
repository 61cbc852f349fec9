// Protection. A doubtful proposal loses weight long before any alarm, which accuses nobody and costs an honest run little.
import { mapped } from '../system/mapped.js';
import { sum } from '../system/sum.js';
import { DOUBTFUL } from './blocs.js';
import { type Cloud, OUTLIER_SURPRISE, type Proposal } from './cloud.js';
import { SLOW_ROUNDS } from './cohort.js';
import { largest, median, quantile, sorted } from './statistics.js';
import type { Round } from './types.js';

/** The score at which a bloc's members have no weight left. */
const CERTAIN = 0.55;
/** The surprise from which a proposal loses weight. An outlier has none. */
const SURPRISING = 1.5;
/** A proposal's pull stops growing at this many radii, or at this many squared of median distances if that is less. */
const LONGEST_PULL = 3;
/** Among agents who are always there, a newcomer's weight grows over this many rounds, or a new name would wipe a record. */
const ROUNDS_TO_TRUST = 8;
/**
 * An agent that loses this much more of its weight to single rounds than most do begins to lose it in all. Otherwise it
 * could cancel a push in its means with proposals that do not count.
 */
const LAPSES = 0.08;
/** Trust that counts as full. */
const FULL_TRUST = 0.9;
/** Likenesses this close differ by rounding. */
const ALIKE = 1e-3;
/** In medians. Sums of sizes keep their digits below it. */
const LARGEST_SIZE = 1e6;

/** One up to `from`, and zero from `to` on. */
function fade(value: number, from: number, to: number): number {
  return Math.min(1, Math.max(0, (to - value) / (to - from)));
}

/** Agents report their own sizes, so the largest are cut to where no f of them hold more than half of the total. */
function truncated(sizes: number[], f: number): number[] {
  const descending = Array.from(sorted(sizes)).reverse();
  const top = Math.min(f, (sizes.length - 1) >> 1);
  // With the first `cut` sizes at the cap, the top's excess over the rest is capped × cap + excess.
  let excess = sum(descending.slice(0, top)) - sum(descending.slice(top));
  if (excess <= 0) return sizes;
  for (let cut = 0, capped = 0; cut < 2 * top - 1; cut++) {
    const sign = cut < top ? 1 : -1;
    capped += sign;
    excess -= sign * descending[cut];
    const cap = -excess / capped;
    if (cap >= descending[cut + 1]) return mapped(sizes, (size) => Math.min(size, cap));
  }
  return mapped(sizes, () => 1);
}

/** A size that is missing, or no positive number, counts as the median of the others. */
function sizesOf(proposals: Proposal[], sampleSizes: Record<string, number>, f: number): number[] {
  const isSize = (size: number): boolean => Number.isFinite(size) && size > 0;
  const given = mapped(proposals, ({ agent }) => sampleSizes[agent.name]);
  const usual = given.some(isSize) ? median(given.filter(isSize)) : 1;
  return truncated(
    mapped(given, (size) => (isSize(size) ? Math.max(1 / LARGEST_SIZE, Math.min(size / usual, LARGEST_SIZE)) : 1)),
    f,
  );
}

/** Returns the share of its weight that this round alone leaves a proposal, and adds the loss to its sender's record. */
function noteCredit({ agent, doubt, surprise }: Proposal): number {
  const credit = fade(doubt, DOUBTFUL, CERTAIN) * fade(surprise, SURPRISING, OUTLIER_SURPRISE);
  agent.lapses += (1 - credit - agent.lapses) / SLOW_ROUNDS;
  if (doubt > DOUBTFUL) agent.likeness = Math.max(agent.likeness, doubt / 2);
  return credit;
}

/** How far each proposal is trusted, from 0 to 1. */
export function trustsOf(usable: Proposal[], cloud: Cloud): number[] {
  const reach = LONGEST_PULL * Math.min(1, LONGEST_PULL * cloud.medianDistance);
  const pullOf = ({ distance }: Proposal): number => (distance > reach ? reach / distance : 1);
  const record = Math.min(
    ROUNDS_TO_TRUST,
    quantile(sorted(mapped(usable, ({ agent }) => agent.roundsInARow - 1)), 1 / 2),
  );
  const credits = mapped(usable, noteCredit);
  const usualLapses = median(mapped(usable, ({ agent }) => agent.lapses));
  const trusts = mapped(usable, (proposal, i) => {
    const { agent } = proposal;
    const standing = fade(agent.doubt, DOUBTFUL, CERTAIN) * fade(agent.lapses - usualLapses, LAPSES, 2 * LAPSES);
    agent.isTrusted = standing >= FULL_TRUST;
    const seniority = agent.rounds > record ? 1 : (agent.rounds - 1) / record;
    return pullOf(proposal) * seniority * standing * credits[i];
  });
  // Doubt of a minority must not hand the round to a smaller one, so where most are in doubt, nobody is.
  if (3 * trusts.filter((trust) => trust > 0).length > usable.length) return trusts;
  return mapped(usable, (proposal) => pullOf(proposal) || Number.MIN_VALUE);
}

/** They sum to one. */
export function weightsOf(
  usable: Proposal[],
  trusts: number[],
  sampleSizes: Round['sampleSizes'],
  f: number,
): number[] {
  const largestTrust = largest(trusts);
  const sizes = sampleSizes && sizesOf(usable, sampleSizes, f);
  const weights = mapped(trusts, (trust, i) => (trust / largestTrust) * (sizes?.[i] ?? 1));
  const total = sum(weights);
  return mapped(weights, (weight) => weight / total);
}

/** The proposals from which one may be selected: of those that are well trusted, the less bloc-like half. */
export function selectable(usable: Proposal[], trusts: number[]): Proposal[] {
  const least = FULL_TRUST * largest(trusts);
  const candidates = usable.filter((_, i) => trusts[i] >= least);
  const limit = quantile(sorted(mapped(candidates, ({ agent }) => agent.likeness)), 1 / 2);
  return candidates.filter(({ agent }) => agent.likeness <= limit + ALIKE);
}
