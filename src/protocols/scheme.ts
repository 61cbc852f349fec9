import { toBytes } from '../system/bytes.js';
import type { Message } from './message.js';
import { verifyEd25519 } from './primitives.js';

/** The bytes that a message's signature covers. They must bind every field of the key, and the payload. */
export type SignedBytes = (message: Message) => Uint8Array;

/** What a protocol signs, and which Ed25519 signatures it accepts. */
export interface SigningScheme {
  /** Written into proofs. */
  name: string;
  /** Throws for a message that the protocol cannot have signed. */
  signedBytes: SignedBytes;
  verify(signature: Uint8Array, signedBytes: Uint8Array, publicKey: Uint8Array): boolean;
}

/** The fields that our own statement covers. */
export type Statement = Pick<Message, 'run' | 'kind' | 'sender' | 'slot' | 'recipient' | 'direct' | 'digest'>;

export function statementBytes({ run, kind, sender, slot, recipient, direct, digest }: Statement): Uint8Array {
  // For an array of well-formed strings, JSON.stringify writes the RFC 8785 form.
  return toBytes(JSON.stringify(['byzaudit/1', run, kind, sender, slot, direct ? recipient : null, digest]), 'utf8');
}

export const nativeScheme: SigningScheme = { name: 'byzaudit/1', signedBytes: statementBytes, verify: verifyEd25519 };

/** Our own scheme, or the scheme of a caller who says what is signed. */
export function schemeFor(signedBytes: SignedBytes | undefined): SigningScheme {
  return signedBytes ? { name: 'custom', signedBytes, verify: verifyEd25519 } : nativeScheme;
}
