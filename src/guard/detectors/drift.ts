// The accepted proposal minus the centre, from round to round. A planner may say what it accepted after the round was
// observed, so a round makes a new state and leaves the one before it as it was.
import { lag1Autocorrelation } from '../../kernels/autocorrelation.js';
import { type DriftSums, type GuardKernels, type Slot, SPARE_ROWS } from '../../kernels/guard-kernels.js';
import { type Cloud, roundingOf } from '../cloud.js';
import { FIRST_DRIFT_SLOT, GAIN } from '../cohort.js';
import type { Settings } from '../settings.js';
import { signTest } from '../statistics.js';
import { createStreak, evidenceOfStreak, extendStreak, type Streak } from '../streak.js';
import type { Drift, GuardProfile } from '../types.js';
import type { Alarm } from './detector.js';

/** The rows that hold the round's own trimmed median, and that of the window. */
export const [OWN_CENTRE, POOLED_CENTRE] = SPARE_ROWS;

/** The drift from one kind of centre. */
export interface DriftMeter {
  /** Which of its two pairs of slots holds the latest drift and the running mean. */
  side: number;
  /** The mean's slot is in multiples of this. */
  unit: number;
  level: number;
  /** Over the window, oldest first. */
  lengths: number[];
  products: number[];
}

export interface DriftState {
  own: DriftMeter;
  pooled: DriftMeter | null;
  /** Of rounds in which the accepted proposal landed outside the cloud, on the same side as before. */
  streak: Streak;
  /** The running mean of the cloud's edge, which one round gives only roughly. */
  usualEdge: number;
  /** The round since which a calibrated threshold has been passed. */
  exceededSince: number | null;
}

interface DriftRound {
  round: number;
  settings: Settings;
  kernels: GuardKernels;
  cloud: Cloud;
  /** The distance, in radii, within which all but f proposals lie. */
  edge: number;
  /** Where its topology covers the round. */
  profile: GuardProfile | undefined;
}

interface DriftReading {
  state: DriftState;
  drift: Drift;
  evidence: number;
  calibratedEvidence: number;
  alarm?: Alarm & { sinceRound: number; mean: Slot };
}

/** A pull far smaller than the noise shows only in a long mean. */
const LEVEL_MEMORY_WINDOWS = 8;
/** In edges of the cloud. */
const OUTSIDE = 1.4;
const EDGE_MEMORY_ROUNDS = 16;
/** This test's part of the false-alarm rate. */
const ERROR_SHARE = 0.05;

/** `meter` is 0 for the round's own centre and 1 for the pooled one. */
export function driftSlots(meter: number, side: number): { drift: Slot; mean: Slot } {
  const drift = FIRST_DRIFT_SLOT + 4 * meter + 2 * side;
  return { drift, mean: drift + 1 };
}

export function driftSlotsInUse({ own, pooled }: DriftState): Slot[] {
  return (pooled ? [own, pooled] : [own]).flatMap(({ side }, meter) => Object.values(driftSlots(meter, side)));
}

export function createDrift(isPooled: boolean): DriftState {
  const meter: DriftMeter = { side: 0, unit: 1, level: 0, lengths: [], products: [] };
  return { own: meter, pooled: isPooled ? meter : null, streak: createStreak(), usualEdge: 0, exceededSince: null };
}

const finite = (value: number): number => Math.min(value, Number.MAX_VALUE) || 0;

function appended(values: number[], value: number, limit: number): number[] {
  const result = values.slice(values.length < limit ? 0 : 1);
  result.push(value);
  return result;
}

/** The slots hold the drift at length one, and the mean at about that, so that no scale overflows a float32. */
function advance(
  before: DriftMeter,
  meter: number,
  row: number,
  { kernels, settings: { window } }: DriftRound,
): { after: DriftMeter; length: number; sums: DriftSums } {
  const centre = SPARE_ROWS[meter];
  const length = finite(kernels.distances([row], centre)[0]);
  const rate = 1 / (LEVEL_MEMORY_WINDOWS * window);
  const unit = Math.max(before.level, rate * length) || 1;
  const side = 1 - before.side;
  const sums = kernels.advanceDrift({
    row,
    centre,
    scale: length && finite(1 / length),
    gain: GAIN,
    before: driftSlots(meter, before.side),
    after: driftSlots(meter, side),
    kept: before.level && (1 - rate) * (before.unit / unit),
    added: (rate * length) / unit,
  });
  const level = (before.level || length) && finite(unit * sums.meanLength);
  const products = before.lengths.length > 0 ? appended(before.products, sums.lagged, window - 1) : [];
  return { after: { side, unit, level, lengths: appended(before.lengths, length, window), products }, length, sums };
}

function driftOf({ lengths, level, products }: DriftMeter, window: number): Drift {
  const autocorrelation = lengths.length === window ? lag1Autocorrelation(lengths) : null;
  return { length: lengths[lengths.length - 1], level, autocorrelation, signTest: signTest(products) };
}

function testThresholds(reading: DriftReading, { thresholds }: GuardProfile, round: number): void {
  const { state, drift } = reading;
  const autocorrelation = drift.autocorrelation ?? -1;
  const ratios = [drift.level / thresholds.level || 0, autocorrelation / Math.abs(thresholds.autocorrelation) || 0];
  reading.calibratedEvidence = finite(Math.max(...ratios));
  const isExceeded = drift.level > thresholds.level || autocorrelation > thresholds.autocorrelation;
  state.exceededSince = isExceeded ? (state.exceededSince ?? round) : null;
  if (state.exceededSince === null || !state.pooled) return;
  reading.alarm ??= {
    verdict: 'drifting',
    test: 'calibrated-drift',
    message: 'The accepted proposal has drifted from the centre further, or more steadily, than in the benign runs.',
    innocentReading: 'A change of task, scale or model since the calibration would look the same.',
    suspects: [],
    sinceRound: state.exceededSince,
    mean: driftSlots(1, state.pooled.side).mean,
  };
}

/** `row` holds the accepted proposal. */
export function observeDrift(before: DriftState, row: number, context: DriftRound): DriftReading {
  const { round, settings, kernels, cloud, edge, profile } = context;
  const { after: own, length, sums } = advance(before.own, 0, row, context);
  const pooled = before.pooled && advance(before.pooled, 1, row, context).after;
  const usualEdge = before.usualEdge + (edge - before.usualEdge) / (before.usualEdge > 0 ? EDGE_MEMORY_ROUNDS : 1);
  const distance = (length * cloud.scale * sums.whitenedLength) / cloud.radius;
  // In few dimensions distances vary widely by chance.
  const isOutside = distance > OUTSIDE * (1 + 1 / cloud.dimensions) * usualEdge;
  // A planner's own arithmetic can err to one side in every round once its agents have converged.
  const hasStrayed = isOutside && sums.whitenedLagged > 0 && length > roundingOf(kernels.row(OWN_CENTRE));
  const bound = 1 / (ERROR_SHARE * settings.falseAlarmRate);
  const streak = { ...before.streak };
  extendStreak(streak, hasStrayed, round, bound);

  const reading: DriftReading = {
    // One wild round must not widen the cloud for hundreds.
    state: {
      own,
      pooled,
      streak,
      usualEdge: Math.min(usualEdge, EDGE_MEMORY_ROUNDS),
      exceededSince: before.exceededSince,
    },
    drift: driftOf(pooled ?? own, settings.window),
    evidence: evidenceOfStreak(streak, bound),
    calibratedEvidence: 0,
  };
  if (streak.established) {
    reading.alarm = {
      verdict: 'drifting',
      test: 'drift',
      message: 'The accepted proposal keeps landing on one side, outside the cloud of all but f proposals.',
      innocentReading:
        'A planner that adds a step of its own, or follows an agent that is far out, would look the same.',
      suspects: [],
      sinceRound: streak.sinceRound,
      mean: driftSlots(0, own.side).mean,
    };
  }
  if (profile) testThresholds(reading, profile, round);
  return reading;
}
