// Checks BLS signatures in batches. An aggregate passes or fails as a whole.
import type { PublicKey, SignatureSet } from '@chainsafe/blst';
import { addToGroup } from '../../system/groups.js';
import type { Authentication } from '../authenticate.js';
import { bytesOf } from './fields.js';
import { blst } from './libraries.js';
import { type BeaconMessage, signingRootOf } from './messages.js';
import { type BeaconRoster, KEY_BYTES, POINT_RECORD_BYTES } from './roster.js';

/** A batch that fails is split into this many, so that bad signatures cost the good ones little. */
const SPLIT = 8;

interface Claim {
  /** Its place in the batch. */
  place: number;
  /** One array for all the claims on the same bytes. */
  signingRoot: Uint8Array;
  pk: PublicKey;
  sig: Uint8Array;
}

export function authenticate(
  messages: BeaconMessage[],
  roster: BeaconRoster | undefined,
): (Authentication | undefined)[] {
  const claims: Claim[] = [];
  const roots = new Map<string, Uint8Array>();
  const results = messages.map((message, place): Authentication | undefined => {
    const { object } = message;
    if (object.form === 'exported') return 'attested';
    if (!roster) return undefined;
    if (!hasKeys(object.signers, roster)) return 'no-key';
    if (!object.signature) return 'missing';
    const pk = aggregateKey(object.signers, roster);
    if (!pk) return 'wrong';
    const content = JSON.stringify(message.payload);
    const signingRoot = roots.get(content) ?? signingRootOf(message);
    roots.set(content, signingRoot);
    claims.push({ place, signingRoot, pk, sig: bytesOf(object.signature) });
    return 'wrong';
  });
  for (const { place } of validAmong(claims)) results[place] = 'proven';
  return results;
}

function validAmong(claims: Claim[]): Claim[] {
  if (claims.length === 0 || areAllValid(claims)) return claims;
  if (claims.length === 1) return [];
  const size = Math.ceil(claims.length / SPLIT);
  return Array.from({ length: SPLIT }, (_, part) => validAmong(claims.slice(part * size, (part + 1) * size))).flat();
}

/**
 * Claims on the same bytes are first summed under random weights, so that they share one pairing. Without the weights,
 * two bad signatures could cancel out.
 */
function areAllValid(claims: Claim[]): boolean {
  const { aggregateWithRandomness, Signature, verifyMultipleAggregateSignatures } = blst;
  const byRoot = new Map<Uint8Array, Claim[]>();
  for (const claim of claims) addToGroup(byRoot, claim.signingRoot, claim);
  try {
    // Both ways of reading a signature check that it lies in the subgroup.
    const sets = Array.from(byRoot, ([msg, same]): SignatureSet => {
      if (same.length > 1) return { msg, ...aggregateWithRandomness(same) };
      return { msg, pk: same[0].pk, sig: Signature.fromBytes(same[0].sig) };
    });
    return verifyMultipleAggregateSignatures(sets, false, true);
  } catch {
    return false;
  }
}

function hasKeys(signers: Uint32Array, { keys }: BeaconRoster): boolean {
  for (let at = 0; at < signers.length; at++) if (!keys[signers[at] * KEY_BYTES]) return false;
  return true;
}

const keyObjects = new WeakMap<BeaconRoster, PublicKey[]>();

/** The sum of the signers' keys, or undefined unless it passes the specification's `KeyValidate`. */
function aggregateKey(signers: Uint32Array, roster: BeaconRoster): PublicKey | undefined {
  const { keys, points } = roster;
  const decode = (index: number): PublicKey =>
    blst.PublicKey.fromBytes(keys.slice(index * KEY_BYTES, (index + 1) * KEY_BYTES));
  try {
    const sum = points
      ? blst.aggregateSerializedPublicKeys(sharedPoints(signers, points, decode))
      : blst.aggregatePublicKeys(ownKeys(signers, roster, decode));
    sum.keyValidate();
    return sum;
  } catch {
    return undefined;
  }
}

function ownKeys(signers: Uint32Array, roster: BeaconRoster, decode: (index: number) => PublicKey): PublicKey[] {
  const decoded = keyObjects.get(roster) ?? new Array<PublicKey>(roster.stakes.length);
  keyObjects.set(roster, decoded);
  const found = new Array<PublicKey>(signers.length);
  for (let at = 0; at < signers.length; at++) {
    decoded[signers[at]] ??= decode(signers[at]);
    found[at] = decoded[signers[at]];
  }
  return found;
}

/** Two threads may decode one key at once, and then write the same bytes. */
function sharedPoints(signers: Uint32Array, points: Uint8Array, decode: (index: number) => PublicKey): Uint8Array[] {
  const { buffer, byteOffset } = points;
  const found = new Array<Uint8Array>(signers.length);
  for (let at = 0; at < signers.length; at++) {
    const record = signers[at] * POINT_RECORD_BYTES;
    found[at] = new Uint8Array(buffer, byteOffset + record + 4, POINT_RECORD_BYTES - 4);
    if (Atomics.load(points, record) === 1) continue;
    found[at].set(decode(signers[at]).toBytes(false));
    Atomics.store(points, record, 1);
  }
  return found;
}
