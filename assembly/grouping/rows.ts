// Takes each row through the steps that are open, until one settles it. All rows of a key end in the same place, the
// grid or the table, and a row is dropped on the way only when an equal one has gone before it.
import { BATCH_ROWS, Columns, kept, setPerRecipient } from './batch';
import { openFound } from './found';
import { cellCount, closeGrid, placeRows } from './grid';
import { closePartitions, partitionCount, scatter } from './partitions';
import { dropRecent, openRecent, shouldTryRecent } from './recent';
import { dropRepeats, hasRepeats } from './repeats';
import { addToTable } from './table';

const given = changetype<Columns>(memory.data(offsetof<Columns>()));

/** Forgets the last search, and closes every step that the host may leave out. Keys in conflict are listed at `found`. */
export function startSearch(perRecipient: bool, found: usize, capacity: u32): void {
  setPerRecipient(perRecipient);
  openFound(found, capacity);
  closeGrid();
  openRecent(0, 0);
  closePartitions();
}

export function addBatch(rows: Columns, count: u32): void {
  if (hasRepeats(rows, count)) {
    count = dropRepeats(rows, count);
    rows = kept;
  }
  if (cellCount > 0) {
    count = placeRows(rows, count);
    rows = kept;
  }
  if (count > 0 && shouldTryRecent()) {
    count = dropRecent(rows, count);
    rows = kept;
  }
  if (partitionCount > 0) scatter(rows, count);
  else addToTable(rows, count);
}

export function addRows(sender: usize, slot: usize, recipient: usize, payload: usize, count: u32): void {
  for (let row: u32 = 0; row < count; row += BATCH_ROWS) {
    given.sender = sender + (row << 2);
    given.slot = slot + (row << 2);
    given.recipient = recipient + (row << 2);
    given.payload = payload + (row << 3);
    addBatch(given, min(BATCH_ROWS, count - row));
  }
}
