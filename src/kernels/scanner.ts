import { ENTRY_BYTES } from './entry.js';
import { type ScanKernels, takeScanModule } from './scan-module.js';
import { loadPlan, type PathNode, type ScanPlan } from './scan-plan.js';
import type { Workspace } from './workspace.js';

/** The line that starts last may run on past the chunk, and hold one record for each relay. */
const OVERHANG_RECORDS = 16;
const SCRATCH_PER_LINE_BYTE = 10;
const SPACE_PER_LINE_BYTE = 12;
const HEADROOM = 1.5;
/** What the kernels read past the end of their input. */
const PADDING_BYTES = 128;

const NEWLINE = 0x0a;

const encoder = new TextEncoder();

export interface ScanOptions {
  /** Without it, every line gets an entry of its own. */
  mergeCopies: boolean;
  events: boolean;
}

export interface ScanSizes {
  maxRecords: number;
  /** The most bytes that are scanned at once. */
  bufferBytes: number;
  /** The longest record that is added on its own. */
  recordBytes: number;
}

export interface ScanCounts {
  messages: number;
  /** Messages that say whether they are a send or a receive. */
  events: number;
  /** Records that did not meet the conditions. */
  unselected: number;
  /** A bit for each field that some line has. */
  seenFields: number;
}

/**
 * Turns the records of one chunk into entries. Space is reserved for the worst case, and costs nothing until it is
 * written. The arrays that the methods return are views, valid until the next scan on this thread.
 */
export class Scanner {
  readonly workspace: Workspace;
  readonly kernels: ScanKernels;
  readonly nodes: PathNode[];
  readonly sizes: ScanSizes;
  /** The address of `buffer`. */
  readonly start: number;

  readonly #record: number;
  readonly #spelling: number;
  readonly #events: number;
  readonly #entries: number;

  constructor(plan: ScanPlan, options: ScanOptions, sizes: ScanSizes) {
    const module = takeScanModule();
    const { workspace, kernels } = module;
    this.workspace = workspace;
    this.kernels = kernels;
    this.nodes = loadPlan(module, plan);
    this.sizes = sizes;

    const maxRecords = Math.ceil(sizes.maxRecords) + OVERHANG_RECORDS;
    const longest = Math.max(sizes.bufferBytes, sizes.recordBytes);
    const recordBytes = 2 * ENTRY_BYTES + (options.events ? kernels.EVENT_BYTES.value : 0);
    // Each growth of the memory sets off a garbage collection, so it grows once, with room for the format's own needs.
    const { top } = workspace;
    const wanted = (SCRATCH_PER_LINE_BYTE + SPACE_PER_LINE_BYTE) * longest + recordBytes * maxRecords;
    if (top + wanted > workspace.u8.length)
      workspace.reserve(Math.min(HEADROOM * wanted, workspace.freeBytes - PADDING_BYTES));
    workspace.top = top;
    const recent = options.mergeCopies ? workspace.reserve(kernels.RECENT_BYTES.value) : 0;
    this.#spelling = workspace.reserve(16);
    this.start = workspace.reserve(sizes.bufferBytes + PADDING_BYTES);
    this.#record = workspace.reserve(sizes.recordBytes + PADDING_BYTES);
    kernels.setScratch(workspace.reserve(SCRATCH_PER_LINE_BYTE * longest + 2 ** 16), longest);
    this.#events = options.events ? workspace.reserve(maxRecords * kernels.EVENT_BYTES.value) : 0;
    // A record may add an entry for its sender too.
    this.#entries = workspace.reserve(2 * maxRecords * ENTRY_BYTES);

    kernels.startRecords();
    kernels.startEntries(this.#entries, recent);
    kernels.startEvents(this.#events);
  }

  /** Where text is put to be scanned. The view is valid until more space is reserved. */
  get buffer(): Uint8Array {
    return this.workspace.u8.subarray(this.start, this.start + this.sizes.bufferBytes);
  }

  /**
   * Adds one record in strict JSON, with the text of its payload's cell if that has two readings. False if it cannot be
   * used, and undefined if it is too long.
   */
  add(json: string, offset: number, line: number, cell?: string): boolean | undefined {
    const { kernels } = this;
    const space = this.workspace.u8.subarray(this.#record, this.#record + this.sizes.recordBytes);
    if (cell !== undefined)
      kernels.storeTextToken(this.#record, encoder.encodeInto(cell, space).written, this.#spelling);
    const { read, written } = encoder.encodeInto(json, space);
    if (read < json.length) return undefined;
    const end = this.#record + written + 1;
    this.workspace.u8[end - 1] = NEWLINE;
    kernels.setSpelling(cell === undefined ? 0 : this.#spelling);
    return kernels.scanLines(this.#record, end, offset, line, 0) === end;
  }

  counts(): ScanCounts {
    const { messageCount, eventCount, unselectedCount, seenFields } = this.kernels;
    return {
      messages: messageCount.value,
      events: eventCount.value,
      unselected: unselectedCount.value,
      seenFields: seenFields.value,
    };
  }

  events(): Uint8Array {
    return this.workspace.u8.subarray(this.#events, this.kernels.eventsEnd.value >>> 0);
  }

  /** Ends the scan. Gives the entries sorted by partition, and the byte at which each partition ends. */
  partition(partitions: number): { entries: Uint8Array; ends: Uint32Array } {
    const workspace = this.workspace;
    const bytes = (this.kernels.entriesEnd.value >>> 0) - this.#entries;
    workspace.top = this.#entries;
    workspace.reserve(bytes);
    const [sorted, ends] = [workspace.reserve(bytes), workspace.reserve(4 * partitions)];
    this.kernels.partitionEntries(partitions, sorted, ends);
    return {
      entries: workspace.u8.subarray(sorted, sorted + bytes),
      ends: new Uint32Array(workspace.u8.buffer, ends, partitions),
    };
  }
}
