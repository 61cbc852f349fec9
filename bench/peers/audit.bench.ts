// The whole `byzaudit audit` process against a whole DuckDB process, with the log in the page cache. Both get one thread, or
// both all cores. DuckDB compares payloads as text and, in the scans, checks no signature at all.
import assert from 'node:assert/strict';
import { copyFileSync } from 'node:fs';
import { join } from 'node:path';
import { ed25519Pair, verifyEd25519 } from '../../src/system/crypto.js';
import { type LogShape, type WrittenLog, writeSignedLog } from '../data/signed-log.js';
import { broadcastStatement } from '../data/signers.js';
import { writeRoster, writeTrace } from '../data/traces.js';
import {
  byzauditCommand,
  type Command,
  type Comparison,
  duckDbCommand,
  jsonFrom,
  type Measurement,
  profileProcess,
  type Timing,
  timeCall,
  timeContenders,
  timeProcess,
  withScratch,
} from '../harness/index.js';

const GIGABYTE = { bytes: 1e9 };
const SCAN = ['--verify', 'conflicts'];
const ONE_THREAD = ['--threads', '1'];
const MEMORY_LIMIT_MB = 256;
const START_UP_SAMPLES = 20;
const [SIGNATURES, FAN_OUT] = [100_000, 23];

type Key = { sender: string; slot: string };

const named = (keys: Key[]): string[] => keys.map(({ sender, slot }) => `${sender}@${slot}`).sort();

function onLog(
  shape: LogShape,
  measure: (log: WrittenLog) => Measurement | Promise<Measurement>,
): Comparison['measure'] {
  return () => withScratch((folder) => measure(writeSignedLog(folder, shape)));
}

function auditCommand(log: WrittenLog, flags: string[]): Command {
  return byzauditCommand('audit', log.path, ...log.rosterArguments, '--json', ...flags);
}

/** The keys in conflict in a report, which must be the planted ones. */
function checkedFindings(log: WrittenLog, stdout: string): string[] {
  const { messages, equivocations, unverifiedConflicts, signaturesChecked } = JSON.parse(stdout);
  const found = named(signaturesChecked === 'none' ? unverifiedConflicts : equivocations);
  assert.equal(messages, log.messages);
  assert.deepEqual(found, log.conflicts.toSorted());
  return found;
}

function timeAudit(log: WrittenLog, flags: string[], samples?: number): Timing {
  return timeProcess('byzaudit', auditCommand(log, flags), (stdout) => checkedFindings(log, stdout), samples);
}

function readJson({ path }: WrittenLog, moreColumns: string): string {
  const columns = `run: 'VARCHAR', kind: 'VARCHAR', sender: 'VARCHAR', slot: 'BIGINT', ${moreColumns}`;
  return `read_json('${path.replaceAll("'", "''")}', format = 'newline_delimited', columns = {${columns}})`;
}

function timeDuckDbScan(log: WrittenLog, { payloadKind }: LogShape): Promise<Timing[]> {
  const source = readJson(log, `payload: '${payloadKind === 'object' ? 'JSON' : 'VARCHAR'}'`);
  const comparing = (value: string): (() => string[]) => {
    const sql = `SELECT sender, slot FROM ${source} GROUP BY run, kind, sender, slot HAVING min(${value}) <> max(${value})`;
    return () => named(jsonFrom(duckDbCommand('query.js', sql)));
  };
  return timeContenders({
    'DuckDB read_json': comparing('payload'),
    'DuckDB read_json, hashed': comparing('hash(payload)'),
  });
}

function timeDuckDbVerify(log: WrittenLog, flags: string[]): Timing {
  const distinct = `SELECT DISTINCT * FROM ${readJson(log, "payload: 'VARCHAR', signature: 'VARCHAR'")}`;
  const sql = `SELECT * EXCLUDE (payload), sha256(to_json(payload)::VARCHAR) AS digest FROM (${distinct})`;
  const command = duckDbCommand('verify.js', log.rosterArguments[1], sql, ...flags);
  return timeProcess('DuckDB then sodium-native', command, (stdout) => named(JSON.parse(stdout)));
}

function gigabyteScan(fanOut: number, headline?: string): Comparison {
  const shape = { size: GIGABYTE, fanOut };
  return {
    work: `audit --verify conflicts, 1 GB, fan-out ${fanOut}`,
    target: 3,
    headline,
    measure: onLog(shape, async (log) => {
      const flags = [...SCAN, ...ONE_THREAD];
      const { peakBytes } = profileProcess(auditCommand(log, flags), JSON.parse);
      const ceilings = [{ name: 'resident', value: peakBytes / 1e6, limit: MEMORY_LIMIT_MB, unit: 'MB' }];
      return { ours: timeAudit(log, flags), peers: await timeDuckDbScan(log, shape), ceilings };
    }),
  };
}

/** Between them, these pair each value of a trait with each value of every other trait. */
const STYLES = [
  ['compact', 'string', 20, 'log order'],
  ['python', 'object', 20, 'shuffled'],
  ['compact', 'string', 256, 'shuffled'],
  ['python', 'object', 256, 'log order'],
  ['python', 'string', 4096, 'log order'],
  ['compact', 'object', 4096, 'shuffled'],
] as const;

function styledScan([spelling, payloadKind, payloadBytes, order]: (typeof STYLES)[number]): Comparison {
  const shape = {
    size: { bytes: 5e8 },
    fanOut: 16,
    spelling,
    payloadKind,
    payloadBytes,
    shuffled: order === 'shuffled',
  };
  return {
    work: `audit --verify conflicts, 500 MB, fan-out 16, ${spelling}, ${payloadBytes} B ${payloadKind}s, ${order}`,
    target: 3,
    measure: onLog(shape, async (log) => ({
      ours: timeAudit(log, [...SCAN, ...ONE_THREAD]),
      peers: await timeDuckDbScan(log, shape),
    })),
  };
}

/** With default flags, so on all cores. */
function fullAudit(fanOut: number, headline?: string): Comparison {
  return {
    work: `audit, 50,000 signatures, fan-out ${fanOut}, all cores`,
    target: 2,
    headline,
    measure: onLog({ size: { messages: 50_000 * fanOut }, fanOut }, (log) => ({
      ours: timeAudit(log, []),
      peers: [timeDuckDbVerify(log, ['--all-cores'])],
    })),
  };
}

/** The time that libsodium takes for as many checks of statements that are ready in memory. It finds nothing. */
function timeBareChecks(count: number, answer: unknown): Timing {
  const { publicKey, sign } = ed25519Pair(new Uint8Array(32));
  const statements = Array.from({ length: 1000 }, (_, slot) =>
    Buffer.from(broadcastStatement('r1', 'vote', '1', slot, '0')),
  );
  const signatures = statements.map(sign);
  const { name, ms } = timeCall('libsodium alone', () => {
    assert.ok(statements.every((statement, at) => verifyEd25519(signatures[at], statement, publicKey)));
  });
  return { name, ms: (ms * count) / statements.length, answer };
}

const besideLibsodium: Comparison = {
  work: 'audit, 100,000 signatures, fan-out 23, one thread',
  target: 0.85,
  measure: onLog({ size: { messages: SIGNATURES * FAN_OUT }, fanOut: FAN_OUT, payloadBytes: 38 }, (log) => {
    const ours = timeAudit(log, ONE_THREAD);
    return { ours, peers: [timeBareChecks(SIGNATURES, ours.answer)] };
  }),
};

function replaysBesideLibsodium(fanOut: number): Comparison {
  const shape = { events: SIGNATURES * (fanOut + 1), agents: fanOut + 1, fanOut, broadcast: true, signed: true };
  return {
    work: `audit, 100,000 signatures, fan-out ${fanOut}, one thread, and 3 replays that repeat them`,
    target: 0.7,
    measure: () =>
      withScratch((folder) => {
        const [roster, recording, ...replays] = ['roster.json', '0', '1', '2', '3'].map((name) => join(folder, name));
        writeRoster(roster, shape);
        writeTrace(recording, shape, 1);
        for (const replay of replays) copyFileSync(recording, replay);
        const command = byzauditCommand(
          'audit',
          recording,
          '--roster',
          roster,
          '--json',
          ...ONE_THREAD,
          '--replay',
          ...replays,
        );
        const ours = timeProcess('byzaudit', command, (stdout) => JSON.parse(stdout).verdict);
        assert.equal(ours.answer, 'clean');
        return { ours, peers: [timeBareChecks(SIGNATURES, ours.answer)] };
      }),
  };
}

/** The answers compared here are the whole reports, which must be the same to the byte. */
function twoThreads(work: string, shape: LogShape, flags: string[]): Comparison {
  const onThreads = (log: WrittenLog, name: string, threads: string): Timing =>
    timeProcess(name, auditCommand(log, [...flags, '--threads', threads]), (stdout) => [
      checkedFindings(log, stdout),
      stdout,
    ]);
  return {
    work: `${work}, two threads`,
    target: 1.7,
    measure: onLog(shape, (log) => ({
      ours: onThreads(log, 'two threads', '2'),
      peers: [onThreads(log, 'one thread', '1')],
    })),
  };
}

function startUp(withRoster: boolean): Comparison {
  return {
    work: `audit of 100 lines, ${withRoster ? 'with' : 'without'} a roster`,
    target: 0.5,
    measure: onLog({ size: { messages: 99 }, fanOut: 3 }, (log) => {
      const ours = timeAudit(withRoster ? log : { ...log, rosterArguments: [] }, [], START_UP_SAMPLES);
      // An empty program has no answer to compare; ours was checked against the planted one.
      const idle = timeProcess('node -e 0', [process.execPath, '-e', '0'], () => ours.answer, START_UP_SAMPLES);
      return { ours, peers: [idle] };
    }),
  };
}

export const comparisons: Comparison[] = [
  gigabyteScan(7, 'Scan 1 GB of signed JSON Lines'),
  gigabyteScan(100),
  ...STYLES.map(styledScan),
  fullAudit(7, 'Signed audit, default flags'),
  fullAudit(100),
  besideLibsodium,
  replaysBesideLibsodium(6),
  replaysBesideLibsodium(FAN_OUT),
  twoThreads('audit --verify conflicts, 2 GB, fan-out 100', { size: { bytes: 2e9 }, fanOut: 100 }, SCAN),
  twoThreads('audit, 50,000 signatures, fan-out 7', { size: { messages: 350_000 }, fanOut: 7 }, []),
  startUp(true),
  startUp(false),
];
