import { InputError } from '../errors.js';
import { digestOf } from '../io/canonical.js';
import { createLayout, type Layout } from '../io/layout.js';
import { authenticate } from '../protocols/authenticate.js';
import type { Message } from '../protocols/message.js';
import { protocolFor } from '../protocols/native/protocol.js';
import { RECEIPT_KIND, receiptFor } from '../protocols/native/receipt.js';
import { type RosterJson, readRoster } from '../protocols/native/roster.js';
import type { Protocol, SignedBytes } from '../protocols/protocol.js';
import type { Roster } from '../protocols/roster.js';
import { isLocalKind } from './context.js';
import { type Forwarding, relayKindOf, verifyingKeyOf, vouchedPayload } from './forwarding.js';
import { type PrivateKey, type SigningKey, signingKeyOf } from './keys.js';
import { type Draft, quoted, readRecord, recordOf, type SignedRecord, signMessage } from './record.js';

/** Signing would have given one slot a second payload, which anyone could use to convict the signer. */
export class DoubleSignError extends InputError {
  override name = 'DoubleSignError';
}

/** A message from someone else that must not be acted on. */
export class RefusedMessageError extends InputError {
  override name = 'RefusedMessageError';

  constructor(
    readonly code: 'malformed' | 'other-run' | 'other-sender' | 'other-recipient' | 'bad-signature',
    message: string,
    /** For a bad signature, the record, which is worth logging. */
    readonly forgery?: SignedRecord,
  ) {
    super(message);
  }
}

/** Stores `digest` under `slot` unless one is there already, and returns the one that is stored. */
export type SlotMemory = (slot: string, digest: string) => string;

export interface SignerOptions {
  agent: string;
  key: PrivateKey;
  roster: RosterJson;
  /** The name of this execution, which all its agents share. Default: a fresh random one. */
  run?: string;
  signedBytes?: SignedBytes;
  /** Where signed slots are remembered. Default: in this object, so give a restarted agent a fresh run. */
  memory?: SlotMemory;
}

/** Signs one agent's messages in one run, never two payloads for one slot, and checks the messages of others. */
export class Signer {
  readonly agent: string;
  readonly run: string;
  readonly #roster: Roster;
  readonly #layout: Layout;
  readonly #key: SigningKey;
  readonly #protocol: Protocol;
  readonly #memory: SlotMemory;

  constructor({ agent, key, roster, run = crypto.randomUUID(), signedBytes, memory }: SignerOptions) {
    this.agent = String(agent);
    this.run = String(run);
    this.#roster = readRoster(roster);
    this.#layout = createLayout(this.#roster);
    this.#key = signingKeyOf(this.agent, key, this.#roster);
    this.#protocol = protocolFor(signedBytes);
    this.#memory = memory ?? volatileMemory();
  }

  /** Throws DoubleSignError for a slot that was signed with another payload. The same payload may be signed again. */
  sign(draft: Draft): SignedRecord {
    refuseReservedKind(String(draft.kind ?? ''), this.#roster.relayKinds);
    return this.#sign(draft);
  }

  /** A copy of a record, given as an object or as JSON text, if this agent may act on it. Else RefusedMessageError. */
  verify(record: unknown): SignedRecord {
    return recordOf(this.#accept(record), this.#protocol);
  }

  /** Wraps another agent's record, and vouches for its signature. Refuses what `verify` refuses. */
  forward(record: unknown, forwarding: Forwarding = {}): SignedRecord {
    const kind = relayKindOf(forwarding, this.#roster.relayKinds);
    const message = this.#admit(record);
    const key = verifyingKeyOf(message, this.#roster, this.#protocol);
    if (!key) {
      this.#refuseForgery(message);
      throw new InputError('only a message with an Ed25519 signature can be forwarded, got a MAC');
    }
    const payload = vouchedPayload(recordOf(message, this.#protocol), message.direct, key, this.#protocol);
    // With any shorter slot, a sender could sign one statement twice and make an honest relay conflict with itself.
    return this.#sign({ kind, slot: digestOf(payload), recipient: forwarding.recipient, payload });
  }

  /** A signed admission that the record arrived, addressed to its sender. Refuses what `verify` refuses. */
  receipt(record: unknown): SignedRecord {
    const message = this.#accept(record);
    return this.#sign({ ...receiptFor(message), recipient: message.sender });
  }

  /** @internal Signs a timer or an effect. Its slot determines its payload, so there is nothing to remember. */
  signLocal(draft: Draft): SignedRecord {
    return signMessage(this.#messageOf({ ...draft, recipient: this.agent }), this.#key, this.#protocol);
  }

  /** @internal The name under which the memory holds a draft's slot. */
  slotName(draft: Omit<Draft, 'payload'>): string {
    return slotNameOf(this.#messageOf({ ...draft, payload: true }));
  }

  #messageOf(draft: Draft): Message {
    return readRecord({ ...draft, run: this.run, sender: this.agent }, this.#layout);
  }

  #sign(draft: Draft): SignedRecord {
    const message = this.#messageOf(draft);
    if (this.#memory(slotNameOf(message), message.digest) !== message.digest) {
      throw new DoubleSignError(
        `agent ${quoted(this.agent)} has signed another payload for kind ${quoted(message.kind)}, slot ` +
          `${quoted(message.slot)} of run ${quoted(this.run)}. Use a new slot, a new run for a new execution, ` +
          'or list the kind under "directKinds" if it may differ by recipient',
      );
    }
    return signMessage(message, this.#key, this.#protocol);
  }

  #accept(record: unknown): Message {
    const message = this.#admit(record);
    this.#refuseForgery(message);
    return message;
  }

  /** Checks everything but the signature. */
  #admit(record: unknown): Message {
    const message = this.#read(record);
    const from = `the message from ${quoted(message.sender)}`;
    if (isLocalKind(message.kind)) throw new RefusedMessageError('malformed', `${from} is its own timer or effect`);
    // Runs never conflict, so a sender who could choose the run could tell each recipient something else.
    if (message.run !== this.run) {
      const cause = `expected run ${quoted(this.run)} in ${from}, got ${quoted(message.run)}`;
      throw new RefusedMessageError('other-run', `${cause}. All agents of one execution need the same "run"`);
    }
    if (message.direct && message.recipient !== this.agent) {
      throw new RefusedMessageError('other-recipient', `${from} is for ${quoted(message.recipient)}`);
    }
    return message;
  }

  #refuseForgery(message: Message): void {
    if (authenticate(message, this.#roster, this.#protocol).evidence) return;
    const cause = `the message from ${quoted(message.sender)} has no valid signature of an agent in the roster`;
    throw new RefusedMessageError('bad-signature', cause, recordOf(message, this.#protocol));
  }

  #read(record: unknown): Message {
    try {
      return readRecord(record, this.#layout);
    } catch (error) {
      throw error instanceof InputError ? new RefusedMessageError('malformed', error.message) : error;
    }
  }
}

/** What may be signed only once, as text. Journals on disk hold its hash, so it must never change. */
function slotNameOf({ run, kind, sender, slot, recipient, direct }: Message): string {
  return JSON.stringify([run, kind, sender, slot, direct ? recipient : null]);
}

/** Signing such a kind by hand would vouch for a message that nobody checked. */
export function refuseReservedKind(kind: string, relayKinds: string[]): void {
  if (kind === RECEIPT_KIND) throw new InputError(`kind ${quoted(kind)} is reserved for receipts`);
  if (isLocalKind(kind)) throw new InputError(`kind ${quoted(kind)} is reserved for timers and effects`);
  if (relayKinds.includes(kind)) throw new InputError(`kind ${quoted(kind)} is a relay kind, so use "forward"`);
}

function volatileMemory(): SlotMemory {
  const digests = new Map<string, string>();
  return (slot, digest) => {
    const stored = digests.get(slot) ?? digest;
    digests.set(slot, stored);
    return stored;
  };
}
