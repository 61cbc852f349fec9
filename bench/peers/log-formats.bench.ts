// Audits of each format against DuckDB on the same file. DuckDB writes the tables, reads no signature, and compares
// payloads by an unkeyed hash.
import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { closeSync, createReadStream, createWriteStream, openSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { pipeline } from 'node:stream/promises';
import { createGzip } from 'node:zlib';
import { writeSignedLog } from '../data/signed-log.js';
import {
  byzauditCommand,
  type Comparison,
  duckDbCommand,
  jsonFrom,
  type Timing,
  timeProcess,
  withScratch,
} from '../harness/index.js';
import { median, SAMPLES } from '../harness/timing.js';

const SIGNED = { size: { messages: 1_000_000 }, fanOut: 16 };
const ATTESTED = { size: { messages: 5_000_000 }, fanOut: 23, payloadBytes: 38, evidence: 'logger' } as const;
const FLAGS = ['--verify', 'conflicts', '--threads', '1', '--json'];
const COLUMNS = "{run: 'VARCHAR', kind: 'VARCHAR', sender: 'VARCHAR', slot: 'BIGINT', payload: 'VARCHAR'}";

interface Format {
  work: string;
  file: string;
  write(log: string, path: string): unknown;
  /** The ratio wanted on all cores, in log order and, if that is timed, shuffled. */
  targets: number[];
  /** DuckDB's table function for a quoted path. */
  read(path: string): string;
}

const quoted = (path: string): string => `'${path.replaceAll("'", "''")}'`;
const named = (keys: { sender: string; slot: string }[]): string[] =>
  keys.map(({ sender, slot }) => `${sender}@${slot}`).sort();

const copiedAs =
  (options: string): Format['write'] =>
  (log, path) =>
    jsonFrom(duckDbCommand('query.js', `COPY (FROM read_json(${quoted(log)})) TO ${quoted(path)} (${options})`));

const readLines = (path: string): string => `read_json(${path}, format = 'newline_delimited', columns = ${COLUMNS})`;

const JSON_LINES: Format = {
  work: 'JSON Lines',
  file: 'copy.jsonl',
  write: copiedAs('FORMAT json'),
  read: readLines,
  targets: [4, 2],
};

const FORMATS: Format[] = [
  {
    work: 'gzip',
    targets: [1.7],
    file: 'log.jsonl.gz',
    write: (log, path) => pipeline(createReadStream(log), createGzip(), createWriteStream(path)),
    read: readLines,
  },
  {
    work: 'a JSON array',
    file: 'log.json',
    targets: [2],
    write: copiedAs('FORMAT json, ARRAY'),
    read: (path) => `read_json(${path}, format = 'array', columns = ${COLUMNS})`,
  },
  { work: 'CSV', targets: [2, 2], file: 'log.csv', write: copiedAs('FORMAT csv'), read: (path) => `read_csv(${path})` },
  {
    work: 'Parquet',
    targets: [1, 1],
    file: 'log.parquet',
    write: copiedAs('FORMAT parquet'),
    read: (path) => `read_parquet(${path})`,
  },
];

const queryOf = ({ read }: Format, path: string): string =>
  `SELECT sender, slot FROM ${read(quoted(path))} GROUP BY run, kind, sender, slot HAVING min(hash(payload)) <> max(hash(payload))`;

function timeAudit(name: string, messages: number, ...args: string[]): Timing {
  return timeProcess(name, byzauditCommand('audit', ...args), (stdout) => {
    const report = JSON.parse(stdout);
    assert.equal(report.messages, messages);
    return named([...report.equivocations, ...report.unverifiedConflicts]);
  });
}

function withoutStartUp(timing: Timing): Timing {
  return { ...timing, ms: timing.ms - timeProcess('node', [process.execPath, '-e', '0'], String).ms };
}

/** Whole processes, each on one thread. */
const onOneThread = (format: Format, shuffled: boolean): Comparison => ({
  work: `audit --verify conflicts, 1M ${shuffled ? 'shuffled ' : ''}messages in ${format.work}`,
  measure: () =>
    withScratch(async (folder) => {
      const [log, path] = [writeSignedLog(folder, { ...SIGNED, shuffled }), join(folder, format.file)];
      await format.write(log.path, path);
      const peer = duckDbCommand('query.js', queryOf(format, path));
      return {
        ours: timeAudit('byzaudit', log.messages, path, ...log.rosterArguments, ...FLAGS),
        peers: [timeProcess('DuckDB', peer, (stdout) => named(JSON.parse(stdout)))],
      };
    }),
});

/** Default flags and all cores. Ours is the process less Node's start-up, and DuckDB's is the query alone. */
const onAllCores = (format: Format, shuffled: boolean): Comparison => ({
  work: `audit on all cores, 5M ${shuffled ? 'shuffled ' : ''}messages in ${format.work}`,
  target: format.targets[Number(shuffled)],
  headline: shuffled ? undefined : `Audit 5M messages in ${format.work}`,
  measure: () =>
    withScratch(async (folder) => {
      const [log, path] = [writeSignedLog(folder, { ...ATTESTED, shuffled }), join(folder, format.file)];
      await format.write(log.path, path);
      const ours = withoutStartUp(timeAudit('byzaudit', log.messages, path, '--json'));
      const peer = duckDbCommand('timed.js', queryOf(format, path), '--all-cores');
      const runs = Array.from({ length: SAMPLES }, () =>
        jsonFrom<{ ms: number; rows: Parameters<typeof named>[0] }>(peer),
      );
      return { ours, peers: [{ name: 'DuckDB', ms: median(runs.map(({ ms }) => ms)), answer: named(runs[0].rows) }] };
    }),
});

const timeOf = (index: number): string => `2026-03-01T10:20:30.${String((index * 7919) % 1e9).padStart(9, '0')}Z`;

const COLLECTORS: Record<string, (line: string, index: number) => string> = {
  docker: (line, index) => JSON.stringify({ log: `${line}\n`, stream: 'stdout', time: timeOf(index) }),
  cri: (line, index) => `${timeOf(index)} stdout F ${line}`,
  journald: (MESSAGE, index) =>
    JSON.stringify({
      __CURSOR: `s=739ad463348b4ceca5a9e69c95a3c93f;i=${index.toString(16)};b=6c7c6013a6db4f0c`,
      __REALTIME_TIMESTAMP: String(1.7e15 + index),
      _PID: '812',
      PRIORITY: '6',
      MESSAGE,
      _SYSTEMD_UNIT: 'node.service',
    }),
};

async function writeWrapped(log: string, path: string, wrap: (line: string, index: number) => string): Promise<void> {
  const file = openSync(path, 'w');
  const lines: string[] = [];
  let index = 0;
  for await (const line of createInterface({ input: createReadStream(log) })) {
    if (lines.push(`${wrap(line, index++)}\n`) === 2 ** 12) writeFileSync(file, lines.splice(0).join(''));
  }
  writeFileSync(file, lines.join(''));
  closeSync(file);
}

/** Speed is in bytes a second, so the plain log's time is also given for as many bytes as the wrapped one has. */
const wrapped = ([format, wrap]: [string, (typeof COLLECTORS)[string]]): Comparison => ({
  work: `audit --format ${format}, 2M messages`,
  peerTargets: { 'as many bytes of JSON Lines': 0.5 },
  measure: () =>
    withScratch(async (folder) => {
      const [log, path] = [
        writeSignedLog(folder, { ...ATTESTED, size: { messages: 2_000_000 } }),
        join(folder, 'node.log'),
      ];
      await writeWrapped(log.path, path, wrap);
      const plain = withoutStartUp(timeAudit('the same messages in JSON Lines', log.messages, log.path, '--json'));
      return {
        ours: withoutStartUp(timeAudit('byzaudit', log.messages, path, '--format', format, '--json')),
        peers: [
          plain,
          { ...plain, name: 'as many bytes of JSON Lines', ms: (plain.ms * statSync(path).size) / log.bytes },
        ],
      };
    }),
});

/** One reply to /commit for each height, and a fork at the first that three validators signed. Signatures are noise. */
function writeCommits(path: string, heights: number, validators: number): void {
  const hex = (bytes: number): string => randomBytes(bytes).toString('hex').toUpperCase();
  const addresses = Array.from({ length: validators }, () => hex(20));
  const reply = (height: number, signers: string[]): string => {
    const signatures = signers.map((address, index) => ({
      block_id_flag: 2,
      validator_address: address,
      timestamp: new Date(1.7e12 + 6000 * height + 17 * index).toISOString().replace('Z', '123456Z'),
      signature: randomBytes(64).toString('base64'),
    }));
    const commit = {
      height: String(height),
      round: 0,
      block_id: { hash: hex(32), parts: { total: 1, hash: hex(32) } },
      signatures,
    };
    return `${JSON.stringify({ result: { signed_header: { header: { chain_id: 'bench' }, commit } } })}\n`;
  };
  const replies = Array.from({ length: heights }, (_, index) => reply(index + 1, addresses));
  writeFileSync(path, replies.join('') + reply(1, addresses.slice(0, 3)));
}

const cometbft: Comparison = {
  work: 'audit without a roster, 300,000 CometBFT votes',
  target: 2,
  measure: () =>
    withScratch((folder) => {
      const path = join(folder, 'commits.jsonl');
      writeCommits(path, 3000, 100);
      const commits = `SELECT result.signed_header.commit AS c FROM read_json(${quoted(path)})`;
      const votes = `SELECT c.height || '/' || c.round AS slot, c.block_id.hash AS block, unnest(c.signatures) AS s FROM (${commits})`;
      const sql = `SELECT s.validator_address AS sender, slot FROM (${votes}) GROUP BY ALL HAVING min(block) <> max(block)`;
      const command = byzauditCommand('audit', path, '--format', 'cometbft', ...FLAGS);
      return {
        ours: timeProcess('byzaudit', command, (stdout) => named(JSON.parse(stdout).unverifiedConflicts)),
        peers: [timeProcess('DuckDB', duckDbCommand('query.js', sql), (stdout) => named(JSON.parse(stdout)))],
      };
    }),
};

// Copies of a broadcast that follow one another are cheaper to store and to scan.
const ordersOf = ({ targets }: Format): boolean[] => targets.map((_, index) => index > 0);

export const comparisons: Comparison[] = [
  ...[JSON_LINES, ...FORMATS].flatMap((format) => ordersOf(format).map((shuffled) => onAllCores(format, shuffled))),
  ...FORMATS.flatMap((format) => ordersOf(format).map((shuffled) => onOneThread(format, shuffled))),
  ...Object.entries(COLLECTORS).map(wrapped),
  cometbft,
];
