// One pass over a trace's steps, in an order in which they happened, that keeps a few numbers for each agent.
import { FLAG_BITS, FURTHER_COPY, IN_RECORDED_ORDER, IS_RECEIPT, IS_RECEIVE, Step, UNDELIVERED } from './links';
import { Buffer, create, reserveZeros } from './memory';
import { NONE } from './message';

/**
 * An agent's sends, its receives, or its whole history. It parts from the other trace's, on each side, at the earlier
 * of that side's `unmatched` and the other's `overtaken`.
 */
@unmanaged class Sequence {
  /** Its first event that the other trace lacks. */
  unmatched!: u32;
  /** The first event of the other trace that comes here after a later one, or after an unmatched one. */
  overtaken!: u32;
  /** One more than the latest twin so far. */
  furthest!: u32;
  length!: u32;


  @inline add(position: u32, twin: u32): void {
    this.unmatched = min(this.unmatched, select<u32>(position, NONE, twin == NONE));
    this.overtaken = min(this.overtaken, select<u32>(twin, NONE, twin < this.furthest));
    this.furthest = max(this.furthest, twin + 1);
    this.length++;
  }
}

const SEQUENCES: u32 = 3;
const WHOLE_HISTORY = 2;

/** Its three sequences follow it. The host reads the fields in order. */
@unmanaged class Agent {
  /** One more than the position of its last event. */
  end!: u32;
  /** The first send to it that it never receives. */
  leftover!: u32;
  /** The first receive of its messages that has no send, and how many there are. */
  firstUnsent!: u32;
  unsent!: u32;
  /** Of its inputs so far, the one that arrives last in the other trace, and where. This spares vector clocks. */
  slowest!: u32;
  arrival!: u32;


  @inline sequence(index: u32): Sequence {
    return changetype<Sequence>(changetype<usize>(this) + offsetof<Agent>() + index * offsetof<Sequence>());
  }
}

/** An exact count, and the first few: the position that should have come first, the other, and the rank here. */
@unmanaged class Edges {
  count!: u32;
  listed!: Buffer;
  limit!: u32;

  static create(limit: u32): Edges {
    const edges = create<Edges>();
    edges.listed = Buffer.create(12 * limit);
    edges.limit = limit;
    return edges;
  }


  @inline add(before: u32, after: u32, rank: u32): void {
    if (this.count++ >= this.limit) return;
    this.listed.push<u32>(before);
    this.listed.push<u32>(after);
    this.listed.push<u32>(rank);
  }
}

/** The host reads the fields in order, and explains them. */
@unmanaged class Summary {
  agents!: usize;
  earlyReceives!: Edges;
  earlySends!: Edges;
  events!: u32;
  owed!: u32;
  newInput!: u32;


  @inline agent(index: u32): Agent {
    return changetype<Agent>(this.agents + index * (offsetof<Agent>() + SEQUENCES * offsetof<Sequence>()));
  }
}

export function startSummary(agents: u32, maxListed: u32): Summary {
  const summary = create<Summary>();
  summary.agents = reserveZeros(agents * (offsetof<Agent>() + SEQUENCES * offsetof<Sequence>()));
  summary.earlyReceives = Edges.create(maxListed);
  summary.earlySends = Edges.create(maxListed);
  summary.owed = summary.newInput = NONE;
  for (let index: u32 = 0; index < agents; index++) {
    const agent = summary.agent(index);
    agent.leftover = NONE;
    for (let at: u32 = 0; at < SEQUENCES; at++) agent.sequence(at).unmatched = agent.sequence(at).overtaken = NONE;
  }
  return summary;
}

/** Sends and receives alternate without a pattern, so only what is rare takes a branch. */
export function addSteps(summary: Summary, start: usize, end: usize): void {
  let rank = summary.events;
  for (let at = start; at < end; at += offsetof<Step>(), rank++) {
    const step = changetype<Step>(at);
    const position = step.position;
    const flags = step.agent;
    const agent = summary.agent(flags >> FLAG_BITS);
    agent.end = position + 1;
    if (!(flags & FURTHER_COPY)) {
      agent.sequence(WHOLE_HISTORY).add(position, step.twin);
      agent.sequence(flags & IS_RECEIVE).add(position, step.twin);
    }
    const role = flags & (IS_RECEIVE | IN_RECORDED_ORDER);
    const arrival = select<u32>(step.counterpart, 0, role == (IS_RECEIVE | IN_RECORDED_ORDER));
    agent.slowest = select<u32>(position, agent.slowest, arrival > agent.arrival);
    agent.arrival = max(agent.arrival, arrival);
    if (select<u32>(step.counterpart, NONE, role == IN_RECORDED_ORDER) < agent.arrival) {
      summary.earlySends.add(agent.slowest, step.counterpart, rank);
    }
    if (step.send > position || flags & UNDELIVERED) addLooseEnd(summary, step, rank);
  }
  summary.events = rank;
}

function addLooseEnd(summary: Summary, step: Step, rank: u32): void {
  const peer = summary.agent(step.peer);
  if (!(step.agent & IS_RECEIVE)) {
    peer.leftover = min(peer.leftover, step.position);
    return;
  }
  if (step.agent & UNDELIVERED && summary.owed == NONE) summary.owed = step.position;
  if (step.send != NONE) {
    if (step.send > step.position) summary.earlyReceives.add(step.send, step.position, rank);
    return;
  }
  if (step.twin == NONE && summary.newInput == NONE) summary.newInput = step.position;
  // A receipt is often kept only by the agent that it clears.
  if (!(step.agent & IS_RECEIPT) && peer.unsent++ == 0) peer.firstUnsent = step.position;
}
