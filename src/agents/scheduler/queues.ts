// Three ways to choose the next delivery: as recorded, at random, and from a given list.
import { Heap } from '@datastructures-js/heap';
import { createRandom, type Random } from '../../system/random.js';
import { routeOf } from './messages.js';
import type { MatchedEvent, Recorded } from './recording.js';

export interface DeliveryQueue {
  add(delivery: MatchedEvent): void;
  /** The next delivery, or undefined if there is none without `advance`. */
  take(): MatchedEvent | undefined;
  /** Lets time pass. False if there is nothing left to wait for. */
  advance(): boolean;
}

const isSpent = ({ message }: MatchedEvent): boolean => message.timer?.isSet === false;

/** Delivers what the recording delivered, in its order. Timers fire where they did, whatever the clock would say. */
export function recordedQueue(): DeliveryQueue {
  const ready = new Heap<MatchedEvent>((a, b) => (a.recorded as Recorded).rank - (b.recorded as Recorded).rank);
  return {
    add: (delivery) => delivery.recorded && ready.push(delivery),
    take: () => ready.pop() ?? undefined,
    advance: () => false,
  };
}

interface Deadline {
  delivery: MatchedEvent;
  dueMs: number;
  /** Whether the clock may jump to it while mail is in flight, as on a slow network. */
  races: boolean;
}

/** Delivers in random order. Mail takes no virtual time: the clock only jumps from one timer to the next. */
export class RandomQueue implements DeliveryQueue {
  readonly #ready: MatchedEvent[] = [];
  readonly #deadlines = new Heap<Deadline>((a, b) => a.dueMs - b.dueMs);
  readonly #random: Random;
  /** The timers among the ready deliveries. The clock stands still until they have fired. */
  #dueTimers = 0;
  #nowMs = 0;

  constructor(
    seed: number,
    readonly untilMs: number,
    readonly racingTimers: number,
  ) {
    this.#random = createRandom(seed);
  }

  add(delivery: MatchedEvent): void {
    const dueMs = this.#nowMs + (delivery.message.timer?.ms ?? 0);
    if (dueMs === this.#nowMs) this.#makeReady(delivery);
    else if (dueMs <= this.untilMs)
      this.#deadlines.push({ delivery, dueMs, races: this.#random.uniform() < this.racingTimers });
  }

  take(): MatchedEvent | undefined {
    const ready = this.#ready;
    while (ready.length > 0) {
      const isRace = this.#dueTimers === 0 && this.#nextDeadline()?.races === true;
      const index = this.#random.below(ready.length + Number(isRace));
      if (index === ready.length) this.advance();
      const delivery = ready[index];
      ready[index] = ready[ready.length - 1];
      ready.pop();
      if (delivery.message.timer) this.#dueTimers--;
      if (!isSpent(delivery)) return delivery;
    }
    return undefined;
  }

  advance(): boolean {
    const next = this.#nextDeadline();
    if (!next) return false;
    this.#nowMs = next.dueMs;
    while (this.#nextDeadline()?.dueMs === next.dueMs) this.#makeReady((this.#deadlines.pop() as Deadline).delivery);
    return true;
  }

  #makeReady(delivery: MatchedEvent): void {
    this.#ready.push(delivery);
    if (delivery.message.timer) this.#dueTimers++;
  }

  #nextDeadline(): Deadline | undefined {
    const deadlines = this.#deadlines;
    while (!deadlines.isEmpty() && isSpent((deadlines.top() as Deadline).delivery)) deadlines.pop();
    return deadlines.top() ?? undefined;
  }
}

/** Names a delivery in every execution of one recording. */
export type DeliveryKey = number | string;

export function deliveryKeyOf({ recorded, message, recipient }: MatchedEvent): DeliveryKey {
  return recorded?.rank ?? message.digest + routeOf(message, recipient);
}

interface ListEntry {
  position: number;
  /** The same agent's next entry. */
  next?: ListEntry;
  state: 'early' | 'awaited' | 'passed';
  delivery?: MatchedEvent;
}

/**
 * Gives each agent its deliveries in the order of a list, as far as they are sent. When all agents wait, the earliest
 * entry is skipped, and is delivered whenever it comes. Mail that the list lacks goes next, and such timers go last.
 */
export class ListQueue implements DeliveryQueue {
  readonly #entries = new Map<DeliveryKey, ListEntry>();
  readonly #unpassed: Iterator<ListEntry> & Iterable<ListEntry>;
  readonly #ready = new Heap<ListEntry>((a, b) => a.position - b.position);
  readonly #unlistedTimers: DeliveryQueue;
  /** Each agent's timers, in the order in which it set them. */
  readonly #timers = new Map<string | undefined, Set<MatchedEvent>>();
  #length: number;

  constructor(list: { key: DeliveryKey; agent: string }[], untilMs: number) {
    const lastOf = new Map<string, ListEntry>();
    for (const [position, { key, agent }] of list.entries()) {
      const previous = lastOf.get(agent);
      const entry: ListEntry = { position, state: previous ? 'early' : 'awaited' };
      if (previous) previous.next = entry;
      lastOf.set(agent, entry);
      this.#entries.set(key, entry);
    }
    this.#length = list.length;
    this.#unpassed = this.#entries.values();
    this.#unlistedTimers = new RandomQueue(0, untilMs, 0);
  }

  add(delivery: MatchedEvent): void {
    const { message, recipient } = delivery;
    if (message.timer) this.#timers.set(recipient, (this.#timers.get(recipient) ?? new Set()).add(delivery));
    const entry = this.#entries.get(deliveryKeyOf(delivery));
    if (entry) {
      entry.delivery = delivery;
      if (entry.state !== 'early') this.#ready.push(entry);
    } else if (message.timer) this.#unlistedTimers.add(delivery);
    else this.#ready.push({ position: this.#length++, state: 'passed', delivery });
  }

  take(): MatchedEvent | undefined {
    for (let entry = this.#ready.top(); entry; entry = this.#ready.top()) {
      const delivery = entry.delivery as MatchedEvent;
      const sooner = this.#timerDueBefore(delivery);
      if (sooner) return sooner;
      this.#pass(this.#ready.pop() as ListEntry);
      if (!isSpent(delivery)) return delivery;
    }
    return this.#unlistedTimers.take();
  }

  advance(): boolean {
    for (const entry of this.#unpassed) {
      if (entry.state === 'passed') continue;
      this.#pass(entry);
      return true;
    }
    return this.#unlistedTimers.advance();
  }

  #pass(entry: ListEntry): void {
    const next = entry.state === 'awaited' ? entry.next : undefined;
    entry.state = 'passed';
    if (next) next.state = 'awaited';
    if (next?.delivery) this.#ready.push(next);
  }

  /** No clock lets a timer overtake a shorter one that its agent had set before it. */
  #timerDueBefore(delivery: MatchedEvent): MatchedEvent | undefined {
    const { timer } = delivery.message;
    const timers = timer?.isSet ? this.#timers.get(delivery.recipient) : undefined;
    for (const earlier of timers ?? []) {
      if (earlier === delivery) break;
      if (isSpent(earlier)) timers?.delete(earlier);
      else if ((earlier.message.timer?.ms ?? 0) < (timer?.ms ?? 0)) return earlier;
    }
    return undefined;
  }
}
