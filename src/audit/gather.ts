// Between the map step and the reduce step, for formats in which one record costs as much to read as many: the records
// that the reduce step will pick are read once for each chunk, instead of once for each chunk and partition.
import { type Chunk, type Gathered, openLog } from './chunk.js';
import type { Context } from './job.js';
import { byTrace, pickMessages, type ReduceTask } from './reduce.js';
import { gather } from './reread.js';
import { forEachTask, inParallel, type Steps, type TaskType } from './steps.js';

/** The offsets of a reduce task's picks, for each of its segments. */
export const LIST_PICKS: TaskType<ReduceTask, number[][]> = {
  name: 'list-picks',
  work: { label: 'Comparing', unit: 'items', secondsPerUnit: 0 },
  run(context, task) {
    const offsets = new Map(task.segments.map((segment) => [segment, [] as number[]]));
    for (const segments of byTrace(task.segments).values()) {
      const { picks } = pickMessages(context, task, segments);
      for (const { segment, offset } of picks) offsets.get(segments[segment])?.push(offset);
    }
    return [...offsets.values()];
  },
};

export const GATHER: TaskType<{ chunk: Chunk; offsets: Uint32Array }, Gathered> = {
  name: 'gather',
  work: { label: 'Reading', unit: 'items', secondsPerUnit: 3e-6 },
  run: (context, { chunk, offsets }) => gather(context, chunk, offsets),
};

/** Gives each of the chunks its `gathered` records, if its format calls for that. The rest describes the reduce tasks. */
export function* gatherPicks(
  context: Context,
  chunks: Chunk[],
  entries: number[],
  taskOf: (index: number) => ReduceTask,
): Steps<void> {
  const inBulk = chunks.filter((chunk) => !chunk.failure && openLog(context, chunk.log).format.readsInBulk);
  if (inBulk.length === 0) return;
  const picked = new Map(inBulk.map((chunk): [Chunk, number[]] => [chunk, []]));
  yield* forEachTask(LIST_PICKS, entries, taskOf, (index, offsets) => {
    for (const [at, { chunk }] of taskOf(index).segments.entries()) {
      for (const offset of offsets[at]) picked.get(chunk)?.push(offset);
    }
  });

  const wanted = [...picked].filter(([, offsets]) => offsets.length > 0);
  const gathered = yield* inParallel(
    GATHER,
    wanted.map(([, offsets]) => offsets.length),
    (index) => ({ chunk: wanted[index][0], offsets: Uint32Array.from(new Set(wanted[index][1])).sort() }),
  );
  for (const [index, [chunk]] of wanted.entries()) chunk.gathered = gathered[index];
}
