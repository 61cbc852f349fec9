import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { CaptureGuard, simulateFederation, trimmedMedian } from '../../src/portable.js';

const snapshot = JSON.parse(readFileSync('test/stored/v1/snapshot.json', 'utf8'));
const COLLUDERS = ['A1', 'A5', 'A6'];
/** The run that the snapshot saw twelve rounds of. */
const following = (stop) =>
  [...simulateFederation({ dimensions: 16, colluders: 3, push: 4, rounds: 60, stop }, 1).rounds()].slice(12);

test('a snapshot of version 1 keeps its settings, its aggregate and its drift window, and is saved as version 2', () => {
  const resaved = CaptureGuard.restore(snapshot).snapshot();
  const guard = CaptureGuard.restore(JSON.parse(JSON.stringify(resaved)));
  const [round] = following(60);
  const { aggregate, drift, probation } = guard.observe(round);
  const honest = Object.entries(round.proposals).flatMap(([agent, x]) => (COLLUDERS.includes(agent) ? [] : [x]));
  expect([resaved.version, guard.f, guard.window, probation]).toEqual([2, 2, 9, true]);
  expect(aggregate).toEqual(trimmedMedian(honest, 2));
  expect(drift.signTest).toMatchObject({ positive: 8, total: 8 });
});

test('its quarantine lasts for as long as the push, and no longer', () => {
  const guard = CaptureGuard.restore(snapshot);
  const quarantines = following(40).map((round) => guard.observe(round).quarantined);
  expect(quarantines.slice(0, 28)).toEqual(new Array(28).fill(COLLUDERS));
  expect(quarantines.at(-1)).toEqual([]);
});
