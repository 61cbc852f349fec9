// Compares what two traces deliver, and when.
import { Side } from './side';
import { fetchNeeded, inBatches, need } from './batches';
import { Delivery, Message } from './delivery';
import { CLASS_MASK, KindClass } from './row';
import { Column, NONE, Pairs, create } from './space';
import { Trace } from './trace';

/** How the other trace treats this one's deliveries. The host reads the first two fields. */
@unmanaged class Schedule {
  /** Each send that it makes too soon: our receive that it should have waited for, and its send. */
  earlySends!: Pairs;
  /** Our first receive of a message that it leaves in flight, or is never given from outside; or NONE. */
  undelivered!: u32;
  side!: Side;
  /** Of an agent's inputs so far, the one that arrives last over there, and where. This spares vector clocks. */
  slowest!: Column;
  arrivals!: Column;
}

export function compareSchedule(side: Side, limit: u32): Schedule {
  const schedule = create<Schedule>();
  schedule.earlySends = Pairs.create(limit);
  schedule.undelivered = NONE;
  schedule.side = side;
  schedule.slowest = Column.uncleared(side.trace.agents.count);
  schedule.arrivals = Column.ofZeros(side.trace.agents.count);
  inBatches<Schedule>(side.trace.events, schedule, compareEvents);
  return schedule;
}

/** A timer may fire or not, at any point, and an effect is never delivered. */
// @ts-expect-error: decorator
@inline function isLocal(message: Message): bool {
  return (message.topic & CLASS_MASK) == KindClass.Local;
}

function fetchBothSides(side: Side, start: u32, end: u32): void {
  const trace = side.trace;
  const theirs = side.other.trace.messages;
  trace.fetchEvents(start, end);
  for (let rank = start; rank < end; rank++) {
    const position = trace.positionAt(rank);
    const twin = side.twinAt(position);
    if (twin != NONE)
      need<Delivery>(rank, theirs.at(twin).likelyBase(side.agentTwins.at(trace.deliveryAt(position).recipient)));
  }
  fetchNeeded(end - start);
}

function compareEvents(schedule: Schedule, start: u32, end: u32): void {
  const side = schedule.side;
  const trace = side.trace;
  fetchBothSides(side, start, end);
  for (let rank = start; rank < end; rank++) {
    const position = trace.positionAt(rank);
    const message = trace.messageAt(position);
    if (isLocal(message)) continue;
    const base = trace.baseAt(position);
    const isReceive = trace.isReceive(position);
    if (position != select<u32>(base.receive, message.sendTo(base), isReceive)) continue;
    const twin = side.twinAt(position);
    const theirs = side.baseOver(twin, base.recipient);
    const send = side.sendOver(twin, base.recipient, theirs);
    if (!isReceive) {
      if (send < schedule.arrivals.at(message.sender))
        schedule.earlySends.add(schedule.slowest.at(message.sender), send);
      continue;
    }
    if (send != NONE && theirs.receive > schedule.arrivals.at(base.recipient)) {
      schedule.arrivals.set(base.recipient, theirs.receive);
      schedule.slowest.set(base.recipient, position);
    }
    if (theirs.receive == NONE && schedule.undelivered == NONE && isDue(side, position, send))
      schedule.undelivered = position;
  }
}

/** Whether the other trace, which sends our receive's message at `sendOver`, should deliver it too. */
function isDue(side: Side, receive: u32, sendOver: u32): bool {
  const trace = side.trace;
  const message = trace.messageAt(receive);
  const base = trace.baseAt(receive);
  const send = message.sendTo(base);
  if (send == NONE || sendOver == NONE) return send == NONE;
  // A send to everyone need not come back to its sender, unless it does here.
  return message.sender != base.recipient || trace.isToEveryone(send) || !side.other.trace.isToEveryone(sendOver);
}

/** The first receive that has no send here, and that the other trace does not have; or NONE. */
export function firstNewInput(side: Side): u32 {
  const trace = side.trace;
  for (let rank: u32 = 0, left = trace.unsent; left > 0; rank++) {
    const position = trace.positionAt(rank);
    const delivery = trace.deliveryAt(position);
    if (delivery.send != NONE) continue;
    left--;
    const twin = side.twinAt(position);
    const base = side.baseOver(twin, delivery.recipient);
    if (base.isEmpty || side.other.trace.messages.at(twin).withPayload(base, delivery.payload).receive == NONE)
      return position;
  }
  return NONE;
}

/** The first send that is never received by an agent that does log its receives; or NONE. */
export function firstLeftover(trace: Trace): u32 {
  if (trace.undelivered == 0) return NONE;
  for (let rank: u32 = 0; rank < trace.events; rank++) {
    const position = trace.positionAt(rank);
    const base = trace.baseAt(position);
    if (base.receive != NONE || isLocal(trace.messageAt(position))) continue;
    if (trace.agents.at(base.recipient).receives > 0) return position;
  }
  return NONE;
}

/** Where the other trace first receives the message of one of our events; or NONE. */
export function receiveOver(side: Side, position: u32): u32 {
  return side.baseOver(side.twinAt(position), side.trace.deliveryAt(position).recipient).receive;
}
