import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import {
  AGGREGATOR_NAMES,
  aggregate,
  CaptureGuard,
  InputError,
  lag1Autocorrelation,
  pooledTrimmedMedian,
  simulateFederation,
  trimmedMedian,
} from '../../src/portable.js';
import { difference, lengthOf } from '../../src/simulate/federation/vectors.js';
import { play, watch } from './support.js';

const roundsOf = (scenario) => [...simulateFederation({ dimensions: 20, rounds: 12, ...scenario }).rounds()];
const rowsOf = ({ proposals }) => Object.values(proposals);

describe('options', () => {
  test('f and window default from the first round', () => {
    const guard = new CaptureGuard();
    guard.observe({ proposals: {} });
    expect(guard.f).toBeUndefined();
    guard.observe(roundsOf({ agents: 16 })[0]);
    expect([guard.f, guard.window]).toEqual([5, 12]);
  });

  test.each([
    [{ f: -1 }, /f: expected a whole number/],
    [{ f: 2, window: 5 }, /more than 2f \+ 1 = 5/],
    [{ falseAlarmRate: 0 }, /between 0 and 1/],
    [{ f: 2, windw: 5 }, /got "windw"/],
    [{ centre: 'mean' }, /round or pooled/],
    [{ aggregator: 'mode' }, /one of weighted-mean, mean/],
  ])('%o is refused', (options, message) => {
    expect(() => new CaptureGuard(options)).toThrow(message);
  });

  test('junk does not raise f, and stray lines before the first round do not lower it', () => {
    const [{ proposals }] = roundsOf({});
    const guard = new CaptureGuard();
    for (let stray = 0; stray < 5; stray++) guard.observe({ proposals: { A1: proposals.A1 } });
    guard.observe({ proposals: { ...proposals, Z: 'junk' } });
    expect(guard.f).toBe(2);
  });

  test('a round without a usable proposal is not clean', () => {
    const guard = new CaptureGuard();
    expect(guard.observe({ proposals: { A1: null, A2: [Number.NaN] } }).verdict).toBe('inconclusive');
    guard.observe(roundsOf({})[0]);
    expect(guard.observe({ proposals: { A1: null } }).verdict).toBe('inconclusive');
  });

  test('a window too short for the default f is refused at the first round', () => {
    expect(() => new CaptureGuard({ window: 5 }).observe(roundsOf({})[0])).toThrow(InputError);
  });

  test.each(AGGREGATOR_NAMES)('%s makes the aggregate, and an agent near it is selected', (method) => {
    const [round] = roundsOf({});
    const { aggregate: result, selected } = new CaptureGuard({ aggregator: method }).observe(round);
    expect(result).toEqual(aggregate(rowsOf(round), { method, f: 2 }));
    const distance = (vector) => lengthOf(difference(vector, result));
    expect(distance(round.proposals[selected])).toBeLessThan(1.1 * Math.min(...rowsOf(round).map(distance)) + 1e-9);
  });
});

test('the pooled centre, the drift and its autocorrelation follow their definitions', () => {
  const rounds = roundsOf({ sharedDrift: 0.3 });
  const { observations, last } = watch(rounds, { centre: 'pooled' });
  expect(last.centre).toEqual(pooledTrimmedMedian(rounds.slice(-9).map(rowsOf), 2));
  expect(last.drift.length).toBeCloseTo(lengthOf(difference(rounds[11].accepted, last.centre)), 6);
  const lengths = observations.slice(-9).map(({ drift }) => drift.length);
  expect(last.drift.autocorrelation).toBe(lag1Autocorrelation(lengths));
  expect(observations[7].drift.autocorrelation).toBeNull();
});

describe('a malformed proposal', () => {
  test.each([
    ['not-finite', new Float32Array(20).fill(Number.NaN, 19)],
    ['not-finite', new Array(20).fill(-Infinity)],
    ['wrong-length', [1, 2]],
    ['not-a-vector', null],
    ['not-a-vector', new Array(20).fill('1')],
  ])('is charged as %s, from the first round on', (cause, bad) => {
    const [round] = roundsOf({ agents: 5 });
    const { A1, ...rest } = round.proposals;
    const observation = new CaptureGuard({ f: 2 }).observe({ proposals: { ...rest, A1: bad } });
    expect(observation).toMatchObject({ verdict: 'clean', stalled: false, faults: [{ agent: 'A1', cause }] });
    expect(observation.centre).toEqual(trimmedMedian(Object.values(rest), 1));
    expect(Object.keys(observation.weights)).toEqual(Object.keys(rest).sort());
  });

  test('from more than f agents is over budget at once', () => {
    const [{ proposals }] = roundsOf({});
    const { verdict, suspects } = new CaptureGuard().observe({ proposals: { ...proposals, A1: [], A2: [], A3: [] } });
    expect([verdict, suspects]).toEqual(['over-budget', ['A1', 'A2', 'A3']]);
  });

  test.each([Number.NaN, 3e38, 1e308])('of %s hides no rotation', (value) => {
    const edit = ({ proposals }, round) => ({
      proposals: { ...proposals, X: new Array(64).fill(round % 2 ? value : -value) },
    });
    const { named, colluders } = play({ colluders: 3, rounds: 20 }, 0, { edit });
    expect(named).toEqual(colluders);
  });
});

describe('the length of a proposal', () => {
  const sending = (vector, count) => Object.fromEntries(Array.from({ length: count }, (_, i) => [`A${i + 1}`, vector]));

  test.each([
    [[Number.NaN], 3, { f: 2 }, 1],
    [[Number.NaN], 1, {}, 1],
    [[1], 3, { f: 2 }, 0],
    [[1], 1, {}, 0],
    [[1], 9, {}, 3],
  ])('recovers from a first round of %o from %i agents', (vector, count, options, stalls) => {
    const { observations, named, last } = watch([{ proposals: sending(vector, count) }, ...roundsOf({})], options);
    expect([named, last.aggregate.length]).toEqual([[], 20]);
    expect(observations.findLastIndex(({ stalled }) => stalled)).toBe(stalls - 1);
  });

  test('is not changed, nor a quarantine lifted, by one odd round or by a minority left alone', () => {
    const rounds = roundsOf({ colluders: 3, push: 6, dimensions: 64 });
    const odd = [9, 3, 3, 3].map((count) => ({ proposals: sending([1], count) }));
    const { last, observations } = watch([...rounds, ...odd, rounds[0]]);
    expect([last.quarantined.length, last.quarantined, last.stalled]).toEqual([3, observations[11].suspects, false]);
  });
});

const number = fc.oneof({ weight: 8, arbitrary: fc.integer({ min: -2, max: 2 }) }, fc.double(), fc.float());
const vector = fc.oneof(
  { weight: 8, arbitrary: fc.array(number, { minLength: 2, maxLength: 2 }) },
  { weight: 4, arbitrary: fc.array(number, { minLength: 2, maxLength: 2 }).map((values) => new Float32Array(values)) },
  fc.anything({ maxDepth: 1 }),
);
const agent = fc.constantFrom('a', 'b', 'c', 'd', 'e', 'f', 'g', '__proto__', 'tag');
const anyRound = fc.record({
  proposals: fc.array(fc.tuple(agent, vector), { maxLength: 12, size: 'max' }).map(Object.fromEntries),
  accepted: fc.oneof(fc.constant(undefined), agent, vector),
});
const anyOptions = fc.record({
  f: fc.constantFrom(undefined, 0, 1, 2),
  centre: fc.constantFrom('round', 'pooled'),
  aggregator: fc.constantFrom('weighted-mean', 'weighted-mean', ...AGGREGATOR_NAMES),
});

function numbersIn(value) {
  if (typeof value === 'number') return [value];
  return typeof value === 'object' && value ? Object.values(value).flatMap(numbersIn) : [];
}

test('whatever agents send, no round throws and every reported number is finite', () => {
  fc.assert(
    fc.property(fc.array(anyRound, { maxLength: 25, size: 'max' }), anyOptions, (rounds, options) => {
      expect(numbersIn(watch(rounds, options).observations).filter((value) => !Number.isFinite(value))).toEqual([]);
    }),
    { numRuns: Number(process.env.RUNS ?? 60) },
  );
});

test('the order of the proposals changes nothing, and inputs and results are not shared', () => {
  const rounds = roundsOf({ colluders: 3, push: 5, identical: 4 });
  const copies = structuredClone(rounds);
  const expected = watch(rounds, { centre: 'pooled' }).observations;
  expect(rounds).toEqual(copies);
  const guard = new CaptureGuard({ centre: 'pooled' });
  for (const [i, { proposals, accepted }] of copies.entries()) {
    const observation = guard.observe({ proposals: Object.fromEntries(Object.entries(proposals).reverse()), accepted });
    expect(observation).toEqual(expected[i]);
    const results = [observation.aggregate, observation.centre, observation.findings[0]?.direction];
    for (const values of [...Object.values(proposals), accepted, ...results]) values?.fill(7);
  }
});

describe('a snapshot', () => {
  const throughJson = (guard) => CaptureGuard.restore(JSON.parse(JSON.stringify(guard.snapshot())));

  test.each(['round', 'pooled'])('goes on identically, before, in and after a quarantine (%s)', (centre) => {
    const rounds = roundsOf({ colluders: 3, push: 5, onset: 4, stop: 22, rounds: 45, absence: 0.03, churn: 0.02 });
    const { observations, capturedAt, last } = watch(rounds, { centre });
    expect([capturedAt > 0, last.verdict]).toEqual([true, 'clean']);
    let guard = new CaptureGuard({ centre });
    for (const [i, round] of rounds.entries()) {
      if (i % 3 === 0) guard = throughJson(guard);
      expect(guard.observe(round)).toEqual(observations[i]);
    }
  });

  test('goes on identically where most agents agree exactly, so that rounding breaks their ties', () => {
    const rounds = [...simulateFederation({ rounds: 220, dimensions: 300, identical: 7 }).rounds()];
    const guard = new CaptureGuard();
    for (const round of rounds.slice(0, 90)) guard.observe(round);
    const restored = throughJson(guard);
    for (const round of rounds.slice(90)) expect(restored.observe(round).selected).toBe(guard.observe(round).selected);
  });

  test('is refused when damaged, or of another version', () => {
    const snapshot = new CaptureGuard({ f: 2 }).snapshot();
    expect(() => CaptureGuard.restore({ ...snapshot, state: snapshot.state.replace('2', '3') })).toThrow(/checksum/);
    expect(() => CaptureGuard.restore({ ...snapshot, version: 3 })).toThrow(/expected version 1 or 2, got 3/);
    expect(() => CaptureGuard.restore(null)).toThrow(InputError);
  });

  test('does not grow with the rounds, even as identities come and go', () => {
    const guard = new CaptureGuard();
    const sizes = [];
    const scenario = { colluders: 3, push: 8, dimensions: 4, churn: 0.2, heavyTails: true, rounds: 2400 };
    for (const round of simulateFederation(scenario).rounds()) {
      if (guard.observe(round).round % 100 === 99) sizes.push(guard.snapshot().state.length);
    }
    expect(Math.max(...sizes.slice(12))).toBeLessThan(1.4 * Math.max(...sizes.slice(0, 12)));
  });
});
