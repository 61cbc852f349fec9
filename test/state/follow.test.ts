import { execFileSync } from 'node:child_process';
import {
  appendFileSync,
  copyFileSync,
  mkdirSync,
  readFileSync,
  renameSync,
  truncateSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import { describe, expect, it, onTestFinished } from 'vitest';
import { followFiles } from '../../src/index.js';
import { forwards, honestLog, rosterOf, says } from '../audit/support.js';
import { WRAPPERS } from '../formats/support.js';
import { byzaudit, jsonLines, scratchFile } from '../support/command.js';
import { following, log, roster, rosterFile, start, surround, until } from './support.js';

const [P, Q] = [says('e', 9, 'P'), says('e', 9, 'Q')];
const append = (path, ...records) => appendFileSync(path, jsonLines(records));

function folderWithLog(records) {
  const folder = scratchFile('logs');
  mkdirSync(folder);
  append(join(folder, 'node.log'), ...records);
  return [folder, join(folder, 'node.log')];
}

describe('following a file', () => {
  it('waits for the rest of a line, and names the lines of the file', async () => {
    const path = log([...honestLog(1), '', P]);
    const run = following([path]);
    const text = jsonLines([Q]);
    appendFileSync(path, text.slice(0, 30));
    await run.read(50);
    appendFileSync(path, text.slice(30, -1));
    await run.read(51);
    append(path, '', '{"torn', { ...P, slot: 10 });
    await run.read(52);
    expect(await run.stop()).toMatchObject({ verdict: 'equivocation', convicted: ['e'], counts: { rejected: 1 } });
    expect(run.offences).toMatchObject([{ sender: 'e', messages: [{ file: path, line: 51 }, { line: 52 }] }]);
    expect(run.reports.at(-1)).toMatchObject({ rejected: [{ line: 53 }], badSignatures: [{ line: 54 }] });
  });

  const ROTATIONS = {
    rename(path, number) {
      renameSync(path, `${path}.${number}`);
      append(`${path}.${number}`, says('b', number, 'late'));
      writeFileSync(path, '');
    },
    copytruncate(path, number) {
      append(path, says('b', number, 'late'));
      copyFileSync(path, `${path}.${number}`);
      truncateSync(path);
    },
    'copytruncate and compression'(path, number) {
      append(path, says('b', number, 'late'));
      writeFileSync(`${path}.${number}.gz`, gzipSync(readFileSync(path)));
      truncateSync(path);
    },
  };

  describe.each(Object.entries(ROTATIONS))('through %s', (_, rotate) => {
    it.each(['file', 'folder'])('reads every line of a %s once', async (what) => {
      const [folder, path] = folderWithLog([P]);
      const run = following([what === 'file' ? path : folder]);
      await run.read(1);
      rotate(path, 1);
      // The new file is already longer than the old one was.
      append(path, ...honestLog(1), Q, says('b', 1, 'other'));
      await run.read(53);
      await setTimeout(300);
      expect(await run.stop()).toMatchObject({ messages: 53, convicted: ['b', 'e'], counts: { rejected: 0 } });
    });

    it('reads on after rotations that came while it was stopped', async () => {
      const [, path] = folderWithLog([P]);
      const state = scratchFile('state');
      const first = following([path], { state });
      await first.read(1);
      await first.stop();
      rotate(path, 2);
      append(path, Q);
      rotate(path, 1);
      append(path, says('b', 1, 'other'), says('b', 2, 'other'));
      const second = following([path], { state });
      await second.read(5);
      expect(await second.stop()).toMatchObject({ messages: 5, counts: { equivocations: 3 } });
    });
  });

  it('passes over the NULs that a truncation leaves', async () => {
    const path = log([P]);
    const run = following([path]);
    await run.read(1);
    writeFileSync(path, '\0'.repeat(3e6) + jsonLines([Q]));
    await run.read(2);
    expect(await run.stop()).toMatchObject({ convicted: ['e'], counts: { rejected: 0 } });
  });

  it('takes new files in a folder, tables too, with the fields of their folders', async () => {
    const folder = scratchFile('logs');
    mkdirSync(folder);
    const run = following([folder], { state: join(folder, 'state') });
    mkdirSync(join(folder, 'run=r'));
    append(join(folder, 'run=r', 'a.jsonl'), { ...P, run: undefined });
    writeFileSync(join(folder, 'b.csv'), `${Object.keys(Q)}\n${Object.values(Q)}\n`);
    await run.read(2);
    expect(await run.stop()).toMatchObject({ convicted: ['e'], counts: { rejected: 0 } });
  });

  it('holds together what one file says, and apart what two executions say', async () => {
    const nameless = (sender, payload) => says(sender, 9, payload, { run: '' });
    const [path, state] = [log([nameless('a', 'P'), nameless('b', 'P')]), scratchFile('state')];
    const first = following([path], { state });
    await first.read(2);
    await first.stop();
    const run = following([path], { state });
    append(path, nameless('a', 'Q'));
    await run.read(1);
    writeFileSync(path, jsonLines([nameless('b', 'Q')]));
    await run.read(2);
    append(path, nameless('b', 'Q'));
    await run.read(3);
    expect(await run.stop()).toMatchObject({ convicted: ['a'], counts: { unverifiedConflicts: 1 } });
  });

  it('knows a whole trace whose sends came in several batches', async () => {
    const send = (sender, payload) => says(sender, 9, payload, { event: 'send' });
    const paths = [log([send('a', 'P'), send('b', 'P')]), log([send('b', 'P')])];
    const run = following(paths);
    await run.read(3);
    append(paths[1], send('a', 'Q'));
    await run.read(4);
    expect(await run.stop()).toMatchObject({ verdict: 'inconclusive', convicted: [] });
  });

  it('reads a stored message once, however many batches a rule across slots compares it with', async () => {
    let reads = 0;
    const signedBytes = (message) => {
      if (message.slot === '0') reads++;
      return surround.signedBytes(message);
    };
    const path = log([says('a', 0, 0)]);
    const run = following([path], { protocol: { ...surround, signedBytes } });
    await run.read(1);
    const afterFirstBatch = reads;
    for (const slot of [1, 2, 3]) {
      append(path, says('a', slot, slot === 3 ? 1 : slot));
      await run.read(slot + 1);
    }
    expect([reads, (await run.stop()).convicted]).toEqual([afterFirstBatch, ['a']]);
  });

  it.each(Object.entries(WRAPPERS))('joins a record that %s split, across a restart', async (format, wrap) => {
    const text = JSON.stringify(Q);
    const [path, state] = [
      log([wrap(JSON.stringify(P), 'stdout', true), wrap(text.slice(0, 40), 'stdout', false)]),
      scratchFile('state'),
    ];
    const first = following([path], { format, state });
    await first.read(1);
    await first.stop();
    append(path, wrap(text.slice(40), 'stdout', true));
    const second = following([path], { format, state });
    await second.read(1);
    expect(await second.stop()).toMatchObject({ convicted: ['e'], counts: { rejected: 0 } });
  });

  it('tells every offence past the cap on lists, under every rule', async () => {
    const relayed = forwards('b', says('c', 1, 'X', {}, { key: 'b' }));
    const lies = [1, 2, 3].flatMap((slot) => [says('d', slot, 7), says('d', slot, 8)]);
    const path = log([says('a', 5, 4), relayed, ...lies]);
    const run = following([path], { roster: rosterOf({ relayKinds: ['forward'] }), protocol: surround, maxListed: 1 });
    await run.read(8);
    append(path, says('a', 9, 1));
    await run.read(9);
    await run.stop();
    const told = run.offences.map(({ rule, sender }) => `${rule} ${sender}`);
    expect(told.filter((each) => each === 'equivocation d')).toHaveLength(3);
    expect(told).toEqual(expect.arrayContaining(['forged-forwarding b', 'surround a']));
  });

  it('forgets the oldest messages when its memory is full, and says so', async () => {
    const marked = (slot, payload) => ({ sender: 'a', slot, payload, signature_valid: true });
    const path = log(Array.from({ length: 20_000 }, (_, slot) => marked(slot, 'P')));
    const run = following([path], { roster: undefined, memoryBytes: 2 ** 23 });
    await run.read(20_000);
    append(path, marked(0, 'Q'), marked(19_999, 'Q'));
    await run.read(20_002);
    expect((await run.stop()).forgottenMs).toBeGreaterThan(0);
    expect([run.offences.map(({ slot }) => slot), run.reports.at(-1).notes[0]]).toMatchObject([
      ['19999'],
      { code: 'forgotten' },
    ]);
  });

  it('does not call a file clean that it was stopped in the middle of', async () => {
    const path = log(Array.from({ length: 20_000 }, () => P));
    const summary = await followFiles([path], { roster, signal: AbortSignal.abort(), onOffence() {} });
    expect([summary.verdict, summary.messages > 0]).toEqual(['inconclusive', true]);
  });

  it('refuses a path that is not there', async () => {
    await expect(followFiles([scratchFile('none')], { roster, onOffence() {} })).rejects.toThrow('no such file');
  });
});

describe('audit --follow', () => {
  const follow = (...args) => {
    const run = start(['audit', '--follow', ...args]);
    onTestFinished(() => run.stop('SIGKILL'));
    return run;
  };

  it('tells an offence while the pipe is open, after writing its proof', async () => {
    const proofs = scratchFile('proofs.json');
    const run = follow('-', '--roster', rosterFile, '--json', '--proofs', proofs);
    run.child.stdin.write(jsonLines([P, ...honestLog(1), Q]));
    await until(() => run.lines().length === 1);
    const expected = byzaudit(['audit', '--roster', rosterFile, '--json'], {
      input: jsonLines([P, ...honestLog(1), Q]),
    });
    expect(run.lines()).toEqual(expected.report.equivocations);
    expect(byzaudit(['verify', proofs, '--roster', rosterFile]).status).toBe(0);
    run.child.stdin.end(jsonLines([P, Q]));
    expect([await run.ended, run.lines().length]).toEqual([1, 1]);
  });

  it('withdraws its alerts when the key turns out to be incomplete, and tells them again if it is not', async () => {
    const marked = (sender, payload) => ({ sender, slot: 1, payload, signature_valid: true });
    const run = follow('-', '--json');
    const write = async (records, lines) => {
      run.child.stdin.write(jsonLines(records));
      await until(() => run.lines().length === lines);
    };
    await write([marked('a', 'P'), marked('a', 'Q'), marked('d', 'P')], 1);
    await write(
      ['b', 'c'].flatMap((sender) => [marked(sender, 'P'), marked(sender, 'Q')]),
      2,
    );
    const withdrawn = { run: '', kind: '', sender: 'a', slot: '1', rule: 'equivocation', reason: 'incomplete-key' };
    expect(run.lines()[1]).toEqual({ withdrawn });
    await write([marked('e', 'P'), marked('f', 'P')], 5);
    await write([marked('d', 'Q')], 8);
    run.child.stdin.end();
    expect([await run.ended, run.stderr]).toEqual([3, expect.stringContaining('4 new offences, 4 offences withdrawn')]);
  });

  it.each([
    [[P], 0, 'no new offence'],
    [[P, { ...P, slot: 1 }], 3, 'standard input:2: claims to be from e'],
    [[P, 'junk'], 2, 'standard input:2: not valid JSON'],
    [[], 2, 'the recording is empty'],
  ])('ends with the pipe, and with the verdict’s code: %#', (records, code, text) => {
    const { status, stdout, stderr } = byzaudit(['audit', '--follow', '--roster', rosterFile], {
      input: jsonLines(records),
    });
    expect([status, stdout, stderr]).toEqual([code, '', expect.stringContaining(text)]);
  });

  it('ends on a signal, even while a named pipe is silent', async () => {
    const fifo = scratchFile('fifo');
    execFileSync('mkfifo', [fifo]);
    const run = follow(fifo, log([P, Q]), '--roster', rosterFile);
    await until(() => run.stdout.includes('Agent e signed two different payloads for slot 9'));
    expect(await run.stop('SIGINT')).toBe(1);
  });

  it('keeps an offence that it could not print', async () => {
    const args = ['--roster', rosterFile, '--state', scratchFile('state')];
    const run = follow('-', ...args);
    run.child.stdout.destroy();
    run.child.stdin.write(jsonLines([P, Q]));
    expect(await run.ended).toBe(2);
    expect(byzaudit(['audit', log([]), ...args]).status).toBe(1);
  });

  it('serves counters in which a name stays text', async () => {
    const run = follow('-', '--metrics', '0', '--json');
    const sender = 'x"} 1\nforged 2\\\u001b';
    run.child.stdin.write(
      jsonLines([...['P', 'Q'].map((payload) => ({ sender, slot: 1, payload, signature_valid: true })), 'junk']),
    );
    await until(() => run.stderr.includes('not valid JSON'));
    const [url] = /http:\/\/127\.0\.0\.1:\d+\/metrics/.exec(run.stderr);
    const lines = (await (await fetch(url)).text()).split('\n');
    expect(lines).toEqual(
      expect.arrayContaining([
        'byzaudit_messages_total 2',
        'byzaudit_equivocations_total 1',
        'byzaudit_rejected_lines_total 1',
        'byzaudit_agent_offences_total{agent="x\\"} 1\uFFFDforged 2\\\\\uFFFD"} 1',
      ]),
    );
    const second = byzaudit(['audit', '--follow', '--metrics', new URL(url).port], { input: '' });
    expect([second.status, second.stderr]).toEqual([2, expect.stringContaining('address already in use')]);
    expect(await run.stop()).toBe(1);
  });
});
