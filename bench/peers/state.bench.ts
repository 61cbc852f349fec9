// Adding an hour to a large state, against our own audit of that hour alone: whole processes, with default flags. Every
// message is distinct, which is the worst case. The target is at most twice as long. MESSAGES sets the state's size.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ownFolder } from '../../src/runtime/state/database.js';
import { StateStore } from '../../src/runtime/state/store.js';
import { createRandom } from '../../src/system/random.js';
import { broadcastStatement, type Evidence, signerFor } from '../data/signers.js';
import { byzauditCommand, type Comparison, jsonFrom, withScratch } from '../harness/index.js';
import { median } from '../harness/timing.js';

const MESSAGES = Number(process.env.MESSAGES ?? 10_000_000);
const HOURS = 50;
const HOUR = Math.ceil(MESSAGES / HOURS);
/** What one of these messages takes in a state. */
const RECORD_BYTES = 270;
const TIMED_HOURS = 3;
const AT_MOST_TWICE = 1 / 2;
const AGENTS = Array.from({ length: 100 }, (_, agent) => `agent-${agent}`);

/** The hour's last line contradicts one of the first hour. */
function writeHour(path: string, hour: number, evidence: Evidence): void {
  const signers = AGENTS.map((agent) => signerFor(agent, evidence));
  const lineOf = (index: number, version: number): string => {
    const [agent, slot] = [index % AGENTS.length, Math.floor(index / AGENTS.length)];
    const payload = `"${String(2 * index + version).padStart(64, '0')}"`;
    const [field, json] = signers[agent].vouch(() => broadcastStatement('run-1', 'vote', AGENTS[agent], slot, payload));
    return `{"run":"run-1","kind":"vote","sender":"${AGENTS[agent]}","slot":${slot},"payload":${payload},"${field}":${json}}\n`;
  };
  const lines = Array.from({ length: HOUR }, (_, at) => lineOf(hour * HOUR + at, 0));
  writeFileSync(path, lines.join('') + (hour > 0 ? lineOf(hour, 1) : ''), { flush: true });
}

/** Stands in for the hours between, which would take minutes to audit: as many records, as large, under random hashes. */
async function fill(folder: string): Promise<void> {
  const database = await ownFolder(folder);
  const [store, random, records] = [
    new StateStore(database, folder),
    createRandom(1),
    Buffer.alloc(HOUR * RECORD_BYTES, 'x'),
  ];
  for (let at = 0; at < records.length; at += RECORD_BYTES) records.writeUInt32LE(RECORD_BYTES - 4, at);
  for (let hour = 1; hour < HOURS; hour++) {
    const first = store.log.appendFramed(records);
    for (let at = 0; at < records.length; at += RECORD_BYTES) store.index.add(random.below(2 ** 32), first + at);
    store.commit();
  }
  await database.close();
}

function addingAnHour(name: string, evidence: Evidence): Comparison {
  return {
    work: `State of ${MESSAGES.toLocaleString('en')} messages, adding ${HOUR.toLocaleString('en')}, ${name}`,
    target: AT_MOST_TWICE,
    measure: () =>
      withScratch(async (folder) => {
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
        writeHour(log, 0, evidence);
        time(0, '--state', state);
        await fill(state);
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
