/** The longest line of a log. A longer one is rejected without being held in memory. */
export const MAX_LINE_BYTES = 16 * 2 ** 20;

/** How many arrays and objects may be open at once, the record's own included. */
export const MAX_NESTING = 512;

/** The most agents that a roster may hold, and that a report counts or names. */
export const MAX_AGENTS = 2 ** 20;

/** How many relays may wrap one message and still have it audited. */
export const MAX_FORWARDING_DEPTH = 15;

/** The longest integer literal, in characters. Converting one takes more than linear time. */
export const MAX_INTEGER_LENGTH = 4096;

/** The longest line of a file of rounds: room for a proposal of two million numbers at full precision. */
export const MAX_ROUND_LINE_BYTES = 64 * 2 ** 20;

/** The longest name of a round, or of an agent in one. */
export const MAX_NAME_LENGTH = 256;

/** The size of a round. Its values take 1 GiB as float64; a long table's wait in maps, at several times the space. */
export const MAX_AGENTS_PER_ROUND = 10_000;
export const MAX_DIMENSIONS = 2 ** 24;
export const MAX_VALUES_PER_ROUND = 2 ** 27;
export const MAX_LONG_ROWS_PER_ROUND = 2 ** 24;

/** The longest JSON document that holds many records: room for a block of 100 MiB in base64. */
export const MAX_DOCUMENT_BYTES = 256 * 2 ** 20;

/** How many lines may stand above a table's header. */
export const MAX_TITLE_LINES = 100;

/** What the pages of one column of a Parquet row group may expand to, and how many values it may have. */
export const MAX_COLUMN_BYTES = 2 ** 30;
export const MAX_COLUMN_VALUES = 2 ** 27;

/**
 * How far a file may expand unless the user says otherwise. A broadcast logged once for each of a hundred recipients
 * shrinks about 60 times under gzip, and to almost nothing under Parquet's dictionaries and run lengths.
 */
const MAX_EXPANSION = { gzip: 250, parquet: 5000 };
const ALWAYS_ALLOWED_BYTES = 256 * 2 ** 20;

export function expansionLimit(kind: keyof typeof MAX_EXPANSION, storedBytes: number, allowed?: number): number {
  return allowed ?? Math.max(ALWAYS_ALLOWED_BYTES, MAX_EXPANSION[kind] * storedBytes);
}

export function tooLong(limitBytes: number): string {
  return `longer than the limit of ${limitBytes / 2 ** 20} MiB`;
}

export function tooExpanded(limitBytes: number): string {
  return `it expands past the limit of ${limitBytes} bytes, so the rest is not read; --max-decompressed raises the limit`;
}
