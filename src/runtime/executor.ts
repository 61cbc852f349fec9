import type { Context } from '../audit/job.js';
import type { Batch, Steps } from '../audit/steps.js';
import type { Storage } from '../audit/storage.js';
import { sum } from '../system/sum.js';

/** Where an audit's tasks run and its intermediate data lies: on this machine's threads, or on a cluster. */
export interface Executor {
  storage: Storage;
  maxChunkBytes: number;
  run(batch: Batch, context: Context): Promise<void>;
}

export interface Progress {
  label: string;
  unit: 'bytes' | 'items';
  done: number;
  total: number;
}

export async function drive<Outcome>(
  steps: Steps<Outcome>,
  run: (batch: Batch) => Promise<void>,
  onProgress: (progress: Progress) => void = () => {},
): Promise<Outcome> {
  for (let step = steps.next(); ; step = steps.next()) {
    if (step.done) return step.value;
    const batch = step.value;
    const { work, weights } = batch;
    const total = sum(weights);
    let done = 0;
    await run({
      ...batch,
      collect(index, result) {
        batch.collect(index, result);
        done += weights[index];
        onProgress({ label: work.label, unit: work.unit, done, total });
      },
    });
  }
}
