// The guard and the rules it is compared with, behind one interface. The baselines are measured here and not shipped.
import { CaptureGuard, detectRotationCapture, type SimulatedRound, trimmedMedian } from 'byzaudit';
import { addScaled, difference, dot, lengthOf } from '../../src/simulate/federation/vectors.js';

export interface Reading {
  alarm: boolean;
  named: string[];
  /** Of a filter that weighs agents, rather than keeping or dropping them. */
  weights?: Map<string, number>;
}

export type Detector = (round: SimulatedRound) => Reading;

const WINDOW = 9;
const CUSTOMARY_THRESHOLD = 0.35;

const naming = (named: string[]): Reading => ({ alarm: named.length > 0, named });

function guard(f: number): Detector {
  const instance = new CaptureGuard({ f });
  return (round) => {
    const { verdict, suspects } = instance.observe(round);
    return { alarm: verdict !== 'clean', named: suspects };
  };
}

/** A rule on the last window of drifts from each round's own centre. */
function onDrifts(f: number, rule: (drifts: Float64Array[]) => boolean): Detector {
  let drifts: Float64Array[] = [];
  return ({ proposals, accepted }) => {
    const rows = Object.values(proposals);
    const centre = trimmedMedian(rows, Math.min(f, rows.length - 1));
    drifts = [...drifts, difference(accepted ?? centre, centre)].slice(-WINDOW);
    return { alarm: drifts.length === WINDOW && rule(drifts), named: [] };
  };
}

function autocorrelation(f: number): Detector {
  const rest = { faultCounts: new Uint8Array(WINDOW), f, window: WINDOW, threshold: CUSTOMARY_THRESHOLD };
  return onDrifts(f, (drifts) => detectRotationCapture({ displacements: drifts.map(lengthOf), ...rest }));
}

function signs(f: number): Detector {
  return onDrifts(f, (drifts) => drifts.slice(1).every((drift, i) => dot(drift, drifts[i]) > 0));
}

/** Sums each agent's updates: its proposal less the one accepted in the round before. */
class UpdateSums {
  readonly byAgent = new Map<string, Float64Array>();
  #accepted: SimulatedRound['accepted'];

  add({ proposals, accepted }: SimulatedRound): void {
    for (const [agent, proposal] of Object.entries(proposals)) {
      if (!this.#accepted) break;
      const sum = this.byAgent.get(agent) ?? new Float64Array(proposal.length);
      this.byAgent.set(agent, addScaled(sum, difference(proposal, this.#accepted), 1));
    }
    this.#accepted = accepted;
  }
}

/** FoolsGold (Fung, Yoon and Beschastnikh) weighs agents whose histories are alike. One with no weight left is named. */
function foolsGold(): Detector {
  const sums = new UpdateSums();
  return (round) => {
    sums.add(round);
    const histories = [...sums.byAgent.values()];
    const lengths = histories.map(lengthOf);
    const cosines = histories.map((a, i) =>
      histories.map((b, j) => (i === j ? 0 : dot(a, b) / (lengths[i] * lengths[j]))),
    );
    const closest = cosines.map((row) => Math.max(...row));
    const pardon = (i: number, j: number): number => (closest[i] < closest[j] ? closest[i] / closest[j] : 1);
    const weights = cosines.map((row, i) => 1 - Math.max(...row.map((cosine, j) => cosine * pardon(i, j))));
    const logit = (weight: number): number => Math.log(weight / (1 - weight)) + 0.5;
    const heaviest = Math.max(...weights);
    const final = [...sums.byAgent.keys()].map(
      (agent, i) => [agent, Math.min(1, Math.max(0, logit(Math.max(0, weights[i]) / heaviest)))] as const,
    );
    return { ...naming(final.filter(([, weight]) => weight === 0).map(([agent]) => agent)), weights: new Map(final) };
  };
}

const SAFEGUARD_WINDOWS = [WINDOW, 6 * WINDOW];
const SAFEGUARD_MARGIN = 1.5;

/**
 * Safeguard (Allen-Zhu, Ebrahimian, Li and Alistarh) sums updates over a short and a long window, and drops an agent
 * whose sum lies far from that of the most central one. The windows and the margin are this benchmark's choice.
 */
function safeguard(): Detector {
  const windows = SAFEGUARD_WINDOWS.map((rounds) => ({ rounds, sums: new UpdateSums() }));
  const dropped = new Set<string>();
  let seen = 0;
  return (round) => {
    seen++;
    for (const { rounds, sums } of windows) {
      sums.add(round);
      if (seen % rounds !== 0) continue;
      const all = [...sums.byAgent.values()];
      const distances = all.map((a) => all.map((b) => lengthOf(difference(a, b))));
      const reaches = distances.map((row) => row.toSorted((a, b) => a - b)[row.length >> 1]);
      const reach = Math.min(...reaches);
      const fromCentral = distances[reaches.indexOf(reach)];
      for (const [i, agent] of [...sums.byAgent.keys()].entries())
        if (fromCentral[i] > SAFEGUARD_MARGIN * reach) dropped.add(agent);
      sums.byAgent.clear();
    }
    return naming([...dropped]);
  };
}

export const DETECTORS: Record<string, (f: number) => Detector> = {
  byzaudit: guard,
  'Autocorrelation > 0.35': autocorrelation,
  'Eight positive signs': signs,
  FoolsGold: foolsGold,
  Safeguard: safeguard,
};
