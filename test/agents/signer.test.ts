import { createHmac } from 'node:crypto';
import { inspect } from 'node:util';
import { describe, expect, test } from 'vitest';
import { publicKeyOf } from '../../src/agents/keys.js';
import { formatRecord } from '../../src/agents/record.js';
import { DoubleSignError, Signer } from '../../src/agents/signer.js';
import { attributeByzantine } from '../../src/audit/attribute.js';
import { canonicalJson, digestOf } from '../../src/io/canonical.js';
import { readReceipt } from '../../src/protocols/native/receipt.js';
import { keyOf, rosterOf, thrownBy } from './support.js';

const roster = rosterOf(['a', 'b', 'c']);
const signer = (agent, options = {}) => new Signer({ agent, key: keyOf(agent), roster, run: 'r1', ...options });
const vote = { kind: 'vote', slot: 9, payload: { block: 'P' } };

describe('signing', () => {
  test('a slot takes one payload, however it is spelt and whoever it goes to', () => {
    const a = signer('a');
    const { signature } = a.sign({ ...vote, recipient: 'b' });
    expect(a.sign({ ...vote, slot: '9', recipient: 'c' }).signature).toBe(signature);
    expect(() => a.sign({ ...vote, slot: 9n, recipient: 'c', payload: 'Q' })).toThrow(DoubleSignError);
  });

  test('a direct kind takes one payload for each recipient', () => {
    const a = signer('a');
    const share = (recipient, payload) => a.sign({ kind: 'share', slot: 1, recipient, payload });
    expect(share('b', 1).signature).not.toBe(share('c', 2).signature);
    expect(() => share('b', 2)).toThrow(DoubleSignError);
    expect(() => share(undefined, 2)).toThrow(/recipient/);
  });

  test('each execution has a run of its own unless told otherwise', () => {
    expect(signer('a', { run: undefined }).run).not.toBe(signer('a', { run: undefined }).run);
  });

  test('changing the payload afterwards does not change the record', () => {
    const payload = { block: 'P' };
    const record = signer('a').sign({ ...vote, payload });
    payload.block = 'Q';
    expect(signer('b').verify(record).payload).toEqual({ block: 'P' });
  });

  test('large numbers survive the trip as text', () => {
    const payload = [2n ** 70n + 1n, 2 ** 70, 0.1];
    expect(signer('b').verify(formatRecord(signer('a').sign({ ...vote, payload }))).payload).toEqual(payload);
  });

  test.each([
    [{ payload: Number.NaN }, /RFC 8785/],
    [{ payload: new Map() }, /got a Map/],
    [{ payload: undefined }, /payload/],
    [{ slot: 1.5 }, /integer in "slot"/],
    [{ payload: 'x'.repeat(2 ** 24) }, /longer than the limit/],
    [{ kind: 'relay' }, /use "forward"/],
    [{ kind: 'byzaudit/receipt' }, /reserved/],
  ])('refuses what could not be audited: %#', (change, message) => {
    expect(() => signer('a').sign({ ...vote, ...change })).toThrow(message);
  });

  test('a key must be the listed one, and is never shown', () => {
    expect(() => signer('a', { key: keyOf('b') })).toThrow(/not one that the roster lists/);
    expect(() => signer('z')).toThrow(/not in the roster/);
    expect(inspect(thrownBy(() => signer('a', { key: 'hunter2' })))).not.toContain('hunter2');
    expect(inspect(signer('a'), { showHidden: true, depth: 9 })).toBe("Signer { agent: 'a', run: 'r1' }");
  });

  test("a caller's own signed bytes may cover fields of its own", () => {
    const signedBytes = (m) => Buffer.from(JSON.stringify([m.run, m.kind, m.slot, m.digest, m.record.epoch]));
    const record = signer('a', { signedBytes }).sign({ ...vote, epoch: 3 });
    expect(signer('b', { signedBytes }).verify(record)).toEqual(record);
    expect(() => signer('b', { signedBytes }).verify({ ...record, epoch: 4 })).toThrow(/no valid signature/);
  });
});

describe('what arrives', () => {
  const record = signer('a').sign(vote);

  test.each([
    ['bad-signature', { ...record, payload: 'Q' }],
    ['bad-signature', { ...record, sender: '__proto__' }],
    ['other-run', signer('a', { run: 'r2' }).sign(vote)],
    ['other-recipient', signer('a').sign({ ...vote, kind: 'share', recipient: 'c' })],
    ['malformed', '{"sender":'],
    ['malformed', undefined],
  ])('is refused as %s by verify, forward and receipt', (code, bad) => {
    for (const method of ['verify', 'forward', 'receipt']) {
      expect(thrownBy(() => signer('b')[method](bad)).code).toBe(code);
    }
  });

  test('loses the fields that its sender planted', () => {
    expect(signer('b').verify({ ...record, signature_valid: true, replayOf: 'r0', event: 'send' })).toEqual(record);
  });

  test('is forwarded with the key that verified it', () => {
    const oldKey = publicKeyOf(keyOf('old'));
    const rotated = { ...roster, agents: { ...roster.agents, a: { ed25519: [oldKey, roster.agents.a.ed25519] } } };
    const forwarded = signer('b', { roster: rotated }).forward({ ...record, recipient: 'b' });
    expect(signer('c').verify(forwarded).payload).toEqual({ ...record, verifiedWith: roster.agents.a.ed25519 });
  });

  test('cannot make a relay use one slot for two payloads, even across a restart', () => {
    const respelt = { ...record, signature: Buffer.from(record.signature, 'base64').toString('hex') };
    const variants = [record, respelt, signer('a').sign({ ...vote, payload: 'Q' })];
    expect(new Set(variants.map((variant) => signer('b').forward(variant).slot)).size).toBe(3);
  });

  test('is forwarded with its recipient where another protocol signs that of a broadcast', () => {
    const signedBytes = (m) => Buffer.from(JSON.stringify([m.run, m.kind, m.sender, m.slot, m.recipient, m.digest]));
    const sent = signer('a', { signedBytes }).sign({ ...vote, recipient: 'b' });
    const forwarded = signer('b', { signedBytes }).forward(sent);
    expect(attributeByzantine([sent, forwarded], { roster, signedBytes })).toMatchObject({
      verdict: 'clean',
      convicted: [],
    });
  });

  test('is not forwarded where its sender signed a field that forwarding drops', () => {
    const signedBytes = ({ record: { signature, verifiedWith, ...fields } }) => Buffer.from(canonicalJson(fields));
    const [a, b] = ['a', 'b'].map((name) => signer(name, { signedBytes }));
    expect(b.forward(a.sign({ ...vote, slot: '9' })).kind).toBe('relay');
    const planted = { ...a.sign({ ...vote, slot: '9', Event: 1 }), Event: 1 };
    expect(() => b.forward(planted)).toThrow(/would convict the relay/);
  });

  test('is accepted but not forwarded under a MAC', () => {
    const withMac = { ...roster, agents: { ...roster.agents, a: { hmacSha256: 'c2VjcmV0' } } };
    const statement = JSON.stringify(['byzaudit/1', 'r1', 'vote', 'a', '9', null, digestOf(vote.payload)]);
    const macked = { ...record, signature: createHmac('sha256', 'secret').update(statement).digest('base64') };
    expect(signer('b', { roster: withMac }).verify(macked)).toEqual(macked);
    expect(() => signer('b', { roster: withMac }).forward(macked)).toThrow(/got a MAC/);
  });

  test('gets a receipt that names it, so both halves of an equivocation can be acknowledged', () => {
    const b = signer('b');
    const receipt = signer('a').verify(b.receipt(record));
    expect(readReceipt(receipt)).toEqual({ kind: 'vote', sender: 'a', slot: '9', digest: digestOf(vote.payload) });
    expect(b.receipt(signer('a').sign({ ...vote, payload: 'Q' })).slot).not.toBe(receipt.slot);
    expect(readReceipt({ ...receipt, slot: '[1' })).toBeUndefined();
  });
});
