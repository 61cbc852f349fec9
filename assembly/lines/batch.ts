// A batch is lines of output, and for each its origin: its offset and its line.
import { NEWLINE } from '../json/bytes';

const ORIGIN_BYTES = 8;

export let outputEnd: usize = 0;
export let originsEnd: usize = 0;

let originsLimit: usize = 0;
let addressToOffset: u32 = 0;

/** The input at `address` has the given `offset`. The output needs as much room as the input. */
export function startBatch(output: usize, origins: usize, maxLines: u32, address: usize, offset: u32): void {
  outputEnd = output;
  originsEnd = origins;
  originsLimit = origins + maxLines * ORIGIN_BYTES;
  addressToOffset = offset - <u32>address;
}

// @ts-expect-error: decorator
@inline export function isBatchFull(): bool {
  return originsEnd == originsLimit;
}

/** Ends the line that was written up to `end`, which came from the input at `from`. */
// @ts-expect-error: decorator
@inline export function addLine(end: usize, from: usize, line: u32): void {
  store<u8>(end, NEWLINE);
  outputEnd = end + 1;
  store<u32>(originsEnd, <u32>from + addressToOffset);
  store<u32>(originsEnd, line, 4);
  originsEnd += ORIGIN_BYTES;
}
