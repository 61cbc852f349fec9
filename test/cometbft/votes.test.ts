import { hash } from 'node:crypto';
import { gzipSync } from 'node:zlib';
import { ED25519_TORSION_SUBGROUP, ed25519 } from '@noble/curves/ed25519.js';
import { bytesToNumberLE, numberToBytesLE } from '@noble/curves/utils.js';
import { describe, expect, it } from 'vitest';
import { verifyEd25519 } from '../../src/system/crypto.js';
import { accused } from '../audit/support.js';
import { causes, linesOf } from '../logs/support.js';
import {
  addressOf,
  asProtobufJson,
  blockId,
  blockWith,
  CHAIN,
  commit,
  duplicateVote,
  header,
  NIL,
  reply,
  signBytes,
  signedHeader,
  vote,
} from './chain.js';
import { audit, offence } from './support.js';

const [X, Y] = [blockId('X'), blockId('Y', 300)];
const evidence = duplicateVote(vote('a', X), vote('a', Y));
const fork = signedHeader(Y, [vote('a', Y), null, vote('c', NIL)]);
const canonical = signedHeader(X, [vote('a', X), vote('b', X), vote('c', NIL)]);

describe('documents', () => {
  const attack = (name) => ({
    type: 'tendermint/LightClientAttackEvidence',
    value: { [name]: { signed_header: fork } },
  });
  const CASES = {
    '/block': [reply(blockWith([evidence]))],
    '/block_search': [reply({ blocks: [blockWith([]), blockWith([evidence])], total_count: '2' })],
    'a NewBlock event': [
      reply({}),
      reply({ data: { type: 'tendermint/event/NewBlock', value: blockWith([evidence]) } }),
    ],
    'two /commit replies': [reply({ signed_header: canonical }), reply({ signed_header: fork })],
    'a signed block and a last commit': [reply(canonical), blockWith([], fork.commit)],
    'a light client attack': [blockWith([attack('ConflictingBlock')], canonical.commit)],
    'a report of an infraction': [
      { duplicate_vote_evidence: evidence.value, infraction_block_header: { signed_header: { header } } },
    ],
    'protobuf’s JSON': [asProtobufJson(fork), canonical],
    'protobuf’s JSON of evidence': [asProtobufJson(blockWith([duplicateVote(vote('a', NIL), vote('a', X))]))],
    'a batch of replies': [[reply(canonical), reply(fork)]],
    'replies on one line': [JSON.stringify(reply(canonical)) + JSON.stringify(reply(fork))],
    gzip: [gzipSync(JSON.stringify(blockWith([evidence])))],
  };
  it.each(Object.entries(CASES))('proves the offence in %s', async (_, documents) => {
    const report = await audit(documents);
    expect([accused(report), report.badSignatures, report.rejected]).toEqual([[offence('a')], [], []]);
    expect(report.equivocations[0]).toMatchObject({ run: CHAIN, kind: 'precommit', evidence: 'proven' });
  });

  it('takes the chain id from the flag only where the file has none', async () => {
    expect(causes(await audit([canonical.commit]))).toEqual([expect.stringContaining('--chain-id')]);
    expect(accused(await audit([evidence], { chainId: CHAIN }))).toEqual([offence('a')]);
    expect(await audit([evidence], { chainId: 'other' })).toMatchObject({ verdict: 'inconclusive', equivocations: [] });
    expect((await audit([canonical], { chainId: 'other' })).verdict).toBe('clean');
  });

  it('names the line on which each vote opens', async () => {
    const text = [canonical, fork].map((document) => JSON.stringify(document, null, 2)).join('\n\n');
    const expected = text.split('\n').flatMap((line, index) => (line.includes(addressOf('a')) ? [index - 1] : []));
    expect(linesOf((await audit([text])).equivocations[0])).toEqual(expected);
  });

  it('refuses options that would change what a vote is', async () => {
    await expect(audit([canonical], { map: { slot: 'timestamp' } })).rejects.toThrow('takes no --map');
  });
});

describe('what is no offence', () => {
  it.each([
    ['one block at two timestamps', vote('a', X, { timestamp: '2026-03-01T10:20:31Z' })],
    ['a prevote for another block', vote('a', Y, { type: 1 })],
    ['another round', vote('a', Y, { round: 1 })],
    ['a height past 2^53', vote('a', Y, { height: '9007199254740993' })],
    ['a time before 1970', vote('a', X, { timestamp: '0001-01-01T00:00:00Z' })],
    ['the first instant of 1970', vote('a', X, { timestamp: '1970-01-01T00:00:00Z' })],
    [
      'the same vote in other spellings',
      {
        ...vote('a', X, { timestamp: '2026-03-01T10:20:30.1Z' }),
        height: 10,
        round: '0',
        block_id: { hash: X.hash.toLowerCase(), part_set_header: { total: '1', hash: X.parts.hash } },
        validator_address: addressOf('a').toLowerCase(),
        timestamp: '2026-03-01T12:20:30.100+02:00',
      },
    ],
  ])('%s', async (_, other) => {
    expect(await audit([blockWith([duplicateVote(vote('a', X), other)])])).toMatchObject({
      verdict: 'clean',
      messages: 2,
    });
  });

  it('a vote whose timestamp was changed by a nanosecond', async () => {
    const report = await audit([
      blockWith([duplicateVote(vote('a', X), { ...vote('a', Y), timestamp: '2026-03-01T10:20:30.123456788Z' })]),
    ]);
    expect(report.counts).toMatchObject({ equivocations: 0, unverifiedConflicts: 1, badSignatures: 1 });
  });
});

it.each(ED25519_TORSION_SUBGROUP.slice(1))(
  'convicts on a signature that only ZIP-215 accepts, off by %s',
  async (torsion) => {
    const { Point, utils } = ed25519;
    const { scalar, pointBytes } = utils.getExtendedPublicKey(hash('sha256', 'seed of a', 'buffer'));
    const [second, nonce] = [vote('a', Y), 12345n];
    const r = Point.BASE.multiply(nonce).add(Point.fromHex(torsion)).toBytes();
    const challenge = bytesToNumberLE(hash('sha512', Buffer.concat([r, pointBytes, signBytes(second)]), 'buffer'));
    const signature = Buffer.concat([r, numberToBytesLE((nonce + challenge * scalar) % Point.Fn.ORDER, 32)]);
    expect(verifyEd25519(signature, signBytes(second), pointBytes)).toBe(false);
    const block = blockWith([duplicateVote(vote('a', X), { ...second, signature: signature.toString('base64') })]);
    expect(accused(await audit([block]))).toEqual([offence('a')]);
  },
);

describe('damage', () => {
  it.each([
    [{ timestamp: '2026-02-30T00:00:00Z' }, 'expected a timestamp'],
    [{ height: '0' }, 'expected a height'],
    [{ height: 1e30 }, 'expected a height'],
    [{ round: -1 }, 'expected a round'],
    [{ type: 32 }, 'expected a type of vote'],
    [{ block_id: { hash: X.hash } }, 'expected a hash of parts'],
    [{ validator_address: 'AB' }, 'expected a validator’s address'],
  ])('rejects the vote with %j, and keeps the others', async (fields, cause) => {
    const report = await audit([blockWith([duplicateVote({ ...vote('b', X), ...fields }, vote('b', X)), evidence])]);
    expect([accused(report), causes(report)]).toEqual([[offence('a')], [expect.stringContaining(cause)]]);
  });

  it.each([
    [
      { jsonrpc: '2.0', error: { code: -32603, message: 'Internal error', data: 'height 5 is not available' } },
      'height 5 is not',
    ],
    [reply({ node_info: {} }), 'got an object with node_info'],
    ['<html>502</html>', 'not valid JSON'],
    [`{"header":{"chain_id":"x","chain_id":"y"}}`, 'repeated name'],
    [`{"a":${'['.repeat(100_000)}${']'.repeat(100_000)}}`, 'nesting deeper'],
  ])('rejects a document that holds no votes: %#', async (document, cause) => {
    const report = await audit([document, canonical]);
    expect([report.verdict, causes(report)]).toEqual(['inconclusive', [expect.stringContaining(cause)]]);
  });

  it('keeps what comes before a cut, and the documents after it', async () => {
    const whole = JSON.stringify(blockWith([evidence], commit(X, [vote('b', X), vote('c', X)])));
    const report = await audit([`${whole.slice(0, -40)}\n${JSON.stringify(signedHeader(Y, [vote('b', Y)]))}\n`]);
    expect([accused(report).sort(), causes(report)]).toEqual([
      [offence('a'), offence('b')].sort(),
      [expect.stringMatching(/^1: .*cut short/)],
    ]);
  });
});
