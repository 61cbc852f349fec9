/** A send or a receive. `digest` stands for its payload. */
export interface PlainRecord {
  event: 'send' | 'receive';
  replayOf: string;
  kind: string;
  sender: string;
  slot: string;
  recipient?: string;
  digest: string;
  badSignature?: boolean;
}

export interface PlainEvent extends PlainRecord {
  position: number;
}

export const isSend = (event: PlainEvent | undefined): boolean => event?.event === 'send';
export const isReceive = (event: PlainEvent | undefined): boolean => event?.event === 'receive';
/** A timer may fire or not, at any point, and an effect is never delivered. */
export const isLocal = ({ kind }: PlainEvent): boolean => kind === 'byzaudit/timer' || kind === 'byzaudit/effect';
export const agentOf = (event: PlainEvent): string => (isSend(event) ? event.sender : (event.recipient as string));

/** Whether two events concern one message, to whomever it goes and whatever it says. */
export function sameMessage(a: PlainEvent, b: PlainEvent): boolean {
  return a.replayOf === b.replayOf && a.kind === b.kind && a.sender === b.sender && a.slot === b.slot;
}

export function sameEvent(a: PlainEvent | undefined, b: PlainEvent | undefined): boolean {
  return !!a && !!b && a.event === b.event && sameMessage(a, b) && a.recipient === b.recipient && a.digest === b.digest;
}

/** The sends that take a message to its recipient, with any payload. A send without a recipient is a send to each. */
export function sendsOf(trace: PlainEvent[], message: PlainEvent): PlainEvent[] {
  const reaches = (send: PlainEvent): boolean => send.recipient === undefined || send.recipient === message.recipient;
  return trace.filter((event) => isSend(event) && sameMessage(event, message) && reaches(event));
}

/** The receives of a message by its recipient, with any payload. */
export function receivesOf(trace: PlainEvent[], message: PlainEvent): PlainEvent[] {
  return trace.filter(
    (event) => isReceive(event) && sameMessage(event, message) && event.recipient === message.recipient,
  );
}

/** The first send of this very payload. */
export function sendOf(trace: PlainEvent[], message: PlainEvent): PlainEvent | undefined {
  return sendsOf(trace, message).find((send) => send.digest === message.digest);
}

/** The events that count: all but bad signatures and repeats. */
export function countedEvents(trace: PlainRecord[]): PlainEvent[] {
  const good = trace.filter((event) => !event.badSignature).map((event, position) => ({ ...event, position }));
  return good.filter(
    (event) => event === (isSend(event) ? sendOf(good, event) : good.find((e) => sameEvent(e, event))),
  );
}

export function historyOf(trace: PlainEvent[], agent: string): PlainEvent[] {
  return trace.filter((event) => agentOf(event) === agent);
}

/** Whether every receive follows its send: in the given order, or else in some order that keeps each history. */
export function isCausal(trace: PlainEvent[], ordered: boolean): boolean {
  const waiting = new Set(trace);
  const isReady = (event: PlainEvent): boolean => {
    const queue = ordered ? [...waiting] : historyOf([...waiting], agentOf(event));
    return queue[0] === event && (isSend(event) || !waiting.has(sendOf(trace, event) as PlainEvent));
  };
  for (let next = trace.find(isReady); next; next = [...waiting].find(isReady)) waiting.delete(next);
  return waiting.size === 0;
}

/**
 * Where only `other` sends a message without a recipient, and `trace` addresses it to all who received it there, its
 * copies count as that one send.
 */
export function withCopiesMerged(trace: PlainEvent[], other: PlainEvent[]): PlainEvent[] {
  return trace.flatMap((event) => {
    const broadcast = { ...event, recipient: undefined };
    if (!isSend(event) || sendsOf(trace, broadcast).length > 0 || sendsOf(other, broadcast).length === 0) return event;
    const receives = other.filter((receive) => isReceive(receive) && sameMessage(receive, event));
    if (receives.some((receive) => sendsOf(trace, receive).length === 0)) return event;
    const first = trace.find((copy) => isSend(copy) && sameMessage(copy, event)) as PlainEvent;
    if (event === first) return broadcast;
    return event.digest === first.digest ? [] : event;
  });
}
