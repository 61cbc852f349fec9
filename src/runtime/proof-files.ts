// Proofs on disk: adding to a file of them, and checking one.
import { closeSync, openSync, statSync } from 'node:fs';
import {
  createVerifier,
  examineProof,
  type MappingOptions,
  type Proof,
  type ProofCheck,
  type Verifier,
} from '../audit/proof.js';
import { proofFilePieces, proofsIn } from '../audit/proof-file.js';
import { needsProtocol } from '../audit/verify.js';
import { InputError } from '../errors.js';
import { sourceOfFileOrPipe } from '../io/source.js';
import { listedProtocol, loadRoster, openProtocol, type ProtocolFileOptions } from '../protocols/load.js';
import type { RosterJson } from '../protocols/native/roster.js';
import type { ExportedProof } from '../protocols/protocol.js';
import { failureIn } from '../system/failure.js';
import { writeWholeFile } from '../system/whole-file.js';

export interface VerifyFileOptions extends MappingOptions, ProtocolFileOptions {
  /** Adds `exported` to each proof that holds: the form in which its protocol's own nodes take it. */
  exportProofs?: boolean;
}

export type CheckedProof = ProofCheck & { id: string; type: string; exported?: ExportedProof };

function* readProofFile(path: string): Generator<Proof> {
  let fd: number | undefined;
  try {
    fd = openSync(path, 'r');
    yield* proofsIn(sourceOfFileOrPipe(path, fd));
  } catch (error) {
    throw failureIn(path, error);
  } finally {
    if (fd !== undefined) closeSync(fd);
  }
}

/** Writes the proofs to a file, and keeps those that it has. A file that cannot be read is left as it is. */
export function addProofs(path: string, proofs: Iterable<Proof>): void {
  const stats = statSync(path, { throwIfNoEntry: false });
  writeWholeFile(path, proofFilePieces(proofs, stats?.isFile() && stats.size > 0 ? readProofFile(path) : []));
}

/** Checks every proof in a file against a roster, or the roster's file. */
export async function verifyProofFile(
  path: string,
  roster: RosterJson | object | string,
  options: VerifyFileOptions = {},
): Promise<CheckedProof[]> {
  const { protocol: chosen } = await openProtocol(options);
  const verifiers = new Map<string, Verifier>();
  const checked: CheckedProof[] = [];
  for (const proof of readProofFile(path)) {
    const { id, type, scheme } = proof;
    const protocol = scheme === chosen.name ? chosen : await listedProtocol(scheme);
    if (protocol && !verifiers.has(scheme)) {
      await protocol.prepare?.();
      verifiers.set(scheme, createVerifier(protocol, loadRoster(roster, protocol), options));
    }
    const verifier = verifiers.get(scheme);
    checked.push({ id, type, ...(verifier ? check(proof, verifier, options) : needsProtocol(proof)) });
  }
  return checked;
}

function check(
  proof: Proof,
  verifier: Verifier,
  { exportProofs }: VerifyFileOptions,
): ProofCheck & { exported?: ExportedProof } {
  const result = examineProof(proof, verifier);
  if (!result.holds) return result;
  const { messages, ...held } = result;
  if (!exportProofs) return held;
  const { protocol } = verifier;
  if (!protocol.exportProof) throw new InputError(`the proofs of ${protocol.name} have no other form to export`);
  return { ...held, exported: protocol.exportProof(proof.type, [messages[0], messages[1]]) };
}
