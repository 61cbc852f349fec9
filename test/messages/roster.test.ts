import { createPublicKey } from 'node:crypto';
import { ED25519_TORSION_SUBGROUP } from '@noble/curves/ed25519.js';
import { describe, expect, it } from 'vitest';
import { readRoster } from '../../src/protocols/native/roster.js';
import { privateKeyOf, publicKeyOf } from '../audit/support.js';

const key = createPublicKey(privateKeyOf('a'));
const raw = Buffer.from(publicKeyOf('a'), 'base64');
const withKey = (ed25519) => ({ agents: { a: { ed25519 } } });

describe('a roster', () => {
  it.each([
    ['base64url', raw.toString('base64url')],
    ['hex', raw.toString('hex').toUpperCase()],
    ['PEM', key.export({ format: 'pem', type: 'spki' }).replaceAll('\n', '\r\n')],
    ['JWK', key.export({ format: 'jwk' })],
  ])('takes a key as %s', (_, written) => {
    expect(Buffer.from(readRoster(withKey(written)).agents.get('a').publicKeys[0])).toEqual(raw);
  });

  it('takes its settings in other spellings', () => {
    const roster = readRoster({ agents: { a: { Ed25519: publicKeyOf('a') } }, direct_kinds: ['share', 2] });
    expect(roster.directKinds).toEqual(['share', '2']);
  });

  it.each([...ED25519_TORSION_SUBGROUP, `ee${'ff'.repeat(30)}7f`])('refuses the small-order key %s', (point) => {
    expect(() => readRoster(withKey(point))).toThrow(/small order/);
  });

  it.each([
    [
      { agents: { a: { ed25519: publicKeyOf('a') }, b: { ed25519: [raw.toString('hex')] } } },
      /two agents, "a" and "b"/,
    ],
    [{ agents: { a: { hmacSha256: 'c2VjcmV0' }, b: { hmacSha256: 'c2VjcmV0' } } }, /two agents/],
    [{ agents: { a: { hmacSha256: 'c2VjcmV0?' } } }, /not base64/],
    [withKey(privateKeyOf('a').export({ format: 'jwk' })), /private key/],
    [withKey('c2VjcmV0'), /not an Ed25519 public key/],
    [{ agents: { a: {} } }, /has no key/],
    [{ ...withKey(publicKeyOf('a')), version: 2 }, /version 1, got 2/],
    [[], /expected a roster/],
  ])('is refused without quoting a secret (%#)', (roster, cause) => {
    expect(() => readRoster(roster)).toThrow(cause);
    expect(() => readRoster(roster)).not.toThrow('c2VjcmV0');
  });
});
