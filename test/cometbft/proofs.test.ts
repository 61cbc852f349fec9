import { readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { verifyProofs } from '../../src/audit/verify.js';
import { createLayout } from '../../src/io/layout.js';
import { signedBytes } from '../../src/protocols/cometbft/signing.js';
import { readMessage } from '../../src/protocols/message.js';
import { accused, publicKeyOf } from '../audit/support.js';
import { utf16Of } from '../logs/support.js';
import { byzaudit, scratchFile } from '../support/command.js';
import {
  addressOf,
  blockId,
  blockWith,
  CHAIN,
  duplicateVote,
  NIL,
  reply,
  signBytes,
  TIME,
  validator,
  validatorsReply,
  vote,
} from './chain.js';
import { audit, jsonFile, offence, roster } from './support.js';

const X = blockId('X');
const doubleSigned = (name) => blockWith([duplicateVote(vote(name, NIL), vote(name, X))]);
const noteCodes = (report) => report.notes.map(({ code }) => code);

describe('proofs', () => {
  const lowerCase = { agents: { [addressOf('a').toLowerCase()]: { ed25519: publicKeyOf('a') } } };

  it('pass from --proofs to verify, under any form of roster', () => {
    const proofs = scratchFile('proofs.json');
    const flags = ['--format', 'cometbft', '--roster', jsonFile(roster), '--proofs', proofs];
    expect(byzaudit(['audit', jsonFile(doubleSigned('a')), ...flags]).status).toBe(1);
    expect(byzaudit(['verify', proofs, '--roster', jsonFile(lowerCase)]).status).toBe(0);
    const moved = scratchFile('proofs.json', readFileSync(proofs, 'utf8').replaceAll('10/0', '11/0'));
    expect(byzaudit(['verify', moved, '--roster', jsonFile(roster)]).status).toBe(1);
  });

  it('hold in memory', async () => {
    const { proofs } = await audit([doubleSigned('a')], { proofs: true });
    expect(verifyProofs(proofs, roster)).toMatchObject([{ holds: true, key: { sender: addressOf('a') } }]);
    expect(verifyProofs(proofs, validatorsReply([validator('b', 1)]))).toMatchObject([{ holds: false }]);
  });
});

describe('the signed bytes', () => {
  const record = { run: CHAIN, kind: 'precommit', sender: addressOf('a'), slot: '10/0', payload: X, timestamp: TIME };
  const bytesOf = (fields) => signedBytes(readMessage({ ...record, ...fields }, createLayout()));

  it('are CometBFT’s', () => expect(Buffer.from(bytesOf({}))).toEqual(signBytes(vote('a', X))));

  it.each([
    { payload: { ...X, hash: X.hash.toLowerCase() } },
    { payload: { ...X, hash: Buffer.from(X.hash, 'hex').toString('base64') } },
    { payload: { hash: X.hash, part_set_header: X.parts } },
    { payload: { ...X, parts: { ...X.parts, total: '1' } } },
    { payload: { ...X, note: 1 } },
    { payload: NIL },
    { payload: {} },
    { slot: '010/0' },
    { slot: '10' },
    { slot: '10/0/0' },
    { slot: `${2n ** 64n + 10n}/0` },
    { kind: 'Precommit' },
    { sender: addressOf('a').toLowerCase() },
    { recipient: 'b' },
    { run: '' },
    { timestamp: '2026-03-01T10:20:30.10Z' },
  ])('do not exist for %j', (fields) => expect(() => bytesOf(fields)).toThrow());
});

describe('rosters', () => {
  const { address, pub_key } = validator('a', 1);
  const secp = {
    address: 'AB'.repeat(20),
    pub_key: { type: 'tendermint/PubKeySecp256k1', value: 'A'.repeat(44) },
    voting_power: '100',
  };
  const { validators } = roster.result;
  const pages = [validators.slice(0, 2), validators.slice(2)].map((page) => validatorsReply(page, 4));

  it.each([
    ['genesis', { chain_id: CHAIN, validators: [{ address: '', pub_key, power: '1' }] }],
    ['/genesis', reply({ genesis: { validators: [{ address, pub_key, power: '1' }] } })],
    ['the Cosmos SDK’s genesis', { consensus: { validators: [{ address, pub_key, power: '1' }] } }],
    ['a light block', { validator_set: { validators: [{ pubKey: { ed25519: pub_key.value }, votingPower: 1 }] } }],
    [
      'a gateway’s reply',
      {
        validators: [
          { address: 'cosmosvalcons1x', pub_key: { '@type': '/cosmos.crypto.ed25519.PubKey', key: pub_key.value } },
        ],
      },
    ],
    ['UTF-16', utf16Of(JSON.stringify(roster))],
  ])('include %s', async (_, content) => {
    expect(accused(await audit([doubleSigned('a')], { roster: jsonFile(content) }))).toEqual([offence('a')]);
  });

  it.each([
    [validatorsReply([{ ...validator('b', 1), address }]), `${address} is listed with the key of ${addressOf('b')}`],
    [{ agents: { [address]: { ed25519: publicKeyOf('b') } } }, 'is listed with the key of'],
    [{ agents: { alice: { ed25519: publicKeyOf('a') } } }, 'an address'],
    [validatorsReply([secp]), 'no validator has an Ed25519 key'],
    [{ validators: [] }, 'the list of validators is empty'],
    [reply({ blocks: [] }), 'expected a roster'],
  ])('are refused when they do not fit: %#', async (content, cause) => {
    await expect(audit([doubleSigned('a')], { roster: jsonFile(content) })).rejects.toThrow(cause);
  });

  it('weigh the convicted by voting power', async () => {
    expect(noteCodes(await audit([doubleSigned('b')]))).toEqual([]);
    expect((await audit([doubleSigned('c')])).notes).toMatchObject([{ text: expect.stringContaining('30 of 90') }]);
  });

  it('claim no share where the roster gives no power', async () => {
    const { address, pub_key } = validators[2];
    const report = await audit([doubleSigned('c')], { roster: { agents: { [address]: { ed25519: pub_key.value } } } });
    expect([report.convicted, noteCodes(report)]).toEqual([[address], []]);
  });

  it('do not take one page for the whole power, and join pages', async () => {
    expect(noteCodes(await audit([doubleSigned('b')], { roster: pages[0] }))).toEqual(['roster-incomplete']);
    const joined = jsonFile(pages.map((page) => JSON.stringify(page)).join(''));
    expect(noteCodes(await audit([doubleSigned('c')], { roster: joined }))).toEqual(['over-budget']);
  });

  it('count the power of validators whose keys cannot be checked', async () => {
    const report = await audit([doubleSigned('c')], { roster: validatorsReply([...validators, secp]) });
    expect(report.notes).toMatchObject([{ code: 'roster-incomplete', text: expect.stringContaining('Only Ed25519') }]);
  });
});
