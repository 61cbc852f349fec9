import { appendFileSync, mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { attributeByzantine, auditFiles } from '../../src/index.js';
import { MAX_LINE_BYTES } from '../../src/io/limits.js';
import { Spool } from '../../src/io/spool.js';
import { Grouping } from '../../src/kernels/grouping.js';
import { auditWith, openAudit } from '../../src/runtime/audit-files.js';
import { LocalExecutor } from '../../src/runtime/local-executor.js';
import { jsonLines, scratchFile } from '../support/command.js';
import { accused, honestLog, rosterOf, says } from './support.js';

const roster = rosterOf();
const lie = [says('e', 9, 'P'), says('e', 9, 'Q')];
const forgery = says('a', 0, 'forged', {}, { key: 'b' });
const log = (records) => scratchFile('log.jsonl', jsonLines(records));

describe('auditing files', () => {
  it('gives one report whatever the size of a chunk', async () => {
    const path = scratchFile(
      'log.jsonl',
      jsonLines([lie[0], '', forgery, ...honestLog(1), '{"torn', forgery, lie[1]]).trimEnd(),
    );
    const expected = await auditFiles([path], { roster, proofs: true });
    expect([accused(expected), expected.rejected[0].line, expected.badSignatures.map(({ line }) => line)]).toEqual([
      ['e@9'],
      53,
      [3, 54],
    ]);
    const check = async (maxChunkBytes) => {
      const executor = Object.assign(new LocalExecutor({ threads: 1 }), { maxChunkBytes });
      const audit = await openAudit([path], { roster }, new Spool());
      expect(await auditWith(executor, audit, { proofs: true })).toEqual(expected);
    };
    await fc.assert(fc.asyncProperty(fc.integer({ min: 40, max: 700 }), check), { numRuns: 30 });
  });

  it('partitions to disk past its memory, and leaves nothing there', async () => {
    const lines = Array.from(
      { length: 60_000 },
      (_, slot) => `{"sender":"a","slot":${slot % 59_999},"payload":${slot}}`,
    );
    const [path, scratch] = [log(lines), scratchFile('scratch')];
    const small = { memoryBytes: 2 ** 20, threads: 1, scratch };
    await expect(auditFiles([path], small)).rejects.toThrow(/cannot write scratch data in .*no such file/);
    mkdirSync(scratch);
    const report = await auditFiles([path], small);
    expect(report.unverifiedConflicts).toMatchObject([{ slot: '0', messages: [{ line: 1 }, { line: 60_000 }] }]);
    expect([report, readdirSync(scratch)]).toEqual([await auditFiles([path], { threads: 1 }), []]);
  });

  it('rejects a line past the limit, and reads one at it', async () => {
    const sized = (bytes) => `${JSON.stringify(lie[1]).slice(0, -1)},"padding":"`.padEnd(bytes - 2, 'x').concat('"}');
    const report = await auditFiles([log([sized(MAX_LINE_BYTES + 1), lie[0], sized(MAX_LINE_BYTES)])], {
      roster,
      threads: 1,
    });
    expect(report.rejected).toMatchObject([{ line: 1, cause: expect.stringMatching(/limit of 16 MiB/) }]);
    expect(report.equivocations[0].messages.map(({ line }) => line)).toEqual([2, 3]);
  });

  it('names the cause of each unusable line', async () => {
    const causes = {
      '{"sender":"a","slot":1,"payload":{"x":1,"x":1}}': /repeated name "x"/,
      '{"sender":"a","slot":1,"payload":NaN}': /bare NaN/,
      '{"sender":"a","slot":1,"payload":"\\udc00"}': /lone surrogate/,
      '{"sender":"a","slot":1,"payload":"\xff"}': /not UTF-8/,
      '{"sender":"a","slot":1.5,"payload":1}': /"slot", got 1.5/,
      '{"from":"a","seq":1,"body":1}': /has from, seq, body.*--map sender=from,slot=seq,payload=body/,
      '{"sender":"a","slot":1,"pay': /cut short/,
    };
    const path = scratchFile('log.jsonl', Buffer.from(jsonLines([lie[0], ...Object.keys(causes)]), 'latin1'));
    const { rejected } = await auditFiles([path]);
    expect(rejected.map(({ cause }) => cause)).toEqual(
      Object.values(causes).map((cause) => expect.stringMatching(cause)),
    );
  });

  it('pools the files of a folder', async () => {
    const folder = scratchFile('logs');
    mkdirSync(folder);
    for (const [index, message] of lie.entries()) writeFileSync(join(folder, `${index}.jsonl`), jsonLines([message]));
    const report = await auditFiles([folder], { roster });
    expect(report.notes).toEqual([]);
    expect(report.equivocations[0].messages.map(({ file }) => file)).toEqual(
      ['0.jsonl', '1.jsonl'].map((name) => join(folder, name)),
    );
  });

  it('audits a growing file as it stood, without the record that was being written', async () => {
    const text = jsonLines(lie);
    const path = scratchFile('log.jsonl', text.slice(0, -20));
    const report = await auditFiles([path], { roster, onProgress: () => appendFileSync(path, text.slice(-20)) });
    expect(report).toMatchObject({ verdict: 'clean', messages: 1, notes: [{ code: 'file-grew' }] });
  });

  it('refuses a file that is written anew under it', async () => {
    const path = log([lie[0]]);
    const onProgress = () => writeFileSync(path, jsonLines([lie[1], lie[0]]));
    await expect(auditFiles([path], { roster, onProgress })).rejects.toThrow(/changed while/);
  });

  it('reads other, nested and joined fields', () => {
    const renamed = ['P', 'Q'].map((payload) => {
      const { run, kind, signature } = says('e', '4/2', payload);
      return { Run: run, type: kind, meta: { from: 'e', height: 4 }, 'meta.round': '2', payload, signature };
    });
    const map = { kind: 'type', sender: 'meta.from', slot: 'meta.height+meta.round' };
    expect(accused(attributeByzantine(renamed, { roster, map }))).toEqual(['e@4/2']);
  });
});

describe('grouping', () => {
  it('copes with more keys and more picks than it first makes room for', () => {
    const count = 1_200_000;
    const entries = new Uint32Array(8 * count);
    for (let index = 0; index < count; index++) entries.set([1, index >> 1, index + 9, 0, 0, 1], 8 * index);
    const bytes = new Uint8Array(entries.buffer);
    const read = (offset, into) => into.set(bytes.subarray(offset, offset + into.length));
    let conflicting = 0;
    for (const pick of new Grouping([{ bytes: bytes.length, read }]).picks(false)) conflicting += pick.copies;
    expect(conflicting).toBe(count);
  });
});
