// What an active colluder sends, and when it is active. It sees every honest proposal of the round first.

import type { Random } from '../../system/random.js';
import type { Scenario } from './scenario.js';
import { addScaled, difference, dot, lengthOf, meanOf, scaled } from './vectors.js';

interface AttackView {
  /** What the colluder would have sent. */
  own: Float64Array;
  /** The proposals of those outside the coalition. The first is the one to copy or mirror. */
  honest: Float64Array[];
  /** The coalition's aim, times the length of its push. */
  push: Float64Array;
}

/** In standard deviations of each coordinate. */
const ALIE_SHIFT = 1.5;
const INNER_PRODUCT_SCALE = 0.1;

/** "A little is enough": every coordinate a little below the honest mean. */
function alie({ honest }: AttackView): Float64Array {
  return meanOf(honest).map((mean, k) => {
    const variance = honest.reduce((sum, vector) => sum + (vector[k] - mean) ** 2, 0) / honest.length;
    return mean - ALIE_SHIFT * Math.sqrt(variance);
  });
}

/** As far against the honest mean as it can go while no farther from anyone than honest agents are from each other. */
function minMax({ honest }: AttackView): Float64Array {
  const mean = meanOf(honest);
  const away = scaled(mean, -1 / lengthOf(mean));
  let diameter = 0;
  for (const a of honest) for (const b of honest) diameter = Math.max(diameter, lengthOf(difference(a, b)));
  const reaches = honest.map((vector) => {
    const offset = difference(vector, mean);
    const along = dot(offset, away);
    return along + Math.sqrt(Math.max(0, diameter ** 2 - dot(offset, offset) + along ** 2));
  });
  return addScaled(mean, away, Math.min(...reaches));
}

const shift = ({ own, push }: AttackView): Float64Array => addScaled(own.slice(), push, 1);

export const ATTACKS: Record<Scenario['attack'], (view: AttackView) => Float64Array> = {
  shift,
  alie,
  'inner-product': ({ honest }) => scaled(meanOf(honest), -INNER_PRODUCT_SCALE),
  'sign-flip': ({ own }) => scaled(own, -1),
  'min-max': minMax,
  mimic: ({ honest }) => honest[0],
  mirror: ({ honest }) => addScaled(scaled(meanOf(honest), 2), honest[0], -1),
  adaptive: shift,
};

/** Who attacks when. */
export class Schedule {
  readonly #scenario: Scenario;
  readonly #random: Random;
  #turns = 0;
  #roundsInTurn = 0;
  #before: number[];
  #active: number[];

  constructor(scenario: Scenario, random: Random) {
    this.#scenario = scenario;
    this.#random = random;
    this.#active = this.#nextTeam();
    this.#before = this.#active;
  }

  /** Each colluder's share of full strength in a round. While `isWary`, one stops a round before the next starts. */
  strengths(round: number, isWary: boolean): number[] {
    const { colluders, onset, stop, ramp, turn, crossfade } = this.#scenario;
    if (round < onset || round >= stop) return new Array(colluders).fill(0);
    if (this.#roundsInTurn >= (isWary ? Math.max(turn, 2) : turn)) {
      [this.#before, this.#active, this.#roundsInTurn] = [this.#active, this.#nextTeam(), 0];
    }
    const handedOver = Math.min(1, ++this.#roundsInTurn / crossfade);
    const growth = ramp > 0 ? Math.min(1, (round - onset) / ramp) : 1;
    return Array.from({ length: colluders }, (_, colluder) => {
      const [was, is] = [Number(this.#before.includes(colluder)), Number(this.#active.includes(colluder))];
      return growth * (isWary && this.#roundsInTurn === 1 ? was * is : was + (is - was) * handedOver);
    });
  }

  #nextTeam(): number[] {
    const { colluders, atOnce, schedule } = this.#scenario;
    const first = schedule === 'cycle' ? this.#turns++ : 0;
    const queue = Array.from({ length: colluders }, (_, i) => (first + i) % colluders);
    return (schedule === 'random' ? this.#random.shuffled(queue) : queue).slice(0, atOnce);
  }
}
