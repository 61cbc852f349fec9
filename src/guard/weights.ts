// Protection. A doubtful proposal loses weight long before any alarm, which accuses nobody and costs an honest run little.
import { DOUBTFUL } from './blocs.js';
import { type Cloud, OUTLIER_SURPRISE, type Proposal } from './cloud.js';
import { largest, median, quantile, sorted, sum } from './statistics.js';

/** The score at which a bloc's members have no weight left. */
const CERTAIN = 0.55;
/** The surprise from which a proposal loses weight. An outlier has none. */
const SURPRISING = 1.5;
/** A proposal's pull stops growing at this many radii, or at this many squared of median distances if that is less. */
const LONGEST_PULL = 3;
/** Among agents who are always there, a newcomer's weight grows over this many rounds, or a new name would wipe a record. */
const ROUNDS_TO_TRUST = 8;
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
    if (cap >= descending[cut + 1]) return sizes.map((size) => Math.min(size, cap));
  }
  return sizes.map(() => 1);
}

/** A size that is missing, or no positive number, counts as the median of the others. */
function sizesOf(proposals: Proposal[], sampleSizes: Record<string, number>, f: number): number[] {
  const isSize = (size: number): boolean => Number.isFinite(size) && size > 0;
  const given = proposals.map(({ agent }) => sampleSizes[agent.name]);
  const usual = given.some(isSize) ? median(given.filter(isSize)) : 1;
  return truncated(
    given.map((size) => (isSize(size) ? Math.min(size / usual, LARGEST_SIZE) : 1)),
    f,
  );
}

/** The weights of the proposals that the guard may use, which sum to one. */
export function weigh(
  usable: Proposal[],
  cloud: Cloud,
  sampleSizes: Record<string, number> | undefined,
  f: number,
): number[] {
  const reach = LONGEST_PULL * Math.min(1, LONGEST_PULL * cloud.medianDistance);
  const record = Math.min(ROUNDS_TO_TRUST, quantile(sorted(usable.map(({ agent }) => agent.roundsInARow - 1)), 1 / 2));
  const sizes = sampleSizes && sizesOf(usable, sampleSizes, f);
  const pulls = usable.map(({ distance }, i) => (distance > reach ? reach / distance : 1) * (sizes?.[i] ?? 1));
  const trusts = usable.map(({ agent, surprise }, i) => {
    const seniority = agent.rounds > record ? 1 : (agent.rounds - 1) / record;
    return (
      pulls[i] *
      seniority *
      fade(largest(agent.doubts), DOUBTFUL, CERTAIN) *
      fade(surprise, SURPRISING, OUTLIER_SURPRISE)
    );
  });
  // Where everybody is in doubt, nobody is.
  const weights = [trusts, pulls].find((values) => sum(values) > 0) ?? usable.map(() => 1);
  const total = sum(weights);
  return weights.map((weight) => weight / total);
}

/** The proposals from which one may be selected: of those with a fair weight, the less bloc-like half. */
export function trusted(usable: Proposal[], weights: number[]): Proposal[] {
  const candidates = usable.filter((_, i) => weights[i] > 0);
  const scores = candidates.map(({ agent }) => agent.likeness);
  const limit = quantile(sorted(scores), 1 / 2);
  return candidates.filter((_, i) => scores[i] <= limit);
}
