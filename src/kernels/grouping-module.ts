import { groupingBinary } from './binaries/grouping.js';
import type { Workspace } from './workspace.js';

const SECRET_WORDS = 4;
/** With so many buckets, a row seldom meets another key in its own. */
const BUCKETS_PER_ROW = 4;
const MAX_BUCKETS = 2 ** 24;
/** The most that one key takes in the table. */
export const TABLE_ROW_BYTES = 24;

/** The exports of assembly/grouping. */
export interface GroupingKernels {
  setSecret(...words: bigint[]): void;
  startSearch(perRecipient: boolean, found: number, capacity: number): void;
  openTable(address: number, buckets: number, rows: number): void;
  rowsEnd: { value: number };
  foundCount: { value: number };

  openGrid(address: number, ...ranges: number[]): void;
  openRecent(address: number, bits: number): void;
  partitionBytes(rows: number, partitions: number): number;
  openPartitions(address: number, rows: number, partitions: number): void;
  addRows(sender: number, slot: number, recipient: number, payload: number, rows: number): void;
  reportGrid(): void;
  groupPartition(index: number): void;
  sortFound(spare: number): number;

  addEntries(start: number, end: number): boolean;
  countSenders(): number;
  openPicks(list: number, table: number, slots: number): void;
  pickEntries(start: number, end: number, segment: number, file: number, everyMessage: boolean, perFile: boolean): void;
  pickCount: { value: number };
}

const keyed = new WeakSet<GroupingKernels>();

export function groupingKernels(workspace: Workspace): GroupingKernels {
  const kernels = workspace.kernels<GroupingKernels>(groupingBinary);
  if (!keyed.has(kernels)) {
    kernels.setSecret(...crypto.getRandomValues(new BigInt64Array(SECRET_WORDS)));
    keyed.add(kernels);
  }
  return kernels;
}

/** Opens the table for so many rows. Its keys will lie from the top of the workspace on, where the caller makes room. */
export function openTable(workspace: Workspace, kernels: GroupingKernels, rows: number): void {
  const buckets = Math.min(BUCKETS_PER_ROW * rows + 1, MAX_BUCKETS);
  const address = workspace.reserve(4 * buckets);
  kernels.openTable(address, buckets, workspace.top);
}
