import type { Batch, Task } from '../../audit/steps.js';
import { sum } from '../../audit/trace.js';

/** Enough work to dwarf the millisecond or so that the queue and the store take for a job. */
const BUNDLE_SECONDS = 0.04;
/** A batch too small for that is still shared out, since its cost is only an estimate. */
const MIN_BUNDLES = 16;
const MAX_TASKS = 256;

/** Consecutive tasks of a batch, which run as one job. */
export interface Bundle {
  first: number;
  count: number;
}

/** They depend on the batch alone, so a rerun makes the same ones however many workers there are. */
export function bundlesOf({ count, seconds, progress: { weights } }: Batch): Bundle[] {
  const fullWeight = sum(weights) * Math.min(1 / MIN_BUNDLES, BUNDLE_SECONDS / seconds);
  const bundles: Bundle[] = [];
  for (let first = 0, end = 0; first < count; first = end) {
    let weight = weights[end++];
    while (end < count && end - first < MAX_TASKS && weight + weights[end] <= fullWeight) weight += weights[end++];
    bundles.push({ first, count: end - first });
  }
  return bundles;
}

export function tasksOf(batch: Batch, { first, count }: Bundle): Task[] {
  return Array.from({ length: count }, (_, offset) => batch.task(first + offset));
}
