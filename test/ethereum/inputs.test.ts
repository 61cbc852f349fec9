import { spawnSync } from 'node:child_process';
import { cpSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { gzipSync } from 'node:zlib';
import { aggregateSignatures, Signature } from '@chainsafe/blst';
import { ssz } from '@lodestar/types';
import { bls12_381 } from '@noble/curves/bls12-381.js';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { createRandom } from '../../src/system/random.js';
import { byzaudit, jsonLines, scratchFile } from '../support/command.js';
import {
  attestation,
  audit,
  committeesReply,
  event,
  offencesIn,
  replies,
  rootOf,
  roster,
  saved,
  signedBlock,
  signedHeader,
  voteData,
  withBits,
} from './chain.js';

const [data, otherData] = [voteData(10, 11), voteData(10, 11, { head: 1 })];
const [vote, doubleVote] = [attestation(data, [1, 2, 9]), attestation(otherData, [2])];
const committees = [
  [9, 4, 1],
  [5, 6],
  [2, 0, 3],
];

/** A value of an SSZ type with something in every field and list. */
function sample(type, random) {
  const some = (length, make) => Array.from({ length }, make);
  const someBytes = (length) => Uint8Array.from(some(length, () => random.below(256)));
  if (type.fields)
    return Object.fromEntries(Object.entries(type.fields).map(([name, of]) => [name, sample(of, random)]));
  if (type.elementType) return some(type.length ?? Math.min(2, type.limit), () => sample(type.elementType, random));
  const empty = type.defaultValue();
  if (empty instanceof Uint8Array) return someBytes(type.lengthBytes ?? 7);
  if (empty.bitLen === undefined) return typeof empty === 'bigint' ? BigInt(random.below(1e9)) : random.below(20);
  return empty.constructor.fromBoolArray(some(type.lengthBits ?? 11, (_, at) => at % 3 === 0));
}

describe('blocks', () => {
  const whole = ['phase0', 'altair', 'bellatrix', 'capella', 'deneb', 'electra', 'fulu'];
  const types = [
    ...whole.map((fork) => [fork, 'BeaconBlock']),
    ...whole.slice(2, -1).map((fork) => [fork, 'BlindedBeaconBlock']),
  ];

  test.each(types)('a %s %s has the root of its header', async (fork, name) => {
    const type = ssz[fork][name];
    const value = { ...sample(type, createRandom(1)), slot: 32 * whole.indexOf(fork), proposerIndex: 9 };
    const block = signedBlock(type, type.toJson(value));
    const { body, ...roots } = block.message;
    const bodyRoot = `0x${Buffer.from(type.fields.body.hashTreeRoot(value.body)).toString('hex')}`;
    const header = { message: { ...roots, body_root: bodyRoot }, signature: block.signature };
    const forged = { ...block, message: { ...block.message, body: { ...body, graffiti: rootOf(7) } } };
    const proposalsIn = async (...documents) => offencesIn((await audit([documents])).equivocations);

    expect(await proposalsIn(forged, { version: fork, data: block }, { data: { header } })).toEqual([]);
    expect(await proposalsIn(forged, { data: block }, signedHeader(value.slot, 9, 1))).toEqual([
      `double-proposal 9 ${value.slot}`,
    ]);
  });

  const type = ssz.electra.BeaconBlock;
  const blockWith = (lists) => {
    const empty = type.toJson({ ...type.defaultValue(), slot: 353, proposerIndex: 9 });
    return signedBlock(type, { ...empty, body: { ...empty.body, ...lists } });
  };

  test('their attestations and slashings are audited', async () => {
    const block = blockWith({
      attestations: [withBits(vote, committees, true)],
      attester_slashings: [
        { attestation_1: attestation(voteData(4, 12), [1, 7]), attestation_2: attestation(voteData(5, 6), [7]) },
      ],
      proposer_slashings: [{ signed_header_1: signedHeader(3, 4, 0), signed_header_2: signedHeader(3, 4, 1) }],
    });
    const report = await audit([[{ version: 'electra', data: block }, committeesReply(data.slot, committees)]]);
    expect(offencesIn(report.equivocations)).toEqual([
      'double-proposal 4 3',
      'surround-vote 1 12',
      'surround-vote 7 12',
    ]);
    expect(report).toMatchObject({ messages: 6, badSignatures: [], rejected: [] });
  });

  test('one of an unknown fork is rejected, but its attestations are read', async () => {
    const { message, signature } = blockWith({ attestations: [withBits(vote, committees, true)] });
    const unknown = { message: { ...message, body: { ...message.body, execution_payload: undefined } }, signature };
    const report = await audit([[unknown, committeesReply(data.slot, committees), doubleVote]]);
    expect(report).toMatchObject({ convicted: ['2'], rejected: [{ line: 1, cause: expect.stringMatching(/header/) }] });
  });
});

describe('files as they are saved', () => {
  const single = { committee_index: '2', attester_index: '2', data: otherData, signature: doubleVote.signature };
  const both = [vote, doubleVote];

  test.each([
    ['replies without line breaks', both.map((each) => JSON.stringify({ data: [each] })).join('')],
    ['an array from jq', JSON.stringify([{ data: [vote] }, { data: doubleVote }], null, 2)],
    [
      'numbers and capitals',
      jsonLines(both)
        .replace(/"(\d+)"/g, '$1')
        .replace(/0x\w+/g, (hex) => hex.toUpperCase()),
    ],
    ['gzip', gzipSync(jsonLines(both))],
    ['UTF-16', Buffer.from(`\ufeff${jsonLines(both)}`, 'utf16le')],
    ['a slashing from the pool', [{ version: 'electra', data: [{ attestation_1: vote, attestation_2: doubleVote }] }]],
    ['an aggregate and proof', [{ message: { aggregator_index: '1', aggregate: vote }, signature: '0x00' }, single]],
    ['an empty slot and the roster', [{ code: 404, message: 'NOT_FOUND' }, ...Object.values(replies), ...both]],
    [
      'an event stream',
      [
        ':\n\n',
        event('head', { slot: '10', block: rootOf(1), epoch_transition: false }),
        event('attestation', withBits(vote, committees, true)),
        event('voluntary_exit', { message: { epoch: '1', validator_index: '1' }, signature: '0x00' }),
        event('payload_attributes', { version: 'electra', data: { proposer_index: '1' } }),
        event('single_attestation', single),
        JSON.stringify(committeesReply(data.slot, committees)),
      ].join(''),
    ],
  ])('%s', async (_, content) => {
    expect(await audit([content])).toMatchObject({ messages: 2, convicted: ['2'], rejected: [], badSignatures: [] });
  });

  test.each([
    [{ code: 500, message: 'state is pruned' }, /state is pruned/],
    [{ sender: '1', slot: 2, payload: 3 }, /expected an attestation/],
    [withBits(vote, committees, true), /no committee 0 of slot 352/],
    [{ ...vote, attesting_indices: ['1', `${2 ** 40}`] }, /validator indices below/],
    [{ ...vote, data: { ...data, slot: `${2n ** 64n}` } }, /"slot"/],
    [{ ...withBits(vote, committees, true), aggregation_bits: '0x0100' }, /bit that ends it/],
    [{ pubkey: `0x${'aa'.repeat(48)}`, signed_blocks: [{ slot: '1' }] }, /names the chain/],
  ])('what cannot be used is rejected: %#', async (document, cause) => {
    const report = await audit([[vote, document]]);
    expect(report).toMatchObject({
      verdict: 'inconclusive',
      rejected: [{ line: 2, cause: expect.stringMatching(cause) }],
    });
  });
});

test('the kernel reads runs of objects as the general reader reads them in another order of fields', async () => {
  const number = fc.oneof(
    { arbitrary: fc.nat(3).map(String), weight: 20 },
    fc.constantFrom('01', '64', '', '33554432', '4294967297'),
  );
  const hash = fc.oneof(
    { arbitrary: fc.nat(1).map(rootOf), weight: 20 },
    fc.constantFrom(rootOf(1).toUpperCase(), '0xab'),
  );
  const list = fc.array(fc.oneof({ arbitrary: fc.nat(9).map(String), weight: 40 }, fc.constant('99999999')), {
    maxLength: 6,
  });
  const fields = { noNullPrototype: true };
  const checkpoint = fc.record({ epoch: number, root: hash }, fields);
  const signed = fc.record(
    { slot: number, index: number, beacon_block_root: hash, source: checkpoint, target: checkpoint },
    fields,
  );
  const votes = fc.array(fc.record({ attesting_indices: list, data: signed, signature: hash }, fields), {
    minLength: 1,
    size: 'medium',
  });
  const listed = fc.array(fc.record({ index: number, slot: number, validators: list }, fields), {
    minLength: 1,
    size: 'medium',
  });
  const inBits = ['0x03', '0x07', '0x0f'].map((bits) => ({
    aggregation_bits: bits,
    data: voteData(0, 0, { head: 5 }),
  }));
  const reversed = (object) => Object.fromEntries(Object.entries(object).reverse());
  const property = fc.asyncProperty(votes, listed, fc.boolean(), async (votes, listed, inArray) => {
    const [fast, general] = await Promise.all(
      [(object) => object, reversed].map(async (order) => {
        const [own, reply] = [votes.map(order), { data: listed.map(order) }];
        const text = inArray
          ? JSON.stringify([...own, reply, ...inBits], null, 1)
          : jsonLines([...own, reply, ...inBits]);
        const report = await audit([text], { roster: undefined });
        return JSON.stringify(report, (name, value) => (name === 'file' ? undefined : value));
      }),
    );
    expect(fast).toBe(general);
  });
  await fc.assert(property, { numRuns: 60 });
});

describe('committees', () => {
  const inBits = withBits(vote, committees, true);

  test('of another size leave the aggregate unread', async () => {
    const report = await audit([[inBits, committeesReply(data.slot, [[9, 4, 1, 8], [5], [2, 0, 3]])]]);
    expect(report.rejected).toMatchObject([{ cause: expect.stringMatching(/do not fit/) }]);
  });

  test('of another fork neither frame nor shield, in either order', async () => {
    const given = [committees, committees.map((members) => members.map((member) => member + 10))].map((own) =>
      committeesReply(data.slot, own),
    );
    for (const order of [given, given.toReversed()]) {
      const report = await audit([[...order, inBits, inBits, attestation(otherData, [2, 12])]]);
      expect(report).toMatchObject({ messages: 3, convicted: ['2'], badSignatures: [] });
      const forged = { ...inBits, signature: doubleVote.signature };
      expect((await audit([[...order, forged]])).badSignatures).toHaveLength(1);
    }
  });
});

describe('signatures', () => {
  const reasonsFor = async (...documents) => (await audit([documents])).badSignatures.map(({ reason }) => reason);
  const { Point } = bls12_381.G2;

  test('each way of failing has its reason', async () => {
    const wrongFork = { ...attestation(voteData(8, 9), [1]), data };
    const infinite = { attesting_indices: [], data, signature: '0xc0'.padEnd(194, '0') };
    const unlisted = { ...vote, attesting_indices: ['1', '5000'] };
    expect(
      await reasonsFor(
        { data, attesting_indices: ['1'] },
        unlisted,
        { ...vote, signature: '0x12' },
        wrongFork,
        infinite,
      ),
    ).toEqual(['missing', 'no-key', 'wrong', 'wrong', 'wrong']);
  });

  test('two that were swapped fail, although their sum is right', async () => {
    const [a, b] = [attestation(data, [1]), attestation(data, [2])];
    const others = Array.from({ length: 20 }, (_, at) => attestation(data, [3 + at]));
    const swapped = [
      { ...a, signature: b.signature },
      { ...b, signature: a.signature },
    ];
    expect((await audit([[...swapped, ...others]])).badSignatures.map(({ line }) => line)).toEqual([1, 2]);
  });

  test('one outside the subgroup fails, alone and beside others on the same data', async () => {
    const onCurve = (x) => {
      try {
        return Signature.fromHex(`0x80${x.toString(16).padStart(190, '0')}`);
      } catch {
        return onCurve(x + 1);
      }
    };
    // Multiplying by the subgroup's order leaves the part that lies outside it.
    let [multiple, outside] = [onCurve(1), undefined];
    for (let order = Point.Fn.ORDER; order > 0n; order >>= 1n, multiple = aggregateSignatures([multiple, multiple])) {
      if (order & 1n) outside = aggregateSignatures(outside ? [outside, multiple] : [multiple]);
    }
    const bent = { ...vote, signature: aggregateSignatures([Signature.fromHex(vote.signature), outside]).toHex() };
    const others = Array.from({ length: 20 }, (_, at) => attestation(data, [3 + at]));
    expect([await reasonsFor(bent), await reasonsFor(bent, ...others)]).toEqual([['wrong'], ['wrong']]);
  });
});

describe('the roster', () => {
  const { genesis, spec, validators } = replies;
  const listing = (index, pubkey) => ({ data: { index: `${index}`, validator: { pubkey } } });
  const firstKey = validators.data[0].validator.pubkey;

  test.each([
    [[genesis, validators], /config\/spec/],
    [[genesis, spec, { code: 503, message: 'syncing' }], /syncing/],
    [[genesis, spec, validators, listing(30, firstKey)], /two validators, 0 and 30/],
    [[genesis, spec, validators, listing(1, firstKey)], /two keys/],
    [[genesis, spec, listing(1, '0xc0'.padEnd(98, '0'))], /not a BLS public key/],
  ])('is refused: %#', async (documents, message) => {
    await expect(audit([[vote]], { roster: saved(documents) })).rejects.toThrow(message);
  });

  test('may be the replies themselves, and large, with keys that are never decoded', async () => {
    const large = [genesis, spec, validators, listing(2 ** 20, '0x9f'.padEnd(98, 'f'))];
    expect((await audit([[vote, doubleVote]], { roster: large })).convicted).toEqual(['2']);
  });
});

describe('the command', () => {
  test('gives one report on any number of threads, states the stake, and exports the slashing', () => {
    const many = Array.from({ length: 300 }, (_, at) => attestation(voteData(20 + at, 21 + at), [at % 20]));
    const log = saved(
      Array.from({ length: 3 }, () => [...many, vote])
        .flat()
        .concat(doubleVote),
    );
    const [proofs, folder] = [scratchFile('proofs.json'), scratchFile('slashings')];
    const args = ['audit', log, '--format', 'ethereum', '--roster', roster];
    const [one, two] = ['1', '2'].map((threads) =>
      byzaudit([...args, '--threads', threads, '--memory', '2M', '--json']),
    );
    expect(one.report).toMatchObject({ messages: 904, convicted: ['2'] });
    expect(two.report).toEqual(one.report);
    const { stdout } = byzaudit([...args, '--proofs', proofs]);
    expect(stdout).toMatch(/in 1 target epoch\. .* 4\.1666% of the.* for target epoch (\d+) .* target epoch \1 /s);
    const verified = byzaudit(['verify', proofs, '--roster', roster, '--export', folder]);
    expect([verified.status, verified.stdout]).toEqual([0, expect.stringContaining('for target epoch')]);
    const [name] = readdirSync(folder);
    expect(Object.values(JSON.parse(readFileSync(join(folder, name), 'utf8')))).toEqual(
      expect.arrayContaining([vote, doubleVote]),
    );
  });

  test('without blst, gives the install command for a roster and needs nothing without one', () => {
    const project = scratchFile('project');
    mkdirSync(join(project, 'node_modules'), { recursive: true });
    for (const name of ['dist', 'package.json']) cpSync(name, join(project, name), { recursive: true });
    for (const name of readdirSync('node_modules').filter((each) => each !== '@chainsafe')) {
      symlinkSync(resolve('node_modules', name), join(project, 'node_modules', name));
    }
    const args = [join(project, 'dist/byzaudit.cjs'), 'audit', saved([vote]), '--format', 'ethereum'];
    const run = (...more) => spawnSync(process.execPath, [...args, ...more], { encoding: 'utf8', env: {} });
    expect(run().status).toBe(0);
    expect(run('--roster', roster)).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('npm install @chainsafe/blst'),
    });
  });
});
