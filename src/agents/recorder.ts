import { randomBytes } from 'node:crypto';
import { InputError } from '../errors.js';
import { protocolFor } from '../protocols/native/protocol.js';
import type { RosterJson } from '../protocols/native/roster.js';
import type { Protocol, SignedBytes } from '../protocols/protocol.js';
import {
  attempt,
  CallCounter,
  type Context,
  checkedName,
  drawsFrom,
  effectDraft,
  MAX_REAL_DELAY_MS,
  resultOf,
  SEED_EFFECT,
} from './context.js';
import type { Forwarding } from './forwarding.js';
import { readKeyFile, readRosterJson } from './key-files.js';
import {
  type Draft,
  formatRecord,
  LOG_VERSION,
  parseExactly,
  receiveFault,
  type SignedRecord,
  type TraceRecord,
} from './record.js';
import { Journal, LineFile } from './recorder-files.js';
import { RefusedMessageError, Signer } from './signer.js';

export interface RecorderOptions {
  agent: string;
  /** The path of the agent's private key. */
  keyFile: string;
  /** A roster, or the path of one. */
  roster: RosterJson | string;
  /** The path of the log, which is appended to. Several agents may share one. */
  log: string;
  /** The name of this execution, which all its agents share. Default: a fresh random one. */
  run?: string;
  /** The folder that remembers what this key has signed, across restarts. Default: `keyFile` + ".journal". */
  journal?: string;
  signedBytes?: SignedBytes;
  /** Takes each timer that fires, after it has been logged. */
  onTimer?(mail: { timer: string }): void;
}

/**
 * Signs what one agent sends, checks what it receives, and logs both before the agent can act on them. It is also the
 * agent's context, with timers on the real clock.
 */
export class Recorder implements Context {
  readonly agent: string;
  readonly run: string;
  readonly #signer: Signer;
  readonly #protocol: Protocol;
  readonly #journal: Journal;
  readonly #log: LineFile;
  /** Where the log has this agent's first send for each slot. It is read only when asked, and each line once. */
  readonly #sends = new Map<string, { position: number; length: number }>();
  readonly #counter = new CallCounter();
  readonly #timers = new Map<string, NodeJS.Timeout>();
  readonly #onTimer: RecorderOptions['onTimer'];
  readonly #openedMs = performance.now();
  #draw: (() => number) | undefined;

  constructor(options: RecorderOptions) {
    const { agent, keyFile, roster, log, run, journal = `${keyFile}.journal`, signedBytes } = options;
    this.#onTimer = options.onTimer;
    this.#protocol = protocolFor(signedBytes);
    this.#signer = new Signer({
      agent,
      run,
      signedBytes,
      key: readKeyFile(keyFile, agent),
      roster: typeof roster === 'string' ? readRosterJson(roster) : roster,
      memory: (slot, digest) => this.#journal.remember(slot, digest),
    });
    this.agent = this.#signer.agent;
    this.run = this.#signer.run;
    // The journal goes with the key, since logs are rotated and deleted while their signatures live on elsewhere.
    this.#journal = new Journal(journal, this.agent, this.run);
    this.#log = new LineFile(log);
  }

  /** The record to transmit. Throws DoubleSignError for a slot that was signed with another payload. */
  send(draft: Draft): SignedRecord {
    return this.#sent(this.#signer.sign(draft));
  }

  /** The checked copy of a record that has arrived. Throws RefusedMessageError, after logging it if it is forged. */
  receive(record: unknown): SignedRecord {
    try {
      const checked = this.#signer.verify(record);
      // The agent must not act on what the audit could not hold against its sender.
      const fault = receiveFault(checked, this.#receiveLine(checked), this.#protocol);
      if (fault) throw new RefusedMessageError('other-recipient', fault);
      return this.#received(checked);
    } catch (error) {
      if (error instanceof RefusedMessageError && error.forgery) this.#received(error.forgery);
      throw error;
    }
  }

  /** The record to transmit in order to pass another agent's message on. */
  forward(record: unknown, forwarding?: Forwarding): SignedRecord {
    return this.#sent(this.#signer.forward(record, forwarding));
  }

  /** The receipt to transmit to a message's sender. */
  receipt(record: unknown): SignedRecord {
    return this.#sent(this.#signer.receipt(record));
  }

  /** The record that this agent sent for a slot of this run, if the log still has it. */
  sentFor(slot: Omit<Draft, 'payload'>): SignedRecord | undefined {
    for (const { bytes, position } of this.#log.newLines()) {
      const record = this.#ownSend(bytes);
      const name = record && this.#signer.slotName(record);
      if (name && !this.#sends.has(name)) this.#sends.set(name, { position, length: bytes.length });
    }
    const place = this.#sends.get(this.#signer.slotName(slot));
    return place && this.#ownSend(this.#log.read(place.position, place.length));
  }

  setTimer(name: string, ms: number): void {
    const [timer, onTimer] = [checkedName(name), this.#onTimer];
    if (!onTimer) throw new InputError('a recorder needs the option "onTimer" before it can set a timer');
    if (ms > MAX_REAL_DELAY_MS) throw new InputError(`a timer may last ${MAX_REAL_DELAY_MS} ms at most, got ${ms}`);
    const record = this.#signer.signLocal(this.#counter.timer(timer, ms));
    this.#sent(record, { untilMs: Math.ceil(performance.now() - this.#openedMs + ms) });
    this.clearTimer(timer);
    const fire = (): void => {
      this.#timers.delete(timer);
      this.#received(record);
      onTimer({ timer });
    };
    this.#timers.set(timer, setTimeout(fire, ms));
  }

  clearTimer(name: string): void {
    clearTimeout(this.#timers.get(checkedName(name)));
    this.#timers.delete(checkedName(name));
  }

  async effect<Input, Result>(
    name: string,
    input: Input,
    perform: (input: Input) => Result | Promise<Result>,
  ): Promise<Result> {
    const call = this.#counter.effect(checkedName(name), input);
    const { outcome, cause } = await attempt(() => perform(input));
    this.#sent(this.#signer.signLocal(effectDraft(call, outcome)));
    return resultOf(outcome, cause) as Result;
  }

  random(): number {
    if (!this.#draw) {
      const seed = randomBytes(32).toString('hex');
      this.#sent(this.#signer.signLocal(effectDraft(this.#counter.effect(SEED_EFFECT, null), { result: seed })));
      this.#draw = drawsFrom(seed);
    }
    return this.#draw();
  }

  close(): void {
    for (const timer of this.#timers.keys()) this.clearTimer(timer);
    this.#log.close();
    this.#journal.close();
  }

  #ownSend(line: Buffer): SignedRecord | undefined {
    const start = `{"v":${LOG_VERSION},"event":"send","run":${JSON.stringify(this.run)},`;
    if (line.toString('utf8', 0, Buffer.byteLength(start)) !== start) return undefined;
    try {
      const { v: _, event: __, ...record } = parseExactly(line.toString()) as TraceRecord;
      return record.sender === this.agent ? (record as SignedRecord) : undefined;
    } catch (error) {
      // A crash may have torn the line.
      if (error instanceof InputError) return undefined;
      throw error;
    }
  }

  #sent(record: SignedRecord, notes?: object): SignedRecord {
    this.#log.append(formatRecord({ ...record, ...notes, v: LOG_VERSION, event: 'send' }));
    return record;
  }

  #received(record: SignedRecord): SignedRecord {
    this.#log.append(formatRecord(this.#receiveLine(record)));
    return record;
  }

  #receiveLine(record: SignedRecord): TraceRecord {
    return { ...record, v: LOG_VERSION, event: 'receive', recipient: this.agent };
  }
}
