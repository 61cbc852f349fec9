import { appendFileSync, readFileSync } from 'node:fs';
import { describe, expect, it, onTestFinished } from 'vitest';
import { OFFENDERS, writeBeaconRoster, writeBeaconVotes } from '../../bench/data/beacon-chain.js';
import { auditFiles, verifyProofFile } from '../../src/index.js';
import { addProofs } from '../../src/runtime/proof-files.js';
import { addressOf, blockId, CHAIN, reply, signedHeader, vote, walEntry } from '../cometbft/chain.js';
import { roster as validators } from '../cometbft/support.js';
import { scratchFile } from '../support/command.js';
import { following, start, until } from './support.js';

function cometbft() {
  const commitOf = (label) => {
    const block = blockId(label);
    const text = JSON.stringify(
      reply({ signed_header: signedHeader(block, [vote('a', block), vote(label, block)]) }),
      null,
      2,
    );
    return { text: `${text}\n`, messages: 2 };
  };
  return {
    options: { format: 'cometbft', roster: validators },
    parts: ['b', 'c'].map(commitOf),
    convicted: [addressOf('a')],
  };
}

/** The first line surrounds later votes, the committees come apart from the votes, and the last line is a double vote. */
function ethereum() {
  const [roster, votes] = [scratchFile('roster.json'), scratchFile('votes.jsonl')];
  writeBeaconRoster(roster, 256);
  writeBeaconVotes(votes, { validators: 256, epochs: 1, committees: 1, form: 'blocks', signed: true });
  const lines = readFileSync(votes, 'utf8').split(/(?<=\n)/);
  const parts = [lines.slice(0, 2), lines.slice(2, 20), lines.slice(20, -1), lines.slice(-1)].map((part, at) => ({
    text: part.join(''),
    messages: at === 0 ? 1 : part.length,
  }));
  return { options: { format: 'ethereum', roster }, parts, convicted: OFFENDERS };
}

describe.each([cometbft, ethereum].map((make) => [make.name, make]))('%s', (_, make) => {
  const { options, parts, convicted } = make();

  async function expectProven(proofs) {
    const checked = await verifyProofFile(proofs, options.roster);
    expect(checked.flatMap((check) => check.convicted).sort()).toEqual(convicted.toSorted());
  }

  it('is audited hour after hour', async () => {
    const [state, proofs, told] = [scratchFile('state'), scratchFile('proofs.json'), []];
    const audit = (text) =>
      auditFiles([scratchFile('hour.json', text)], {
        ...options,
        state,
        threads: 1,
        onProofs: (found) => addProofs(proofs, found),
      });
    for (const { text } of [...parts, { text: '' }]) {
      const report = await audit(text);
      expect(report.rejected).toEqual([]);
      told.push(...report.convicted);
    }
    expect(told.sort()).toEqual(convicted.toSorted());
    const again = await audit(parts.map(({ text }) => text).join(''));
    expect([again.verdict, again.known.length]).toEqual(['clean', convicted.length]);
    await expectProven(proofs);
  });

  it.each([undefined, scratchFile('state')])('is followed: %#', async (state) => {
    const [path, proofs] = [scratchFile('node.log', ''), scratchFile('proofs.json')];
    const run = following([path], { ...options, state, onProofs: (found) => addProofs(proofs, found) });
    let total = 0;
    for (const { text, messages } of [...parts, ...parts]) {
      appendFileSync(path, text);
      total += messages;
      await run.read(total);
    }
    expect(await run.stop()).toMatchObject({ convicted, counts: { equivocations: convicted.length, rejected: 0 } });
    await expectProven(proofs);
  });
});

it('follows a write-ahead log in the bytes that a node keeps', async () => {
  const path = scratchFile('wal', Buffer.from(walEntry(vote('a', blockId('x')))));
  const run = following([path], { format: 'cometbft', roster: validators, chainId: CHAIN });
  await run.read(1);
  appendFileSync(path, Buffer.from(walEntry(vote('a', blockId('y')))));
  await run.read(2);
  expect(await run.stop()).toMatchObject({ messages: 2, convicted: [addressOf('a')], counts: { rejected: 0 } });
});

it('makes a slasher of a beacon node’s event stream', async () => {
  const { options, parts } = ethereum();
  const [surrounding, committees] = parts.flatMap(({ text }) => text.trimEnd().split('\n'));
  const run = start([
    'audit',
    '-',
    scratchFile('committees.json', committees),
    '--follow',
    '--json',
    '--format',
    'ethereum',
    '--roster',
    options.roster,
  ]);
  onTestFinished(() => run.stop('SIGKILL'));
  const event = (data) => `event: attestation\ndata: ${data}\n\n: keep-alive\n\n`;
  const votes = parts.slice(1, 3).flatMap(({ text }) => text.trimEnd().split('\n'));
  run.child.stdin.write(
    [surrounding, ...votes.map((line) => JSON.stringify(JSON.parse(line).data[0]))].map(event).join(''),
  );
  await until(() => run.lines().length > 0);
  expect([await run.stop(), run.lines(), run.stderr]).toMatchObject([
    1,
    [{ rule: 'surround-vote', sender: '11' }],
    expect.stringContaining('0 unusable'),
  ]);
});
