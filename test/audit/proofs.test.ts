import { describe, expect, it } from 'vitest';
import { attributeByzantine, formatProofs, parseProofs, verifyProofs } from '../../src/index.js';
import { MAX_NESTING } from '../../src/io/limits.js';
import { rosterOf, says } from './support.js';

const roster = rosterOf({ directKinds: ['share'] });
const proofOf = (records) => attributeByzantine(records, { roster, proofs: true }).proofs[0];
const check = (proof, keys = roster) => verifyProofs(parseProofs(formatProofs([proof])), keys)[0];
const lie = [says('e', 9, 'P', { note: 'private' }), says('e', 9, 'Q')];
const share = (recipient, payload) => says('e', 1, payload, { kind: 'share', recipient }, { direct: true });

describe('a proof', () => {
  it('holds just the two signed messages, under one id in either order', () => {
    const proof = proofOf(lie);
    expect(check(proof)).toEqual({
      holds: true,
      convicted: ['e'],
      key: { run: 'r', kind: 'vote', sender: 'e', slot: '9' },
    });
    expect(formatProofs([proof])).not.toContain('private');
    expect(proofOf(lie.toReversed())).toEqual(proof);
    expect(check({ ...proof, messages: proof.messages.toReversed() }).holds).toBe(true);
  });

  it('holds for a direct kind, and for a payload at the limit of nesting', () => {
    const deep = Array.from({ length: MAX_NESTING - 1 }).reduce((inner) => [inner], 0);
    expect(check(proofOf([share('a', 1), share('a', deep)])).holds).toBe(true);
  });

  it.each([
    ['one message twice', [lie[0], lie[0]], /same/],
    ['two slots', [lie[0], says('e', 10, 'Q')], /no equivocation/],
    ['two runs', [lie[0], says('e', 9, 'Q', { run: 'replay' })], /no equivocation/],
    ['two recipients of a direct kind', [share('a', 1), share('b', 2)], /no equivocation/],
    ['another agent’s signature', [lie[0], says('e', 9, 'Q', {}, { key: 'f' })], /signature/],
    ['an altered payload', [lie[0], { ...lie[1], payload: 'R' }], /signature/],
    ['one message', [lie[0]], /number/],
    ['a missing field', [lie[0], {}], /malformed/],
    ['another offence under its id', [lie[0], says('e', 9, 'R')], /id/],
  ])('fails with %s', (_, messages, reason) => {
    expect(check({ ...proofOf(lie), messages })).toEqual({ holds: false, reason: expect.stringMatching(reason) });
  });

  it('cannot pass direct messages off as a broadcast to a checker who lacks the kind', () => {
    expect(check({ ...proofOf(lie), messages: [share('a', 1), share('b', 2)] }, rosterOf()).holds).toBe(false);
  });

  it('of a later version is refused by name', () => {
    expect(() => parseProofs(formatProofs([]).replace('"version":1', '"version":2'))).toThrow(/version 1, got 2/);
  });
});
