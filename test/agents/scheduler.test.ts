import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { formatRecord, replayAgents, runAgents, Signer } from '../../src/agents/index.js';
import { attributeByzantine } from '../../src/audit/attribute.js';
import { failure, keyOf, keysOf, rosterOf } from './support.js';

const NAMES = ['a', 'b', 'c', 'd'];
const signing = { roster: rosterOf(NAMES), keys: keysOf(NAMES) };
const text = ({ records }) => records.map(formatRecord).join('\n');
const agentOf = (record) => (record.event === 'send' ? record.sender : record.recipient);
const events = (records) => records.map((r) => [r.event, r.kind, r.sender, r.slot, r.recipient, r.payload]);
const histories = (records) => NAMES.map((name) => events(records.filter((record) => agentOf(record) === name)));

/** Each agent tells everyone, slot after slot, which two others it heard from first. */
function chatter(wrap = (step) => step, salt = '') {
  const create = () => {
    const heard = [[], [], [], []];
    let slot = 0;
    const step = (mail) => {
      heard[mail.slot].push(mail.sender);
      const sends = [];
      while (slot < 3 && heard[slot].length >= 2) {
        sends.push({ kind: 'vote', slot: slot + 1, payload: salt + heard[slot++].slice(0, 2).join('') });
      }
      return sends;
    };
    return { start: () => ({ kind: 'vote', slot: 0, payload: '' }), step: wrap(step) };
  };
  return Object.fromEntries(NAMES.map((name) => [name, create()]));
}

/** Whether the replay has every pair of one agent's send and receive in the recording's order. */
function keepsRecordedOrder(recording, replay) {
  const id = (r) => [r.event, r.sender, r.slot, r.recipient].join();
  const position = new Map(replay.map((record, index) => [id(record), index]));
  return recording.every((first, index) =>
    recording
      .slice(index)
      .filter((second) => agentOf(second) === agentOf(first) && second.event !== first.event)
      .every((second) => position.get(id(first)) < position.get(id(second))),
  );
}

const { records: recording, run } = await runAgents(chatter(), { ...signing, seed: 1 });

describe('order', () => {
  test('the recorded order repeats the recording under a run of its own', async () => {
    const replay = await replayAgents(recording, chatter(), signing);
    expect(events(replay.records)).toEqual(events(recording));
    expect(replay.run).not.toBe(run);
    expect(replay.records.every((record) => record.run === replay.run && record.replayOf === run)).toBe(true);
    expect(replay.missed).toEqual([]);
  });

  test('logs of single agents, with repeats, a torn line and a forgery, give the same histories', async () => {
    const byAgent = NAMES.flatMap((name) => recording.filter((record) => agentOf(record) === name));
    const forgery = { ...recording.at(-1), payload: 'forged', run: 'other' };
    const lines = [forgery, ...byAgent, ...byAgent].map((record) => `${formatRecord(record)}\r`);
    const replay = await replayAgents([...lines, '', '{"v":1,"ev'], chatter(), signing);
    expect(histories(replay.records)).toEqual(histories(recording));
    expect(replay.ignored.map(({ line }) => line)).toEqual([1, lines.length + 2]);
  });

  test('seeded orders differ, and keep happens-before', async () => {
    const seen = new Set();
    await fc.assert(
      fc.asyncProperty(fc.nat(), fc.nat(), async (first, seed) => {
        const { records } = await runAgents(chatter(), { seed: first });
        const replay = await replayAgents(records, chatter(), { seed });
        expect(keepsRecordedOrder(records, replay.records)).toBe(true);
        seen.add(String(histories(records)) === String(histories(replay.records)));
      }),
      { numRuns: 40 },
    );
    expect(seen).toContain(false);
  });

  test('any order leaves happens-before behind', async () => {
    const replay = await replayAgents(recording, chatter(), { ...signing, seed: 2, order: 'any' });
    expect(replay.missed).toEqual([]);
    expect(keepsRecordedOrder(recording, replay.records)).toBe(false);
  });

  test('a send that is ready early is held until its recorded inputs have arrived', async () => {
    const agents = () => ({
      a: { start: () => ['x', 'go'].map((slot) => ({ slot, recipient: 'b', payload: 0 })) },
      b: (mail) => (mail.slot === 'go' ? { slot: 'done', recipient: 'a', payload: 0 } : undefined),
    });
    const line = (event, sender, slot, recipient) => ({ event, sender, slot, recipient, payload: 0 });
    const recorded = [line('receive', 'a', 'x', 'b'), line('receive', 'a', 'go', 'b'), line('send', 'b', 'done', 'a')];
    const orders = new Set();
    for (let seed = 0; seed < 10; seed++) {
      const { records } = await replayAgents(recorded, agents(), { seed });
      orders.add(String(records.filter((record) => agentOf(record) === 'b').map(({ slot }) => slot)));
    }
    expect(orders).toEqual(new Set(['x,go,done', 'go,x,done']));
  });

  test('a lost message stays lost', async () => {
    const last = recording.findLast(({ event }) => event === 'receive');
    const cut = recording.filter((record) => record !== last);
    expect((await replayAgents(cut, chatter(), { seed: 3 })).records).toHaveLength(cut.length);
  });

  test('agents that are left out repeat their sends, signatures and all', async () => {
    const replay = await replayAgents(recording, { a: chatter().a }, { ...signing, keys: keysOf(['a']) });
    expect(histories(replay.records)).toEqual(histories(recording));
    expect(replay.records.every((record) => (record.run === run) === (record.sender !== 'a'))).toBe(true);
  });

  test('both payloads of an equivocation reach one recipient in their recorded order', async () => {
    const agents = () => ({ a: { start: () => ['P', 'Q'].map((payload) => ({ slot: 1, payload })) }, b: () => {} });
    for (let seed = 0; seed < 4; seed++) {
      const { records } = await runAgents(agents(), { seed });
      expect(records).toHaveLength(4);
      expect(events((await replayAgents(records, agents())).records)).toEqual(events(records));
    }
  });

  test("a real relay's forwarding is matched, though its payload holds the run", async () => {
    const [a, b] = ['a', 'b'].map((agent) => new Signer({ agent, key: keyOf(agent), roster: signing.roster, run }));
    const vote = a.sign({ kind: 'vote', slot: 1, recipient: 'b', payload: 'P' });
    const recorded = [vote, b.forward(vote, { recipient: 'c' })].flatMap((record) =>
      ['send', 'receive'].map((event) => ({ ...record, event })),
    );
    const agents = { a: { start: () => vote }, b: (mail) => ({ forward: mail, recipient: 'c' }) };
    const replay = await replayAgents(recorded, agents, signing);
    expect(replay.records.map(({ slot }) => slot)).toEqual(recorded.map(({ slot }) => slot));
    const c = new Signer({ agent: 'c', key: keyOf('c'), roster: signing.roster, run: replay.run });
    expect(c.verify(c.verify(replay.records[3]).payload).payload).toBe('P');
  });
});

describe('determinism', () => {
  test('one seed gives the same bytes, however long async steps take', async () => {
    const slow = (step) => (mail) => new Promise((done) => setTimeout(() => done(step(mail)), Math.random() * 2));
    const replay = (agents, seed) => replayAgents(recording, agents, { ...signing, seed }).then(text);
    expect(await replay(chatter(slow), 7)).toBe(await replay(chatter(), 7));
    expect(await replay(chatter(), 8)).not.toBe(await replay(chatter(), 7));
  });

  test('the same seed with changed agents signs under another run', async () => {
    const runOf = async (agents) => (await replayAgents(recording, agents, { ...signing, seed: 7 })).run;
    expect(await runOf(chatter(undefined, 'changed'))).not.toBe(await runOf(chatter()));
  });

  test("an agent that changes its mail changes nobody else's", async () => {
    const seen = [];
    const greedy = ({ payload }) => void seen.push(payload.pop());
    const { records } = await runAgents({ a: { start: () => ({ slot: 1, payload: [1] }) }, b: greedy, c: greedy });
    expect([seen, records[0].payload]).toEqual([[1, 1], [1]]);
  });

  test('signed bytes that leave out the run are refused', async () => {
    const signedBytes = (message) => Buffer.from(message.slot + message.digest);
    await expect(runAgents(chatter(), { ...signing, signedBytes })).rejects.toThrow(/must cover the run/);
  });

  test('a send to everyone is refused if the signed bytes cover the recipient, and only then', async () => {
    const covering = (fields) => (m) => Buffer.from(JSON.stringify(fields.map((field) => m[field])));
    const fields = ['run', 'kind', 'sender', 'slot', 'digest'];
    const agents = { a: { start: () => ({ slot: 1, payload: 0 }) }, b: () => {} };
    const run = (signedBytes) => runAgents(agents, { ...signing, signedBytes });
    await expect(run(covering([...fields, 'recipient']))).rejects.toThrow(/send to each recipient by name/);
    const signedBytes = covering(fields);
    const { records } = await run(signedBytes);
    expect(attributeByzantine(records, { roster: signing.roster, signedBytes }).verdict).toBe('clean');
  });

  test('signed bytes that cover the recipient of a broadcast do not convict its relay', async () => {
    const signedBytes = (m) => Buffer.from(JSON.stringify([m.run, m.kind, m.sender, m.slot, m.recipient, m.digest]));
    const agents = {
      a: { start: () => ({ slot: 1, recipient: 'b', payload: 0 }) },
      b: (mail) => ({ forward: mail, recipient: 'a' }),
    };
    const { records } = await runAgents(agents, { ...signing, signedBytes });
    expect(attributeByzantine(records, { roster: signing.roster, signedBytes })).toMatchObject({
      verdict: 'clean',
      convicted: [],
    });
  });
});

describe('failure', () => {
  test('an agent that no longer sends is a deadlock in the recorded order, and missed in another', async () => {
    const error = await failure(replayAgents(recording, { ...chatter(), a: () => {} }, signing));
    expect(error).toMatchObject({ code: 'deadlock', message: expect.stringMatching(/waits for .* from "a"/) });
    expect(error.waiting).toContainEqual(expect.objectContaining({ event: 'receive', sender: 'a', slot: '0' }));
    expect(error.trace.records.length).toBeGreaterThan(0);

    const { missed } = await replayAgents(recording, { ...chatter(), a: () => {} }, { ...signing, seed: 1 });
    expect(new Set(missed.map(({ sender }) => sender))).toEqual(new Set(['a']));
  });

  test.each([undefined, 1])('a recording with a causal cycle is a deadlock (seed %s)', async (seed) => {
    const [x, y] = [
      { sender: 'a', recipient: 'b', slot: 1, payload: 0 },
      { sender: 'b', recipient: 'a', slot: 1, payload: 0 },
    ];
    const cycle = ['receive', 'send'].flatMap((event) => [x, y].map((message) => ({ ...message, event })));
    expect((await failure(replayAgents(cycle, {}, { seed }))).code).toBe('deadlock');
  });

  test('an input that can now only follow the send that it preceded comes late, and the replay says so', async () => {
    const [ask, answer] = [
      { sender: 'a', recipient: 'b', slot: 1, payload: 0 },
      { sender: 'b', recipient: 'a', slot: 2, payload: 0 },
    ];
    const recorded = [ask, answer].flatMap((message) => ['send', 'receive'].map((event) => ({ ...message, event })));
    const replay = await replayAgents(recorded, { a: () => ask, b: { start: () => answer } }, { seed: 1 });
    expect(replay).toMatchObject({ missed: [], respectsRecordedOrder: false });
    expect(replay.records.map(({ event, slot }) => event + slot)).toEqual(['send2', 'receive2', 'send1', 'receive1']);
  });

  test.each([
    ['step-timeout', /agent "b" has not settled/, () => new Promise(() => {})],
    ['step-failed', /agent "b" failed: out of ideas/, () => Promise.reject(new Error('out of ideas'))],
    ['step-failed', /expected a message/, () => 'yes'],
    ['too-many-events', /after 50 events/, (mail) => ({ slot: `${mail.slot}+`, recipient: 'b', payload: 0 })],
  ])('%s: %s', async (code, message, b) => {
    const agents = { a: { start: () => ({ slot: 1, payload: 0 }) }, b };
    const error = await failure(runAgents(agents, { stepTimeoutMs: 20, maxEvents: 50 }));
    expect(error).toMatchObject({ code, message: expect.stringMatching(message) });
  });

  test('a recording of several runs needs a choice, and one without events a cause', async () => {
    const two = [...recording, ...(await runAgents(chatter(), { seed: 2 })).records];
    await expect(replayAgents(two, chatter())).rejects.toThrow(/set "run"/);
    expect(events((await replayAgents(two, chatter(), { run })).records)).toEqual(events(recording));
    await expect(replayAgents([{ sender: 'a', slot: 1, payload: 0 }], {})).rejects.toThrow(/line 1: .*"event"/);
  });
});
