import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { onTestFinished, vi } from 'vitest';
import { followFiles } from '../../src/index.js';
import { statementBytes } from '../../src/protocols/native/protocol.js';
import { verifyEd25519 } from '../../src/system/crypto.js';
import { rosterOf } from '../audit/support.js';
import { executable, jsonLines, scratchFile } from '../support/command.js';

export const roster = rosterOf();
export const rosterFile = scratchFile('roster.json', JSON.stringify(roster));
export const log = (records) => scratchFile('log.jsonl', jsonLines(records));

/** A vote's slot is its target and its payload its source, and no vote may surround another. */
export const surround = {
  name: 'surround/1',
  signedBytes: statementBytes,
  rules: [{ name: 'surround', holds: (a, b) => a.payload < b.payload && Number(a.slot) > Number(b.slot) }],
};

/** A protocol that notes every signature that it is asked to check. */
export function counting(checked) {
  const verifySignature = (signature, bytes, key) => {
    checked.push(Buffer.from(signature).toString('base64'));
    return verifyEd25519(signature, bytes, key);
  };
  return { name: 'counting/1', signedBytes: statementBytes, verifySignature };
}

/** Starts the command. `stdout` and `stderr` grow as it prints, and `ended` gives its exit code. */
export function start(args) {
  const child = spawn(process.execPath, [executable, ...args]);
  const run = {
    child,
    stdout: '',
    stderr: '',
    ended: once(child, 'close').then(([code]) => code),
    lines: () =>
      run.stdout
        .split('\n')
        .slice(0, -1)
        .map((line) => JSON.parse(line)),
    stop(signal = 'SIGTERM') {
      child.kill(signal);
      return run.ended;
    },
  };
  for (const name of ['stdout', 'stderr']) child[name].setEncoding('utf8').on('data', (text) => (run[name] += text));
  child.stdin.on('error', () => {});
  return run;
}

export const until = (condition) => vi.waitUntil(condition, { timeout: 40_000, interval: 10 });

/** Follows paths through the library. `read` waits until that many messages have been audited. */
export function following(paths, options = {}) {
  const [controller, offences, reports] = [new AbortController(), [], []];
  const ended = followFiles(paths, {
    roster,
    signal: controller.signal,
    onOffence: (offence) => offences.push(offence),
    onBatch: (report) => reports.push(report),
    ...options,
  });
  onTestFinished(() => controller.abort());
  return {
    offences,
    reports,
    read: (count) =>
      Promise.race([ended, until(() => reports.reduce((total, { messages }) => total + messages, 0) >= count)]),
    stop() {
      controller.abort();
      return ended;
    },
  };
}
