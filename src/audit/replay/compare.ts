// Compares one replay with the recording, or weighs a recording by itself.
import type { Context } from '../job.js';
import { inParallel, runHere, type Steps, type TaskType } from '../steps.js';
import { memoryStorage } from '../storage.js';
import { classify } from './classify.js';
import { FIND_LEADS } from './leads.js';
import { linkTraces } from './link.js';
import { SUMMARISE } from './passes.js';
import type { Lead, ReplayResult } from './results.js';
import type { StoredTrace } from './stored-trace.js';
import { FOLLOWING_EVENTS } from './stored-trace.js';

export interface Comparison {
  /** The recording, and the replay if there is one. */
  traces: StoredTrace[];
  /** Whether each one's leads are wanted. */
  wantsLeads: boolean[];
  strict: boolean;
  /** What one task may hold in memory. */
  memoryBytes: number;
}

export interface Compared {
  replay: Omit<ReplayResult, 'file'> | undefined;
  /** For each trace, its leads or the reason why there are none. */
  leads: (Lead[] | string)[];
}

/** Returns undefined if the traces have too many agents. */
export function* compare(context: Context, comparison: Comparison): Steps<Compared | undefined> {
  const { wantsLeads, strict, memoryBytes } = comparison;
  const linked = yield* linkTraces(comparison.traces, wantsLeads, memoryBytes);
  if (!linked) return undefined;
  const rows = linked.map((trace) => trace.rows);
  const summarised = yield* inParallel(SUMMARISE, rows, (side) => ({ ...linked[side], census: [] }));
  const traces = linked.map((trace, side) => ({ ...trace, census: [], opening: summarised[side].opening }));
  const summaries = summarised.map(({ summary }) => summary);
  const replay = traces.length > 1 ? yield* classify(context, traces, summaries, strict) : undefined;

  const isNews = replay?.fidelity === 'reordered' || replay?.fidelity === 'diverged';
  const wanted = [...traces.keys()].filter((side) => wantsLeads[side] && (side === 0 || isNews));
  const causal = wanted.filter((side) => summaries[side].earlyReceives.count === 0);
  const found = yield* inParallel(
    FIND_LEADS,
    causal.map((side) => rows[side]),
    (index) => ({ trace: { ...linked[causal[index]], partitions: [] }, summary: summaries[causal[index]] }),
  );
  const leads = traces.map((_, side) => {
    if (causal.includes(side)) return found[causal.indexOf(side)] ?? 'has too many runs, kinds and agents';
    return wanted.includes(side) ? 'has a receive before its send' : [];
  });
  return { replay, leads };
}

/** All of `compare` in one task. What passes between its steps stays in that task's memory. */
export const COMPARE_AT_ONCE: TaskType<Comparison, Compared | undefined> = {
  name: 'compare-at-once',
  work: FOLLOWING_EVENTS,
  run(outer, comparison) {
    const context = { ...outer, storage: { read: outer.storage.read.bind(outer.storage), keep: memoryStorage.keep } };
    return runHere(context, compare(context, comparison));
  },
};
