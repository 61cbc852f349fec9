// byzaudit's own protocol: Ed25519 or a MAC over a statement of the key and the payload's digest.
import { NEEDS_ESCAPE } from '../../io/canonical.js';
import { toBytes } from '../../system/bytes.js';
import type { Message } from '../message.js';
import type { Protocol, SignedBytes } from '../protocol.js';

/** The fields that our own statement covers. */
export type Statement = Pick<Message, 'run' | 'kind' | 'sender' | 'slot' | 'recipient' | 'direct' | 'digest'>;

export function statementBytes({ run, kind, sender, slot, recipient, direct, digest }: Statement): Uint8Array {
  // For well-formed strings, JSON.stringify writes the RFC 8785 form. Most need no escape, and testing that is quicker.
  const text =
    direct || NEEDS_ESCAPE.test(run + kind + sender + slot)
      ? JSON.stringify(['byzaudit/1', run, kind, sender, slot, direct ? recipient : null, digest])
      : `["byzaudit/1","${run}","${kind}","${sender}","${slot}",null,"${digest}"]`;
  return toBytes(text, 'utf8');
}

export const nativeProtocol: Protocol = { name: 'byzaudit/1', signedBytes: statementBytes };

/** Our own protocol, or that of a caller who says only what is signed. */
export function protocolFor(signedBytes: SignedBytes | undefined): Protocol {
  return signedBytes ? { name: 'custom', signedBytes } : nativeProtocol;
}
