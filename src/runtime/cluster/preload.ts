import type { Task } from '../../audit/steps.js';
import type { Extent, Storage } from '../../audit/storage.js';

const MAX_PRELOAD_BYTES = 2 ** 27;

/**
 * Points the reduce tasks of a bundle at copies of their entries in memory, as far as the limit allows. Consecutive
 * partitions lie side by side in each chunk's data, so one read serves them all. Their slices are so small that to
 * fetch each by itself, once for each pass, would cost far more than to compare them.
 */
export function preloadEntries(tasks: Task[], storage: Storage): void {
  let spare = MAX_PRELOAD_BYTES;
  for (const run of adjacentRuns(tasks)) {
    const [{ source, start }, last] = [run[0], run[run.length - 1]];
    const length = last.start + last.length - start;
    if (length > spare) continue;
    spare -= length;
    const copy = { bytes: Buffer.allocUnsafe(length) };
    storage.read(source, start, copy.bytes);
    for (const extent of run) {
      extent.source = copy;
      extent.start -= start;
    }
  }
}

/** The tasks' extents, in lists of which each covers one range of one file. */
function adjacentRuns(tasks: Task[]): Extent[][] {
  const runs: Extent[][] = [];
  const latestOfChunk = new Map<object, Extent[]>();
  for (const { chunk, entries } of tasks.flatMap((task) => (task.type === 'reduce' ? task.segments : []))) {
    const run = latestOfChunk.get(chunk);
    const last = run?.at(-1);
    if (run && last?.source === entries.source && last.start + last.length === entries.start) run.push(entries);
    else latestOfChunk.set(chunk, runs[runs.push([entries]) - 1]);
  }
  return runs;
}
