// What an audit on a cluster costs in processor time, from which docs/cluster.md plans large ones. The coordinator and
// a worker run in this process, so one clock covers both; the queue server's own time is added.
import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { auditOnCluster, type ClusterAuditOptions, startWorker } from 'byzaudit/cluster';
import { Redis } from 'ioredis';
import { KEPT } from '../src/runtime/cluster/exchange.js';
import { Store } from '../src/runtime/cluster/store.js';
import { sum } from '../src/system/sum.js';
import { type LogShape, writeSignedLog } from './data/signed-log.js';
import { withQueue } from './harness/cluster.js';
import { withScratch } from './harness/scratch.js';
import { median, SAMPLES } from './harness/timing.js';

const MIB = 2 ** 20;
const SHUFFLE_FILE_BYTES = 8 * MIB;
const SHUFFLE_FILES = 32;
const SHUFFLE_READ_BYTES = 2 ** 16;

type Options = Partial<ClusterAuditOptions>;

const distinct = (messages: number, evidence: LogShape['evidence']): LogShape => ({
  size: { messages },
  fanOut: 1,
  evidence,
});
const CASES: [string, LogShape, Options][] = [
  ['All distinct, no signatures', distinct(2e6, 'logger'), {}],
  ['All distinct, every signature checked', distinct(1e5, 'ed25519'), {}],
  ['Broadcast to 100, every signature checked', { size: { messages: 2e6 }, fanOut: 100 }, {}],
  ['All distinct, no signatures, 1 MiB chunks and partitions', distinct(2e6, 'logger'), { maxChunkBytes: MIB }],
];

function ownSeconds(): number {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1e6;
}

async function serverSeconds(redis: Redis): Promise<number> {
  return sum(
    [...(await redis.info('cpu')).matchAll(/^used_cpu_(?:sys|user):(\S+)/gm)].map(([, value]) => Number(value)),
  );
}

function shuffledBytes(store: string): number {
  const names = readdirSync(store, { recursive: true, encoding: 'utf8' });
  return sum(names.filter((name) => name.endsWith(KEPT)).map((name) => statSync(join(store, name)).size));
}

async function costOf(queue: string, store: string, shape: LogShape, options: Options): Promise<object> {
  const log = writeSignedLog(store, shape);
  const [worker, redis] = [await startWorker({ queue, store }), new Redis(queue)];
  const seconds: number[] = [];
  const tasks = new Map<string, number>();
  let shuffled = 0;
  const onProgress: Options['onProgress'] = ({ label, done, total }) => {
    tasks.set(label, (tasks.get(label) ?? 0) + 1);
    if (done === total) shuffled = shuffledBytes(store);
  };
  for (let sample = 0; sample < SAMPLES; sample++) {
    tasks.clear();
    const before = ownSeconds() + (await serverSeconds(redis));
    await auditOnCluster([log.path], { ...options, queue, store, roster: log.rosterArguments[1], onProgress });
    seconds.push(ownSeconds() + (await serverSeconds(redis)) - before);
  }
  redis.disconnect();
  await worker.close();
  const each = (total: number): number => Number((total / log.messages).toPrecision(3));
  return {
    'chunks × partitions': [...tasks.values()].join(' × '),
    seconds: Number(median(seconds).toFixed(2)),
    'µs/message': each(1e6 * median(seconds)),
    'log B/message': each(log.bytes),
    'shuffled B/message': each(shuffled),
  };
}

/** Writing partitions with their checksums, and reading and checking them again. */
function nanosecondsPerShuffledByte(folder: string): number {
  const store = new Store(folder);
  const content = Buffer.alloc(SHUFFLE_FILE_BYTES, 'entry');
  const before = ownSeconds();
  for (let file = 0; file < SHUFFLE_FILES; file++) {
    store.write(`${file}`, content);
    for (let at = 0; at < content.length; at += SHUFFLE_READ_BYTES) store.read(`${file}`, at, SHUFFLE_READ_BYTES);
  }
  store.release();
  return (1e9 * (ownSeconds() - before)) / (SHUFFLE_FILES * SHUFFLE_FILE_BYTES);
}

await withQueue(async (queue) => {
  const rows: Record<string, object> = {};
  for (const [name, shape, options] of CASES)
    rows[name] = await withScratch((store) => costOf(queue, store, shape, options));
  console.table(rows);
});
console.log(`Shuffling: ${(await withScratch(nanosecondsPerShuffledByte)).toFixed(2)} ns a byte`);
