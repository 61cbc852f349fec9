import { isLocalKind } from '../context.js';
import type { MatchedEvent } from './queues.js';
import type { Recorded } from './recorded-run.js';
import type { ChangedSend } from './types.js';

/** The first send on which a replay and its recording differ. One side is absent for a new or an omitted send. */
export interface Change {
  replayed?: MatchedEvent;
  recorded?: Recorded;
}

const isMessageSend = ({ event, unsigned }: MatchedEvent | Recorded): boolean =>
  event === 'send' && !isLocalKind(unsigned.message.kind);

/** A send that is new or differs comes before one that is omitted, which may only follow from it. */
export function firstChange(events: MatchedEvent[], missed: Recorded[]): Change | undefined {
  const differs = ({ unsigned, recorded }: MatchedEvent): boolean =>
    recorded?.unsigned.message.digest !== unsigned.message.digest;
  const replayed = events.find((event) => isMessageSend(event) && differs(event));
  const recorded = replayed ? replayed.recorded : missed.find(isMessageSend);
  return (replayed ?? recorded) && { replayed, recorded };
}

export function describeChange({ replayed, recorded }: Change): ChangedSend {
  const { unsigned, recipient } = (replayed ?? recorded) as MatchedEvent | Recorded;
  const { kind, sender, slot } = unsigned.message;
  return {
    kind,
    sender,
    slot,
    ...(recipient !== undefined && { recipient }),
    ...(recorded && { recorded: recorded.unsigned.message.payload }),
    ...(replayed && { replayed: replayed.unsigned.message.payload }),
  };
}
