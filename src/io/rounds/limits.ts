// The limits of a round. Those of files, which audits share, are in ../limits.ts.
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
