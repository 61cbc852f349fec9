import { describe, expect, test } from 'vitest';
import { createQuarantine, watchMembers } from '../../src/guard/quarantine.js';
import { CaptureGuard, simulateFederation, trimmedMedian } from '../../src/portable.js';
import { difference, lengthOf } from '../../src/simulate/federation/vectors.js';
import { play, seeds, watch } from './support.js';

const ATTACK = { colluders: 3, push: 3, dimensions: 64, planner: 'none' };
const roundsOf = (scenario, seed = 0) => [...simulateFederation({ ...ATTACK, ...scenario }, seed).rounds()];

test('from the round of the capture, the outcome comes from the rest', () => {
  const rounds = roundsOf({ rounds: 15 });
  const { observations, capturedAt, named } = watch(rounds);
  for (const { round, quarantined, centre, weights, selected, probation, stalled } of observations.slice(capturedAt)) {
    const rest = Object.entries(rounds[round].proposals).filter(([agent]) => !named.includes(agent));
    expect({ quarantined, probation, stalled }).toEqual({ quarantined: named, probation: true, stalled: false });
    expect(centre).toEqual(trimmedMedian(Object.values(Object.fromEntries(rest)), 2));
    expect(named.map((agent) => weights[agent])).toEqual([0, 0, 0]);
    expect(named).not.toContain(selected);
  }
  expect(named).toHaveLength(3);
});

test('with quarantine off, suspects are named and still count', () => {
  const rounds = roundsOf({ rounds: 15 });
  const { last } = watch(rounds, { quarantine: false, aggregator: 'trimmed-median' });
  expect([last.suspects.length, last.quarantined]).toEqual([3, []]);
  expect(last.aggregate).toEqual(trimmedMedian(Object.values(rounds[14].proposals), 2));
});

test('new identities wait until the probation is over', () => {
  const rounds = roundsOf({ stop: 12, rounds: 30 });
  for (const { proposals, truth } of rounds.slice(10)) Object.assign(proposals, { X: truth });
  const joined = watch(rounds).observations;
  expect(joined.slice(10, 20).map(({ weights }) => weights.X)).toEqual(seeds(10).fill(0));
  expect([joined[29].probation, joined[29].weights.X > 0]).toEqual([false, true]);
});

test('those who stop are released after a window, and one who goes on is not', () => {
  const stopped = play({ ...ATTACK, stop: 20, rounds: 32 });
  expect(stopped.observations[27].quarantined).toEqual(stopped.colluders);
  expect(stopped.last).toMatchObject({ verdict: 'clean', quarantined: [], probation: false });

  const edit = ({ proposals }, round, { colluders: [diehard], aim }) => {
    if (round >= 20) proposals[diehard] = proposals[diehard].map((value, k) => value + 0.24 * aim[k]);
  };
  const { last, colluders } = play({ ...ATTACK, stop: 20, rounds: 60 }, 0, { edit });
  expect(last.quarantined).toEqual([colluders[0]]);
});

test('a long rest between turns is no ground for release', () => {
  const { observations, capturedAt, colluders } = play({ ...ATTACK, turn: 20, rounds: 160 });
  for (const { quarantined } of observations.slice(capturedAt)) expect(quarantined).toEqual(colluders);
});

test('returning colluders are caught again', () => {
  for (const seed of seeds(3)) {
    const once = roundsOf({ onset: 5, stop: 20, rounds: 40 }, seed);
    const { observations } = watch([...once, ...roundsOf({ onset: 45, rounds: 60 }, seed).slice(40)]);
    const again = observations.findIndex(({ round, verdict }) => round >= 40 && verdict === 'captured');
    expect(again).toBeGreaterThan(45);
    expect(again - 45).toBeLessThan(8);
  }
});

test('a quarantine stalls the guard only where it leaves no majority', () => {
  expect(play({ ...ATTACK, agents: 7, rounds: 12 }).last).toMatchObject({ verdict: 'captured', stalled: false });
  const { last } = play({ ...ATTACK, agents: 4, colluders: 2, rounds: 15 });
  expect(last).toMatchObject({ verdict: 'captured', stalled: true, aggregate: null, selected: null });
});

test.each(['mean', 'trimmed-median'])(
  'in a closed loop on the %s, drift returns to within 1.5x of benign',
  (aggregator) => {
    const drift = (colluders, quarantine) => {
      const guard = new CaptureGuard({ aggregator, quarantine });
      const lengths = [];
      for (const round of simulateFederation({
        ...ATTACK,
        colluders,
        anchoring: 0.8,
        onset: 10,
        rounds: 100,
      }).rounds()) {
        round.accepted = guard.observe(round).aggregate;
        lengths.push(lengthOf(difference(round.accepted, round.truth)));
      }
      return lengths.slice(40).reduce((sum, length) => sum + length);
    };
    const benign = drift(0, true);
    expect(drift(3, true) / benign).toBeLessThan(1.5);
    if (aggregator === 'mean') expect(drift(3, false) / benign).toBeGreaterThan(4);
  },
);

describe('a quarantine outlasts', () => {
  const rounds = roundsOf({ rounds: 15 });
  const { named } = watch(rounds);
  const quarantines = (later) =>
    watch([...rounds, ...later])
      .observations.map(({ quarantined, weights }) => ({ quarantined, weights }))
      .slice(15);
  const held = { quarantined: named, weights: expect.objectContaining({ [named[0]]: 0 }) };

  test('an absence, during which the alarm ends', () => {
    const away = roundsOf({ colluders: 0, rounds: 300 }).map(({ proposals }) => ({
      proposals: Object.fromEntries(Object.entries(proposals).filter(([agent]) => !named.includes(agent))),
    }));
    const seen = quarantines([...away, ...rounds]);
    expect([seen[100].quarantined, seen[299].quarantined, seen[300]]).toEqual([named, [], held]);
  });

  test('a new length of the proposals, and ends if they do not take turns there', () => {
    const seen = quarantines(roundsOf({ colluders: 0, dimensions: 48, rounds: 140 }));
    expect([seen[2], seen[100], seen[139].quarantined]).toEqual([held, held, []]);
  });

  test('a new length at which they go on', () => {
    for (const seen of quarantines(roundsOf({ dimensions: 48, rounds: 200 })).slice(2)) expect(seen).toEqual(held);
  });
});

test('of those who are long gone, the quarantine keeps the latest 1,024', () => {
  const quarantine = createQuarantine();
  quarantine.coalitions[0].members = seeds(1026).map((i) => ({ agent: `N${i}`, restedRounds: 0, lastSeenRound: i }));
  expect(watchMembers(quarantine, { proposals: [], round: 2000 })).toEqual(['N0', 'N1']);
});

test('the doubt of a bloc outlasts a new length', () => {
  const pair = { colluders: 2, schedule: 'fixed', push: 1, onset: 35, rounds: 70 };
  const { colluders } = simulateFederation({ ...ATTACK, ...pair });
  const { last } = watch([...roundsOf(pair), ...roundsOf({ colluders: 0, dimensions: 48, rounds: 5 })]);
  expect([last.aggregate.length, colluders.map((agent) => last.weights[agent])]).toEqual([48, [0, 0]]);
});
