// The accepted proposal minus the centre, from round to round. A planner may say what it accepted after the round was
// observed, so a round makes a new state and leaves the one before it as it was.
import { lag1Autocorrelation } from '../../kernels/autocorrelation.js';
import type { FloatArray, Vector } from '../../vector.js';
import { roundingOf } from '../cloud.js';
import type { Settings } from '../settings.js';
import { signTest } from '../statistics.js';
import { createStreak, evidenceOfStreak, extendStreak, type Streak } from '../streak.js';
import type { Drift, GuardProfile } from '../types.js';
import type { Alarm } from './detector.js';

/** The drift from one kind of centre. */
export interface DriftMeter {
  latest: Float64Array;
  mean: Float64Array;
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

/** What the drift test needs of a round. */
export interface DriftRound {
  round: number;
  settings: Settings;
  centre: FloatArray;
  pooledCentre: FloatArray | null;
  /** The whitening: a deviation times `scale`, and then times `gain`, is in `radius` times radii. */
  gain: Float32Array;
  scale: number;
  radius: number;
  /** The distance, in radii, within which all but f proposals lie. */
  edge: number;
  /** Where its topology covers the round. */
  profile: GuardProfile | undefined;
}

export interface DriftReading {
  drift: Drift;
  evidence: number;
  calibratedEvidence: number;
  alarm?: Alarm & { sinceRound: number; pull: Float64Array };
}

/** A pull far smaller than the noise shows only in a long mean. */
const LEVEL_MEMORY_WINDOWS = 8;
/** In edges of the cloud. */
const OUTSIDE = 1.4;
const EDGE_MEMORY_ROUNDS = 16;
/** This test's part of the false-alarm rate. */
const ERROR_SHARE = 0.05;
/** In the cloud's own size. A longer drift is cut, so that no square overflows. */
const LONGEST_DRIFT = 1e100;

function createMeter(dimensions: number): DriftMeter {
  return { latest: new Float64Array(dimensions), mean: new Float64Array(dimensions), lengths: [], products: [] };
}

export function createDrift(dimensions: number, isPooled: boolean): DriftState {
  const pooled = isPooled ? createMeter(dimensions) : null;
  return { own: createMeter(dimensions), pooled, streak: createStreak(), usualEdge: 0, exceededSince: null };
}

const finite = (value: number): number => Math.min(value, Number.MAX_VALUE) || 0;
const appended = (values: number[], value: number, limit: number): number[] => {
  const result = values.slice(values.length < limit ? 0 : 1);
  result.push(value);
  return result;
};

function measure(
  before: DriftMeter,
  after: DriftMeter,
  accepted: Vector,
  centre: FloatArray,
  { gain, scale, radius, settings: { window } }: DriftRound,
): { drift: Drift; whitenedLength: number; isSameSide: boolean } {
  const rate = 1 / (LEVEL_MEMORY_WINDOWS * window);
  const limit = Math.min(LONGEST_DRIFT / scale, Number.MAX_VALUE / 2);
  let [squares, product, meanSquares, whitenedSquares, whitenedProduct] = [0, 0, 0, 0, 0];
  for (let k = 0; k < centre.length; k++) {
    let drift = accepted[k] - centre[k];
    if (!(Math.abs(drift) <= limit)) drift = Math.sign(drift) * limit;
    const mean = before.mean[k] + rate * (drift - before.mean[k]);
    const now = drift * scale;
    const lagged = now * (before.latest[k] * scale);
    const weight = gain[k] * gain[k];
    squares += now * now;
    product += lagged;
    meanSquares += mean * scale * (mean * scale);
    whitenedSquares += weight * now * now;
    whitenedProduct += weight * lagged;
    after.latest[k] = drift;
    after.mean[k] = mean;
  }
  const length = finite(Math.sqrt(squares) / scale);
  after.products = before.lengths.length > 0 ? appended(before.products, Math.sign(product) || 0, window - 1) : [];
  after.lengths = appended(before.lengths, length, window);
  const autocorrelation = after.lengths.length === window ? lag1Autocorrelation(after.lengths) : null;
  return {
    drift: {
      length,
      level: finite(Math.sqrt(meanSquares) / scale),
      autocorrelation,
      signTest: signTest(after.products),
    },
    whitenedLength: Math.sqrt(whitenedSquares) / radius,
    isSameSide: whitenedProduct > 0,
  };
}

function testThresholds(
  before: DriftState,
  after: DriftState,
  reading: DriftReading,
  { profile, round }: DriftRound,
): void {
  after.exceededSince = before.exceededSince;
  if (!profile || !after.pooled) return;
  const { level } = reading.drift;
  const autocorrelation = reading.drift.autocorrelation ?? -1;
  const limits = profile.thresholds;
  reading.calibratedEvidence = finite(
    Math.max(level / limits.level || 0, autocorrelation / Math.abs(limits.autocorrelation) || 0),
  );
  const isExceeded = level > limits.level || autocorrelation > limits.autocorrelation;
  after.exceededSince = isExceeded ? (before.exceededSince ?? round) : null;
  if (after.exceededSince === null) return;
  reading.alarm ??= {
    verdict: 'drifting',
    test: 'calibrated-drift',
    message: 'The accepted proposal has drifted from the centre further, or more steadily, than in the benign runs.',
    innocentReading: 'A change of task, scale or model since the calibration would look the same.',
    suspects: [],
    sinceRound: after.exceededSince,
    pull: after.pooled.mean,
  };
}

/** Writes to `after` the state that follows `before`. */
export function observeDrift(
  before: DriftState,
  after: DriftState,
  accepted: Vector,
  context: DriftRound,
): DriftReading {
  const { round, settings, centre, pooledCentre, edge } = context;
  const { drift, whitenedLength, isSameSide } = measure(before.own, after.own, accepted, centre, context);
  // One wild round would otherwise widen the cloud for hundreds.
  const usual = Math.min(before.usualEdge, EDGE_MEMORY_ROUNDS * edge);
  after.usualEdge =
    usual + (edge - usual) / Math.min(before.own.lengths.length > 0 ? EDGE_MEMORY_ROUNDS : 1, round + 1);
  const isOutside = whitenedLength > OUTSIDE * (1 + 1 / centre.length) * after.usualEdge;
  const bound = 1 / (ERROR_SHARE * settings.falseAlarmRate);
  after.streak = { ...before.streak };
  // A planner's own arithmetic can err to one side in every round once its agents have converged.
  extendStreak(after.streak, isOutside && isSameSide && drift.length > roundingOf(centre), round, bound);

  const reading: DriftReading = { drift, evidence: evidenceOfStreak(after.streak, bound), calibratedEvidence: 0 };
  if (after.streak.established) {
    reading.alarm = {
      verdict: 'drifting',
      test: 'drift',
      message: 'The accepted proposal keeps landing on one side, outside the cloud of all but f proposals.',
      innocentReading:
        'A planner that adds a step of its own, or follows an agent that is far out, would look the same.',
      suspects: [],
      sinceRound: after.streak.sinceRound,
      pull: after.own.mean,
    };
  }
  if (before.pooled && after.pooled && pooledCentre) {
    reading.drift = measure(before.pooled, after.pooled, accepted, pooledCentre, context).drift;
  }
  testThresholds(before, after, reading, context);
  return reading;
}
