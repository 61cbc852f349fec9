// Each agent's running means, and what single rounds added to the inner products between them. Leaving those terms out
// makes a U-statistic (Chen and Qin), which no correlation within a round can bias.

import { GRAM_SIZE, type Rates } from '../kernels/guard-kernels.js';
import { mapped } from '../system/mapped.js';
import type { Cloud } from './cloud.js';
import { type Agent, type Cohort, isPaired, SCRATCH, SLOW_ROUNDS } from './cohort.js';
import { variance } from './statistics.js';

/** The span of the habit. Both means are plain ones for an agent's first `SLOW_ROUNDS`. */
const HABIT_ROUNDS = 512;
/** A proposal is remembered as at most this many radii from its sender's habit. */
export const REACH = 1.5;
/** Squared offsets below this, in radii, are rounding. */
export const NEGLIGIBLE = 1e-9;

/** What is compared between agents: this round's residual from the slow mean, the slow mean less the habit, or the slow mean. */
export type View = 'residual' | 'change' | 'level';

/** What `sameRound` holds for each other agent: the terms in three products of means, and the habitual product of residuals. */
const [SLOW_SLOW, HABIT_HABIT, SLOW_HABIT, USUAL, TERMS] = [0, 1, 2, 3, 4];

const placeOf = (agent: Agent): number => (isPaired(agent) ? TERMS * agent.index : 0);

/** The part of a product in a view that is no news: what single rounds made, or for residuals what is habitual. */
export function backgroundOf(a: Agent, b: Agent, view: View): number {
  const terms = a.sameRound;
  const at = placeOf(b);
  if (view !== 'change') return terms[at + (view === 'level' ? SLOW_SLOW : USUAL)];
  return (
    terms[at + SLOW_SLOW] + terms[at + HABIT_HABIT] - terms[at + SLOW_HABIT] - b.sameRound[placeOf(a) + SLOW_HABIT]
  );
}

function ratesOf({ rounds, isTrusted, lastRound }: Agent, round: number): Rates {
  if (lastRound < round) return { slow: 0, habit: 0 };
  if (rounds <= SLOW_ROUNDS) return { slow: 1 / rounds, habit: 1 / rounds };
  return { slow: 1 / SLOW_ROUNDS, habit: isTrusted ? 1 / HABIT_ROUNDS : 0 };
}

/** A first round has rates of one, which wipes whatever an earlier holder of the index left. */
function addTerms(terms: number[], at: number, a: Rates, b: Rates, product: number): void {
  while (terms.length < at + TERMS) terms.push(0);
  terms[at + SLOW_SLOW] = (1 - a.slow) * (1 - b.slow) * terms[at + SLOW_SLOW] + a.slow * b.slow * product;
  terms[at + HABIT_HABIT] = (1 - a.habit) * (1 - b.habit) * terms[at + HABIT_HABIT] + a.habit * b.habit * product;
  terms[at + SLOW_HABIT] = (1 - a.slow) * (1 - b.habit) * terms[at + SLOW_HABIT] + a.slow * b.habit * product;
  if (a.habit * b.habit > 0) terms[at + USUAL] += Math.max(a.habit, b.habit) * (product - terms[at + USUAL]);
}

interface Remembered {
  /** The length of each agent's step from its previous deviation. */
  steps: number[];
  /** Of the paired agents' residuals. */
  gram: Float64Array;
  /** The variance of the cosine between a residual and another agent's earlier deviation, among the trusted; or NaN. */
  chance: number;
}

/** Turns the round's deviations into radii and adds them to the means. */
export function remember(cohort: Cohort, { kernels, proposals, round, age, radius }: Cloud): Remembered {
  const trusted = proposals.filter(({ agent }) => agent.isTrusted);
  const prober = (trusted[age % trusted.length] ?? proposals[0]).agent;
  const update = { scale: 1 / radius, reach: REACH, residual: SCRATCH[0], probe: prober.slots.previous };
  const probeSquares = kernels.dot(update.probe, update.probe);
  const paired: Agent[] = [];
  const cosines: number[] = [];
  const steps = mapped(proposals, ({ agent }) => {
    const rates = ratesOf(agent, round);
    const { step, squares, probed } = kernels.remember(agent.slots, rates, update);
    if (isPaired(agent)) kernels.stage(paired.push(agent) - 1, update.residual, squares);
    else addTerms(agent.sameRound, 0, rates, rates, squares);
    if (agent.isTrusted && agent !== prober && Math.min(squares, probeSquares) > NEGLIGIBLE)
      cosines.push(probed / Math.sqrt(squares * probeSquares));
    return step;
  });

  const count = paired.length;
  const gram = kernels.gram(count);
  for (const agent of cohort.values()) if (agent.lastRound < round && isPaired(agent)) paired.push(agent);
  const rates = mapped(paired, (agent) => ratesOf(agent, round));
  for (let i = 0; i < paired.length; i++) {
    for (let j = 0; j < (i < count ? paired.length : count); j++) {
      const product = i < count && j < count ? gram[i * GRAM_SIZE + j] : 0;
      addTerms(paired[i].sameRound, placeOf(paired[j]), rates[i], rates[j], product);
    }
  }
  return { steps, gram, chance: cosines.length > 1 ? variance(cosines) : Number.NaN };
}
