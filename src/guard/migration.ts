// Opens a snapshot of version 1. Its settings, round, quarantine and drift window carry over. Its other statistics have
// no counterpart, so the agents' records begin again.
import type { FloatArray } from '../vector.js';
import { REACH } from './means.js';
import type { Settings } from './settings.js';
import type { Saved } from './snapshot.js';
import { createRun, quarantineOf } from './state.js';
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
  slots: Float32Array[];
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

export function migrated({ options: given, rounds, slots, state }: SavedV1): Saved {
  // The default aggregate of version 1 is one of its settings.
  const options = { ...given, aggregator: given.aggregator ?? 'trimmed-median' };
  const saved: Saved = { options, embeds: false, rounds, excluded: new Set(), excused: [], vectors: [] };
  if (!state) return saved;
  const { settings, dimensions, lengthVote, pooled } = state;
  const run = { ...createRun(options, settings, dimensions, lengthVote.backers), lostRounds: lengthVote.lostRounds };
  for (const [i, meter] of run.choice.meters.entries()) {
    const { trace, mean, unit, lengths, products } = i > 0 && pooled ? pooled.meter : state.meter;
    saved.vectors[meter.slots.drift] = slots[trace.residual];
    saved.vectors[meter.slots.mean] = slots[mean];
    const level = unit * Math.sqrt(slots[mean].reduce((sum, value) => sum + value * value, 0));
    Object.assign(meter, { unit, level, lengths, products });
  }
  run.survivors = pooled?.survivors ?? null;
  run.choice.detectors['calibrated-drift'] = { exceededSince: pooled?.exceededSince ?? null };
  const { convictions, probation } = state.quarantine;
  for (const { direction, inmates, roundsToRest } of convictions) {
    const members = inmates.map(({ agent, sinceRound, evidence, border, inSpreads, restedRounds }) => {
      // Positions are now in radii, and pulled in to about REACH.
      const radii = Math.min(inSpreads ? border : border / state.rotation.spreads.latest, REACH / 2);
      return { agent, sinceRound, evidence, border: radii, restedRounds, lastSeenRound: rounds - 1 };
    });
    quarantineOf(run).coalitions.push({ direction: slots[direction], members, roundsToRest });
  }
  quarantineOf(run).probation = probation && { firstRound: rounds, lastRound: probation.lastRound };
  return { ...saved, run };
}
