// The part of the library that needs nothing from Node. Bundlers take it through the `browser` condition.

export * from './agents/index.js';
export * from './audit/index.js';
export { InputError } from './errors.js';
export * from './guard/aggregators/index.js';
export * from './guard/index.js';
export {
  lag1Autocorrelation,
  rollingLag1Autocorrelation,
  vectorLag1Autocorrelation,
} from './kernels/autocorrelation.js';
export { allocateBuffers, type BufferLayout, type Buffers } from './kernels/buffers.js';
export type { ConflictKey, FindConflictsOptions, MessageColumns } from './kernels/conflict-columns.js';
export { findConflicts } from './kernels/find-conflicts.js';
export { coordinateMedian, pooledTrimmedMedian, trimmedMedian } from './kernels/median.js';
export * from './protocols/index.js';
export * from './simulate/federation.js';
export type { FloatArray, Vector } from './vector.js';
