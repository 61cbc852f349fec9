import { describe, expect, test } from 'vitest';
import { CaptureGuard, InputError, simulateFederation } from '../../src/portable.js';

const restored = (guard) => CaptureGuard.restore(JSON.parse(JSON.stringify(guard.snapshot())));

/** A guard that has seen the first `seen` rounds of a run, and a function that shows it more. */
function after(seen, scenario) {
  const { colluders, rounds } = simulateFederation({ dimensions: 64, rounds: 200, planner: 'none', ...scenario });
  const rest = rounds();
  const next = (guard, count) => Array.from({ length: count }, () => guard.observe(rest.next().value));
  const guard = new CaptureGuard();
  return { guard, colluders, next, last: next(guard, seen).at(-1) };
}

test.each([
  ['captured', { colluders: 3, onset: 40 }],
  ['shifted', { colluders: 3, onset: 40, atOnce: 3, schedule: 'fixed', push: 1 }],
])('an excused group that was %s is named no more, and gets its weight back', (verdict, scenario) => {
  const { guard, colluders, next, last } = after(70, scenario);
  expect([last.verdict, last.weights[colluders[0]]]).toEqual([verdict, 0]);
  guard.excuse(colluders);
  const later = next(restored(guard), 60);
  expect(later.filter(({ findings, quarantined }) => findings.length + quarantined.length > 0)).toEqual([]);
  expect(Math.min(...colluders.map((agent) => later[59].weights[agent]))).toBeGreaterThan(0.08);
});

test('an excuse does not cover a group with somebody else in it', () => {
  const { guard, colluders, next } = after(0, { colluders: 3 });
  guard.excuse(colluders.slice(1));
  expect(next(guard, 15)[14].suspects).toEqual(colluders);
});

test('an excluded agent counts for nothing until it is released', () => {
  const { guard, next } = after(0, {});
  guard.exclude('A1');
  guard.exclude(['A2']);
  const [, second] = next(restored(guard), 2);
  expect(second).toMatchObject({ verdict: 'clean', quarantined: ['A1', 'A2'], suspects: [], stalled: false });
  expect(second.weights.A1 ?? 0).toBe(0);
  next(guard, 3);
  guard.release('A1');
  expect(next(guard, 10)[9]).toMatchObject({ quarantined: ['A2'], weights: { A1: expect.closeTo(1 / 8, 2) } });
  guard.exclude(['A3', 'A4', 'A5', 'A6']);
  expect(next(guard, 1)[0].stalled).toBe(true);
  expect(() => guard.exclude([7])).toThrow(InputError);
});

test('released colluders who go on are caught again', () => {
  const { guard, colluders, next } = after(15, { colluders: 3 });
  guard.release(colluders);
  const later = next(guard, 20);
  expect([later[0].quarantined, later[19].quarantined]).toEqual([[], colluders]);
});

describe('a choice that comes after its round', () => {
  const scenario = { colluders: 2, schedule: 'fixed', push: 20, dimensions: 20, rounds: 25 };

  test.each(['round', 'pooled'])('counts as if it had come with it (%s)', (centre) => {
    const [early, late] = [0, 1].map(() => new CaptureGuard({ centre }));
    let verdict = '';
    for (const [round, { proposals, accepted: mean }] of [...simulateFederation(scenario).rounds()].entries()) {
      const accepted = round === 3 ? 'A1' : mean;
      const expected = early.observe({ proposals, accepted });
      late.observe({ proposals });
      expect(late.accept(accepted)).toEqual(expected);
      verdict = expected.verdict;
    }
    expect(verdict).toBe('drifting');
  });

  test('is refused before any round, and a second time', () => {
    const { guard, next } = after(0, {});
    expect(() => guard.accept('A1')).toThrow(InputError);
    next(guard, 1);
    guard.accept('A1');
    expect(() => guard.accept('A2')).toThrow(InputError);
  });
});
