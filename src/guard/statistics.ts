// Statistics of short lists.
import { sum } from '../system/sum.js';
import type { SignTest } from './types.js';

const LONGEST_INSERTION_SORT = 24;
const RECENT_VALUES = 8;

/** A sorted copy. A guard sorts several short lists a round, for which a built-in sort costs more to call than to run. */
export function sorted(values: readonly number[]): ArrayLike<number> {
  if (values.length > LONGEST_INSERTION_SORT) return new Float64Array(values).sort();
  const result = values.slice();
  for (let i = 1; i < result.length; i++) {
    let at = i;
    for (; at > 0 && result[at - 1] > values[i]; at--) result[at] = result[at - 1];
    result[at] = values[i];
  }
  return result;
}

/** The nearest rank, in a sorted list. A `share` of one half gives the upper median. */
export function quantile(ascending: ArrayLike<number>, share: number): number {
  return ascending[Math.round(share * (ascending.length - 1))];
}

export function median(values: readonly number[]): number {
  const ascending = sorted(values);
  return ascending[(values.length - 1) >> 1] / 2 + ascending[values.length >> 1] / 2;
}

export function mean(values: readonly number[]): number {
  return sum(values) / values.length;
}

/** Unbiased. */
export function variance(values: readonly number[]): number {
  const centre = mean(values);
  let squares = 0;
  for (let i = 0; i < values.length; i++) squares += (values[i] - centre) ** 2;
  return squares / (values.length - 1);
}

export function largest(values: readonly number[]): number {
  let most = -Infinity;
  for (let i = 0; i < values.length; i++) if (values[i] > most) most = values[i];
  return most;
}

/** The mean of a series' latest values. */
export const presentLevel = (series: number[]): number => mean(series.slice(-RECENT_VALUES));

/** The index since which a series has stood at over half of its present level: a CUSUM change point. */
export function changePoint(series: number[]): number {
  const half = presentLevel(series) / 2;
  let [start, best, excess] = [series.length - 1, -Infinity, 0];
  for (let t = series.length - 1; t >= 0; t--) {
    excess += series[t] - half;
    if (excess > best) [start, best] = [t, excess];
  }
  return start;
}

/** A copy with one more value, which keeps the last `limit`. */
export function appended(values: readonly number[], value: number, limit: number): number[] {
  const result = values.slice(values.length < limit ? 0 : 1);
  result.push(value);
  return result;
}

/** The exact two-sided sign test. Zeros are left out. */
export function signTest(values: number[]): SignTest {
  let positive = 0;
  let total = 0;
  for (const value of values) {
    if (value > 0) positive++;
    if (value !== 0) total++;
  }
  // In logarithms, since 2^-total underflows in the window of a large federation.
  let logTerm = -total * Math.LN2;
  let tail = 0;
  for (let k = 0; k <= Math.min(positive, total - positive); k++) {
    tail += Math.exp(logTerm);
    logTerm += Math.log((total - k) / (k + 1));
  }
  return { positive, total, pValue: Math.min(1, 2 * tail) };
}
