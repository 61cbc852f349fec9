import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test, vi } from 'vitest';
import { formatRecord, Recorder } from '../../src/index.js';
import { canonicalJson } from '../../src/io/canonical.js';
import { byzaudit, scratchFile } from '../support/command.js';
import { thrownBy } from './support.js';

const LIBRARY = resolve('python');
const signsInPython = (command) => spawnSync(command, ['-c', 'import cryptography']).status === 0;
const PYTHON = ['/usr/bin/python3', 'python3'].find(signsInPython);

/** A folder with keys for a, b and c. */
function project(files = {}) {
  const cwd = scratchFile('project');
  mkdirSync(cwd);
  for (const [name, text] of Object.entries(files)) writeFileSync(join(cwd, name), text);
  const command = (...args) => byzaudit(args, { cwd });
  command('keygen', 'a', 'b', 'c', '--relay', 'relay');
  const read = (name) => readFileSync(join(cwd, name), 'utf8');
  const audit = (...args) => command('audit', ...args, '--roster', 'roster.json', '--json').report;
  return { cwd, command, read, audit };
}

const agents = (commands) => Object.entries(commands).flatMap(([name, command]) => ['--agent', `${name}=${command}`]);
const python = (file) => `PYTHONPATH='${LIBRARY}' ${PYTHON} -B ${file}`;
const shell = (first) => `read l; echo '${JSON.stringify(first)}'; while read l; do echo '{}'; done`;
const writer = (payload) => shell({ send: [{ slot: 1, recipient: 'c', payload }] });

/** A zombie has ended, and only waits for its new parent. */
function isAlive(pid) {
  const { stdout } = spawnSync('ps', ['-o', 'stat=', '-p', pid.trim()], { encoding: 'utf8' });
  return /^\s*[^Z\s]/.test(stdout);
}

describe('a program that', () => {
  const spawning = 'sleep 300 & echo $! > pids; echo $$ >> pids; read l; echo {}; read l;';
  test.each([
    ['crashes', 'exit 7', /agent "c" failed: the program .* exited with code 7 before it answered/],
    ['hangs', 'sleep 300', /agent "c" has not settled after 1000 ms \(--step-timeout-ms\)/],
    ['prints garbage', 'printf "oops\\033[2J\\n"; sleep 300', /printed "oops\\u001b\[2J": expected a JSON object/],
    ['misspells a field', `echo '{"sends":[]}'`, /expected only the fields send, timers, effect, random, got "sends"/],
    ['sends no slot', `echo '{"send":[{"payload":1}]}'`, /agent "c" failed: missing field "slot"/],
    ['answers twice', 'echo {}; echo {}', /one too many/],
    ['dies in an effect', `echo '{"effect":{"name":"m"}}'; read l; exit 3`, /exited with code 3/],
  ])('%s gets a clear error and the trace so far, and leaves no process', async (_, ending, message) => {
    const { command, read } = project();
    const { status, stderr } = command(
      'run',
      ...agents({ a: writer(1), c: `${spawning} ${ending}` }),
      '--step-timeout-ms=1000',
    );
    expect({ status, stderr }).toMatchObject({ status: 2, stderr: expect.stringMatching(message) });
    expect(stderr).toMatch(/The trace so far, 2 events, is in recording.jsonl/);
    expect(
      read('recording.jsonl')
        .trim()
        .split('\n')
        .map((line) => JSON.parse(line).event),
    ).toEqual(['send', 'receive']);
    await vi.waitFor(() => expect(read('pids').trim().split('\n').filter(isAlive)).toEqual([]));
  });

  test.each(['SIGINT', 'SIGKILL'])('hangs while byzaudit gets %s is not left behind', async (signal) => {
    const { cwd, read } = project();
    const args = ['run', ...agents({ a: writer(1), c: `${spawning} touch asked; sleep 300` })];
    const child = spawn(process.execPath, [resolve('dist/byzaudit.cjs'), ...args], { cwd, stdio: 'ignore' });
    await vi.waitFor(() => read('asked'), 10_000);
    child.kill(signal);
    await once(child, 'exit');
    await vi.waitFor(() => expect(read('pids').trim().split('\n').filter(isAlive)).toEqual([]));
    expect(existsSync(join(cwd, 'recording.jsonl'))).toBe(signal === 'SIGINT');
  });
});

test('bad usage is refused before any program starts, and no log is overwritten', () => {
  const { command, cwd } = project({ 'live.jsonl': '{"v":1,"event":"send","run":"r"}\n' });
  const program = agents({ a: 'touch started' });
  for (const [args, message] of [
    [['run', '--agent', 'python3'], /NAME=COMMAND/],
    [['run', ...agents({ z: 'touch started' })], /agent "z" is not in roster.json/],
    [['run', ...program, '--out', 'live.jsonl'], /would overwrite live.jsonl/],
    [['replay', 'live.jsonl', ...program, '--out', 'live.jsonl'], /would overwrite live.jsonl/],
    [['replay', 'live.jsonl', ...program], /no usable record/],
    [['replay', 'none.jsonl', ...program], /cannot read none.jsonl/],
  ]) {
    expect(command(...args)).toMatchObject({ status: 2, stderr: expect.stringMatching(message) });
  }
  expect(existsSync(join(cwd, 'started'))).toBe(false);
});

const JUDGE = `
import byzaudit, random
class Judge:
    heard = 0
    def step(self, mail, context):
        print("anything may be printed")
        self.heard += 1
        if "timer" in mail:
            return {"slot": "done", "payload": context.random()}
        context.set_timer("idle", 5000)
        context.set_timer("idle", 20)
        try:
            context.effect("broken", None, lambda _: 1 / 0)
        except byzaudit.EffectError as error:
            if self.heard == 1:
                answer = context.effect("model", mail["payload"], lambda _: {"z": random.random(), "a": 2**70})
                return {"slot": 2, "payload": [str(error), list(answer.items()), mail["sender"]]}
if __name__ == "__main__":
    byzaudit.serve(Judge())
`;

describe.runIf(PYTHON || process.env.CI)('Python', () => {
  const jury = agents({ a: writer('x'), b: writer('y'), c: python('judge.py') });

  test('timers, effects and draws go over the pipe, and a race shrinks to one move', () => {
    const { command, audit, read, cwd } = project({ 'judge.py': JUDGE });
    const replay = (...args) => command('replay', 'recording.jsonl', ...jury, ...args);
    expect(command('run', ...jury, '--seed=1').status).toBe(0);
    expect(read('recording.jsonl')).toContain('ZeroDivisionError: division by zero');
    expect(replay().stdout).toMatch(/sent what they did in the recording. No new effect was performed/);
    expect(audit('recording.jsonl', '--replay', 'replay.jsonl').replays[0].fidelity).toBe('identical');

    expect(replay('--runs=9', '--order=any').stderr).toMatch(/effect "model" .* set --new-effects to "perform"/);
    const { stdout } = replay('--runs=9', '--order=any', '--new-effects=perform', '--shrink', '--html=race.html');
    expect(stdout).toMatch(/Performed 1 new effect: model of agent c/);
    expect(stdout).toMatch(/\n1 moved delivery changes what agent c sends/);
    expect(read('race.html')).toContain('The shrunk replay.');
    const replays = readdirSync(join(cwd, 'replays')).map((name) => `replays/${name}`);
    expect(replays).toHaveLength(10);
    expect(audit('recording.jsonl', '--replay', ...replays).verdict).toBe('benign-reordering');
    expect(replay('--shrink', 'replays/shrunk.jsonl', '--json').report.shrunk).toMatchObject({
      moves: [{ recipient: 'c' }],
      newEffects: [],
    });
  }, 60_000);

  test('a live recorder talks to ours, shares its journal, and its run replays as identical', () => {
    const live = `
import byzaudit, json, sys, threading
from judge import Judge
judge, done, sent = Judge(), threading.Event(), []
def handle(mail):
    send = judge.step(mail, recorder)
    sent.extend([recorder.send(**send)] if send else [])
    if "timer" in mail:
        done.set()
recorder = byzaudit.Recorder("c", "keys/c.key", "roster.json", "log.jsonl", "r", on_timer=handle)
good, *bad = sys.stdin.read().splitlines()
with recorder.lock:
    handle(recorder.receive(good))
done.wait()
other = byzaudit.Recorder("c", "keys/c.key", "roster.json", "other.jsonl", "r")
refusals = []
for call in [*[lambda text=text: other.receive(text) for text in bad], lambda: other.send(2, "else")]:
    try:
        call()
    except (byzaudit.RefusedMessageError, byzaudit.DoubleSignError) as error:
        refusals.append(getattr(error, "code", "twice"))
json.dump([sent, refusals], open("result.json", "w"))
`;
    const { cwd, command, audit, read } = project({ 'judge.py': JUDGE, 'live.py': live });
    const open = (agent) =>
      new Recorder({
        agent,
        run: 'r',
        keyFile: join(cwd, `keys/${agent}.key`),
        roster: join(cwd, 'roster.json'),
        log: join(cwd, 'log.jsonl'),
      });
    const ask = open('a').send({
      slot: 1,
      recipient: 'c',
      payload: { é: [1e21, 0.1, 2n ** 60n], '😀': 1, '\uffff': 2 },
    });
    const lines = [ask, { ...ask, payload: 0 }, { ...ask, run: 'other' }, { sender: 'a' }].map(formatRecord);
    execFileSync('/bin/sh', ['-c', python('live.py')], { cwd, input: lines.join('\n') });

    expect(JSON.parse(read('result.json'))[1]).toEqual(['bad-signature', 'other-run', 'malformed', 'twice']);
    expect(audit('other.jsonl').badSignatures).toMatchObject([{ claimedSender: 'a' }]);
    expect(open('a').receive(JSON.parse(read('result.json'))[0][1]).slot).toBe('done');
    expect(thrownBy(() => open('c').send({ slot: 2, payload: 'else' })).name).toBe('DoubleSignError');
    expect(command('replay', 'log.jsonl', ...agents({ c: python('judge.py') })).stderr).toBe(
      'anything may be printed\n'.repeat(2),
    );
    expect(audit('log.jsonl', '--replay', 'replay.jsonl')).toMatchObject({
      verdict: 'clean',
      replays: [{ fidelity: 'identical' }],
    });
  });

  test('its canonical form is ours', () => {
    const finite = fc.double({ noNaN: true, noDefaultInfinity: true });
    const edges = [1e21, 1e-6, 1e-7, 9.99e-7, 1e20, 123456789012345680000, -0, 5e-324, 100];
    const values = [...edges, ...fc.sample(fc.oneof(finite, fc.jsonValue({ stringUnit: 'binary' })), 3000)];
    const script =
      'import byzaudit, json, sys\nprint(json.dumps([byzaudit.canonical(v) for v in json.loads(sys.stdin.buffer.read(), parse_int=float)]))';
    const output = execFileSync(PYTHON, ['-B', '-c', script], {
      cwd: LIBRARY,
      input: JSON.stringify(values),
      maxBuffer: 2 ** 26,
    });
    expect(JSON.parse(output)).toEqual(values.map((value) => canonicalJson(value)));
  });

  test('the example with timeouts replays under every seed, and only its twins are convicted', () => {
    const output = execFileSync(process.execPath, ['examples/tendermint/run.mjs', '12'], { encoding: 'utf8' });
    expect(output).toMatch(/^The recorded order is identical, with 0 new drafts.\n12 of 12 seeds .*\nConvicted: a\n$/s);
  }, 60_000);
});
