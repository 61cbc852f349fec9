import type { FloatArray } from '../../vector.js';
import type { Entry } from './entry.js';

/** A dimension that is NaN in every one of several vectors, or -1. */
function emptyDimension(vectors: FloatArray[]): number {
  if (vectors.length < 2 || !vectors.every((vector) => vector.includes(Number.NaN))) return -1;
  return vectors[0].findIndex((_, dimension) => vectors.every((vector) => Number.isNaN(vector[dimension])));
}

/** The length that more than `half` of the vectors have, found by Boyer and Moore's vote. */
function majorityLength(vectors: FloatArray[], half: number): number | undefined {
  let candidate = 0;
  let lead = 0;
  for (const { length } of vectors) {
    if (lead === 0) candidate = length;
    lead += length === candidate ? 1 : -1;
  }
  return lead > half || vectors.filter(({ length }) => length === candidate).length > half ? candidate : undefined;
}

/** Finds what is wrong with most of a round. That is the file's fault, and charging the agents would accuse them falsely. */
export class SharedFaults {
  /** The first length that most of a round agreed on. */
  #dimensions?: number;

  causeIn(proposals: Entry[]): string | undefined {
    const vectors = proposals.map(({ value }) => value as FloatArray | null).filter((value) => value !== null);
    const half = proposals.length / 2;
    if (vectors.length < half)
      return 'most proposals are not arrays of numbers; --map proposal=NAME reads another field';
    const length = majorityLength(vectors, half);
    this.#dimensions ??= length;
    if (length !== undefined && length !== this.#dimensions) {
      return `most proposals have ${length} numbers, where earlier rounds have ${this.#dimensions}`;
    }
    const empty = emptyDimension(vectors);
    return empty < 0 ? undefined : `no proposal has a value for dimension ${empty}, counted from 0`;
  }
}
