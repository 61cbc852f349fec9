import { describe, expect, test } from 'vitest';
import {
  CaptureGuard,
  CollusiveQuorumCaptureError,
  calibrate,
  detectRotationCapture,
  guardAggregationRound,
  InputError,
  simulateFederation,
} from '../../src/portable.js';
import { dot } from '../../src/simulate/federation/vectors.js';
import { createRandom } from '../../src/system/random.js';
import { play, seeds, watch } from './support.js';

const TOPOLOGY = { agents: 7, dimensions: 8, rounds: 50 };
const AIM = [1, 0, 0, 0, 0, 0, 0, 0];
const run = (seed, changes = {}) => simulateFederation({ ...TOPOLOGY, ...changes }, seed).rounds();

/** A planner that accepts one of three tied proposals: the first, or the one farthest along an aim. */
function* tieBreaks(seed, isTampered) {
  for (const { proposals } of run(seed)) {
    const tied = ['A1', 'A2', 'A3'];
    if (isTampered) tied.sort((a, b) => dot(proposals[b], AIM) - dot(proposals[a], AIM));
    yield { proposals, accepted: tied[0] };
  }
}

describe('a profile', () => {
  const benign = seeds(39).map((seed) => tieBreaks(seed, false));
  const profile = JSON.parse(JSON.stringify(calibrate(benign, { falseAlarmRate: 0.1 })));
  const alarmed = (runs, options) => runs.filter((rounds) => watch(rounds, options).alarms.includes('drifting')).length;

  test('keeps to its rate on new benign runs', () => {
    const runs = seeds(50, 100).map((seed) => tieBreaks(seed, false));
    expect(alarmed(runs, { profile })).toBeLessThanOrEqual(10);
  });

  test('catches a tampered tie-break, which the default guard cannot see', () => {
    const tampered = () => seeds(10, 200).map((seed) => tieBreaks(seed, true));
    expect(alarmed(tampered(), { profile })).toBeGreaterThanOrEqual(7);
    expect(alarmed(tampered(), {})).toBe(0);
  });

  test.each([
    [{ dimensions: 9 }, {}, /another topology: expected dimensions 8, got 9/],
    [{ agents: 9 }, {}, /expected agents 7, got 9/],
    [{}, { f: 1 }, /expected f 2, got 1/],
  ])('is refused for %o %o', (changes, options, message) => {
    expect(() => watch(run(0, changes), { profile, ...options })).toThrow(message);
  });

  test.each([{ version: 2 }, { topology: null }, { thresholds: { autocorrelation: 0, level: -1 } }, { excused: [1] }])(
    'is refused with %o',
    (changes) => expect(() => new CaptureGuard({ profile: { ...profile, ...changes } })).toThrow(InputError),
  );
});

test('says how many runs a rate needs', () => {
  expect(() => calibrate([run(0), run(1)])).toThrow(/at least 39 benign runs.*got 2/);
  expect(() => calibrate([run(0), run(1, { dimensions: 3 })])).toThrow(/not of one topology/);
});

describe('the topology', () => {
  const run = (dimensions, seed) => [...simulateFederation({ colluders: 0, rounds: 20, dimensions }, seed).rounds()];
  const options = { falseAlarmRate: 0.5 };
  const [first, ...rest] = [1, 2, 3].map((seed) => run(8, seed));

  test('is not set by a stray first line', () => {
    const stray = { proposals: { A1: first[0].proposals.A1 } };
    expect(calibrate([[stray, ...first], ...rest], options)).toEqual(calibrate([first, ...rest], options));
  });

  test('is checked in a run whose first round is empty', () => {
    expect(() => calibrate([...rest, [{ proposals: {} }, ...run(4, 1)]], options)).toThrow(/not of one topology/);
  });

  test('needs runs, not the rounds of one', () => {
    expect(() => calibrate(first, options)).toThrow(/expected each run as a list/);
  });
});

test('cuts a long recording into runs', () => {
  const profile = calibrate([run(0, { rounds: 70 })], { roundsPerRun: 20, falseAlarmRate: 0.5 });
  expect([profile.runs, profile.roundsPerRun]).toEqual([3, 20]);
});

test('excuses an honest rota, and no other', () => {
  const rota = { agents: 9, dimensions: 64, colluders: 3, rounds: 60 };
  const profile = calibrate([run(0, rota)], { roundsPerRun: 20, falseAlarmRate: 0.5 });
  expect(play(rota, 0, { profile }).named).toEqual([]);
  const other = play(rota, 1, { profile });
  expect(other.named).toEqual(other.colluders);
});

describe('displacements alone', () => {
  const rising = [1, 2, 3, 4, 5, 6, 7, 8, 9];
  const history = { displacements: rising, faultCounts: rising.map(() => 2), f: 2, threshold: 0.5 };

  test('are captured above the threshold, once the window is full', () => {
    expect(detectRotationCapture(history)).toBe(true);
    expect(detectRotationCapture({ ...history, threshold: 0.7 })).toBe(false);
    expect(detectRotationCapture({ ...history, window: 10 })).toBe(false);
    expect(detectRotationCapture({ ...history, displacements: rising.map(() => 0.1), threshold: 0 })).toBe(false);
  });

  test.each([
    ['captured', {}],
    ['length-mismatch', { faultCounts: [0] }],
    ['window-too-short', { window: 5 }],
    ['over-budget', { f: 1 }],
  ])('throw with the code %s', (code, changes) => {
    const call = () => guardAggregationRound({ ...history, ...changes });
    expect(call).toThrow(CollusiveQuorumCaptureError);
    expect(call).toThrow(expect.objectContaining({ code }));
  });

  test('need a threshold', () => {
    expect(() => detectRotationCapture({ ...history, threshold: undefined })).toThrow(/threshold: expected a number/);
  });

  test('get one from calibrate that keeps to its rate', () => {
    const random = createRandom(1);
    const runs = (count) => seeds(count).map(() => seeds(40).map(random.uniform));
    const threshold = calibrate(runs(400), { f: 2, falseAlarmRate: 0.1 }).thresholds.autocorrelation;
    const firesAt = (series, end) =>
      detectRotationCapture({ displacements: series.slice(0, end), faultCounts: new Uint8Array(end), f: 2, threshold });
    const rate = runs(400).filter((series) => seeds(40, 1).some((end) => firesAt(series, end))).length / 400;
    expect(Math.abs(rate - 0.1)).toBeLessThan(0.06);
  });
});
