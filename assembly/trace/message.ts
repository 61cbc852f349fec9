// A partition's events, grouped: a round has messages, a message has a variant for each payload, and a variant has the
// contents of both traces that carry it. Each is a linked list.
import { EVERYONE, Header, StoredEvent } from './chunk';
import { Buffer, create, reserve } from './memory';
import { CLASS_MASK, KindClass } from './row';

/** No position. It sorts after all others, so `min` needs no special case. */
export const NONE: u32 = 0x7fffffff;

/** All messages under one run, kind and slot. */
@unmanaged export class Round {
  messages!: Message | null;
  topic!: u32;


  @inline get kindClass(): KindClass {
    return this.topic & CLASS_MASK;
  }
}

/** All that one sender says in a round. */
@unmanaged export class Message {
  next!: Message | null;
  variants!: Variant | null;
  sender!: u32;
}


@unmanaged export class Variant {
  next!: Variant | null;
  contents!: Content | null;
}

/** A header and its events. */
@unmanaged export class Content {
  next!: Content | null;
  header!: Header;
  /** 0 for the recording, 1 for the replay. */
  side!: u32;
  /** Where the links of its events lie, once they are written. */
  linksStart!: usize;
  linksEnd!: usize;
}

/** Where each side first sends something to one recipient, and where it is first received. */
@unmanaged export class Delivery {

  @inline send(side: u32): u32 {
    return load<u32>(changetype<usize>(this) + 8 * side);
  }


  @inline receive(side: u32): u32 {
    return load<u32>(changetype<usize>(this) + 8 * side, 4);
  }
}

const DELIVERY_BYTES = 16;

/** The deliveries of the one message or variant in hand, indexed by recipient. */
@unmanaged export class Deliveries {
  table!: usize;
  /** Those that are not empty, as 32-bit numbers. */
  recipients!: Buffer;

  static create(agents: u32): Deliveries {
    const deliveries = create<Deliveries>();
    deliveries.table = reserve(agents * DELIVERY_BYTES);
    deliveries.recipients = Buffer.create(4 * (agents + 1));
    for (let agent: u32 = 0; agent < agents; agent++) deliveries.empty(agent);
    return deliveries;
  }


  @inline to(recipient: u32): Delivery {
    return changetype<Delivery>(this.table + recipient * DELIVERY_BYTES);
  }

  /** The first send that reaches a recipient: a send to everyone is a send to each. */
  @inline sendTo(recipient: u32, side: u32): u32 {
    return min(this.to(recipient).send(side), this.to(EVERYONE).send(side));
  }

  /** The first send to anyone. */
  firstSend(side: u32): u32 {
    let first = NONE;
    for (let at = this.recipients.start; at < this.recipients.end; at += 4) {
      first = min(first, this.to(load<u32>(at)).send(side));
    }
    return first;
  }

  /** Sends and receives alternate without a pattern, so this takes no branch on either. */
  add(variant: Variant): void {
    let listEnd = this.recipients.end;
    let content = variant.contents;
    while (content) {
      const side = content.side;
      for (let at = content.header.events, end = content.header.end; at < end; at += offsetof<StoredEvent>()) {
        const event = changetype<StoredEvent>(at);
        const delivery = this.to(event.recipient);
        const isEmpty = (delivery.send(0) & delivery.receive(0) & delivery.send(1) & delivery.receive(1)) == NONE;
        store<u32>(listEnd, event.recipient);
        listEnd += 4 * u32(isEmpty);
        const first = changetype<usize>(delivery) + 8 * side + 4 * event.isReceive;
        store<u32>(first, min(load<u32>(first), event.position));
      }
      content = content.next;
    }
    this.recipients.end = listEnd;
  }


  @inline clear(): void {
    for (let at = this.recipients.start; at < this.recipients.end; at += 4) this.empty(load<u32>(at));
    this.recipients.end = this.recipients.start;
  }


  @inline private empty(recipient: u32): void {
    v128.store(changetype<usize>(this.to(recipient)), i32x4.splat(NONE));
  }
}
