// The map step: files are cut into chunks, and the records of each become entries, partitioned by key.

import { InputError } from '../errors.js';
import { EntryWriter, type Rejection, type WriterOptions } from '../io/entry-writer.js';
import type { Piece } from '../io/formats/format.js';
import type { Stretch } from '../io/source.js';
import { MAX_CHUNK_BYTES } from '../kernels/entry.js';
import type { ScanCounts } from '../kernels/scanner.js';
import { readMessage } from '../protocols/message.js';
import { nativeProtocol } from '../protocols/native/protocol.js';
import { sumOf } from '../system/sum.js';
import { type Chunk, openLog } from './chunk.js';
import type { Context } from './job.js';
import { type ChunkEvents, keepEvents } from './replay/stored-trace.js';
import { inParallel, type Steps, type TaskType } from './steps.js';
import type { Extent, LogFile } from './storage.js';
import type { ScannedChunk, Session } from './trace.js';

const MIB = 2 ** 20;
const MIN_CHUNK_BYTES = 4 * MIB;
const CHUNK_GROWTH_BYTES = MIB / 2;
/** The input per partition at which its table of keys stays in the processor's cache. */
const PARTITION_BYTES = 8 * MIB;
/** Checking signatures is slow enough that even small logs are worth sharing out. */
const SIGNED_PARTITION_BYTES = MIB / 16;
const SIGNED_PARTITIONS = 128;
const MAX_PARTITIONS = 4096;
/** A chunk is scanned again where the report lists more of its rejected lines than this. */
const REJECTIONS_EXPLAINED = 100;
/** How often all wrong guesses are corrected at once. After that only the first is, so that no work is wasted. */
const ROUNDS_CORRECTING_ALL = 2;

interface MapTask {
  chunk: Chunk;
  partitions: number;
  events: boolean;
}

export interface MapResult extends Omit<Stretch, 'lines'> {
  counts: ScanCounts & { lines: number; rejected: number };
  /** The first rejected lines. */
  rejections: Rejection[];
  remarks: EntryWriter['remarks'];
  /** The heading of a table's last cell, if that may be cut short. */
  doubtedCell: string | undefined;
  entries: Extent;
  /** The byte of `entries` at which each partition ends. */
  ends: Uint32Array;
  events: ChunkEvents | undefined;
}

export const MAP: TaskType<MapTask, MapResult> = {
  name: 'map',
  work: { label: 'Scanning', unit: 'bytes', secondsPerUnit: 0.4e-9 },
  run: mapChunk,
};

function mapChunk(context: Context, { chunk, partitions, events }: MapTask): MapResult {
  const maxRejections = Math.min(REJECTIONS_EXPLAINED, context.job.maxListed);
  const { writer, began, next, lines } = scanChunk(context, chunk, { mergeCopies: true, events, maxRejections });
  const { scanner, rejected, doubtedCell } = writer;
  const counts = scanner.counts();
  const rejections = writer.rejections();
  const { entries, ends } = scanner.partition(partitions);
  return {
    began,
    next,
    counts: { ...counts, unselected: counts.unselected + writer.unselected, lines, rejected },
    rejections,
    remarks: writer.remarks,
    doubtedCell,
    entries: context.storage.keep(entries),
    ends: ends.slice(),
    events: events ? keepEvents(context, scanner.events(), counts.messages) : undefined,
  };
}

/** Gives a writer that has seen every record of the chunk. */
export function scanChunk(
  context: Context,
  chunk: Chunk,
  options: Pick<WriterOptions, 'mergeCopies' | 'events' | 'maxRejections'>,
): Stretch & { writer: EntryWriter } {
  const { secret, layout, roster, protocol } = context.job;
  const { log, format } = openLog(context, chunk.log);
  // Another protocol may sign any field, so only equal lines are known to be one claim.
  const signed = protocol.name === nativeProtocol.name ? 'signature' : 'whole-line';
  const check: WriterOptions['check'] = (record) => readMessage(record, layout);
  const writer = new EntryWriter(log, { ...options, secret, credential: roster ? signed : 'logger-mark', check });
  if (!chunk.failure) return { writer, ...format.scan(log, chunk, writer) };
  writer.start({ maxRecords: 0, bufferBytes: 0 });
  writer.reject(chunk.failure.line, chunk.failure.cause);
  return { writer, began: { position: 0 }, next: { position: 0 }, lines: 0 };
}

/** The map step alone. The chunks come in the order of the files and of their lines. */
export function* scanTrace(session: Session, files: LogFile[], events: boolean): Steps<ScannedChunk[]> {
  const bytes = sumOf(files, ({ size }) => size);
  // Every partition reads from every chunk, so the number of chunks grows only as the root of the input.
  const evenShare = Math.max(MIN_CHUNK_BYTES, Math.ceil(Math.sqrt(bytes * CHUNK_GROWTH_BYTES)));
  const chunkBytes = Math.min(evenShare, session.maxChunkBytes, MAX_CHUNK_BYTES / 8);
  const wanted = new Set(files);
  const chunks: Chunk[] = session.files.flatMap((file, index) =>
    wanted.has(file) ? (file.chunks ?? chunksOf(session, index, chunkBytes)) : [],
  );
  const weight = sumOf(chunks, (chunk) => chunk.weight);
  const partitions = partitionsFor(session, weight);
  const results = new Array<MapResult>(chunks.length);
  for (let round = 0, pending = [...chunks.keys()]; pending.length > 0; round++) {
    const weights = pending.map((at) => chunks[at].weight);
    const scanned = yield* inParallel(MAP, weights, (index) => ({ chunk: chunks[pending[index]], partitions, events }));
    for (const [index, at] of pending.entries()) results[at] = scanned[index];
    pending = correctGuesses(chunks, results, round < ROUNDS_CORRECTING_ALL);
    if (pending.length === 0) pending = leaveUnfinished(session, chunks, results);
  }
  return numberLines(session, chunks, results);
}

function chunksOf(session: Session, file: number, chunkBytes: number): Chunk[] {
  const { damage, followed, chunks, ...stored } = session.files[file];
  const { log, format } = openLog(session, stored);
  const failed = (cause: string, line = 1): Piece & Pick<Chunk, 'failure'> => ({
    start: 0,
    end: 0,
    shape: undefined,
    weight: 1,
    failure: { cause, line: line - 1 },
  });
  let pieces: Piece[];
  try {
    pieces = format.split(log, chunkBytes);
  } catch (error) {
    // One with a cause is the system's, and no fault of the file.
    if (!(error instanceof InputError) || error.cause) throw error;
    pieces = [failed(error.message, (error as { line?: number }).line)];
  }
  if (damage) pieces = [...pieces, failed(damage)];
  return pieces.map((piece, index) => ({ ...piece, file, index, log: stored }));
}

/** Tells each chunk where the one before it stopped. Returns those that had guessed otherwise. */
function correctGuesses(chunks: Chunk[], results: MapResult[], correctsAll: boolean): number[] {
  const wrong: number[] = [];
  let stop = { position: 0 } as Stretch['next'];
  for (const [at, chunk] of chunks.entries()) {
    const { began, next } = results[at];
    const isRight =
      chunk.index === 0 || chunk.failure || (began.position === stop.position && began.state === stop.state);
    // A record that runs through a whole chunk leaves it nothing to read.
    const isSkipped = !isRight && stop.position >= chunk.end;
    if (!isRight) {
      chunks[at] = { ...chunk, resume: stop };
      wrong.push(at);
      if (!correctsAll && !isSkipped) break;
    }
    if (!isSkipped) stop = next;
  }
  return wrong;
}

/** In a file that has grown since it was opened, a record that the end cuts was still being written. */
function leaveUnfinished(session: Session, chunks: Chunk[], results: MapResult[]): number[] {
  return [...chunks.keys()].filter((at) => {
    const chunk = chunks[at];
    const reachesEnd = results[at].next.position >= chunk.log.size && results[at].began.position < chunk.log.size;
    if (chunk.failure || chunk.log.isGrowing || !reachesEnd || !session.hasGrown?.(chunk.file)) return false;
    for (let later = at; chunks[later]?.file === chunk.file; later++) {
      chunks[later] = { ...chunks[later], log: { ...chunk.log, isGrowing: true } };
    }
    return true;
  });
}

function partitionsFor({ job, maxChunkBytes }: Session, bytes: number): number {
  const forMemory = bytes / Math.min(PARTITION_BYTES, maxChunkBytes);
  const forThreads =
    job.signaturesChecked === 'all' || job.state ? Math.min(SIGNED_PARTITIONS, bytes / SIGNED_PARTITION_BYTES) : 0;
  return Math.min(MAX_PARTITIONS, Math.ceil(Math.max(forMemory, forThreads)));
}

/** Leaves the chunks with their files, so that a location finds its chunk and a later scan guesses nothing. */
function numberLines({ files }: Session, chunks: Chunk[], results: MapResult[]): ScannedChunk[] {
  let nextLine = 1;
  return chunks.map((scanned, at) => {
    const chunk = Object.assign(scanned, { firstLine: scanned.index === 0 ? 1 : nextLine });
    nextLine = chunk.firstLine + results[at].counts.lines;
    const file = files[chunk.file];
    file.chunks ??= [];
    file.chunks[chunk.index] = chunk;
    return { ...results[at], chunk };
  });
}
