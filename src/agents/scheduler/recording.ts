// A recording, indexed once for any number of replays.

import { InputError } from '../../errors.js';
import { digestOf } from '../../io/canonical.js';
import { createLayout } from '../../io/layout.js';
import { authenticate } from '../../protocols/authenticate.js';
import type { Message } from '../../protocols/message.js';
import type { Protocol } from '../../protocols/protocol.js';
import type { Roster } from '../../protocols/roster.js';
import { addToGroup } from '../../system/groups.js';
import { isLocalKind, TIMER_KIND } from '../context.js';
import { quoted, readRecord } from '../record.js';
import { agentOf, forwardedForm, messageId, type RunEvent, type RunMessage, relayId, routeOf } from './messages.js';
import type { Signing } from './signing.js';
import type { RecordedEvent, Replay } from './types.js';

interface Line extends RunEvent {
  line: number;
}

/** An event of the recording, which a replay expects to happen again. */
export interface Recorded extends Line {
  agent: string;
  /** Its position in its agent's history. */
  index: number;
  /** Its position in `Recording.events`. */
  rank: number;
  /** The first send that a receive belongs to, unless it is an input from outside. */
  send?: Recorded;
}

/** An event of the run, and the recorded one that it stands for. */
export interface MatchedEvent extends RunEvent {
  recorded: Recorded | undefined;
}

export function describeRecorded({ agent, event, message, line }: Recorded): RecordedEvent {
  const { kind, sender, slot } = message;
  return { agent, event, kind, sender, slot, line };
}

/** Events by `routeOf`. A route has several only in an equivocation, so only those get a table of their own. */
class EventsByRoute {
  readonly #first = new Map<string, Recorded>();
  readonly #byDigest = new Map<string, Map<string, Recorded>>();

  /** False for a repeat of an event with the same payload, which is no part of an agent's history. */
  add(route: string, event: Recorded): boolean {
    const first = this.#first.get(route);
    if (first && this.exact(route, event.message)) return false;
    if (!first) this.#first.set(route, event);
    else this.#byDigest.set(route, (this.#byDigest.get(route) ?? new Map()).set(event.message.digest, event));
    return true;
  }

  has(route: string): boolean {
    return this.#first.has(route);
  }

  exact(route: string, { digest }: RunMessage): Recorded | undefined {
    const first = this.#first.get(route);
    return !first || first.message.digest === digest ? first : this.#byDigest.get(route)?.get(digest);
  }

  *all(route: string): Generator<Recorded> {
    const first = this.#first.get(route);
    if (first) yield first;
    yield* this.#byDigest.get(route)?.values() ?? [];
  }
}

export class Recording {
  /** All events, as near to the order of the lines as is possible with each receive after its send. */
  readonly events: Recorded[];
  readonly histories = new Map<string, Recorded[]>();
  readonly sends = new EventsByRoute();
  readonly receives = new EventsByRoute();
  readonly relaySlots = new Map<string, string>();
  /** By a message's id, those to whom it was addressed one by one. */
  readonly #recipients = new Map<string, Set<string>>();

  /** Without lines, it is that of a first run, which has nothing to repeat. */
  constructor(
    lines: Line[] = [],
    /** The run that was recorded; where the recording is itself a replay, the run that it replays. */
    readonly run?: string,
    readonly ignored: Replay['ignored'] = [],
    /** How far its clock was allowed to run, if it says. */
    readonly untilMs?: number,
  ) {
    const events = lines.flatMap((line) => this.#add(line) ?? []);
    for (const receive of events) {
      if (receive.event === 'send') continue;
      const { message, recipient } = receive;
      const [own, toAll] = [routeOf(message, recipient), message.id].map((route) => this.sends.exact(route, message));
      receive.send = own && toAll && toAll.index < own.index ? toAll : (own ?? toAll);
    }
    this.events = this.#inCausalOrder(events);
  }

  /** The route under which the recording sends a message to a recipient: its own, or that of a send to everyone. */
  sendRoute(message: RunMessage, recipient: string | undefined): string {
    const route = routeOf(message, recipient);
    return this.sends.has(route) ? route : message.id;
  }

  /**
   * Whether a message reaches a recipient. One that was lost in the recording stays lost, and a send to everyone comes
   * back to its sender only if it did there.
   */
  delivers(message: RunMessage, recipient: string): boolean {
    const isToAll = message.recipient === undefined;
    const isEcho = isToAll && recipient === message.sender;
    if (this.events.length === 0) return !isEcho;
    const route = routeOf(message, recipient);
    if (this.receives.exact(route, message)) return true;
    const sendRoute = isToAll ? this.sendRoute(message, recipient) : route;
    if (this.sends.exact(sendRoute, message)) return false;
    // The recording lacks this payload, so it fares as any other did on its route. A new route delivers.
    if (!isEcho) return this.receives.has(route) || !this.sends.has(sendRoute);
    return [...this.receives.all(route)].some(
      ({ send }) => send?.recipient === undefined || !this.sends.has(message.id),
    );
  }

  /** Who a message goes to. One for everyone is split up where the recording has a send for each recipient. */
  addressees({ id, recipient }: RunMessage): Iterable<string | undefined> {
    if (recipient !== undefined || this.sends.has(id)) return [recipient];
    return this.#recipients.get(id) ?? [undefined];
  }

  #add({ event, message, recipient, line }: Line): Recorded | undefined {
    const agent = agentOf({ event, message, recipient });
    const index = this.histories.get(agent)?.length ?? 0;
    const recorded = { event, message, recipient, line, agent, index, rank: -1, send: undefined };
    if (!(event === 'send' ? this.sends : this.receives).add(routeOf(message, recipient), recorded)) return undefined;
    addToGroup(this.histories, agent, recorded);
    if (message.inner) this.relaySlots.set(relayId(message), message.slot);
    if (event === 'send' && recipient !== undefined) {
      this.#recipients.set(message.id, (this.#recipients.get(message.id) ?? new Set<string>()).add(recipient));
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
          addToGroup(waitingFor, obstacle, event);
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

/** Reads the usable events of one run. `run` chooses it where there are several. */
export function readRecording(
  entries: Iterable<unknown>,
  { roster, protocol }: Omit<Signing, 'keys'>,
  run?: string,
): Recording {
  if (typeof entries === 'string' || !(Symbol.iterator in Object(entries))) {
    throw new InputError(`expected a list of records or of lines, got ${entries === null ? null : typeof entries}`);
  }
  const layout = createLayout({ ...roster, needsEvent: true });
  const authenticated = authenticator(roster, protocol);
  const lines: Line[] = [];
  const ignored: Replay['ignored'] = [];
  const runs = new Set<string>();
  let untilMs: number | undefined;
  let line = 0;
  for (const entry of entries) {
    line++;
    const record = typeof entry === 'string' ? entry.trim() : entry;
    if (record === '') continue;
    try {
      if (record instanceof InputError) throw record;
      const read = readRecord(record, layout);
      const { event = 'send', kind, sender, recipient, replayOf } = read;
      const message = authenticated(read);
      if (message.forged) throw new InputError('the signature is missing or bad');
      if (isLocalKind(kind) && recipient !== sender) throw new InputError(`${kind} must be addressed to its sender`);
      runs.add(replayOf);
      if (run !== undefined && replayOf !== run) continue;
      lines.push({ event, message, recipient, line });
      const stated = read.record.untilMs;
      if (kind === TIMER_KIND && typeof stated === 'number') untilMs = Math.max(stated, untilMs ?? 0);
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      ignored.push({ line, cause: error.message });
    }
  }
  return new Recording(lines, chooseRun([...runs], run, ignored), ignored, untilMs);
}

function chooseRun(runs: string[], wanted: string | undefined, ignored: Replay['ignored']): string {
  if (runs.length === 0) {
    const cause = ignored.length > 0 ? `; line ${ignored[0].line}: ${ignored[0].cause}` : '';
    throw new InputError(`the recording has no usable record${cause}`);
  }
  if (wanted === undefined ? runs.length === 1 : runs.includes(wanted)) return wanted ?? runs[0];
  const names = runs.slice(0, 5).map(quoted);
  const more = runs.length > 5 ? ', …' : '';
  throw new InputError(`set "run" (--run) to one of the recording's runs: ${names.join(', ')}${more}`);
}

/** Checks each distinct signature once, those of forwarded messages too. */
function authenticator(roster: Roster | undefined, protocol: Protocol): (message: Message) => RunMessage {
  const innerLayout = createLayout(roster);
  const authentic = new Map<string | undefined, RunMessage>();

  return function authenticated(original: Message): RunMessage {
    const seen = authentic.get(original.signature);
    const isRepeat = isSameStatement(seen?.original, original);
    // The receives of a message share what was read for its send, which saves most of the memory.
    if (seen && isRepeat && original.event === 'receive') return seen;
    const forged = roster !== undefined && !isRepeat && !authenticate(original, roster, protocol).evidence;
    // Extending the message in place keeps a replay a tenth quicker than copying it.
    let message: RunMessage = Object.assign(original, { id: messageId(original), original, forged });
    if (forged) return message;
    if (innerLayout.relayKinds.includes(original.kind)) {
      const inner = authenticated(readRecord(original.payload, innerLayout));
      const payload = forwardedForm(inner);
      message = { ...message, inner, payload, digest: digestOf(payload) };
    }
    authentic.set(original.signature, message);
    return message;
  };
}

function isSameStatement(a: Message | undefined, b: Message): boolean {
  if (a?.digest !== b.digest || (a.direct && a.recipient !== b.recipient)) return false;
  return a.run === b.run && a.kind === b.kind && a.sender === b.sender && a.slot === b.slot;
}
