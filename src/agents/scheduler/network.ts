import { EFFECT_KIND, isLocalKind } from '../context.js';
import { quoted } from '../record.js';
import { type RunMessage, routeOf, type Timer } from './messages.js';
import type { DeliveryQueue } from './queues.js';
import { RecordedOrder } from './recorded-order.js';
import { describeRecorded, type MatchedEvent, type Recorded, type Recording } from './recording.js';
import { type Order, type RecordedEvent, ScheduleError } from './types.js';

const WAITS_SHOWN = 5;

/** Holds sends and deliveries back until the recording's order allows them, and logs them as they happen. */
export class Network {
  readonly events: MatchedEvent[] = [];
  readonly recordedOrder: RecordedOrder;
  readonly #everyone: Set<string>;
  /** Each event with its payload, since a repeat is no part of an agent's history. */
  readonly #seen = { send: new Set<string>(), receive: new Set<string>() };
  readonly #held = new Map<Recorded, MatchedEvent>();
  /** By the recorded firing that they stand for. */
  readonly #timers = new Map<Recorded, Timer>();
  #outgoing: MatchedEvent[] = [];

  /** `running` are the agents that have a step function. All others repeat their recorded sends. */
  constructor(
    readonly recording: Recording,
    readonly running: Set<string>,
    readonly order: Order,
    readonly queue: DeliveryQueue,
    readonly maxEvents: number,
  ) {
    this.#everyone = new Set([...running, ...recording.histories.keys()].sort());
    this.recordedOrder = new RecordedOrder(recording, order, running, (recorded) => this.#release(recorded));
  }

  /** Brings in what the recording got from agents that do not run. */
  postRecordedInputs(): void {
    for (const { event, message, recipient, send } of this.recording.events) {
      if (this.running.has(message.sender)) continue;
      if (event === 'send') this.post([message]);
      else if (!send) this.#dispatch(message, recipient as string);
    }
  }

  /** Takes what a step has made, and sends it together with what the last delivery has released. */
  post(messages: RunMessage[]): void {
    for (const message of messages) {
      for (const recipient of this.recording.addressees(message)) {
        const send = this.#matched('send', message, recipient);
        if (send) this.#schedule(send);
      }
    }
    this.#flush();
  }

  /** Logs and returns the next delivery, or undefined at the end. */
  deliver(): MatchedEvent | undefined {
    do {
      this.#flush();
      const delivery = this.queue.take();
      if (delivery) return this.#log(delivery);
    } while (this.#unblock());
    return undefined;
  }

  /** Ends a failed run with the effects of its last step. */
  logUnfinished(effects: RunMessage[]): void {
    for (const message of effects) {
      this.events.push({ event: 'send', message, recipient: message.sender, recorded: undefined });
    }
  }

  /** The event, paired with the recorded one that it stands for. Undefined for a repeat. */
  #matched(event: MatchedEvent['event'], message: RunMessage, recipient: string | undefined): MatchedEvent | undefined {
    const identity = message.digest + routeOf(message, recipient);
    if (this.#seen[event].has(identity)) return undefined;
    this.#seen[event].add(identity);
    const matched: MatchedEvent = { event, message, recipient, recorded: undefined };
    matched.recorded = this.recordedOrder.match(matched);
    return matched;
  }

  #schedule(event: MatchedEvent): void {
    if (event.recorded && !this.recordedOrder.allows(event.recorded)) this.#held.set(event.recorded, event);
    else if (event.event === 'send') this.#outgoing.push(event);
    else this.queue.add(event);
  }

  #release(recorded: Recorded): void {
    const event = this.#held.get(recorded);
    if (event && this.#held.delete(recorded)) this.#schedule(event);
  }

  /** A live agent interleaves its sends, timers and effects as it likes, so they go out in their recorded order. */
  #flush(): void {
    if (this.#outgoing.length === 0) return;
    const rankOf = ({ recorded }: MatchedEvent): number => recorded?.rank ?? Number.MAX_SAFE_INTEGER;
    const sends = this.#outgoing.sort((a, b) => rankOf(a) - rankOf(b));
    this.#outgoing = [];
    for (const send of sends) {
      const { message, recipient } = this.#log(send);
      if (message.kind === EFFECT_KIND) continue;
      if (recipient !== undefined) this.#dispatch(message, recipient);
      else for (const agent of this.#everyone) this.#dispatch(message, agent);
    }
  }

  #dispatch(message: RunMessage, recipient: string): void {
    const isDue = message.timer || (this.#everyone.has(recipient) && this.recording.delivers(message, recipient));
    const delivery = isDue && this.#matched('receive', message, recipient);
    if (!delivery) return;
    if (delivery.recorded && message.timer) this.#timers.set(delivery.recorded, message.timer);
    this.#schedule(delivery);
  }

  #log(event: MatchedEvent): MatchedEvent {
    const { maxEvents } = this;
    if (this.events.length >= maxEvents) {
      const remedy = '"maxEvents" raises the limit, and "untilMs" ends timers that are set again and again';
      throw new ScheduleError('too-many-events', `the agents are still busy after ${maxEvents} events; ${remedy}`);
    }
    this.events.push(event);
    if (event.recorded) this.recordedOrder.markDone(event.recorded);
    return event;
  }

  /**
   * Nothing can be delivered, so time must pass or the replay must do without a recorded event. Sends are given up
   * first, since more mail may yet bring them out. Each call closes an event or fires a timer, so the loop cannot stick.
   * False at the end of the run.
   */
  #unblock(): boolean {
    const { recordedOrder, queue, order } = this;
    const overdue = recordedOrder.overdueSends();
    for (const send of overdue) recordedOrder.giveUp(send);
    if (overdue.length > 0) return true;

    const first = recordedOrder.firstOpen();
    if (!first) return queue.advance();
    if ((this.#held.size === 0 || this.#timers.get(first)?.isSet) && queue.advance()) return true;
    const isCycle = first.send !== undefined && this.#held.has(first.send);
    if (isCycle || order === 'recorded') throw deadlock(recordedOrder.awaited());
    recordedOrder.giveUp(first);
    return true;
  }
}

function deadlock(awaited: Recorded[]): ScheduleError {
  const waiting = awaited.map(describeRecorded);
  const waits = waiting.slice(0, WAITS_SHOWN).map(({ agent, kind, slot, sender, line }) => {
    const [who, what, when, from] = [agent, kind, slot, sender].map(quoted);
    return `agent ${who} waits for kind ${what}, slot ${when} from ${from} (line ${line} of the recording)`;
  });
  const more = waiting.length > WAITS_SHOWN ? `; and ${waiting.length - WAITS_SHOWN} more` : '';
  const isOwnMessage = ({ agent, sender, kind }: RecordedEvent): boolean => agent === sender && !isLocalKind(kind);
  const hint = waiting.some(isOwnMessage)
    ? '. If a message to itself stands for a timeout, record it with setTimer'
    : '';
  return new ScheduleError('deadlock', `deadlock: ${waits.join('; ')}${more}${hint}`, waiting);
}
