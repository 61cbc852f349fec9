import { execFileSync } from 'node:child_process';
import { mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { publicKeyOf, Signer } from '../../src/index.js';
import { canonicalJson, digestOf } from '../../src/io/canonical.js';
import { statementBytes } from '../../src/protocols/native/protocol.js';
import { byzaudit, scratchFile } from '../support/command.js';

const block = (page, language) =>
  readFileSync(`docs/${page}.md`, 'utf8').split(`\`\`\`${language}\n`)[1].split('```')[0];

/** A folder in which the package is installed, and a function that runs a page's first example there. */
function installation() {
  const cwd = scratchFile('application');
  mkdirSync(join(cwd, 'node_modules'), { recursive: true });
  symlinkSync(process.cwd(), join(cwd, 'node_modules', 'byzaudit'));
  const run = (page) =>
    execFileSync(process.execPath, ['--input-type=module'], { cwd, input: block(page, 'js'), encoding: 'utf8' });
  return { cwd, run };
}

test('the signer reproduces the test vectors', () => {
  const fieldsOf = (text) => Object.fromEntries(text.split('\n').map((line) => line.split(/ {2,}/)));
  const [{ seed, public: ed25519 }, ...vectors] = block('signing', 'text').trim().split('\n\n').map(fieldsOf);
  expect(publicKeyOf(seed)).toBe(ed25519);
  expect(vectors).toHaveLength(3);
  for (const vector of vectors) {
    const record = JSON.parse(vector.record);
    const roster = { agents: { 5: { ed25519 } }, directKinds: ['share'] };
    const statement = statementBytes({ ...record, direct: record.kind === 'share', digest: digestOf(record.payload) });
    expect(canonicalJson(record.payload)).toBe(vector.canonical);
    expect(new TextDecoder().decode(statement)).toBe(vector.statement);
    expect(new Signer({ agent: '5', key: seed, roster, run: record.run }).sign(record).signature).toBe(
      vector.signature,
    );
  }
});

test('the recording example can be run twice and audits clean', () => {
  const { cwd, run } = installation();
  byzaudit(['keygen', 'alice', 'bob'], { cwd });
  expect(run('recording') + run('recording')).toMatch(/block.*P.*\n.*block.*P/);
  const { report } = byzaudit(['audit', 'logs', '--roster', 'roster.json', '--json'], { cwd });
  expect(report).toMatchObject({ verdict: 'clean', messages: 4 });
});

test('the scheduler example prints what it says', () => {
  expect(installation().run('scheduler')).toBe('benign-reordering\n');
});
