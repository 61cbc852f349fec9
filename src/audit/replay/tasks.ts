// The steps that compare traces are pure functions of plain data, so they run wherever an audit's tasks do.
import type { Context } from '../job.js';
import type { Batch, Steps } from '../steps.js';

/** compare.ts lists them all, so that a thread can find one by its name. */
export interface TraceFunction<Input, Result> {
  name: string;
  run(context: Context, input: Input): Result;
}

export interface TraceTask {
  type: 'trace';
  name: string;
  input: unknown;
}

/** About what one of these functions takes, at most, for an event. */
const SECONDS_PER_EVENT = 20e-9;

/** The function's result for each input. `events` says how many events each call has to deal with. */
export function* inParallel<Input, Result>(
  { name }: TraceFunction<Input, Result>,
  events: number[],
  inputOf: (index: number) => Input,
): Steps<Result[]> {
  const results = new Array<Result>(events.length);
  const batch: Batch<TraceTask> = {
    count: events.length,
    task: (index) => ({ type: 'trace', name, input: inputOf(index) }),
    collect(index, result) {
      results[index] = result as Result;
    },
    seconds: SECONDS_PER_EVENT * events.reduce((total, count) => total + count, 0),
    progress: { label: 'Following messages', unit: 'items', weights: events },
  };
  if (events.length > 0) yield batch;
  return results;
}
