import { type Scenario, simulateFederation } from 'byzaudit';
import { addScaled, difference, lengthOf, meanOf } from '../../src/simulate/federation/vectors.js';
import { DETECTORS } from './detectors.js';

export interface Table {
  title: string;
  header: string[];
  rows: string[][];
}

/** How one detector did in one run. */
export interface Outcome {
  /** Whether it alarmed before the attack began, or at all in an honest run. */
  falseAlarm: boolean;
  /** Rounds of attack up to and including the first alarm among them. */
  delay?: number;
  namedExactly: boolean;
  namedHonest: boolean;
  /** The length of the sum of the colluders' effects on the accepted proposal until then, in spreads. */
  drift: number;
}

/** Plays one run to every detector, and returns their outcomes in the order of `DETECTORS`. */
export function scoreRun(given: Partial<Scenario>, seed: number): Outcome[] {
  const { scenario, colluders, rounds } = simulateFederation(given, seed);
  const onset = colluders.length > 0 ? scenario.onset : Infinity;
  const entries = Object.values(DETECTORS).map((create) => ({
    detect: create(scenario.f),
    named: new Set<string>(),
    outcome: { falseAlarm: false, drift: 0 } as Outcome,
  }));
  // With the same noise and no attack, so that the difference is the colluders' doing alone.
  const benign = simulateFederation({ ...given, colluders: 0 }, seed).rounds();
  const drift = new Float64Array(scenario.dimensions);
  let index = 0;
  for (const round of rounds()) {
    if (colluders.length > 0) {
      const [attacked, unharmed] = [round, benign.next().value].map(({ proposals }) =>
        meanOf(Object.values(proposals)),
      );
      addScaled(drift, difference(attacked, unharmed), 1 / scenario.spread);
    }
    for (const { detect, named, outcome } of entries) {
      if (onset === Infinity && outcome.falseAlarm) continue;
      const reading = detect(round);
      for (const agent of reading.named) named.add(agent);
      if (index < onset) outcome.falseAlarm ||= reading.alarm;
      if (index < onset || outcome.delay !== undefined) continue;
      outcome.drift = lengthOf(drift);
      if (reading.alarm) outcome.delay = index - onset + 1;
    }
    index++;
  }
  return entries.map(({ named, outcome }) => {
    const namedHonest = [...named].some((agent) => !colluders.includes(agent));
    return { ...outcome, namedHonest, namedExactly: !namedHonest && named.size === colluders.length };
  });
}
