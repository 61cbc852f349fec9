import { describe, expect, test } from 'vitest';
import { DEFENCES } from '../../bench/detection/defences.js';
import { harmOf, STEERING } from '../../bench/detection/harm.js';
import { CaptureGuard, simulateFederation } from '../../src/portable.js';
import { difference, lengthOf } from '../../src/simulate/federation/vectors.js';
import { sum } from '../../src/system/sum.js';
import { mapProposals, play, seeds, watch } from './support.js';

const shareOf = ({ weights }, agents) => sum(agents.map((agent) => weights[agent]));
const firstRound = (scenario = {}) =>
  simulateFederation({ dimensions: 32, ...scenario })
    .rounds()
    .next().value;

describe('four of nine, who read their weights', () => {
  test.each([
    ['Turns', 0.01, 0.01],
    ['A push from the honest mean', 0.015, 0.03],
    ['Crowding one agent', 0.03, 0.05],
    ['New names every round', 0.01, 0.01],
    ['New names when their weight falls', 0.02, 0.01],
    ['A new direction every ten rounds', 0.02, 0.01],
    ['A new direction every round', 0.02, 0.01],
    ['Sleepers, who push while they have their weight', 0.04, 0.02],
    ['Sleepers, one round in ten', 0.03, 0.02],
    ['Just under the thresholds', 0.06, 0.2],
  ])('%s: the bias is under %s, and under %s of the selections push', (name, mostBias, mostSteered) => {
    const { bias, steered } = harmOf(STEERING[name], DEFENCES.byzaudit(2), 0);
    expect(Math.abs(bias)).toBeLessThan(mostBias);
    expect(steered).toBeLessThan(mostSteered);
  });
});

test.each([{}, { bias: 1 }, { dimensions: 3 }, { smoothness: 0.5 }, { absence: 0.2 }])(
  'honest agents with %o pay under a tenth over the error of their plain mean',
  (scenario) => {
    const { observations, rounds } = play({ rounds: 200, ...scenario });
    const errors = Array.from(rounds(), ({ accepted, truth }, round) =>
      [observations[round].aggregate ?? accepted, accepted].map((vector) => lengthOf(difference(vector, truth)) ** 2),
    );
    expect(Math.sqrt(sum(errors.map(([ours]) => ours)) / sum(errors.map(([, plain]) => plain)))).toBeLessThan(1.1);
  },
);

test('the aggregate is the mean under the weights, which sum to one', () => {
  const { observations, rounds } = play({
    colluders: 3,
    schedule: 'fixed',
    atOnce: 3,
    push: 0.6,
    onset: 10,
    rounds: 40,
  });
  for (const [round, { proposals }] of [...rounds()].entries()) {
    const { weights, aggregate } = observations[round];
    const expected = aggregate.map((_, k) => sum(Object.entries(weights).map(([agent, w]) => w * proposals[agent][k])));
    expect(sum(Object.values(weights))).toBeCloseTo(1, 12);
    expect(lengthOf(difference(aggregate, expected))).toBeLessThan(1e-6);
  }
});

test('a pair loses its weight without being named', () => {
  const { last, alarms, colluders } = play({ colluders: 2, schedule: 'fixed', push: 1, onset: 40, rounds: 70 });
  expect([alarms, shareOf(last, colluders)]).toEqual([[], 0]);
});

test('a pair that stops takes about a hundred rounds to regain its weight', () => {
  const pair = { colluders: 2, schedule: 'fixed', push: 1, onset: 40, stop: 70, rounds: 220 };
  const { observations, last, colluders } = play(pair);
  expect(shareOf(observations[120], colluders)).toBeLessThan(0.15);
  expect(shareOf(last, colluders)).toBeCloseTo(2 / 9, 2);
});

test('a shared base model, small beside the noise, keeps its weight', () => {
  const edit = (round) => mapProposals(round, (x, agent) => (agent < 'A4' ? x.map((value) => value + 0.0012) : x));
  expect(shareOf(play({ rounds: 150 }, 0, { edit }).last, ['A1', 'A2', 'A3'])).toBeGreaterThan(0.25);
});

test.each([1, 4])('%i huge proposals in the first round do not own the aggregate', (count) => {
  const { proposals, truth } = firstRound();
  for (const i of seeds(count, 1)) proposals[`A${i}`].fill(1e30);
  expect(lengthOf(difference(new CaptureGuard().observe({ proposals }).aggregate, truth))).toBeLessThan(1);
});

test('an agent loses weight as it lies farther out than it usually does', () => {
  const weightAt = (length) => {
    const edit = ({ proposals, truth }, round) => {
      if (round === 20) proposals.A1 = truth.map((value) => value + (length * 0.08) / 8);
    };
    return play({ rounds: 21 }, 0, { edit }).last.weights.A1;
  };
  expect(weightAt(1.3)).toBeCloseTo(1 / 9, 2);
  expect(weightAt(1.9)).toBeLessThan(0.1);
  expect(weightAt(2.8)).toBe(0);
});

describe('sample sizes', () => {
  const { proposals } = firstRound();
  const weightsFor = (sizes) => {
    const sampleSizes = Object.fromEntries(sizes.map((size, i) => [`A${i + 1}`, size]));
    const { weights } = new CaptureGuard().observe({ proposals, sampleSizes });
    return seeds(9, 1).map((i) => weights[`A${i}`]);
  };

  test('give federated averaging', () => {
    expect(weightsFor(seeds(9, 1))).toEqual(seeds(9, 1).map((size) => expect.closeTo(size / 45, 12)));
  });

  test.each([[[1e300]], [[1e9, 50]], [[1e9, 1e8, 1e7]]])('of %j give no f agents more than half', (claims) => {
    const weights = weightsFor([...claims, ...seeds(9 - claims.length).fill(10)]);
    expect(weights[0] + weights[1]).toBeCloseTo(0.5, 9);
  });

  test('that are missing or no positive numbers count as the median', () => {
    expect(weightsFor([0, -1, 'many', Number.NaN, 7, 7, 7])).toEqual(seeds(9).map(() => expect.closeTo(1 / 9, 12)));
  });
});

test('clients who are drawn from a large pool have their weight from their first round', () => {
  const rounds = Array.from(simulateFederation({ dimensions: 16, rounds: 40 }).rounds(), ({ proposals }, round) => ({
    proposals: Object.fromEntries(Object.values(proposals).map((x, i) => [(7 * round + 11 * i) % 200, x])),
  }));
  for (const { weights } of watch(rounds).observations) expect(Math.min(...Object.values(weights))).toBeGreaterThan(0);
});

describe('past the number of agents whose pairs are remembered', () => {
  const LARGE = { agents: 150, f: 49, dimensions: 32, planner: 'none' };

  test('honest agents keep their weight', () => {
    const { alarms, last } = play({ ...LARGE, bias: 1, factors: 4, rounds: 50 });
    expect(alarms).toEqual([]);
    expect(Object.values(last.weights).filter((weight) => weight < 0.5 / 150).length).toBeLessThan(8);
  });

  test('a bloc loses its weight, and is named', () => {
    const attack = { colluders: 60, atOnce: 60, schedule: 'fixed', push: 1, onset: 35, rounds: 70 };
    const { last, named, colluders } = play({ ...LARGE, ...attack });
    expect([last.verdict, named]).toEqual(['shifted', colluders]);
    expect(shareOf(last, colluders)).toBeLessThan(0.01);
  });
});
