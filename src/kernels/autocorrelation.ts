import { InputError } from '../errors.js';
import type { FloatArray, Vector } from '../vector.js';
import { residentWorkspace } from './buffers.js';
import { Matrix } from './matrix.js';
import { scaledDifference, scaleFor, statisticsKernels } from './statistics.js';
import { checkFinite, checkFiniteRows, checkVector, copyValues, isFloat32, shapeOf } from './vectors.js';
import { scratchWorkspace } from './workspace.js';

export { rollingLag1Autocorrelation } from './rolling-autocorrelation.js';

/** A series is copied in chunks that stay in the first-level cache, or in longer ones if it comes from main memory. */
const CACHED_VALUES = 2 ** 20;
const CACHED_CHUNK_VALUES = 2 ** 11;
const UNCACHED_CHUNK_VALUES = 2 ** 18;
const SUMS_BYTES = 24;
/** A pass whose centring cancels more than this factor is repeated about the mean. */
const MOST_CANCELLATION = 64;

/** Sums about the mean, and the sum of squares about the shift from which they came. */
interface CentredSums {
  mean: number;
  squares: number;
  lagged: number;
  shiftedSquares: number;
}

function centredSums(series: Vector, shift: number): CentredSums {
  const { length } = series;
  const wide = !isFloat32(series);
  const valueBytes = wide ? 8 : 4;
  const chunkValues = length <= CACHED_VALUES ? CACHED_CHUNK_VALUES : UNCACHED_CHUNK_VALUES;
  const resident = residentWorkspace([series as FloatArray], SUMS_BYTES + 8 * chunkValues + 128);
  const workspace = resident ?? scratchWorkspace();
  const kernels = statisticsKernels(workspace);
  const sums = workspace.reserve(SUMS_BYTES);
  // The kernel reads from the second value on, which this aligns.
  const chunk = workspace.reserve(8 * chunkValues + 64) + 64 - valueBytes;
  const { f32, f64 } = workspace;
  const at = sums / 8;

  const first = series[0] - shift;
  f64[at] = first;
  f64[at + 1] = first * first;
  f64[at + 2] = 0;
  for (let start = 0; start === 0 || start < length - 1; start += chunkValues) {
    const count = Math.min(chunkValues, length - 1 - start);
    if (!resident) copyValues(series, start, count + 1, wide ? f64 : f32, chunk / valueBytes);
    const values = resident ? (series as FloatArray).byteOffset + start * valueBytes : chunk;
    kernels.addSeriesSums(wide, values, count, shift, sums);
  }

  const total = f64[at];
  const offset = total / length;
  const inner = total + offset - first - (series[length - 1] - shift);
  const shiftedSquares = f64[at + 1];
  return {
    mean: shift + offset,
    squares: shiftedSquares - total * offset,
    lagged: f64[at + 2] - offset * inner,
    shiftedSquares,
  };
}

/** The median of three values, which keeps a constant series at exactly 0; or 0, which is faster, if that is as near. */
function guessCentre(series: Vector): number {
  const a = series[0];
  const b = series[series.length >>> 1];
  const c = series[series.length - 1];
  if (typeof a !== 'number' || typeof b !== 'number' || typeof c !== 'number') checkFinite('series', series);
  const middle = Math.max(Math.min(a, b), Math.min(Math.max(a, b), c));
  return Math.abs(middle) <= 2 * (Math.max(a, b, c) - Math.min(a, b, c)) ? 0 : middle;
}

/** The mean-centred lag-1 autocovariance over the sum of squares; 0 for a constant series. */
export function lag1Autocorrelation(series: Vector): number {
  checkVector('series', series);
  if (series.length === 0) throw new InputError('series: expected at least one value, got none');
  let sums = centredSums(series, guessCentre(series));
  const scale = scaleFor(sums.shiftedSquares);
  if (scale !== 1) return rescaledLag1(series, scale);
  if (sums.squares * MOST_CANCELLATION < sums.shiftedSquares) sums = centredSums(series, sums.mean);
  return sums.lagged / sums.squares;
}

function rescaled(vector: Vector, scale: number, origin: (k: number) => number): Float64Array {
  return new Float64Array(vector.length).map((_, k) => scaledDifference(vector[k], origin(k), scale));
}

function rescaledLag1(series: Vector, scale: number): number {
  checkFinite('series', series);
  if (series.every((value) => value === series[0])) return 0;
  return lag1Autocorrelation(rescaled(series, scale, () => series[0]));
}

/** The same ratio for a series of vectors: each is centred on their mean, and products are dot products. */
export function vectorLag1Autocorrelation(vectors: readonly Vector[]): number {
  const matrix = new Matrix(vectors, shapeOf('vectors', vectors), { extraBytes: SUMS_BYTES });
  const { kernels, wide, table, count, extra: sums } = matrix;
  const { f64 } = matrix.workspace;
  f64.fill(0, sums / 8, sums / 8 + 2);
  matrix.sweep((columns) => kernels.addColumnSums(wide, table, count, columns, sums));
  const scale = scaleFor(f64[sums / 8]);
  if (scale === 1) return f64[sums / 8 + 1] / f64[sums / 8];

  checkFiniteRows('vectors', vectors);
  const [first] = vectors;
  if (vectors.every((vector) => vector.every((value, k) => value === first[k]))) return 0;
  return vectorLag1Autocorrelation(vectors.map((vector) => rescaled(vector, scale, (k) => first[k])));
}
