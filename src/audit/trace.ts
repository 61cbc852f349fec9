// Audits traces, each a recording or a replay, by a map over their chunks and a reduce over their partitions.

import { ENTRY_BYTES } from '../kernels/entry.js';
import { sumOf } from '../system/sum.js';
import { SignatureChecker } from './checker.js';
import type { NumberedChunk } from './chunk.js';
import { findSenders } from './executions.js';
import { emptyFindings, type Findings, type Limits, mergeTraces } from './findings.js';
import { gatherPicks } from './gather.js';
import type { Archive, History } from './history.js';
import type { Context } from './job.js';
import { type MapResult, scanTrace } from './map.js';
import { applyOwnRules } from './own-rules.js';
import { REDUCE, type ReduceResult, type ReduceTask, type Segment } from './reduce.js';
import { forEachTask, type Steps, type Work } from './steps.js';
import { filesIn, type Input, type LogFile, partOf } from './storage.js';

const CHECKING: Work = { label: 'Checking signatures', unit: 'items', secondsPerUnit: 50e-6 };
/** Where only conflicts are read again, a task with fewer entries costs more to send than to run. */
const MIN_TASK_ENTRIES = 2 ** 16;

/** An audit's context, on the thread that directs it. */
export interface Session extends Context {
  /** Every file of the recording and the replays. Locations hold indexes into it. */
  files: LogFile[];
  maxChunkBytes: number;
  /** Earlier audits' messages, for a protocol with an index. This audit adds its own. */
  archive?: Archive;
  history?: History;
  /** Whether bytes were appended to a file since it was opened. */
  hasGrown?(file: number): boolean;
}

export interface ScannedChunk extends MapResult {
  chunk: NumberedChunk;
}

export interface AuditedTrace {
  inputs: Input[];
  /** In the order of the files and of their lines. */
  chunks: ScannedChunk[];
  findings: Findings;
}

/** Audits each list of inputs on its own. They share their steps, so that a signature in several is checked once. */
export function* auditTraces(
  session: Session,
  traces: Input[][],
  { events, limits }: { events: boolean; limits: Limits },
): Steps<AuditedTrace[]> {
  const { signaturesChecked, oneRun } = session.job;
  const traceOf = new Map(traces.flatMap((inputs, trace) => filesIn(inputs).map((file) => [file, trace])));
  const chunks = traces.map((): ScannedChunk[] => []);
  for (const scanned of yield* scanTrace(session, filesIn(traces.flat()), events)) {
    chunks[traceOf.get(session.files[scanned.chunk.file]) as number].push(scanned);
  }
  const boundaries = { oneRun, wholeTraces: new Set<number>() };
  const plan = session.history && (yield* session.history.prepare(chunks.flat()));
  const everyMessage = signaturesChecked === 'all' || plan !== undefined;
  const found = yield* reduceTraces(session, chunks, { everyMessage, boundaries, limits, plan });
  const audited = traces.map((inputs, trace) => ({
    inputs,
    chunks: chunks[trace],
    findings: found.get(trace) ?? emptyFindings(limits),
  }));
  for (const trace of oneRun ? [] : audited) yield* separateWholeTraces(session, trace);
  return audited;
}

/** Whether a file is a whole trace costs a scan to find out, so it is asked only where a conviction rests on it. */
function* separateWholeTraces(session: Session, trace: AuditedTrace): Steps<void> {
  const { limits, pooledFiles } = trace.findings;
  const pooled = trace.chunks.filter(({ chunk, counts }) => counts.events > 0 && pooledFiles.has(chunk.file));
  const files = [...new Set(pooled.map(({ chunk }) => session.files[chunk.file]))];
  if (files.length < 2) return;
  const withEvents = pooled[0].events ? pooled : yield* scanTrace(session, files, true);
  const checker = new SignatureChecker(session.job.roster, session.protocol);
  const senders = findSenders(session, withEvents, (message) => checker.check(message).evidence !== undefined);
  const wholeTraces = new Set([...senders].filter(([, names]) => names.length > 1).map(([file]) => file));
  if (wholeTraces.size < 2) return;
  const boundaries = { oneRun: false, wholeTraces };
  const again = yield* reduceTraces(session, [trace.chunks], { everyMessage: false, boundaries, limits });
  const { equivocations, equivocators, unverified, spansExecutions } = again.get(0) as Findings;
  trace.findings = { ...trace.findings, equivocations, equivocators, unverified, spansExecutions };
}

function* reduceTraces(
  session: Session,
  traces: ScannedChunk[][],
  settings: Omit<ReduceTask, 'segments'>,
): Steps<ReduceResult> {
  const chunks = traces.flat();
  const ranges = rangesOf(chunks, settings.everyMessage ? 1 : MIN_TASK_ENTRIES);
  const weights = ranges.map(({ entries }) => entries);
  const found: ReduceResult = new Map();
  const taskOf = (index: number): ReduceTask => ({ segments: segmentsOf(traces, ranges[index]), ...settings });
  const pieces = chunks.map(({ chunk }) => chunk);
  yield* gatherPicks(session, pieces, weights, taskOf);
  const type = settings.everyMessage ? { ...REDUCE, work: CHECKING } : REDUCE;
  yield* forEachTask(type, weights, taskOf, (_, result) => mergeTraces(found, result));
  for (const findings of found.values()) applyOwnRules(session, findings, settings.boundaries);
  return found;
}

/** Neighbouring partitions, which one task reduces. */
interface Range {
  first: number;
  last: number;
  entries: number;
}

/** The partitions were sized by the bytes of the logs, before it was known how many of their messages are copies. */
function rangesOf(chunks: ScannedChunk[], minEntries: number): Range[] {
  const ranges: Range[] = [];
  for (const last of chunks[0]?.ends.keys() ?? []) {
    const entries = sumOf(chunks, ({ ends }) => ends[last] - (ends[last - 1] ?? 0)) / ENTRY_BYTES;
    const open = ranges.at(-1);
    if (open && open.entries < minEntries) Object.assign(open, { last, entries: open.entries + entries });
    else ranges.push({ first: last, last, entries });
  }
  return ranges;
}

function segmentsOf(traces: ScannedChunk[][], { first, last }: Range): Segment[] {
  const segments: Segment[] = [];
  for (const [trace, chunks] of traces.entries()) {
    for (const { chunk, entries, ends } of chunks) {
      const [from, to] = [ends[first - 1] ?? 0, ends[last]];
      if (to > from) segments.push({ trace, chunk, entries: partOf(entries, from, to) });
    }
  }
  return segments;
}
