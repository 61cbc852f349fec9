// The rules for replays, written to be read. They take cubic time, which suits an oracle.
import {
  agentOf,
  countedEvents,
  historyOf,
  isCausal,
  isLocal,
  isReceive,
  isSend,
  type PlainEvent,
  type PlainRecord,
  receivesOf,
  sameEvent,
  sameMessage,
  sendOf,
  sendsOf,
  withCopiesMerged,
} from './histories.js';

export interface PlainFidelity {
  fidelity: 'unfaithful' | 'identical' | 'diverged' | 'reordered';
  respectsRecordedOrder: boolean;
}

/** `ordered` is false for a replay whose events are in order only within each agent. */
export function classifyReplay(
  recordedEvents: PlainRecord[],
  replayedEvents: PlainRecord[],
  { strict = false, ordered = true } = {},
): PlainFidelity {
  const [recording, replay] = [countedEvents(recordedEvents), countedEvents(replayedEvents)];
  const merged = [withCopiesMerged(recording, replay), withCopiesMerged(replay, recording)];
  const agents = [...new Set([...recording, ...replay].map(agentOf))];
  const histories = agents.map((agent) => merged.map((trace) => historyOf(trace, agent)));
  const isIdentical = histories.every(([a, b]) => a.length === b.length && commonLength(a, b) === a.length);
  const respectsRecordedOrder = isIdentical || !recording.some((send) => isSentTooSoon(send, recording, replay));
  const as = (fidelity: PlainFidelity['fidelity']): PlainFidelity => ({ fidelity, respectsRecordedOrder });

  if (!isCausal(replay, ordered) || (strict && !respectsRecordedOrder)) return as('unfaithful');
  if (recording.length === 0) return as('diverged');
  if (isIdentical) return as('identical');
  const isNewInput = (event: PlainEvent): boolean =>
    isReceive(event) && !sendOf(replay, event) && !recording.some((recorded) => sameEvent(recorded, event));
  const isUnexplained =
    histories.some(([a, b]) => sendsDiffer([a, b], [recording, replay])) ||
    isCutShort(recording, replay) ||
    replay.some(isNewInput);
  return as(isUnexplained ? 'diverged' : 'reordered');
}

function commonLength(a: PlainEvent[], b: PlainEvent[]): number {
  let length = 0;
  while (sameEvent(a[length], b[length])) length++;
  return length;
}

/** The first send in `trace` that stands for `send`. Any copy can stand for a send to everyone. */
function counterpartOf(send: PlainEvent, trace: PlainEvent[]): PlainEvent | undefined {
  const isCopy = (event: PlainEvent): boolean => isSend(event) && sameMessage(event, send);
  return sendsOf(trace, send)[0] ?? (send.recipient === undefined ? trace.find(isCopy) : undefined);
}

/** Whether the replay makes a recorded send without a message that came first in the recording, and that it sends. */
function isSentTooSoon(send: PlainEvent, recording: PlainEvent[], replay: PlainEvent[]): boolean {
  const replayed = send === sendsOf(recording, send)[0] ? counterpartOf(send, replay) : undefined;
  if (!replayed || isLocal(send)) return false;
  const had = inputsBefore(replayed, historyOf(replay, send.sender));
  return inputsBefore(send, historyOf(recording, send.sender)).some(
    (input) => !isLocal(input) && sendsOf(replay, input).length > 0 && receivesOf(had, input).length === 0,
  );
}

function inputsBefore(send: PlainEvent, history: PlainEvent[]): PlainEvent[] {
  return history.slice(0, history.indexOf(send)).filter(isReceive);
}

/** Whether the first send on which two histories of one agent disagree was made after the same inputs. */
function sendsDiffer([a, b]: PlainEvent[][], traces: PlainEvent[][]): boolean {
  const agreed = commonLength(a.filter(isSend), b.filter(isSend));
  const [early, late] = [a, b]
    .map((history, side) => {
      const send = history.filter(isSend).at(agreed);
      return {
        trace: traces[side],
        send,
        inputs: send ? inputsBefore(send, history).length : Number.POSITIVE_INFINITY,
      };
    })
    .sort((x, y) => x.inputs - y.inputs);
  if (!early.send || early.inputs > commonLength(a.filter(isReceive), b.filter(isReceive))) return false;
  if (early.inputs === late.inputs || !late.send) return true;
  // An agent may answer sooner or later than it did, and then say something else. It may not add or omit a message.
  const isPostponed = isStillToCome(early.send, late.trace, late.send);
  const isReplaced = !isStillToCome(late.send, early.trace, early.send);
  return !isPostponed && !isReplaced;
}

function isStillToCome(send: PlainEvent, trace: PlainEvent[], from: PlainEvent): boolean {
  return (counterpartOf(send, trace)?.position ?? -1) >= from.position;
}

/** Whether `trace` leaves in flight, or is never given, a message that `other` delivers. */
function owes(trace: PlainEvent[], other: PlainEvent[]): boolean {
  const isDue = (message: PlainEvent): boolean => {
    const [[here], [there]] = [sendsOf(trace, message), sendsOf(other, message)];
    if (!here || !there) return !there;
    // A send to everyone need not come back to its sender, unless it does in the other trace.
    return message.sender !== message.recipient || here.recipient !== undefined || there.recipient === undefined;
  };
  return other.some((event) => isReceive(event) && !isLocal(event) && isDue(event) && !receivesOf(trace, event)[0]);
}

/** Whether a message is never delivered to an agent that does log its receives. */
function hasLeftovers(trace: PlainEvent[]): boolean {
  const listeners = trace.filter(isReceive).map((receive) => receive.recipient);
  const sends = trace.filter((event) => isSend(event) && !isLocal(event));
  return sends.some((send) => listeners.includes(send.recipient) && !receivesOf(trace, send)[0]);
}

/** Runs that stop once they have decided each leave other messages in flight, and neither is cut short. */
function isCutShort(recording: PlainEvent[], replay: PlainEvent[]): boolean {
  const isUnderHalf = 2 * replay.filter(isReceive).length < recording.filter(isReceive).length;
  if (owes(replay, recording) && (isUnderHalf || !owes(recording, replay))) return true;
  return hasLeftovers(replay) && !hasLeftovers(recording);
}
