import { sumOf } from '../system/sum.js';
import { type ChunkPosition, ENTRY_BYTES, identityOf, positionOf } from './entry.js';
import { type GroupingKernels, groupingKernels, openTable, TABLE_ROW_BYTES } from './grouping-module.js';
import { Workspace } from './workspace.js';

const BATCH_ENTRIES = 4096;
/** When the list of picks is full it is handed over and begun again, and a later copy is picked anew. */
const MAX_PICKS = 2 ** 19;
const PICK_WORDS = 12;
const [PICK_CONTENT, PICK_CREDENTIAL, PICK_COPIES, PICK_SEGMENT] = [2, 4, 8, 10];

/** Picks are read while the caller's code runs, so the thread's groupings share a memory with nothing else. */
let ownWorkspace: Workspace | undefined;

/** A run of a partition's entries. */
export interface EntrySegment {
  file: number;
  bytes: number;
  read(offset: number, into: Uint8Array): void;
}

/** A distinct message, by the first of its copies. One that is in conflict is picked once in each file. */
export interface Pick extends ChunkPosition {
  segment: number;
  copies: number;
  /** 53 bits of the hash of the key with the payload, and of the signature's. */
  content: number;
  credential: number;
  /** Valid until the next pick. Making a bigint costs more than the rest, and few picks need one. */
  identity(): bigint;
  /** Whether its key seems to have two payloads. Only the messages themselves can confirm that. */
  inConflict: boolean;
}

/** A power of two with room for `count` items at no more than two-thirds full. */
function slotsFor(count: number): number {
  return 2 ** Math.ceil(Math.log2(1.5 * count + 2));
}

/**
 * Groups the entries of one partition by key, with the kernel of `findConflicts`. They are streamed, so memory follows
 * the keys and not the entries. A new grouping ends the thread's last one.
 */
export class Grouping {
  readonly #workspace: Workspace;
  readonly #kernels: GroupingKernels;
  readonly #segments: EntrySegment[];
  readonly #entryCount: number;
  readonly #batch: number;
  #anyMarkedInvalid = false;

  constructor(segments: EntrySegment[]) {
    ownWorkspace ??= new Workspace();
    const workspace = ownWorkspace.reset();
    const kernels = groupingKernels(workspace);
    this.#workspace = workspace;
    this.#kernels = kernels;
    this.#segments = segments;
    this.#entryCount = sumOf(segments, ({ bytes }) => bytes / ENTRY_BYTES);
    this.#batch = workspace.reserve(BATCH_ENTRIES * ENTRY_BYTES);
    kernels.startSearch(false, 0, 0);
    openTable(workspace, kernels, this.#entryCount);
    for (const { count } of this.#batches()) {
      workspace.reserve(Math.max(0, (kernels.rowsEnd.value >>> 0) + (count + 1) * TABLE_ROW_BYTES - workspace.top));
      if (kernels.addEntries(this.#batch, this.#batch + count * ENTRY_BYTES)) this.#anyMarkedInvalid = true;
    }
  }

  /** Distinct senders, which are counted only where there is no roster. */
  get senderCount(): number {
    return this.#kernels.countSenders();
  }

  /** Every distinct message, or only those that are in conflict or that the logger marked invalid. */
  *picks({ everyMessage, perFile }: { everyMessage: boolean; perFile: boolean }): Generator<Pick> {
    const kernels = this.#kernels;
    if (!everyMessage && kernels.foundCount.value === 0 && !this.#anyMarkedInvalid) return;
    const capacity = Math.min(this.#entryCount, MAX_PICKS);
    const slots = slotsFor(capacity);
    const [list, table] = [this.#workspace.reserve(4 * PICK_WORDS * capacity), this.#workspace.reserve(4 * slots)];
    kernels.openPicks(list, table, slots);
    for (const { segment, count } of this.#batches()) {
      if (kernels.pickCount.value + count > capacity) {
        yield* this.#picked(list);
        kernels.openPicks(list, table, slots);
      }
      kernels.pickEntries(
        this.#batch,
        this.#batch + count * ENTRY_BYTES,
        segment,
        this.#segments[segment].file,
        everyMessage,
        perFile,
      );
    }
    yield* this.#picked(list);
  }

  *#batches(): Generator<{ segment: number; count: number }> {
    for (const [segment, { bytes, read }] of this.#segments.entries()) {
      for (let offset = 0; offset < bytes; offset += BATCH_ENTRIES * ENTRY_BYTES) {
        const count = Math.min(BATCH_ENTRIES, (bytes - offset) / ENTRY_BYTES);
        read(offset, this.#workspace.u8.subarray(this.#batch, this.#batch + count * ENTRY_BYTES));
        yield { segment, count };
      }
    }
  }

  *#picked(list: number): Generator<Pick> {
    const { u32, f64 } = this.#workspace;
    const end = list / 4 + this.#kernels.pickCount.value * PICK_WORDS;
    for (let pick = list / 4; pick < end; pick += PICK_WORDS) {
      const { offset, line, forwards } = positionOf(u32, pick);
      yield {
        offset,
        line,
        forwards,
        segment: u32[pick + PICK_SEGMENT],
        copies: f64[(pick + PICK_COPIES) / 2],
        content: u32[pick + PICK_CONTENT] * 2 ** 21 + (u32[pick + PICK_CONTENT + 1] >>> 11),
        credential: u32[pick + PICK_CREDENTIAL] * 2 ** 21 + (u32[pick + PICK_CREDENTIAL + 1] >>> 11),
        identity: () => identityOf(u32, pick),
        inConflict: u32[pick] !== 0,
      };
    }
  }
}
