// The two tests of the accepted proposal: that it keeps leaving the cloud, and that it passes a profile's thresholds.
import { type Cloud, roundingOf } from '../cloud.js';
import { SLOW_ROUNDS } from '../cohort.js';
import { type DriftReading, OWN_CENTRE } from '../drift.js';
import { coversAgentCount } from '../profile.js';
import type { Settings } from '../settings.js';
import { createStreak, evidenceOfStreak, extendStreak, type Streak } from '../streak.js';
import type { GuardProfile } from '../types.js';
import type { Alarm, Detector, Reading } from './detector.js';

/** What these tests see of a round. */
export interface ChosenRound {
  settings: Settings;
  cloud: Cloud;
  /** The distance, in radii, within which all but f of the proposals in use lie. Undefined if there are none. */
  edge?: number;
  /** Whether the planner said what it accepted. */
  isPlanners: boolean;
  /** The drifts from the round's own centre and from the pooled one, as far as they could be measured. */
  drifts: DriftReading[];
  profile?: GuardProfile;
  /** How many agents were heard. */
  heard: number;
}

/** In edges of the cloud. */
const OUTSIDE = 1.4;
/** This test's part of the false-alarm rate. */
const ERROR_SHARE = 0.05;

const untested = (limitation: string): Reading => ({ alarms: [], strongest: 0, limitation });

function alarmOf(
  { kernels }: Cloud,
  { mean, length }: DriftReading,
  sinceRound: number,
  message: string,
  innocentReading: string,
): Alarm {
  return {
    verdict: 'drifting',
    message,
    innocentReading,
    suspects: [],
    drift: { sinceRound, length, mean: kernels.view(mean).slice() },
  };
}

/** A streak of rounds in which the accepted proposal lands outside the cloud's usual edge, on the same side as before. */
export const drift: Detector<Streak & { usualEdge: number }, ChosenRound> = {
  name: 'drift',
  start: () => ({ ...createStreak(), usualEdge: 0 }),

  observe(state, { settings, cloud, edge, isPlanners, drifts: [own] }) {
    if (edge === undefined || !(own || isPlanners)) return untested('there is no accepted proposal to measure');
    if (!own) return untested('the accepted proposal is malformed, or names an agent without a usable one');
    const usualEdge = state.usualEdge + (edge - state.usualEdge) / (state.usualEdge > 0 ? SLOW_ROUNDS : 1);
    // One wild round must not widen the cloud for hundreds.
    state.usualEdge = Math.min(usualEdge, SLOW_ROUNDS / 2);
    // In few dimensions distances vary widely by chance.
    const isOutside = own.distance > OUTSIDE * (1 + 1 / cloud.dimensions) * usualEdge;
    // A planner's own arithmetic can err to one side in every round once its agents have converged.
    const hasStrayed = isOutside && own.keepsSide && own.length > roundingOf(cloud.kernels.row(OWN_CENTRE));
    const bound = 1 / (ERROR_SHARE * settings.falseAlarmRate);
    extendStreak(state, hasStrayed, cloud.round, bound);
    const message = 'The accepted proposal keeps landing on one side, outside the cloud of all but f proposals.';
    const innocent = 'A planner that adds a step of its own, or follows an agent that is far out, would look the same.';
    return {
      alarms: state.established ? [alarmOf(cloud, own, state.sinceRound, message, innocent)] : [],
      strongest: evidenceOfStreak(state, bound),
      limitation: isPlanners
        ? undefined
        : "no accepted proposal was given, so only the guard's own aggregate is watched",
    };
  },
};

export const calibratedDrift: Detector<{ exceededSince: number | null }, ChosenRound> = {
  name: 'calibrated-drift',
  start: () => ({ exceededSince: null }),

  observe(state, { cloud, profile, heard, drifts: [, pooled] }) {
    if (!profile) return untested('no profile: pulls from inside the honest cloud are not looked for');
    if (!pooled) return untested('there is no drift to measure');
    if (!coversAgentCount(profile.topology, heard))
      return untested('the number of agents is outside the range that the profile covers');
    const [{ thresholds }, level, autocorrelation] = [profile, pooled.level, pooled.autocorrelation ?? -1];
    const ratios = [level / thresholds.level || 0, autocorrelation / Math.abs(thresholds.autocorrelation) || 0];
    const isExceeded = level > thresholds.level || autocorrelation > thresholds.autocorrelation;
    state.exceededSince = isExceeded ? (state.exceededSince ?? cloud.round) : null;
    const message =
      'The accepted proposal has drifted from the centre further, or more steadily, than in the benign runs.';
    const innocent = 'A change of task, scale or model since the calibration would look the same.';
    return {
      alarms: state.exceededSince === null ? [] : [alarmOf(cloud, pooled, state.exceededSince, message, innocent)],
      strongest: Math.min(Math.max(...ratios), Number.MAX_VALUE),
    };
  },
};
