import { describe, expect, test } from 'vitest';
import { signTest } from '../../src/guard/statistics.js';
import { createStreak, extendStreak, shareOfAttempt } from '../../src/guard/streak.js';
import { RankGuard, REFERENCE_CASE } from '../../src/portable.js';
import { createRandom } from '../../src/system/random.js';
import { play, seeds } from './support.js';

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

test('it tells the reference case from a benign run with the same noise', () => {
  for (const seed of seeds(5)) {
    const [attacked, benign] = [3, 0].map((colluders) => play({ ...REFERENCE_CASE, colluders }, seed).last.drift);
    expect(attacked.signTest).toEqual({ positive: 8, total: 8, pValue: expect.closeTo(1 / 128, 12) });
    expect(attacked.length).toBeCloseTo(0.61, 1);
    expect(benign.signTest.positive).toBeLessThan(8);
  }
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
