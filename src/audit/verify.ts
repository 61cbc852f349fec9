import { readCometbftRoster } from '../protocols/cometbft/roster.js';
import { cometbftScheme } from '../protocols/cometbft/scheme.js';
import { type Roster, type RosterJson, readRoster } from '../protocols/roster.js';
import { type SignedBytes, type SigningScheme, schemeFor } from '../protocols/scheme.js';
import { checkProof, type Proof, type ProofCheck, type Reading } from './proof.js';

export interface VerifyOptions extends Reading {
  /** A proof made with a caller's own function for the signed bytes needs that function, and the same `map`, again. */
  signedBytes?: SignedBytes;
}

/** Checks each proof under the one of `schemes` that it names. */
export function checkProofs(proofs: Proof[], roster: Roster, schemes: SigningScheme[], reading: Reading): ProofCheck[] {
  return proofs.map((proof) => {
    const scheme = schemes.find(({ name }) => name === proof.scheme);
    if (scheme) return checkProof(proof, roster, scheme, reading);
    return { holds: false, reason: `it needs the signing scheme ${JSON.stringify(proof.scheme)}` };
  });
}

/** Checks proofs against a roster, and nothing else. For CometBFT it may be a genesis file or a `/validators` reply. */
export function verifyProofs(proofs: Proof[], roster: RosterJson | object, options: VerifyOptions = {}): ProofCheck[] {
  const read = proofs[0]?.scheme === cometbftScheme.name ? readCometbftRoster : readRoster;
  return checkProofs(proofs, read(roster), [schemeFor(options.signedBytes), cometbftScheme], options);
}
