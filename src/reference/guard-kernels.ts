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
  UNUSED_VARIANCE,
} from '../kernels/guard-kernels.js';
import { HASHED_DIMENSIONS, wordsOf } from '../kernels/word-hashing.js';
import type { FloatArray, Vector } from '../vector.js';
import { coordinateMedian, distance, isFiniteRow, reduceSortedColumns } from './median.js';

function dot(a: Float32Array, b: Float32Array): number {
  let sum = 0;
  for (let k = 0; k < a.length; k++) sum += a[k] * b[k];
  return sum;
}

/** Sixteen bits of a word's FNV-1a hash, mixed. The first eleven are its bucket, and the last is its sign. */
function keyOf(word: string): number {
  let hash = 0x811c9dc5;
  for (const character of word) hash = Math.imul(hash ^ (character.codePointAt(0) as number), 0x01000193);
  return Math.imul(hash ^ (hash >>> 16), 0x9e3779b1) >>> 16;
}

function hashWords(text: string): Float32Array {
  const keys = new Set(Array.from(wordsOf(text), keyOf));
  const counts = new Float32Array(HASHED_DIMENSIONS);
  for (const key of keys) counts[key >> 5] += key & 1 ? -1 : 1;
  return counts.map((count) => count / Math.sqrt(keys.size));
}

export class ReferenceGuardKernels implements GuardKernels {
  readonly #dimensions: number;
  readonly #slots: Float32Array[] = [];
  readonly #staged: Float32Array[] = [];
  readonly #gram = new Float64Array(GRAM_SIZE ** 2);
  /** Negative rows too. */
  #rows = new Map<number, FloatArray>();
  #wide = false;

  constructor(dimensions: number) {
    this.#dimensions = dimensions;
  }

  begin(_count: number, wide: boolean): void {
    this.#wide = wide;
    this.#rows = new Map();
    this.put(CENTRE, new Float32Array(this.#dimensions));
  }

  put(row: number, content: Vector | string): boolean {
    const values = typeof content === 'string' ? hashWords(content) : content;
    this.#rows.set(row, this.#wide ? new Float64Array(values) : new Float32Array(values));
    return isFiniteRow(this.row(row));
  }

  row(row: number): FloatArray {
    return this.#rows.get(row) as FloatArray;
  }

  view(slot: Slot): Float32Array {
    this.#slots[slot] ??= new Float32Array(this.#dimensions);
    return this.#slots[slot];
  }

  views(): Float32Array[] {
    return Array.from(this.#slots.keys(), (slot) => this.view(slot));
  }

  load(slot: Slot, values: Float32Array): void {
    this.view(slot).set(values);
  }

  centreOnMedian(rows: number[]): void {
    this.put(CENTRE, coordinateMedian(rows.map((row) => this.row(row))));
  }

  moveCentre(rows: number[], weights: number[]): void {
    const centre = this.row(CENTRE);
    const pull = new Float64Array(centre.length);
    for (const [i, row] of rows.entries()) {
      const values = this.row(row);
      for (let k = 0; k < pull.length; k++) pull[k] += weights[i] * (values[k] / 2 - centre[k] / 2);
    }
    for (let k = 0; k < pull.length; k++) centre[k] = 2 * (centre[k] / 2 + pull[k]);
  }

  distances(rows: number[], from: number): number[] {
    return rows.map((row) => distance(this.row(row), this.row(from)));
  }

  advanceDrift({ row, centre, scale, gain, before, after, kept, added }: DriftStep): DriftSums {
    const [values, from] = [this.row(row), this.row(centre)];
    const slots = [gain, before.drift, before.mean, after.drift, after.mean];
    const [gains, earlier, earlierMean, drift, mean] = slots.map((slot) => this.view(slot));
    let [whitenedLagged, whitenedSquares] = [0, 0];
    for (let k = 0; k < values.length; k++) {
      drift[k] = (values[k] / 2 - from[k] / 2) * scale * 2;
      mean[k] = kept * earlierMean[k] + added * drift[k];
      whitenedLagged += gains[k] ** 2 * drift[k] * earlier[k];
      whitenedSquares += (gains[k] * drift[k]) ** 2;
    }
    const meanLength = Math.sqrt(dot(mean, mean));
    return { lagged: dot(drift, earlier), whitenedLagged, whitenedLength: Math.sqrt(whitenedSquares), meanLength };
  }

  whitenedDistance(row: number, scale: number, gain: Slot): number {
    const [values, centre, gains] = [this.row(row), this.row(CENTRE), this.view(gain)];
    let squares = 0;
    for (let k = 0; k < values.length; k++) squares += ((values[k] / 2 - centre[k] / 2) * scale * 2 * gains[k]) ** 2;
    return Math.sqrt(squares);
  }

  whiten(row: number, scale: number, gain: Slot, agent: AgentSlots, rate: number): number {
    const [values, centre] = [this.row(row), this.row(CENTRE)];
    const [gains, variance, latest] = [gain, agent.variance, agent.latest].map((slot) => this.view(slot));
    for (let k = 0; k < values.length; k++) {
      const deviation = (values[k] / 2 - centre[k] / 2) * scale * 2;
      variance[k] += rate * (deviation * deviation - variance[k]);
      latest[k] = deviation * gains[k];
    }
    return Math.sqrt(dot(latest, latest));
  }

  fitGain(gain: Slot, variances: Slot[], floorShare: number): void {
    const rows = variances.map((slot) => this.view(slot));
    const upper = reduceSortedColumns(rows, (sorted) => sorted[Math.round((2 * (sorted.length - 1)) / 3)]);
    const used = upper.filter((variance) => variance > UNUSED_VARIANCE).sort();
    const floor = floorShare * used[Math.floor(0.9 * (used.length - 1))] || 1;
    this.view(gain).set(coordinateMedian(rows).map((variance) => Math.sqrt(floor / (variance + floor))));
  }

  remember(agent: AgentSlots, rates: Rates, update: MeansUpdate): Remembered {
    const slots = [agent.latest, agent.previous, agent.change, agent.level, update.residual, update.probe];
    const [latest, previous, change, level, residual, probe] = slots.map((slot) => this.view(slot));
    let stepSquares = 0;
    for (let k = 0; k < latest.length; k++) {
      latest[k] *= update.scale;
      stepSquares += (latest[k] - previous[k]) ** 2;
      residual[k] = latest[k] - (level[k] - change[k]);
    }
    const kept = Math.min(1, update.reach / Math.sqrt(dot(residual, residual)));
    for (let k = 0; k < latest.length; k++) {
      const offset = kept * residual[k];
      residual[k] = offset - change[k];
      change[k] += rates.slow * residual[k] - rates.habit * offset;
      level[k] += rates.slow * residual[k];
    }
    return { step: Math.sqrt(stepSquares), squares: dot(residual, residual), probed: dot(residual, probe) };
  }

  dot(a: Slot, b: Slot): number {
    return dot(this.view(a), this.view(b));
  }

  stage(place: number, slot: Slot): void {
    this.#staged[place] ??= new Float32Array(this.#dimensions);
    this.#staged[place].set(this.view(slot));
  }

  gram(count: number): Float64Array {
    const gram = this.#gram;
    for (let i = 0; i < count; i++) {
      for (let j = 0; j <= i; j++)
        gram[i * GRAM_SIZE + j] = gram[j * GRAM_SIZE + i] = dot(this.#staged[i], this.#staged[j]);
    }
    return gram;
  }

  combine(target: Slot, slots: Slot[], weights: number[]): number {
    const sum = new Float32Array(this.#dimensions);
    for (const [i, slot] of slots.entries()) {
      const values = this.view(slot);
      for (let k = 0; k < sum.length; k++) sum[k] += weights[i] * values[k];
    }
    this.view(target).set(sum);
    return Math.sqrt(dot(sum, sum));
  }
}
