// A thread that runs bundles, so that the main thread stays free to keep its claim on their jobs.
import { type MessagePort, parentPort, workerData } from 'node:worker_threads';
import { BundleRunner } from './bundle-runner.js';
import { DamageError, messageOf } from './errors.js';
import type { Reference } from './protocol.js';
import type { Outcome } from './threads.js';

function serve(port: MessagePort, runner: BundleRunner): void {
  port.on('message', async (reference: Reference) => {
    const outcome = await runner.run(reference).then(
      (results): Outcome => ({ results }),
      (error): Outcome => ({ failure: { message: messageOf(error), isDamage: error instanceof DamageError } }),
    );
    port.postMessage(outcome);
  });
}

if (parentPort) serve(parentPort, new BundleRunner(workerData));
