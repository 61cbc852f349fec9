import { availableParallelism, tmpdir } from 'node:os';
import { setImmediate } from 'node:timers/promises';
import type { Context } from '../audit/job.js';
import { type Batch, runTask } from '../audit/steps.js';
import { InputError } from '../errors.js';
import type { Spool } from '../io/logs/open.js';
import type { Executor } from './executor.js';
import { LocalStorage } from './local-storage.js';
import { Packer } from './packing.js';
import type { ThreadPool } from './thread-pool.js';

const MIB = 2 ** 20;
const DEFAULT_MEMORY_BYTES = 1024 * MIB;
/** What a thread needs for its engine, its tables and the chunk in hand. */
const THREAD_BYTES = 32 * MIB;
/** Entries may fill this share of the memory, and so may the chunks in hand. The rest is left to the threads. */
const SHARE = 1 / 8;
/** About as long as a thread takes to start and warm up. */
const THREAD_START_SECONDS = 0.05;
/** A log that cannot be scanned in place stays in memory while all such logs together are smaller than this. */
const SPOOL_MEMORY_BYTES = 4 * MIB;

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
  #packer: Packer | undefined;
  #spooledBytes = 0;
  #secondsOfWork = 0;
  #pool: ThreadPool | undefined;

  constructor({ threads, memoryBytes = DEFAULT_MEMORY_BYTES, scratch = tmpdir() }: LocalOptions) {
    if (!(memoryBytes >= MIB)) throw new InputError(`expected at least 1 MiB of memory, got ${memoryBytes} bytes`);
    this.#threads = threads ?? Math.min(availableParallelism(), Math.ceil(memoryBytes / THREAD_BYTES));
    if (!Number.isInteger(this.#threads) || this.#threads < 1) {
      throw new InputError(`expected a whole number of at least 1 for threads, got ${threads}`);
    }
    this.maxChunkBytes = Math.ceil((SHARE * memoryBytes) / this.#threads);
    this.storage = new LocalStorage({ memoryBytes: this.maxChunkBytes, scratchFolder: scratch });
  }

  /** Only the latest spool can be written to. */
  createSpool(): Spool {
    const pieces: Uint8Array[] = [];
    let packer: Packer | undefined;
    return {
      append: (bytes) => {
        this.#spooledBytes += bytes.length;
        if (this.#spooledBytes <= SPOOL_MEMORY_BYTES) {
          pieces.push(Uint8Array.from(bytes));
          return;
        }
        if (!packer) {
          packer = this.#packer ??= new Packer(this.storage.budget.scratchFolder);
          packer.start();
          for (const piece of pieces.splice(0)) packer.append(piece);
        }
        packer.append(bytes);
      },
      finish: (name) => {
        if (packer) return { name, ...packer.finish() };
        const bytes = Buffer.concat(pieces);
        return { name, source: { bytes }, size: bytes.length };
      },
    };
  }

  async run(batch: Batch, context: Context): Promise<void> {
    this.#secondsOfWork += batch.seconds;
    const worthwhile = Math.min(this.#threads, batch.count, Math.floor(this.#secondsOfWork / THREAD_START_SECONDS));
    if (worthwhile > 1 && !this.#pool) {
      const { ThreadPool } = await import('./thread-pool.js');
      this.#pool = new ThreadPool({ job: context.job, budget: this.storage.budget });
    }
    this.#pool?.growTo(worthwhile - 1);

    // This thread works too, so that nothing waits for the others to start.
    const queue = { batch, next: 0 };
    const others = this.#pool?.drain(queue);
    others?.catch(() => {});
    while (queue.next < batch.count) {
      const index = queue.next++;
      batch.collect(index, runTask(context, batch.task(index)));
      await setImmediate();
    }
    this.#pool?.settle();
    await others;
  }

  async close(): Promise<void> {
    await this.#pool?.close();
    this.storage.dispose();
    this.#packer?.close();
  }
}
