// Whole processes with default flags, so on all cores. No other tool classifies replays, so each row's peer is a smaller
// audit of our own. EVENTS sets the size.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { type TraceShape, writeRoster, writeTrace } from '../data/traces.js';
import { byzauditCommand, type Comparison, type Timing, timeProcess, withScratch } from '../harness/index.js';

const EVENTS = Number(process.env.EVENTS ?? 8_500_000);
/** Checking signatures takes far longer than all else. */
const SIGNED_EVENTS = EVENTS / 20;
const SMALL_TRACE: TraceShape = { events: 200, agents: 4, fanOut: 3 };
const FEW_REPLAYS = 2000;

function timeAudit(name: string, args: string[], expected: string): Timing {
  const messagesIn = (stdout: string): number => {
    const { verdict, messages, leads } = JSON.parse(stdout);
    assert.deepEqual([verdict, leads], [expected, []]);
    return messages;
  };
  return timeProcess(name, byzauditCommand('audit', '--json', ...args), messagesIn);
}

/** A recording and one replay should take at most four times as long as the recording alone. */
function oneReplay(name: string, shape: TraceShape): Comparison {
  return {
    work: `Replay, ${shape.events.toLocaleString('en')} events, ${name}`,
    target: 1 / 4,
    measure: () =>
      withScratch((folder) => {
        const [recording, replay, roster] = ['recording', 'replay', 'roster.json'].map((file) => join(folder, file));
        writeTrace(recording, shape, 1);
        writeTrace(replay, shape, 2);
        if (shape.signed) writeRoster(roster, shape);
        const args = [recording, ...(shape.signed ? ['--roster', roster] : [])];
        return {
          ours: timeAudit('byzaudit', [...args, '--replay', replay], 'benign-reordering'),
          peers: [timeAudit('the recording alone', [...args, '--no-leads'], 'clean')],
        };
      }),
  };
}

/** Ten times the replays should take about ten times as long. */
const manyReplays: Comparison = {
  work: `${(10 * FEW_REPLAYS).toLocaleString('en')} replays of ${SMALL_TRACE.events} events`,
  target: 1 / 11,
  measure: () =>
    withScratch((folder) => {
      const [recording, ...replays] = Array.from({ length: 1 + 10 * FEW_REPLAYS }, (_, seed) =>
        join(folder, `${seed}`),
      );
      for (const [seed, path] of [recording, ...replays].entries()) writeTrace(path, SMALL_TRACE, seed);
      const time = (name: string, count: number): Timing =>
        timeProcess(
          name,
          byzauditCommand('audit', recording, '--replay', ...replays.slice(0, count)),
          (stdout) => /^Benign reordering/.test(stdout) || assert.fail(stdout),
          1,
        );
      return { ours: time('byzaudit', replays.length), peers: [time('a tenth of them', FEW_REPLAYS)] };
    }),
};

export const comparisons: Comparison[] = [
  oneReplay('7 agents', { events: EVENTS, agents: 7, fanOut: 6 }),
  oneReplay('100 agents, broadcasts', { events: EVENTS, agents: 100, fanOut: 99, broadcast: true }),
  oneReplay('10,000 agents, fan-out 2', { events: EVENTS, agents: 10_000, fanOut: 2 }),
  oneReplay('31 per-agent logs', { events: EVENTS, agents: 31, fanOut: 30, folder: true }),
  oneReplay('signed, fan-out 6', { events: SIGNED_EVENTS, agents: 7, fanOut: 6, signed: true }),
  manyReplays,
];
