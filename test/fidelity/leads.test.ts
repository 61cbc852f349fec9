import { describe, expect, test } from 'vitest';
import { attributeByzantine } from '../../src/audit/index.js';
import { digestOf } from '../../src/io/canonical.js';
import { receiptFor } from '../../src/protocols/native/receipt.js';
import { simulateConsensus } from '../../src/simulate/consensus.js';
import { createRandom } from '../../src/system/random.js';
import { audit, delivered, folder, names, receive, send, toEveryone, vote } from './support.js';

/** Everyone votes in every slot, and tells everyone else. */
function votes(slots, { agents = names(7), broadcast = false } = {}) {
  return names(slots).flatMap((slot) => {
    const messages = agents.flatMap((from) => agents.filter((to) => to !== from).map((to) => vote(from, slot, to)));
    const sends = broadcast ? agents.map((from) => toEveryone(vote(from, slot))) : messages;
    return [...sends.map(send), ...messages.map(receive)];
  });
}

const summary = ({ leads }) => leads.map(({ type, agent, count }) => `${type} ${agent} ${count}`);
const without = (trace, isLost) => trace.filter((record) => !isLost(record));
const goesSilent = ({ sender, slot }) => sender === '5' && slot > 3;
const shuns = ({ sender, recipient }) => sender === '5' && recipient === '2';

function receipt({ kind, sender, slot, recipient, payload }, fields = { signature_valid: true }) {
  const signed = receiptFor({ kind, sender, slot, digest: digestOf(payload) });
  return receive({ run: 'r', ...signed, sender: recipient, recipient: sender, ...fields });
}

describe.each([false, true])('with broadcast %s', (broadcast) => {
  const honest = votes(6, { broadcast });

  test('silence is a lead and no verdict', () => {
    const report = audit(without(honest, goesSilent));
    expect(report).toMatchObject({ verdict: 'clean', convicted: [] });
    expect(summary(report)).toEqual(['silence 5 3']);
    expect(report.leads[0].seen).toContain('slot "4" of kind "vote", in which 6 others did');
  });

  test('selective delivery names who was left out', () => {
    const report = audit(folder(without(honest, shuns)));
    expect(summary(report)).toEqual(['selective-delivery 5 6']);
    expect(report.leads[0].seen).toContain('reached 5 instead of 6, leaving out "2"');
  });

  test('a recipient that crashes casts no suspicion on those who write to it', () => {
    const crashed = ({ event, sender, recipient, slot }) =>
      slot > 3 && (sender === '5' || (event === 'receive' && recipient === '5'));
    expect(summary(audit(without(honest, crashed)))).toEqual(['silence 5 3']);
  });

  test('an honest log has no leads, wherever it is cut', () => {
    for (let length = 1; length <= honest.length; length += 5)
      expect(summary(audit(honest.slice(0, length)))).toEqual([]);
  });

  test('a lossy network rarely makes one', () => {
    const random = createRandom(1);
    const lossy = () =>
      without(votes(20, { broadcast }), ({ event }) => event === 'receive' && random.uniform() < 0.02);
    expect(names(20).flatMap(() => audit(lossy(), { chunkBytes: 2 ** 20 }).leads).length).toBeLessThan(2);
  });
});

test('one message that is addressed to too few is enough', () => {
  const trace = without(votes(6), (record) => shuns(record) && record.slot === '6');
  expect(summary(audit(trace))).toEqual(['selective-delivery 5 1']);
  expect(summary(audit(trace, { directKinds: ['vote'] }))).toEqual([]);
});

test('a collector that never speaks is not silent', () => {
  const trace = names(5).flatMap((slot) => names(4).flatMap((from) => delivered(vote(from, slot, 'collector'))));
  expect(summary(audit(trace))).toEqual([]);
});

test('receives without a send make one lead for each sender, and one in all where no send is logged', () => {
  const unlogged = without(votes(3), ({ event, sender, slot }) => event === 'send' && sender === '5' && slot === '2');
  expect(summary(audit(unlogged))).toEqual(['unsent-message 5 6']);
  expect(audit(without(votes(3), ({ event }) => event === 'send')).leads).toMatchObject([{ type: 'unsent-message' }]);
});

describe('receipts', () => {
  const denied = votes(6).filter((record) => shuns(record) && record.event === 'receive');
  const trace = without(votes(6), (record) => shuns(record) && record.event === 'receive');

  test('clear a sender whose recipient denies its messages', () => {
    expect(summary(audit(trace))).toEqual(['selective-delivery 5 6']);
    expect(summary(audit([...trace, ...denied.map((record) => receipt(record))]))).toEqual([]);
  });

  test.each([
    ['unauthenticated', (record) => receipt(record, {})],
    ['forged', (record) => receipt(record, { signature_valid: false })],
    ['for another payload', (record) => receipt({ ...record, payload: 'Q' })],
    ['of another run', (record) => receipt(record, { signature_valid: true, run: 'other' })],
    ['from an agent that was reached anyway', (record) => receipt({ ...record, recipient: '3' })],
    ['from the sender itself', (record) => receipt({ ...record, recipient: '5' })],
  ])('clear nobody if %s', (_, make) => {
    expect(summary(audit([...trace, ...denied.map(make)]))).toEqual(['selective-delivery 5 6']);
  });

  test('clear a sender of silence', () => {
    const receipts = ['4', '5', '6'].map((slot) => receipt(vote('5', slot, '1')));
    expect(summary(audit([...without(votes(6), goesSilent), ...receipts]))).toEqual([]);
  });

  test('with real signatures', async () => {
    const { roster, recording } = await simulateConsensus({ agents: 4, slots: 6, receipts: true });
    const isDenied = ({ event, kind, sender, recipient }) =>
      event === 'receive' && kind === 'vote' && sender + recipient === '12';
    const trace = without(recording, isDenied);
    expect(attributeByzantine(trace, { roster }).leads).toEqual([]);
    expect(attributeByzantine(trace).leads).toMatchObject([{ type: 'selective-delivery', agent: '1' }]);
  });
});

test('leads are weighed only where causality holds, and are not repeated for each replay', () => {
  const silent = without(votes(6), goesSilent);
  const acausal = [silent.at(-1), ...silent];
  expect(audit(acausal)).toMatchObject({ leads: [], notes: [{ code: 'leads-not-weighed' }] });
  expect(summary(audit(votes(6), { replays: [acausal] }))).toEqual([]);
  expect(summary(audit(votes(6), { replays: [silent, silent] }))).toEqual(['silence 5 3']);
});

test('a log without events gets neither leads nor a note, and leads can be turned off', () => {
  const silent = without(votes(6), goesSilent);
  expect(audit(silent.map(({ event, ...message }) => message))).toMatchObject({ leads: [], notes: [] });
  expect(audit(silent, { leads: false })).toMatchObject({ leads: [], notes: [] });
});

test('forgeries past the cap on listing still do not break a silence', () => {
  const forged = votes(6).map((record) => (goesSilent(record) ? { ...record, signature_valid: false } : record));
  expect(audit(forged, { maxListed: 1 }).notes.map(({ code }) => code)).toContain('leads-not-weighed');
  expect(summary(audit(forged, { maxListed: 1, leads: true }))).toEqual(['silence 5 3']);
});

test('in simulated runs the leads point at the faulty agents, and at no other', async () => {
  for (let seed = 1; seed <= 4; seed++) {
    const { roster, recording, truth } = await simulateConsensus({ seed, silent: 1, selective: 1, shares: true });
    const leads = attributeByzantine(recording, { roster }).leads.map(({ type, agent }) => [type, agent]);
    expect(leads).toContainEqual(['silence', truth.faulty.silent[0]]);
    expect(leads).toContainEqual(['selective-delivery', truth.faulty.selective[0]]);
    expect(leads.filter(([, agent]) => truth.honest.includes(agent))).toEqual([]);
  }
});
