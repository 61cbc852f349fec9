import type { MessageColumns } from './conflict-columns.js';

/** More result objects than this could exhaust the JavaScript heap, which ends the process. */
export const MAX_CONFLICTS = 20_000_000;
export const KEY_BYTES = 12;

const ROWS_PER_PARTITION = 16_384;
/** Scattering slows down once the ends of all the partitions no longer fit in the CPU cache. */
const MAX_PARTITIONS = 2048;
const PARTITION_BYTES_PER_ROW = 25;
const PARTITION_TABLE_BYTES = 2 ** 21;
const ROWS_PER_RECENT_LINE = 8;
const MAX_RECENT_BITS = 19;
const RECENT_LINE_BYTES = 20;

const CELL_BYTES = 9;
const MAX_SAMPLES = 1024;
const ROWS_PER_SAMPLE = 32;
const MIN_SAMPLES = 32;
/** A range is widened by this many of the mean gaps between samples, to cover the ids that they missed. */
const MARGIN_GAPS = 8;
/** An emptier grid costs more to clear than hashing its rows would. */
const MAX_CELLS_PER_ROW = 4;
const MAX_CELLS = 2 ** 25;
const GOLDEN_RATIO = (1 + Math.sqrt(5)) / 2;

type IdRange = [lowest: number, count: number];

export interface Grid {
  sender: IdRange;
  slot: IdRange;
  recipient: IdRange;
  cells: number;
}

/** The sizes of the kernel's tables. They decide the speed, never the answer. */
export interface Plan {
  rows: number;
  grid: Grid | undefined;
  gridBytes: number;
  recentBits: number;
  recentBytes: number;
  /** None for rows so few that one table stays in the processor's cache. */
  partitions: number;
  /** The most keys that can be listed. */
  capacity: number;
  /** At least as much as all the tables together. */
  scratchBytes: number;
}

/** Evenly spread rows, never the first, in step with no period that a log could have. */
function sampleRows(rows: number, samples: number): number[] {
  const sample: number[] = [];
  for (let i = 0; i < samples; i++) {
    const turns = i * GOLDEN_RATIO;
    sample.push(1 + Math.floor((turns - Math.floor(turns)) * (rows - 1)));
  }
  return sample;
}

function rangeOf(column: Uint32Array, sample: number[]): IdRange {
  let lowest = column[sample[0]];
  let highest = lowest;
  for (const row of sample) {
    lowest = Math.min(lowest, column[row]);
    highest = Math.max(highest, column[row]);
  }
  const margin = Math.floor(((highest - lowest) * MARGIN_GAPS) / sample.length);
  lowest = Math.max(0, lowest - margin);
  return [lowest, Math.min(2 ** 32, highest + margin + 1) - lowest];
}

/** The share of rows whose key is not that of the row before. The others never reach the grid. */
function shareOfNewKeys({ sender, slot, recipient }: MessageColumns, sample: number[]): number {
  let changes = 0;
  for (const row of sample) {
    const before = row - 1;
    if (sender[row] !== sender[before] || slot[row] !== slot[before] || recipient?.[row] !== recipient?.[before])
      changes++;
  }
  return changes / sample.length;
}

/** A box that should hold nearly every key, where ids are dense enough to index a table. Keys outside it are hashed. */
function planGrid(columns: MessageColumns): Grid | undefined {
  const rows = columns.sender.length;
  const samples = Math.min(MAX_SAMPLES, Math.floor(rows / ROWS_PER_SAMPLE));
  if (samples < MIN_SAMPLES) return undefined;
  const sample = sampleRows(rows, samples);
  const sender = rangeOf(columns.sender, sample);
  const slot = rangeOf(columns.slot, sample);
  const recipient: IdRange = columns.recipient ? rangeOf(columns.recipient, sample) : [0, 1];
  const cells = sender[1] * slot[1] * recipient[1];
  const affordable = Math.min(MAX_CELLS, MAX_CELLS_PER_ROW * rows * shareOfNewKeys(columns, sample));
  return cells <= affordable ? { sender, slot, recipient, cells } : undefined;
}

export function planSearch(columns: MessageColumns): Plan {
  const rows = columns.sender.length;
  const grid = planGrid(columns);
  const gridBytes = grid ? (grid.cells + 1) * CELL_BYTES : 0;
  const partitions = rows > ROWS_PER_PARTITION ? Math.min(MAX_PARTITIONS, Math.ceil(rows / ROWS_PER_PARTITION)) : 0;
  const recentBits = partitions > 1 ? Math.min(MAX_RECENT_BITS, Math.floor(Math.log2(rows / ROWS_PER_RECENT_LINE))) : 0;
  const recentBytes = RECENT_LINE_BYTES << recentBits;
  const capacity = Math.min(MAX_CONFLICTS, Math.floor(rows / 2));
  const partitionBytes = PARTITION_TABLE_BYTES + rows * PARTITION_BYTES_PER_ROW;
  const scratchBytes = gridBytes + recentBytes + partitionBytes + capacity * KEY_BYTES;
  return { rows, grid, gridBytes, recentBits, recentBytes, partitions, capacity, scratchBytes };
}
