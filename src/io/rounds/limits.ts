import { expansionLimit } from '../content.js';

/** Room for a proposal of two million numbers at full precision. */
export const MAX_LINE_BYTES = 64 * 2 ** 20;
export const MAX_NAME_LENGTH = 256;
export const MAX_AGENTS_PER_ROUND = 10_000;
export const MAX_DIMENSIONS = 2 ** 24;
/** Agents times dimensions: 1 GiB as float64. */
export const MAX_VALUES_PER_ROUND = 2 ** 27;
/** A long table's numbers wait in maps, which take several times the space. */
export const MAX_LONG_ROWS_PER_ROUND = 2 ** 24;
/** NumPy's own default limit. */
export const MAX_ARRAY_HEADER_BYTES = 10_000;
/** How many rejected lines, and how many repeated proposals, are listed. All are counted. */
export const MAX_LISTED = 100;

const MAX_INFLATION = 200;

/** Real numbers shrink to about half their size, so only a file made to fill the disk comes near this. */
export function maxInflatedBytes(compressedBytes: number): number {
  return expansionLimit(undefined, MAX_INFLATION * compressedBytes);
}
