// Sees one batch through the workers. The store is the record of what is done; the queue only says who does the rest,
// so a job that it loses is added again and one that it delivers twice is collected once.
import type { Batch, TaskResult } from '../../audit/steps.js';
import type { AuditFolder } from './audit-folder.js';
import { type Bundle, bundlesOf, tasksOf } from './bundles.js';
import { ClusterError, DamageError } from './errors.js';
import type { JobQueue } from './job-queue.js';
import { digestOf, type Failure, type Notice, tasksName } from './protocol.js';
import type { WorkerWatch } from './worker-watch.js';

/** How often the queue is compared with what should be in it. */
const REVIEW_MS = 500;
/** Workers start on the first jobs while the rest are being written. */
const JOBS_AT_ONCE = 32;
/** How often a job may fail or vanish. */
const MAX_TRIES = 6;
const VANISHED: Failure = { message: 'it kept vanishing from the queue, as when it crashes workers', isDamage: false };

export interface Dispatching {
  folder: AuditFolder;
  queue: JobQueue;
  watch: WorkerWatch;
  signal: AbortSignal;
  /** Called once for each bundle, whose tasks are in the store under `id`. */
  onResults(id: string, bundle: Bundle, results: TaskResult[]): void;
}

export class Dispatch {
  readonly #open = new Map<string, Bundle & { tries: number; failure?: Failure }>();
  readonly #unsent = new Set<string>();

  constructor(
    readonly batch: Batch,
    readonly to: Dispatching,
  ) {}

  async run(): Promise<void> {
    const { folder, queue, signal } = this.to;
    for (const bundle of bundlesOf(this.batch)) {
      this.#begin(bundle);
      if (this.#unsent.size === JOBS_AT_ONCE) await this.#send();
    }
    for (let reviewAt = performance.now() + REVIEW_MS; this.#open.size > 0; ) {
      await this.#send();
      if (performance.now() >= reviewAt) {
        await this.#review();
        reviewAt = performance.now() + REVIEW_MS;
      } else for (const notice of await queue.notices(folder.name, reviewAt - performance.now())) this.#settle(notice);
      signal.throwIfAborted();
    }
  }

  #begin(bundle: Bundle): void {
    const { folder, onResults } = this.to;
    const tasks = tasksOf(this.batch, bundle);
    // The place tells apart bundles whose tasks are equal, such as those of empty partitions.
    const id = digestOf([bundle.first, tasks]);
    folder.store.writeRecord(tasksName({ audit: folder.name, bundle: id }), tasks);
    const stored = folder.finished.has(id) && folder.resultsOf(id);
    if (stored) onResults(id, bundle, stored.results);
    else {
      this.#open.set(id, { ...bundle, tries: 1 });
      this.#unsent.add(id);
    }
  }

  async #send(): Promise<void> {
    await this.to.queue.add(this.to.folder.name, [...this.#unsent]);
    this.#unsent.clear();
  }

  async #review(): Promise<void> {
    const { folder, queue, watch } = this.to;
    const queued = await queue.bundlesOf(folder.name);
    for (const bundle of this.#open.keys()) if (!queued.has(bundle)) this.#settle({ bundle });
    if (this.#open.size > 0) await watch.check();
  }

  /** Deals with a job that has left the queue. */
  #settle({ bundle: id, failure }: Notice): void {
    const { folder, onResults } = this.to;
    const bundle = this.#open.get(id);
    if (!bundle || this.#unsent.has(id)) return;
    const stored = folder.resultsOf(id);
    if (stored) {
      this.#open.delete(id);
      onResults(id, bundle, stored.results);
      return;
    }
    bundle.failure = failure ?? bundle.failure;
    if (++bundle.tries > MAX_TRIES) throw errorOf(bundle.failure ?? VANISHED);
    folder.store.writeRecord(tasksName({ audit: folder.name, bundle: id }), tasksOf(this.batch, bundle));
    this.#unsent.add(id);
  }
}

export function errorOf({ message, isDamage }: Failure): ClusterError {
  return new (isDamage ? DamageError : ClusterError)(`a job could not be done: ${message}`);
}
