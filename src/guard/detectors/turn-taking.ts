// A likelihood-ratio test of a variance ratio. Agents who take turns each vary along their direction, while their sum
// stays steady: r = Var(sum) / sum of Var is near 0, against 1 for independent agents.
import { sum } from '../../system/sum.js';
import { changePoint, mean, median, variance } from '../statistics.js';
import type { History } from '../tracks.js';

interface Turns {
  /** A log-likelihood ratio. */
  evidence: number;
  /** For each agent that takes turns: its place in the history, and the offset above which it is pushing. */
  takers: { index: number; border: number }[];
  /** Their mean offset. */
  level: number;
  /** The rounds that show it, and those in which somebody stopped or started. */
  rounds: number;
  handovers: number;
}

/** One agent's offsets, round by round. */
type Series = number[];

/** The agents and the rounds were chosen by looking, and real noise is not normal, so the ratio counts for less. */
const DISCOUNT = 0.85;
/** Agents who switch on and off by themselves, and do so every round, cancel in about one round of this many. */
const ROUNDS_PER_COINCIDENCE = 3;
/** From this many rounds on, each doubling halves the odds, since the test is repeated after every round. */
const FREE_ROUNDS = 4;
/** In standard deviations of noise. */
const CLEAR_PUSH = 5;

const sumsOf = (all: Series[]): Series => all[0].map((_, t) => all.reduce((total, own) => total + own[t], 0));

/** Halfway between the series' means above and below its mean, or sooner where that is clearly off its lowest value. */
function borderOf(series: Series, noise: number): number {
  const usual = mean(series);
  const halfway = (mean(series.filter((value) => value > usual)) + mean(series.filter((value) => value <= usual))) / 2;
  return Math.min(halfway, Math.max(Math.min(...series) + CLEAR_PUSH * Math.sqrt(noise), halfway / 2));
}

/**
 * The series that vary by more than noise and about as much as the others, on the side of the push and more than once,
 * and without which the others' sum would vary more.
 */
function turnTakers(all: Series[], noise: number): number[] {
  const variances = all.map(variance);
  const least = Math.max(2 * noise, median(variances) / 10);
  const moving = [...all.keys()].filter((i) => {
    if (!(variances[i] > least && mean(all[i]) > Math.sqrt(variances[i]) / 4)) return false;
    const border = borderOf(all[i], noise);
    return all[i].filter((value) => value > border).length > 1;
  });
  if (moving.length === 0) return moving;
  const sums = sumsOf(moving.map((i) => all[i]));
  const together = variance(sums);
  return moving.filter((i) => variance(sums.map((total, t) => total - all[i][t])) > together + variances[i] / 4);
}

/** For normal series, (r − 1 − ln r) / 2 for each step. A sum that is steadier than `noise` allows is luck. */
function normalEvidence(all: Series[], noise: number): number {
  const ratio = Math.max(variance(sumsOf(all)), all.length * noise) / sum(all.map(variance));
  return ratio < 1 ? (DISCOUNT * (all[0].length - 1) * (ratio - 1 - Math.log(ratio))) / 2 : 0;
}

function turnsOf(reading: Series[], indices: number[], noise: number): Turns {
  const all = indices.map((i) => reading[i]);
  const borders = all.map((own) => borderOf(own, noise));
  // Read as on or off, a push whose size changes from round to round still cancels.
  const size = 2 * Math.sqrt(mean(all.map(variance)));
  const switched = all.map((own, i) => own.map((value) => (value > borders[i] ? size : 0)));
  const restingNoise = mean(all.map((own, i) => variance(own.filter((value) => value <= borders[i])) || 0));
  const normal = Math.max(normalEvidence(all, noise), normalEvidence(switched, Math.max(noise, restingNoise)));
  // However exactly they cancel, the evidence is no more than the handovers give as coincidences.
  const steps = all[0].length - 1;
  const handovers = all[0].filter((_, t) => t > 0 && switched.some((own) => own[t] !== own[t - 1])).length;
  const coincidences = handovers * Math.log((ROUNDS_PER_COINCIDENCE * steps) / handovers);
  const evidence = Math.min(normal, coincidences) - Math.log(Math.max(1, steps / FREE_ROUNDS));
  const takers = indices.map((index, i) => ({ index, border: borders[i] }));
  return { evidence, takers, level: mean(all.map(mean)), rounds: steps + 1, handovers };
}

/** An absence can be read as chance, which leaves the round out, or as a rest. */
function readingsOfAbsence(all: Series[]): Series[][] {
  const isWhole = all[0].map((_, t) => all.every((own) => !Number.isNaN(own[t])));
  if (!isWhole.includes(false)) return [all];
  return [all.map((own) => own.filter((_, t) => isWhole[t])), all.map((own) => own.map((value) => value || 0))];
}

/** The best case that at least `fewest` of a group have taken turns since its onset. */
export function testTurns(history: History, fewest: number): Turns | undefined {
  const onset = changePoint(history.totals);
  let best: Turns | undefined;
  // The first round may hold only part of the push.
  for (const start of [onset, onset + 1]) {
    for (const reading of readingsOfAbsence(history.offsets.map((own) => own.slice(start)))) {
      const indices = turnTakers(reading, history.noise);
      const turns = indices.length < fewest ? undefined : turnsOf(reading, indices, history.noise);
      if (turns && turns.evidence > (best?.evidence ?? 0)) best = turns;
    }
  }
  return best;
}
