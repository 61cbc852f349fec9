// What every offence has in common. The audit and the check of a proof both end in `offendersOf`.
import { sameBytes } from '../system/bytes.js';
import { signedBytesOf } from './authenticate.js';
import { keyOf, keyText, type Message, type MessageKey } from './message.js';
import type { Protocol, Rule } from './protocol.js';

/** Two payloads under one key. Its candidates come from the grouping kernel. */
export const equivocation: Rule = {
  name: 'equivocation',
  holds: (a, b) => a.digest !== b.digest && keyText(keyOf(a)) === keyText(keyOf(b)),
};

export function rulesOf({ rules = [], index }: Protocol): Rule[] {
  return index ? rules : [equivocation, ...rules];
}

export function namedKey(key: MessageKey, rule: Rule | undefined): MessageKey {
  return rule?.slotName === undefined ? key : { ...key, slotName: String(rule.slotName) };
}

export function signersOf({ sender, signers }: Message): readonly string[] {
  return signers ?? [sender];
}

/** The agents who broke the rule, if the two messages are authentic. */
export function offendersOf(rule: Rule, a: Message, b: Message): string[] {
  if (a.run !== b.run || !rule.holds(a, b)) return [];
  const others = new Set(signersOf(b));
  return [...new Set(signersOf(a))].filter((signer) => others.has(signer));
}

/** Then one signature covers both, and anyone could have made the second from the first. */
export function areSignedAlike(protocol: Protocol, a: Message, b: Message): boolean {
  return sameBytes(signedBytesOf(a, protocol), signedBytesOf(b, protocol));
}
