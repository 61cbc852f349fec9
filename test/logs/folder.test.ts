import { mkdirSync, readdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { expect, it } from 'vitest';
import { auditFiles } from '../../src/runtime/audit-files.js';
import { accused } from '../audit/support.js';
import { jsonLines, scratchFile } from '../support/command.js';
import { csvOf, roster, SMALL_LOG } from './support.js';

const [A, B1, , B2] = SMALL_LOG;

function folderOf(files) {
  const folder = scratchFile('folder');
  mkdirSync(folder);
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return folder;
}

const audit = (folder) => auditFiles([folder], { roster, threads: 1 });

it('reads logs of any format and name at any depth, and names what it leaves out', async () => {
  const folder = folderOf({
    'day-1/node.log.1.gz': gzipSync(jsonLines([B1])),
    'day-2/deep/votes.csv': csvOf([B2]),
    'one.json': JSON.stringify(A, null, 2),
    '.hidden.jsonl': jsonLines([A]),
    'empty.jsonl': '',
    'roster.json': JSON.stringify(roster),
    'truth.json': JSON.stringify({ equivocations: [{ sender: 'b', slot: '1' }] }),
    'README.md': '# Logs',
    'a.key': 'secret',
    '.git/HEAD': 'ref',
  });
  symlinkSync(folder, join(folder, 'day-1/loop'));
  const report = await audit(folder);
  expect([report.messages, accused(report), report.rejected]).toEqual([4, ['b@1'], []]);
  expect(report.notes).toMatchObject([
    { code: 'files-skipped', text: expect.stringContaining(': .git, README.md, a.key, roster.json, truth.json.') },
  ]);
});

it('rejects what may be a log but cannot be read as one', async () => {
  const folder = folderOf({
    'a.jsonl': jsonLines([B1, B2]),
    'torn.json': '{"agents":',
    'wrapped.json': JSON.stringify({ messages: [A] }),
  });
  symlinkSync(join(folder, 'gone'), join(folder, 'link.jsonl'));
  const report = await audit(folder);
  expect(accused(report)).toEqual(['b@1']);
  expect(report.rejected.map(({ file }) => basename(file))).toEqual(['link.jsonl', 'torn.json', 'wrapped.json']);
});

it.each([
  ['planner.py', jsonLines([B2])],
  ['node.js', `\n${JSON.stringify(B2)}`],
  ['.tmp/a.jsonl', jsonLines([B2])],
  ['.tmp/deep/a', gzipSync(csvOf([B2]))],
  ['.b', JSON.stringify([B2], null, 2)],
])('reads %s, whose name says that it is no log', async (name, content) => {
  const report = await audit(folderOf({ 'a.jsonl': jsonLines([B1]), [name]: content }));
  expect(accused(report)).toEqual(['b@1']);
});

it.each([{ agents: ['a', 'b'] }, { verdict: 'ok' }, { proofs: [] }])(
  'never leaves out messages beside %j',
  async (rest) => {
    const folder = folderOf({ 'a.jsonl': jsonLines([B1]), 'b.json': JSON.stringify({ ...rest, messages: [B2] }) });
    expect((await audit(folder)).verdict).toBe('inconclusive');
  },
);

it('neither uses nor passes over records that follow other text in such a file', async () => {
  const manual = `${'Some words.\n'.repeat(50_000)}${JSON.stringify(B2)}`;
  const report = await audit(folderOf({ 'a.jsonl': jsonLines([B1]), 'manual.md': manual }));
  expect(report).toMatchObject({ verdict: 'inconclusive', messages: 1 });
  expect(report.rejected).toMatchObject([{ cause: expect.stringContaining('holds records after other text') }]);
});

it('leaves out programs, journals and its own output', async () => {
  const log = { 'a.jsonl': jsonLines([B1, B2]) };
  const earlier = await auditFiles([folderOf(log)], { roster, proofs: true });
  const report = await audit(
    folderOf({
      ...log,
      'package.json': '{}',
      'node_modules/byzaudit/example.jsonl': jsonLines([A]),
      'agent.py': `send(${JSON.stringify(A)})\n`,
      [`keys/a.key.journal/${'0'.repeat(64)}.v1`]: `${'1'.repeat(64)} ${'2'.repeat(64)}\n`,
      'report.json': JSON.stringify(earlier),
    }),
  );
  expect([report.messages, report.rejected]).toEqual([2, []]);
  expect(report.notes[0].text).toContain(': agent.py, keys/a.key.journal, node_modules, package.json, report.json.');
});

it('keeps no descriptor open for each converted file', async () => {
  const padded = gzipSync(jsonLines([{ ...A, padding: 'x'.repeat(50_000) }]));
  const files = Object.fromEntries(Array.from({ length: 200 }, (_, index) => [`${index}.gz`, padded]));
  const folder = folderOf({ ...files, 'y.gz': gzipSync(jsonLines([B1])), 'z.csv': csvOf([B2]) });
  const before = readdirSync('/dev/fd').length;
  let most = 0;
  const onProgress = () => {
    most = Math.max(most, readdirSync('/dev/fd').length);
  };
  const report = await auditFiles([folder], { roster, threads: 1, onProgress });
  expect([report.messages, accused(report)]).toEqual([202, ['b@1']]);
  expect(most - before).toBeLessThan(10);
});

it('refuses a folder without logs', async () => {
  await expect(audit(folderOf({}))).rejects.toThrow('the folder is empty');
  await expect(audit(folderOf({ 'notes.md': '' }))).rejects.toThrow('expected logs in the folder, got notes.md');
});
