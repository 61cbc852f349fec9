import { createPublicKey } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { byzaudit, scratchFile } from '../support/command.js';

function project() {
  const cwd = scratchFile('project');
  mkdirSync(cwd);
  return {
    path: (name) => join(cwd, name),
    read: (name) => readFileSync(join(cwd, name), 'utf8'),
    keygen: (...args) => byzaudit(['keygen', ...args], { cwd }),
  };
}

test('keys are private, readable by OpenSSL, and shown nowhere', () => {
  const { path, read, keygen } = project();
  const { status, stdout } = keygen('alice,', 'bob', '--direct', 'share');
  expect(status).toBe(0);
  const roster = JSON.parse(read('roster.json'));
  expect(roster).toMatchObject({ version: 1, directKinds: ['share'] });
  for (const agent of ['alice', 'bob']) {
    const key = read(`keys/${agent}.key`);
    expect(statSync(path(`keys/${agent}.key`)).mode & 0o777).toBe(0o600);
    const publicKey = createPublicKey(key).export({ format: 'der', type: 'spki' }).subarray(-32);
    expect(roster.agents[agent].ed25519).toBe(publicKey.toString('base64'));
    expect(stdout + read('roster.json')).not.toContain(key.split('\n')[1].slice(-40));
  }
});

test('a second call adds agents, and never replaces a key or leaves half its work', () => {
  const { path, read, keygen } = project();
  keygen('alice');
  const key = read('keys/alice.key');
  expect(keygen('bob').status).toBe(0);
  expect(Object.keys(JSON.parse(read('roster.json')).agents)).toEqual(['alice', 'bob']);
  expect(keygen('carol', 'alice')).toMatchObject({ status: 2, stderr: expect.stringMatching(/"alice" is in/) });

  rmSync(path('roster.json'));
  expect(keygen('carol', 'alice')).toMatchObject({ status: 2, stderr: expect.stringMatching(/never overwritten/) });
  expect(read('keys/alice.key')).toBe(key);
  expect(['keys/carol.key', 'roster.json'].map(path).some(existsSync)).toBe(false);
});

test('a name is only a name', () => {
  const { path, read, keygen } = project();
  expect(keygen('../up', '__proto__').status).toBe(0);
  expect(readdirSync(path('keys')).sort()).toEqual(['..%2Fup.key', '.gitignore', '__proto__.key']);
  expect(Object.keys(JSON.parse(read('roster.json')).agents)).toEqual(['../up', '__proto__']);
});
