// The accepted proposal minus a centre, from round to round. A planner may say what it accepted after the round was
// observed, so a round makes a new meter and leaves the one before it as it was.

import { lag1Autocorrelation } from '../kernels/autocorrelation.js';
import { type Slot, SPARE_ROWS } from '../kernels/guard-kernels.js';
import type { Cloud } from './cloud.js';
import { FIRST_DRIFT_SLOT, GAIN } from './cohort.js';
import { appended, signTest } from './statistics.js';
import type { Drift } from './types.js';

/** The rows that hold the round's own trimmed median, and that of the window. */
export const [OWN_CENTRE, POOLED_CENTRE] = SPARE_ROWS;

export interface DriftMeter {
  /** The row of its centre. */
  centre: number;
  /** The latest drift at length one and its running mean in multiples of `unit`, so that no scale overflows a float32. */
  slots: { drift: Slot; mean: Slot };
  spareSlots: { drift: Slot; mean: Slot };
  unit: number;
  level: number;
  /** Over the window, oldest first. */
  lengths: number[];
  products: number[];
}

export interface DriftReading extends Drift {
  meter: DriftMeter;
  mean: Slot;
  /** After whitening: its length in radii, and whether its product with the drift before is positive. */
  distance: number;
  keepsSide: boolean;
}

/** A pull far smaller than the noise shows only in a long mean. */
const LEVEL_MEMORY_WINDOWS = 8;

/** `index` is 0 for the round's own centre and 1 for the pooled one. */
export function createMeter(index: number): DriftMeter {
  const first = FIRST_DRIFT_SLOT + 4 * index;
  const [slots, spareSlots] = [first, first + 2].map((drift) => ({ drift, mean: drift + 1 }));
  return { centre: SPARE_ROWS[index], slots, spareSlots, unit: 1, level: 0, lengths: [], products: [] };
}

const finite = (value: number): number => Math.min(value, Number.MAX_VALUE) || 0;

/** `row` holds the accepted proposal. */
export function measureDrift(before: DriftMeter, row: number, cloud: Cloud, window: number): DriftReading {
  const { centre, slots: spareSlots, spareSlots: slots } = before;
  const length = finite(cloud.kernels.distances([row], centre)[0]);
  const rate = 1 / (LEVEL_MEMORY_WINDOWS * window);
  const unit = Math.max(before.level, rate * length) || 1;
  const scale = length && finite(1 / length);
  const added = (rate * length) / unit;
  const kept = before.level && (1 - rate) * (before.unit / unit);
  const sums = cloud.kernels.advanceDrift({
    row,
    centre,
    scale,
    gain: GAIN,
    before: spareSlots,
    after: slots,
    kept,
    added,
  });
  const level = (before.level || length) && finite(unit * sums.meanLength);
  const lengths = appended(before.lengths, length, window);
  const products = before.lengths.length > 0 ? appended(before.products, sums.lagged, window - 1) : [];
  return {
    length,
    level,
    autocorrelation: lengths.length === window ? lag1Autocorrelation(lengths) : null,
    signTest: signTest(products),
    meter: { centre, slots, spareSlots, unit, level, lengths, products },
    mean: slots.mean,
    distance: (length * cloud.scale * sums.whitenedLength) / cloud.radius,
    keepsSide: sums.whitenedLagged > 0,
  };
}
