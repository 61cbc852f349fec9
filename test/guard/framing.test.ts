// Colluders who see an honest agent's proposal, and copy or answer it, must not get it named with them.
import { expect, test } from 'vitest';
import { createRandom } from '../../src/system/random.js';
import { seeds, watch } from './support.js';

const DIMENSIONS = 64;
const ONSET = 60;
const along = (vector, length) => vector.with(0, vector[0] + length);

/** Agent 0 is honest and 1 and 2 collude. `edit` changes the rows of each round, whose noise has length one. */
function namedWhen(seed, edit, smoothness = 0) {
  const random = createRandom(seed);
  const draw = () => seeds(DIMENSIONS).map(() => random.normal() / Math.sqrt(DIMENSIONS));
  let noise = seeds(9).map(draw);
  const rounds = seeds(200).map((round) => {
    const before = noise;
    noise = before.map((own) => draw().map((value, k) => smoothness * own[k] + Math.sqrt(1 - smoothness ** 2) * value));
    const rows = { ...noise };
    edit({ rows, round, before, random, isOn: round >= ONSET });
    return { proposals: rows };
  });
  return watch(rounds, { f: 2 }).named;
}

const answering =
  (size, chance) =>
  ({ rows, round, random, isOn }) => {
    const wavers = random.uniform() < chance;
    if (wavers) rows[0] = along(rows[0], size);
    // Two of the three are always on.
    for (const agent of isOn ? (wavers ? [1 + (round % 2)] : [1, 2]) : []) rows[agent] = along(rows[agent], size);
  };

const FRAMES = {
  'answering one that wavers between two plans': answering(1.5, 0.5),
  'answering one that is often an outlier': answering(4, 0.4),
  'copying one that is often an outlier': ({ rows, random, isOn }) => {
    if (random.uniform() < 0.4) for (const agent of isOn ? [0, 1, 2] : [0]) rows[agent] = rows[agent].map((x) => 5 * x);
  },
  'creeping up to one that is far out': ({ rows, round }) => {
    rows[0] = along(rows[0], 5);
    for (const agent of [1, 2]) rows[agent] = along(rows[agent], Math.min(5, Math.max(0, (round - ONSET) / 15)));
  },
  'joining one that is far out under new names': ({ rows, isOn }) => {
    rows[0] = along(rows[0], 5);
    for (const agent of isOn ? [1, 2] : []) {
      rows[`${agent} again`] = along(rows[agent], 5);
      delete rows[agent];
    }
  },
  'repeating its noise a round later': ({ rows, before, isOn }) => {
    if (isOn) rows[1] = rows[2] = before[0];
  },
};

test.each(Object.entries(FRAMES))('f agents name nobody by %s', (_, edit) => {
  for (const seed of seeds(3)) expect(namedWhen(seed, edit)).toEqual([]);
});

test.each([
  ['little of its lapses has reached its habit', 1004],
  ['an axis lies mostly across them', 1074],
])('nor by answering one that is often an outlier, where %s', (_, seed) => {
  expect(namedWhen(seed, answering(4, 0.4))).toEqual([]);
});

test('nor by copying noise that lasts', () => {
  const edit = ({ rows, isOn }) => Object.assign(rows, isOn && { 1: rows[0], 2: rows[0] });
  for (const seed of seeds(3)) expect(namedWhen(seed, edit, 0.8)).toEqual([]);
});

test('more than f who take turns with a waverer are named without it', () => {
  const edit = ({ rows, round, random, isOn }) => {
    const wavers = random.uniform() < 0.5;
    const pushing = isOn ? seeds(wavers ? 1 : 2, round).map((place) => 1 + (place % 3)) : [];
    for (const agent of wavers ? [0, ...pushing] : pushing) rows[agent] = along(rows[agent], 1.5);
  };
  expect(namedWhen(0, edit)).toEqual(['1', '2', '3']);
});
