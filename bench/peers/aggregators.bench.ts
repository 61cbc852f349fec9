import { coordinateMedian, geometricMedian, krum, pooledTrimmedMedian, trimmedMean, trimmedMedian } from 'byzaudit';
import type { FloatArray } from '../../src/vector.js';
import { type FloatType, normalValues, precisionOf, rowsOf } from '../data/vectors.js';
import { type Comparison, timeCall, timeNumpy } from '../harness/index.js';

const SCRIPT = new URL('aggregators.py', import.meta.url);
const POOLED_ROUNDS = 9;
const CHANGING_ROUNDS = 16;
const WEISZFELD_STEPS = 4;

/** Times `call` on separate rows, and the Python functions on the same values as one array of this shape. */
function againstNumpy(
  shape: number[],
  Type: FloatType,
  call: (rows: FloatArray[]) => unknown,
  functions: Record<string, string>,
  ...args: number[]
): Comparison['measure'] {
  return async () => {
    const data = normalValues(
      shape.reduce((product, size) => product * size),
      Type,
    );
    const rows = rowsOf(data, data.length / shape[shape.length - 1]);
    const ours = timeCall('byzaudit', () => call(rows));
    return { ours, peers: await timeNumpy(SCRIPT, functions, [{ data, shape }, ...args]) };
  };
}

function median(count: number, dimensions: number, Type: FloatType = Float32Array): Comparison {
  const isSmall = count < 64 && dimensions <= 4096;
  const targets = { target: isSmall ? 5 : 2, peerTargets: { 'np.median': isSmall ? 25 : 10 } };
  return {
    work: `Median, ${count} × ${dimensions} ${precisionOf(Type)}`,
    ...(dimensions >= 384 && targets),
    ...(count === 9 && dimensions === 1536 && Type === Float32Array && { headline: 'Median of 9 × 1,536' }),
    measure: againstNumpy([count, dimensions], Type, coordinateMedian, {
      'np.median': 'median',
      'NumPy sort': 'median_by_sort',
      'NumPy partition': 'median_by_partition',
      'NumPy network': 'median_by_network',
    }),
  };
}

function inRounds(rows: FloatArray[], count: number): FloatArray[][] {
  return Array.from({ length: rows.length / count }, (_, round) => rows.slice(round * count, (round + 1) * count));
}

/** Given one small input again and again, the processor learns np.median's branches. Real rounds differ. */
function medianOfChangingRows(count: number, dimensions: number): Comparison {
  return {
    work: `Median, ${count} × ${dimensions} float32, ${CHANGING_ROUNDS} different rounds`,
    target: 25,
    measure: againstNumpy(
      [CHANGING_ROUNDS, count, dimensions],
      Float32Array,
      (rows) => inRounds(rows, count).map(coordinateMedian).at(-1),
      { 'np.median': 'median_of_each' },
    ),
  };
}

function aggregators(count: number, dimensions: number): Comparison[] {
  const f = Math.floor((count - 1) / 3);
  const shape = [count, dimensions];
  const start = new Float32Array(dimensions);
  const measures = {
    'Trimmed median': againstNumpy(
      shape,
      Float32Array,
      (rows) => trimmedMedian(rows, f),
      { 'NumPy network': 'trimmed_by_network', 'NumPy sort': 'trimmed_by_sort' },
      f,
    ),
    [`Pooled trimmed median of ${POOLED_ROUNDS} rounds`]: againstNumpy(
      [POOLED_ROUNDS, ...shape],
      Float32Array,
      (rows) => pooledTrimmedMedian(inRounds(rows, count), f),
      {
        'NumPy network': 'pooled_by_network',
        'NumPy network and sort': 'pooled_by_network_and_sort',
        'NumPy sort': 'pooled_by_sort',
      },
      f,
    ),
    'Trimmed mean': againstNumpy(
      shape,
      Float32Array,
      (rows) => trimmedMean(rows, f),
      { 'NumPy network': 'mean_by_network', 'NumPy sort': 'mean_by_sort' },
      f,
    ),
    Krum: againstNumpy(
      shape,
      Float32Array,
      (rows) => krum(rows, f),
      { 'NumPy differences': 'krum_by_differences', 'NumPy Gram matrix': 'krum_by_gram' },
      f,
    ),
    [`Geometric median, ${WEISZFELD_STEPS} steps`]: againstNumpy(
      shape,
      Float32Array,
      (rows) => geometricMedian(rows, { start, iterations: WEISZFELD_STEPS }),
      { 'NumPy differences': 'weiszfeld_by_differences', 'NumPy Gram matrix': 'weiszfeld_by_gram' },
      WEISZFELD_STEPS,
    ),
  };
  return Object.entries(measures).map(([name, measure]) => ({
    work: `${name}, ${count} × ${dimensions} float32`,
    target: 3,
    ...(name === 'Krum' && { peerTargets: { 'NumPy differences': 3 } }),
    tolerance: 1e-5,
    measure,
  }));
}

export const comparisons: Comparison[] = [
  median(4, 2),
  ...[3, 9, 16, 31, 63, 100, 1000].flatMap((count) => [384, 1536, 4096].map((dimensions) => median(count, dimensions))),
  medianOfChangingRows(9, 384),
  medianOfChangingRows(9, 1536),
  medianOfChangingRows(31, 384),
  median(57, 770),
  median(9, 1_000_000),
  median(31, 1_000_000),
  ...[9, 31, 63, 100, 1000].map((count) => median(count, 1536, Float64Array)),
  ...aggregators(9, 1536),
  ...aggregators(31, 4096),
  ...aggregators(100, 384),
];
