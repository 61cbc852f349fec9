import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test, vi } from 'vitest';
import {
  attributeByzantine,
  auditFiles,
  createKeyFiles,
  formatRecord,
  Recorder,
  replayAgents,
  runAgents,
} from '../../src/index.js';
import { scratchFile } from '../support/command.js';
import { failure, fidelityOf, keysOf, payloadsOf, rosterOf, seeds, thrownBy } from './support.js';

const NAMES = ['a', 'b', 'c'];
const signing = { roster: rosterOf(NAMES), keys: keysOf(NAMES) };

/** `a` asks `b`, and tells `c` whether the answer or its timeout came first. */
function impatient() {
  let isOver = false;
  function step(mail, context) {
    if (isOver) return undefined;
    isOver = true;
    context.clearTimer('patience');
    return { kind: mail.timer ? 'gave-up' : 'thanks', slot: 1, recipient: 'c', payload: mail.timer ?? mail.payload };
  }
  function start(context) {
    context.setTimer('patience', 30_000);
    return { slot: 0, recipient: 'b', payload: '?' };
  }
  return { a: { start, step }, b: () => ({ slot: 0, recipient: 'a', payload: 'answer' }), c: () => {} };
}

function heartbeat() {
  let beats = 0;
  const start = (context) => context.setTimer('beat', 100);
  return { a: { start, step: (_, context) => start(context) ?? { slot: ++beats, payload: beats } }, b: () => {} };
}

describe('timers', () => {
  test('fire in the order of the clock, and not once they are replaced or cleared', async () => {
    for (const seed of seeds(10)) {
      const fired = [];
      function start(context) {
        for (const [name, ms] of Object.entries({ late: 30, moved: 5, cleared: 1, first: 10 }))
          context.setTimer(name, ms);
        context.setTimer('moved', 25);
        context.clearTimer('cleared');
      }
      function step(mail, context) {
        fired.push(mail);
        if (mail.timer === 'first') context.setTimer('second', 10);
      }
      await runAgents({ a: { start, step } }, { seed });
      expect(fired).toEqual(['first', 'second', 'moved', 'late'].map((timer) => ({ timer })));
    }
  });

  test.each(['answer', 'patience'])(
    'a recording in which %s came first replays either way, as reordering',
    async (first) => {
      const recordings = await Promise.all(seeds(30).map((seed) => runAgents(impatient(), { ...signing, seed })));
      const { records } = recordings.find((trace) => payloadsOf(trace, 'a').at(-1) === first);
      expect(fidelityOf(records, await replayAgents(records, impatient(), signing), signing)).toBe('identical');
      const replays = await Promise.all(
        seeds(30).map((seed) => replayAgents(records, impatient(), { ...signing, seed })),
      );
      expect(new Set(replays.map((replay) => payloadsOf(replay, 'a').at(-1)))).toEqual(new Set(['answer', 'patience']));
      const report = attributeByzantine(records, { ...signing, replays: replays.map((r) => r.records), strict: true });
      expect(report).toMatchObject({ verdict: 'benign-reordering', leads: [], unverifiedConflicts: [] });
    },
  );

  test('without racing they wait for the mail', async () => {
    for (const seed of seeds(20)) {
      expect(payloadsOf(await runAgents(impatient(), { seed, racingTimers: 0 }), 'a').at(-1)).toBe('answer');
    }
  });

  test('those that are set again end at untilMs, which a replay takes from its recording', async () => {
    const { records } = await runAgents(heartbeat(), { ...signing, untilMs: 500 });
    const beats = async (options) =>
      payloadsOf(await replayAgents(records, heartbeat(), { ...signing, ...options }), 'a').length;
    expect([await beats({}), await beats({ seed: 1 }), await beats({ seed: 1, untilMs: 299 })]).toEqual([5, 5, 2]);
    expect((await failure(runAgents(heartbeat(), { maxEvents: 99 }))).message).toMatch(/untilMs/);
  });

  test.each([-1, Number.NaN, Number.POSITIVE_INFINITY, '5'])('refuse a length of %j', async (ms) => {
    const error = await failure(runAgents({ a: { start: (context) => context.setTimer('t', ms) } }));
    expect(error.message).toMatch(/agent "a" failed: expected 0 or more milliseconds/);
  });
});

/** `c` asks a model about whoever wrote first. */
const asking = (model) => ({
  ...Object.fromEntries(
    ['a', 'b'].map((name) => [name, { start: () => ({ slot: 0, recipient: 'c', payload: name }) }]),
  ),
  c: (() => {
    let heard = 0;
    return async (mail, context) => {
      if (heard++ > 0) return undefined;
      return {
        slot: 1,
        payload: await context.effect('model', { prompt: `secret ${mail.payload}` }, model).catch(String),
      };
    };
  })(),
});

describe('effects', () => {
  test('a new one stops the replay even if the agent catches errors, or is performed and reported', async () => {
    const model = vi.fn(async () => Math.random());
    const { records } = await runAgents(asking(model), { ...signing, seed: 1 });
    const replay = (seed, newEffects) =>
      replayAgents(records, asking(model), { ...signing, seed, order: 'any', newEffects });
    const stopped = await Promise.all(seeds(8).map((seed) => replay(seed).catch((error) => error)));
    expect(model).toHaveBeenCalledTimes(1);
    expect(new Set(stopped.map(({ code }) => code))).toEqual(new Set([undefined, 'new-effect']));
    for (const [index, seed] of seeds(8).entries()) {
      const performed = await replay(seed, 'perform');
      expect(performed.newEffects).toEqual(stopped[index].code ? [{ agent: 'c', name: 'model' }] : []);
      expect(fidelityOf(records, performed, signing)).toBe(stopped[index].code ? 'reordered' : 'identical');
    }
    expect(records.map(formatRecord).join()).not.toContain('secret');
  });

  test('results, errors and repeated inputs come back as they were', async () => {
    const outcomes = [
      { z: 1, a: [2n ** 60n] },
      undefined,
      'cut \ud83d',
      new Map(),
      Object.assign(new RangeError('busy'), { status: 429 }),
    ];
    const run = async (execute, perform) => {
      const seen = [];
      async function start(context) {
        for (const _ of outcomes)
          seen.push(
            await context.effect('tool', 1, perform).catch(({ name, message, status }) => [name, message, status]),
          );
      }
      return { seen, ...(await execute({ a: { start } })) };
    };
    const left = [...outcomes];
    const live = await run(runAgents, () => (left[0] instanceof Error ? Promise.reject(left.shift()) : left.shift()));
    expect(live.seen).toEqual([
      outcomes[0],
      undefined,
      'cut \ufffd',
      ['InputError', 'expected a JSON value, got a Map', undefined],
      ['RangeError', 'busy', 429],
    ]);
    const replayed = await run((agents) => replayAgents(live.records.map(formatRecord), agents), expect.unreachable);
    expect(replayed.seen).toEqual(live.seen);
    expect(Object.keys(replayed.seen[0])).toEqual(Object.keys(live.seen[0]));
  });

  test('concurrent ones give one trace, however long each takes', async () => {
    async function start(context) {
      const order = [];
      const chain = async (name) => {
        for (const input of [1, 2])
          order.push(await context.effect(name, input, () => sleep(Math.random() * 4, name + input)));
      };
      await Promise.all(['x', 'y', 'z'].map(chain));
      return { slot: 1, payload: order };
    }
    const runs = await Promise.all(seeds(6).map(() => runAgents({ a: { start } }, signing)));
    expect(new Set(runs.map(({ run }) => run)).size).toBe(1);
    expect(fidelityOf(runs[0].records, await replayAgents(runs[0].records, { a: { start } }, signing), signing)).toBe(
      'identical',
    );
  });

  test('the result of a step that fails is in the trace so far', async () => {
    const start = async (context) => context.effect('model', 1, () => 'paid for').then(JSON.parse);
    expect((await failure(runAgents({ a: { start } }))).trace.records).toMatchObject([
      { payload: { result: 'paid for' } },
    ]);
  });

  test('twins with different results, timers and draws are convicted only for what they send', async () => {
    const twin = (ms) => ({
      async start(context) {
        context.setTimer('t', ms + context.random());
        await context.effect('model', 1, () => `private ${ms}`);
        return { slot: 1, payload: ms };
      },
    });
    const { records } = await runAgents({ a: [twin(1), twin(2)], b: () => {} }, signing);
    const report = attributeByzantine(records, signing);
    expect(report).toMatchObject({ equivocations: [{ sender: 'a', kind: '', slot: '1' }], unverifiedConflicts: [] });
    expect(JSON.stringify(report, (_, value) => (typeof value === 'bigint' ? 0 : value))).not.toContain('private');
  });

  test('the kinds of timers and effects cannot be sent by hand, and a context ends with its step', async () => {
    const start = () => ({ kind: 'byzaudit/effect', slot: 1, payload: 0 });
    expect((await failure(runAgents({ a: { start } }))).message).toMatch(/reserved/);
    const kept = [];
    await runAgents({ a: { start: (context) => void kept.push(context) } });
    expect(() => kept[0].setTimer('t', 1)).toThrow(/after its step had ended/);
  });
});

test('draws are uniform, differ by agent and seed, and are repeated in every order', async () => {
  const drawer = { start: (context) => ({ slot: 1, payload: Array.from({ length: 2000 }, context.random) }) };
  const agents = { a: drawer, b: drawer };
  const [first, second] = [await runAgents(agents, { seed: 1 }), await runAgents(agents, { seed: 2 })];
  const [draws] = payloadsOf(first, 'a');
  for (let tenth = 0; tenth < 10; tenth++) {
    expect(Math.abs(draws.filter((draw) => Math.floor(10 * draw) === tenth).length - 200)).toBeLessThan(60);
  }
  expect(new Set([draws, ...payloadsOf(first, 'b'), ...payloadsOf(second, 'a')].flat()).size).toBe(6000);
  expect(payloadsOf(await replayAgents(first.records, agents, { seed: 9 }), 'a')).toEqual([draws]);
});

describe('the live recorder', () => {
  function deployment() {
    const folder = scratchFile('live');
    const [roster, log] = [join(folder, 'roster.json'), join(folder, 'log.jsonl')];
    const paths = createKeyFiles(NAMES, { folder, rosterFile: roster });
    const open = (agent, onTimer) =>
      new Recorder({ agent, keyFile: paths[NAMES.indexOf(agent)], roster, log, run: 'r', onTimer });
    const keys = Object.fromEntries(NAMES.map((name, index) => [name, readFileSync(paths[index], 'utf8')]));
    return { open, log, roster, signing: { keys, roster: JSON.parse(readFileSync(roster, 'utf8')) } };
  }

  test('a production run whose steps overlap replays as identical, and in other orders', async () => {
    const { open, log, roster, signing } = deployment();
    const worker = (model) => async (mail, context) => {
      if (mail.timer) return { slot: 'done', payload: context.random() };
      const answer = await context.effect('model', mail.payload, model);
      context.setTimer('idle', 10);
      return { slot: mail.slot, payload: answer };
    };
    const step = worker((ms) => sleep(ms, Math.random()));
    const handle = async (mail) => a.receive(b.send(await step(mail, b)));
    let onTimer = null;
    const idle = new Promise((resolve) => {
      onTimer = (mail) => resolve(handle(mail));
    });
    const [a, b] = [open('a'), open('b', onTimer)];
    await Promise.all([4, 0].map((ms) => handle(b.receive(a.send({ slot: ms, payload: ms })))));
    await idle;
    b.close();

    expect(await auditFiles([log], { roster })).toMatchObject({ verdict: 'clean', leads: [] });
    const lines = readFileSync(log, 'utf8').trim().split('\n');
    const replay = (seed) => replayAgents(lines, { b: worker(expect.unreachable) }, { ...signing, seed });
    expect(
      fidelityOf(
        lines.map((line) => JSON.parse(line)),
        await replay(),
        signing,
      ),
    ).toBe('identical');
    for (const seed of seeds(10)) {
      expect(
        fidelityOf(
          lines.map((line) => JSON.parse(line)),
          await replay(seed),
          signing,
        ),
      ).toMatch(/identical|reordered/);
    }
  });

  test('a restart with other results and timers convicts nobody, and nobody else takes them as mail', async () => {
    const { open, log, roster } = deployment();
    for (const ms of [1000, 2000]) {
      const recorder = open('a', expect.unreachable);
      recorder.setTimer('t', ms);
      await recorder.effect('model', 'same', () => recorder.random());
      recorder.close();
    }
    expect(await auditFiles([log], { roster })).toMatchObject({ verdict: 'clean', messages: 6 });
    expect(thrownBy(() => open('b').receive(readFileSync(log, 'utf8').split('\n')[0])).code).toBe('malformed');
    expect(() => open('b').setTimer('t', 1)).toThrow(/onTimer/);
  });
});
