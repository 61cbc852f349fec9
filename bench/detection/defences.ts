// What a planner would act on under the guard, and under the rules that it is compared with.
import { CaptureGuard, centredClipping, coordinateMedian, krum, type SimulatedRound } from 'byzaudit';
import { addScaled, difference, lengthOf, meanOf } from '../../src/simulate/federation/vectors.js';
import { DETECTORS } from './detectors.js';

export interface Decision {
  aggregate: ArrayLike<number>;
  selected: string;
  /** What colluders can read. A rule without weights shows equal ones. */
  weights: Record<string, number>;
}

export type Defence = (round: SimulatedRound) => Decision;

/** Selects the agent nearest the aggregate, of those with any weight. */
function decided(
  { proposals }: SimulatedRound,
  aggregate: ArrayLike<number>,
  given?: Record<string, number>,
): Decision {
  const agents = Object.keys(proposals);
  const weights = given ?? Object.fromEntries(agents.map((agent) => [agent, 1 / agents.length]));
  const distances = agents.map((agent) =>
    weights[agent] > 0 ? lengthOf(difference(proposals[agent], aggregate)) : Infinity,
  );
  return { aggregate, weights, selected: agents[distances.indexOf(Math.min(...distances))] };
}

function guard(f: number): Defence {
  const instance = new CaptureGuard({ f });
  return ({ proposals }) => {
    const { aggregate, selected, weights } = instance.observe({ proposals });
    if (!aggregate || !selected) throw new Error('the guard stalled');
    return { aggregate, selected, weights };
  };
}

function clipping(): Defence {
  let start: Float32Array | Float64Array | undefined;
  return (round) => {
    start = centredClipping(Object.values(round.proposals), { start, iterations: 3 });
    return decided(round, start);
  };
}

/** The mean under a filter's weights, or without those that it names. The filter sees updates from the plain mean. */
function filtered(name: string, f: number): Defence {
  const detect = DETECTORS[name](f);
  return (round) => {
    const [agents, rows] = [Object.keys(round.proposals), Object.values(round.proposals)];
    const { named, weights } = detect({ ...round, accepted: meanOf(rows) });
    const kept = agents.map((agent) => (named.includes(agent) ? 0 : (weights?.get(agent) ?? 1) || 0));
    const total = kept.reduce((a, b) => a + b);
    const shares = kept.map((weight) => (total > 0 ? weight / total : 1 / rows.length));
    const aggregate = rows.reduce<Float64Array>(
      (sum, row, i) => addScaled(sum, row, shares[i]),
      new Float64Array(rows[0].length),
    );
    return decided(round, aggregate, Object.fromEntries(agents.map((agent, i) => [agent, shares[i]])));
  };
}

export const DEFENCES: Record<string, (f: number) => Defence> = {
  byzaudit: guard,
  Median: () => (round) => decided(round, coordinateMedian(Object.values(round.proposals))),
  Krum: (f) => (round) => decided(round, krum(Object.values(round.proposals), f)),
  'Centred clipping': clipping,
  FoolsGold: (f) => filtered('FoolsGold', f),
  Safeguard: (f) => filtered('Safeguard', f),
};
