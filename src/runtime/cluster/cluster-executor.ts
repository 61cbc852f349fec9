import { mergeTraces } from '../../audit/findings.js';
import type { ReduceResult } from '../../audit/reduce.js';
import type { Batch, TaskResult } from '../../audit/steps.js';
import type { Executor } from '../executor.js';
import type { AuditFolder } from './audit-folder.js';
import { type Bundle, tasksOf } from './bundles.js';
import { Dispatch, errorOf } from './dispatch.js';
import type { JobQueue } from './job-queue.js';
import { StoreStorage } from './store-storage.js';
import type { Threads } from './threads.js';
import { WorkerWatch } from './worker-watch.js';

export interface ExecutorSettings {
  maxChunkBytes: number;
  /** For the coordinator's share of each partition, if the roster has MAC secrets. */
  threads: Threads | undefined;
  signal: AbortSignal | undefined;
}

/** Runs an audit's tasks on the workers of a queue. */
export class ClusterExecutor implements Executor {
  readonly storage: StoreStorage;
  readonly maxChunkBytes: number;
  readonly #watch: WorkerWatch;

  constructor(
    readonly folder: AuditFolder,
    readonly queue: JobQueue,
    readonly settings: ExecutorSettings,
  ) {
    this.storage = new StoreStorage(folder.store, folder.name);
    this.maxChunkBytes = settings.maxChunkBytes;
    this.#watch = new WorkerWatch(queue);
  }

  async run(batch: Batch): Promise<void> {
    const { folder, queue, settings } = this;
    const failed = new AbortController();
    const signal = AbortSignal.any([failed.signal, ...(settings.signal ? [settings.signal] : [])]);
    const collecting: Promise<void>[] = [];
    const collect = async (id: string, bundle: Bundle, results: TaskResult[]): Promise<void> => {
      await this.#addOwnShare(batch, id, bundle, results);
      for (const [offset, result] of results.entries()) batch.collect(bundle.first + offset, result);
    };
    const onResults = (id: string, bundle: Bundle, results: TaskResult[]): void => {
      collecting.push(collect(id, bundle, results).catch((error) => failed.abort(error)));
    };
    await new Dispatch(batch, { folder, queue, watch: this.#watch, signal, onResults }).run();
    for (const collected of collecting) {
      await collected;
      signal.throwIfAborted();
    }
  }

  async #addOwnShare(batch: Batch, id: string, bundle: Bundle, results: TaskResult[]): Promise<void> {
    const { threads } = this.settings;
    const tasks = threads ? tasksOf(batch, bundle) : [];
    if (!threads || !tasks.some(({ type }) => type === 'reduce')) return;
    const outcome = await threads.run({ audit: this.folder.name, bundle: id });
    if ('failure' in outcome) throw errorOf(outcome.failure);
    for (const [offset, task] of tasks.entries()) {
      if (task.type === 'reduce')
        mergeTraces(results[offset] as ReduceResult, outcome.results[offset] as ReduceResult, task.limits);
    }
  }
}
