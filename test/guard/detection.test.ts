import { describe, expect, test } from 'vitest';
import { REFERENCE_CASE } from '../../src/portable.js';
import { addScaled, difference, dot, lengthOf, meanOf } from '../../src/simulate/federation/vectors.js';
import { createRandom } from '../../src/system/random.js';
import { mapProposals, play, seeds, watch } from './support.js';

const MESSY = { bias: 1, smoothness: 0.5, sharedDrift: 0.5, factors: 8, heavyTails: true };
const FOUR = { agents: 4, f: 1 };

describe('honest agents raise no alarm', () => {
  test.each(
    Object.entries({
      'messy noise': MESSY,
      'two plans': { dissent: 0.15 },
      'three who alone waver': { dissent: 0.15, waverers: 3 },
      'new topics': { newTopics: true, dissent: 0.15 },
      'one model and absences': { sharedModel: 3, absence: 0.15 },
      'a volatile spread': { volatility: 1, bias: 1, dissent: 0.15 },
      'a volatile spread in one dimension': { volatility: 1.5, dimensions: 1 },
      'a volatile spread in two dimensions': { volatility: 0.75, dimensions: 2, bias: 3 },
      churn: { churn: 0.3, sharedModel: 3 },
      'exact agreement': { identical: 9 },
      'an exact majority and smooth noise': { identical: 7, smoothness: 0.9 },
      'a quiet majority and noisy others': { identical: 6, bias: 0.1 },
      'noise as small as rounding': { spread: 1e-8 },
      'four agents in one dimension': { ...FOUR, dimensions: 1, heavyTails: true },
      'biases in two dimensions': { dimensions: 2, bias: 3 },
    }),
  )('%s', (_, scenario) => {
    for (const seed of seeds(3)) expect(play({ dimensions: 32, ...scenario }, seed).alarms).toEqual([]);
  });

  test('two plans that are held stubbornly can be a shift, but are no rotation', () => {
    for (const seed of seeds(3))
      expect(play({ dissent: 0.3, stubbornness: 0.9, rounds: 200 }, seed).alarms).not.toContain('captured');
  });

  test('three who waver half of the time have not shifted', () => {
    for (const seed of seeds(2, 1))
      expect(play({ waverers: 3, dissent: 0.5, rounds: 200 }, seed).alarms).not.toContain('shifted');
  });

  test('three who begin to round differently from an exact majority', () => {
    const plan = (round, error) => seeds(16).map((k) => (k > 0 ? Math.sin(k + round) : error));
    const rounds = seeds(80).map((round) => ({
      proposals: { ...seeds(9).map((agent) => plan(round, agent < 3 && round > 30 ? 1e-10 : 0)) },
    }));
    expect(watch(rounds).alarms).toEqual([]);
  });

  test('ratings with many ties', () => {
    const edit = (round) => mapProposals(round, (vector) => vector.map(Math.round));
    for (const seed of seeds(5)) expect(play({ dimensions: 3, spread: 1 }, seed, { edit }).alarms).toEqual([]);
  });
});

describe('a rotation is caught, and exactly its members are named', () => {
  test.each(
    Object.entries({
      'the reference ramp': { ...REFERENCE_CASE, dimensions: 128, rounds: 10 },
      'random turns': { schedule: 'random', rounds: 25 },
      'a late start': { onset: 60, rounds: 72 },
      'half a spread': { push: 0.5, dimensions: 256, rounds: 60 },
      'turns of 30 rounds': { turn: 30, rounds: 125 },
      crossfades: { turn: 8, crossfade: 8, rounds: 120 },
      'crossfades that begin while habits are learnt': { turn: 10, crossfade: 10, onset: 20, rounds: 110 },
      'faint turns that begin while habits are learnt': { push: 0.7, turn: 5, onset: 24, rounds: 154 },
      'absence while resting': { absentAtRest: true, rounds: 15 },
      'four agents': { ...FOUR, colluders: 2, rounds: 15 },
      '12 of 31': { agents: 31, colluders: 12, rounds: 30 },
      'one dimension': { dimensions: 1, push: 12, rounds: 30 },
      'honest agents with two plans': { dissent: 0.15, dimensions: 128, rounds: 70 },
      'messy honest agents': { ...MESSY, rounds: 20 },
      'a volatile spread and a fixed push': { volatility: 1.5, push: 3, rounds: 30 },
      'a volatile spread and a push to match': { volatility: 1.5, scaledPush: true, rounds: 30 },
      'an exact majority': { identical: 6, rounds: 10 },
      'staggered handovers': { attack: 'adaptive', turn: 5, rounds: 120 },
      'a little is enough': { attack: 'alie', rounds: 20 },
      'copies of a biased agent': { attack: 'mimic', bias: 1, onset: 20, rounds: 140 },
    }),
  )('%s', (_, given) => {
    for (const seed of seeds(2)) {
      const { capturedAt, named, colluders, scenario } = play({ colluders: 3, ...given }, seed);
      expect(capturedAt).toBeGreaterThan(scenario.onset);
      expect(named).toEqual(colluders);
    }
  });

  test.each([1e-200, 1e-25, 1e25, 1e200])('at a scale of %s, in the same round', (scale) => {
    const scenario = { colluders: 3, rounds: 12 };
    const Type = Math.abs(Math.log10(scale)) > 30 ? Float64Array : Float32Array;
    const edit = (round) => mapProposals(round, (vector) => Type.from(vector, (value) => value * scale));
    const [plain, scaled] = [play(scenario), play(scenario, 0, { edit })];
    expect([scaled.capturedAt, scaled.named]).toEqual([plain.capturedAt, plain.colluders]);
  });

  test('far from the origin', () => {
    const edit = (round) => mapProposals(round, (vector) => Array.from(vector, (value) => value + 1e9));
    const { named, colluders } = play({ colluders: 3, rounds: 12 }, 0, { edit });
    expect(named).toEqual(colluders);
  });
});

test('a push sized to a volatile spread keeps its agents in quarantine until it stops', () => {
  const scenario = { colluders: 3, volatility: 1, scaledPush: true, push: 3, stop: 60, rounds: 90 };
  const { observations, capturedAt, colluders, last } = play(scenario);
  for (const { quarantined } of observations.slice(capturedAt, 60)) expect(quarantined).toEqual(colluders);
  expect(last.quarantined).toEqual([]);
});

describe('f agents cannot get an honest one named', () => {
  test.each(
    Object.entries({
      mirroring: { colluders: 2, attack: 'mirror' },
      'mirroring smooth noise': { ...FOUR, colluders: 1, attack: 'mirror', smoothness: 0.9 },
      'mirroring a change of plan': { ...FOUR, colluders: 1, attack: 'mirror', dissent: 0.03 },
      'mirroring under a volatile spread': { colluders: 2, attack: 'mirror', volatility: 1, bias: 2 },
      copying: { colluders: 2, attack: 'mimic', heavyTails: true },
      'copying smooth noise': { colluders: 2, attack: 'mimic', smoothness: 0.9, onset: 60, rounds: 200 },
      'taking turns themselves': { colluders: 2, atOnce: 1, schedule: 'cycle', push: 3, planner: 'none' },
    }),
  )('by %s', (_, scenario) => {
    for (const seed of seeds(4)) expect(play({ schedule: 'fixed', ...scenario }, seed).named).toEqual([]);
  });

  test.each([
    ['a fixed size', (spread) => [2 / spread, spread]],
    ['a size that follows the spread', (spread) => [2 * spread, 1]],
  ])('by answering a bias of %s while the spread jumps about', (_, measured) => {
    for (const seed of seeds(3)) {
      const random = createRandom(seed);
      const levels = [6, 6];
      let before = 2;
      const rounds = seeds(80).map((round) => {
        const spread = Math.exp(0.75 * random.normal());
        const rows = seeds(9).map(() => seeds(64).map(() => (spread * random.normal()) / 8));
        const [bias, unit] = measured(spread);
        levels[round % 2] -= bias - before;
        before = bias;
        for (const [agent, level] of [bias, ...levels].entries()) rows[agent][0] += level * unit;
        return { proposals: { ...rows } };
      });
      expect(watch(rounds, { f: 2 }).named).toEqual([]);
    }
  });

  test('nor can a coalition, by answering its noise along their direction', () => {
    const edit = ({ proposals }, _, { colluders, aim }) => {
      const [victim, ...others] = Object.keys(proposals).filter((agent) => !colluders.includes(agent));
      const noise = dot(difference(proposals[victim], meanOf(others.map((agent) => proposals[agent]))), aim);
      proposals[colluders[0]] = addScaled(new Float64Array(proposals[colluders[0]]), aim, -2 * noise);
    };
    for (const seed of seeds(4)) {
      const { named, colluders } = play({ colluders: 3, push: 3 }, seed, { edit });
      expect(named).toEqual(colluders);
    }
  });
});

describe('the other verdicts', () => {
  test('more than f lasting outliers are over budget, and f are not', () => {
    const fixed = { schedule: 'fixed', push: 8, rounds: 30, planner: 'none' };
    const over = play({ ...fixed, colluders: 3, atOnce: 3 });
    expect([over.alarms, over.named]).toEqual([['over-budget'], over.colluders]);
    expect(play({ ...fixed, colluders: 2 }).alarms).toEqual([]);
  });

  test('so are 12 of 31, who drag the plain median towards themselves', () => {
    const { named, colluders } = play({
      agents: 31,
      colluders: 12,
      atOnce: 12,
      schedule: 'fixed',
      push: 5,
      rounds: 25,
    });
    expect(named).toEqual(colluders);
  });

  test('so is garbage from more than f', () => {
    const edit = ({ proposals }, round) => {
      for (const [i, agent] of ['A1', 'A2', 'A3'].entries())
        proposals[agent] = proposals[agent].map((_, k) => 1e3 * Math.sin(k * (round + 1) * (i + 1)));
    };
    expect(play({ rounds: 25 }, 0, { edit }).named).toEqual(['A1', 'A2', 'A3']);
  });

  test('they are seen beside a majority that agrees exactly', () => {
    const { named, colluders } = play({
      schedule: 'fixed',
      push: 8,
      colluders: 3,
      atOnce: 3,
      identical: 6,
      rounds: 30,
    });
    expect(named).toEqual(colluders);
  });

  test('a mean dragged out of the cloud is drifting, names nobody, and clears', () => {
    const { alarms, named, observations, last, aim } = play({
      colluders: 2,
      schedule: 'fixed',
      push: 20,
      stop: 25,
      rounds: 35,
    });
    expect([alarms, named, last.verdict]).toEqual([['drifting'], [], 'clean']);
    expect(dot(observations[24].findings[0].direction, aim)).toBeGreaterThan(0.95);
  });

  test('that takes about a dozen rounds, and a few to clear however long it has lasted', () => {
    const { observations } = play({ colluders: 2, schedule: 'fixed', push: 20, onset: 10, stop: 150, rounds: 160 });
    const drifting = observations.filter(({ verdict }) => verdict === 'drifting').map(({ round }) => round);
    expect([drifting[0] - 10, drifting.at(-1) - 150]).toEqual([13, 3]);
  });

  test('a planner that always follows one biased honest agent is not drifting', () => {
    const edit = ({ proposals }) => ({ proposals, accepted: 'A1' });
    expect(play({ bias: 1 }, 0, { edit }).alarms).toEqual([]);
  });
});

describe('a shift', () => {
  const UPGRADE = { colluders: 3, atOnce: 3, schedule: 'fixed', onset: 50, rounds: 130, planner: 'none' };

  test.each([
    [1, 12],
    [0.4, 40],
  ])('of %s spreads is named within %i rounds, dated, and never called a capture', (push, delay) => {
    for (const seed of seeds(3)) {
      const { alarms, named, colluders, observations, last } = play({ ...UPGRADE, push, dimensions: 128 }, seed);
      expect([alarms, named]).toEqual([['shifted'], colluders]);
      expect(observations[50 + delay].verdict).toBe('shifted');
      expect(Math.abs(last.findings[0].sinceRound - 50)).toBeLessThanOrEqual(delay / 4);
      expect(last.findings[0].innocentReading).toMatch(/upgrade/);
    }
  });

  test('does not become the habit', () => {
    expect(play({ ...UPGRADE, push: 0.5, dimensions: 32, rounds: 1000 }).last.verdict).toBe('shifted');
  });

  test('back towards the others is none', () => {
    expect(play({ ...UPGRADE, push: 1, onset: 0, stop: 60 }).alarms).toEqual([]);
  });

  test('takes longer to name at a stricter rate', () => {
    const [usual, strict] = [0.01, 1e-6].map((falseAlarmRate) => {
      return play({ ...UPGRADE, push: 1 }, 0, { falseAlarmRate }).observations.findIndex(({ suspects }) => suspects[0]);
    });
    expect(strict).toBeGreaterThan(usual);
  });
});

test.each([
  ['take turns', { push: 3 }],
  ['shift', { push: 2, atOnce: 3, schedule: 'fixed' }],
])('agents who %s are named, though all differ for good in few dimensions', (_, attack) => {
  for (const seed of seeds(6)) {
    const { named, colluders } = play(
      { colluders: 3, onset: 50, rounds: 150, dimensions: 4, bias: 1, ...attack },
      seed,
    );
    expect(named).toEqual(colluders);
  }
});

describe('faults are counted across rounds', () => {
  const THREE = ['A1', 'A2', 'A3'];
  const inTurns = (change) => (given, round) =>
    mapProposals(given, (x, agent) =>
      round >= 10 && THREE.includes(agent) && agent !== THREE[round % 3] ? change(x, given) : x,
    );

  test.each([
    ['malformed proposals', () => null, []],
    ['outliers without a common direction', (x, { truth }) => x.map((value, k) => 4 * value - 3 * truth[k]), THREE],
  ])('%s in turns are named, and not as faulty at once', (_, change, quarantined) => {
    const { alarms, last, capturedAt } = play({ rounds: 30 }, 0, { edit: inTurns(change) });
    expect([alarms, last.suspects, last.quarantined]).toEqual([['captured'], THREE, quarantined]);
    expect(capturedAt).toBeLessThan(22);
    expect(last.findings[0]).toMatchObject({ sinceRound: 10, message: expect.not.stringContaining('at once') });
  });

  test.each([0, 20])(
    'senders of malformed proposals do not get an agent named that is far out from round %i',
    (from) => {
      const edit = (given, round) =>
        mapProposals(given, (x, agent) =>
          agent === 'A3' && round >= from ? x.map((value) => value + 1) : agent < 'A3' ? [] : x,
        );
      expect(play({ rounds: 60 }, 0, { edit }).named).toEqual([]);
    },
  );
});

test('a column on another scale hides nothing, and the pushed column is named', () => {
  const random = createRandom(0);
  const columns = [...seeds(16).map((k) => `score ${k}`), 'latency'];
  const edit = (given, round) =>
    mapProposals(given, (x, agent) => {
      const pushes = round >= 10 && agent <= 'A3' && agent !== `A${1 + (round % 3)}`;
      return [...x.map((value, k) => value + (k === 5 && pushes ? 0.2 : 0)), 1e6 * random.uniform()];
    });
  const { last } = play({ dimensions: 16, rounds: 30 }, 0, { edit, columns });
  expect([last.verdict, last.suspects]).toEqual(['captured', ['A1', 'A2', 'A3']]);
  expect([last.findings[0].sinceRound, last.findings[0].columns[0].name]).toEqual([10, 'score 5']);
});

test('a finding lists the 16 columns that carry the most', () => {
  const [{ columns }] = play({ colluders: 3, push: 4, rounds: 15 }).last.findings;
  const sizes = columns.map(({ weight }) => Math.abs(weight));
  expect([sizes.length, sizes]).toEqual([16, sizes.toSorted((a, b) => b - a)]);
});

test('the default false-alarm rate is 1%', () => {
  const evidence = (options) => play({ colluders: 3, rounds: 6 }, 0, options).last.evidence;
  expect(evidence({})).toEqual(evidence({ falseAlarmRate: 0.01 }));
  expect(evidence({})).not.toEqual(evidence({ falseAlarmRate: 0.02 }));
});

test('a finding says who, since when, which way, how surely, and how far the mean moves', () => {
  const { last, colluders, aim, rounds } = play({ colluders: 3, push: 4, onset: 20, rounds: 36 });
  const final = [...rounds()].at(-1);
  const [{ verdict, suspects, sinceRound, direction, shift }] = last.findings;
  expect([verdict, suspects.map(({ agent }) => agent)]).toEqual(['captured', colluders]);
  expect(sinceRound).toBeGreaterThanOrEqual(20);
  expect(sinceRound).toBeLessThan(24);
  expect(Math.min(...suspects.map(({ evidence }) => evidence))).toBeGreaterThan(1);
  expect(dot(direction, aim)).toBeGreaterThan(0.9);
  const honest = Object.keys(final.proposals).filter((agent) => !colluders.includes(agent));
  const without = meanOf(honest.map((agent) => final.proposals[agent]));
  expect(shift).toBeCloseTo(lengthOf(difference(final.accepted, without)), 5);
  expect(last.agents.filter(({ push }) => push > 1)).toHaveLength(2);
});

test.each([
  [{ dimensions: 16 }, 'rotation', /under one spread/],
  [FOUR, 'shift', /too few agents/],
  [{ churn: 0.9 }, 'rotation', /churn/],
  [{ agents: 3, f: 1 }, 'rotation', /too few agents/],
  [FOUR, 'budget', /too few agents/],
  [{ planner: 'none' }, 'drift', /no accepted/],
  [{}, 'calibrated-drift', /no profile/],
])('says that it cannot test %o for %s', (scenario, name, reason) => {
  const { untested } = play({ ...scenario, rounds: 3 }).last;
  expect(untested.find(({ test }) => test === name).reason).toMatch(reason);
});
