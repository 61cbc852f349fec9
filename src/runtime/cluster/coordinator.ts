import { availableParallelism } from 'node:os';
import { filesOf } from '../../audit/audit.js';
import type { AuditReport } from '../../audit/report.js';
import type { Input } from '../../audit/storage.js';
import { InputError } from '../../errors.js';
import { Spool } from '../../io/spool.js';
import { auditWith, type FileAuditOptions, type OpenAudit, openAudit } from '../audit-files.js';
import type { LocalOptions } from '../local-executor.js';
import type { StateOptions } from '../state/state.js';
import { ThreadPool } from '../thread-pool.js';
import { type AuditFolder, openFolder } from './audit-folder.js';
import type { RunnerSetup } from './bundle-runner.js';
import { clusterExecutor } from './cluster-executor.js';
import { buildVersion, ClusterError, DamageError, messageOf } from './exchange.js';
import { JobQueue } from './job-queue.js';
import { QueueServer } from './server.js';
import { Store } from './store.js';

const DEFAULT_PATIENCE_SECONDS = 60;
const DEFAULT_MAX_CHUNK_BYTES = 2 ** 26;
/** How often damage to the store is repaired before the audit gives up. */
const MAX_REPAIRS = 5;

export interface ClusterAuditOptions extends Omit<FileAuditOptions, 'signedBytes'>, Omit<LocalOptions, 'memoryBytes'> {
  /** The path of a protocol's module. Only workers that were given the same module take part. */
  protocol?: string;
  /** The URL of a Redis or Valkey server. */
  queue: string;
  /** Where this machine has the folder that the cluster shares. */
  store: string;
  /** How long the queue server may be away. 60 unless given. */
  patienceSeconds?: number;
  /** Caps the bytes of a log that one task scans, and the memory in which replays are compared. 64 MiB unless given. */
  maxChunkBytes?: number;
  /** Stops the audit, and leaves its finished work in the store. */
  signal?: AbortSignal;
  /** Told when the audit is waiting for workers or for the queue server, resuming, or repairing damage. */
  onNotice?(text: string): void;
}

/** As `auditFiles`, and with the same report, but on the workers of a queue. */
export async function auditOnCluster(paths: string[], options: ClusterAuditOptions): Promise<AuditReport> {
  checkOptions(options);
  const { patienceSeconds = DEFAULT_PATIENCE_SECONDS, signal, onNotice = () => {} } = options;
  const server = new QueueServer(options.queue);
  const store = new Store(options.store);
  const spool = new Spool(options.scratch);
  try {
    const audit = await openAudit(paths, options, spool);
    const version = buildVersion(audit.job.protocol.module);
    const queue = await JobQueue.open(server, { version, patienceSeconds, signal, onNotice });
    return await coordinate(audit, store, queue, options);
  } finally {
    server.disconnect();
    store.release();
    spool.close();
  }
}

function checkOptions(options: ClusterAuditOptions): void {
  const { maxChunkBytes = 1, patienceSeconds = 0 } = options;
  const { signedBytes, protocol, state } = options as FileAuditOptions & StateOptions;
  if (state !== undefined) throw new InputError('a state is kept by an audit on one machine, and not by a cluster');
  if (signedBytes || typeof protocol === 'object') {
    throw new InputError('no code is sent to workers, so give the protocol as a module that they have too');
  }
  if (!Number.isSafeInteger(maxChunkBytes) || maxChunkBytes < 1) {
    throw new InputError(`expected a whole number of at least 1 for maxChunkBytes, got ${maxChunkBytes}`);
  }
  if (!(patienceSeconds >= 0)) throw new InputError(`expected at least 0 for patienceSeconds, got ${patienceSeconds}`);
}

/** Damage is repaired by starting again: whatever is still sound is found in the store, as after an interruption. */
async function coordinate(
  audit: OpenAudit,
  store: Store,
  queue: JobQueue,
  options: ClusterAuditOptions,
): Promise<AuditReport> {
  const { onNotice } = queue.settings;
  for (let repairs = 0; ; repairs++) {
    const folder = await openFolder(store, queue, audit.job, filesOf(audit));
    if (folder.finished.size > 0) onNotice(`resuming; jobs already finished: ${folder.finished.size}`);
    try {
      const report = await auditIn(folder, audit, queue, options);
      if (!folder.isIntact()) throw new DamageError(`the files of ${folder.name} in the store were changed`);
      await tidy(folder, queue);
      return report;
    } catch (error) {
      const isDamaged = error instanceof DamageError || !folder.isIntact();
      if (!isDamaged || repairs === MAX_REPAIRS) {
        // Bad input would only fail again.
        if (error instanceof InputError) await tidy(folder, queue);
        if (!(error instanceof ClusterError)) throw error;
        const advice = `Finished work is kept in the store's ${folder.name}: run the same audit again to resume`;
        throw new ClusterError(`${error.message}. ${advice}`, { cause: error });
      }
      const notice = await repair(folder, queue, error);
      audit.opener?.notesOnGrowth();
      onNotice(notice);
    }
  }
}

/** Discards what cannot be trusted, and says what that was. */
async function repair(folder: AuditFolder, queue: JobQueue, error: unknown): Promise<string> {
  if (!folder.isIntact()) {
    await tidy(folder, queue);
    return 'starting again: the manifest or an input in the store was changed';
  }
  await queue.withdraw(folder.name);
  folder.discardDamaged();
  return `repairing: ${messageOf(error)}`;
}

async function auditIn(
  folder: AuditFolder,
  audit: OpenAudit,
  queue: JobQueue,
  options: ClusterAuditOptions,
): Promise<AuditReport> {
  const { maxChunkBytes = DEFAULT_MAX_CHUNK_BYTES, threads = availableParallelism(), signal } = options;
  const { job, withheld, inputs } = folder.manifest;
  const setup: RunnerSetup = { store: folder.store.root, module: audit.job.protocol.module, roster: audit.job.roster };
  const pool = withheld.length > 0 ? new ThreadPool(threads, setup) : undefined;
  const names = new Map(filesOf(audit).map((file, index) => [file, inputs[index].name]));
  const inStore = (input: Input): Input => ({
    ...input,
    files: input.files.map((file) => ({ ...file, source: { path: names.get(file) ?? '' } })),
  });
  const staged: OpenAudit = {
    ...audit,
    job: { ...audit.job, secret: job.secret },
    recording: audit.recording.map(inStore),
    replays: audit.replays.map(inStore),
  };
  try {
    return await auditWith(clusterExecutor({ folder, queue, pool, signal }, maxChunkBytes), staged, options);
  } finally {
    folder.store.release();
    await pool?.close();
  }
}

/** A failure to tidy up must not cost the report, nor hide the error that ended the audit. */
async function tidy({ store, name }: AuditFolder, queue: JobQueue): Promise<void> {
  const tell = (error: Error): void => queue.settings.onNotice(`could not remove all of ${name}: ${error.message}`);
  await queue.withdraw(name).catch(tell);
  await store.deleteFolder(name).catch(tell);
}
