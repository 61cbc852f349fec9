// An audit is a generator of batches of tasks. Whoever drives it decides where they run: here, on threads or on a
// cluster.
import { sum } from '../system/sum.js';
import type { Context } from './job.js';

/** What a progress bar counts while tasks run, and about how long one core takes for each. */
export interface Work {
  label: string;
  unit: 'bytes' | 'items';
  secondsPerUnit: number;
}

/** A function from plain data to plain data, which any thread can find by its name in tasks.ts. */
export interface TaskType<Input, Result> {
  name: string;
  work: Work;
  run(context: Context, input: Input): Result;
}

export interface Task {
  type: string;
  input: unknown;
}

/** Tasks that may run in any order, and at once. */
export interface Batch {
  work: Work;
  /** How many units of work each task is. */
  weights: number[];
  /** A rough cost on one core, to decide whether threads are worth starting. */
  seconds: number;
  /** A task as it is sent elsewhere. */
  task(index: number): Task;
  /** Runs a task on this thread. */
  run(context: Context, index: number): unknown;
  /** Takes each task's result, once. */
  collect(index: number, result: unknown): void;
}

export type Steps<Outcome> = Generator<Batch, Outcome, void>;

/** Runs one task for each weight, and hands over each result as it comes. */
export function* forEachTask<Input, Result>(
  { name, work, run }: TaskType<Input, Result>,
  weights: number[],
  inputOf: (index: number) => Input,
  collect: (index: number, result: Result) => void,
): Steps<void> {
  if (weights.length === 0) return;
  yield {
    work,
    weights,
    seconds: sum(weights) * work.secondsPerUnit,
    task: (index) => ({ type: name, input: inputOf(index) }),
    run: (context, index) => run(context, inputOf(index)),
    collect,
  };
}

/** The result of each task, in order. */
export function* inParallel<Input, Result>(
  type: TaskType<Input, Result>,
  weights: number[],
  inputOf: (index: number) => Input,
): Steps<Result[]> {
  const results = new Array<Result>(weights.length);
  yield* forEachTask(type, weights, inputOf, (index, result) => {
    results[index] = result;
  });
  return results;
}

export function runHere<Outcome>(context: Context, steps: Steps<Outcome>): Outcome {
  for (let step = steps.next(); ; step = steps.next()) {
    if (step.done) return step.value;
    const batch = step.value;
    for (const index of batch.weights.keys()) batch.collect(index, batch.run(context, index));
  }
}
