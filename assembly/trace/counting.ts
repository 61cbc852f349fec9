// Takes the census of a trace.
import { Census, Entry, Round, Seat, Topic, isReached } from './census';
import { EVERYONE, Message } from './delivery';
import { CLASS_MASK, KindClass } from './row';
import { inBatches } from './batches';
import { Column, NONE, create, reserve } from './space';
import { Table, spread } from './table';
import { Trace } from './trace';

/** Returns zero if the trace has more seats than the limit. */
export function takeCensus(trace: Trace, maxSeats: u32): usize {
  const messages = trace.messages.count;
  const census = create<Census>();
  census.trace = trace;
  census.entries = reserve(messages * offsetof<Entry>());
  census.rounds = Table.create<Round>(messages, 0);
  census.seats = Table.create<Seat>(min(2 * trace.rows, maxSeats), 0);
  census.topics = Table.create<Topic>(min(messages, maxSeats), 0);
  census.latestTopics = Column.ofNone(trace.agents.count);
  census.latestSeats = Column.uncleared(trace.agents.count);
  inBatches<Census>(messages, census, enterMessages);
  if (census.seats.isOverfull) return 0;
  inBatches<Census>(messages, census, confirmUsualReach);
  countCommonRounds(census);
  inBatches<Census>(messages, census, countLapses);
  return changetype<usize>(census);
}

// @ts-expect-error: decorator
@inline function roundKey(trace: Trace, message: Message): u64 {
  return message.key - trace.agents.keyAt(message.sender);
}

function enterMessages(census: Census, start: u32, end: u32): void {
  const trace = census.trace;
  for (let id = start; id < end; id++) census.rounds.needKey(id, roundKey(trace, trace.messages.at(id)));
  census.rounds.fetchKeys(end - start);
  for (let id = start; id < end && !census.seats.isOverfull; id++) {
    // Relays, receipts, timers and effects go to single agents, at times of their own.
    if ((trace.messages.at(id).topic & CLASS_MASK) >= <u32>KindClass.Relay) census.entry(id).seat = NONE;
    else enterMessage(census, id);
  }
}

// @ts-expect-error: decorator
@inline function enterMessage(census: Census, id: u32): void {
  const message = census.trace.messages.at(id);
  const entry = census.entry(id);
  countRecipients(census.trace, message, entry);
  entry.seat = takeSeat(census, message, message.sender);
  census.seats.at(entry.seat).messages++;
  entry.round = census.rounds.intern(roundKey(census.trace, message));
  const round = census.rounds.at(entry.round);
  if (round.messages == 0) round.firstMessage = id;
  round.vote(entry.reach);
  census.topicOf(entry).vote(entry.reach);
  // Whoever is one of several recipients belongs to the topic. A lone one may be a collector that never speaks.
  if (entry.addressees < 2) return;
  for (let slot: u32 = 0; slot < message.size && !census.seats.isOverfull; slot++) {
    const delivery = message.at(slot);
    // A send that only repeats one to everyone leaves no row that names its recipient.
    const isNamed = delivery.receive != NONE || delivery.send < message.broadcast;
    if (isNamed)
      takeSeat(census, message, delivery.recipient, delivery.receive == NONE ? delivery.send : delivery.receive);
  }
}

// @ts-expect-error: decorator
@inline function countRecipients(trace: Trace, message: Message, entry: Entry): void {
  entry.addressees = entry.reach = 0;
  for (let slot: u32 = 0; slot < message.size; slot++) {
    const base = message.at(slot);
    if (!base.isBase || base.recipient == EVERYONE || base.recipient == message.sender) continue;
    entry.addressees++;
    entry.reach += u32(isReached(trace, base));
  }
}

/** An agent's seat in a message's topic. `asRecipient` is a row that names the agent, unless it is the sender. */
// @ts-expect-error: decorator
@inline function takeSeat(census: Census, message: Message, agent: u32, asRecipient: u32 = NONE): u32 {
  if (census.latestTopics.at(agent) != message.topic) changeSeat(census, message, agent, asRecipient);
  return census.latestSeats.at(agent);
}

function changeSeat(census: Census, message: Message, agent: u32, asRecipient: u32): void {
  const known = census.seats.count;
  const id = census.seats.intern(spread(message.topic) + census.trace.agents.keyAt(agent));
  census.latestTopics.set(agent, message.topic);
  census.latestSeats.set(agent, id);
  if (id < known) return;
  const seat = census.seats.at(id);
  seat.topic = census.topics.intern(spread(message.topic));
  seat.agent = agent;
  seat.position = asRecipient == NONE ? message.firstRow() : asRecipient;
  seat.isSender = u32(asRecipient == NONE);
  const topic = census.topics.at(seat.topic);
  topic.members++;
  topic.isBroadcast = u32((message.topic & CLASS_MASK) == KindClass.Broadcast);
}

function confirmUsualReach(census: Census, start: u32, end: u32): void {
  for (let id = start; id < end; id++) {
    const entry = census.entry(id);
    if (entry.seat == NONE) continue;
    census.rounds.at(entry.round).confirm(entry.reach);
    census.topicOf(entry).confirm(entry.reach);
  }
}

/** Every seat starts as having missed every common round. */
function countCommonRounds(census: Census): void {
  for (let id: u32 = 0; id < census.rounds.count; id++) {
    const round = census.rounds.at(id);
    const topic = census.topicOf(census.entry(round.firstMessage));
    if (!census.isCommon(round, topic)) continue;
    topic.commonRounds++;
    topic.lastCommonRound = id;
  }
  for (let id: u32 = 0; id < census.seats.count; id++) {
    const seat = census.seats.at(id);
    seat.missedRounds = census.topics.at(seat.topic).commonRounds;
    seat.missedLast = u32(seat.missedRounds > 0);
  }
}

function countLapses(census: Census, start: u32, end: u32): void {
  const messages = census.trace.messages;
  for (let id = start; id < end; id++) {
    const entry = census.entry(id);
    if (entry.seat == NONE) continue;
    const seat = census.seats.at(entry.seat);
    const topic = census.topicOf(entry);
    if (census.isCommon(census.rounds.at(entry.round), topic)) {
      seat.missedRounds--;
      if (entry.round == topic.lastCommonRound) seat.missedLast = 0;
    }
    const usual = census.usualReach(entry);
    if (entry.reach >= usual) continue;
    seat.shortMessages++;
    // A log may end in the middle of its last message.
    seat.unaddressed += u32(entry.addressees < usual && id + 1 < messages.count && messages.at(id).broadcast == NONE);
  }
}
