import type { Json } from '../../io/json.js';
import type { RosterJson } from '../../protocols/native/roster.js';
import type { SignedBytes } from '../../protocols/protocol.js';
import type { Context } from '../context.js';
import type { Forwarding } from '../forwarding.js';
import type { PrivateKey } from '../keys.js';
import type { Draft, TraceRecord } from '../record.js';

/** A message as an agent sees it. Under a relay kind, `payload` holds the forwarded message's fields. */
export interface Mail {
  kind: string;
  sender: string;
  slot: string;
  payload: Json;
  /** True where the forwarded message's signature is bad. */
  forged: boolean;
  /** The name of a timer that has fired. Such mail has no other field. */
  timer?: string;
}

export type Outgoing =
  | Draft
  | (Forwarding & { forward: Mail })
  | { receipt: Mail }
  /** A fault, for tests: forwards a message that its named sender never signed. */
  | (Forwarding & { forge: Draft & { sender: string } });

export type Sends = Outgoing | Outgoing[] | null | undefined;

/** Takes one message or timer, and returns what to send. */
export type Step = (mail: Mail, context: Context) => Sends | Promise<Sends>;

export interface Agent {
  /** What the agent sends before any mail arrives. */
  start?(context: Context): Sends | Promise<Sends>;
  step?: Step;
  /** Called when the run ends, however it ends, and possibly twice. */
  [Symbol.asyncDispose]?(): Promise<void>;
}

/** By name. An agent that only answers may be a bare step function. A list makes twins, which share one key. */
export type Agents = Record<string, Agent | Step | (Agent | Step)[]>;

export interface RunOptions {
  /** Decides the order of delivery, and the agents' random draws. */
  seed?: number;
  roster?: RosterJson;
  /** A key for each agent that runs. Without keys the trace is unsigned. */
  keys?: Record<string, PrivateKey>;
  signedBytes?: SignedBytes;
  /** No timer fires after this virtual time. Default: no end, or in a replay the recording's. */
  untilMs?: number;
  /** The share of timers that race with the mail in flight. The others wait for it. Default: 0.25. */
  racingTimers?: number;
  /** How long an async step may take. Default: 30,000, or 600,000 for a step that performs an effect. */
  stepTimeoutMs?: number;
  /** Stops agents that never fall silent. Default: 1,000,000, or ten times the recording if that is more. */
  maxEvents?: number;
}

/**
 * `recorded` repeats each agent's deliveries as they were. `causal` shuffles those between two sends of an agent,
 * which keeps the recording's happens-before relation. `any` only keeps each receive after its own send.
 */
export type Order = 'recorded' | 'causal' | 'any';

export interface ReplayOptions extends RunOptions {
  /** Default: `causal` with a seed, otherwise `recorded`. */
  order?: Order;
  /** The run to replay, where the recording holds several. */
  run?: string;
  /** What to do about an effect that the recording cannot answer. Default: `stop`. */
  newEffects?: 'stop' | 'perform';
}

/** An event of the recording, at the agent where it happened. */
export interface RecordedEvent {
  agent: string;
  event: 'send' | 'receive';
  kind: string;
  sender: string;
  slot: string;
  /** Its position in the recording, from 1. */
  line: number;
}

export interface Trace {
  run: string;
  records: TraceRecord[];
}

/** The first send on which a replay and its recording differ. A payload is absent where that trace has no such send. */
export interface ChangedSend {
  kind: string;
  sender: string;
  slot: string;
  recipient?: string;
  recorded?: Json;
  replayed?: Json;
}

export interface Replay extends Trace {
  /** Absent if the agents sent just what they did in the recording. */
  change?: ChangedSend;
  /** Recorded events that did not happen this time. */
  missed: RecordedEvent[];
  /** Entries of the recording that could not be used, such as a torn line or a forgery. */
  ignored: { line: number; cause: string }[];
  /** Effects that the recording could not answer, and that this replay performed. */
  newEffects: { agent: string; name: string }[];
  /** False if an agent got a message only after a send that it had preceded in the recording. */
  respectsRecordedOrder: boolean;
}

/** The agents could not be run to the end. */
export class ScheduleError extends Error {
  override name = 'ScheduleError';
  #trace: Trace = { run: '', records: [] };

  constructor(
    readonly code: 'deadlock' | 'step-timeout' | 'step-failed' | 'too-many-events' | 'new-effect',
    message: string,
    /** For a deadlock, what the agents are waiting for. */
    readonly waiting: RecordedEvent[] = [],
    options?: ErrorOptions,
  ) {
    super(message, options);
  }

  /** What happened up to that point. It is no plain field, or an uncaught error would print all of it. */
  get trace(): Trace {
    return this.#trace;
  }

  set trace(trace: Trace) {
    this.#trace = trace;
  }
}
