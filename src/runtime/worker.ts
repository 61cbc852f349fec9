// A thread of the pool. An error is left uncaught: that ends the thread, and the pool ends the audit with it.
import { type MessagePort, parentPort, workerData } from 'node:worker_threads';
import { runTask } from '../audit/steps.js';
import { schemeNamed } from '../protocols/named-schemes.js';
import { LocalStorage } from './local-storage.js';
import type { Reply, Request, WorkerSetup } from './thread-pool.js';

async function serve(port: MessagePort, { job, budget }: WorkerSetup): Promise<void> {
  const scheme = await schemeNamed(job.schemeName);
  if (!scheme) throw new Error(`the signing scheme ${job.schemeName} cannot run on a thread`);
  const context = { job, scheme, storage: new LocalStorage(budget) };
  port.on('message', ({ index, task }: Request) => {
    port.postMessage({ index, result: runTask(context, task) } satisfies Reply);
  });
  port.postMessage(null satisfies Reply);
}

if (parentPort) void serve(parentPort, workerData);
