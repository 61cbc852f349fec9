// Rows with more keys than the processor's cache holds are first scattered by the hash of their key (radix
// partitioning), and each partition is then grouped by itself. An audit's map step has done the same to its rows.
import { Broadcast, Columns, Direct, hasRecipient, idAt, payloadAt, perRecipient } from './batch';
import { Row, group, hashKey, openTable, rowBytes } from './table';

const PAGE_ROWS: u32 = 512;
const BUCKETS_PER_ROW: u32 = 4;
const MAX_BUCKETS: u32 = 1 << 18;

/** A list of pages, newest first. Each page ends with the address at which the rows of the one before it end. */
@unmanaged
class Partition {
  next!: usize;
  pageEnd!: usize;
  pageCount!: u32;
}

let partitions: usize = 0;
export let partitionCount: u32 = 0;
let buckets: usize = 0;
let freePage: usize = 0;

// @ts-expect-error: decorator
@inline function partitionAt(index: u32): Partition {
  return changetype<Partition>(partitions + index * offsetof<Partition>());
}

function bucketsFor(rows: u32): u32 {
  return min(rows * BUCKETS_PER_ROW, MAX_BUCKETS);
}

/** The room that `rows` could need, however they fall into `count` partitions. */
export function partitionBytes(rows: u32, count: u32): u32 {
  const pages = rows / PAGE_ROWS + count;
  const pageBytes = PAGE_ROWS * rowBytes(perRecipient) + 4;
  return count * u32(offsetof<Partition>()) + bucketsFor(rows) * 4 + pages * pageBytes;
}

export function openPartitions(address: usize, rows: u32, count: u32): void {
  partitions = address;
  partitionCount = count;
  buckets = address + count * offsetof<Partition>();
  freePage = buckets + bucketsFor(rows) * 4;
  memory.fill(partitions, 0, buckets - partitions);
}

export function closePartitions(): void {
  partitionCount = 0;
}

// @ts-expect-error: decorator
@inline function addPage(partition: Partition, wide: bool): void {
  const end = freePage + PAGE_ROWS * rowBytes(wide);
  store<usize>(end, partition.pageEnd);
  partition.next = freePage;
  partition.pageEnd = end;
  partition.pageCount++;
  freePage = end + 4;
}

function scatterOf<Key>(rows: Columns, count: u32): void {
  const wide = hasRecipient<Key>();
  for (let row: u32 = 0; row < count; row++) {
    const sender = idAt(rows.sender, row);
    const slot = idAt(rows.slot, row);
    const recipient = wide ? idAt(rows.recipient, row) : 0;
    // The product's high half chooses the partition, and its low half is what remains of the hash.
    const product = u64(hashKey(sender, slot, recipient)) * partitionCount;
    const partition = partitionAt(u32(product >> 32));
    if (partition.next == partition.pageEnd) addPage(partition, wide);
    const scattered = changetype<Row>(partition.next);
    partition.next += rowBytes(wide);
    scattered.key = (u64(slot) << 32) | sender;
    scattered.payload = payloadAt(rows.payload, row);
    scattered.link = u32(product);
    if (wide) scattered.recipient = recipient;
  }
}

export function scatter(rows: Columns, count: u32): void {
  if (perRecipient) scatterOf<Direct>(rows, count);
  else scatterOf<Broadcast>(rows, count);
}

function groupPartitionOf<Key>(partition: Partition): void {
  const wide = hasRecipient<Key>();
  const unusedRows = u32(partition.pageEnd - partition.next) / rowBytes(wide);
  openTable(buckets, bucketsFor(partition.pageCount * PAGE_ROWS - unusedRows), 0);
  for (let pageEnd = partition.pageEnd, end = partition.next; pageEnd; end = pageEnd = load<usize>(pageEnd)) {
    for (let at = pageEnd - PAGE_ROWS * rowBytes(wide); at < end; at += rowBytes(wide)) {
      group(changetype<Row>(at), wide);
    }
  }
}

/** One call for each partition, since the engine swaps in optimised code only between calls. */
export function groupPartition(index: u32): void {
  if (perRecipient) groupPartitionOf<Direct>(partitionAt(index));
  else groupPartitionOf<Broadcast>(partitionAt(index));
}
