// The compression and the run-length encoding of Parquet's pages.
export { readRuns } from './runs';
export { decompress } from './snappy';
