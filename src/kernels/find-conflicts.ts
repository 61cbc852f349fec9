import { InputError } from '../errors.js';
import { residentWorkspace } from './buffers.js';
import {
  type ConflictKey,
  checkedColumns,
  type FindConflictsOptions,
  type MessageColumns,
} from './conflict-columns.js';
import { KEY_BYTES, MAX_CONFLICTS, type Plan, planSearch } from './conflict-plan.js';
import { type GroupingKernels, groupingKernels, openTable, TABLE_ROW_BYTES } from './grouping-module.js';
import { scratchWorkspace, type Workspace } from './workspace.js';

/** Rows given to the kernel in one call. Their copy stays in the CPU cache until it is read. */
const CHUNK_ROWS = 32_768;
const COPY_BYTES_PER_ROW = 20;
/** A grid is expected to leave the table no more than one row in so many. */
const ROWS_PER_STRAY = 16;

const payloadViews = new WeakMap<Uint32Array, BigUint64Array>();

/** Reserves and empties the kernel's tables. Returns an address that has room for a second copy of the keys found. */
function openSteps(workspace: Workspace, kernels: GroupingKernels, plan: Plan, perRecipient: boolean): number {
  const { rows, grid, partitions, recentBits, capacity } = plan;
  kernels.startSearch(perRecipient, workspace.reserve(capacity * KEY_BYTES), capacity);
  if (grid) kernels.openGrid(workspace.reserve(plan.gridBytes), ...grid.sender, ...grid.slot, ...grid.recipient);
  if (partitions === 0) {
    openTable(workspace, kernels, grid ? Math.ceil(rows / ROWS_PER_STRAY) : rows);
    return workspace.reserve((rows + 1) * TABLE_ROW_BYTES);
  }
  kernels.openRecent(workspace.reserve(plan.recentBytes), recentBits);
  const address = workspace.reserve(kernels.partitionBytes(rows, partitions) >>> 0);
  kernels.openPartitions(address, rows, partitions);
  return address;
}

function addInPlace(kernels: GroupingKernels, { sender, slot, recipient, payload }: MessageColumns): void {
  for (let start = 0; start < sender.length; start += CHUNK_ROWS) {
    kernels.addRows(
      sender.byteOffset + 4 * start,
      slot.byteOffset + 4 * start,
      recipient ? recipient.byteOffset + 4 * start : 0,
      payload.byteOffset + 8 * start,
      Math.min(CHUNK_ROWS, sender.length - start),
    );
  }
}

function payloadView({ u32 }: Workspace): BigUint64Array {
  let view = payloadViews.get(u32);
  if (!view) {
    view = new BigUint64Array(u32.buffer);
    payloadViews.set(u32, view);
  }
  return view;
}

function chunkOf<Column extends Uint32Array | BigUint64Array>(column: Column, start: number): Column {
  return column.length <= CHUNK_ROWS ? column : (column.subarray(start, start + CHUNK_ROWS) as Column);
}

function addByCopying(workspace: Workspace, kernels: GroupingKernels, columns: MessageColumns, room: number): void {
  const { sender, slot, recipient, payload } = columns;
  const { u32 } = workspace;
  const u64 = payloadView(workspace);
  const chunkRows = Math.min(sender.length, CHUNK_ROWS);
  const senderAt = room + 8 * chunkRows;
  const slotAt = senderAt + 4 * chunkRows;
  const recipientAt = slotAt + 4 * chunkRows;
  for (let start = 0; start < sender.length; start += CHUNK_ROWS) {
    u64.set(chunkOf(payload, start), room / 8);
    u32.set(chunkOf(sender, start), senderAt / 4);
    u32.set(chunkOf(slot, start), slotAt / 4);
    if (recipient) u32.set(chunkOf(recipient, start), recipientAt / 4);
    kernels.addRows(senderAt, slotAt, recipientAt, room, Math.min(CHUNK_ROWS, sender.length - start));
  }
}

function readKeys({ u32 }: Workspace, address: number, count: number, perRecipient: boolean): ConflictKey[] {
  const keys: ConflictKey[] = [];
  for (let at = address / 4; keys.length < count; at += KEY_BYTES / 4) {
    const sender = u32[at + 1];
    const slot = u32[at + 2];
    keys.push(perRecipient ? { sender, slot, recipient: u32[at] } : { sender, slot });
  }
  return keys;
}

/**
 * The keys under which the rows hold two or more payloads, in order of slot, sender and recipient.
 * Columns from one call of `allocateBuffers` are read where they lie.
 */
export function findConflicts(columns: MessageColumns, options?: FindConflictsOptions): ConflictKey[] {
  const checked = checkedColumns(columns, options);
  const { sender, slot, recipient, payload } = checked;
  const perRecipient = recipient !== undefined;
  const plan = planSearch(checked);
  const resident = residentWorkspace([sender, slot, recipient ?? sender, payload], plan.scratchBytes);
  const workspace = resident ?? scratchWorkspace();
  const kernels = groupingKernels(workspace);

  // The kernel reads whole blocks of rows, past the end of a column, so the tables come after the copy.
  const room = resident ? 0 : workspace.reserve(COPY_BYTES_PER_ROW * Math.min(plan.rows, CHUNK_ROWS));
  const spare = openSteps(workspace, kernels, plan, perRecipient);
  if (resident) addInPlace(kernels, checked);
  else addByCopying(workspace, kernels, checked, room);
  if (plan.grid) kernels.reportGrid();
  for (let partition = 0; partition < plan.partitions; partition++) kernels.groupPartition(partition);

  const count = kernels.foundCount.value;
  if (count > MAX_CONFLICTS) {
    throw new InputError(`expected at most ${MAX_CONFLICTS} keys in conflict, got ${count}; split the rows by sender`);
  }
  return readKeys(workspace, kernels.sortFound(spare) >>> 0, count, perRecipient);
}
