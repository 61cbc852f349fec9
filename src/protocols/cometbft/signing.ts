// What a CometBFT validator signs for a vote, and which signatures CometBFT accepts.
import { InputError } from '../../errors.js';
import { canonicalJson } from '../../io/canonical.js';
import { toBytes } from '../../system/bytes.js';
import type { Message } from '../message.js';
import { verifyEd25519 } from '../primitives.js';
import {
  ADDRESS_BYTES,
  type BlockId,
  normalTimestamp,
  readBlockId,
  readHeight,
  readHex,
  readRound,
  readTimestamp,
  type Timestamp,
} from './fields.js';
import { createProtobufWriter, loadCurve } from './libraries.js';

/** In the order of their numbers on the wire, which start at 1. */
export const VOTE_KINDS = ['prevote', 'precommit'];

const VARINT = 0;
const FIXED_64 = 1;
const DELIMITED = 2;

interface Vote {
  type: number;
  height: bigint;
  round: bigint;
  blockId: BlockId | null;
  timestamp: Timestamp;
  chainId: string;
}

/** Two spellings of one block would pass for a conflict, and two of one slot would hide one, so only one is a vote. */
function voteOf({ run, kind, sender, slot, recipient, payload, record }: Message): Vote {
  const [height, round] = slot.split('/');
  const vote: Vote = {
    type: VOTE_KINDS.indexOf(kind) + 1,
    height: readHeight(height),
    round: readRound(round),
    blockId: readBlockId(payload),
    timestamp: readTimestamp(record.timestamp),
    chainId: run,
  };
  const isNormal =
    vote.type > 0 &&
    run !== '' &&
    recipient === undefined &&
    sender === readHex(sender, 'an address', ADDRESS_BYTES) &&
    slot === `${vote.height}/${vote.round}` &&
    canonicalJson(payload) === JSON.stringify(vote.blockId) &&
    record.timestamp === normalTimestamp(record.timestamp);
  if (!isNormal) throw new InputError('the message is not a CometBFT vote in its normal form');
  return vote;
}

/** A length-prefixed `CanonicalVote`. Protobuf leaves out zero values, and CometBFT the block id of nil. */
function encodeVote({ type, height, round, blockId, timestamp, chainId }: Vote): Uint8Array {
  const writer = createProtobufWriter().fork();
  writer.tag(1, VARINT).uint32(type).tag(2, FIXED_64).sfixed64(height);
  if (round !== 0n) writer.tag(3, FIXED_64).sfixed64(round);
  if (blockId) {
    writer.tag(4, DELIMITED).fork().tag(1, DELIMITED).bytes(toBytes(blockId.hash, 'hex'));
    writer.tag(2, DELIMITED).fork().tag(1, VARINT).uint32(blockId.parts.total);
    writer.tag(2, DELIMITED).bytes(toBytes(blockId.parts.hash, 'hex')).join().join();
  }
  writer.tag(5, DELIMITED).fork();
  if (timestamp.seconds !== 0) writer.tag(1, VARINT).int64(timestamp.seconds);
  if (timestamp.nanos !== 0) writer.tag(2, VARINT).int32(timestamp.nanos);
  return writer.join().tag(6, DELIMITED).string(chainId).join().finish();
}

/** ZIP-215 accepts all that libsodium does and a little more, so only a failure needs the far slower check. */
export function verifyZip215(signature: Uint8Array, signedBytes: Uint8Array, publicKey: Uint8Array): boolean {
  return (
    verifyEd25519(signature, signedBytes, publicKey) ||
    loadCurve().verify(signature, signedBytes, publicKey, { zip215: true })
  );
}

export function signedBytes(message: Message): Uint8Array {
  return encodeVote(voteOf(message));
}
