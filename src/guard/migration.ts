// Opens a snapshot of version 1. Its settings, round, quarantine and drift window carry over. Its other statistics have
// no counterpart, so the agents' records begin again.
import type { FloatArray } from '../vector.js';
import { type DriftMeter, driftSlots } from './detectors/drift.js';
import { LONGEST_STEP } from './means.js';
import { rotationOf } from './quarantine.js';
import type { Settings } from './settings.js';
import type { Saved } from './snapshot.js';
import { createRun } from './state.js';
import type { GuardOptions, Suspect } from './types.js';

interface MeterV1 {
  /** Its vectors are slots, in multiples of `unit`. */
  trace: { residual: number };
  mean: number;
  unit: number;
  lengths: number[];
  products: number[];
}

interface SavedV1 {
  options: GuardOptions;
  rounds: number;
  slots: (Float32Array | null)[];
  state?: {
    settings: Settings;
    dimensions: number;
    lengthVote: { backers: number; lostRounds: number };
    rotation: { spreads: { latest: number } };
    meter: MeterV1;
    pooled: { survivors: FloatArray[][]; meter: MeterV1; exceededSince: number | null } | null;
    quarantine: {
      convictions: {
        direction: number;
        inmates: (Suspect & { border: number; inSpreads: boolean; restedRounds: number })[];
        roundsToRest: number;
      }[];
      probation: { lastRound: number } | null;
    };
  };
}

export function migrated({ options, rounds, slots, state }: SavedV1): Saved {
  const saved: Saved = {
    // The default aggregate of version 1 is one of its settings.
    options: { ...options, aggregator: options.aggregator ?? 'trimmed-median' },
    embeds: false,
    rulings: { excluded: new Set(), excused: [] },
    rounds,
    vectors: new Map(),
  };
  if (!state) return saved;
  const { settings, dimensions, lengthVote, quarantine, pooled } = state;
  const run = { ...createRun(options, settings, dimensions, lengthVote.backers), lostRounds: lengthVote.lostRounds };
  const meterOf = ({ trace, mean, unit, lengths, products }: MeterV1, index: number): DriftMeter => {
    const vector = slots[mean] as Float32Array;
    const target = driftSlots(index, 0);
    saved.vectors.set(target.drift, slots[trace.residual] as Float32Array).set(target.mean, vector);
    return {
      side: 0,
      unit,
      level: unit * Math.sqrt(vector.reduce((sum, value) => sum + value * value, 0)),
      lengths,
      products,
    };
  };
  run.drift.own = meterOf(state.meter, 0);
  if (pooled) {
    run.survivors = pooled.survivors;
    Object.assign(run.drift, { pooled: meterOf(pooled.meter, 1), exceededSince: pooled.exceededSince });
  }
  rotationOf(run).coalitions = quarantine.convictions.map(({ direction, inmates, roundsToRest }) => ({
    direction: slots[direction] as Float32Array,
    roundsToRest,
    members: inmates.map(({ agent, sinceRound, evidence, border, inSpreads, restedRounds }) => {
      // Positions are now in radii, and pulled in to about LONGEST_STEP.
      const radii = Math.min(inSpreads ? border : border / state.rotation.spreads.latest, LONGEST_STEP / 2);
      return { agent, sinceRound, evidence, border: radii, restedRounds, lastSeenRound: rounds - 1 };
    }),
  }));
  if (quarantine.probation) run.probation = { firstRound: rounds, lastRound: quarantine.probation.lastRound };
  return { ...saved, run };
}
