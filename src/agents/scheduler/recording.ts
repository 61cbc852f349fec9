// A recording, indexed once for any number of replays.

import { InputError } from '../../errors.js';
import { digestOf } from '../../io/canonical.js';
import { createLayout } from '../../io/layout.js';
import { checkClaim, claimOf } from '../../protocols/authenticate.js';
import type { Message } from '../../protocols/message.js';
import type { Protocol } from '../../protocols/protocol.js';
import type { Roster } from '../../protocols/roster.js';
import { addToGroup } from '../../system/groups.js';
import { isLocalKind, TIMER_KIND } from '../context.js';
import { quoted, readRecord } from '../record.js';
import { agentOf, forwardedForm, type RunEvent, relayId, routeOf, type Unsigned, unsignedOf } from './messages.js';
import type { Signing } from './signing.js';
import type { RecordedEvent, Replay } from './types.js';

/** An event of the recording, which a replay expects to happen again. */
export interface Recorded extends RunEvent {
  line: number;
  agent: string;
  /** Its position in its agent's history. */
  index: number;
  /** Its position in `Recording.events`. */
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

export class Recording {
  readonly about: Omit<Lines, 'events'>;
  /** All events, as near to the order of the lines as is possible with each receive after its send. */
  readonly events: Recorded[];
  readonly histories = new Map<string, Recorded[]>();
  readonly sends = new EventsByRoute();
  readonly receives = new EventsByRoute();
  readonly relaySlots = new Map<string, string>();
  /** By a message's id, those to whom it was addressed one by one. */
  readonly #recipients = new Map<string, Set<string>>();

  /** Without lines, it is that of a first run, which has nothing to repeat. */
  constructor({ events: lines, ...about }: Lines = { events: [], ignored: [] }) {
    this.about = about;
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

  #add({ event, unsigned, recipient, line }: Lines['events'][number]): Recorded | undefined {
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

/** The usable events of one run, as they were read. */
interface Lines {
  /** The run that was recorded; where the recording is itself a replay, the run that it replays. */
  run?: string;
  events: (RunEvent & { line: number })[];
  ignored: Replay['ignored'];
  /** How far its clock was allowed to run, if it says. */
  untilMs?: number;
}

export function readRecording(entries: Iterable<unknown>, { roster, protocol }: Signing, run?: string): Recording {
  if (typeof entries === 'string' || !(Symbol.iterator in Object(entries))) {
    throw new InputError(`expected a list of records or of lines, got ${entries === null ? null : typeof entries}`);
  }
  const layout = createLayout({ ...roster, needsEvent: true });
  const unwrap = authenticator(roster, protocol);
  const recording: Lines = { events: [], ignored: [] };
  const runs = new Set<string>();
  let line = 0;
  for (const entry of entries) {
    line++;
    const record = typeof entry === 'string' ? entry.trim() : entry;
    if (record === '') continue;
    try {
      if (record instanceof InputError) throw record;
      const message = readRecord(record, layout);
      const { event = 'send', kind, sender, recipient, replayOf } = message;
      const unsigned = unwrap(message);
      if (unsigned.forged) throw new InputError('the signature is missing or bad');
      if (isLocalKind(kind) && recipient !== sender) throw new InputError(`${kind} must be addressed to its sender`);
      runs.add(replayOf);
      if (run !== undefined && replayOf !== run) continue;
      recording.events.push({ event, unsigned, recipient, line });
      const { untilMs } = message.record;
      if (kind === TIMER_KIND && typeof untilMs === 'number')
        recording.untilMs = Math.max(untilMs, recording.untilMs ?? 0);
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      recording.ignored.push({ line, cause: error.message });
    }
  }
  return new Recording({ ...recording, run: chooseRun([...runs], run, recording.ignored) });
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
function authenticator(roster: Roster | undefined, protocol: Protocol): (message: Message) => Unsigned {
  const innerLayout = createLayout(roster);
  const authentic = new Map<string | undefined, Unsigned>();

  return function unwrap(original: Message): Unsigned {
    const seen = authentic.get(original.signature);
    const isRepeat = isSameStatement(seen?.original, original);
    // The receives of a message share what was read for its send, which saves most of the memory.
    if (seen && isRepeat && original.event === 'receive') return seen;
    const keys = roster?.agents.get(original.sender);
    const forged = roster !== undefined && !isRepeat && !checkClaim(claimOf(original, protocol), keys, protocol);
    const unsigned: Unsigned = { id: unsignedOf(original).id, message: original, original, forged };
    if (forged) return unsigned;
    if (innerLayout.relayKinds.includes(original.kind)) {
      unsigned.inner = unwrap(readRecord(original.payload, innerLayout));
      const payload = forwardedForm(unsigned.inner);
      unsigned.message = { ...original, payload, digest: digestOf(payload) };
    }
    authentic.set(original.signature, unsigned);
    return unsigned;
  };
}

function isSameStatement(a: Message | undefined, b: Message): boolean {
  if (a?.digest !== b.digest || (a.direct && a.recipient !== b.recipient)) return false;
  return a.run === b.run && a.kind === b.kind && a.sender === b.sender && a.slot === b.slot;
}
