// The general case: a chained hash table, which cannot overflow. It holds the first row of each key, and later rows
// are compared with that.
import { Broadcast, Columns, Direct, hasRecipient, idAt, payloadAt, perRecipient } from './batch';
import { report } from './found';

/** Rows are aligned, which leaves this bit of a link free. */
const IN_CONFLICT: u32 = 1;


@unmanaged
export class Row {
  /** The sender in the low half, the slot in the high half. */
  key!: u64;
  payload!: u64;
  /** The hash until the row joins a chain, then the address of the next row. */
  link!: u32;
  /** Left off, where it is no part of the key. */
  recipient!: u32;
}

// Senders choose their own ids, so every hash is keyed with these random words.
export let senderFactor: u64 = 0;
export let slotFactor: u64 = 0;
export let recipientFactor: u64 = 0;
let addend: u64 = 0;

let buckets: usize = 0;
let bucketCount: u32 = 0;
/** The rows that `addToTable` has kept. */
export let rowsStart: usize = 0;
export let rowsEnd: usize = 0;

export function setSecret(first: u64, second: u64, third: u64, fourth: u64): void {
  senderFactor = first;
  slotFactor = second;
  recipientFactor = third;
  addend = fourth;
}

/** Takes 4 bytes for each bucket, and at `rows` 24 for each distinct key and for a spare one. */
export function openTable(address: usize, count: u32, rows: usize): void {
  buckets = address;
  bucketCount = count;
  rowsStart = rowsEnd = rows;
  memory.fill(address, 0, count << 2);
}

// @ts-expect-error: decorator
@inline export function rowBytes(wide: bool): u32 {
  return u32(wide ? offsetof<Row>() : offsetof<Row>('recipient'));
}

/** Multiply-shift hashing (Dietzfelbinger), which is strongly universal: no two keys collide more often than chance. */
// @ts-expect-error: decorator
@inline export function hashKey(sender: u32, slot: u32, recipient: u32): u32 {
  const linear = u32((senderFactor * sender + slotFactor * slot + recipientFactor * recipient + addend) >> 32);
  // A bijection keeps that guarantee, and breaks up the lattice into which evenly spaced ids would fall.
  return (linear ^ (linear >> 15)) * 0x9e3779b1;
}

// @ts-expect-error: decorator
@inline function bucketOf(hash: u32): usize {
  return buckets + (u32((u64(hash) * bucketCount) >> 32) << 2);
}

/** Chains the row if it is the first of its key, and returns whether it was. Reports each conflict once. */
// @ts-expect-error: decorator
@inline export function group(row: Row, wide: bool): bool {
  const bucket = bucketOf(row.link);
  const head = load<u32>(bucket);
  for (let at = head; at;) {
    const first = changetype<Row>(at);
    if (first.key == row.key && (!wide || first.recipient == row.recipient)) {
      if (first.payload != row.payload && !(first.link & IN_CONFLICT)) {
        first.link |= IN_CONFLICT;
        report(u32(row.key), u32(row.key >> 32), wide ? row.recipient : 0);
      }
      return false;
    }
    at = first.link & ~IN_CONFLICT;
  }
  row.link = head;
  store<u32>(bucket, changetype<u32>(row));
  return true;
}

function addToTableOf<Key>(rows: Columns, count: u32): void {
  const wide = hasRecipient<Key>();
  let end = rowsEnd;
  for (let index: u32 = 0; index < count; index++) {
    const row = changetype<Row>(end);
    const sender = idAt(rows.sender, index);
    const slot = idAt(rows.slot, index);
    const recipient = wide ? idAt(rows.recipient, index) : 0;
    row.key = (u64(slot) << 32) | sender;
    row.payload = payloadAt(rows.payload, index);
    row.link = hashKey(sender, slot, recipient);
    if (wide) row.recipient = recipient;
    if (group(row, wide)) end += rowBytes(wide);
  }
  rowsEnd = end;
}

/** Groups rows as they come, so memory follows the keys. It suits rows whose keys fit in the processor's cache. */
export function addToTable(rows: Columns, count: u32): void {
  if (perRecipient) addToTableOf<Direct>(rows, count);
  else addToTableOf<Broadcast>(rows, count);
}

/** The key must be in the table, and have no recipient. */
// @ts-expect-error: decorator
@inline export function isInConflict(key: u64): bool {
  let first = load<Row>(bucketOf(hashKey(u32(key), u32(key >> 32), 0)));
  while (first.key != key) first = changetype<Row>(first.link & ~IN_CONFLICT);
  return (first.link & IN_CONFLICT) != 0;
}
