import { CaptureGuard } from '../guard/capture-guard.js';
import { coordinateMedian } from '../kernels/median.js';
import { checkInteger } from '../kernels/vectors.js';
import { createRandom } from '../system/random.js';
import type { FloatArray } from '../vector.js';
import { ATTACKS, Schedule } from './federation/colluders.js';
import { HonestAgents } from './federation/honest.js';
import { completeScenario, type Scenario } from './federation/scenario.js';
import { addScaled, difference, meanOf, randomDirection, scaled } from './federation/vectors.js';

export { REFERENCE_CASE, type Scenario } from './federation/scenario.js';

export interface SimulatedRound {
  proposals: Record<string, Float32Array>;
  /** Set it before the next round to close the loop through a planner of your own. */
  accepted?: FloatArray;
  /** What the task calls for, which a guard never sees. */
  truth: Float64Array;
}

export interface Federation {
  scenario: Scenario;
  f: number;
  /** Sorted. */
  colluders: string[];
  /** The way that the `shift` attack pushes, of length one. */
  aim: Float64Array;
  /** The same rounds on every call. */
  rounds(): Generator<SimulatedRound>;
}

/** An adaptive coalition runs a guard of its own, and hides its handovers while that one's evidence is above this. */
const WARY_ABOVE = 0.3;

function planned(planner: Scenario['planner'], rows: Float32Array[]): FloatArray | undefined {
  if (planner === 'none' || rows.length === 0) return undefined;
  return planner === 'median' ? coordinateMedian(rows) : new Float32Array(meanOf(rows));
}

function* playRounds(scenario: Scenario, names: string[], aim: Float64Array, seed: number): Generator<SimulatedRound> {
  const { colluders, attack, absence, absentAtRest, onset, stop, f } = scenario;
  // Apart, so that a run without the attack has the same honest noise.
  const [random, schedule] = [createRandom(3 * seed + 1), new Schedule(scenario, createRandom(3 * seed + 2))];
  const agents = new HonestAgents(scenario, random);
  const shadow = attack === 'adaptive' ? new CaptureGuard({ f }) : undefined;
  let last: SimulatedRound | undefined;
  let isWary = false;
  for (let round = 0; round < scenario.rounds; round++) {
    const views = agents.propose(last?.accepted);
    const push = scaled(aim, scenario.push * (scenario.scaledPush ? agents : scenario).spread);
    const honest = colluders < views.length ? views.slice(colluders) : views;
    const strengths = schedule.strengths(round, isWary);
    const proposals: SimulatedRound['proposals'] = {};
    for (const [place, own] of views.entries()) {
      const isResting = strengths[place] === 0 && round >= onset && round < stop;
      if (random.uniform() < absence || (absentAtRest && isResting)) continue;
      if (strengths[place] > 0)
        addScaled(own, difference(ATTACKS[attack]({ own, honest, push }), own), strengths[place]);
      const generation = agents.generationOf(place);
      proposals[generation > 0 ? `${names[place]}.${generation}` : names[place]] = new Float32Array(own);
    }
    last = { proposals, accepted: planned(scenario.planner, Object.values(proposals)), truth: agents.goal.slice() };
    if (shadow) isWary = shadow.observe(last).evidence.rotation > WARY_ABOVE;
    yield last;
  }
}

/** A seeded run of a planner whose colluders are known. */
export function simulateFederation(given: Partial<Scenario> = {}, seed = 0): Federation {
  const scenario = completeScenario(given);
  checkInteger('seed', seed, 0);
  const random = createRandom(3 * seed);
  const names = random.shuffled(Array.from({ length: scenario.agents }, (_, i) => `A${i + 1}`));
  const aim = randomDirection(random, scenario.dimensions);
  const colluders = names.slice(0, scenario.colluders).sort();
  return { scenario, f: scenario.f, colluders, aim, rounds: () => playRounds(scenario, names, aim, seed) };
}
