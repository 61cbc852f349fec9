import { InputError } from '../../errors.js';
import { digestOf } from '../../io/canonical.js';
import { isJsonObject, type Json } from '../../io/json.js';
import type { Layout } from '../../protocols/layout.js';
import type { Message } from '../../protocols/message.js';
import { receiptFor } from '../../protocols/receipt.js';
import { type Draft, readRecord } from '../record.js';
import { type Forwarding, refuseReservedKind, refuseUnlessRelayKind } from '../signer.js';
import type { Mail, Outgoing } from './types.js';

/** A message without run or signature, which it gets only when the whole trace is known. */
export interface Letter {
  message: Message;
  /** What a relay's letter forwards. */
  inner?: Letter;
  /** The letter's signature is not its sender's. */
  forged?: boolean;
  /** For a letter out of the recording, its signed form there. */
  original?: Message;
}

export interface TraceEvent {
  event: 'send' | 'receive';
  letter: Letter;
  recipient: string | undefined;
}

/** The payload of a relay's letter: the same in every run that forwards the same thing. */
export function unsignedForm({ message }: Letter): Json {
  const { kind, sender, slot, recipient, direct, payload } = message;
  return { kind, sender, slot, ...(direct && { recipient }), payload };
}

export function relayId({ kind, sender, digest }: Pick<Message, 'kind' | 'sender' | 'digest'>): string {
  return JSON.stringify([kind, sender, digest]);
}

/** Turns letters into an agent's mail, and what the agent returns into letters. */
export class Desk {
  readonly #delivered = new WeakMap<object, Letter>();

  constructor(
    readonly layout: Layout,
    /** The slots of the recording's forwardings by `relayId`, which a replay reuses so that the two can be matched. */
    readonly relaySlots: Map<string, string>,
  ) {}

  open(letter: Letter): Mail {
    const { kind, sender, slot, payload } = letter.message;
    const copy = typeof payload === 'object' ? structuredClone(payload) : payload;
    const mail = { kind, sender, slot, payload: copy, forged: letter.inner?.forged === true };
    this.#delivered.set(mail, letter);
    return mail;
  }

  write(sender: string, outgoing: Outgoing): Letter {
    if (!isJsonObject(outgoing as unknown)) {
      throw new InputError(`expected a message such as { slot, payload }, got ${typeof outgoing}`);
    }
    if ('forward' in outgoing) return this.#relay(sender, outgoing, this.#letterOf(outgoing.forward));
    if ('forge' in outgoing) {
      return this.#relay(sender, outgoing, {
        message: this.#read(outgoing.forge.sender, outgoing.forge),
        forged: true,
      });
    }
    if ('receipt' in outgoing) {
      const { message, inner } = this.#letterOf(outgoing.receipt);
      if (inner) throw new InputError('the scheduler cannot give a receipt for a message of a relay kind');
      return { message: this.#read(sender, { ...receiptFor(message), recipient: message.sender }) };
    }
    refuseReservedKind(String(outgoing.kind ?? ''), this.layout.relayKinds);
    return { message: this.#read(sender, outgoing) };
  }

  #relay(sender: string, { kind = this.layout.relayKinds[0], recipient }: Forwarding, inner: Letter): Letter {
    refuseUnlessRelayKind(kind, this.layout.relayKinds);
    const payload = unsignedForm(inner);
    const digest = digestOf(payload);
    const slot = this.relaySlots.get(relayId({ kind, sender, digest })) ?? digest;
    return { message: this.#read(sender, { kind, slot, recipient, payload }), inner };
  }

  #letterOf(mail: Mail): Letter {
    const letter = this.#delivered.get(mail);
    if (!letter) throw new InputError('expected the very object that a step was given, got a copy or something else');
    return letter;
  }

  #read(sender: string, draft: Draft): Message {
    return readRecord({ ...draft, run: '', sender, signature: undefined }, this.layout);
  }
}
