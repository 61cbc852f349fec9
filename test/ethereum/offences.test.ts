import {
  assertValidAttesterSlashing,
  assertValidProposerSlashing,
  getAttesterSlashableIndices,
  isSlashableAttestationData,
} from '@lodestar/state-transition';
import { ssz } from '@lodestar/types';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { auditSteps } from '../../src/audit/audit.js';
import { createJob } from '../../src/audit/job.js';
import { runHere } from '../../src/audit/steps.js';
import { memoryStorage } from '../../src/audit/storage.js';
import { formatProofs, verifyProofFile } from '../../src/index.js';
import { ethereumProtocol as protocol } from '../../src/protocols/ethereum/protocol.js';
import { loadRoster } from '../../src/protocols/load.js';
import { createRandom } from '../../src/system/random.js';
import { jsonLines, scratchFile } from '../support/command.js';
import {
  attestation,
  audit,
  committeesReply,
  config,
  ELECTRA_EPOCH,
  GENESIS_ROOT,
  offencesIn,
  pubkeys,
  roster,
  signedHeader,
  VALIDATORS,
  voteData,
  withBits,
} from './chain.js';

await protocol.prepare();

const EVERYONE = Array.from({ length: VALIDATORS }, (_, index) => index);
/** On both sides of a fork, and past what a double can count. */
const EPOCHS = [4, 5, 8, 9, 10, 11, 12, 70_000, 2n ** 53n, 2n ** 53n + 1n, 2n ** 64n - 2n];
const seeds = fc.integer({ min: 0, max: 2 ** 31 });

/** Signed objects in every form. A quarter list somebody who did not sign, or carry another's signature. */
function scenario(seed) {
  const random = createRandom(seed);
  const pick = (items) => items[random.below(items.length)];
  const shuffling = random.shuffled(EVERYONE);
  const committees = [shuffling.slice(0, 7), shuffling.slice(7, 15), shuffling.slice(15)];
  const votes = [];
  for (let count = 4 + random.below(14); count > 0; count--) {
    const target = random.below(EPOCHS.length);
    const source = random.below(4) === 0 ? random.below(EPOCHS.length) : Math.max(0, target - 1);
    const form = pick(['indexed', 'single', 'electra', 'phase0']);
    const index = form === 'phase0' ? random.below(3) : 0;
    const data = voteData(EPOCHS[source], EPOCHS[target], { head: Number(random.below(4) === 0), index });
    const pool = random.shuffled(form === 'phase0' ? committees[index] : EVERYONE);
    const listed = pool.slice(0, form === 'single' ? 1 : 1 + random.below(6));
    const add = (indexed, isValid) => {
      const single = { committee_index: '0', attester_index: `${listed[0]}`, data, signature: indexed.signature };
      const inBits = form === 'electra' || form === 'phase0';
      const document = inBits
        ? withBits(indexed, committees, form === 'electra')
        : form === 'single'
          ? single
          : indexed;
      votes.push({ indexed, isValid, document, needs: inBits ? [committeesReply(data.slot, committees)] : [] });
    };
    const fault = random.below(8);
    const signers = fault === 0 ? [pool[6], ...listed.slice(1)] : listed;
    const indexed = attestation(data, listed, signers);
    add(indexed, fault !== 0);
    if (fault === 1 && form !== 'single')
      add({ ...indexed, attesting_indices: [...listed, pool[6]].map(String) }, false);
    if (fault === 2) add(indexed, true);
  }
  const proposals = Array.from({ length: random.below(6) }, () => {
    const [proposer, isValid] = [random.below(2), random.below(4) > 0];
    const document = signedHeader(319 + random.below(2), proposer, random.below(2), isValid ? proposer : 5);
    return { document, isValid, needs: [] };
  });
  return { random, votes, proposals, objects: random.shuffled([...votes, ...proposals]) };
}

function bruteForce(votes, proposals) {
  const found = new Set();
  for (const { indexed: a } of votes) {
    for (const { indexed: b } of votes) {
      const [first, second] = [a, b].map(({ data }) => ssz.phase0.AttestationDataBigint.fromJson(data));
      if (!isSlashableAttestationData(first, second)) continue;
      const rule = first.target.epoch === second.target.epoch ? 'double-vote' : 'surround-vote';
      for (const signer of a.attesting_indices.filter((each) => b.attesting_indices.includes(each))) {
        found.add(`${rule} ${signer} ${first.target.epoch}`);
      }
    }
  }
  for (const { message: a } of proposals.map(({ document }) => document)) {
    for (const { message: b } of proposals.map(({ document }) => document)) {
      if (a.slot === b.slot && a.proposer_index === b.proposer_index && a.body_root !== b.body_root) {
        found.add(`double-proposal ${a.proposer_index} ${a.slot}`);
      }
    }
  }
  return [...found].sort();
}

const valid = (objects) => objects.filter(({ isValid }) => isValid);
const documentsOf = (objects) => objects.flatMap(({ document, needs }) => [document, ...needs]);

/** The validators whom a beacon node would slash for an exported body. */
function slashedBy({ name, body }) {
  const slot = 32 * (ELECTRA_EPOCH + 1);
  if (name === 'proposer-slashing') {
    const slashing = ssz.phase0.ProposerSlashing.fromJson(body);
    const proposer = { slashed: false, activationEpoch: 0, withdrawableEpoch: Number.POSITIVE_INFINITY };
    assertValidProposerSlashing(config, pubkeys, slot, slashing, proposer);
    return [slashing.signedHeader1.message.proposerIndex];
  }
  const slashing = ssz.electra.AttesterSlashing.fromJson(body);
  assertValidAttesterSlashing(config, pubkeys, slot, VALIDATORS, slashing);
  return getAttesterSlashableIndices(slashing);
}

test('convicts exactly those whom a check of all valid pairs does, with proofs that a beacon node takes', async () => {
  const rules = new Set();
  const property = fc.asyncProperty(seeds, fc.constantFrom('all', 'conflicts'), async (seed, verify) => {
    const { random, votes, proposals, objects } = scenario(seed);
    const documents = random.shuffled(documentsOf(objects));
    const cut = 1 + random.below(documents.length - 1);
    const report = await audit([documents.slice(0, cut), documents.slice(cut)], { verify, proofs: true });
    expect(offencesIn(report.equivocations)).toEqual(bruteForce(valid(votes), valid(proposals)));
    expect(report).toMatchObject({ messages: objects.length, rejected: [], unverifiedConflicts: [] });
    if (verify === 'all') expect(report.badSignatures.length > 0).toBe(valid(objects).length < objects.length);

    const checked = await verifyProofFile(scratchFile('proofs.json', formatProofs(report.proofs)), roster, {
      exportProofs: true,
    });
    const slashed = checked.flatMap(({ exported }) => slashedBy(exported).map(String));
    expect(new Set(slashed)).toEqual(new Set(report.convicted));
    for (const { rule } of report.equivocations) rules.add(rule);
  });
  await fc.assert(property, { numRuns: 80 });
  expect(rules.size).toBe(3);
});

test('without a roster, lists the conflicts of all pairs and accuses nobody', async () => {
  const property = fc.asyncProperty(seeds, async (seed) => {
    const { votes, proposals, objects } = scenario(seed);
    const report = await audit([documentsOf(objects)], { roster: undefined });
    expect(offencesIn(report.unverifiedConflicts)).toEqual(bruteForce(votes, proposals));
    expect(report.convicted).toEqual([]);
  });
  await fc.assert(property, { numRuns: 60 });
});

test('proves the offences of two aggregates that differ only in a later signer', async () => {
  const [data, other] = [voteData(4, 5), voteData(4, 5, { head: 1 })];
  const report = await audit([[attestation(other, [3, 4]), attestation(data, [1, 3]), attestation(data, [1, 4])]], {
    proofs: true,
  });
  const checked = await verifyProofFile(scratchFile('proofs.json', formatProofs(report.proofs)), roster);
  expect(checked.flatMap(({ convicted }) => convicted).sort()).toEqual(['3', '4']);
  expect(report.convictedPower).toEqual({ held: '96000000000', total: '768000000000' });
});

function createArchive() {
  const [groups, checked, reads] = [new Map(), new Set(), []];
  return {
    kept: groups,
    reads,
    groups: () => groups.keys(),
    read: (group) => reads.push(group) && Buffer.concat(groups.get(group)),
    append: (group, bytes) => groups.set(group, [...(groups.get(group) ?? []), bytes]),
    isChecked: (digest) => checked.has(digest),
    markChecked(digest) {
      expect(checked.has(digest)).toBe(false);
      checked.add(digest);
    },
  };
}

function auditAgainst(archive, documents) {
  const bytes = Buffer.from(jsonLines(documents));
  const files = [{ name: 'batch', source: { bytes }, size: bytes.length }];
  const job = createJob({}, { roster: loadRoster(roster, protocol), protocol, hasReplays: false });
  const session = { job, protocol, files, storage: memoryStorage, maxChunkBytes: 2 ** 20, archive };
  return runHere(session, auditSteps(session, { recording: [{ name: 'batch', files }], replays: [] }, {}));
}

test('audits that share an archive find together what one audit of everything finds', () => {
  const property = fc.property(seeds, (seed) => {
    const { random, votes, proposals, objects } = scenario(seed);
    const archive = createArchive();
    const [found, given] = [new Set(), new Set()];
    while (objects.length > 0) {
      const batch = objects.splice(0, 1 + random.below(4));
      const committees = batch.flatMap(({ needs }) => needs).filter(({ data }) => !given.has(data[0].slot));
      for (const { data } of committees) given.add(data[0].slot);
      const report = auditAgainst(archive, [...committees, ...batch.map(({ document }) => document)]);
      expect(report).toMatchObject({ messages: batch.length, rejected: [] });
      for (const offence of offencesIn(report.equivocations.filter(({ evidence }) => evidence === 'proven'))) {
        found.add(offence);
      }
    }
    expect([...found].sort()).toEqual(bruteForce(valid(votes), valid(proposals)));
  });
  fc.assert(property, { numRuns: 60 });
});

test('the archive aggregates single votes, keeps no vote twice, and is read only where a conflict can lie', () => {
  const archive = createArchive();
  const singles = (epoch) => EVERYONE.map((signer) => attestation(voteData(epoch - 1, epoch), [signer]));
  for (const epoch of [5, 6, 7, 8, 8]) expect(auditAgainst(archive, singles(epoch)).verdict).toBe('clean');
  expect([...archive.kept.values()].map((appends) => String(Buffer.concat(appends)).split('\n').length)).toEqual([
    2, 2, 2, 2,
  ]);
  expect(archive.reads).toHaveLength(1);
  expect(auditAgainst(archive, [attestation(voteData(5, 9), [6])]).convicted).toEqual(['6']);
  expect(archive.reads).toHaveLength(3);
});

test('compares the histories of exports as a check of all pairs does, also across audits', async () => {
  const entry = fc.record({
    key: fc.nat(1),
    source: fc.nat(3),
    target: fc.nat(3),
    root: fc.nat(3),
    isBlock: fc.boolean(),
  });
  const pubkey = (key) => `0x${`a${key}`.repeat(48)}`;
  const exportOf = (entries) => ({
    data: entries.map(({ key, source, target, root, isBlock }) => {
      // 0 is the stand-in for a root that is not known, and 3 leaves it out.
      const known = root < 3 && { signing_root: `0x${`0${root}`.repeat(32)}` };
      return {
        pubkey: pubkey(key),
        signed_blocks: isBlock ? [{ slot: `${target}`, ...known }] : [],
        signed_attestations: isBlock ? [] : [{ source_epoch: `${source}`, target_epoch: `${target}`, ...known }],
      };
    }),
    metadata: { interchange_format_version: '5', genesis_validators_root: GENESIS_ROOT },
  });
  const entries = fc.array(entry, { minLength: 1, maxLength: 6 });
  const property = fc.asyncProperty(entries, entries, async (first, second) => {
    const expected = new Set();
    for (const a of [...first, ...second]) {
      for (const b of [...first, ...second].filter(({ key, isBlock }) => key === a.key && isBlock === a.isBlock)) {
        const rootsDiffer = a.root * b.root === 2;
        const add = (rule) => expected.add(`${rule} ${pubkey(a.key)} ${a.target}`);
        if (a.target === b.target && a.isBlock && rootsDiffer) add('double-proposal');
        if (a.target === b.target && !a.isBlock && (rootsDiffer || a.source !== b.source)) add('double-vote');
        if (!a.isBlock && a.source < b.source && b.target < a.target) add('surround-vote');
      }
    }
    const report = await audit([[exportOf(first)], [exportOf(second)]], { roster: undefined });
    expect(offencesIn(report.equivocations)).toEqual([...expected].sort());
    expect(report.equivocations.every(({ evidence }) => evidence === 'attested')).toBe(true);

    const archive = createArchive();
    const found = [first, second].flatMap((own) => offencesIn(auditAgainst(archive, [exportOf(own)]).equivocations));
    expect(new Set(found)).toEqual(expected);
  });
  await fc.assert(property, { numRuns: 150 });
});
