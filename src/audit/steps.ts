// An audit is a generator of batches of tasks. Whoever drives it decides where they run: here, on threads or on a
// cluster.
import type { Gathered } from './chunk.js';
import { type GatherTask, gather, listPicks, type PickTask } from './gather.js';
import { type IndexTask, runIndexTask } from './indexed.js';
import type { Context } from './job.js';
import { type MapResult, type MapTask, mapChunk } from './map.js';
import { type ReduceResult, type ReduceTask, reducePartition } from './reduce.js';
import { runTraceTask } from './replay/compare.js';
import type { TraceTask } from './replay/tasks.js';

export type Task = MapTask | PickTask | GatherTask | ReduceTask | IndexTask | TraceTask;
export type TaskResult<T extends Task = Task> = T extends MapTask
  ? MapResult
  : T extends PickTask
    ? Uint32Array
    : T extends GatherTask
      ? Gathered
      : T extends ReduceTask
        ? ReduceResult
        : unknown;

/** Tasks that may run in any order, and at once. */
export interface Batch<T extends Task = Task> {
  count: number;
  task(index: number): T;
  /** Takes each task's result, once. */
  collect(index: number, result: TaskResult<T>): void;
  /** A rough cost on one core, to decide whether threads are worth starting. */
  seconds: number;
  /** For a progress bar: what is being done, and how much of it each task is. */
  progress: { label: string; unit: 'bytes' | 'items'; weights: number[] };
}

export type Steps<Outcome> = Generator<Batch, Outcome, void>;

export function runTask(context: Context, task: Task): TaskResult {
  if (task.type === 'trace') return runTraceTask(context, task);
  if (task.type === 'map') return mapChunk(context, task);
  if (task.type === 'pick') return listPicks(context, task);
  if (task.type === 'gather') return gather(context, task);
  return task.type === 'reduce' ? reducePartition(context, task) : runIndexTask(context, task);
}

export function runHere<Outcome>(context: Context, steps: Steps<Outcome>): Outcome {
  for (let step = steps.next(); ; step = steps.next()) {
    if (step.done) return step.value;
    const batch = step.value;
    for (let index = 0; index < batch.count; index++) batch.collect(index, runTask(context, batch.task(index)));
  }
}
