// What a thread of the pool can be asked to do. The build bundles this file as thread.cjs.
import { workerData } from 'node:worker_threads';
import type { Context, Job } from '../audit/job.js';
import type { Task } from '../audit/steps.js';
import { runTask } from '../audit/tasks.js';
import { InputError } from '../errors.js';
import { loadProtocol } from '../protocols/load.js';
import type { BundleOutcome, BundleRunner } from './cluster/bundle-runner.js';
import type { Reference } from './cluster/exchange.js';
import { LocalStorage, type StorageBudget } from './local-storage.js';

export interface LocalSetup {
  job: Job;
  budget: StorageBudget;
}

let context: Promise<Context> | undefined;
let runner: BundleRunner | undefined;

async function localContext({ job, budget }: LocalSetup): Promise<Context> {
  const startUpdate = job.state === undefined ? undefined : (await import('./state/update.js')).updatesOf(job.state);
  return {
    job,
    protocol: await loadProtocol(job.protocol, job.roster),
    storage: new LocalStorage(budget),
    startUpdate,
  };
}

/** An error loses its class between threads, so bad input travels as its bare message. */
function rethrow(error: unknown): never {
  throw error instanceof InputError ? error.message : error;
}

/** Returns as soon as a thread has started. */
export function ready(): void {}

/** One task of a local audit. The thread's setup is a `LocalSetup`. */
export function task(task: Task): Promise<unknown> {
  context ??= localContext(workerData);
  return context.then((loaded) => runTask(loaded, task)).catch(rethrow);
}

/** One job of a cluster. The thread's setup is a `RunnerSetup`. */
export async function bundle(reference: Reference): Promise<BundleOutcome> {
  runner ??= new (await import('./cluster/bundle-runner.js')).BundleRunner(workerData);
  return runner.run(reference);
}
