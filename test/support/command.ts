import { spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { afterAll } from 'vitest';

export const executable = resolve(JSON.parse(readFileSync('package.json', 'utf8')).bin.byzaudit);

/** Runs the built command; `report` is its standard output where `--json` was given. */
export function byzaudit(args, options = {}) {
  const run = spawnSync(process.execPath, [executable, ...args], { encoding: 'utf8', maxBuffer: 2 ** 28, ...options });
  const report = args.includes('--json') && run.stdout ? JSON.parse(run.stdout) : undefined;
  return { status: run.status, stdout: run.stdout, stderr: run.stderr, report };
}

const scratch = mkdtempSync(join(tmpdir(), 'byzaudit-test-'));
afterAll(() => rmSync(scratch, { recursive: true, force: true }));
let files = 0;

/** A fresh path that ends in `name`, holding `content` if any is given. */
export function scratchFile(name, content = undefined) {
  const path = join(scratch, `${files++}-${name}`);
  if (content !== undefined) writeFileSync(path, content);
  return path;
}

/** A fresh folder that holds `files`, by their paths in it. */
export function folderOf(files) {
  const folder = scratchFile('folder');
  mkdirSync(folder);
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return folder;
}

export const jsonLines = (records) =>
  records.map((record) => `${typeof record === 'string' ? record : JSON.stringify(record)}\n`).join('');
