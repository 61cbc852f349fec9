// Votes of a made-up chain, signed with Node's own cryptography over bytes that are laid out here by hand.
import { hash, sign } from 'node:crypto';
import crc32c from 'crc-32/crc32c.js';
import { privateKeyOf, publicKeyOf } from '../audit/support.js';

export const CHAIN = 'test-chain';
export const TIME = '2026-03-01T10:20:30.123456789Z';

const upperHex = (bytes) => bytes.toString('hex').toUpperCase();
export const addressOf = (name) =>
  upperHex(hash('sha256', Buffer.from(publicKeyOf(name), 'base64'), 'buffer').subarray(0, 20));

export const NIL = { hash: '', parts: { total: 0, hash: '' } };
export const blockId = (label, total = 1) => ({
  hash: upperHex(hash('sha256', label, 'buffer')),
  parts: { total, hash: upperHex(hash('sha256', `parts of ${label}`, 'buffer')) },
});

function varint(integer) {
  const value = BigInt.asUintN(64, BigInt(integer));
  return value < 128n ? [Number(value)] : [Number(value & 127n) | 128, ...varint(value >> 7n)];
}

const nested = (tag, bytes) => [tag, ...varint(bytes.length), ...bytes];
const unlessZero = (value, bytes) => (BigInt(value) === 0n ? [] : bytes);
const fixed = (tag, value) => unlessZero(value, [tag, ...new Uint8Array(BigInt64Array.of(BigInt(value)).buffer)]);

export function signBytes({ type, height, round, pol_round: polRound, block_id: block, timestamp }, chainId = CHAIN) {
  // A proposal has one field more, before the block id.
  const later = polRound === undefined ? 0 : 8;
  const [whole, fraction = ''] = timestamp.slice(0, -1).split('.');
  const [seconds, nanos] = [Date.parse(`${whole}Z`) / 1000, Number(fraction.padEnd(9, '0'))];
  const parts = [0x08, ...varint(block.parts.total), ...nested(0x12, Buffer.from(block.parts.hash, 'hex'))];
  const body = [
    ...[0x08, type, ...fixed(0x11, height), ...fixed(0x19, round)],
    ...(polRound ? [0x20, ...varint(polRound)] : []),
    ...(block.hash
      ? nested(0x22 + later, [...nested(0x0a, Buffer.from(block.hash, 'hex')), ...nested(0x12, parts)])
      : []),
    ...nested(0x2a + later, [
      ...unlessZero(seconds, [0x08, ...varint(seconds)]),
      ...unlessZero(nanos, [0x10, ...varint(nanos)]),
    ]),
    ...nested(0x32 + later, Buffer.from(chainId)),
  ];
  return Buffer.from([...varint(body.length), ...body]);
}

/** As the RPC writes one. */
export function vote(name, block, fields = {}) {
  const unsigned = { type: 2, height: '10', round: 0, block_id: block, timestamp: TIME, ...fields };
  const signature = sign(null, signBytes(unsigned), privateKeyOf(name)).toString('base64');
  return { ...unsigned, validator_address: addressOf(name), validator_index: 0, signature };
}

/** As `wal2json` writes one. It names no sender. */
export function proposal(name, block, fields = {}) {
  const { type, validator_address, validator_index, ...signed } = vote(name, block, {
    type: 32,
    pol_round: -1,
    ...fields,
  });
  return { Type: type, ...signed };
}

/** An entry of the write-ahead log, in the bytes that a node keeps. Without a message it is the end of a height. */
export function walEntry(message) {
  const number = (field, value) => unlessZero(value, [8 * field, ...varint(value)]);
  const bytes = (field, value) => nested(8 * field + 2, value);
  const signed = () => {
    const {
      type = 32,
      height,
      round,
      pol_round: polRound,
      block_id: block,
      timestamp,
      validator_address,
      signature,
    } = message;
    const later = Number(polRound !== undefined);
    const parts = [...number(1, block.parts.total), ...bytes(2, Buffer.from(block.parts.hash, 'hex'))];
    return [
      ...[...number(1, type), ...number(2, height), ...number(3, round), ...number(4, polRound ?? 0)],
      ...bytes(4 + later, [...bytes(1, Buffer.from(block.hash, 'hex')), ...bytes(2, parts)]),
      ...bytes(5 + later, [
        ...number(1, Math.floor(Date.parse(timestamp) / 1000)),
        ...number(2, timestamp.slice(20, -1)),
      ]),
      ...(later ? [] : bytes(6, Buffer.from(validator_address, 'hex'))),
      ...bytes(8 - later, Buffer.from(signature, 'base64')),
    ];
  };
  const inner = message ? bytes(2, bytes(1, bytes(message.Type ? 3 : 6, bytes(1, signed())))) : bytes(4, number(1, 9));
  const entry = Buffer.from([...bytes(1, number(1, 1_772_360_430)), ...bytes(2, inner)]);
  const header = Buffer.alloc(8);
  header.writeInt32BE(crc32c.buf(entry));
  header.writeUInt32BE(entry.length, 4);
  return Buffer.concat([header, entry]);
}

const ABSENT = { block_id_flag: 1, validator_address: '', timestamp: '0001-01-01T00:00:00Z', signature: null };

/** A null vote is an absent validator. */
export function commit(block, votes) {
  const signatures = votes.map((cast) => {
    if (!cast) return ABSENT;
    const { validator_address, timestamp, signature } = cast;
    return { block_id_flag: cast.block_id.hash ? 2 : 3, validator_address, timestamp, signature };
  });
  const { height, round } = votes.find(Boolean);
  return { height, round, block_id: block, signatures };
}

export const header = { chain_id: CHAIN, height: '10' };
export const reply = (result) => ({ jsonrpc: '2.0', id: -1, result });
export const signedHeader = (block, votes) => ({ header, commit: commit(block, votes) });
export const duplicateVote = (a, b) => ({ type: 'tendermint/DuplicateVoteEvidence', value: { vote_a: a, vote_b: b } });
export const blockWith = (evidence, lastCommit = { height: '0', round: 0, block_id: NIL, signatures: [] }) => ({
  block: { header, data: { txs: [] }, evidence: { evidence }, last_commit: lastCommit },
});

export const validator = (name, power) => ({
  address: addressOf(name),
  pub_key: { type: 'tendermint/PubKeyEd25519', value: publicKeyOf(name) },
  voting_power: String(power),
});
export const validatorsReply = (validators, total = validators.length) =>
  reply({ block_height: '10', validators, count: String(validators.length), total: String(total) });

const FLAG_NAMES = ['UNKNOWN', 'ABSENT', 'COMMIT', 'NIL'];

/** The same document as protobuf's JSON spells it: names in camel case, base64, named values, and no zeros. */
export function asProtobufJson(value, name = '') {
  if (Array.isArray(value)) return value.map((element) => asProtobufJson(element));
  if (name === 'block_id_flag') return `BLOCK_ID_FLAG_${FLAG_NAMES[value]}`;
  if (name === 'type' && typeof value === 'number') return `SIGNED_MSG_TYPE_${value === 1 ? 'PREVOTE' : 'PRECOMMIT'}`;
  if (name === 'hash' || name === 'validator_address') return Buffer.from(value, 'hex').toString('base64');
  if (typeof value !== 'object') return value;
  const camel = (snake) =>
    snake.replace(/^parts$/, 'part_set_header').replace(/_(.)/g, (_, letter) => letter.toUpperCase());
  const members = Object.entries(value).filter(([, member]) => member);
  return Object.fromEntries(members.map(([inner, member]) => [camel(inner), asProtobufJson(member, inner)]));
}
