// Runs both of byzaudit's jobs on the small examples in this folder.
import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

const manifest = import.meta.resolve('byzaudit/package.json');
const command = fileURLToPath(new URL(JSON.parse(readFileSync(new URL(manifest), 'utf8')).bin.byzaudit, manifest));
const cwd = fileURLToPath(new URL('.', import.meta.url));
const CULPRIT_FOUND = 1;

for (const args of ['audit votes.jsonl --roster roster.json', 'guard plans.jsonl']) {
  console.log(`\n$ byzaudit ${args}`);
  const { status } = spawnSync(process.execPath, [command, ...args.split(' ')], { cwd, stdio: 'inherit' });
  if (status !== CULPRIT_FOUND) process.exitCode = 1;
}
