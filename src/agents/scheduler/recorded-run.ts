// A recording, indexed once for any number of replays.
import { agentOf, relayId, routeOf, type TraceEvent, type Unsigned } from './messages.js';
import type { Recording } from './recording.js';
import type { RecordedEvent } from './types.js';

/** An event of the recording, which a replay expects to happen again. */
export interface Recorded extends TraceEvent {
  line: number;
  agent: string;
  /** Its position in its agent's history. */
  index: number;
  /** Its position in `RecordedRun.events`. */
  rank: number;
  /** The first send that a receive belongs to, unless it is an input from outside. */
  send?: Recorded;
}

export function describeRecorded({ agent, event, unsigned, line }: Recorded): RecordedEvent {
  const { kind, sender, slot } = unsigned.message;
  return { agent, event, kind, sender, slot, line };
}

/** Events by `routeOf`. A route has several only in an equivocation, so only those get a table of their own. */
class EventsByRoute {
  readonly #first = new Map<string, Recorded>();
  readonly #byDigest = new Map<string, Map<string, Recorded>>();

  /** False for a repeat of an event with the same payload, which is no part of an agent's history. */
  add(route: string, event: Recorded): boolean {
    const first = this.#first.get(route);
    if (first && this.exact(route, event.unsigned)) return false;
    if (!first) this.#first.set(route, event);
    else this.#byDigest.set(route, (this.#byDigest.get(route) ?? new Map()).set(event.unsigned.message.digest, event));
    return true;
  }

  has(route: string): boolean {
    return this.#first.has(route);
  }

  exact(route: string, { message }: Unsigned): Recorded | undefined {
    const first = this.#first.get(route);
    return !first || first.unsigned.message.digest === message.digest
      ? first
      : this.#byDigest.get(route)?.get(message.digest);
  }

  *all(route: string): Generator<Recorded> {
    const first = this.#first.get(route);
    if (first) yield first;
    yield* this.#byDigest.get(route)?.values() ?? [];
  }
}

export class RecordedRun {
  /** All events, as near to the order of the lines as is possible with each receive after its send. */
  readonly events: Recorded[];
  readonly histories = new Map<string, Recorded[]>();
  readonly sends = new EventsByRoute();
  readonly receives = new EventsByRoute();
  readonly relaySlots = new Map<string, string>();
  /** By a message's id, those to whom it was addressed one by one. */
  readonly #recipients = new Map<string, Set<string>>();

  constructor(lines: Recording['events']) {
    const events = lines.flatMap((line) => this.#add(line) ?? []);
    for (const receive of events) {
      if (receive.event === 'send') continue;
      const { unsigned, recipient } = receive;
      const [own, toAll] = [routeOf(unsigned, recipient), unsigned.id].map((route) =>
        this.sends.exact(route, unsigned),
      );
      receive.send = own && toAll && toAll.index < own.index ? toAll : (own ?? toAll);
    }
    this.events = this.#inCausalOrder(events);
  }

  /** The route under which the recording sends a message to a recipient: its own, or that of a send to everyone. */
  sendRoute(unsigned: Unsigned, recipient: string | undefined): string {
    const route = routeOf(unsigned, recipient);
    return this.sends.has(route) ? route : unsigned.id;
  }

  /**
   * Whether a message reaches a recipient. One that was lost in the recording stays lost, and a send to everyone comes
   * back to its sender only if it did there.
   */
  delivers(unsigned: Unsigned, recipient: string): boolean {
    const isToAll = unsigned.message.recipient === undefined;
    const isEcho = isToAll && recipient === unsigned.message.sender;
    if (this.events.length === 0) return !isEcho;
    const route = routeOf(unsigned, recipient);
    if (this.receives.exact(route, unsigned)) return true;
    const sendRoute = isToAll && !this.sends.has(route) ? unsigned.id : route;
    if (this.sends.exact(sendRoute, unsigned)) return false;
    if (isEcho)
      return [...this.receives.all(route)].some(
        ({ send }) => send?.recipient === undefined || !this.sends.has(unsigned.id),
      );
    return this.receives.has(route) || !this.sends.has(sendRoute);
  }

  /** Who a message goes to. One for everyone is split up where the recording has a send for each recipient. */
  addressees({ id, message }: Unsigned): Iterable<string | undefined> {
    if (message.recipient !== undefined || this.sends.has(id)) return [message.recipient];
    return this.#recipients.get(id) ?? [undefined];
  }

  #add({ event, unsigned, recipient, line }: Recording['events'][number]): Recorded | undefined {
    const agent = agentOf({ event, unsigned, recipient });
    const history = this.histories.get(agent) ?? [];
    const recorded = { event, unsigned, recipient, line, agent, index: history.length, rank: -1, send: undefined };
    if (!(event === 'send' ? this.sends : this.receives).add(routeOf(unsigned, recipient), recorded)) return undefined;
    if (history.push(recorded) === 1) this.histories.set(agent, history);
    if (unsigned.inner) this.relaySlots.set(relayId(unsigned.message), unsigned.message.slot);
    if (event === 'send' && recipient !== undefined) {
      this.#recipients.set(unsigned.id, (this.#recipients.get(unsigned.id) ?? new Set<string>()).add(recipient));
    }
    return recorded;
  }

  /** A topological sort, since logs of single agents may follow one another. Events in or after a cycle come last. */
  #inCausalOrder(events: Recorded[]): Recorded[] {
    const sorted: Recorded[] = [];
    const waitingFor = new Map<Recorded, Recorded[]>();
    const isUnplaced = (event: Recorded | undefined): event is Recorded => event !== undefined && event.rank < 0;
    for (const next of events) {
      const candidates = [next];
      for (const event of candidates) {
        const obstacle = [this.histories.get(event.agent)?.[event.index - 1], event.send].find(isUnplaced);
        if (obstacle) {
          if (!waitingFor.get(obstacle)?.push(event)) waitingFor.set(obstacle, [event]);
          continue;
        }
        event.rank = sorted.push(event) - 1;
        for (const waiting of waitingFor.get(event) ?? []) candidates.push(waiting);
      }
    }
    for (const event of events) if (event.rank < 0) event.rank = sorted.push(event) - 1;
    return sorted;
  }
}
