import { mapped } from '../system/mapped.js';
import type { FloatArray, Vector } from '../vector.js';
import { guardBinary } from './binaries/guard.js';
import { distanceBetween, isTrusted } from './distances.js';
import {
  type AgentSlots,
  CENTRE,
  type DriftStep,
  type DriftSums,
  GRAM_SIZE,
  type GuardKernels,
  type MeansUpdate,
  type Rates,
  type Remembered,
  type Slot,
  SPARE_ROWS,
  UNUSED_VARIANCE,
} from './guard-kernels.js';
import { GROUP_COLUMNS, type StatisticsKernels, statisticsKernels, workBytes } from './statistics.js';
import { folded } from './word-hashing.js';
import { Workspace } from './workspace.js';

/** The exports of assembly/guard, which documents their arguments. */
interface Exports {
  allFinite(wide: boolean, row: number, bytes: number): 0 | 1;
  hashWords(text: number, bytes: number, out: number): number;
  whitenedSquares(wide: boolean, row: number, centre: number, scale: number, gain: number, bytes: number): number;
  whiten(wide: boolean, ...rest: number[]): number;
  advanceDrift(wide: boolean, ...rest: number[]): void;
  positiveValues(values: number, count: number, least: number, out: number): number;
  inverseDeviations(variances: number, floor: number, bytes: number): void;
  remember(...all: number[]): void;
  dot(a: number, b: number, bytes: number): number;
  pack(vector: number, length: number, bytes: number, to: number): number;
  gram(panels: number, count: number, units: number, bytes: number, out: number): void;
  combine(target: number, table: number, weights: number, count: number, bytes: number): number;
}

/** An odd number of cache lines between vectors spreads a column over all of the cache's sets. */
const CACHE_LINE_BYTES = 64;
const PANEL_VECTORS = 4;
const EXTRA_ROWS = 1 + SPARE_ROWS.length;
const LARGEST_FLOAT32_SCALE = 1e38;
const gram = new Float64Array(GRAM_SIZE ** 2);
const encoder = new TextEncoder();

/** Space that is reused from call to call. When outgrown it moves, and the old space is left behind. */
class Area {
  address = 0;
  #bytes = 0;

  fit(workspace: Workspace, bytes: number): number {
    if (bytes > this.#bytes) {
      this.#bytes = Math.max(bytes, Math.ceil(1.5 * this.#bytes));
      this.address = workspace.reserve(this.#bytes);
    }
    return this.address;
  }
}

/** Keeps a guard's vectors in a WASM memory of its own, so that a round is copied once and history never. */
export class SimdGuardKernels implements GuardKernels {
  readonly #workspace = new Workspace();
  readonly #statistics: StatisticsKernels = statisticsKernels(this.#workspace);
  readonly #kernels: Exports = this.#workspace.kernels(guardBinary);
  readonly #dimensions: number;
  /** Of a padded float32 vector. */
  readonly #bytes: number;
  readonly #slots: number[] = [];
  /** The staged vectors as integers, and the value of each one's step. */
  readonly #panels: number[] = [];
  readonly #units = this.#workspace.reserve(8 * GRAM_SIZE);
  readonly #matrix = new Area();
  readonly #table = new Area();
  readonly #numbers = new Area();
  readonly #work = new Area();
  readonly #infinities: number;
  #wide = false;
  #stride = 0;

  constructor(dimensions: number) {
    this.#dimensions = dimensions;
    this.#bytes = 4 * GROUP_COLUMNS * Math.ceil(dimensions / GROUP_COLUMNS);
    this.#infinities = this.#workspace.reserve(this.#bytes);
    this.#workspace.f32.fill(Infinity, this.#infinities / 4, this.#infinities / 4 + dimensions);
  }

  begin(count: number, wide: boolean): void {
    const rows = count + EXTRA_ROWS;
    this.#wide = wide;
    this.#stride = (wide ? 2 * this.#bytes : this.#bytes) | CACHE_LINE_BYTES;
    const first = this.#matrix.fit(this.#workspace, rows * this.#stride);
    const table = this.#table.fit(this.#workspace, 4 * rows);
    this.#statistics.layOut(wide, table, rows, this.#dimensions, first, this.#stride);
  }

  put(row: number, content: Vector | string): boolean {
    if (typeof content === 'string') return this.#hash(folded(content), this.#rowAt(row));
    this.#write(content, this.#rowAt(row));
    return this.#kernels.allFinite(this.#wide, this.#rowAt(row), this.#bytes) === 1;
  }

  row(row: number): FloatArray {
    const values = this.#wide ? this.#workspace.f64 : this.#workspace.f32;
    const start = this.#rowAt(row) / values.BYTES_PER_ELEMENT;
    return values.subarray(start, start + this.#dimensions);
  }

  view(slot: Slot): Float32Array {
    const start = this.#slotAt(slot) / 4;
    return this.#workspace.f32.subarray(start, start + this.#dimensions);
  }

  views(): Float32Array[] {
    return this.#slots.map((address) => this.#workspace.f32.subarray(address / 4, (address + this.#bytes) / 4));
  }

  load(slot: Slot, values: Float32Array): void {
    const start = this.#slotAt(slot) / 4;
    this.#workspace.f32.subarray(start, start + this.#bytes / 4).set(values);
  }

  centreOnMedian(rows: number[]): void {
    const work = this.#work.fit(this.#workspace, workBytes(rows.length));
    this.#statistics.median(this.#wide, this.#rowTable(rows), rows.length, this.#dimensions, this.#rowAt(CENTRE), work);
  }

  moveCentre(rows: number[], weights: number[]): void {
    const factors = this.#numbers.fit(this.#workspace, 8 * rows.length);
    const values = this.#wide ? this.#workspace.f64 : this.#workspace.f32;
    for (let i = 0; i < rows.length; i++) values[factors / values.BYTES_PER_ELEMENT + i] = weights[i];
    const table = this.#rowTable(rows);
    this.#statistics.weightedStep(this.#wide, table, rows.length, this.#dimensions, factors, 1, this.#rowAt(CENTRE));
  }

  distances(rows: number[], from: number): number[] {
    const sums = this.#numbers.fit(this.#workspace, 8 * rows.length);
    const table = this.#rowTable(rows);
    const { f64 } = this.#workspace;
    for (let i = 0; i < rows.length; i++) f64[sums / 8 + i] = 0;
    this.#statistics.addSquaredDistances(this.#wide, table, rows.length, this.#dimensions, this.#rowAt(from), sums);
    return mapped(rows, (row, i) => {
      const squares = f64[sums / 8 + i];
      return isTrusted(squares, this.#wide) ? Math.sqrt(squares) : distanceBetween(this.row(row), this.row(from));
    });
  }

  advanceDrift({ row, centre, scale, gain, before, after, kept, added }: DriftStep): DriftSums {
    const sums = this.#numbers.fit(this.#workspace, 4 * 8);
    this.#kernels.advanceDrift(
      this.#wide,
      this.#rowAt(row),
      this.#rowAt(centre),
      this.#capped(scale),
      this.#slotAt(gain),
      this.#slotAt(before.drift),
      this.#slotAt(after.drift),
      this.#slotAt(before.mean),
      this.#slotAt(after.mean),
      kept,
      added,
      this.#bytes,
      sums,
    );
    const { f64 } = this.#workspace;
    const at = sums / 8;
    return {
      lagged: f64[at],
      whitenedLagged: f64[at + 1],
      whitenedLength: Math.sqrt(f64[at + 2]),
      meanLength: Math.sqrt(f64[at + 3]),
    };
  }

  whitenedDistance(row: number, scale: number, gain: Slot): number {
    const centre = this.#rowAt(CENTRE);
    const at = this.#slotAt(gain);
    return Math.sqrt(
      this.#kernels.whitenedSquares(this.#wide, this.#rowAt(row), centre, this.#capped(scale), at, this.#bytes),
    );
  }

  whiten(row: number, scale: number, gain: Slot, { variance, latest }: AgentSlots, rate: number): number {
    const squares = this.#kernels.whiten(
      this.#wide,
      this.#rowAt(row),
      this.#rowAt(CENTRE),
      this.#capped(scale),
      this.#slotAt(gain),
      this.#slotAt(variance),
      rate,
      this.#slotAt(latest),
      this.#bytes,
    );
    return Math.sqrt(squares);
  }

  fitGain(gain: Slot, variances: Slot[], floorShare: number): void {
    const count = variances.length;
    // With a third as many rows of infinities, the median is the quantile at two thirds.
    const padded = 2 * Math.round((2 * (count - 1)) / 3) + 1;
    const out = this.#slotAt(gain);
    const work = this.#work.fit(this.#workspace, Math.max(workBytes(padded), 8 * (this.#dimensions + 1)));
    const table = this.#table.fit(this.#workspace, 4 * Math.max(count, padded));
    this.#fillTable(table, variances);
    this.#workspace.u32.fill(this.#infinities, table / 4 + count, table / 4 + padded);
    this.#statistics.median(false, table, padded, this.#dimensions, out, work);
    const used = this.#kernels.positiveValues(out, this.#dimensions, UNUSED_VARIANCE, work);
    const floor = used && floorShare * this.#statistics.quickselect(work, used, Math.floor(0.9 * (used - 1)));
    this.#statistics.median(false, table, count, this.#dimensions, out, work);
    this.#kernels.inverseDeviations(out, floor || 1, this.#bytes);
  }

  remember(agent: AgentSlots, rates: Rates, { scale, reach, residual, probe }: MeansUpdate): Remembered {
    const sums = this.#numbers.fit(this.#workspace, 3 * 8);
    this.#kernels.remember(
      this.#slotAt(agent.latest),
      scale,
      this.#slotAt(agent.previous),
      this.#slotAt(agent.change),
      this.#slotAt(agent.level),
      reach,
      rates.slow,
      rates.habit,
      this.#slotAt(probe),
      this.#slotAt(residual),
      this.#bytes,
      sums,
    );
    const { f64 } = this.#workspace;
    const at = sums >>> 3;
    return { step: f64[at], squares: f64[at + 1], probed: f64[at + 2] };
  }

  dot(a: Slot, b: Slot): number {
    return this.#kernels.dot(this.#slotAt(a), this.#slotAt(b), this.#bytes);
  }

  stage(place: number, slot: Slot, squares: number): void {
    const panel = Math.floor(place / PANEL_VECTORS);
    while (panel >= this.#panels.length) this.#panels.push(this.#workspace.reserve((PANEL_VECTORS * this.#bytes) / 2));
    const to = this.#panels[panel] + 16 * (place % PANEL_VECTORS);
    const unit = this.#kernels.pack(this.#slotAt(slot), Math.sqrt(squares), this.#bytes, to);
    this.#workspace.f64[this.#units / 8 + place] = unit;
  }

  gram(count: number): Float64Array {
    const panels = Math.ceil(count / PANEL_VECTORS);
    const stride = PANEL_VECTORS * panels;
    const out = this.#numbers.fit(this.#workspace, 8 * stride * stride);
    const table = this.#table.fit(this.#workspace, 4 * panels);
    const { u32, f64 } = this.#workspace;
    for (let panel = 0; panel < panels; panel++) u32[table / 4 + panel] = this.#panels[panel];
    this.#kernels.gram(table, count, this.#units, this.#bytes, out);
    for (let i = 0, row = out >>> 3; i < count; i++, row += stride) {
      for (let j = 0; j <= i; j++) gram[i * GRAM_SIZE + j] = gram[j * GRAM_SIZE + i] = f64[row + j];
    }
    return gram;
  }

  combine(target: Slot, slots: Slot[], weights: number[]): number {
    const factors = this.#numbers.fit(this.#workspace, 4 * slots.length);
    const table = this.#table.fit(this.#workspace, 4 * slots.length);
    this.#fillTable(table, slots);
    const { f32 } = this.#workspace;
    for (let i = 0; i < weights.length; i++) f32[factors / 4 + i] = weights[i];
    return Math.sqrt(this.#kernels.combine(this.#slotAt(target), table, factors, slots.length, this.#bytes));
  }

  #hash(text: string, row: number): boolean {
    const start = this.#work.fit(this.#workspace, 3 * text.length + 1);
    const { written } = encoder.encodeInto(text, this.#workspace.u8.subarray(start, start + 3 * text.length));
    return this.#kernels.hashWords(start, written, row) > 0;
  }

  #capped(scale: number): number {
    return Math.min(scale, this.#wide ? Number.MAX_VALUE / 2 : LARGEST_FLOAT32_SCALE);
  }

  #rowAt(row: number): number {
    return this.#matrix.address + (EXTRA_ROWS + row) * this.#stride;
  }

  /** Nothing is ever released, so a new slot lies in memory that is still all zeros. */
  #slotAt(slot: Slot): number {
    while (slot >= this.#slots.length) this.#slots.push(this.#workspace.reserve(this.#bytes | CACHE_LINE_BYTES));
    return this.#slots[slot];
  }

  #write(vector: Vector, address: number): void {
    if (this.#wide) this.#workspace.f64.set(vector, address / 8);
    else this.#workspace.f32.set(vector, address / 4);
  }

  #rowTable(rows: number[]): number {
    const { address } = this.#table;
    for (let i = 0; i < rows.length; i++) this.#workspace.u32[address / 4 + i] = this.#rowAt(rows[i]);
    return address;
  }

  #fillTable(table: number, slots: Slot[]): void {
    for (let i = 0; i < slots.length; i++) {
      const address = this.#slotAt(slots[i]);
      this.#workspace.u32[table / 4 + i] = address;
    }
  }
}
