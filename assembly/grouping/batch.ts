// Rows go through the steps a batch at a time. Each step is a short loop over fixed addresses: the engine keeps such
// a loop in registers, and the processor can then have many of its cache misses in flight at once.

/** Small enough that a batch stays in the first-level cache. A multiple of 4, so vector stores stay inside it. */
export const BATCH_ROWS: u32 = 1024;

/** The addresses of four columns. `recipient` is read only where it is part of the key. */
@unmanaged
export class Columns {
  sender!: usize;
  slot!: usize;
  recipient!: usize;
  payload!: usize;
}

const KEPT_SENDERS = memory.data(BATCH_ROWS * 4, 16);
const KEPT_SLOTS = memory.data(BATCH_ROWS * 4, 16);
const KEPT_RECIPIENTS = memory.data(BATCH_ROWS * 4, 16);
const KEPT_PAYLOADS = memory.data(BATCH_ROWS * 8, 16);

/** The rows that a step has left for the next. The caller's own columns are never written. */
export const kept = changetype<Columns>(memory.data<usize>([KEPT_SENDERS, KEPT_SLOTS, KEPT_RECIPIENTS, KEPT_PAYLOADS]));

/** Where each row of the batch falls in the table of the current step. */
export const ADDRESSES = memory.data(BATCH_ROWS * 4, 16);

/** Hot loops are generic in the key, so that each is compiled with a recipient (`wide`) and without one. */
export class Broadcast {}
export class Direct {
  recipient!: u32;
}

// @ts-expect-error: decorator
@inline export function hasRecipient<Key>(): bool {
  return offsetof<Key>() > 0;
}

export let perRecipient: bool = false;

export function setPerRecipient(value: bool): void {
  perRecipient = value;
}

// @ts-expect-error: decorator
@inline export function idAt(column: usize, row: u32): u32 {
  return load<u32>(column + (row << 2));
}

// @ts-expect-error: decorator
@inline export function payloadAt(column: usize, row: u32): u64 {
  return load<u64>(column + (row << 3));
}

// @ts-expect-error: decorator
@inline export function keep(rows: Columns, row: u32, place: u32, wide: bool): void {
  store<u32>(place << 2, idAt(rows.sender, row), KEPT_SENDERS);
  store<u32>(place << 2, idAt(rows.slot, row), KEPT_SLOTS);
  if (wide) store<u32>(place << 2, idAt(rows.recipient, row), KEPT_RECIPIENTS);
  store<u64>(place << 3, payloadAt(rows.payload, row), KEPT_PAYLOADS);
}
