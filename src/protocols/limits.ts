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
