import { generateKeyPairSync, sign } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { attributeByzantine, auditFiles, formatProofs, verifyProofFile, verifyProofs } from '../../src/index.js';
import { csvOf } from '../logs/support.js';
import { byzaudit, jsonLines, scratchFile } from '../support/command.js';
import { NAMES, privateKeyOf, rosterOf } from './support.js';

const roster = rosterOf();
const signedUnder =
  (signedBytes) =>
  (record, key = record.sender) => ({
    ...record,
    signature: sign(null, signedBytes({ run: '', ...record }), privateKeyOf(key)).toString('base64'),
  });

describe('the GRANDPA example', () => {
  const flags = ['--protocol', 'examples/grandpa.mjs', '--roster', 'examples/grandpa-roster.json'];

  it('convicts, and verify needs the module again', () => {
    const proofs = scratchFile('proofs.json');
    const { report } = byzaudit(['audit', 'examples/grandpa.jsonl', ...flags, '--proofs', proofs, '--json']);
    expect(report).toMatchObject({
      badSignatures: [],
      equivocations: [{ run: '3', sender: 'dave', slot: '42', evidence: 'proven' }],
    });
    expect(byzaudit(['verify', proofs, ...flags]).status).toBe(0);
    expect(byzaudit(['verify', proofs, ...flags.slice(2)])).toMatchObject({
      status: 1,
      stdout: expect.stringContaining('grandpa/1'),
    });
  });

  it('is the module that the docs show', () => {
    expect(readFileSync('docs/protocols.md', 'utf8')).toContain(readFileSync('examples/grandpa.mjs', 'utf8'));
  });
});

describe('signed bytes that do not cover a spelling', () => {
  const signedBytes = ({ slot, payload }) => Buffer.concat([Buffer.from(`${slot}:`), Buffer.from(payload, 'hex')]);
  const vote = (payload) => signedUnder(signedBytes)({ sender: 'a', slot: 9, payload });
  const spellings = ['abcdef', 'ABCDEF', 'Abcdef', 'aBcdef', 'abCdef', 'abcDef', 'abcdEf', 'abcdeF', 'ABcdef'].map(
    vote,
  );

  it('convict nobody for it', () => {
    const report = attributeByzantine(spellings, { roster, signedBytes });
    expect(report).toMatchObject({ convicted: [], unverifiedConflicts: [{ reason: 'unauthenticated' }] });
  });

  it.each(['00', '11', '22', 'ff'])('hide no real second payload %s', (payload) => {
    const { proofs } = attributeByzantine([...spellings, vote(payload)], { roster, signedBytes, proofs: true });
    expect(verifyProofs(proofs, roster, { signedBytes })).toMatchObject([{ holds: true, convicted: ['a'] }]);
  });
});

it('is not misled by signed bytes that are written into one array', () => {
  const bytes = Buffer.alloc(8);
  const signedBytes = ({ payload }) => bytes.fill(payload);
  const vote = (sender, payload) => signedUnder(signedBytes)({ sender, slot: 1, payload });
  const records = [vote('a', 'P'), { ...vote('a', 'P'), payload: 'Q' }, vote('b', 'P'), vote('b', 'Q')];
  expect(attributeByzantine(records, { roster, signedBytes }).equivocations).toMatchObject([
    { sender: 'b', evidence: 'proven' },
  ]);
});

it('proves what was signed as text in a table', async () => {
  const signedBytes = ({ slot, digest }) => Buffer.from(`${slot} ${digest}`);
  const { digestOf } = await import('../../src/io/canonical.js');
  const rows = ['5', '6'].map((payload) =>
    signedUnder(signedBytes)({ sender: 'a', slot: 1, payload, digest: digestOf(payload) }),
  );
  const { proofs } = await auditFiles([scratchFile('log.csv', csvOf(rows))], { roster, signedBytes, proofs: true });
  expect(verifyProofs(proofs, roster, { signedBytes })).toMatchObject([{ holds: true }]);
});

describe('a rule across slots', () => {
  const signedBytes = ({ run, slot, payload }) => Buffer.from(JSON.stringify([run, String(slot), payload]));
  const surrounds = (a, b) => a.payload.source < b.payload.source && Number(b.slot) < Number(a.slot);
  const protocol = { name: 'spans/1', signedBytes, rules: [{ name: 'surround', holds: surrounds }] };
  const vote = (sender, source, slot, fields = {}) =>
    signedUnder(signedBytes)({ run: 'r', sender, slot, payload: { source }, ...fields });

  it('agrees with all pairs of the authentic messages, and its proofs hold', () => {
    const votes = fc.array(fc.tuple(fc.constantFrom(...NAMES.slice(0, 3)), fc.nat(4), fc.nat(12), fc.nat(3)), {
      minLength: 1,
      maxLength: 14,
    });
    const each = (drawn, verify) => {
      const records = drawn.map(([sender, source, slot, fate]) => ({
        ...vote(sender, source, slot),
        ...(fate === 0 && { signature: 'AAAA' }),
      }));
      const good = records.filter(({ signature }) => signature !== 'AAAA');
      const expected = good.filter((a) => good.some((b) => a.sender === b.sender && surrounds(a, b)));
      const report = attributeByzantine(records, { roster, protocol, verify, proofs: true });
      const named = (found) => new Set(found.map(({ sender, slot }) => `${sender}@${slot}`));
      expect(named(report.equivocations.filter(({ rule }) => rule === 'surround'))).toEqual(named(expected));
      expect(verifyProofs(report.proofs, roster, { protocol }).map(({ holds }) => holds)).toEqual(
        report.equivocations.map(() => true),
      );
    };
    fc.assert(fc.property(votes, fc.constantFrom('all', 'conflicts'), each), { numRuns: 100 });
  });

  it('is not shown by a proof under another rule’s name', () => {
    const [proof] = attributeByzantine([vote('a', 1, 9), vote('a', 2, 8)], { roster, protocol, proofs: true }).proofs;
    const altered = [
      { ...proof, type: 'equivocation' },
      { ...proof, messages: [proof.messages[0], vote('b', 2, 8)] },
    ];
    expect(verifyProofs(altered, roster, { protocol }).map(({ holds }) => holds)).toEqual([false, false]);
  });

  it('minds the boundaries of files that name no run', async () => {
    const files = [vote('a', 1, 9, { run: '' }), vote('a', 2, 8, { run: '' })].map((record) =>
      scratchFile('log.jsonl', jsonLines([record])),
    );
    expect((await auditFiles(files, { roster, protocol })).unverifiedConflicts).toMatchObject([
      { reason: 'separate-executions' },
    ]);
    expect((await auditFiles(files, { roster, protocol, oneRun: true })).convicted).toEqual(['a']);
  });

  it('is neither stopped nor escaped by a message that upsets it', () => {
    const rules = [
      { ...protocol.rules[0], candidates: (messages) => messages.map(({ payload }) => payload.source.absent.member) },
    ];
    const records = [vote('a', 1, 9), vote('a', 2, 8), vote('b', 1, 1), vote('b', 1, 2, { payload: null })];
    const report = attributeByzantine(records, { roster, protocol: { ...protocol, rules } });
    expect(report).toMatchObject({ convicted: ['a'], unverifiedConflicts: [{ sender: 'b', reason: 'rule-failed' }] });
  });

  it('leaves a conflict unverified without a roster', () => {
    expect(attributeByzantine([vote('a', 1, 9), vote('a', 2, 8)], { protocol }).verdict).toBe('inconclusive');
  });
});

it('loads a module with its own algorithm and roster, on threads too', () => {
  const module = scratchFile(
    'ecdsa.mjs',
    `import { appendFileSync } from 'node:fs';
    import { verify } from 'node:crypto';
    import { threadId } from 'node:worker_threads';
    appendFileSync(process.env.LOADS, threadId + '\\n');
    export default {
      name: 'ecdsa/1',
      signedBytes: ({ slot, payload }) => Buffer.from(JSON.stringify([slot, payload])),
      verifySignature: (signature, bytes, key) => verify('sha256', bytes, { key: Buffer.from(key), format: 'der', type: 'spki' }, signature),
      readRoster: (list) => ({ agents: new Map(list.map(({ id, key }) => [id, { publicKeys: [Buffer.from(key, 'hex')] }])) }),
    };`,
  );
  const { publicKey, privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  const vote = (slot, payload) => ({
    sender: 'v',
    slot,
    payload,
    signature: sign('sha256', Buffer.from(JSON.stringify([String(slot), payload])), privateKey).toString('hex'),
  });
  const log = scratchFile(
    'log.jsonl',
    jsonLines([...Array.from({ length: 4000 }, (_, slot) => vote(slot, 'P')), vote(7, 'Q')]),
  );
  const keys = scratchFile(
    'keys.json',
    JSON.stringify([{ id: 'v', key: publicKey.export({ format: 'der', type: 'spki' }).toString('hex') }]),
  );
  const [flags, proofs] = [['--protocol', module, '--roster', keys], scratchFile('proofs.json')];
  const env = { ...process.env, LOADS: scratchFile('loads') };
  const { report } = byzaudit(['audit', log, ...flags, '--threads', '2', '--proofs', proofs, '--json'], { env });
  expect(report).toMatchObject({ badSignatures: [], equivocations: [{ slot: '7', evidence: 'proven' }] });
  expect(readFileSync(env.LOADS, 'utf8').trim().split('\n')).toHaveLength(2);
  expect(byzaudit(['verify', proofs, ...flags], { env }).status).toBe(0);
}, 30_000);

it.each([
  ['export const name = "x";', /a name and a function signedBytes/],
  ['export default { name: "byzaudit/1", signedBytes() {} };', /belongs to a protocol of byzaudit/],
  ['export default { name: "x", signedBytes() {}, rules: [{ name: "equivocation", holds() {} }] };', /already a rule/],
  ['export default {', /cannot load .*bad\.mjs/],
])('refuses the module %s', (text, cause) => {
  const { status, stderr } = byzaudit(['audit', 'examples/votes.jsonl', '--protocol', scratchFile('bad.mjs', text)]);
  expect([status, stderr]).toEqual([2, expect.stringMatching(cause)]);
});

it('exports the proofs that hold', async () => {
  const text = `import grandpa from ${JSON.stringify(join(process.cwd(), 'examples/grandpa.mjs'))};
    export default { ...grandpa, exportProof: (rule, [a]) => ({ name: 'report', body: { rule, round: a.slot } }) };`;
  const options = { protocol: scratchFile('exporting.mjs', text), roster: 'examples/grandpa-roster.json' };
  const { proofs } = await auditFiles(['examples/grandpa.jsonl'], { ...options, proofs: true });
  const [path, folder] = [scratchFile('proofs.json', formatProofs(proofs)), scratchFile('exports')];
  expect(await verifyProofFile(path, options.roster, options)).toMatchObject([{ holds: true }]);
  byzaudit(['verify', path, '--roster', options.roster, '--protocol', options.protocol, '--export', folder]);
  expect(readdirSync(folder).map((name) => JSON.parse(readFileSync(join(folder, name), 'utf8')))).toEqual([
    { rule: 'equivocation', round: '42' },
  ]);
});
