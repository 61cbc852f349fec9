// Evidence that a third party can check with the roster alone. None of the scanning machinery is involved.

import { digestOf } from '../io/canonical.js';
import type { JsonObject } from '../io/json.js';
import { checkClaim, claimOf } from '../protocols/authenticate.js';
import { createLayout, type LayoutOptions } from '../protocols/layout.js';
import { keyOf, keyText, type Message, type MessageKey, readMessage } from '../protocols/message.js';
import type { Roster } from '../protocols/roster.js';
import { nativeScheme, type SigningScheme } from '../protocols/scheme.js';
import { toText } from '../system/bytes.js';
import { forgedSender } from './forging.js';

export interface Proof {
  /** The same whichever message came first, and however either was spelled. */
  id: string;
  type: 'equivocation' | 'forged-forwarding';
  scheme: string;
  /** Whether the recipient is part of the key. */
  direct: boolean;
  /** Two records for an equivocation, and the relay's one for a forged forwarding. */
  messages: JsonObject[];
}

export type Reading = Pick<LayoutOptions, 'map' | 'directKinds'>;

export type ProofCheck = { holds: true; key: MessageKey } | { holds: false; reason: string };

function idOf(type: Proof['type'], scheme: string, messages: Message[]): string {
  return digestOf([type, scheme, keyText(keyOf(messages[0])), ...messages.map(({ digest }) => digest).sort()]);
}

/** The proof of an offence, from messages whose signatures have been checked. */
export function createProof(type: Proof['type'], messages: Message[], scheme: SigningScheme): Proof {
  const records = messages.map((message): JsonObject => {
    // Another scheme may sign fields that we know nothing about, so its records stay whole.
    if (scheme !== nativeScheme) return message.record;
    const signature = toText(claimOf(message, scheme)?.signature ?? new Uint8Array(), 'base64');
    return { ...keyOf(message), payload: message.payload, signature };
  });
  return {
    id: idOf(type, scheme.name, messages),
    type,
    scheme: scheme.name,
    direct: messages[0].direct,
    messages: records,
  };
}

/** `reading` is the checker's own word on how records are read. Whoever made the proof has no say in that. */
export function checkProof(proof: Proof, roster: Roster, scheme: SigningScheme, reading: Reading = {}): ProofCheck {
  const fails = (reason: string): ProofCheck => ({ holds: false, reason });
  const directKinds = [...roster.directKinds, ...(reading.directKinds ?? [])];
  const layout = createLayout({ map: scheme === nativeScheme ? {} : reading.map, directKinds });
  let messages: Message[];
  try {
    messages = proof.messages.map((record) => readMessage(record, layout));
  } catch (error) {
    return fails(`a message is malformed: ${(error as Error).message}`);
  }
  if (messages.length !== (proof.type === 'equivocation' ? 2 : 1)) return fails('it has the wrong number of messages');
  for (const message of messages) message.direct ||= proof.direct && message.recipient !== undefined;

  const [first, second] = messages;
  const keys = roster.agents.get(first.sender);
  const claims = messages.map((message) => claimOf(message, scheme));
  if (!keys) return fails('the sender is not in the roster');
  if (claims.some((claim) => checkClaim(claim, keys, scheme) !== 'proven')) return fails('a signature does not verify');
  if (proof.type === 'equivocation') {
    if (keyText(keyOf(first)) !== keyText(keyOf(second))) return fails('the messages have different keys');
    const [a, b] = claims.map((claim) => claim && toText(claim.signedBytes, 'base64'));
    if (first.digest === second.digest || a === b) return fails('the messages say the same');
  } else if (forgedSender(first, roster, scheme) === undefined) {
    return fails('the forwarded message is not shown to be forged');
  }
  if (proof.id !== idOf(proof.type, scheme.name, messages)) return fails('its id does not match its messages');
  return { holds: true, key: keyOf(first) };
}
