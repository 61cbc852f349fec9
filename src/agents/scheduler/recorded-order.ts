// Which recorded events a replay has repeated or given up on, and which may therefore happen now.
import { isLocalKind, TIMER_KIND } from '../context.js';
import { type RunEvent, routeOf } from './messages.js';
import type { Recorded, Recording } from './recording.js';
import type { Order } from './types.js';

/** A recorded event is open until the replay has given it up or repeated it. */
const [OPEN, MISSED, DONE] = [0, 1, 2];

/**
 * The flags of an event's role. A send that `WAITS` may happen only once no earlier event of its agent with
 * `HOLDS_SENDS` is open, and a receive likewise with `HOLDS_RECEIVES`. The three orders differ only in these flags.
 */
const [WAITS, HOLDS_SENDS, HOLDS_RECEIVES] = [1, 2, 4];

interface History {
  events: Recorded[];
  /** The index of the first open event that holds back sends, and of the first that holds back receives. */
  limit: { send: number; receive: number };
  /** The highest index of a message that has gone out. */
  lastSend: number;
}

export class RecordedOrder {
  respectsRecordedOrder = true;
  readonly #histories = new Map<string, History>();
  /** These three are indexed by rank. */
  readonly #roles: Uint8Array;
  readonly #states: Uint8Array;
  readonly #isMatched: Uint8Array;
  /** The histories that have moved on since `overdueSends` looked at them. */
  readonly #changed = new Set<History>();
  #firstOpen = 0;

  /** `onAllowed` is told of each event that no longer has to wait. */
  constructor(
    readonly recording: Recording,
    order: Order = 'any',
    running?: Set<string>,
    readonly onAllowed: (event: Recorded) => void = () => {},
  ) {
    [this.#roles, this.#states, this.#isMatched] = [0, 1, 2].map(() => new Uint8Array(recording.events.length));
    for (const [agent, events] of recording.histories) {
      const isRunning = running?.has(agent) ?? true;
      // An agent that only repeats its sends cannot answer mail early.
      this.#assignRoles(events, order === 'any' && !isRunning ? 'causal' : order, isRunning);
      const history = { events, limit: { send: -1, receive: -1 }, lastSend: -1 };
      this.#histories.set(agent, history);
      this.#moveLimits(history);
    }
  }

  /** Pairs an event of the replay with a recorded one that is still free, of the same payload if possible. */
  match({ event, message, recipient }: RunEvent): Recorded | undefined {
    const { recording } = this;
    if (recording.events.length === 0) return undefined;
    const events = event === 'send' ? recording.sends : recording.receives;
    const route = event === 'send' ? recording.sendRoute(message, recipient) : routeOf(message, recipient);
    const exact = events.exact(route, message);
    if (exact && this.#claim(exact)) return exact;
    for (const recorded of events.all(route)) if (this.#claim(recorded)) return recorded;
    return undefined;
  }

  allows({ agent, event, index, rank }: Recorded): boolean {
    return !(this.#roles[rank] & WAITS) || index <= this.#historyOf(agent).limit[event];
  }

  #isOpen({ rank }: Recorded): boolean {
    return this.#states[rank] === OPEN;
  }

  markDone(recorded: Recorded): void {
    const history = this.#historyOf(recorded.agent);
    if (!isLocalKind(recorded.message.kind)) {
      if (recorded.event === 'send') history.lastSend = Math.max(history.lastSend, recorded.index);
      else if (recorded.index < history.lastSend) this.respectsRecordedOrder = false;
    }
    this.#states[recorded.rank] = DONE;
    this.#moveLimits(history);
  }

  /** Stops waiting for an event. It may still happen later. */
  giveUp(recorded: Recorded): void {
    this.#states[recorded.rank] = MISSED;
    this.#moveLimits(this.#historyOf(recorded.agent));
  }

  /** Sends that keep mail from their agent, although it has had all that came before them. */
  overdueSends(): Recorded[] {
    const awaited = Array.from(this.#changed, ({ events, limit }) => events[limit.receive]);
    this.#changed.clear();
    return awaited.filter((event) => event?.event === 'send' && this.allows(event));
  }

  /** The earliest event that has neither happened nor been given up. */
  firstOpen(): Recorded | undefined {
    while (this.#firstOpen < this.#states.length && this.#states[this.#firstOpen] !== OPEN) this.#firstOpen++;
    return this.recording.events[this.#firstOpen];
  }

  /** Each agent's first open event, in the order of the lines. */
  awaited(): Recorded[] {
    const firsts = [...this.#histories.values()].flatMap(({ events }) => events.find((e) => this.#isOpen(e)) ?? []);
    return firsts.sort((a, b) => a.line - b.line);
  }

  missed(): Recorded[] {
    return this.recording.events.filter(({ rank }) => this.#states[rank] !== DONE);
  }

  /**
   * In the causal order a running agent's timers follow the clock and not the recording. So they neither wait nor hold
   * anything back, and mail may overtake a timeout together with the sends that it caused.
   */
  #assignRoles(events: Recorded[], order: Order, isRunning: boolean): void {
    if (order === 'any') return;
    const followsClock = order === 'causal' && isRunning;
    let isTimeout = false;
    for (const { event, message, rank } of events) {
      const { kind } = message;
      if (event === 'receive') isTimeout = followsClock && kind === TIMER_KIND;
      if (followsClock && isLocalKind(kind)) continue;
      if (event === 'send') this.#roles[rank] = isTimeout ? WAITS : WAITS | HOLDS_RECEIVES;
      else this.#roles[rank] = order === 'recorded' ? WAITS | HOLDS_SENDS | HOLDS_RECEIVES : WAITS | HOLDS_SENDS;
    }
  }

  #moveLimits(history: History): void {
    this.#changed.add(history);
    this.#moveLimit(history, 'send', HOLDS_SENDS);
    this.#moveLimit(history, 'receive', HOLDS_RECEIVES);
  }

  #moveLimit({ events, limit }: History, sort: Recorded['event'], role: number): void {
    while (limit[sort] < events.length) {
      const holder = events[limit[sort]];
      if (holder && this.#roles[holder.rank] & role && this.#isOpen(holder)) return;
      const next = events[++limit[sort]];
      if (next?.event === sort) this.onAllowed(next);
    }
  }

  #claim({ rank }: Recorded): boolean {
    const isFree = this.#isMatched[rank] === 0;
    this.#isMatched[rank] = 1;
    return isFree;
  }

  #historyOf(agent: string): History {
    return this.#histories.get(agent) as History;
  }
}
