// Keys inside a box of dense ids index a table directly. A cell holds the first payload of its key,
// and its flag says that the key also had a payload which the cell does not hold. The payload that equals UNUSED
// is never held, so a key is in conflict exactly when its cell is both used and flagged.
import { ADDRESSES, Broadcast, Columns, Direct, hasRecipient, keep, payloadAt, perRecipient } from './batch';
import { report } from './found';

const UNUSED_BYTE: u8 = 0xa5;
const UNUSED: u64 = u64(UNUSED_BYTE) * (u64.MAX_VALUE / 0xff);

let cells: usize = 0;
let flags: usize = 0;
export let cellCount: u32 = 0;
let firstSender: u32 = 0;
let firstSlot: u32 = 0;
let firstRecipient: u32 = 0;
let senderCount: u32 = 0;
let slotCount: u32 = 0;
let recipientCount: u32 = 0;

/** Takes 9 bytes for each cell and for a spare one. Each pair of arguments is the lowest id and the number of ids. */
export function openGrid(
  address: usize,
  lowestSender: u32,
  senders: u32,
  lowestSlot: u32,
  slots: u32,
  lowestRecipient: u32,
  recipients: u32,
): void {
  firstSender = lowestSender;
  firstSlot = lowestSlot;
  firstRecipient = lowestRecipient;
  senderCount = senders;
  slotCount = slots;
  recipientCount = recipients;
  cellCount = senders * slots * recipients;
  cells = address;
  flags = address + ((cellCount + 1) << 3);
  memory.fill(cells, UNUSED_BYTE, cellCount << 3);
  memory.fill(flags, 0, cellCount);
}

export function closeGrid(): void {
  cellCount = 0;
}

/**
 * Gives each row the address of its cell, or of the spare cell when it lies outside the box.
 * Returns false only if every row is inside and has a payload that a cell can hold.
 */
function locate<Key>(rows: Columns, count: u32): bool {
  const wide = hasRecipient<Key>();
  const senders = rows.sender;
  const slots = rows.slot;
  const recipients = rows.recipient;
  const payloads = rows.payload;
  const unused = i64x2.splat(UNUSED);
  const senderBase = i32x4.splat(firstSender);
  const slotBase = i32x4.splat(firstSlot);
  const recipientBase = i32x4.splat(firstRecipient);
  const senderLimit = i32x4.splat(senderCount);
  const slotLimit = i32x4.splat(slotCount);
  const recipientLimit = i32x4.splat(recipientCount);
  const spare = i32x4.splat(cellCount);
  const table = i32x4.splat(i32(cells));
  let exceptions = i32x4.splat(0);
  for (let offset: u32 = 0; offset < count << 2; offset += 16) {
    const sender = i32x4.sub(v128.load(senders + offset), senderBase);
    const slot = i32x4.sub(v128.load(slots + offset), slotBase);
    let outside = v128.or(i32x4.ge_u(sender, senderLimit), i32x4.ge_u(slot, slotLimit));
    let cell = i32x4.add(i32x4.mul(slot, senderLimit), sender);
    if (wide) {
      const recipient = i32x4.sub(v128.load(recipients + offset), recipientBase);
      outside = v128.or(outside, i32x4.ge_u(recipient, recipientLimit));
      cell = i32x4.add(i32x4.mul(cell, recipientLimit), recipient);
    }
    const at = payloads + (offset << 1);
    const unheld = v128.or(i64x2.eq(v128.load(at), unused), i64x2.eq(v128.load(at, 16), unused));
    exceptions = v128.or(exceptions, v128.or(outside, unheld));
    v128.store(offset, i32x4.add(table, i32x4.shl(i32x4.min_u(v128.or(cell, outside), spare), 3)), ADDRESSES);
  }
  return v128.any_true(exceptions);
}

// @ts-expect-error: decorator
@inline function flag(cell: usize): void {
  store<u8>(flags + ((cell - cells) >> 3), 1);
}

// A first payload is taken without a branch: in shuffled rows, mispredictions would stop cache misses overlapping.
// @ts-expect-error: decorator
@inline function place(cell: usize, payload: u64): void {
  const held = load<u64>(cell);
  const first = select(payload, held, held == UNUSED);
  store<u64>(cell, first);
  if (payload != first) flag(cell);
}

function placeAll(payloads: usize, count: u32): void {
  let offset: u32 = 0;
  for (; offset + 16 <= count << 2; offset += 16, payloads += 32) {
    let difference = load<u64>(load<u32>(offset, ADDRESSES)) ^ load<u64>(payloads);
    difference |= load<u64>(load<u32>(offset, ADDRESSES + 4)) ^ load<u64>(payloads, 8);
    difference |= load<u64>(load<u32>(offset, ADDRESSES + 8)) ^ load<u64>(payloads, 16);
    difference |= load<u64>(load<u32>(offset, ADDRESSES + 12)) ^ load<u64>(payloads, 24);
    if (difference == 0) continue;
    place(load<u32>(offset, ADDRESSES), load<u64>(payloads));
    place(load<u32>(offset, ADDRESSES + 4), load<u64>(payloads, 8));
    place(load<u32>(offset, ADDRESSES + 8), load<u64>(payloads, 16));
    place(load<u32>(offset, ADDRESSES + 12), load<u64>(payloads, 24));
  }
  for (; offset < count << 2; offset += 4, payloads += 8) place(load<u32>(offset, ADDRESSES), load<u64>(payloads));
}

function settleExceptions(rows: Columns, count: u32): u32 {
  const spare = cells + (cellCount << 3);
  let left: u32 = 0;
  for (let row: u32 = 0; row < count; row++) {
    const cell = load<usize>(row << 2, ADDRESSES);
    if (cell == spare) keep(rows, row, left++, perRecipient);
    else if (payloadAt(rows.payload, row) == UNUSED) flag(cell);
  }
  return left;
}

/** Takes the rows whose key is inside the box, and returns how many are left. */
export function placeRows(rows: Columns, count: u32): u32 {
  const anyException = perRecipient ? locate<Direct>(rows, count) : locate<Broadcast>(rows, count);
  placeAll(rows.payload, count);
  return anyException ? settleExceptions(rows, count) : 0;
}

export function reportGrid(): void {
  for (let block: u32 = 0; block < cellCount; block += 16) {
    for (let raised = i8x16.bitmask(i8x16.ne(v128.load(flags + block), i8x16.splat(0))); raised; raised &= raised - 1) {
      const cell = block + ctz(raised);
      if (cell >= cellCount) return;
      if (load<u64>(cells + (cell << 3)) == UNUSED) continue;
      const broadcast = cell / recipientCount;
      report(
        firstSender + (broadcast % senderCount),
        firstSlot + broadcast / senderCount,
        firstRecipient + (cell % recipientCount),
      );
    }
  }
}
