import type { Random } from '../../system/random.js';
import { describeExpected, type Expected } from './history.js';
import type { Letter, TraceEvent } from './letters.js';
import { eventId, type Script } from './script.js';
import { type Order, type RecordedEvent, ScheduleError } from './types.js';

const WAITS_SHOWN = 5;

interface Pending extends TraceEvent {
  expected: Expected | undefined;
}

export interface Delivery extends Pending {
  recipient: string;
}

export interface NetworkOptions {
  script: Script;
  /** The agents that have a step function. All others repeat their recorded sends. */
  running: string[];
  order: Order;
  random: Random;
  maxEvents: number;
}

/** Holds sends and deliveries back until the recording's order allows them, and picks what happens next. */
export class Network {
  readonly events: TraceEvent[] = [];
  readonly #options: NetworkOptions;
  readonly #script: Script;
  readonly #everyone: Set<string>;
  /** Each agent's held sends. They leave in the order in which it made them. */
  readonly #outboxes = new Map<string, { sends: Pending[]; next: number }>();
  readonly #posted = new Set<string>();
  readonly #deliverable: Delivery[] = [];
  readonly #held = new Map<Expected, Delivery>();

  constructor(options: NetworkOptions) {
    this.#options = options;
    this.#script = options.script;
    this.#everyone = new Set([...options.running, ...options.script.histories.keys()].sort());
  }

  /** Brings in what the recording got from agents that do not run. */
  postRecordedInputs(): void {
    const running = new Set(this.#options.running);
    for (const { event, letter, recipient } of this.#script.events) {
      if (running.has(letter.message.sender)) continue;
      if (event === 'send') this.post(letter);
      else if (!this.#isSentInRecording({ letter, recipient })) this.#dispatch(letter, recipient as string);
    }
  }

  post(letter: Letter): void {
    const { sender, digest } = letter.message;
    const outbox = this.#outboxes.get(sender) ?? { sends: [], next: 0 };
    this.#outboxes.set(sender, outbox);
    for (const recipient of this.#script.addressees(letter)) {
      const send: TraceEvent = { event: 'send', letter, recipient };
      if (this.#isFirst(eventId(send) + digest)) outbox.sends.push({ ...send, expected: this.#script.match(send) });
    }
    this.#flush(sender);
  }

  /** Logs and returns the next delivery, or undefined at the end. */
  deliver(): Delivery | undefined {
    while (this.#deliverable.length === 0) {
      if (!this.#giveUpOnSomething()) return undefined;
    }
    const index = this.#pick();
    const delivery = this.#deliverable[index];
    this.#deliverable[index] = this.#deliverable.at(-1) as Delivery;
    this.#deliverable.pop();
    this.#log(delivery);
    this.#flush(delivery.recipient);
    return delivery;
  }

  #pick(): number {
    if (this.#options.order !== 'recorded') return this.#options.random.below(this.#deliverable.length);
    const lineAt = (index: number): number => this.#deliverable[index].expected?.line ?? 0;
    return this.#deliverable.reduce((first, _, index) => (lineAt(index) < lineAt(first) ? index : first), 0);
  }

  #flush(agent: string): void {
    const outbox = this.#outboxes.get(agent);
    while (outbox && outbox.next < outbox.sends.length && this.#allows(outbox.sends[outbox.next].expected)) {
      const send = outbox.sends[outbox.next++];
      this.#log(send);
      for (const recipient of send.recipient === undefined ? this.#everyone : [send.recipient]) {
        this.#dispatch(send.letter, recipient, send.recipient === undefined && recipient === agent);
      }
    }
  }

  #dispatch(letter: Letter, recipient: string, isOwnBroadcast = false): void {
    const receive = { event: 'receive', letter, recipient } as const;
    if (!this.#isFirst(eventId(receive) + letter.message.digest)) return;
    const expected = this.#script.match(receive);
    const delivery = { ...receive, expected };
    if (expected) this.#expect(delivery, expected);
    else if (!isOwnBroadcast && this.#deliversUnrecorded(delivery)) this.#deliverable.push(delivery);
  }

  /** A message that was lost in the recording stays lost. */
  #deliversUnrecorded(delivery: Delivery): boolean {
    if (this.#options.order === 'recorded' || !this.#everyone.has(delivery.recipient)) return false;
    return this.#script.sendsOf(delivery).length === 0;
  }

  #expect(delivery: Delivery, expected: Expected): void {
    if (expected.state === 'missed' && !this.#script.histories.get(expected.agent)?.expectLate(expected)) {
      throw deadlock([describeExpected(expected)], ', which is sent only after a send that it must precede');
    }
    if (this.#allows(expected)) this.#deliverable.push(delivery);
    else this.#held.set(expected, delivery);
  }

  #log({ event, letter, recipient, expected }: Pending): void {
    const { maxEvents } = this.#options;
    if (this.events.length >= maxEvents) {
      throw new ScheduleError('too-many-events', `the agents are still busy after ${maxEvents} events ("maxEvents")`);
    }
    this.events.push({ event, letter, recipient });
    if (expected) this.#settle(expected, 'done');
  }

  #settle(expected: Expected, state: 'missed' | 'done'): void {
    for (const opened of this.#script.histories.get(expected.agent)?.settle(expected, state) ?? []) {
      const delivery = this.#held.get(opened);
      if (delivery) this.#deliverable.push(delivery);
      this.#held.delete(opened);
    }
  }

  /**
   * Nothing can move, so an agent has not made a recorded send. That is given up first, as more mail may yet bring it
   * out; only then, and never in the recorded order, is its receive. False when nothing is left to wait for.
   */
  #giveUpOnSomething(): boolean {
    const awaited = [...this.#script.histories.values()].flatMap((history) => history.awaited());
    if (awaited.length === 0) return false;
    awaited.sort((a, b) => a.line - b.line);
    let hopeless = awaited.filter(({ event }) => event === 'send');
    if (hopeless.length === 0 && this.#options.order !== 'recorded') {
      const first = awaited.find((receive) => this.#script.sendsOf(receive).every(({ state }) => state !== 'open'));
      hopeless = first ? [first] : [];
    }
    if (hopeless.length === 0) throw deadlock(awaited.map(describeExpected));
    for (const expected of hopeless) this.#settle(expected, 'missed');
    for (const { agent } of hopeless) this.#flush(agent);
    return true;
  }

  #isSentInRecording(receive: Pick<TraceEvent, 'letter' | 'recipient'>): boolean {
    return this.#script.sendsOf(receive).some(({ letter }) => letter.message.digest === receive.letter.message.digest);
  }

  #allows(expected: Expected | undefined): boolean {
    return !expected || this.#script.histories.get(expected.agent)?.allows(expected) === true;
  }

  /** A repeat of an event with the same payload is no part of an agent's history. */
  #isFirst(id: string): boolean {
    return this.#posted.size < this.#posted.add(id).size;
  }
}

function deadlock(waiting: RecordedEvent[], remark = ''): ScheduleError {
  const waits = waiting.slice(0, WAITS_SHOWN).map(({ agent, kind, slot, sender, line }) => {
    const [who, what, when, from] = [agent, kind, slot, sender].map((text) => JSON.stringify(text.slice(0, 80)));
    return `agent ${who} waits for kind ${what}, slot ${when} from ${from} (line ${line} of the recording)`;
  });
  const more = waiting.length > WAITS_SHOWN ? `; and ${waiting.length - WAITS_SHOWN} more` : '';
  return new ScheduleError('deadlock', `deadlock: ${waits.join('; ')}${more}${remark}`, waiting);
}
