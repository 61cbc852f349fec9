import { openSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { printableJson, printableJsonPieces } from '../../src/report/terminal.js';
import { byzaudit, jsonLines, scratchFile } from '../support/command.js';
import { rosterOf, says } from './support.js';

const keys = ['--roster', scratchFile('roster.json', JSON.stringify(rosterOf()))];
const log = (records) => scratchFile('log.jsonl', jsonLines(records));
const lieBy = (sender) => [says(sender, 9, 'P'), says(sender, 9, 'Q')];
const audit = (records, ...flags) => byzaudit(['audit', log(records), ...keys, ...flags]);

describe('an output', () => {
  it.each(['--proofs', '--html'])('of %s replaces its own sort, and nothing else', (flag) => {
    const [own, other, key] = [scratchFile('own'), scratchFile('other'), scratchFile('a.key', 'a secret')];
    audit(lieBy('a'), flag, own, flag === '--html' ? '--proofs' : '--html', other);
    expect([own, other, key].map((path) => audit(lieBy('a'), flag, path).status)).toEqual([1, 2, 2]);
    expect(readFileSync(key, 'utf8')).toBe('a secret');
  });

  it('is not shared with another, even through a link', () => {
    const [path, link] = [scratchFile('out', ''), scratchFile('link')];
    symlinkSync(path, link);
    expect(audit(lieBy('a'), '--proofs', path, '--html', link)).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('two outputs'),
    });
  });
});

describe('--proofs', () => {
  it('adds to the proofs that are there, each once, however they were indented', () => {
    const path = scratchFile('proofs.json');
    audit(lieBy('a'), '--proofs', path);
    writeFileSync(path, JSON.stringify(JSON.parse(readFileSync(path, 'utf8')), null, 2));
    for (const records of [lieBy('b'), lieBy('a'), [says('c', 1, 'P')]]) audit(records, '--proofs', path);
    const { report } = byzaudit(['verify', path, ...keys, '--json']);
    expect([report.holds, report.proofs.flatMap(({ convicted }) => convicted).sort()]).toEqual([true, ['a', 'b']]);
  });

  it('holds payloads of very many values', () => {
    const path = scratchFile('proofs.json');
    audit(
      [1, 2].map((first) => says('a', 1, [first, ...new Array(300_000).fill([])])),
      '--proofs',
      path,
    );
    expect(byzaudit(['verify', path, ...keys]).status).toBe(0);
  }, 20_000);

  it('leaves a damaged file as it is, and still tells the verdict', () => {
    const text = '{"format":"byzaudit/proofs","version":1,"proofs":[{"id":';
    const path = scratchFile('proofs.json', text);
    expect(audit(lieBy('a'), '--proofs', path)).toMatchObject({
      status: 2,
      stdout: expect.stringMatching(/^Equivocation/),
    });
    expect(readFileSync(path, 'utf8')).toBe(text);
  });
});

it('keeps its exit code when it cannot print a complaint', () => {
  const stdio = ['ignore', 'pipe', openSync('/dev/full', 'w')];
  expect(
    [scratchFile('absent'), log(['junk', says('a', 1, 'P')])].map(
      (path) => byzaudit(['audit', path], { stdio }).status,
    ),
  ).toEqual([2, 2]);
});

it('tells why each signature is bad', () => {
  const { report } = audit(
    [says('z', 1, 'P'), says('a', 1, 'P', {}, { key: 'b' }), { sender: 'a', slot: 2, payload: 0 }],
    '--json',
  );
  expect(report.badSignatures.map(({ reason }) => reason)).toEqual(['no-key', 'wrong', 'missing']);
});

it('cuts long names in the report without merging them, and keeps them whole in proofs', () => {
  const [slots, path] = [['a', 'b'].map((end) => 'x'.repeat(5000) + end), scratchFile('proofs.json')];
  const { report } = audit(
    slots.flatMap((slot) => [says('a', slot, 'P'), says('a', slot, 'Q')]),
    '--json',
    '--proofs',
    path,
  );
  expect(report.equivocations.map(({ slot }) => slot.length)).toEqual([1065, 1065]);
  expect(
    byzaudit(['verify', path, ...keys, '--json'])
      .report.proofs.map(({ key }) => key.slot)
      .sort(),
  ).toEqual(slots);
});

it('prints a report in pieces as it would whole', () => {
  const report = {
    a: [],
    b: Array.from({ length: 1100 }, (_, at) => ({ at, text: ['\u202e'] })),
    c: undefined,
    d: { e: 1 },
  };
  expect([...printableJsonPieces(report)].join('')).toBe(printableJson(report, 2));
});

it('checks signatures with the WASM libsodium where the addon cannot load', () => {
  const hook = `const Module = require('node:module'), load = Module._load;
    Module._load = (name, ...rest) => { if (name === 'sodium-native') throw new Error('GLIBC_2.33 not found'); return load(name, ...rest); };`;
  const env = { ...process.env, NODE_OPTIONS: `--require ${scratchFile('hook.cjs', hook)}` };
  const path = log([...lieBy('a'), says('b', 1, 'P', {}, { key: 'a' })]);
  const [native, wasm] = [process.env, env].map((env) => byzaudit(['audit', path, ...keys, '--json'], { env }));
  expect([wasm, wasm.report.convicted]).toEqual([native, ['a']]);
  expect(byzaudit(['simulate', 'consensus', '--out', scratchFile('run')], { env }).status).toBe(0);
});
