// Where what the agents send in a replay first departs from the recording.
import { isLocalKind } from '../context.js';
import type { RunEvent } from './messages.js';
import type { MatchedEvent, Recorded } from './recording.js';
import type { ChangedSend } from './types.js';

/** One side is absent for a new or an omitted send. */
export interface Change {
  replayed?: MatchedEvent;
  recorded?: Recorded;
}

const isMessageSend = ({ event, message }: RunEvent): boolean => event === 'send' && !isLocalKind(message.kind);

/** A send that is new or differs comes before one that is omitted, which may only follow from it. */
export function firstChange(events: MatchedEvent[], missed: Recorded[]): Change | undefined {
  const replayed = events.find(
    (event) => isMessageSend(event) && event.recorded?.message.digest !== event.message.digest,
  );
  const recorded = replayed ? replayed.recorded : missed.find(isMessageSend);
  return (replayed ?? recorded) && { replayed, recorded };
}

export function describeChange({ replayed, recorded }: Change): ChangedSend {
  const { message, recipient } = (replayed ?? recorded) as RunEvent;
  const { kind, sender, slot } = message;
  return {
    kind,
    sender,
    slot,
    ...(recipient !== undefined && { recipient }),
    ...(recorded && { recorded: recorded.message.payload }),
    ...(replayed && { replayed: replayed.message.payload }),
  };
}
