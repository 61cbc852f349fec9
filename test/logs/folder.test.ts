import { readdirSync, symlinkSync } from 'node:fs';
import { basename, join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { expect, it } from 'vitest';
import { listInput } from '../../src/io/folder.js';
import { auditFiles } from '../../src/runtime/audit-files.js';
import { accused } from '../audit/support.js';
import { folderOf, jsonLines } from '../support/command.js';
import { csvOf, parquetOf, roster, SMALL_LOG, textColumns } from './support.js';

const [A, B1, , B2] = SMALL_LOG;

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
  ['planner.py', 'planner.py'],
  ['.tmp/a.jsonl', '.tmp'],
  ['report.json', 'report.json'],
])('leaves out %s for its name, whatever it holds, and lists it', async (name, listed) => {
  const folder = folderOf({ 'a.jsonl': jsonLines([B1]), [name]: jsonLines([B2]) });
  expect(await audit(folder)).toMatchObject({ messages: 1, notes: [{ files: [join(folder, listed)] }] });
  expect(accused(await auditFiles([folder, join(folder, name)], { roster }))).toEqual(['b@1']);
});

it('leaves out the roster that it was given, under any name', async () => {
  const folder = folderOf({ 'a.jsonl': jsonLines([B1]), 'keys.json': JSON.stringify(roster) });
  expect((await auditFiles([folder], { roster: join(folder, 'keys.json') })).verdict).toBe('clean');
});

it.each([
  [['part-2', 'part-10', 'part-011']],
  [['node.log.10.gz', 'node.log.2.gz', 'node.log.1', 'node.log']],
  [['syslog.2', 'syslog.1', 'syslog']],
  [['0.log.20260101-235959.gz', '0.log.20260102-000001', '0.log', '1.log']],
  [['app.log-20251231', 'app.log-20260101', 'app.log']],
  [['shard.1', 'shard.2', 'shard.10']],
])('reads %j in that order', (names) => {
  const { files } = listInput(folderOf(Object.fromEntries(names.map((name) => [name, '']))));
  expect(files.map(({ path }) => basename(path))).toEqual(names);
});

it.each([
  ['jsonl', jsonLines],
  ['csv', (records) => csvOf(records, { columns: ['run', 'slot', 'payload', 'signature'] })],
  ['parquet', (records) => parquetOf(textColumns(records, ['run', 'slot', 'payload', 'signature']))],
])('gives records in %s the fields of their folders, where they lack their own', async (ending, write) => {
  const [first, second] = [B1, B2].map(({ run, kind, sender, ...rest }, index) => ({
    ...rest,
    run: index ? run : undefined,
  }));
  const report = await audit(
    folderOf({
      [`run=${B1.run}/kind=${B1.kind}/sender=%62/0.${ending}`]: write([first]),
      [`run=other/kind=${B1.kind}/sender=b/0.${ending}`]: write([second]),
    }),
  );
  expect([accused(report), report.rejected]).toEqual([['b@1'], []]);
});

it.each([{ agents: ['a', 'b'] }, { verdict: 'ok' }, { proofs: [] }])(
  'never leaves out messages beside %j',
  async (rest) => {
    const folder = folderOf({ 'a.jsonl': jsonLines([B1]), 'b.json': JSON.stringify({ ...rest, messages: [B2] }) });
    expect((await audit(folder)).verdict).toBe('inconclusive');
  },
);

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
