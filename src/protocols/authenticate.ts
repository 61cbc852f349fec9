import { equalSecrets, hmacSha256, verifyEd25519 } from '../system/crypto.js';
import { secondReading } from './cell-readings.js';
import { decodeSignature } from './encoding.js';
import type { Message } from './message.js';
import { nativeProtocol } from './native/protocol.js';
import type { Protocol } from './protocol.js';
import type { AgentKeys, Roster } from './roster.js';

export const SIGNATURE_BYTES = 64;
const MAC_BYTES = 32;

/** `proven` convinces anyone; `attested` only those who trust whoever else holds the secret or wrote the log. */
export type Evidence = 'proven' | 'attested';

/** Why a signature is bad: it does not verify, there is none, or the roster has no key for the sender. */
export type Failure = 'wrong' | 'missing' | 'no-key';

export type Authentication = Evidence | Failure;

export function isEvidence(authentication: Authentication | undefined): authentication is Evidence {
  return authentication === 'proven' || authentication === 'attested';
}

/** A signature or MAC, and the bytes that it should cover. */
export interface Claim {
  signature: Uint8Array;
  signedBytes: Uint8Array;
}

/** A copy where they come from another protocol, which may write into the same array each time. */
export function signedBytesOf(message: Message, protocol: Protocol): Uint8Array {
  const bytes = protocol.signedBytes(message);
  if (!(bytes instanceof Uint8Array)) throw new TypeError('expected signedBytes to return a Uint8Array');
  return protocol === nativeProtocol ? bytes : new Uint8Array(bytes);
}

/** What there is to check, or undefined for a message that no key could make valid. */
export function claimOf(message: Message, protocol: Protocol): Claim | undefined {
  const signature = decodeSignature(message.signature ?? '');
  try {
    return signature && { signature, signedBytes: signedBytesOf(message, protocol) };
  } catch {
    // Suspects write the records, so one that the protocol cannot encode must not stop the audit.
    return undefined;
  }
}

/** The evidence that a claim gives under its sender's keys, or undefined if it is a bad signature. */
export function checkClaim(
  claim: Claim | undefined,
  keys: AgentKeys | undefined,
  protocol: Protocol,
): Evidence | undefined {
  if (!claim || !keys) return undefined;
  if (keys.publicKeys.some((key) => verifies(claim, key, protocol))) return 'proven';
  const { signature, signedBytes } = claim;
  if (signature.length !== MAC_BYTES || !keys.hmacSha256) return undefined;
  return equalSecrets(signature, hmacSha256(keys.hmacSha256, signedBytes)) ? 'attested' : undefined;
}

function verifies({ signature, signedBytes }: Claim, key: Uint8Array, protocol: Protocol): boolean {
  if (!protocol.verifySignature)
    return signature.length === SIGNATURE_BYTES && verifyEd25519(signature, signedBytes, key);
  try {
    // A promise is truthy whatever it resolves to.
    return protocol.verifySignature(signature, signedBytes, key) === true;
  } catch {
    // Many libraries throw for a malformed signature.
    return false;
  }
}

/** Why a message that did not authenticate failed. */
export function failureOf({ sender, signature }: Message, { agents }: Roster): Failure {
  if (!agents.has(sender)) return 'no-key';
  return signature ? 'wrong' : 'missing';
}

/** A message, under the reading of its payload that is signed. */
export interface Checked {
  message: Message;
  evidence: Evidence | undefined;
}

/** Checks a message and, if it fails, the other reading of its table cell. */
export function checkReadings(message: Message, check: (reading: Message) => Evidence | undefined): Checked {
  const evidence = check(message);
  const second = evidence ? undefined : secondReading(message);
  const secondEvidence = second && check(second);
  return second && secondEvidence ? { message: second, evidence: secondEvidence } : { message, evidence };
}

/** Checks one message under any protocol. */
export function authenticate(message: Message, roster: Roster, protocol: Protocol): Checked {
  if (protocol.index) {
    const [authentication] = protocol.index.authenticate([message], roster);
    return { message, evidence: isEvidence(authentication) ? authentication : undefined };
  }
  const keys = roster.agents.get(message.sender);
  return checkReadings(message, (reading) => checkClaim(claimOf(reading, protocol), keys, protocol));
}
