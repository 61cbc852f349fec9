import { decodeBytes } from './encoding.js';
import type { Message } from './message.js';
import { equalSecrets, hmacSha256 } from './primitives.js';
import type { AgentKeys } from './roster.js';
import type { SigningScheme } from './scheme.js';

export const SIGNATURE_BYTES = 64;
const MAC_BYTES = 32;

/** `proven` convinces anyone; `attested` only those who trust whoever else holds the secret or wrote the log. */
export type Evidence = 'proven' | 'attested';

/** A signature or MAC, and the bytes that it should cover. */
export interface Claim {
  signature: Uint8Array;
  signedBytes: Uint8Array;
}

/** What there is to check, or undefined for a message that no key could make valid. */
export function claimOf(message: Message, scheme: SigningScheme): Claim | undefined {
  const text = message.signature ?? '';
  const signature = decodeBytes(text, SIGNATURE_BYTES) ?? decodeBytes(text, MAC_BYTES);
  try {
    return signature && { signature, signedBytes: scheme.signedBytes(message) };
  } catch {
    // Suspects write the records, so one that the scheme cannot encode must not stop the audit.
    return undefined;
  }
}

/** The evidence that a claim gives under its sender's keys, or undefined if it is a bad signature. */
export function checkClaim(
  claim: Claim | undefined,
  keys: AgentKeys | undefined,
  scheme: SigningScheme,
): Evidence | undefined {
  if (!claim || !keys) return undefined;
  const { signature, signedBytes } = claim;
  if (signature.length === SIGNATURE_BYTES) {
    return keys.ed25519.some((key) => scheme.verify(signature, signedBytes, key)) ? 'proven' : undefined;
  }
  return keys.hmacSha256 && equalSecrets(signature, hmacSha256(keys.hmacSha256, signedBytes)) ? 'attested' : undefined;
}
