import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { attributeByzantine, replayAgents, runAgents } from '../../src/index.js';
import { createRandom } from '../../src/system/random.js';
import { fidelityOf, keysOf, rosterOf } from './support.js';

const RUNS = Number(process.env.RUNS ?? 60);
const NAMES = ['a', 'b', 'c', 'd'];
const signing = { roster: rosterOf(NAMES), keys: keysOf(NAMES) };

/** A deterministic agent whose every choice follows from the order of its inputs, or only from their number. */
function wanderer(protocol, { usesContext, isOrderBlind }, peers) {
  let [state, slot] = [protocol, 0];
  async function step(mail, context) {
    for (const letter of isOrderBlind ? '.' : JSON.stringify(mail))
      state = (Math.imul(state, 31) + letter.charCodeAt(0)) >>> 0;
    const random = createRandom(state + context.agent.charCodeAt(0));
    const sends = [];
    if (usesContext && random.below(3) === 0) context.setTimer(`t${random.below(2)}`, 10 + 20 * random.below(5));
    if (usesContext && random.below(8) === 0) context.clearTimer('t0');
    for (let count = random.below(3) + Number(slot === 0); count > 0 && slot < 6; count--) {
      const uncertain = () =>
        random.below(2) ? context.random() : context.effect('model', random.below(3), Math.random);
      const payload = usesContext && random.below(3) === 0 ? await uncertain() : random.below(2);
      sends.push({ slot: slot++, payload, recipient: [...peers, undefined][random.below(peers.length + 1)] });
    }
    if (mail.kind === '' && random.below(9) === 0) sends.push({ forward: mail, recipient: NAMES[random.below(4)] });
    return sends;
  }
  return { start: (context) => step({}, context), step };
}

const protocols = fc.record({
  protocol: fc.nat(),
  usesContext: fc.boolean(),
  isOrderBlind: fc.boolean(),
  hasTwins: fc.boolean(),
});

function agentsOf({ protocol, hasTwins, ...traits }, names = NAMES) {
  // A twin that writes to itself under a slot in which the other writes to all looks like a broadcast with an echo.
  const twins = [0, 1].map(() => wanderer(protocol, traits, NAMES.slice(1)));
  const copies = (name) => (hasTwins && name === 'a' ? twins : wanderer(protocol, traits, NAMES));
  return Object.fromEntries(names.map((name) => [name, copies(name)]));
}

test('every seed and order gives a legal replay, in which only twins are convicted', async () => {
  const seen = new Set();
  await fc.assert(
    fc.asyncProperty(protocols, fc.nat(), async (protocol, seed) => {
      const { records } = await runAgents(agentsOf(protocol), { ...signing, seed, untilMs: 200 });
      expect(fidelityOf(records, await replayAgents(records, agentsOf(protocol), signing), signing)).toBe('identical');
      for (const [index, order] of ['causal', 'causal', 'any'].entries()) {
        const replay = await replayAgents(records, agentsOf(protocol), {
          ...signing,
          seed: seed + index + 1,
          order,
          newEffects: 'perform',
        });
        const report = attributeByzantine(records, { ...signing, replays: [replay.records] });
        expect(report.replays[0].fidelity, report.replays[0].cause).toMatch(/^(identical|reordered)$/);
        expect(report).toMatchObject({ badSignatures: [], unverifiedConflicts: [], rejected: [] });
        expect(report.convicted.filter((agent) => !protocol.hasTwins || agent !== 'a')).toEqual([]);
        seen.add(`${order} ${replay.respectsRecordedOrder}`).add(report.verdict);
      }
    }),
    { numRuns: RUNS },
  );
  expect([...seen]).toEqual(
    expect.arrayContaining(['causal true', 'causal false', 'equivocation', 'benign-reordering']),
  );
});

test('so does any part of the agents, replayed from logs that follow one another', async () => {
  const agentOf = ({ event, sender, recipient }) => (event === 'send' ? sender : recipient);
  await fc.assert(
    fc.asyncProperty(protocols, fc.nat(), fc.subarray(NAMES), async (protocol, seed, running) => {
      const { records } = await runAgents(agentsOf(protocol), { seed, untilMs: 200, ...signing });
      const logs = NAMES.flatMap((name) => records.filter((record) => agentOf(record) === name));
      const replay = (options) => replayAgents(logs, agentsOf(protocol, running), { ...signing, ...options });
      expect(fidelityOf(records, await replay({}), signing)).toBe('identical');
      for (const order of ['causal', 'any']) {
        expect(fidelityOf(records, await replay({ seed, order, newEffects: 'perform' }), signing)).not.toBe(
          'unfaithful',
        );
      }
    }),
    { numRuns: RUNS },
  );
});

test('twins of one program get their mail in orders of their own', async () => {
  const judge = () => {
    const heard = [];
    return (mail) => (heard.push(mail.sender) === 3 ? { slot: 1, payload: heard } : undefined);
  };
  const writer = { start: () => ({ slot: 0, recipient: 'a', payload: 0 }) };
  const convicted = new Set();
  for (let seed = 0; seed < 12; seed++) {
    const { records } = await runAgents(
      { a: [judge(), judge()], b: writer, c: writer, d: writer },
      { ...signing, seed },
    );
    convicted.add(attributeByzantine(records, signing).convicted.join());
  }
  expect(convicted).toEqual(new Set(['', 'a']));
});

test('a recording of the first release replays', async () => {
  const records = readFileSync('test/stored/v1/recording.jsonl', 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  const roster = JSON.parse(readFileSync('test/stored/v1/roster.json', 'utf8'));
  expect(fidelityOf(records, await replayAgents(records, {}, { roster }), { roster })).toBe('identical');
  expect(await replayAgents(records, {}, { roster, seed: 1 })).toMatchObject({ missed: [], ignored: [] });
});
