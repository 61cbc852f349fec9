import {
  type AgentSlots,
  type GuardKernels,
  type Products,
  type Rates,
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
  #rows: FloatArray[] = [];
  #centre: FloatArray = new Float32Array();

  constructor(dimensions: number) {
    this.#dimensions = dimensions;
  }

  load(rows: (Vector | string)[], wide: boolean): boolean[] {
    const Floats = wide ? Float64Array : Float32Array;
    this.#centre = new Floats(this.#dimensions);
    this.#rows = rows.map((row) => (typeof row === 'string' ? hashWords(row) : new Floats(row)));
    return this.#rows.map(isFiniteRow);
  }

  row(row: number): FloatArray {
    return this.#rows[row];
  }

  centre(): FloatArray {
    return this.#centre;
  }

  view(slot: Slot): Float32Array {
    this.#slots[slot] ??= new Float32Array(this.#dimensions);
    return this.#slots[slot];
  }

  centreOn(centre: FloatArray): void {
    this.#centre.set(centre);
  }

  centreOnMedian(rows: number[]): void {
    this.centreOn(coordinateMedian(rows.map((row) => this.#rows[row])));
  }

  moveCentre(rows: number[], weights: number[]): void {
    const centre = this.#centre;
    const pull = new Float64Array(centre.length);
    for (const [i, row] of rows.entries()) {
      const values = this.#rows[row];
      for (let k = 0; k < pull.length; k++) pull[k] += weights[i] * (values[k] / 2 - centre[k] / 2);
    }
    for (let k = 0; k < pull.length; k++) centre[k] = 2 * (centre[k] / 2 + pull[k]);
  }

  distances(rows: number[]): number[] {
    return rows.map((row) => distance(this.#rows[row], this.#centre));
  }

  whitenedDistance(row: number, scale: number, gain: Slot): number {
    const [values, centre, gains] = [this.#rows[row], this.#centre, this.view(gain)];
    let squares = 0;
    for (let k = 0; k < values.length; k++) squares += ((values[k] / 2 - centre[k] / 2) * scale * 2 * gains[k]) ** 2;
    return Math.sqrt(squares);
  }

  whiten(row: number, scale: number, gain: Slot, agent: AgentSlots, rate: number): number {
    const [values, centre] = [this.#rows[row], this.#centre];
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

  remember(agent: AgentSlots, scale: number, longestStep: number, rates: Rates): number {
    const [latest, spare, sudden, gradual, lasting] = [agent.latest, agent.spare, ...agent.means].map((slot) =>
      this.view(slot),
    );
    for (let k = 0; k < latest.length; k++) spare[k] = scale * latest[k] - (lasting[k] - gradual[k]);
    const kept = Math.min(1, longestStep / Math.sqrt(dot(spare, spare)));
    for (let k = 0; k < latest.length; k++) {
      const step = kept * spare[k];
      spare[k] = step - gradual[k];
      sudden[k] += rates.fast * (step - sudden[k]) - rates.habit * step;
      gradual[k] += rates.slow * spare[k] - rates.habit * step;
      lasting[k] += rates.slow * spare[k];
    }
    return dot(spare, spare);
  }

  stepLength(agent: AgentSlots, scale: number, earlierScale: number): number {
    const [latest, earlier] = [this.view(agent.latest), this.view(agent.spare)];
    let squares = 0;
    for (let k = 0; k < latest.length; k++) squares += (scale * latest[k] - earlierScale * earlier[k]) ** 2;
    return Math.sqrt(squares);
  }

  products(left: Slot[], right: Slot[]): Products {
    const stride = right.length;
    const values = new Float64Array(left.length * stride);
    for (let i = 0; i < left.length; i++) {
      for (let j = 0; j < (left === right ? i + 1 : stride); j++) {
        values[i * stride + j] = dot(this.view(left[i]), this.view(right[j]));
        if (left === right) values[j * stride + i] = values[i * stride + j];
      }
    }
    return { values, stride };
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
