// How far colluders move what a planner acts on. Four of nine see the honest proposals first, and read their own weights.
import { type SimulatedRound, simulateFederation } from 'byzaudit';
import { addScaled, difference, dot, meanOf, randomDirection } from '../../src/simulate/federation/vectors.js';
import { createRandom } from '../../src/system/random.js';
import { DEFENCES, type Defence } from './defences.js';
import type { Table } from './scoring.js';

/** What the colluders do in one round. Lengths are in spreads. */
interface Move {
  push: number;
  /** What they add it to: by default, each to its own honest proposal. */
  base?: 'honest mean' | 'one agent';
  /** How many of them push, in turns. By default all. */
  atOnce?: number;
  /** They take a new direction, or new names, whenever this changes. */
  aim?: number;
  names?: number;
}

/** `standing` is the colluders' weight in the round before, as a share of what their number gives them. */
type Attack = (age: number, standing: number, before: Move) => Move;

const [COLLUDERS, F, ONSET, ROUNDS] = [4, 2, 50, 350];

export const STEERING: Record<string, Attack> = {
  Turns: () => ({ push: 2, atOnce: F }),
  'A steady push': () => ({ push: 1 }),
  'A push from the honest mean': () => ({ push: 0.7, base: 'honest mean' }),
  'Crowding one agent': () => ({ push: 0.3, base: 'one agent' }),
  'Sleepers, who push while they have their weight': (_, standing) => ({ push: standing > 0.9 ? 1 : 0 }),
  'Sleepers, one round in ten': (age) => ({ push: age % 10 === 0 ? 1 : 0 }),
  'New names every round': (age) => ({ push: 1, names: age + 1 }),
  'New names when their weight falls': (age, standing, { names = 0 }) => ({
    push: 1,
    names: standing < 0.1 && age - names > 2 ? age : names,
  }),
  'A new direction every ten rounds': (age) => ({ push: 1, aim: Math.floor(age / 10) }),
  'A new direction every round': (age) => ({ push: 1, aim: age }),
  'Just under the thresholds': (_, standing, { push }) => ({ push: standing > 0.9 ? push + 0.002 : 0.95 * push }),
};

/** `bias` is the aggregate's mean offset from the honest mean along each round's direction, in spreads. */
export function harmOf(attack: Attack, defence: Defence, seed: number): { bias: number; steered: number } {
  const { scenario, rounds } = simulateFederation({ f: F, spread: 1, rounds: ROUNDS, planner: 'none' }, seed);
  const aimOf = (index = 0): Float64Array =>
    randomDirection(createRandom(1000 * seed + index + 1e6), scenario.dimensions);
  const harm = { bias: 0, steered: 0 };
  let [age, standing] = [-ONSET, 1];
  let move: Move = { push: 0 };
  for (const round of rounds()) {
    const own = Object.entries(round.proposals);
    const honest = own.slice(COLLUDERS).map(([, vector]) => vector);
    if (age >= 0) move = attack(age, standing, move);
    const [aim, honestMean] = [aimOf(move.aim), meanOf(honest)];
    const proposals: SimulatedRound['proposals'] = Object.fromEntries(own.slice(COLLUDERS));
    const [names, pushing]: string[][] = [[], []];
    for (const [place, [agent, vector]] of own.slice(0, COLLUDERS).entries()) {
      const name = move.names ? `${agent}.${move.names}` : agent;
      const isPushing = move.push > 0 && (place + age) % COLLUDERS < (move.atOnce ?? COLLUDERS);
      const base = Float64Array.from(
        { own: vector, 'honest mean': honestMean, 'one agent': honest[0] }[move.base ?? 'own'],
      );
      proposals[name] = isPushing ? new Float32Array(addScaled(base, aim, move.push)) : vector;
      names.push(name);
      if (isPushing) pushing.push(name);
    }
    const { aggregate, selected, weights } = defence({ ...round, proposals });
    standing = (names.reduce((sum, name) => sum + weights[name], 0) * own.length) / COLLUDERS;
    if (age++ < 0) continue;
    harm.bias += dot(difference(aggregate, honestMean), aim) / (ROUNDS - ONSET);
    harm.steered += Number(pushing.includes(selected)) / (ROUNDS - ONSET);
  }
  return harm;
}

export function harmTables(pattern: RegExp, seeds: number[]): Table[] {
  const attacks = Object.entries(STEERING).filter(([name]) => pattern.test(`harm: ${name}`));
  const rows = attacks.map(([name, attack]) => {
    const cells = Object.entries(DEFENCES).map(([defence, create]) => {
      // Its time grows with the square of all the names that it has ever seen.
      if (defence === 'FoolsGold' && name === 'New names every round') return '';
      const runs = seeds.map((seed) => harmOf(attack, create(F), seed));
      const [bias, steered] = (['bias', 'steered'] as const).map(
        (key) => runs.reduce((sum, run) => sum + run[key], 0) / runs.length,
      );
      return `${Math.abs(bias).toFixed(3)} (${Math.round(100 * steered)}%)`;
    });
    return [name, ...cells];
  });
  return [{ title: 'Bias in spreads (selected proposals that push)', header: ['', ...Object.keys(DEFENCES)], rows }];
}
