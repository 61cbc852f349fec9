// What the SIMD kernels of a guard and their pure-TS twin both provide.
import type { FloatArray, Vector } from '../vector.js';

/** Names a float32 vector that stays with the kernels from round to round. It starts as zeros. */
export type Slot = number;

/** One agent's vectors. */
export interface AgentSlots {
  /** Its whitened deviations in this round and in the one before. */
  latest: Slot;
  previous: Slot;
  /** The running mean of its squared deviations. */
  variance: Slot;
  /** Its slow mean less its habit. */
  change: Slot;
  /** Its slow mean. */
  level: Slot;
}

/** The share of a new value in each running mean. */
export interface Rates {
  slow: number;
  habit: number;
}

/** How a round's deviations enter the means. */
export interface MeansUpdate {
  /** Multiplies `latest`, in place. */
  scale: number;
  /** The result is pulled in to this distance from the habit. */
  reach: number;
  /** Receives that value less the slow mean. */
  residual: Slot;
  probe: Slot;
}

export interface Remembered {
  /** The distance from `previous` to `latest`. */
  step: number;
  /** The residual's products with itself and with the probe. */
  squares: number;
  probed: number;
}

/** The most vectors in a Gram matrix, and the length of its rows. */
export const GRAM_SIZE = 64;

/** A drift d = scale × (row − centre), and its running mean: kept × the mean before + added × d. */
export interface DriftStep {
  row: number;
  centre: number;
  scale: number;
  gain: Slot;
  before: { drift: Slot; mean: Slot };
  after: { drift: Slot; mean: Slot };
  kept: number;
  added: number;
}

export interface DriftSums {
  /** The product of d with the drift before, plain and after whitening. */
  lagged: number;
  whitenedLagged: number;
  whitenedLength: number;
  meanLength: number;
}

/** The row from which deviations are measured, and two more that hold no proposal. */
export const CENTRE = -1;
export const SPARE_ROWS = [-2, -3];

/** A guard's arithmetic on long vectors. It holds one round's rows and the slots. */
export interface GuardKernels {
  /** Makes room for `count` rows, of float64 if `wide`. */
  begin(count: number, wide: boolean): void;
  /** Hashes a text. Returns whether the row is usable: its numbers are finite, or its text has a word. */
  put(row: number, content: Vector | string): boolean;
  /** Like `view`, valid until the next call that puts or writes. */
  row(row: number): FloatArray;
  view(slot: Slot): Float32Array;
  /** Views of all slots up to the highest in use, whole: what rounding leaves in their padding can break a tie. */
  views(): Float32Array[];
  /** Fills a slot with one of those, or with a vector. */
  load(slot: Slot, values: Float32Array): void;
  centreOnMedian(rows: number[]): void;
  /** Adds the sum of weight × (row − centre) to the centre. */
  moveCentre(rows: number[], weights: number[]): void;
  distances(rows: number[], from: number): number[];
  advanceDrift(step: DriftStep): DriftSums;
  /** The length of z = gain × scale × (row − centre). */
  whitenedDistance(row: number, scale: number, gain: Slot): number;
  /** The same, and stores z as the agent's `latest` and moves its `variance` at `rate`. */
  whiten(row: number, scale: number, gain: Slot, agent: AgentSlots, rate: number): number;
  /**
   * Sets gain = sqrt(floor / (variance + floor)), with each coordinate's median variance. The floor is `floorShare` of
   * the 90th percentile of the coordinates in use, each at the variance that two thirds of the agents stay within.
   */
  fitGain(gain: Slot, variances: Slot[], floorShare: number): void;
  remember(agent: AgentSlots, rates: Rates, update: MeansUpdate): Remembered;
  dot(a: Slot, b: Slot): number;
  /** Takes a copy of a slot, whose squared length is given, as vector number `place` of the next Gram matrix. */
  stage(place: number, slot: Slot, squares: number): void;
  /** The products of the first `count` staged vectors, to about 1e-5 of their lengths' product. Valid until the next. */
  gram(count: number): Float64Array;
  /** Returns the length of the weighted sum. */
  combine(target: Slot, slots: Slot[], weights: number[]): number;
}

/** A coordinate with less variance than this is not in use. */
export const UNUSED_VARIANCE = 1e-28;
