import { Worker } from 'node:worker_threads';
import type { Job } from '../audit/job.js';
import type { Batch, Task, TaskResult } from '../audit/steps.js';
import type { StorageBudget } from './local-storage.js';

/** The directing thread answers only between tasks of its own, so a worker holds a few in advance. */
const TASKS_IN_HAND = 3;

export interface WorkerSetup {
  job: Job;
  budget: StorageBudget;
}

export interface Request {
  index: number;
  task: Task;
}

/** A worker's first reply says only that it is ready. */
export type Reply = { index: number; result: TaskResult } | null;

/** The tasks of a batch that nobody has taken yet. */
export interface Queue {
  batch: Batch;
  next: number;
}

interface Run {
  queue: Queue;
  resolve(): void;
  reject(error: unknown): void;
}

/** Workers that help the directing thread through a queue. */
export class ThreadPool {
  readonly #workers: Worker[] = [];
  /** How many tasks each worker that is ready holds. */
  readonly #held = new Map<Worker, number>();
  #run: Run | undefined;
  #failure: unknown;

  constructor(readonly setup: WorkerSetup) {}

  growTo(count: number): void {
    while (this.#workers.length < count) {
      const worker = new Worker(new URL('./worker.js', import.meta.url), { workerData: this.setup, execArgv: [] });
      worker.on('message', (reply: Reply) => this.#receive(worker, reply));
      worker.on('error', (error) => this.#fail(error));
      this.#workers.push(worker);
    }
  }

  /** Resolves when the queue is empty and the workers have returned all that they took from it. */
  drain(queue: Queue): Promise<void> {
    return new Promise((resolve, reject) => {
      this.#run = { queue, resolve, reject };
      if (this.#failure) this.#fail(this.#failure);
      for (const worker of this.#held.keys()) this.#feed(worker);
    });
  }

  /** To be called when someone else has taken the queue's last task. */
  settle(): void {
    const run = this.#run;
    if (run && run.queue.next >= run.queue.batch.count && ![...this.#held.values()].some(Boolean)) run.resolve();
  }

  async close(): Promise<void> {
    this.#run = undefined;
    await Promise.all(this.#workers.map((worker) => worker.terminate()));
  }

  #receive(worker: Worker, reply: Reply): void {
    this.#held.set(worker, (this.#held.get(worker) ?? 1) - 1);
    if (reply) this.#run?.queue.batch.collect(reply.index, reply.result);
    this.#feed(worker);
    this.settle();
  }

  #feed(worker: Worker): void {
    if (!this.#run) return;
    const { queue } = this.#run;
    // Near the end nobody takes more than a fair share, so that all finish together.
    const fairShare = (): number => Math.ceil((queue.batch.count - queue.next) / this.#workers.length);
    for (let held = this.#held.get(worker) ?? 0; held < Math.min(TASKS_IN_HAND, fairShare()); ) {
      const index = queue.next++;
      worker.postMessage({ index, task: queue.batch.task(index) } satisfies Request);
      this.#held.set(worker, ++held);
    }
  }

  #fail(error: unknown): void {
    this.#failure = error;
    if (!this.#run) return;
    this.#run.queue.next = this.#run.queue.batch.count;
    this.#run.reject(error);
  }
}
