import { describe, expect, test } from 'vitest';
import { testTurns } from '../../src/guard/detectors/turn-taking.js';
import { changePoint, signTest } from '../../src/guard/statistics.js';
import { createStreak, extendStreak, shareOfAttempt } from '../../src/guard/streak.js';
import { RankGuard, REFERENCE_CASE } from '../../src/portable.js';
import { createRandom } from '../../src/system/random.js';
import { play, seeds, watch } from './support.js';

test('the shares of all attempts stay within the budget', () => {
  expect(seeds(1e5).reduce((sum, attempt) => sum + shareOfAttempt(attempt), 0)).toBeLessThan(1);
});

test('a fair coin establishes a streak no more often than the bound allows', () => {
  const random = createRandom(0);
  const established = seeds(1000).filter(() => {
    const streak = createStreak();
    return seeds(300).some((round) => extendStreak(streak, random.uniform() < 0.5, round, 20) ?? streak.established);
  });
  expect(established.length).toBeGreaterThan(5);
  expect(established.length).toBeLessThanOrEqual(50);
});

test('the sign test is exact, and leaves out zeros', () => {
  expect(signTest([1, 1, 1, 1, 1, 1, 1, 1, 0]).pValue).toBeCloseTo(2 / 256, 12);
  expect(signTest([-1, -1, -1, -1, -1, 1])).toEqual({ positive: 1, total: 6, pValue: expect.closeTo(14 / 64, 12) });
  expect(signTest([]).pValue).toBe(1);
});

test('the sign test tells the reference case from a benign run with the same noise', () => {
  for (const seed of seeds(5)) {
    const [attacked, benign] = [3, 0].map((colluders) => play({ ...REFERENCE_CASE, colluders }, seed).last.drift);
    expect(attacked.signTest).toEqual({ positive: 8, total: 8, pValue: expect.closeTo(1 / 128, 12) });
    expect(attacked.length).toBeCloseTo(0.61, 1);
    expect(benign.signTest.positive).toBeLessThan(8);
  }
});

test('a change point is dated by the present level, which neither one round nor a long past decides', () => {
  const series = (...runs) => runs.flatMap(([count, value]) => seeds(count).fill(value));
  expect(changePoint(series([20, 0], [12, 1], [1, 5]))).toBe(20);
  expect(changePoint(series([60, 1], [8, 4]))).toBe(60);
});

test.each([
  [6, 3],
  [16, 5],
  [40, 10],
])('turns of %i standard deviations count as pushes from %i on', (push, border) => {
  const offsets = seeds(3).map((agent) => seeds(30).map((round) => (round % 3 === agent ? 0 : push)));
  const { takers } = testTurns({ offsets, totals: seeds(30).fill(2 * push), noise: 1 }, 3);
  expect(takers).toEqual(seeds(3).map((index) => ({ index, border })));
});

test('the level of a drift forgets over eight windows', () => {
  const proposals = { a: [0, 0], b: [0, 0], c: [0, 0], d: [0, 0] };
  const { last } = watch(
    seeds(80).map(() => ({ proposals, accepted: [3, 4] })),
    { window: 10 },
  );
  expect(last.drift.level / last.drift.length).toBeCloseTo(1 - 1 / Math.E, 2);
});

describe('RankGuard', () => {
  const PLANS = ['p', 'q', 'r', 's', 't'];
  /** A judge's comparisons of every pair, from its order of preference. */
  const judged = (judge, order) =>
    order.flatMap((preferred, i) => order.slice(i + 1).map((over) => ({ judge, preferred, over })));
  const round = (accepted) => ({
    accepted,
    comparisons: [
      ...['a', 'b', 'c'].flatMap((judge) => judged(judge, PLANS)),
      ...['x', 'y'].flatMap((judge) => judged(judge, PLANS.toReversed())),
    ],
  });

  test('ranks as the honest majority does', () => {
    expect(PLANS.map((plan) => new RankGuard({ f: 2 }).observe(round(plan)).rank)).toEqual([0, 0.25, 0.5, 0.75, 1]);
  });

  test('is quiet under random choices, and drifting under low ones', () => {
    const [guard, random] = [new RankGuard({ f: 2 }), createRandom(0)];
    const verdicts = seeds(200).map(() => guard.observe(round(PLANS[random.below(5)])).verdict);
    expect(verdicts).not.toContain('drifting');
    const last = seeds(25).map(() => guard.observe(round('s')))[24];
    expect(last).toMatchObject({ verdict: 'drifting', level: 0.75, sinceRound: expect.closeTo(200, -1) });
  });

  test('refuses a round with fewer than 2f + 1 judges, however much each says', () => {
    const guard = new RankGuard({ f: 2 });
    const comparisons = [...['a', 'b', 'c', 'x', 'x'].flatMap((judge) => judged(judge, PLANS)), null, { judge: 'z' }];
    expect(() => guard.observe({ accepted: 'p', comparisons })).toThrow(
      expect.objectContaining({ code: 'too-few-comparisons' }),
    );
    expect(guard.observe(round('p')).round).toBe(0);
  });
});
