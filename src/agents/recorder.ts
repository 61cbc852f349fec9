import type { RosterJson } from '../protocols/roster.js';
import type { SignedBytes } from '../protocols/scheme.js';
import { RefusedMessageError } from './errors.js';
import { Journal } from './journal.js';
import { readKeyFile, readRosterJson } from './key-files.js';
import { LineFile } from './line-file.js';
import { type Draft, formatRecord, LOG_VERSION, type SignedRecord } from './record.js';
import { type Forwarding, Signer } from './signer.js';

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
}

/** Signs what one agent sends, checks what it receives, and logs both before the agent can act on them. */
export class Recorder {
  readonly agent: string;
  readonly run: string;
  readonly #signer: Signer;
  readonly #journal: Journal;
  readonly #log: LineFile;

  constructor({ agent, keyFile, roster, log, run, journal = `${keyFile}.journal`, signedBytes }: RecorderOptions) {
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
      return this.#received(this.#signer.verify(record));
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

  close(): void {
    this.#log.close();
    this.#journal.close();
  }

  #sent(record: SignedRecord): SignedRecord {
    this.#log.append(formatRecord({ ...record, v: LOG_VERSION, event: 'send' }));
    return record;
  }

  #received(record: SignedRecord): SignedRecord {
    this.#log.append(formatRecord({ ...record, v: LOG_VERSION, event: 'receive', recipient: this.agent }));
    return record;
  }
}
