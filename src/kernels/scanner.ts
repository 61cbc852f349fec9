import { ENTRY_BYTES } from './entry.js';
import { type ScanKernels, takeScanModule } from './scan-module.js';
import { loadPlan, type ScanPlan } from './scan-plan.js';
import type { Workspace } from './workspace.js';

/** No record, wrapped or not, is shorter than this. */
const MIN_RECORD_BYTES = 7;
/** The line that starts last may run on past the chunk, and hold one record for each relay. */
const OVERHANG_RECORDS = 16;
const SCRATCH_PER_LINE_BYTE = 10;

export interface ScanOptions {
  chunkBytes: number;
  /** The most bytes that one call of `scan` is given. */
  bufferBytes: number;
  maxRejections: number;
  /** Without it, every line gets an entry of its own. */
  mergeCopies: boolean;
  events: boolean;
}

export interface ScanCounts {
  lines: number;
  messages: number;
  /** Messages that say whether they are a send or a receive. */
  events: number;
  rejected: number;
  /** A bit for each field that some line has. */
  seenFields: number;
}

/**
 * Turns the lines of one chunk into entries. Space is reserved for the worst case, and costs nothing until it is
 * written. The arrays that the methods return are views, valid until the next scan on this thread.
 */
export class Scanner {
  /** Fill it with whole lines, then call `scan`. */
  readonly buffer: Uint8Array;

  readonly #workspace: Workspace;
  readonly #kernels: ScanKernels;
  readonly #rejections: number;
  readonly #maxRejections: number;
  readonly #events: number;
  readonly #entries: number;

  constructor(plan: ScanPlan, options: ScanOptions) {
    const module = takeScanModule();
    loadPlan(module, plan);
    const { workspace, kernels } = module;
    const maxRecords = Math.ceil(options.chunkBytes / MIN_RECORD_BYTES) + OVERHANG_RECORDS;
    this.#workspace = workspace;
    this.#kernels = kernels;

    this.#maxRejections = Math.min(options.maxRejections, options.chunkBytes);
    this.#rejections = workspace.reserve(8 * this.#maxRejections);
    const recent = options.mergeCopies ? workspace.reserve(kernels.RECENT_BYTES.value) : 0;
    const buffer = workspace.reserve(options.bufferBytes + 64);
    kernels.setScratch(workspace.reserve(SCRATCH_PER_LINE_BYTE * options.bufferBytes + 2 ** 16), options.bufferBytes);
    this.#events = options.events ? workspace.reserve(maxRecords * kernels.EVENT_BYTES.value) : 0;
    // A record may add an entry for its sender too.
    this.#entries = workspace.reserve(2 * maxRecords * ENTRY_BYTES);

    kernels.startLines(this.#rejections, this.#maxRejections);
    kernels.startEntries(this.#entries, recent);
    kernels.startEvents(this.#events);
    this.buffer = workspace.u8.subarray(buffer, buffer + options.bufferBytes);
  }

  /** Scans the first `length` bytes of the buffer, which end in a newline and lie at `offset` in the chunk. */
  scan(length: number, offset: number): void {
    this.#kernels.scanLines(this.buffer.byteOffset, this.buffer.byteOffset + length, offset);
  }

  /** Counts a line that is not scanned as rejected. */
  reject(offset: number): void {
    this.#kernels.rejectLine(offset);
  }

  counts(): ScanCounts {
    const { lineCount, messageCount, eventCount, rejectedCount, seenFields } = this.#kernels;
    return {
      lines: lineCount.value,
      messages: messageCount.value,
      events: eventCount.value,
      rejected: rejectedCount.value,
      seenFields: seenFields.value,
    };
  }

  /** The offset and the line of each of the first rejected lines, in pairs. */
  rejections(): Uint32Array {
    const listed = Math.min(this.#kernels.rejectedCount.value, this.#maxRejections);
    return new Uint32Array(this.#workspace.u8.buffer, this.#rejections, 2 * listed);
  }

  events(): Uint8Array {
    return this.#workspace.u8.subarray(this.#events, this.#kernels.eventsEnd.value >>> 0);
  }

  /** Ends the scan. Gives the entries sorted by partition, and the byte at which each partition ends. */
  partition(partitions: number): { entries: Uint8Array; ends: Uint32Array } {
    const workspace = this.#workspace;
    const bytes = (this.#kernels.entriesEnd.value >>> 0) - this.#entries;
    workspace.top = this.#entries;
    workspace.reserve(bytes);
    const [sorted, ends] = [workspace.reserve(bytes), workspace.reserve(4 * partitions)];
    this.#kernels.partitionEntries(partitions, sorted, ends);
    return {
      entries: workspace.u8.subarray(sorted, sorted + bytes),
      ends: new Uint32Array(workspace.u8.buffer, ends, partitions),
    };
  }
}
