// Joins one partition: groups the events of both traces by round, message and payload, and links each message's.
import { Census } from './census';
import { Header, StoredEvent, agentNumber, setHasIdentities } from './chunk';
import { Linker, MAX_LINK_BYTES } from './links';
import { Buffer, Table, create, spread } from './memory';
import { Content, Deliveries, Message, Round, Variant } from './message';

/** The host reads the first three fields. */
@unmanaged class Join {
  recordingCensus!: Census | null;
  replayCensus!: Census | null;
  /** The links of the segments that have been copied. */
  output!: Buffer;

  linker!: Linker;
  /** The address of each round, message and variant. */
  table!: Table;
  rounds!: Buffer;
  messages!: Buffer;
  variants!: Buffer;
  contents!: Buffer;
}

/** Makes room for segments of so many bytes. `censusSides` has a bit for each side whose census is wanted. */
export function startJoin(bytes: u32, hasIdentities: bool, agents: u32, listeners: usize, censusSides: u32): Join {
  setHasIdentities(hasIdentities);
  const events = bytes / <u32>offsetof<StoredEvent>();
  const contents = bytes / <u32>(offsetof<Header>('identity') + offsetof<StoredEvent>()) + 1;
  const join = create<Join>();
  // A content's header is as long as several events.
  if (censusSides & 1) join.recordingCensus = Census.create(0, agents, listeners, contents, events);
  if (censusSides & 2) join.replayCensus = Census.create(1, agents, listeners, contents, events);
  join.output = Buffer.create(events * MAX_LINK_BYTES + 16);
  join.linker = create<Linker>();
  join.linker.links = Buffer.create(events * MAX_LINK_BYTES + 16);
  join.linker.all = Deliveries.create(agents);
  join.linker.ofVariant = Deliveries.create(agents);
  join.table = Table.create();
  join.rounds = Buffer.create(contents * offsetof<Round>());
  join.messages = Buffer.create(contents * offsetof<Message>());
  join.variants = Buffer.create(contents * offsetof<Variant>());
  join.contents = Buffer.create(contents * offsetof<Content>());
  return join;
}

/**
 * Adds one chunk's share of the partition, which must stay where it is. `numbers` is what `numberAgents` wrote for the
 * chunk, and `bad` lists the identities of the side's bad signatures in order. Returns how many contents there now are.
 */
export function addSegment(
  join: Join,
  side: u32,
  start: usize,
  end: usize,
  numbers: usize,
  firstPosition: u32,
  bad: usize,
  badCount: u32,
): u32 {
  for (let at = start; at < end; at = changetype<Header>(at).end) {
    const header = changetype<Header>(at);
    const content = join.contents.add<Content>();
    content.header = header;
    content.side = side;
    if (badCount > 0 && includes(bad, badCount, header.identity)) {
      join.linker.leaveOutAll(content);
      continue;
    }
    for (let next = header.events, last = header.end; next < last; next += offsetof<StoredEvent>()) {
      const event = changetype<StoredEvent>(next);
      event.position += firstPosition;
      event.address = 2 * agentNumber(numbers, event.recipient) + event.isReceive;
    }
    const variant = variantOf(join, header, agentNumber(numbers, header.sender));
    content.next = variant.contents;
    variant.contents = content;
  }
  return <u32>((join.contents.end - join.contents.start) / offsetof<Content>());
}

function includes(sorted: usize, count: u32, value: u64): bool {
  for (; count > 1; count -= count >> 1) {
    const middle = sorted + 8 * (count >> 1);
    if (load<u64>(middle) <= value) sorted = middle;
  }
  return load<u64>(sorted) == value;
}

// @ts-expect-error: decorator
@inline function variantOf(join: Join, header: Header, sender: u32): Variant {
  const messageKey = mixIn(header.round, sender);
  const known = join.table.intern(mixIn(messageKey, header.payload), <u32>join.variants.end);
  if (<usize>known != join.variants.end) return changetype<Variant>(known);
  const message = messageOf(join, header, messageKey, sender);
  const variant = join.variants.add<Variant>();
  variant.contents = null;
  variant.next = message.variants;
  message.variants = variant;
  return variant;
}

// @ts-expect-error: decorator
@inline function messageOf(join: Join, header: Header, key: u64, sender: u32): Message {
  const known = join.table.intern(key, <u32>join.messages.end);
  if (<usize>known != join.messages.end) return changetype<Message>(known);
  const round = changetype<Round>(join.table.intern(header.round, <u32>join.rounds.end));
  if (changetype<usize>(round) == join.rounds.end) {
    join.rounds.add<Round>().messages = null;
    round.topic = header.topic;
  }
  const message = join.messages.add<Message>();
  message.variants = null;
  message.sender = sender;
  message.next = round.messages;
  round.messages = message;
  return message;
}

/** A hash of both. It is as unpredictable as the first, which is keyed. */
// @ts-expect-error: decorator
@inline function mixIn(hash: u64, value: u32): u64 {
  return rotl<u64>((hash ^ spread(value)) * 0x9e3779b97f4a7c15, 32);
}

/** Links every event that has been added. */
export function joinRounds(join: Join): void {
  for (let at = join.rounds.start; at < join.rounds.end; at += offsetof<Round>()) {
    const round = changetype<Round>(at);
    let message = round.messages;
    while (message) {
      joinMessage(join, round, message);
      message = message.next;
    }
    if (join.recordingCensus) join.recordingCensus!.endRound(round);
    if (join.replayCensus) join.replayCensus!.endRound(round);
  }
}

function joinMessage(join: Join, round: Round, message: Message): void {
  const all = join.linker.all;
  let variant = message.variants;
  while (variant) {
    all.add(variant);
    variant = variant.next;
  }
  join.linker.linkMessage(message, round.kindClass);
  if (join.recordingCensus) join.recordingCensus!.addMessage(round, message.sender, all);
  if (join.replayCensus) join.replayCensus!.addMessage(round, message.sender, all);
  all.clear();
}

/** Adds the links of a range of contents to the output, and returns its length. */
export function copyLinks(join: Join, first: u32, end: u32): usize {
  for (let index = first; index < end; index++) {
    const content = changetype<Content>(join.contents.start + index * offsetof<Content>());
    join.output.append(content.linksStart, content.linksEnd);
  }
  return join.output.end - join.output.start;
}
