// Audits traces, each a recording or a replay, by a map over their chunks and a reduce over their partitions.
import { ENTRY_BYTES, MAX_CHUNK_BYTES } from '../kernels/entry.js';
import type { Archive } from './archive.js';
import { type Chunk, chunksOf, type NumberedChunk } from './chunk.js';
import { emptyFindings, type Findings, type Limits, mergeTraces } from './findings.js';
import type { History } from './history.js';
import type { Context } from './job.js';
import type { MapResult, MapTask } from './map.js';
import { applyOwnRules } from './own-rules.js';
import type { ReduceResult, ReduceTask, Segment } from './reduce.js';
import type { Batch, Steps } from './steps.js';
import type { LogFile } from './storage.js';
import { findWholeTraces } from './whole-traces.js';

const MIB = 2 ** 20;
const MIN_CHUNK_BYTES = 4 * MIB;
const CHUNK_GROWTH_BYTES = MIB / 8;
/** The input per partition at which its table of keys stays in the processor's cache. */
const PARTITION_BYTES = 8 * MIB;
/** Checking signatures is slow enough that even small logs are worth sharing out. */
const SIGNED_PARTITION_BYTES = MIB / 16;
const SIGNED_PARTITIONS = 128;
const MAX_PARTITIONS = 4096;
const SECONDS_PER_BYTE = 0.4e-9;
const SECONDS_PER_ENTRY = 10e-9;
const SECONDS_PER_SIGNATURE = 50e-6;

/** An audit's context, on the thread that directs it. */
export interface Session extends Context {
  /** Every file of the recording and the replays. Locations hold indexes into it. */
  files: LogFile[];
  maxChunkBytes: number;
  /** Earlier audits' messages, for a protocol with an index. This audit adds its own. */
  archive?: Archive;
  history?: History;
}

export interface ScannedChunk extends MapResult {
  chunk: NumberedChunk;
}

export interface AuditedTrace {
  /** In the order of the files and of their lines. */
  chunks: ScannedChunk[];
  findings: Findings;
}

export const sum = (values: number[]): number => values.reduce((total, value) => total + value, 0);

/** Audits each list of files on its own. They share their steps, so that a signature in several is checked once. */
export function* auditTraces(
  session: Session,
  traces: LogFile[][],
  { events, limits }: { events: boolean; limits: Limits },
): Steps<AuditedTrace[]> {
  const { signaturesChecked, oneRun } = session.job;
  const traceOf = new Map(traces.flatMap((files, trace) => files.map((file) => [file, trace])));
  const chunks = traces.map((): ScannedChunk[] => []);
  for (const scanned of yield* scanTrace(session, traces.flat(), events)) {
    chunks[traceOf.get(session.files[scanned.chunk.file]) as number].push(scanned);
  }
  const boundaries = { oneRun, wholeTraces: new Set<number>() };
  const plan = session.history && (yield* session.history.prepare(session, chunks.flat()));
  const everyMessage = signaturesChecked === 'all' || plan !== undefined;
  const found = yield* reduceTraces(session, chunks, { everyMessage, boundaries, limits, plan });
  const audited = chunks.map((own, trace) => ({ chunks: own, findings: found.get(trace) ?? emptyFindings() }));
  for (const trace of oneRun ? [] : audited) yield* separateWholeTraces(session, trace, limits);
  return audited;
}

/** Whether a file is a whole trace costs a scan to find out, so it is asked only where a conviction rests on it. */
function* separateWholeTraces(session: Session, trace: AuditedTrace, limits: Limits): Steps<void> {
  const pooled = trace.chunks.filter(
    ({ chunk, counts }) => counts.events > 0 && trace.findings.pooledFiles.has(chunk.file),
  );
  const files = [...new Set(pooled.map(({ chunk }) => session.files[chunk.file]))];
  if (files.length < 2) return;
  const wholeTraces = findWholeTraces(session, pooled[0].events ? pooled : yield* scanTrace(session, files, true));
  if (wholeTraces.size < 2) return;
  const boundaries = { oneRun: false, wholeTraces };
  const again = yield* reduceTraces(session, [trace.chunks], { everyMessage: false, boundaries, limits });
  const { equivocations, equivocators, unverified, spansExecutions } = again.get(0) as Findings;
  trace.findings = { ...trace.findings, equivocations, equivocators, unverified, spansExecutions };
}

function* reduceTraces(
  session: Session,
  traces: ScannedChunk[][],
  settings: Omit<ReduceTask, 'type' | 'segments'>,
): Steps<ReduceResult> {
  const chunks = traces.flat();
  const weights = Array.from({ length: chunks[0]?.ends.length ?? 0 }, (_, partition) =>
    sum(chunks.map(({ ends }) => (ends[partition] - (ends[partition - 1] ?? 0)) / ENTRY_BYTES)),
  );
  const found: ReduceResult = new Map();
  const batch: Batch<ReduceTask> = {
    count: weights.length,
    task: (partition) => ({ type: 'reduce', segments: segmentsOf(traces, partition), ...settings }),
    collect: (_, result) => mergeTraces(found, result, settings.limits),
    seconds: sum(weights) * (settings.everyMessage ? SECONDS_PER_SIGNATURE : SECONDS_PER_ENTRY),
    progress: { label: settings.everyMessage ? 'Checking signatures' : 'Comparing', unit: 'items', weights },
  };
  yield batch;
  for (const findings of found.values()) applyOwnRules(session, findings, settings.boundaries, settings.limits);
  return found;
}

/** The map step alone. */
export function* scanTrace(session: Session, files: LogFile[], events: boolean): Steps<ScannedChunk[]> {
  const bytes = sum(files.map(({ size }) => size));
  // Every partition reads from every chunk, so the number of chunks grows only as the root of the input.
  const evenShare = Math.max(MIN_CHUNK_BYTES, Math.ceil(Math.sqrt(bytes * CHUNK_GROWTH_BYTES)));
  const chunkBytes = Math.min(evenShare, session.maxChunkBytes, MAX_CHUNK_BYTES / 4);
  const wanted = new Set(files);
  const chunks = session.files.flatMap((file, index) => (wanted.has(file) ? chunksOf(file, index, chunkBytes) : []));
  const partitions = partitionsFor(session, bytes);
  const results = new Array<MapResult>(chunks.length);
  const batch: Batch<MapTask> = {
    count: chunks.length,
    task: (index) => ({ type: 'map', chunk: chunks[index], partitions, events }),
    collect(index, result) {
      results[index] = result;
    },
    seconds: bytes * SECONDS_PER_BYTE,
    progress: { label: 'Scanning', unit: 'bytes', weights: chunks.map(({ start, end }) => end - start) },
  };
  yield batch;
  return numberLines(chunks, results);
}

function partitionsFor({ job, maxChunkBytes }: Session, bytes: number): number {
  const forMemory = bytes / Math.min(PARTITION_BYTES, maxChunkBytes);
  const forThreads =
    job.signaturesChecked === 'all' || job.state ? Math.min(SIGNED_PARTITIONS, bytes / SIGNED_PARTITION_BYTES) : 0;
  return Math.min(MAX_PARTITIONS, Math.ceil(Math.max(forMemory, forThreads)));
}

function numberLines(chunks: Chunk[], results: MapResult[]): ScannedChunk[] {
  let nextLine = 1;
  return chunks.map((chunk, index) => {
    const firstLine = chunk.start === 0 ? 1 : nextLine;
    nextLine = firstLine + results[index].counts.lines;
    return { ...results[index], chunk: { ...chunk, firstLine } };
  });
}

function segmentsOf(traces: ScannedChunk[][], partition: number): Segment[] {
  const segments: Segment[] = [];
  traces.forEach((chunks, trace) => {
    for (const { chunk, entries, ends } of chunks) {
      const from = ends[partition - 1] ?? 0;
      const length = ends[partition] - from;
      if (length > 0)
        segments.push({ trace, chunk, entries: { source: entries.source, start: entries.start + from, length } });
    }
  });
  return segments;
}
