import { type Expected, History } from './history.js';
import { type Letter, relayId, type TraceEvent } from './letters.js';
import type { Recording } from './recording.js';
import type { Order } from './types.js';

/** Names an event across traces. Only an equivocation puts two payloads under one name. */
export function eventId({ event, letter: { message }, recipient }: TraceEvent): string {
  return JSON.stringify([event, message.kind, message.sender, message.slot, recipient]);
}

/** What the recording expects of a replay. */
export class Script {
  readonly histories = new Map<string, History>();
  readonly events: Expected[] = [];
  readonly relaySlots = new Map<string, string>();
  readonly #byId = new Map<string, Expected[]>();
  /** The recipients of a message that was sent to each of them, under the id that one send to all would have. */
  readonly #recipients = new Map<string, Set<string>>();

  constructor(events: Recording['events'], orderOf: (agent: string) => Order) {
    for (const event of events) {
      const { message, inner } = event.letter;
      const id = eventId(event);
      const variants = this.#byId.get(id) ?? [];
      if (variants.some(({ letter }) => letter.message.digest === message.digest)) continue;

      const agent = event.event === 'send' ? message.sender : (event.recipient as string);
      const history = this.histories.get(agent) ?? new History(orderOf(agent));
      const expected = history.add(agent, event);
      this.histories.set(agent, history);
      this.events.push(expected);
      this.#byId.set(id, [...variants, expected]);
      if (inner) this.relaySlots.set(relayId(message), message.slot);
      if (event.event === 'send') this.#noteRecipient(event);
    }
  }

  /** Pairs an event of the replay with a recorded one that is still free, of the same payload if possible. */
  match(event: TraceEvent): Expected | undefined {
    const variants = event.event === 'send' ? this.sendsOf(event) : this.#byId.get(eventId(event));
    const free = variants?.filter(({ match }) => !match) ?? [];
    const expected = free.find(({ letter }) => letter.message.digest === event.letter.message.digest) ?? free[0];
    if (expected) expected.match = event.letter;
    return expected;
  }

  /** The recorded sends that carry a letter to a recipient. */
  sendsOf({ letter, recipient }: Pick<TraceEvent, 'letter' | 'recipient'>): Expected[] {
    const to = (name?: string): Expected[] | undefined =>
      this.#byId.get(eventId({ event: 'send', letter, recipient: name }));
    return to(recipient) ?? to() ?? [];
  }

  /** Who a letter goes to. One for everyone is split up where the recording has a send for each recipient. */
  addressees(letter: Letter): (string | undefined)[] {
    const { recipient } = letter.message;
    if (recipient !== undefined) return [recipient];
    const id = eventId({ event: 'send', letter, recipient });
    return this.#byId.has(id) ? [undefined] : [...(this.#recipients.get(id) ?? [undefined])];
  }

  #noteRecipient(event: TraceEvent): void {
    if (event.recipient === undefined) return;
    const id = eventId({ ...event, recipient: undefined });
    this.#recipients.set(id, (this.#recipients.get(id) ?? new Set<string>()).add(event.recipient));
  }
}
