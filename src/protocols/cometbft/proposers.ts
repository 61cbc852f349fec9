// A proposal does not name its sender, so the proposer is whichever validator's key verifies it.
import type { Json } from '../../io/json.js';
import { toText } from '../../system/bytes.js';
import { verifyEd25519 } from '../../system/crypto.js';
import { SIGNATURE_BYTES } from '../authenticate.js';
import { decodeBytes } from '../encoding.js';
import type { Roster } from '../roster.js';
import { verifyZip215 } from './signing.js';

/** No roster has this name, so such a proposal accuses nobody. */
const UNKNOWN = 'unknown-proposer';
const MAX_REMEMBERED = 2 ** 16;

export type ProposerFinder = (signature: Json | undefined, signedBytes: Uint8Array) => string;

/** The search costs a check for each validator, and one proposal arrives from many peers, so answers are kept. */
const proposersByRoster = new WeakMap<Roster, Map<string, string>>();

export function proposerFinder(roster: Roster | undefined): ProposerFinder {
  if (!roster) return () => UNKNOWN;
  const proposers = proposersByRoster.get(roster) ?? new Map<string, string>();
  proposersByRoster.set(roster, proposers);
  return (text, signedBytes) => {
    const signature = typeof text === 'string' ? decodeBytes(text, SIGNATURE_BYTES) : undefined;
    if (!signature) return UNKNOWN;
    const signerBy = (verify: typeof verifyZip215): string | undefined =>
      [...roster.agents].find(([, keys]) => keys.publicKeys.some((key) => verify(signature, signedBytes, key)))?.[0];
    const claim = toText(signature, 'base64') + toText(signedBytes, 'base64');
    const proposer = proposers.get(claim) ?? signerBy(verifyEd25519) ?? signerBy(verifyZip215) ?? UNKNOWN;
    if (proposers.size === MAX_REMEMBERED) proposers.clear();
    proposers.set(claim, proposer);
    return proposer;
  };
}
