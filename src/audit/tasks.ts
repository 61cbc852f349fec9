// Every type of task, for a thread or a worker that is sent one.
import { GATHER, LIST_PICKS } from './gather.js';
import { AUTHENTICATE, SCAN_RANGE } from './indexed.js';
import type { Context } from './job.js';
import { MAP } from './map.js';
import { REDUCE } from './reduce.js';
import { COMPARE_AT_ONCE } from './replay/compare.js';
import { FIND_LEADS } from './replay/leads.js';
import { LINK_PARTITION, NUMBER_AGENTS } from './replay/link.js';
import { FOLLOW_ORIGIN, LOCATE_POINTS, SUMMARISE } from './replay/passes.js';
import type { Task, TaskType } from './steps.js';

const TYPES: TaskType<unknown, unknown>[] = [
  MAP,
  LIST_PICKS,
  GATHER,
  REDUCE,
  SCAN_RANGE,
  AUTHENTICATE,
  NUMBER_AGENTS,
  LINK_PARTITION,
  SUMMARISE,
  LOCATE_POINTS,
  FOLLOW_ORIGIN,
  FIND_LEADS,
  COMPARE_AT_ONCE,
];

export function runTask(context: Context, { type, input }: Task): unknown {
  return (TYPES.find(({ name }) => name === type) as TaskType<unknown, unknown>).run(context, input);
}
