import { hostname } from 'node:os';
import type { Worker } from 'bullmq';
import type { Redis } from 'ioredis';
import { InputError } from '../../errors.js';
import { openProtocol } from '../../protocols/load.js';
import { ThreadPool } from '../thread-pool.js';
import type { BundleOutcome, RunnerSetup } from './bundle-runner.js';
import {
  auditChannel,
  buildVersion,
  type ClusterError,
  type Failure,
  isReference,
  messageOf,
  type Notice,
  queueName,
  workersChannel,
} from './exchange.js';
import { isRefusal, loadQueueLibraries, QueueServer } from './server.js';
import { Store } from './store.js';

const DEFAULT_LEASE_SECONDS = 10;
const RETRY_MS = 250;

export interface ClusterWorkerOptions {
  /** The URL of a Redis or Valkey server. */
  queue: string;
  /** Where this machine has the folder that the cluster shares. */
  store: string;
  /** How many jobs to run at once. 1 unless given. */
  threads?: number;
  /** How long after this worker falls silent its jobs go to another. 10 unless given. */
  leaseSeconds?: number;
  /** The path of a protocol's module. The worker then serves the audits under that module, and no others. */
  protocol?: string;
  /** Told when the worker is ready, when a job fails, and when the queue server goes or returns. */
  onNotice?(text: string): void;
}

export interface ClusterWorker {
  /** Resolves if the server refuses the worker for good, as with NOPERM. The worker has then stopped. */
  refused: Promise<ClusterError>;
  /** Finishes the jobs in hand, and stops. */
  close(): Promise<void>;
}

/** Serves the audits of a queue until it is closed. Resolves once it is connected. */
export async function startWorker(options: ClusterWorkerOptions): Promise<ClusterWorker> {
  const { threads = 1, leaseSeconds = DEFAULT_LEASE_SECONDS, onNotice = () => {} } = options;
  if (!(leaseSeconds >= 1)) throw new InputError(`expected a lease of at least 1 second, got ${leaseSeconds}`);
  if (typeof options.protocol === 'object') throw new InputError('expected the path of a module as the protocol');
  const server = new QueueServer(options.queue);
  const store = new Store(options.store);
  const { module } = await openProtocol({ protocol: options.protocol });
  const pool = new ThreadPool(threads, { store: store.root, module } satisfies RunnerSetup);
  let worker: Worker | undefined;
  let closing: Promise<void> | undefined;
  const close = (atOnce: boolean): Promise<void> => {
    closing ??= (async () => {
      await worker?.close(atOnce);
      server.disconnect();
      await pool.close();
    })();
    return closing;
  };
  try {
    const version = buildVersion(module);
    const connect = (): Promise<Redis> => server.connect({ maxRetriesPerRequest: null });
    const [connection, presence] = await Promise.all([connect(), connect()]);
    await presence.subscribe(workersChannel(server.database, version));
    worker = await consume(connection, queueName(version), pool, { leaseSeconds, onNotice });
    const refused = reportTrouble(worker, connection, server, onNotice).then(async (refusal) => {
      await close(true);
      return refusal;
    });
    onNotice(`worker ${version} is serving ${server.address} from ${store.root}`);
    // Without a server no job can be handed back, and waiting for that would never end.
    return { refused, close: () => close(connection.status !== 'ready') };
  } catch (error) {
    await close(true);
    throw isRefusal(error) ? server.unusable(error) : error;
  }
}

/** Every job completes, even one that failed: whether to try again is the coordinator’s decision. */
async function consume(
  connection: Redis,
  queue: string,
  pool: ThreadPool,
  { leaseSeconds, onNotice }: Required<Pick<ClusterWorkerOptions, 'leaseSeconds' | 'onNotice'>>,
): Promise<Worker> {
  const [{ Worker }] = await loadQueueLibraries();
  const lockDuration = Math.round(1000 * leaseSeconds);
  const stalledInterval = Math.round(lockDuration / 4);
  const worker = new Worker(
    queue,
    async (job): Promise<Failure | undefined> => {
      if (!isReference(job.data)) return void onNotice('dropped a job that names no audit');
      const outcome = await pool
        .call('bundle', job.data)
        .catch((error): BundleOutcome => ({ failure: { message: messageOf(error), isDamage: false } }));
      if (!('failure' in outcome)) return undefined;
      const { message, isDamage } = outcome.failure;
      onNotice(`a job failed: ${message}`);
      return { message: `the worker on ${hostname()} failed: ${message}`, isDamage };
    },
    { connection, concurrency: pool.size, lockDuration, stalledInterval, runRetryDelay: RETRY_MS },
  );
  // Only now is the job out of the queue, so that the coordinator can add it again or find the queue empty.
  worker.on('completed', (job, failure) => {
    if (!isReference(job.data)) return;
    const notice: Notice = { bundle: job.data.bundle, failure };
    connection
      .publish(auditChannel(job.data.audit), JSON.stringify(notice))
      .catch((error) => worker.emit('error', error));
  });
  return worker;
}

/** Tells of outages and errors, and resolves on the first that cannot heal. */
function reportTrouble(
  worker: Worker,
  connection: Redis,
  server: QueueServer,
  onNotice: (text: string) => void,
): Promise<ClusterError> {
  let latest = '';
  const tellOnce = (text: string): void => {
    if (text !== latest) onNotice(text);
    latest = text;
  };
  connection.on('reconnecting', () => tellOnce(`waiting for the queue at ${server.address}`));
  connection.on('ready', () => tellOnce('the queue is back'));
  return new Promise((resolve) => {
    worker.on('error', (error) => {
      const isOutage = 'syscall' in error || error instanceof AggregateError;
      if (!isOutage) tellOnce(server.describe(error));
      if (isRefusal(error)) resolve(server.unusable(error));
    });
  });
}
