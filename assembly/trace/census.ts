// Who spoke in each round of one trace, and how far each message got. The host decides what is suspicious.
import { EVERYONE } from './chunk';
import { Buffer, Table, create, reserveZeros, spread } from './memory';
import { Deliveries, NONE, Round } from './message';
import { KindClass } from './row';

/** A round with fewer messages than this has no usual reach of its own. */
const MIN_SPEAKERS: u32 = 3;

/** It is followed by the agents who spoke, and then by the `Reach` of each message whose reach is not the usual. */
@unmanaged class RoundSummary {
  topic!: u32;
  /** Of its first event. */
  position!: u32;
  speakers!: u32;
  /** The reach that most of its messages have, or zero. NONE with too few speakers. */
  usualReach!: u32;
  unusualWords!: u32;
}

/** It is followed by the `count` agents that the message reached. */
@unmanaged class Reach {
  sender!: u32;
  position!: u32;
  /** Recipients other than the sender. NONE if it was sent to everyone. */
  addressees!: u32;
  count!: u32;


  @inline get end(): usize {
    return changetype<usize>(this) + offsetof<Reach>() + 4 * this.count;
  }
}

/** The host reads the first four fields. */
@unmanaged export class Census {
  rounds!: Buffer;
  /** A topic, an agent that belongs to it, a position that names the agent, and whether as its sender. */
  members!: Buffer;
  /** The signer, the recipient and the position of each receipt. */
  receipts!: Buffer;
  /** The first position of the message that starts last. */
  lastMessage!: u32;

  side!: u32;
  /** A byte for each agent, with a bit for each side on which it logs receives. */
  listeners!: usize;
  listed!: Table;
  /** The topic under which each agent was listed last, which saves most look-ups. */
  latestTopics!: usize;
  /** Those of the round in hand. */
  reaches!: Buffer;

  /** There are at most so many contents, and so many contents and events together. */
  static create(side: u32, agents: u32, listeners: usize, contents: u32, records: u32): Census {
    const census = create<Census>();
    census.rounds = Buffer.create(contents * (offsetof<RoundSummary>() + offsetof<Reach>()) + 4 * records + 16);
    census.members = Buffer.create(records * 16);
    census.receipts = Buffer.create(records * 12);
    census.reaches = Buffer.create(contents * offsetof<Reach>() + 4 * records);
    census.side = side;
    census.listeners = listeners;
    census.listed = Table.create();
    census.latestTopics = reserveZeros(4 * agents);
    return census;
  }

  addMessage(round: Round, sender: u32, deliveries: Deliveries): void {
    const side = this.side;
    const recipients = deliveries.recipients;
    const reach = changetype<Reach>(this.reaches.end);
    let position = NONE;
    let addressees: u32 = 0;
    let count: u32 = 0;
    for (let at = recipients.start; at < recipients.end; at += 4) {
      const recipient = load<u32>(at);
      const first = this.firstEvent(deliveries, recipient);
      position = min(position, first);
      if (first == NONE || recipient == EVERYONE || recipient == sender) continue;
      addressees++;
      // An agent that logs no receives is taken to have got what was sent to it.
      const isReached =
        deliveries.to(recipient).receive(side) != NONE || !((load<u8>(this.listeners + recipient) >> (<u8>side)) & 1);
      store<u32>(changetype<usize>(reach) + 4 * count, recipient, offsetof<Reach>());
      count += u32(isReached);
    }
    if (position == NONE) return;
    this.lastMessage = max(this.lastMessage, position);
    if (round.kindClass == KindClass.Receipt) this.addReceipt(sender, position, deliveries);
    // Relays, receipts, timers and effects go to single agents, at times of their own.
    if (round.kindClass >= KindClass.Relay) return;
    reach.sender = sender;
    reach.position = position;
    reach.addressees = deliveries.to(EVERYONE).send(side) == NONE ? addressees : NONE;
    reach.count = count;
    this.reaches.end = reach.end;

    if (!this.isListed(round, sender)) this.addMember(round, sender, position, true);
    // Whoever is one of several recipients belongs to the topic. A lone one may be a collector that never speaks.
    if (addressees < 2) return;
    for (let at = recipients.start; at < recipients.end; at += 4) {
      const recipient = load<u32>(at);
      if (recipient == EVERYONE || this.isListed(round, recipient)) continue;
      const first = this.firstEvent(deliveries, recipient);
      if (first != NONE) this.addMember(round, recipient, first, false);
    }
  }

  /** Sums up the messages that were added since the last round. */
  endRound(round: Round): void {
    const reaches = this.reaches;
    if (reaches.end == reaches.start) return;
    const summary = this.rounds.add<RoundSummary>();
    summary.topic = round.topic;
    summary.position = NONE;
    summary.speakers = 0;
    for (let at = reaches.start; at < reaches.end; at = changetype<Reach>(at).end) {
      this.rounds.push<u32>(changetype<Reach>(at).sender);
      summary.position = min(summary.position, changetype<Reach>(at).position);
      summary.speakers++;
    }
    summary.usualReach = summary.speakers < MIN_SPEAKERS ? NONE : this.majorityReach(summary.speakers);
    const unusual = this.rounds.end;
    for (
      let at = reaches.start;
      at < reaches.end && round.kindClass == KindClass.Broadcast;
      at = changetype<Reach>(at).end
    ) {
      if (changetype<Reach>(at).count != summary.usualReach) this.rounds.append(at, changetype<Reach>(at).end);
    }
    summary.unusualWords = <u32>(this.rounds.end - unusual) / 4;
    reaches.end = reaches.start;
  }

  /** Boyer and Moore's majority vote, and then a count. */
  private majorityReach(speakers: u32): u32 {
    const reaches = this.reaches;
    let candidate: u32 = 0;
    let margin: u32 = 0;
    for (let at = reaches.start; at < reaches.end; at = changetype<Reach>(at).end) {
      if (margin == 0) candidate = changetype<Reach>(at).count;
      margin += changetype<Reach>(at).count == candidate ? 1 : -1;
    }
    let agreeing: u32 = 0;
    for (let at = reaches.start; at < reaches.end; at = changetype<Reach>(at).end) {
      agreeing += u32(changetype<Reach>(at).count == candidate);
    }
    return agreeing * 2 > speakers ? candidate : 0;
  }


  @inline private firstEvent(deliveries: Deliveries, recipient: u32): u32 {
    return min(deliveries.to(recipient).send(this.side), deliveries.to(recipient).receive(this.side));
  }

  /** Topics are stored inverted: no kind of the census has all class bits set, so none is then zero. */
  @inline private isListed(round: Round, agent: u32): bool {
    return load<u32>(this.latestTopics + 4 * agent) == ~round.topic;
  }

  private addMember(round: Round, agent: u32, position: u32, isSender: bool): void {
    store<u32>(this.latestTopics + 4 * agent, ~round.topic);
    const known = this.listed.count;
    this.listed.intern(spread(round.topic) ^ rotl<u64>(spread(agent), 32), 1);
    if (this.listed.count == known) return;
    this.members.push<u32>(round.topic);
    this.members.push<u32>(agent);
    this.members.push<u32>(position);
    this.members.push<u32>(u32(isSender));
  }

  private addReceipt(signer: u32, position: u32, deliveries: Deliveries): void {
    for (let at = deliveries.recipients.start; at < deliveries.recipients.end; at += 4) {
      if (this.firstEvent(deliveries, load<u32>(at)) == NONE) continue;
      this.receipts.push<u32>(signer);
      this.receipts.push<u32>(load<u32>(at));
      this.receipts.push<u32>(position);
    }
  }
}
