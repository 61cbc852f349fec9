// Plain TypeScript twins of the kernels: the tests' oracle and the benchmarks' baseline.
export type { Vector } from '../vector.js';
export * from './aggregators.js';
export { lag1Autocorrelation, rollingLag1Autocorrelation, vectorLag1Autocorrelation } from './autocorrelation.js';
export { findConflicts } from './find-conflicts.js';
export { coordinateMedian, pooledTrimmedMedian, trimmedMedian } from './median.js';
