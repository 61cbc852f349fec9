import { chosenProtocol, type ProtocolOptions, rosterFor } from '../protocols/choice.js';
import { PROTOCOLS } from '../protocols/list.js';
import type { RosterJson } from '../protocols/native/roster.js';
import type { Protocol } from '../protocols/protocol.js';
import {
  checkProof,
  createVerifier,
  type MappingOptions,
  type Proof,
  type ProofCheck,
  type Verifier,
} from './proof.js';

/** A proof made under a protocol of your own needs that protocol, and the same `map`, again. */
export interface VerifyOptions extends MappingOptions, ProtocolOptions {}

export function needsProtocol({ scheme }: Proof): ProofCheck {
  return { holds: false, reason: `it needs the protocol ${JSON.stringify(scheme)}` };
}

/** Checks proofs against a roster, and nothing else. The roster is in the form that their protocol reads. */
export function verifyProofs(proofs: Proof[], roster: RosterJson | object, options: VerifyOptions = {}): ProofCheck[] {
  const chosen = chosenProtocol(options);
  const protocolNamed = (name: string): Protocol | Promise<Protocol> | undefined =>
    name === chosen.name ? chosen : PROTOCOLS.find((listed) => listed.name === name)?.load();
  const verifiers = new Map<string, Verifier>();
  for (const name of new Set(proofs.map(({ scheme }) => scheme))) {
    const protocol = protocolNamed(name);
    if (!protocol || protocol instanceof Promise) continue;
    verifiers.set(name, createVerifier(protocol, rosterFor(protocol, roster), options));
  }
  return proofs.map((proof) => {
    const verifier = verifiers.get(proof.scheme);
    return verifier ? checkProof(proof, verifier) : needsProtocol(proof);
  });
}
