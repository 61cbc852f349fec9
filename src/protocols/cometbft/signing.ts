// What a CometBFT validator signs, and which signatures CometBFT accepts.
import { InputError } from '../../errors.js';
import { canonicalJson } from '../../io/canonical.js';
import type { Json, JsonObject } from '../../io/json.js';
import { toBytes, toText } from '../../system/bytes.js';
import { isSoundPublicKey, verifyEd25519 } from '../../system/crypto.js';
import { SIGNATURE_BYTES } from '../authenticate.js';
import { decodeBytes } from '../encoding.js';
import type { Message } from '../message.js';
import type { Roster } from '../roster.js';
import {
  ADDRESS_BYTES,
  type BlockId,
  normalTimestamp,
  readBlockId,
  readHeight,
  readHex,
  readPolRound,
  readRound,
  readTimestamp,
  type Timestamp,
} from './fields.js';
import { loadCurves, loadProtobuf } from './libraries.js';

/** `SignedMsgType`. */
export const TYPES: Record<string, number> = { prevote: 1, precommit: 2, proposal: 32 };

const POINT_BYTES = 32;
const [VARINT, FIXED_64, DELIMITED] = [0, 1, 2];
/** No roster has this name, so such a proposal accuses nobody. */
const UNKNOWN_PROPOSER = 'unknown-proposer';
const MAX_REMEMBERED_PROPOSALS = 2 ** 16;

/** What a vote or a proposal says. */
interface Canonical {
  type: number;
  height: bigint;
  round: bigint;
  /** Only in a proposal: the round of its proof of lock, or -1. */
  polRound?: number;
  blockId: BlockId | null;
  timestamp: Timestamp;
  chainId: string;
}

/** The payload in its RFC 8785 form. A validator's signer refuses a second proposal that differs in anything but time. */
export function payloadText({ blockId, polRound }: Pick<Canonical, 'blockId' | 'polRound'>): string {
  return JSON.stringify(polRound === undefined ? blockId : { block: blockId, pol_round: polRound });
}

/** Two spellings of one block would pass for a conflict, and two of one slot would hide one, so only one is signed. */
export function signedBytes({ run, kind, sender, slot, recipient, payload, record }: Message): Uint8Array {
  const [height, round] = slot.split('/');
  const proposed = kind === 'proposal' ? (payload as JsonObject) : undefined;
  const canonical: Canonical = {
    type: Object.hasOwn(TYPES, kind) ? TYPES[kind] : 0,
    height: readHeight(height),
    round: readRound(round),
    polRound: proposed === undefined ? undefined : readPolRound(proposed.pol_round),
    blockId: readBlockId(proposed ? proposed.block : payload),
    timestamp: readTimestamp(record.timestamp),
    chainId: run,
  };
  const isNormal =
    canonical.type > 0 &&
    run !== '' &&
    recipient === undefined &&
    sender === readHex(sender, 'an address', ADDRESS_BYTES) &&
    slot === `${canonical.height}/${canonical.round}` &&
    canonicalJson(payload) === payloadText(canonical) &&
    record.timestamp === normalTimestamp(record.timestamp);
  if (!isNormal) throw new InputError('the message is not a CometBFT vote or proposal in its normal form');
  return encode(canonical);
}

/**
 * A length-prefixed `CanonicalVote` or `CanonicalProposal`, whose later fields come one number on. Protobuf leaves out
 * zero values, and CometBFT the block id of nil.
 */
export function encode({ type, height, round, polRound, blockId, timestamp, chainId }: Canonical): Uint8Array {
  const [blockField, timeField, chainField] = polRound === undefined ? [4, 5, 6] : [5, 6, 7];
  const writer = new (loadProtobuf().BinaryWriter)().fork();
  writer.tag(1, VARINT).uint32(type).tag(2, FIXED_64).sfixed64(height);
  if (round !== 0n) writer.tag(3, FIXED_64).sfixed64(round);
  if (polRound) writer.tag(4, VARINT).int64(polRound);
  if (blockId) {
    writer.tag(blockField, DELIMITED).fork().tag(1, DELIMITED).bytes(toBytes(blockId.hash, 'hex'));
    writer.tag(2, DELIMITED).fork().tag(1, VARINT).uint32(blockId.parts.total);
    writer.tag(2, DELIMITED).bytes(toBytes(blockId.parts.hash, 'hex')).join().join();
  }
  writer.tag(timeField, DELIMITED).fork();
  if (timestamp.seconds !== 0) writer.tag(1, VARINT).int64(timestamp.seconds);
  if (timestamp.nanos !== 0) writer.tag(2, VARINT).int32(timestamp.nanos);
  return writer.join().tag(chainField, DELIMITED).string(chainId).join().finish();
}

/**
 * ZIP-215 accepts all that libsodium does, and more only where the key or the signature's point R lies outside the
 * prime-order subgroup. Only those need the far slower check.
 */
export function verifyZip215(signature: Uint8Array, signedBytes: Uint8Array, publicKey: Uint8Array): boolean {
  if (signature.length !== SIGNATURE_BYTES) return false;
  if (verifyEd25519(signature, signedBytes, publicKey)) return true;
  if (isSoundPublicKey(signature.subarray(0, POINT_BYTES)) && isSoundPublicKey(publicKey)) return false;
  return loadCurves().ed25519.verify(signature, signedBytes, publicKey, { zip215: true });
}

/** Whether signatures under the key prove anything. Anyone can sign for a point of small order. */
export function isUsableKey(publicKey: Uint8Array): boolean {
  if (isSoundPublicKey(publicKey)) return true;
  try {
    return !loadCurves().ed25519.Point.fromBytes(publicKey, true).isSmallOrder();
  } catch {
    return false;
  }
}

/** The search costs a check for each validator, and one proposal arrives from many peers, so answers are kept. */
const proposersByRoster = new WeakMap<Roster, Map<string, string>>();

/** A proposal does not name its sender, so the proposer is whichever validator's key verifies it. */
export function proposerOf(text: Json | undefined, signedBytes: Uint8Array, roster: Roster | undefined): string {
  const signature = typeof text === 'string' ? decodeBytes(text, SIGNATURE_BYTES) : undefined;
  if (!roster || !signature) return UNKNOWN_PROPOSER;
  const signerBy = (verify: typeof verifyZip215): string | undefined =>
    [...roster.agents].find(([, keys]) => keys.publicKeys.some((key) => verify(signature, signedBytes, key)))?.[0];
  const proposers = proposersByRoster.get(roster) ?? new Map<string, string>();
  const claim = toText(signature, 'base64') + toText(signedBytes, 'base64');
  const proposer = proposers.get(claim) ?? signerBy(verifyEd25519) ?? signerBy(verifyZip215) ?? UNKNOWN_PROPOSER;
  if (proposers.size === MAX_REMEMBERED_PROPOSALS) proposers.clear();
  proposersByRoster.set(roster, proposers.set(claim, proposer));
  return proposer;
}
