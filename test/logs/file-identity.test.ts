// Some network and FUSE file systems give every file the inode number 0.
import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { listInput } from '../../src/io/folder.js';
import { refuseOverwriting } from '../../src/system/outputs.js';
import { scratchFile } from '../support/command.js';

vi.mock('node:fs', async (original) => {
  const fs = await original();
  const statSync = (path, options) => {
    const stats = fs.statSync(path, options);
    return stats && options?.bigint ? Object.assign(stats, { ino: 0n }) : stats;
  };
  return { ...fs, statSync };
});

const sort = { name: 'a page', start: /^<!doctype/ };

test('without inode numbers, an output is refused only where it is an input or another output', () => {
  const [log, page, other] = ['a.jsonl', 'a.html', 'b.html'].map((name) => scratchFile(name, '<!doctype html>'));
  const link = scratchFile('link.html');
  symlinkSync(log, link);
  const check = (...paths) =>
    refuseOverwriting(
      paths.map((path) => ({ path, sort })),
      [log],
    );
  expect(() => check(page, other)).not.toThrow();
  expect(() => check(page, page)).toThrow('two outputs');
  expect(() => check(link)).toThrow('holds input data');
});

test('without inode numbers, a folder lists each file once, whatever links it holds', () => {
  const folder = scratchFile('folder');
  mkdirSync(folder);
  for (const name of ['a.jsonl', 'b.jsonl']) writeFileSync(join(folder, name), '');
  symlinkSync(join(folder, 'a.jsonl'), join(folder, 'c.jsonl'));
  symlinkSync(folder, join(folder, 'loop'));
  expect(listInput(folder).files.map(({ path }) => basename(path))).toEqual(['a.jsonl', 'b.jsonl']);
});
