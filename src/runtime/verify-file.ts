import type { ProofCheck } from '../audit/proof.js';
import { parseProofs } from '../audit/proof-file.js';
import { checkProofs, type VerifyOptions } from '../audit/verify.js';
import { loadRoster } from '../io/roster-file.js';
import { schemeNamed } from '../protocols/named-schemes.js';
import type { RosterJson } from '../protocols/roster.js';
import { schemeFor } from '../protocols/scheme.js';
import { parseTextFile } from '../system/text-file.js';

export type CheckedProof = ProofCheck & { id: string; type: string };

/** Checks every proof in a file against a roster, or the roster's file. */
export async function verifyProofFile(
  path: string,
  roster: RosterJson | string,
  options: VerifyOptions = {},
): Promise<CheckedProof[]> {
  const proofs = parseTextFile(path, parseProofs);
  const named = await Promise.all([...new Set(proofs.map(({ scheme }) => scheme))].map(schemeNamed));
  const schemes = [schemeFor(options.signedBytes), ...named.filter((scheme) => scheme !== undefined)];
  const checks = checkProofs(proofs, await loadRoster(roster, proofs[0]?.scheme), schemes, options);
  return checks.map((check, index) => ({ id: proofs[index].id, type: proofs[index].type, ...check }));
}
