// What the scanner writes for a chunk of a trace: a row for each record, followed by its content unless a recent row
// has the same. The hashes are keyed, with one key for all traces of an audit.

export const enum Event {
  None,
  Send,
  Receive,
}

export const enum KindClass {
  Broadcast,
  Direct,
  Relay,
  Receipt,
  /** A timer or an effect, which an agent logs as a message to itself. */
  Local,
}

export const CLASS_MASK: u32 = 7;
export const EVENT_SHIFT = 30;


@unmanaged export class Row {
  /** Zero for everyone. */
  recipient!: u64;
  /** Where its content lies, in bytes from the first row; with the event in the highest bits. */
  reference!: u32;
  /** The line's offset and index in its chunk. */
  offset!: u32;
  line!: u32;


  @inline get event(): Event {
    return this.reference >> EVENT_SHIFT;
  }


  @inline contentIn(chunk: usize): Content {
    return changetype<Content>(chunk + (this.reference & ((1 << EVENT_SHIFT) - 1)));
  }


  @inline nextIn(chunk: usize): Row {
    const end = changetype<usize>(this) + offsetof<Row>();
    return changetype<Row>(
      end + select<usize>(offsetof<Content>(), 0, changetype<usize>(this.contentIn(chunk)) == end),
    );
  }
}

/** What the sends and receives of one signed message have in common. */
@unmanaged export class Content {
  /** The hash of replayOf, kind and slot. */
  round!: u64;
  /** The hash of the signed statement and its signature. */
  identity!: u64;
  sender!: u64;
  payload!: u32;
  /** The hash of replayOf and kind, with the kind's class in its lowest bits. */
  topic!: u32;
  /** Written as zero, for `sortChunk` to use. */
  rows!: u32;
  scratch!: u32;
}
