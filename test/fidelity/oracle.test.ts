import fc from 'fast-check';
import { expect, test } from 'vitest';
import { agentOf, audit, classifyPlainly, folder, honestRun, names, toEveryone } from './support.js';

const RUNS = Number(process.env.RUNS ?? 200);
const seed = fc.nat();

const EDITS = {
  drop: (trace, at) => trace.toSpliced(at, 1),
  cut: (trace, at) => trace.slice(0, at),
  repeat: (trace, at, to) => trace.toSpliced(to, 0, trace[at]),
  move: (trace, at, to) => trace.toSpliced(at, 1).toSpliced(to, 0, trace[at]),
  postpone: (trace, at) => trace.toSpliced(at, 1).toSpliced(at + 2, 0, trace[at]),
  reword: (trace, at) => trace.with(at, { ...trace[at], payload: 'other' }),
  contradict: (trace, at, to) => trace.toSpliced(to, 0, { ...trace[at], payload: 'other' }),
  readdress: (trace, at, to) => trace.with(at, { ...trace[at], recipient: agentOf(trace[to]) }),
  forge: (trace, at, to) => trace.toSpliced(to, 0, { ...trace[at], slot: 99, signature_valid: false }),
  broadcast: (trace, at) =>
    trace.map((record, i) => (i >= at && record.event === 'send' ? toEveryone(record) : record)),
  address: (trace, at) =>
    trace.flatMap((record) =>
      record.recipient ? record : names(3 + (at % 2)).map((recipient) => ({ ...record, recipient })),
    ),
  time: (trace, at) =>
    trace.map((record) => (record.slot === trace[at].slot ? { ...record, kind: 'byzaudit/timer' } : record)),
  unlog: (trace, at) => trace.filter((record) => agentOf(record) !== agentOf(trace[at])),
};
const edits = (maxLength) => fc.array(fc.tuple(fc.constantFrom(...Object.keys(EDITS)), seed, seed), { maxLength });
const edited = (original, list) =>
  list.reduce(
    (trace, [edit, at, to]) => (trace.length ? EDITS[edit](trace, at % trace.length, to % trace.length) : trace),
    original,
  );

test('the kernel agrees with the plain rules on damaged and rescheduled traces', () => {
  const seen = new Set();
  const cases = fc.record({
    protocol: seed,
    schedule: fc.nat(2),
    shared: edits(2),
    ours: edits(1),
    theirs: edits(3),
    inFolders: fc.tuple(fc.boolean(), fc.boolean()),
    strict: fc.boolean(),
  });
  fc.assert(
    fc.property(cases, ({ protocol, schedule, shared, ours, theirs, inFolders, strict }) => {
      const traces = [
        edited(honestRun(protocol, 0), [...shared, ...ours]),
        edited(honestRun(protocol, schedule >> 1), [...shared, ...theirs]),
      ];
      fc.pre(traces[0].length > 0);
      const [recording, replay] = traces.map((trace, index) => (inFolders[index] ? folder(trace) : trace));
      const [result] = audit(recording, { replays: [replay], strict }).replays;
      expect(result).toMatchObject(classifyPlainly(recording, replay, strict));
      seen.add(result.cause);
    }),
    { numRuns: 4 * RUNS },
  );
  expect(seen.size).toBeGreaterThanOrEqual(7);
});

test('honest agents under another schedule are reordered at worst, whatever they send', () => {
  const seen = new Set();
  fc.assert(
    fc.property(seed, seed, fc.integer({ min: 2, max: 6 }), (protocol, schedule, agents) => {
      const [recording, replay] = [0, schedule].map((order) => honestRun(protocol, order, { agents, budget: 5 }));
      fc.pre(recording.length > 0);
      const { replays, verdict } = audit(recording, { replays: [replay, folder(replay)] });
      expect(['identical', 'reordered']).toContain(replays[0].fidelity);
      expect(replays[1].fidelity).toBe(replays[0].fidelity);
      expect(verdict).toBe(replays[0].fidelity === 'identical' ? 'clean' : 'benign-reordering');
      if (replays[0].fidelity === 'reordered') seen.add(Math.sign(replay.length - recording.length));
    }),
    { numRuns: RUNS },
  );
  expect(seen.size).toBe(3);
});

test('the first divergence is the first line on which a history departs, and downstream is its causal future', () => {
  fc.assert(
    fc.property(seed, seed, (protocol, schedule) => {
      const [recording, replay] = [0, schedule].map((order) => honestRun(protocol, order, { agents: 6, budget: 2 }));
      const before = (trace, agent) => trace.filter((record) => agentOf(record) === agent);
      const twinOf = (record, index) =>
        before(recording, agentOf(record))[before(replay.slice(0, index), agentOf(record)).length];
      const first = replay.findIndex(
        (record, index) => JSON.stringify(record) !== JSON.stringify(twinOf(record, index)),
      );
      fc.pre(first >= 0);
      const [result] = audit(recording, { replays: [replay] }).replays;
      const recorded = recording.indexOf(twinOf(replay[first], first));
      expect(result.firstDivergence.replayed.line).toBe(first + 1);
      expect(result.firstDivergence.recorded?.line ?? 0).toBe(recorded + 1);
      const reached = new Set([...futureOf(replay, first), ...futureOf(recording, recorded)]);
      reached.delete(agentOf(replay[first]));
      expect(result.downstream.toSorted()).toEqual([...reached].sort());
    }),
    { numRuns: RUNS / 2 },
  );
});

function futureOf(trace, origin) {
  if (origin < 0) return [];
  const agents = new Set([agentOf(trace[origin])]);
  const messages = new Set();
  for (const { event, sender, slot, recipient } of trace.slice(origin)) {
    if (event === 'send' && agents.has(sender)) messages.add(`${sender} ${slot}`);
    if (event === 'receive' && messages.has(`${sender} ${slot}`)) agents.add(recipient);
  }
  return agents;
}
