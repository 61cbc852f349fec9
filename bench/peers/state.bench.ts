// Adding an hour to a large state, against our own audit of that hour alone: whole processes, with default flags. Every
// message is distinct, which is the worst case. The target is at most twice as long. MESSAGES sets the state's size.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { broadcastStatement, type Evidence, signerFor } from '../data/signers.js';
import { byzauditCommand, type Comparison, jsonFrom, withScratch } from '../harness/index.js';
import { median } from '../harness/timing.js';

const MESSAGES = Number(process.env.MESSAGES ?? 10_000_000);
const HOURS = 25;
const HOUR = Math.ceil(MESSAGES / HOURS);
const TIMED_HOURS = 3;
const AT_MOST_TWICE = 1 / 2;
const AGENTS = Array.from({ length: 100 }, (_, agent) => `agent-${agent}`);

/** The hour's last line contradicts the first of the hour before. */
function writeHour(path: string, hour: number, evidence: Evidence): void {
  const signers = AGENTS.map((agent) => signerFor(agent, evidence));
  const lineOf = (index: number, version: number): string => {
    const [agent, slot] = [index % AGENTS.length, Math.floor(index / AGENTS.length)];
    const payload = `"${String(2 * index + version).padStart(64, '0')}"`;
    const [field, json] = signers[agent].vouch(() => broadcastStatement('run-1', 'vote', AGENTS[agent], slot, payload));
    return `{"run":"run-1","kind":"vote","sender":"${AGENTS[agent]}","slot":${slot},"payload":${payload},"${field}":${json}}\n`;
  };
  const lines = Array.from({ length: HOUR }, (_, at) => lineOf(hour * HOUR + at, 0));
  writeFileSync(path, lines.join('') + (hour > 0 ? lineOf((hour - 1) * HOUR, 1) : ''), { flush: true });
}

function addingAnHour(name: string, evidence: Evidence): Comparison {
  return {
    work: `State of ${MESSAGES.toLocaleString('en')} messages, adding ${HOUR.toLocaleString('en')}, ${name}`,
    target: AT_MOST_TWICE,
    measure: () =>
      withScratch((folder) => {
        const [log, roster, state] = ['log.jsonl', 'roster.json', 'state'].map((file) => join(folder, file));
        const keysOf = (agent: string): object => ({
          ...signerFor(agent, 'ed25519').rosterEntry,
          ...signerFor(agent, 'mac').rosterEntry,
        });
        writeFileSync(
          roster,
          JSON.stringify({ agents: Object.fromEntries(AGENTS.map((agent) => [agent, keysOf(agent)])) }),
        );
        const time = (offences: number, ...more: string[]): number => {
          const start = performance.now();
          const command = byzauditCommand(
            'audit',
            log,
            '--json',
            ...(evidence === 'logger' ? [] : ['--roster', roster]),
            ...more,
          );
          const { equivocations } = jsonFrom<{ equivocations: unknown[] }>(command);
          assert.equal(equivocations.length, offences);
          return performance.now() - start;
        };
        // MACs fill the state sooner than signatures do.
        for (let hour = 0; hour < HOURS; hour++) {
          writeHour(log, hour, evidence === 'ed25519' ? 'mac' : evidence);
          time(Math.min(hour, 1), '--state', state);
        }
        const times = Array.from({ length: TIMED_HOURS }, (_, hour) => {
          writeHour(log, HOURS + hour, evidence);
          return { alone: time(0), added: time(1, '--state', state) };
        });
        return {
          ours: { name: 'byzaudit', ms: median(times.map(({ added }) => added)), answer: HOUR },
          peers: [{ name: 'the hour alone', ms: median(times.map(({ alone }) => alone)), answer: HOUR }],
        };
      }),
  };
}

export const comparisons: Comparison[] = [
  addingAnHour('Ed25519', 'ed25519'),
  addingAnHour('MACs', 'mac'),
  addingAnHour('signature_valid', 'logger'),
];
