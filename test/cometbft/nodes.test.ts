// What nodes give besides blocks and commits.
import { ED25519_TORSION_SUBGROUP } from '@noble/curves/ed25519.js';
import { describe, expect, it } from 'vitest';
import { verifyProofs } from '../../src/index.js';
import { accused, publicKeyOf } from '../audit/support.js';
import { causes } from '../logs/support.js';
import { jsonLines } from '../support/command.js';
import {
  addressOf,
  asProtobufJson,
  blockId,
  blockWith,
  CHAIN,
  duplicateVote,
  header,
  NIL,
  proposal,
  reply,
  signedHeader,
  TIME,
  validator,
  validatorsReply,
  vote,
  walEntry,
} from './chain.js';
import { audit, jsonFile, offence, roster } from './support.js';

const [X, Y] = [blockId('X'), blockId('Y')];
const honest = signedHeader(X, [vote('a', X), vote('b', X)]);
const doubleSigned = (name, fields) => blockWith([duplicateVote(vote(name, X, fields), vote(name, Y, fields))]);
const onChain = { chainId: CHAIN };

const entry = (type, value) => ({ time: TIME, msg: { type: `tendermint/${type}`, value } });
const received = (message) => {
  const name = message.Type ? 'Proposal' : 'Vote';
  return entry('wal/MsgInfo', { msg: { type: `tendermint/${name}`, value: { [name]: message } }, peer_key: '' });
};
const LOGS = {
  'as wal2json prints it': (messages) =>
    jsonLines([
      entry('wal/EndHeightMessage', { height: '9' }),
      'ENDHEIGHT 9',
      entry('wal/TimeoutInfo', { duration: '1000000', height: '10', round: 0, step: 1 }),
      entry('event/RoundState', { height: '10', round: 0, step: 'RoundStepPropose' }),
      entry('wal/MsgInfo', { msg: { type: 'tendermint/BlockPart', value: { Height: '10', Part: { index: 0 } } } }),
      ...messages.map(received),
    ]),
  'as the node keeps it': (messages) => Buffer.concat([undefined, ...messages].map(walEntry)),
};

describe.each(Object.entries(LOGS))('a write-ahead log %s', (_, logOf) => {
  it('is clean with one proposal at two times, and another in the next round', async () => {
    const later = '2026-03-01T10:20:31.000000001Z';
    const messages = [
      proposal('c', X),
      proposal('c', X, { timestamp: later }),
      proposal('c', Y, { round: 1, pol_round: 0 }),
      vote('a', NIL),
    ];
    expect(await audit([logOf(messages)], onChain)).toMatchObject({ verdict: 'clean', messages: 4 });
  });

  it.each([
    ['precommit', [vote('c', X), vote('c', NIL)]],
    ['proposal', [proposal('c', X), proposal('c', Y)]],
    ['proposal', [proposal('c', X, { round: 2 }), proposal('c', X, { round: 2, pol_round: 1 })]],
  ])('proves a double %s', async (kind, messages) => {
    const { equivocations, proofs } = await audit([logOf(messages)], { ...onChain, proofs: true });
    expect(equivocations).toMatchObject([{ kind, sender: addressOf('c'), evidence: 'proven' }]);
    expect(verifyProofs(proofs, roster)).toMatchObject([{ holds: true }]);
  });

  it('accuses nobody for the proposals of two validators, or of a stranger', async () => {
    const report = await audit([logOf([proposal('a', X), proposal('b', Y), proposal('stranger', Y)])], onChain);
    expect(report).toMatchObject({
      convicted: [],
      badSignatures: [{ claimedSender: 'unknown-proposer', reason: 'no-key' }],
    });
  });
});

it('reads a binary log up to its damage, and says so', async () => {
  const log = LOGS['as the node keeps it']([vote('c', X), vote('c', Y), vote('a', X)]);
  log[log.length - 9] ^= 1;
  const report = await audit([log], onChain);
  expect([accused(report), causes(report)]).toEqual([[offence('c')], [expect.stringMatching(/^4: .*damaged at byte/)]]);
});

it('reads a proposal in protobuf’s JSON, which leaves out a pol_round of zero', async () => {
  const { Type, ...fields } = proposal('c', X, { round: 1, pol_round: 0 });
  const written = { ...asProtobufJson(fields), type: 'SIGNED_MSG_TYPE_PROPOSAL' };
  expect(await audit([written], onChain)).toMatchObject({ verdict: 'clean', messages: 1 });
});

it('takes no request, acknowledgement or timeout of a websocket for an error', async () => {
  const event = (type, value) => reply({ query: 'tm.event EXISTS', data: { type: `tendermint/event/${type}`, value } });
  const capture = jsonLines([
    { jsonrpc: '2.0', id: 1, method: 'subscribe', params: { query: 'tm.event EXISTS' } },
    reply({}),
    event('RoundState', { height: '10', round: 0, step: 'RoundStepPrecommitWait' }),
    event('CompleteProposal', { height: '10', round: 0, block_id: X }),
    event('Vote', { Vote: vote('a', X) }),
  ]);
  expect(await audit([capture], onChain)).toMatchObject({ verdict: 'clean', messages: 1 });
});

describe('what a reply leaves out', () => {
  const page = (...heights) =>
    reply({ blocks: heights.map((height) => ({ block: { header: { ...header, height } } })), total_count: '3' });
  const listed = {
    evidence: [
      { '@type': '/cosmos.evidence.v1beta1.Equivocation', height: '10', consensus_address: 'cosmosvalcons1x' },
    ],
  };
  const slashed = reply({
    data: {
      type: 'tendermint/event/NewBlockEvents',
      value: { events: [{ type: 'slash', attributes: [{ key: 'reason', value: 'double_sign' }] }] },
    },
  });
  const attack = blockWith([
    { value: { ConflictingBlock: { signed_header: signedHeader(Y, [vote('c', Y, { round: 1 })]) } } },
  ]);
  const dump = reply({
    round_state: {
      validators: { validators: [] },
      votes: [{ prevotes: ['nil-Vote', 'Vote{0:C888306A908A 10/00/…}'] }],
    },
  });

  it.each([
    [/search with 3 blocks, of which the audit has 2/, page('1', '2')],
    [/double signing by cosmosvalcons1x at height 10/, listed],
    [/a slashing for double signing/, slashed],
    [/an attack on a light client at height 10/, attack],
    [/abbreviates its votes, so 1 could not be read/, dump],
  ])('is told: %s', async (cause, document) => {
    const report = await audit([honest, document]);
    expect([report.verdict, causes(report)]).toEqual(['inconclusive', [expect.stringMatching(cause)]]);
  });

  it('is no gap once other files fill it', async () => {
    expect((await audit([page('1', '2'), honest, page('3')])).verdict).toBe('clean');
    expect((await audit([listed, slashed, doubleSigned('a')])).rejected).toEqual([]);
  });

  it('does not hide the reply that follows a cut on the same line', async () => {
    const whole = JSON.stringify(reply(doubleSigned('a')));
    for (let cut = 1; cut < whole.length; cut += 13) {
      expect(accused(await audit([whole.slice(0, cut) + whole])), `cut at ${cut}`).toEqual([offence('a')]);
    }
  });
});

describe('a roster', () => {
  const rosterOf = (...documents) => ({ roster: jsonFile(jsonLines(documents)) });
  const failure = (data) => ({ jsonrpc: '2.0', id: -1, error: { code: -32603, message: 'Internal error', data } });

  it('may have its keys in gentxs, and then names the chain', async () => {
    const pubkey = { '@type': '/cosmos.crypto.ed25519.PubKey', key: publicKeyOf('a') };
    const genesis = { chain_id: CHAIN, app_state: { genutil: { gen_txs: [{ body: { messages: [{ pubkey }] } }] } } };
    const report = await audit([duplicateVote(vote('a', X), vote('a', Y))], rosterOf(genesis));
    expect([accused(report), report.convictedPower, report.notes]).toEqual([[offence('a')], undefined, []]);
  });

  it('weighs an offence by the set of its own height', async () => {
    const at = (height, ...validators) => reply({ ...validatorsReply(validators).result, block_height: height });
    const options = rosterOf(
      at('10', validator('a', 1), validator('b', 9)),
      at('11', validator('a', 5), validator('e', 2)),
    );
    const powerAt = async (height) =>
      (await audit([doubleSigned('a', { height }), signedHeader(X, [vote('e', X)])], options)).convictedPower;
    expect(await Promise.all(['10', '11', '12'].map(powerAt))).toEqual([
      { held: '1', total: '10' },
      { held: '5', total: '7' },
      undefined,
    ]);
  });

  it.each([null, 'AAAA', Buffer.from(ED25519_TORSION_SUBGROUP[1], 'hex').toString('base64')])(
    'outlives the unusable key %s',
    async (value) => {
      const unusable = {
        address: 'AB'.repeat(20),
        pub_key: { type: 'tendermint/PubKeyEd25519', value },
        voting_power: '3',
      };
      const report = await audit([doubleSigned('a')], rosterOf(validatorsReply([validator('a', 1), unusable])));
      expect(report).toMatchObject({
        convictedPower: { held: '1', total: '4' },
        notes: [{ code: 'roster-incomplete' }],
      });
    },
  );

  it('shows the node’s own error, unless it only says that the pages have ended', async () => {
    await expect(audit([honest], rosterOf(failure('height 5 is not available')))).rejects.toThrow(
      'height 5 is not available',
    );
    expect((await audit([honest], rosterOf(roster, failure('height 5 is not available')))).notes[0].text).toContain(
      'height 5',
    );
    expect(
      (await audit([honest], rosterOf(roster, failure('page should be within [1, 1] range, given 2')))).notes,
    ).toEqual([]);
  });
});
