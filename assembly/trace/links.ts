// What the join finds out about each event. As a link it is a byte of flags and, for an event that counts, the
// positions `counterpart`, `send` (of a receive) and `twin` (if the flags say so). `Step` explains them.
import { EVERYONE, Header, StoredEvent, agentNumber, setHasIdentities } from './chunk';
import { Buffer } from './memory';
import { Content, Deliveries, Message, NONE, Variant } from './message';
import { CLASS_MASK, KindClass } from './row';

// The flags of a step.
export const IS_RECEIVE: u32 = 1;
/** The recorded order binds it: it is the first with any payload and, if a receive, the other trace sends it too. */
export const IN_RECORDED_ORDER: u32 = 2;
/** A send that its own trace never delivers, or a receive that the other trace should have had and lacks. */
export const UNDELIVERED: u32 = 4;
/** A copy of what the other trace sends to everyone. The first copy stands for them all. */
export const FURTHER_COPY: u32 = 8;
export const IS_RECEIPT: u32 = 16;
// The flags of a link alone.
const COUNTS: u32 = 32;
const TWIN_IS_COUNTERPART: u32 = 64;
const TWIN_FOLLOWS: u32 = 128;
export const FLAG_BITS = 8;

export const MAX_LINK_BYTES = 13;

/** An event that counts, with its links. */
@unmanaged export class Step {
  position!: u32;
  /** The agent at which it happens, above the flags. */
  agent!: u32;
  /** The sender of a receive, or the recipient of a send. */
  peer!: u32;
  /** For a receive, the first send of its payload. Zero for a send. */
  send!: u32;
  /** The same event in the other trace, payload included. */
  twin!: u32;
  /** The first such event in the other trace, with any payload. Any copy will do for a send to everyone. */
  counterpart!: u32;
}

/** Writes the links of one message's events. */
@unmanaged export class Linker {
  links!: Buffer;
  /** The message's deliveries with any payload, and those of one payload where it has several. */
  all!: Deliveries;
  ofVariant!: Deliveries;
  sender!: u32;
  /** A timer may fire or not, at any point, and an effect is never delivered. */
  isLocal!: bool;
  /** Where only one side sends to everyone: that side, and the other's first copy. Otherwise NONE. */
  broadcastSide!: u32;
  firstCopy!: u32;
  /** Whether the copies go to all who received that send, and so stand for it. */
  copiesMerge!: bool;

  /** `all` must hold the message's deliveries. */
  linkMessage(message: Message, kindClass: KindClass): void {
    this.sender = message.sender;
    this.isLocal = kindClass == KindClass.Local;
    this.findCopies();
    const first = message.variants!;
    if (!first.next) {
      this.linkVariant(first, this.all);
      return;
    }
    let variant: Variant | null = first;
    while (variant) {
      this.ofVariant.add(variant);
      this.linkVariant(variant, this.ofVariant);
      this.ofVariant.clear();
      variant = variant.next;
    }
  }


  @inline private findCopies(): void {
    const all = this.all;
    const side = u32(all.to(EVERYONE).send(0) == NONE);
    this.broadcastSide = this.firstCopy = NONE;
    this.copiesMerge = false;
    if (all.to(EVERYONE).send(side) == NONE || all.to(EVERYONE).send(side ^ 1) != NONE) return;
    this.broadcastSide = side;
    this.firstCopy = all.firstSend(side ^ 1);
    this.copiesMerge = this.firstCopy != NONE;
    for (let at = all.recipients.start; at < all.recipients.end; at += 4) {
      const delivery = all.to(load<u32>(at));
      if (delivery.receive(side) != NONE && delivery.send(side ^ 1) == NONE) this.copiesMerge = false;
    }
  }

  private linkVariant(variant: Variant, exact: Deliveries): void {
    // Only the copies that have the payload of the first are merged.
    const merges = this.copiesMerge && exact.firstSend(this.broadcastSide ^ 1) == this.firstCopy;
    let content = variant.contents;
    while (content) {
      const side = content.side;
      let link = (content.linksStart = this.links.end);
      for (let at = content.header.events, end = content.header.end; at < end; at += offsetof<StoredEvent>()) {
        const event = changetype<StoredEvent>(at);
        link = event.isReceive
          ? this.linkReceive(link, event, side, exact)
          : this.linkSend(link, event, side, exact, merges);
      }
      this.links.end = content.linksEnd = link;
      content = content.next;
    }
  }


  @inline private linkSend(link: usize, event: StoredEvent, side: u32, exact: Deliveries, merges: bool): usize {
    const all = this.all;
    const position = event.position;
    const recipient = event.recipient;
    const other = side ^ 1;
    if (position != exact.sendTo(recipient, side)) return leaveOut(link);
    let flags: u32 = 0;
    if (!this.isLocal) {
      flags |= IN_RECORDED_ORDER * u32(position == all.sendTo(recipient, side));
      flags |= UNDELIVERED * (u32(all.to(recipient).receive(side) == NONE) & u32(recipient != EVERYONE));
    }
    let counterpart = all.sendTo(recipient, other);
    if (recipient == EVERYONE && side == this.broadcastSide) counterpart = this.firstCopy;
    let twin = exact.to(recipient).send(other);
    if (twin > exact.to(EVERYONE).send(other)) twin = NONE;
    if (merges) {
      if (side == this.broadcastSide) twin = recipient == EVERYONE ? this.firstCopy : NONE;
      else if (position == this.firstCopy) twin = exact.to(EVERYONE).send(other);
      else flags |= FURTHER_COPY;
    }
    return writeLink(link, link + 5, flags, counterpart, twin);
  }


  @inline private linkReceive(link: usize, event: StoredEvent, side: u32, exact: Deliveries): usize {
    const recipient = event.recipient;
    const other = side ^ 1;
    if (event.position != exact.to(recipient).receive(side)) return leaveOut(link);
    const delivery = this.all.to(recipient);
    let flags: u32 = 0;
    if (!this.isLocal && event.position == delivery.receive(side)) {
      flags |= IN_RECORDED_ORDER * u32(this.all.sendTo(recipient, other) != NONE);
      if (delivery.receive(other) == NONE && this.isDue(recipient, side)) flags |= UNDELIVERED;
    }
    store<u32>(link, exact.sendTo(recipient, side), 5);
    return writeLink(link, link + 9, flags, delivery.receive(other), exact.to(recipient).receive(other));
  }

  /** Whether the other side should deliver what this side delivers: it sends it too, or it comes from outside. */
  private isDue(recipient: u32, side: u32): bool {
    const here = this.all.sendTo(recipient, side);
    const there = this.all.sendTo(recipient, side ^ 1);
    if (here == NONE || there == NONE) return here == NONE;
    // A send to everyone need not come back to its sender, unless it does here.
    const broadcast = this.all.to(EVERYONE);
    return this.sender != recipient || here == broadcast.send(side) || there != broadcast.send(side ^ 1);
  }

  /** For the events under a bad signature. */
  leaveOutAll(content: Content): void {
    content.linksStart = this.links.end;
    for (let left = content.header.eventCount; left > 0; left--) this.links.end = leaveOut(this.links.end);
    content.linksEnd = this.links.end;
  }
}

// @ts-expect-error: decorator
@inline function leaveOut(link: usize): usize {
  store<u8>(link, 0);
  return link + 1;
}

// @ts-expect-error: decorator
@inline function writeLink(link: usize, twinAt: usize, flags: u32, counterpart: u32, twin: u32): usize {
  const follows = u32(twin != counterpart) & u32(twin != NONE);
  store<u8>(link, flags | COUNTS | (TWIN_IS_COUNTERPART * u32(twin == counterpart)) | (TWIN_FOLLOWS * follows));
  store<u32>(link, counterpart, 1);
  store<u32>(twinAt, twin);
  return twinAt + 4 * follows;
}

/**
 * Writes the steps of a chunk with `rows` rows, in order, from its events and their links. `numbers` is what
 * `numberAgents` wrote for it. Returns how many count.
 */
export function assembleSteps(
  events: usize,
  end: usize,
  link: usize,
  hasIdentities: bool,
  numbers: usize,
  firstPosition: u32,
  rows: u32,
  steps: usize,
): u32 {
  setHasIdentities(hasIdentities);
  for (let row: u32 = 0; row < rows; row++) stepAt(steps, row).position = NONE;
  for (let at = events; at < end; at = changetype<Header>(at).end) {
    link = placeSteps(changetype<Header>(at), link, numbers, firstPosition, steps);
  }
  let count: u32 = 0;
  for (let row: u32 = 0; row < rows; row++) {
    if (stepAt(steps, row).position == NONE) continue;
    if (count < row) {
      v128.store(changetype<usize>(stepAt(steps, count)), v128.load(changetype<usize>(stepAt(steps, row))));
      store<u64>(changetype<usize>(stepAt(steps, count)), load<u64>(changetype<usize>(stepAt(steps, row)), 16), 16);
    }
    count++;
  }
  return count;
}

// @ts-expect-error: decorator
@inline function stepAt(steps: usize, index: u32): Step {
  return changetype<Step>(steps + index * offsetof<Step>());
}

/** Returns the link that follows. */
function placeSteps(header: Header, link: usize, numbers: usize, firstPosition: u32, steps: usize): usize {
  const sender = agentNumber(numbers, header.sender);
  const kindFlag = IS_RECEIPT * u32((header.topic & CLASS_MASK) == KindClass.Receipt);
  for (let at = header.events, end = header.end; at < end; at += offsetof<StoredEvent>()) {
    const flags = <u32>load<u8>(link++);
    if (!flags) continue;
    const event = changetype<StoredEvent>(at);
    const recipient = agentNumber(numbers, event.recipient);
    const isReceive = event.isReceive;
    const step = stepAt(steps, event.position);
    step.position = firstPosition + event.position;
    step.agent = (select(recipient, sender, isReceive) << FLAG_BITS) | flags | kindFlag | (IS_RECEIVE * isReceive);
    step.peer = select(sender, recipient, isReceive);
    step.counterpart = load<u32>(link);
    step.send = select(load<u32>(link, 4), 0, isReceive);
    link += 4 + 4 * isReceive;
    step.twin = select(
      load<u32>(link),
      select(step.counterpart, NONE, flags & TWIN_IS_COUNTERPART),
      flags & TWIN_FOLLOWS,
    );
    link += select(4, 0, flags & TWIN_FOLLOWS);
  }
  return link;
}
