import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { expect, onTestFinished, test } from 'vitest';
import { byzaudit, executable, jsonLines, scratchFile } from '../support/command.js';
import { attestation, committeesReply, event, rootOf, roster, signedHeader, voteData, withBits } from './chain.js';

const committees = [
  [9, 4, 1],
  [2, 0, 3],
];

function single(data, signer) {
  const { signature } = attestation(data, [signer]);
  return event('single_attestation', { committee_index: '0', attester_index: `${signer}`, data, signature });
}

function follow(...args) {
  const flags = ['--format', 'ethereum', '--roster', roster, '--follow', '--json'];
  const child = spawn(process.execPath, [executable, 'audit', ...args, ...flags]);
  onTestFinished(() => void child.kill('SIGKILL'));
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
  const stderr = child.stderr.toArray().then(Buffer.concat).then(String);
  return { child, stderr, next: async () => JSON.parse((await lines.next()).value) };
}

test('an event stream that is piped in makes a slasher, which remembers across a restart', async () => {
  const [state, proofs] = [scratchFile('state'), scratchFile('proofs.json')];
  const first = follow('-', '--state', state, '--proofs', proofs);
  first.child.stdin.write([1, 2, 3].map((signer) => single(voteData(10, 11), signer)).join(''));
  first.child.stdin.write(`${single(voteData(10, 11, { head: 1 }), 2)}event: payload_attributes\n`);
  expect(await first.next()).toMatchObject({ rule: 'double-vote', sender: '2', evidence: 'proven' });
  first.child.stdin.write(`data: {"version":"electra","data":{"proposer_index":"1"}}\n\n:\n\n`);
  first.child.stdin.end(
    event('head', { slot: '1', block: rootOf(1) }) + jsonLines([{ data: { header: signedHeader(352, 5, 0) } }]),
  );
  expect([await once(first.child, 'close'), await first.stderr]).toEqual([
    [1, null],
    expect.not.stringMatching(/reject|expected/),
  ]);

  const second = follow('-', '--state', state, '--proofs', proofs);
  second.child.stdin.write(single(voteData(10, 11, { head: 2 }), 2) + single(voteData(9, 50_000), 3));
  expect(await second.next()).toMatchObject({ rule: 'surround-vote', sender: '3', slot: '50000', evidence: 'proven' });
  second.child.stdin.end(jsonLines([signedHeader(352, 5, 1)]));
  expect(await second.next()).toMatchObject({ rule: 'double-proposal', sender: '5' });
  await once(second.child, 'close');

  const { report } = byzaudit(['verify', proofs, '--roster', roster, '--json']);
  expect([report.holds, new Set(report.proofs.flatMap(({ convicted }) => convicted))]).toEqual([
    true,
    new Set(['2', '3', '5']),
  ]);
});

test('followed files give an aggregate the committees that came before it', async () => {
  const data = voteData(10, 11);
  const replies = scratchFile('committees.json', jsonLines([committeesReply(data.slot, committees)]));
  const events = scratchFile('events.log', single(voteData(4, 5), 7) + single(voteData(4, 5, { head: 1 }), 7));
  const slasher = follow(replies, events);
  expect(await slasher.next()).toMatchObject({ sender: '7' });
  appendFileSync(events, event('attestation', withBits(attestation(data, [1, 3, 4]), committees, true)));
  appendFileSync(events, single(voteData(10, 11, { head: 1 }), 3));
  expect(await slasher.next()).toMatchObject({
    rule: 'double-vote',
    sender: '3',
  });
});
