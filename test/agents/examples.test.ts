import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { byzaudit } from '../support/command.js';

test('of 40 replays, three would frame an honest agent, and only agent 5 is blamed', () => {
  const lines = execFileSync(process.execPath, ['examples/reference-case.mjs'], { encoding: 'utf8' }).split('\n');
  expect(lines[0]).toMatch(/in 3 of 40 replays: agents [^5], [^5], [^5]$/);
  expect(lines[1]).toMatch(/: replay 11, replay 23, replay 37$/);
  expect(lines[2]).toBe('byzaudit blames: agent 5 for slot 9');
});

test('the sample log convicts its two-faced agent', () => {
  const { report } = byzaudit(['audit', 'examples/votes.jsonl', '--roster', 'examples/roster.json', '--json']);
  expect(report).toMatchObject({ equivocations: [{ sender: '2', slot: '0', evidence: 'proven' }], badSignatures: [] });
});
