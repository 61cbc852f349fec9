import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import type { TaskResult } from '../../audit/steps.js';
import { InputError } from '../../errors.js';
import type { RunnerSetup } from './bundle-runner.js';
import { messageOf } from './errors.js';
import type { Failure, Reference } from './protocol.js';

export type Outcome = { results: TaskResult[] } | { failure: Failure };

/** Threads that each run one bundle at a time. One that dies fails its bundle, and another takes its place. */
export class Threads {
  readonly #all = new Set<Worker>();
  readonly #idle = new Set<Worker>();
  readonly #waiting: (() => void)[] = [];

  constructor(
    readonly setup: RunnerSetup,
    readonly size: number,
  ) {
    if (!Number.isInteger(size) || size < 1) {
      throw new InputError(`expected a whole number of at least 1 for threads, got ${size}`);
    }
  }

  /** Starts every thread now instead of when it is first needed. */
  warmUp(): void {
    while (this.#all.size < this.size) this.#start();
  }

  async run(reference: Reference): Promise<Outcome> {
    while (this.#idle.size === 0) {
      if (this.#all.size < this.size) this.#start();
      else await new Promise<void>((resolve) => this.#waiting.push(resolve));
    }
    const [thread] = this.#idle;
    this.#idle.delete(thread);
    try {
      thread.postMessage(reference);
      const [outcome] = await once(thread, 'message');
      this.#idle.add(thread);
      return outcome;
    } catch (error) {
      return { failure: { message: messageOf(error), isDamage: false } };
    } finally {
      this.#waiting.shift()?.();
    }
  }

  /** Bundles that have not finished never will. */
  async close(): Promise<void> {
    this.#waiting.length = 0;
    await Promise.all([...this.#all].map((thread) => thread.terminate()));
  }

  #start(): void {
    const thread = new Worker(new URL('./cluster-thread.js', import.meta.url), {
      workerData: this.setup,
      execArgv: [],
    });
    thread.on('error', () => {
      this.#all.delete(thread);
      this.#idle.delete(thread);
    });
    this.#all.add(thread);
    this.#idle.add(thread);
  }
}
