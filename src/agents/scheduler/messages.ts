import { InputError } from '../../errors.js';
import { digestOf } from '../../io/canonical.js';
import { isJsonObject, type Json } from '../../io/json.js';
import type { Layout } from '../../io/layout.js';
import type { Message } from '../../protocols/message.js';
import { receiptFor } from '../../protocols/native/receipt.js';
import { type Forwarding, relayKindOf } from '../forwarding.js';
import { copyJson, type Draft, readRecord } from '../record.js';
import { refuseReservedKind } from '../signer.js';
import type { Mail, Outgoing, Sends } from './types.js';

/** A message while agents run. It gets its run and its signature only when the whole trace is known. */
export interface RunMessage extends Message {
  /** See `messageId`. */
  id: string;
  /** What a relay forwards in it. */
  inner?: RunMessage;
  /** The signature is not its sender's. */
  forged?: boolean;
  /** For a message out of the recording, its signed form there. Only that of a forwarding is another object. */
  original?: Message;
  /** For the timer of an agent that runs. */
  timer?: Timer;
}

export interface Timer {
  ms: number;
  /** False once it has fired, or has been cleared or replaced. */
  isSet: boolean;
  /** Runs the agent's step, and returns what that sends. */
  fire(): RunMessage[] | Promise<RunMessage[]>;
}

export interface RunEvent {
  event: 'send' | 'receive';
  message: RunMessage;
  recipient: string | undefined;
}

/** Names a message across traces. */
export function messageId({ kind, sender, slot }: Pick<Message, 'kind' | 'sender' | 'slot'>): string {
  return JSON.stringify([kind, sender, slot]);
}

export function agentOf({ event, message, recipient }: RunEvent): string {
  return event === 'send' ? message.sender : (recipient as string);
}

/** Names a message to one recipient, or to everyone. Only an equivocation puts two payloads under one name. */
export function routeOf({ id }: RunMessage, recipient: string | undefined): string {
  return recipient === undefined ? id : id + recipient;
}

/** The payload of a relay's message: the same in every run that forwards the same thing. */
export function forwardedForm({ kind, sender, slot, recipient, direct, payload }: Message): Json {
  return { kind, sender, slot, ...(direct && { recipient }), payload };
}

export function relayId({ kind, sender, digest }: Pick<Message, 'kind' | 'sender' | 'digest'>): string {
  return JSON.stringify([kind, sender, digest]);
}

/** Turns messages into an agent's mail, and what the agent returns into messages. */
export class MailConverter {
  readonly #delivered = new WeakMap<object, RunMessage>();

  constructor(
    readonly layout: Layout,
    /** The slots of the recording's forwardings by `relayId`, which a replay reuses so that the two can be matched. */
    readonly relaySlots: Map<string, string>,
  ) {}

  toMail(message: RunMessage): Mail {
    const { kind, sender, slot, payload } = message;
    const copy = typeof payload === 'object' ? copyJson(payload) : payload;
    const mail = { kind, sender, slot, payload: copy, forged: message.inner?.forged === true };
    this.#delivered.set(mail, message);
    return mail;
  }

  fromSends(sender: string, sends: Sends): RunMessage[] {
    return (Array.isArray(sends) ? sends : sends == null ? [] : [sends]).map((send) => this.#fromSend(sender, send));
  }

  fromDraft(sender: string, draft: Draft): RunMessage {
    const read = readRecord({ ...draft, run: '', sender, signature: undefined }, this.layout);
    return Object.assign(read, { id: messageId(read) });
  }

  #fromSend(sender: string, outgoing: Outgoing): RunMessage {
    if (!isJsonObject(outgoing as unknown)) {
      throw new InputError(`expected a message such as { slot, payload }, got ${typeof outgoing}`);
    }
    if ('forward' in outgoing) return this.#relay(sender, outgoing, this.#messageOf(outgoing.forward));
    if ('forge' in outgoing) {
      return this.#relay(sender, outgoing, { ...this.fromDraft(outgoing.forge.sender, outgoing.forge), forged: true });
    }
    if ('receipt' in outgoing) {
      const message = this.#messageOf(outgoing.receipt);
      if (message.inner) throw new InputError('the scheduler cannot give a receipt for a message of a relay kind');
      return this.fromDraft(sender, { ...receiptFor(message), recipient: message.sender });
    }
    refuseReservedKind(String(outgoing.kind ?? ''), this.layout.relayKinds);
    return this.fromDraft(sender, outgoing);
  }

  #relay(sender: string, forwarding: Forwarding, inner: RunMessage): RunMessage {
    const kind = relayKindOf(forwarding, this.layout.relayKinds);
    const payload = forwardedForm(inner);
    const digest = digestOf(payload);
    const slot = this.relaySlots.get(relayId({ kind, sender, digest })) ?? digest;
    return { ...this.fromDraft(sender, { kind, slot, recipient: forwarding.recipient, payload }), inner };
  }

  #messageOf(mail: Mail): RunMessage {
    const message = this.#delivered.get(mail);
    if (!message) throw new InputError('expected the very message that a step was given, got a copy or a timer');
    return message;
  }
}
