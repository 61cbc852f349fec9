// The map step: the lines of one chunk become entries, partitioned by key.

import { MAX_LINE_BYTES } from '../io/limits.js';
import { type ScanCounts, Scanner, type ScanOptions } from '../kernels/scanner.js';
import { isUtf8 } from '../system/bytes.js';
import type { Chunk } from './chunk.js';
import { type Context, scanPlanOf } from './job.js';
import { type ChunkEvents, keepEvents } from './replay/stored-trace.js';
import type { Extent, Storage } from './storage.js';

const NEWLINE = 0x0a;
/** Small enough to stay in the processor's cache between being read and being scanned. */
const BLOCK_BYTES = 2 ** 18;
/** A guess at how far the line that crosses an edge of the chunk reaches. */
const EDGE_BYTES = 2 ** 13;

export interface MapTask {
  type: 'map';
  chunk: Chunk;
  partitions: number;
  events: boolean;
}

export interface MapResult {
  counts: ScanCounts;
  /** The offset and the line of each of the first rejected lines, in pairs. */
  rejections: Uint32Array;
  entries: Extent;
  /** The byte of `entries` at which each partition ends. */
  ends: Uint32Array;
  events: ChunkEvents | undefined;
}

export function mapChunk(context: Context, { chunk, partitions, events }: MapTask): MapResult {
  const scanner = scanChunk(context, chunk, { mergeCopies: true, events });
  const { entries, ends } = scanner.partition(partitions);
  return {
    counts: scanner.counts(),
    rejections: scanner.rejections().slice(),
    entries: context.storage.keep(entries),
    ends: ends.slice(),
    events: events ? keepEvents(context, scanner.events(), scanner.counts().messages) : undefined,
  };
}

/** A scanner that has seen every line of the chunk. */
export function scanChunk(
  { job, storage }: Context,
  chunk: Chunk,
  options: Pick<ScanOptions, 'mergeCopies' | 'events'>,
): Scanner {
  const scanner = new Scanner(scanPlanOf(job), {
    ...options,
    chunkBytes: chunk.end - chunk.start,
    bufferBytes: Math.min(MAX_LINE_BYTES, chunk.fileSize - chunk.start) + 1,
    maxRejections: job.maxListed,
  });
  const { buffer } = scanner;
  let position = chunk.start === 0 ? 0 : nextLineStart(storage, chunk, chunk.start - 1, buffer);
  while (position < chunk.end) {
    const length = readLines(storage, chunk, position, buffer);
    if (length > 0) {
      spoilInvalidLines(buffer.subarray(0, length));
      scanner.scan(length, position - chunk.start);
      position += length;
    } else {
      scanner.reject(position - chunk.start);
      position = nextLineStart(storage, chunk, position + MAX_LINE_BYTES, buffer);
    }
  }
  return scanner;
}

/** The position after the first newline from `position` on, or the chunk's end if no line starts before it. */
function nextLineStart(storage: Storage, chunk: Chunk, position: number, buffer: Uint8Array): number {
  for (let at = position; at < chunk.end; at += EDGE_BYTES) {
    const block = buffer.subarray(0, Math.min(EDGE_BYTES, chunk.end - at));
    storage.read(chunk.source, at, block);
    const newline = block.indexOf(NEWLINE);
    if (newline >= 0) return at + newline + 1;
  }
  return chunk.end;
}

/** Reads whole lines of the chunk, each with its newline. Returns their length, or 0 if the first is too long. */
function readLines(storage: Storage, chunk: Chunk, position: number, buffer: Uint8Array): number {
  const inChunk = chunk.end - position;
  const inFile = chunk.fileSize - position;
  let filled = 0;
  for (let wanted = Math.min(BLOCK_BYTES, inChunk + EDGE_BYTES); filled < buffer.length; wanted *= 2) {
    const end = Math.min(wanted, inFile, buffer.length);
    storage.read(chunk.source, position + filled, buffer.subarray(filled, end));
    filled = end;
    if (filled === inFile && filled < buffer.length) buffer[filled++] = NEWLINE;
    const block = buffer.subarray(0, filled);
    const length = block.indexOf(NEWLINE, inChunk - 1) + 1 || block.lastIndexOf(NEWLINE) + 1;
    if (length > 0) return length;
  }
  return 0;
}

/** The scanner takes any byte past ASCII on trust, so a line that is not UTF-8 is given a start that it rejects. */
function spoilInvalidLines(block: Uint8Array): void {
  if (isUtf8(block)) return;
  for (let start = 0, end = 0; start < block.length; start = end + 1) {
    end = block.indexOf(NEWLINE, start);
    if (!isUtf8(block.subarray(start, end))) block[start] = 0;
  }
}
