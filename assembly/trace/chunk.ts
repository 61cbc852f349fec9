// The form in which a chunk's events are kept: those of one content together, and contents in order of their bucket.
import { Buffer, Table, create, reserveZeros } from './memory';
import { Content, Event, Row } from './row';

/** A partition is a range of buckets, and the top bits of a round's hash choose its bucket. */
const BUCKET_BITS = 10;

/** The agent that a send without a recipient goes to. */
export const EVERYONE: u32 = 0;

/** In the lowest bits of an agent's hash or number: whether it sends in the chunk, and whether it receives. */
const SENDS: u32 = 1;
const RECEIVES: u32 = 2;
export const ROLE_BITS = 2;
const ROLES: u64 = SENDS | RECEIVES;

/** The content that some events share. They follow it. */
@unmanaged export class Header {
  round!: u64;
  payload!: u32;
  topic!: u32;
  sender!: u32;
  eventCount!: u32;
  /** Left off where there is no roster: the scanner has then left out the bad signatures itself. */
  identity!: u64;


  @inline get events(): usize {
    return changetype<usize>(this) + headerBytes;
  }


  @inline get end(): usize {
    return this.events + this.eventCount * offsetof<StoredEvent>();
  }
}

/** Rows and agents are numbered within the chunk, until a join numbers them within the trace. */
@unmanaged export class StoredEvent {
  position!: u32;
  /** Twice the recipient, plus one for a receive. */
  address!: u32;


  @inline get recipient(): u32 {
    return this.address >> 1;
  }


  @inline get isReceive(): u32 {
    return this.address & 1;
  }
}

let headerBytes: u32 = 0;

export function setHasIdentities(hasIdentities: bool): void {
  headerBytes = <u32>(hasIdentities ? offsetof<Header>() : offsetof<Header>('identity'));
}

/** The host reads these fields in order. */
@unmanaged class SortedChunk {
  events!: Buffer;
  /** The hash of each agent, with its roles. */
  agents!: Buffer;
  /** In 16 bits, how far each row lies from the last, if on the next line. Otherwise zero, its offset and its line. */
  places!: Buffer;
  /** Each bucket that is not empty, and the byte of `events` at which it ends. */
  buckets!: Buffer;
  agentTable!: Table;
  contents!: Buffer;
  next!: Row;
  offset!: u32;
  line!: u32;
}

/** Long loops take so many rows in a call, since the engine swaps in optimised code only between calls. */
const ROWS_PER_CALL: u32 = 1024;

/** A counting sort of the `count` rows that the scanner wrote. It overwrites them. */
export function sortChunk(rows: usize, count: u32, hasIdentities: bool): SortedChunk {
  setHasIdentities(hasIdentities);
  const chunk = create<SortedChunk>();
  chunk.events = Buffer.create(count * (offsetof<Header>() + offsetof<StoredEvent>()));
  chunk.agents = Buffer.create(8 * (2 * count + 1));
  chunk.places = Buffer.create(10 * count);
  chunk.buckets = Buffer.create(8 << BUCKET_BITS);
  chunk.contents = Buffer.create(4 * count);
  chunk.agentTable = Table.create();
  chunk.next = changetype<Row>(rows);
  numberAgent(chunk, 0);
  for (let done: u32 = 0; done < count; done += ROWS_PER_CALL) countRows(chunk, rows, min(ROWS_PER_CALL, count - done));
  placeHeaders(chunk);
  chunk.next = changetype<Row>(rows);
  for (let done: u32 = 0; done < count; done += ROWS_PER_CALL)
    placeRows(chunk, rows, done, min(done + ROWS_PER_CALL, count));
  return chunk;
}

// @ts-expect-error: decorator
@inline function numberAgent(chunk: SortedChunk, hash: u64): u32 {
  const known = chunk.agentTable.count;
  const agent = chunk.agentTable.intern(hash, known + 1) - 1;
  if (agent == known) chunk.agents.push<u64>(hash & ~ROLES);
  return agent;
}

/** Counts each content's rows, and replaces the hashes of agents with numbers. */
function countRows(chunk: SortedChunk, rows: usize, count: u32): void {
  let row = chunk.next;
  for (; count > 0; count--, row = row.nextIn(rows)) {
    notePlace(chunk, row);
    if (row.event == Event.None) continue;
    const content = row.contentIn(rows);
    if (content.rows++ == 0) {
      content.sender = numberAgent(chunk, content.sender);
      chunk.contents.push<Content>(content);
    }
    row.recipient = numberAgent(chunk, row.recipient);
    const isSend = row.event == Event.Send;
    const roles = chunk.agents.start + 8 * <u32>select(content.sender, row.recipient, isSend);
    store<u8>(roles, load<u8>(roles) | select(SENDS, RECEIVES, isSend));
  }
  chunk.next = row;
}

// @ts-expect-error: decorator
@inline function notePlace(chunk: SortedChunk, row: Row): void {
  const distance = row.offset - chunk.offset;
  if (row.line == chunk.line + 1 && distance - 1 < 0xffff) chunk.places.push<u16>(<u16>distance);
  else {
    chunk.places.push<u16>(0);
    chunk.places.push<u32>(row.offset);
    chunk.places.push<u32>(row.line);
  }
  chunk.offset = row.offset;
  chunk.line = row.line;
}

// @ts-expect-error: decorator
@inline function bucketOf(buckets: usize, content: Content): usize {
  return buckets + 4 * <u32>(content.round >> (64 - BUCKET_BITS));
}

// @ts-expect-error: decorator
@inline function bytesOf(content: Content): u32 {
  return headerBytes + content.rows * <u32>offsetof<StoredEvent>();
}

/** Leaves in each content's `scratch` the address of its first event. */
function placeHeaders(chunk: SortedChunk): void {
  const buckets = reserveZeros(4 << BUCKET_BITS);
  const contents = chunk.contents;
  const events = chunk.events;
  for (let at = contents.start; at < contents.end; at += 4) {
    const bucket = bucketOf(buckets, load<Content>(at));
    store<u32>(bucket, load<u32>(bucket) + bytesOf(load<Content>(at)));
  }
  for (let bucket: u32 = 0; bucket < 1 << BUCKET_BITS; bucket++) {
    const bytes = load<u32>(buckets + 4 * bucket);
    if (bytes == 0) continue;
    store<usize>(buckets + 4 * bucket, events.end);
    events.end += bytes;
    chunk.buckets.push<u32>(bucket);
    chunk.buckets.push<usize>(events.end - events.start);
  }
  for (let at = contents.start; at < contents.end; at += 4) {
    const content = load<Content>(at);
    const header = load<Header>(bucketOf(buckets, content));
    header.round = content.round;
    header.payload = content.payload;
    header.topic = content.topic;
    header.sender = <u32>content.sender;
    header.eventCount = content.rows;
    // Where it is left off, the first event overwrites it.
    header.identity = content.identity;
    content.scratch = <u32>header.events;
    store<usize>(bucketOf(buckets, content), header.end);
  }
}

function placeRows(chunk: SortedChunk, rows: usize, position: u32, end: u32): void {
  let row = chunk.next;
  for (; position < end; position++, row = row.nextIn(rows)) {
    if (row.event == Event.None) continue;
    const content = row.contentIn(rows);
    const event = changetype<StoredEvent>(content.scratch);
    content.scratch += offsetof<StoredEvent>();
    event.position = position;
    event.address = 2 * <u32>row.recipient + u32(row.event == Event.Receive);
  }
  chunk.next = row;
}

export function createAgentTable(): Table {
  return Table.create();
}

/** Writes the number of each of a chunk's agents, with its roles. Returns how many agents the table then has. */
export function numberAgents(table: Table, hashes: usize, count: u32, into: usize): u32 {
  for (let index: u32 = 0; index < count; index++) {
    const hash = load<u64>(hashes + 8 * index);
    const agent = table.intern(hash & ~ROLES, table.count + 1) - 1;
    store<u32>(into + 4 * index, (agent << ROLE_BITS) | (<u32>(hash & ROLES)));
  }
  return table.count;
}

/** `numbers` is what `numberAgents` wrote for the chunk. */
// @ts-expect-error: decorator
@inline export function agentNumber(numbers: usize, agentInChunk: u32): u32 {
  return load<u32>(numbers + 4 * agentInChunk) >> ROLE_BITS;
}
