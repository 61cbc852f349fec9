import { availableParallelism, tmpdir } from 'node:os';
import { setImmediate } from 'node:timers/promises';
import type { Context } from '../audit/job.js';
import type { Batch } from '../audit/steps.js';
import { InputError } from '../errors.js';
import { sum } from '../system/sum.js';
import type { Executor } from './executor.js';
import { LocalStorage } from './local-storage.js';
import type { LocalSetup } from './thread.js';
import { checkThreads, ThreadPool } from './thread-pool.js';

const MIB = 2 ** 20;
export const DEFAULT_MEMORY_BYTES = 1024 * MIB;
/** What a thread needs for its engine, its tables and the chunk in hand. */
const THREAD_BYTES = 32 * MIB;
/** Entries may fill this share of the memory, and so may the chunks in hand. The rest is left to the threads. */
const SHARE = 1 / 8;
/** About as long as a thread takes to start and warm up. */
const THREAD_START_SECONDS = 0.05;
/** This thread hands out tasks only between tasks of its own, so each of the others holds a few in advance. */
const TASKS_IN_HAND = 3;

export interface LocalOptions {
  /** All cores unless given. Small inputs start no threads. */
  threads?: number;
  /** The memory to stay within, by partitioning to disk. 1 GiB unless given. */
  memoryBytes?: number;
  /** The folder for that. The system's temporary folder unless given. */
  scratch?: string;
}

/** Runs tasks on this thread, and on others when there is enough to do. */
export class LocalExecutor implements Executor {
  readonly storage: LocalStorage;
  readonly maxChunkBytes: number;
  readonly #threads: number;
  #secondsOfWork = 0;
  /** Each resolves when its threads have started. */
  readonly #pools = new Map<ThreadPool, Promise<unknown>>();

  constructor({ threads, memoryBytes = DEFAULT_MEMORY_BYTES, scratch = tmpdir() }: LocalOptions) {
    if (!(memoryBytes >= MIB)) throw new InputError(`expected at least 1 MiB of memory, got ${memoryBytes} bytes`);
    this.#threads = checkThreads(threads ?? Math.min(availableParallelism(), Math.ceil(memoryBytes / THREAD_BYTES)));
    this.maxChunkBytes = Math.ceil((SHARE * memoryBytes) / this.#threads);
    this.storage = new LocalStorage({
      memoryBytes: this.maxChunkBytes,
      scratchFolder: scratch,
      isShared: this.#threads > 1,
    });
  }

  async run(batch: Batch, context: Context): Promise<void> {
    this.#addThreads(batch, context);
    const count = batch.weights.length;
    let next = 0;
    const inHand = new Set<Promise<void>>();
    let failure: { error: unknown } | undefined;
    const fail = (error: unknown): void => {
      failure ??= { error };
      next = count;
    };
    /** Keeps one task with a thread for as long as more than `reserve` are left. */
    const feed = async (pool: ThreadPool, reserve: number): Promise<void> => {
      while (count - next > reserve) {
        const index = next++;
        const running = pool.call('task', batch.task(index)).then((result) => batch.collect(index, result));
        inHand.add(running);
        await running;
        inHand.delete(running);
      }
    };
    // No thread holds more tasks in advance than are left for this one, so that all finish together.
    for (const [pool, started] of this.#pools) {
      for (let feeder = 0; feeder < TASKS_IN_HAND * pool.size; feeder++) {
        started.then(() => feed(pool, Math.floor(feeder / pool.size))).catch(fail);
      }
    }
    // This thread works too, so that nothing waits for the others to start.
    while (next < count) {
      const index = next++;
      try {
        await setImmediate();
        batch.collect(index, batch.run(context, index));
      } catch (error) {
        fail(error);
      }
    }
    await Promise.all(inHand).catch(fail);
    if (failure) throw failure.error;
  }

  async close(): Promise<void> {
    await Promise.all([...this.#pools.keys()].map((pool) => pool.close()));
    this.storage.dispose();
  }

  /** This one included. */
  get #threadCount(): number {
    return 1 + sum([...this.#pools.keys()].map(({ size }) => size));
  }

  /** Starts as many threads as the work so far pays for. A pool cannot grow, so later ones form another. */
  #addThreads({ seconds, weights }: Batch, { job }: Context): void {
    this.#secondsOfWork += seconds;
    const worthwhile = Math.min(this.#threads, weights.length, Math.floor(this.#secondsOfWork / THREAD_START_SECONDS));
    if (worthwhile <= this.#threadCount) return;
    const setup: LocalSetup = { job, budget: this.storage.budget };
    const pool = new ThreadPool(worthwhile - this.#threadCount, setup, TASKS_IN_HAND);
    this.#pools.set(pool, pool.call('ready'));
  }
}
