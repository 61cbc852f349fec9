import { appendFileSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { auditFiles, verifyProofs } from '../../src/index.js';
import { rosterOf, says } from '../audit/support.js';
import { jsonLines, scratchFile } from '../support/command.js';
import { following, log, surround } from './support.js';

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
      const [paths, told] = [[], []];
      for (const files of groups) {
        const own = files.map((records) => log(records.map(write)));
        paths.push(...own);
        const report = await auditFiles(own, { ...settings, state, proofs: true });
        const whole = await auditFiles(paths, settings);
        for (const found of report.withdrawn)
          expect(told.splice(told.indexOf(nameOf(found)), 1)).toEqual([nameOf(found)]);
        told.push(...report.equivocations.map(nameOf));
        expect(told.toSorted()).toEqual(whole.equivocations.map(nameOf).sort());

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

  it('convicts as one audit does after each batch of files that are followed', async () => {
    const batch = fc.tuple(fc.nat(1), fc.array(lines(senders), { minLength: 1, maxLength: 5 }));
    let withdrawals = 0;
    const property = fc.asyncProperty(fc.array(batch, { minLength: 6, maxLength: 8 }), async (batches) => {
      // Each file starts as one agent's sends, which conflict, and may then grow into a whole trace.
      const send = (payload) => ({
        run: 'r',
        kind: 'vote',
        sender: 'a',
        slot: 0,
        payload,
        event: 'send',
        vouching: 'good',
      });
      const paths = [log([write(send(0))]), log([write(send(1))])];
      const told = new Set();
      const run = following(paths, {
        roster: undefined,
        ...options,
        onOffence: (found) => expect(told.size).toBeLessThan(told.add(nameOf(found)).size),
        onWithdrawal: (found) => expect(told.delete(nameOf(found))).toBe(true),
      });
      let [count, whole] = [2, undefined];
      await run.read(count);
      for (const [file, records] of batches) {
        appendFileSync(paths[file], jsonLines(records.map(write)));
        count += records.length;
        await run.read(count);
        whole = await auditFiles(paths, { ...options, threads: 1, leads: false });
        expect([...told].sort()).toEqual(whole.equivocations.map(nameOf).sort());
      }
      const { convicted, verdict, counts } = await run.stop();
      expect([convicted, verdict]).toEqual([whole.convicted, whole.verdict]);
      withdrawals += counts.withdrawn;
    });
    await fc.assert(property, { numRuns: Number(process.env.RUNS ?? 60) / 6 });
    expect(withdrawals).toBeGreaterThan(0);
  }, 600_000);
});
