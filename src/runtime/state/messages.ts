// Messages as a state holds them, whatever their log called the fields. A record has lines of JSON: a head, the fields,
// the payload and, for another protocol than our own, the whole record. A head alone says that the message was seen in
// more files.
import type { Context } from '../../audit/job.js';
import { recordFor, signatureOf } from '../../audit/proof.js';
import { digestOf, faithfulJson } from '../../io/canonical.js';
import { type JsonObject, parseJson } from '../../io/json.js';
import { authenticate, type Checked, claimOf, type Evidence } from '../../protocols/authenticate.js';
import { keyOf, keyText, type Message } from '../../protocols/message.js';
import { nativeProtocol } from '../../protocols/native/protocol.js';
import { toText } from '../../system/bytes.js';
import type { StateStore } from './store.js';

const [OPEN_BRACKET, NEWLINE] = [0x5b, 0x0a];
/** Parsed messages are counted at the length of their records, and this much more. */
const MESSAGE_BYTES = 256;
const CACHE_BYTES = 2 ** 25;

/** The places are pairs of an origin and a line. */
export type Head = [identity: string, evidence: Evidence | null, ...places: number[]];

type Text = string | null;
type Fields = [
  run: string,
  kind: string,
  sender: string,
  slot: string,
  recipient: Text,
  direct: 0 | 1,
  signature: Text,
  cell: Text,
  /** Where the protocol has its own way to make it. */
  digest?: string,
];

interface MessageRecord {
  head: Head;
  /** Empty in the record of a further sighting. */
  body: Buffer;
}

/** A stored message, with the evidence that it gives under today's roster and protocol. */
export interface StoredMessage extends Checked {
  address: number;
  head: Head;
  /** Its `keyText`. */
  key: string;
  /** Its `identityOfCopies`, once that has been needed. */
  copies?: string;
}

export class Messages {
  readonly #keyDigests = new Map<string, string>();
  readonly #cache = new Map<number, StoredMessage>();
  #cachedBytes = 0;

  constructor(
    readonly store: StateStore,
    readonly context: Pick<Context, 'job' | 'protocol'>,
  ) {}

  /**
   * Equal for two messages exactly when one check serves both. It covers the sender's keys and the signed bytes, so
   * nothing that was checked under another roster, or another version of a protocol, is taken on trust.
   */
  identityOf(message: Message, key: string = keyText(keyOf(message))): string {
    const { job, protocol } = this.context;
    const content = key + message.digest;
    if (!job.roster || protocol.index) return this.store.digest(`${content} ${message.attested} ${message.cell}`);
    const signature = toText(signatureOf(message), 'base64');
    const signed = protocol === nativeProtocol ? undefined : claimOf(message, protocol)?.signedBytes;
    const keys = this.#keysOf(message.sender);
    return this.store.digest(`${content}${keys}${signature} ${signed ? toText(signed, 'base64') : ''}`);
  }

  bodyOf(message: Message): string {
    const { protocol } = this.context;
    const { run, kind, sender, slot, recipient, direct, signature, payload, cell, digest } = message;
    const fields = [run, kind, sender, slot, recipient, Number(direct), signature, cell];
    const body = `${JSON.stringify(protocol.index ? [...fields, digest] : fields)}\n${faithfulJson(payload)}`;
    return protocol === nativeProtocol ? body : `${body}\n${faithfulJson(recordFor(message, protocol))}`;
  }

  /** Stores a message that no index lists, and returns its address. */
  append(message: Message, evidence: Evidence): number {
    const head: Head = [this.identityOf({ ...message, attested: true }), evidence];
    return this.store.log.append(Buffer.from(`${JSON.stringify(head)}\n${this.bodyOf(message)}`));
  }

  /** The head of a message at one of the addresses that has this identity. */
  headAmong(addresses: number[], identity: string): Head | undefined {
    for (const address of addresses) {
      const record = this.#recordAt(address);
      if (record?.body.length && record.head[0] === identity) return record.head;
    }
    return undefined;
  }

  /** The further sightings of a message. */
  sightingsOf([identity]: Head): Head[] {
    const records = this.store.index.find(this.store.hash(identity)).map((address) => this.#recordAt(address));
    return records.flatMap((record) => (record?.head[0] === identity && record.body.length === 0 ? [record.head] : []));
  }

  /** The messages that are listed under a text, and any that share its hash, oldest first. */
  *listedUnder(text: string): Generator<StoredMessage> {
    for (const address of this.store.index.find(this.store.hash(text))) {
      const stored = this.at(address);
      if (stored) yield stored;
    }
  }

  /** Rules across slots ask for a sender's messages in every batch, so they stay parsed. */
  at(address: number): StoredMessage | undefined {
    const cached = this.#cache.get(address);
    const record = cached ? undefined : this.#recordAt(address);
    if (!record?.body.length) return cached;
    if (this.#cachedBytes > CACHE_BYTES) {
      this.#cache.clear();
      this.#cachedBytes = 0;
    }
    const checked = this.#parse(record);
    const stored = { ...checked, address, head: record.head, key: keyText(keyOf(checked.message)) };
    this.#cache.set(address, stored);
    this.#cachedBytes += record.body.length + MESSAGE_BYTES;
    return stored;
  }

  /** Undefined for a record of another sort, which shares a hash by chance. */
  #recordAt(address: number): MessageRecord | undefined {
    const bytes = this.store.log.read(address);
    if (bytes[0] !== OPEN_BRACKET) return undefined;
    const newline = bytes.indexOf(NEWLINE);
    return { head: JSON.parse(bytes.toString('utf8', 0, newline)), body: bytes.subarray(newline + 1) };
  }

  #parse({ head: [identity, stored], body }: MessageRecord): Checked {
    const { job, protocol } = this.context;
    const [fields, payloadText, recordText = '{}'] = body.toString().split('\n');
    const [run, kind, sender, slot, recipient, direct, signature, cell, digest]: Fields = JSON.parse(fields);
    const [payload, record] = [parseJson(payloadText), parseJson(recordText) as JsonObject];
    const message: Message = {
      run,
      kind,
      sender,
      slot,
      recipient: recipient ?? undefined,
      direct: direct === 1,
      payload,
      digest: digest ?? digestOf(payload),
      cell: cell ?? undefined,
      signature: signature ?? undefined,
      attested: stored ? true : undefined,
      event: undefined,
      replayOf: run,
      record,
    };
    const isStale = job.roster && !protocol.index && this.identityOf(message) !== identity;
    return job.roster && isStale
      ? authenticate(message, job.roster, protocol)
      : { message, evidence: stored ?? undefined };
  }

  #keysOf(sender: string): string {
    const known = this.#keyDigests.get(sender);
    if (known) return known;
    const keys = this.context.job.roster?.agents.get(sender);
    if (!keys) return '';
    const { publicKeys, hmacSha256 = new Uint8Array() } = keys;
    const digest = this.store.digest(String([hmacSha256, ...publicKeys].map((key) => toText(key, 'base64'))));
    this.#keyDigests.set(sender, digest);
    return digest;
  }
}

/** A file in which messages were seen. The rule on separate executions needs it after the file is gone. */
interface Origin {
  name: string;
  /** The first two agents who have an authenticated send in it. Two make it a whole trace. */
  senders: string[];
  /** It is followed, so later audits may add to it. */
  isOpen: boolean;
}

export const isWholeTrace = ({ senders }: Origin): boolean => senders.length > 1;

/**
 * A file that is no whole trace and never will be. A message with a run that was seen in one may be held against any
 * other, so its further sightings need no record.
 */
export const isNeverWhole = (origin: Origin): boolean => !origin.isOpen && !isWholeTrace(origin);

/** It reads each origin once, and so serves one audit. */
export class Origins {
  readonly #read = new Map<number, Origin>();

  constructor(readonly store: StateStore) {}

  get(id: number): Origin {
    const origin = this.#read.get(id) ?? (this.store.draft.getJson<Origin>(`origin/${id}`) as Origin);
    this.#read.set(id, origin);
    return origin;
  }

  set(id: number, origin: Origin): void {
    this.#read.set(id, origin);
    this.store.draft.setJson(`origin/${id}`, origin);
  }

  add(name: string, isOpen: boolean): number {
    const id = this.store.draft.getJson<number>('origins') ?? 0;
    this.store.draft.setJson('origins', id + 1);
    this.set(id, { name, senders: [], isOpen });
    return id;
  }
}
