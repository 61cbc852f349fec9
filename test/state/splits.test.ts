import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { auditFiles, verifyProofs } from '../../src/index.js';
import { rosterOf, says } from '../audit/support.js';
import { scratchFile } from '../support/command.js';
import { log, surround } from './support.js';

const SECRET = Buffer.alloc(32, 7);
const roster = rosterOf({ directKinds: ['share'] });
roster.agents.d.hmacSha256 = SECRET.toString('base64');

const lines = (senders) =>
  fc.record({
    run: fc.constantFrom('r', 'r', 'r', ''),
    kind: fc.constantFrom('vote', 'vote', 'vote', 'share'),
    sender: fc.constantFrom(...senders),
    slot: fc.nat(1),
    payload: fc.nat(1),
    recipient: fc.constantFrom('f', 'g'),
    event: fc.constantFrom('send', 'send', 'receive', undefined),
    vouching: fc.constantFrom('good', 'good', 'good', 'good', 'other', 'forged'),
  });

function signed({ sender, slot, payload, vouching, ...fields }) {
  const secret = vouching === 'other' && sender === 'd' ? SECRET : undefined;
  const key = vouching === 'forged' ? 'g' : sender;
  return says(sender, slot, payload, fields, { key, secret, direct: fields.kind === 'share' });
}

const marked = ({ vouching, ...fields }) => ({ ...fields, signature_valid: { good: true, forged: false }[vouching] });

const nameOf = ({ rule, run, kind, sender, slot, recipient }) => [rule, run, kind, sender, slot, recipient].join();

const CASES = {
  signatures: [signed, { roster }, 'ad'],
  'the logger’s marks': [marked, { directKinds: ['share'] }, 'abcd'],
  'a rule across slots': [signed, { roster, protocol: surround }, 'ad'],
};

describe.each(Object.entries(CASES))('a log split over several audits, with %s', (_, [write, options, senders]) => {
  it('convicts as one audit does, and tells each offence once', async () => {
    const file = fc.array(lines(senders), { minLength: 1, maxLength: 6 * senders.length, size: 'max' });
    const audits = fc.array(fc.array(file, { minLength: 1, maxLength: 2 }), { minLength: 2, maxLength: 4 });
    const seen = { spanning: 0, apart: 0 };
    const property = fc.asyncProperty(audits, fc.boolean(), async (groups, oneRun) => {
      const settings = { ...options, oneRun, threads: 1, leads: false };
      const state = scratchFile('state');
      const [paths, told, expected] = [[], [], new Set()];
      for (const files of groups) {
        const own = files.map((records) => log(records.map(write)));
        paths.push(...own);
        const report = await auditFiles(own, { ...settings, state, proofs: true });
        const whole = await auditFiles(paths, settings);
        told.push(...report.equivocations.map(nameOf));
        for (const found of whole.equivocations) expected.add(nameOf(found));
        // Only the rule on an incomplete key can take a conviction back.
        if (options.roster) expect(whole.equivocations.length).toBe(expected.size);
        expect(told.toSorted()).toEqual([...expected].sort());

        const evidence = new Map(whole.equivocations.map((found) => [nameOf(found), found.evidence]));
        for (const found of report.equivocations) expect(found.evidence).toBe(evidence.get(nameOf(found)));
        const conflicts = [...whole.equivocations, ...whole.unverifiedConflicts].map(nameOf);
        for (const found of report.unverifiedConflicts) expect(conflicts).toContain(nameOf(found));
        if (options.roster) expect(verifyProofs(report.proofs, roster, options).every(({ holds }) => holds)).toBe(true);
        seen.spanning += report.equivocations.filter(({ messages }) => !own.includes(messages[0].file)).length;
        seen.apart += report.unverifiedConflicts.filter(({ reason }) => reason === 'separate-executions').length;
      }
    });
    await fc.assert(property, { numRuns: Number(process.env.RUNS ?? 60) });
    expect(Math.min(seen.spanning, seen.apart)).toBeGreaterThan(5);
  }, 600_000);
});
