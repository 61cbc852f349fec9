import { appendFileSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { inspect } from 'node:util';
import { expect, test } from 'vitest';
import { auditFiles, createKeyFiles, DoubleSignError, Recorder } from '../../src/index.js';
import { scratchFile } from '../support/command.js';
import { thrownBy } from './support.js';

const vote = (payload, slot = 1) => ({ kind: 'vote', slot, payload });

function deployment() {
  const folder = scratchFile('deployment');
  const [roster, log] = [join(folder, 'roster.json'), join(folder, 'logs', 'all.jsonl')];
  const [keyFile] = createKeyFiles(['a', 'b', 'c'], { folder, rosterFile: roster, relayKinds: ['relay'] });
  const open = (agent, options = {}) =>
    new Recorder({ agent, keyFile: join(folder, `${agent}.key`), roster, log, run: 'r1', ...options });
  return { open, log, keyFile, audit: (options) => auditFiles([log], { roster, ...options }) };
}

test('sends, receives, forwardings and receipts make a clean log with no secret in it', async () => {
  const { open, log, keyFile, audit } = deployment();
  const [a, b, c] = ['a', 'b', 'c'].map((agent) => open(agent));
  const record = b.receive(JSON.stringify(a.send(vote({ block: 'P' }))));
  c.receive(b.forward(record, { recipient: 'c' }));
  a.receive(b.receipt(record));
  expect(await audit()).toMatchObject({ verdict: 'clean', messages: 6 });
  expect(readFileSync(log, 'utf8')).not.toContain(readFileSync(keyFile, 'utf8').split('\n')[1].slice(-40));
});

test('a forgery is refused and logged, and counts against nobody', async () => {
  const { open, audit } = deployment();
  const forgery = { ...open('a').send(vote('P')), payload: 'Q' };
  expect(thrownBy(() => open('b').receive(forgery)).code).toBe('bad-signature');
  expect(await audit()).toMatchObject({ convicted: [], badSignatures: [{ claimedSender: 'a', line: 2 }] });
});

test('under signed bytes that cover the recipient, only what verifies in the log is accepted', async () => {
  const signedBytes = (m) => Buffer.from(JSON.stringify([m.run, m.kind, m.sender, m.slot, m.recipient, m.digest]));
  const { open, audit } = deployment();
  const [a, b] = ['a', 'b'].map((agent) => open(agent, { signedBytes }));
  for (const recipient of [undefined, 'c']) {
    expect(thrownBy(() => b.receive(a.send({ ...vote('P'), recipient })))).toMatchObject({
      code: 'other-recipient',
      message: expect.stringContaining('would not verify in the log of "b"'),
    });
  }
  b.receive(a.send({ ...vote('P'), recipient: 'b' }));
  expect(await audit({ signedBytes })).toMatchObject({ verdict: 'clean', messages: 4 });
});

test('a restart cannot sign a slot again, even when the log is gone', () => {
  const { open, log } = deployment();
  const first = open('a');
  const record = first.send(vote('P'));
  first.close();
  expect(() => first.send(vote('P'))).toThrow(/closed/);
  rmSync(log);
  expect(() => open('a').send(vote('Q'))).toThrow(DoubleSignError);
  expect(open('a').send(vote('P'))).toEqual(record);
});

test('two recorders that are open at once agree on who had a slot first', () => {
  const { open } = deployment();
  const twins = [open('a'), open('a')];
  for (let slot = 0; slot < 4; slot++) {
    twins[slot % 2].send(vote('P', slot));
    expect(() => twins[1 - (slot % 2)].send(vote('Q', slot))).toThrow(DoubleSignError);
  }
});

test('executions that name no run never conflict', async () => {
  const { open, audit } = deployment();
  for (const payload of ['P', 'Q']) open('a', { run: undefined }).send(vote(payload));
  expect(await audit()).toMatchObject({ verdict: 'clean', messages: 2 });
});

test('after a crash only the torn line is lost', async () => {
  const { open, log, keyFile, audit } = deployment();
  open('a').send(vote('P'));
  const journal = join(`${keyFile}.journal`, readdirSync(`${keyFile}.journal`)[0]);
  appendFileSync(log, '{"v":1,"event":"se');
  appendFileSync(journal, `${'0123456789abcdef'.repeat(2)}${'\0'.repeat(100_000)}`);

  open('a').send(vote('P', 2));
  expect(await audit()).toMatchObject({ messages: 2, rejected: [{ line: 2 }], badSignatures: [] });
  for (const slot of [1, 2]) expect(() => open('a').send(vote('Q', slot))).toThrow(DoubleSignError);
});

test('a key passed in place of its path stays out of the error', () => {
  const { open, keyFile } = deployment();
  const key = readFileSync(keyFile, 'utf8');
  const error = thrownBy(() => open('a', { keyFile: key }));
  expect(error.message).toMatch(/cannot read the key file of agent "a"/);
  expect(inspect(error, { depth: 9 })).not.toContain(key.split('\n')[1]);
});
