import type { Command } from 'commander';
import type { ClusterWorkerOptions } from '../runtime/cluster/worker.js';
import { wholeNumber } from './options.js';
import { warn } from './outputs.js';

const HELP = `
Examples:
  byzaudit worker --queue redis://queue.example --store /mnt/audits --threads 16
  byzaudit audit logs/ --roster roster.json --queue redis://queue.example --store /mnt/audits

The server's password may be set in BYZAUDIT_QUEUE_PASSWORD. An interrupt stops the worker after the jobs in hand,
and a second one at once.`;

export function register(program: Command): void {
  program
    .command('worker')
    .summary('do the work of audits that run on a cluster')
    .description('Take the jobs of "byzaudit audit --queue" from a Redis or Valkey server, until interrupted.')
    .requiredOption('--queue <url>', 'the server, as redis://HOST:PORT')
    .requiredOption('--store <folder>', 'where this machine has the folder that the cluster shares')
    .option('--protocol <file>', 'serve the audits that are given this module of a protocol, and no others')
    .option('--threads <n>', 'jobs to run at once (default: 1)', wholeNumber(1))
    .option('--lease <seconds>', 'the silence after which its jobs go to another worker (default: 10)', wholeNumber(1))
    .addHelpText('after', HELP)
    .action(run);
}

async function run({ lease, ...flags }: ClusterWorkerOptions & { lease?: number }): Promise<void> {
  const { startWorker } = await import('../runtime/cluster/worker.js');
  const worker = await startWorker({ ...flags, leaseSeconds: lease, onNotice: warn });
  const refusal = await Promise.race([interruption(), worker.refused]);
  if (refusal) throw refusal;
  await worker.close();
}

function interruption(): Promise<void> {
  return new Promise((resolve) => {
    const stop = (): void => {
      process.off('SIGINT', stop).off('SIGTERM', stop);
      resolve();
    };
    process.on('SIGINT', stop).on('SIGTERM', stop);
  });
}
