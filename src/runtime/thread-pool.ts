// The threads of a local audit, of a cluster's worker and of its coordinator.
import { createRequire } from 'node:module';
import { fileURLToPath } from 'node:url';
import type { Piscina } from 'piscina';
import { InputError } from '../errors.js';
import type * as handlers from './thread.js';

type Handlers = typeof handlers;

export function checkThreads(threads: number): number {
  if (Number.isInteger(threads) && threads >= 1) return threads;
  throw new InputError(`expected a whole number of at least 1 for threads, got ${threads}`);
}

/** Threads that run the functions of thread.ts. One that dies fails its calls, and another takes its place. */
export class ThreadPool {
  readonly #pool: Piscina;

  /** Each thread finds `setup` in its `workerData`, and is sent up to `callsInHand` calls at once. */
  constructor(
    readonly size: number,
    setup: unknown,
    callsInHand: number = 1,
  ) {
    // The library is CommonJS, which loads sooner when it is required than when it is imported.
    const { Piscina }: typeof import('piscina') = createRequire(import.meta.url)('piscina');
    this.#pool = new Piscina({
      filename: fileURLToPath(new URL('../bundles/thread/thread.cjs', import.meta.url)),
      name: 'ready',
      workerData: setup,
      minThreads: checkThreads(size),
      maxThreads: size,
      concurrentTasksPerWorker: callsInHand,
      // A thread owns the scratch file that others read, so it must outlive its idle moments.
      idleTimeout: Number.POSITIVE_INFINITY,
      atomics: 'disabled',
      recordTiming: false,
      execArgv: [],
    });
    // A thread that dies while it is idle fails no call.
    this.#pool.on('error', () => {});
  }

  async call<Name extends keyof Handlers>(
    name: Name,
    ...[argument]: Parameters<Handlers[Name]>
  ): Promise<Awaited<ReturnType<Handlers[Name]>>> {
    try {
      return await this.#pool.run(argument, { name });
    } catch (error) {
      throw typeof error === 'string' ? new InputError(error) : error;
    }
  }

  /** Calls that have not finished are rejected. */
  close(): Promise<void> {
    return this.#pool.destroy();
  }
}
