// Sees an audit's batches through the workers. The store is the record of what is done; the queue only says who does
// the rest, so a job that it loses is added again and one that it delivers twice is collected once.
import { mergeTraces } from '../../audit/findings.js';
import { REDUCE, type ReduceResult } from '../../audit/reduce.js';
import type { Batch, Task } from '../../audit/steps.js';
import { sum } from '../../system/sum.js';
import type { Executor } from '../executor.js';
import type { ThreadPool } from '../thread-pool.js';
import type { AuditFolder } from './audit-folder.js';
import { ClusterError, DamageError, digestOf, type Failure, type Notice } from './exchange.js';
import type { JobQueue } from './job-queue.js';
import { StoreStorage } from './store.js';

/** Enough work to dwarf the millisecond or so that the queue and the store take for a job. */
const BUNDLE_SECONDS = 0.04;
/** A batch too small for that is still shared out, since its cost is only an estimate. */
const MIN_BUNDLES = 16;
const MAX_BUNDLE_TASKS = 256;
/** How often the queue is compared with what should be in it. */
const REVIEW_MS = 500;
/** Workers start on the first jobs while the rest are being written. */
const JOBS_AT_ONCE = 32;
/** How often a job may fail or vanish. */
const MAX_TRIES = 6;
const VANISHED: Failure = { message: 'it kept vanishing from the queue, as when it crashes workers', isDamage: false };

/** Consecutive tasks of a batch, which run as one job. */
interface Bundle {
  first: number;
  count: number;
}

interface Cluster {
  folder: AuditFolder;
  queue: JobQueue;
  /** For the coordinator's share of each partition, if the roster has MAC secrets. */
  pool: ThreadPool | undefined;
  signal: AbortSignal | undefined;
}

export function clusterExecutor(cluster: Cluster, maxChunkBytes: number): Executor {
  const storage = new StoreStorage(cluster.folder.store, cluster.folder.name);
  return { storage, maxChunkBytes, run: (batch) => new Dispatch(cluster, batch).run() };
}

/** One batch on its way. Bundles go by the digest of their tasks. */
class Dispatch {
  readonly #open = new Map<string, Bundle & { tries: number; failure?: Failure }>();
  readonly #unsent = new Set<string>();
  readonly #collecting: Promise<void>[] = [];
  readonly #failed = new AbortController();

  constructor(
    readonly cluster: Cluster,
    readonly batch: Batch,
  ) {}

  async run(): Promise<void> {
    const { folder, queue } = this.cluster;
    for (const bundle of bundlesOf(this.batch)) {
      this.#begin(bundle);
      if (this.#unsent.size === JOBS_AT_ONCE) await this.#send();
    }
    for (let reviewAt = performance.now() + REVIEW_MS; this.#open.size > 0; this.#throwIfStopped()) {
      await this.#send();
      if (performance.now() >= reviewAt) {
        await this.#review();
        reviewAt = performance.now() + REVIEW_MS;
      } else for (const notice of await queue.notices(folder.name, reviewAt - performance.now())) this.#settle(notice);
    }
    for (const collected of this.#collecting) {
      await collected;
      this.#throwIfStopped();
    }
  }

  #throwIfStopped(): void {
    this.cluster.signal?.throwIfAborted();
    this.#failed.signal.throwIfAborted();
  }

  #tasksOf({ first, count }: Bundle): Task[] {
    return Array.from({ length: count }, (_, offset) => this.batch.task(first + offset));
  }

  #begin(bundle: Bundle): void {
    const { folder } = this.cluster;
    const tasks = this.#tasksOf(bundle);
    // The place tells apart bundles whose tasks are equal, such as those of empty partitions.
    const id = digestOf([bundle.first, tasks]);
    folder.writeTasks(id, tasks);
    if (folder.finished.has(id) && this.#collect(id, bundle)) return;
    this.#open.set(id, { ...bundle, tries: 1 });
    this.#unsent.add(id);
  }

  async #send(): Promise<void> {
    await this.cluster.queue.add(this.cluster.folder.name, [...this.#unsent]);
    this.#unsent.clear();
  }

  async #review(): Promise<void> {
    const { folder, queue } = this.cluster;
    const queued = await queue.bundlesOf(folder.name);
    for (const bundle of this.#open.keys()) if (!queued.has(bundle)) this.#settle({ bundle });
    if (this.#open.size > 0) await queue.checkWorkers();
  }

  /** Deals with a job that has left the queue. */
  #settle({ bundle: id, failure }: Notice): void {
    const bundle = this.#open.get(id);
    if (!bundle || this.#unsent.has(id)) return;
    if (this.#collect(id, bundle)) {
      this.#open.delete(id);
      return;
    }
    bundle.failure = failure ?? bundle.failure;
    if (++bundle.tries > MAX_TRIES) throw errorOf(bundle.failure ?? VANISHED);
    this.cluster.folder.writeTasks(id, this.#tasksOf(bundle));
    this.#unsent.add(id);
  }

  /** Hands a bundle's results to the batch. Returns false if the store has none. */
  #collect(id: string, bundle: Bundle): boolean {
    const results = this.cluster.folder.resultsOf(id)?.results;
    if (!results) return false;
    const collect = async (): Promise<void> => {
      await this.#addOwnShare(id, bundle, results);
      for (const [offset, result] of results.entries()) this.batch.collect(bundle.first + offset, result);
    };
    this.#collecting.push(collect().catch((error) => this.#failed.abort(error)));
    return true;
  }

  /** Adds what only the MAC secrets can settle: see secrets.ts. */
  async #addOwnShare(id: string, bundle: Bundle, results: unknown[]): Promise<void> {
    const { folder, pool } = this.cluster;
    if (!pool || this.batch.task(bundle.first).type !== REDUCE.name) return;
    const outcome = await pool.call('bundle', { audit: folder.name, bundle: id });
    if ('failure' in outcome) throw errorOf(outcome.failure);
    for (const [offset, own] of outcome.results.entries()) {
      mergeTraces(results[offset] as ReduceResult, own as ReduceResult);
    }
  }
}

/** They depend on the batch alone, so a rerun makes the same ones however many workers there are. */
export function bundlesOf({ seconds, weights }: Batch): Bundle[] {
  const count = weights.length;
  const fullWeight = sum(weights) * Math.min(1 / MIN_BUNDLES, BUNDLE_SECONDS / seconds);
  const bundles: Bundle[] = [];
  for (let first = 0, end = 0; first < count; first = end) {
    let weight = weights[end++];
    while (end < count && end - first < MAX_BUNDLE_TASKS && weight + weights[end] <= fullWeight)
      weight += weights[end++];
    bundles.push({ first, count: end - first });
  }
  return bundles;
}

function errorOf({ message, isDamage }: Failure): ClusterError {
  return new (isDamage ? DamageError : ClusterError)(`a job could not be done: ${message}`);
}
