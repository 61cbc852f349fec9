// One audit's folder in the store: making it, bringing the logs into it, finding it again after an interruption, and
// repairing it.
import { createHash, randomBytes } from 'node:crypto';
import { readdirSync, rmSync, statSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Job } from '../../audit/job.js';
import type { Task } from '../../audit/steps.js';
import type { Extent, LogFile } from '../../audit/storage.js';
import { FileReader } from '../file-reader.js';
import { digestOf, type Manifest, manifestName, RESULTS, type Results, resultsName, tasksName } from './exchange.js';
import type { JobQueue } from './job-queue.js';
import { withoutSecrets } from './secrets.js';
import { failureOf, ifSound, type Store } from './store.js';

const PIECE_BYTES = 2 ** 20;

export class AuditFolder {
  /** The bundles that had results when the folder was opened. */
  readonly finished: Set<string>;

  constructor(
    readonly store: Store,
    readonly name: string,
    readonly manifest: Manifest,
  ) {
    this.finished = new Set(this.#bundlesWithResults());
  }

  writeTasks(bundle: string, tasks: Task[]): void {
    this.store.writeRecord(tasksName({ audit: this.name, bundle }), tasks);
  }

  resultsOf(bundle: string): Results | undefined {
    return ifSound(() => this.store.readRecord<Results>(resultsName({ audit: this.name, bundle })));
  }

  /** Whether the manifest and the copies of logs are as they were made. If not, no result can be trusted. */
  isIntact(): boolean {
    const { store, name, manifest } = this;
    // A log that is read in place may grow, and is watched as in a local audit.
    const copies = manifest.inputs.filter((input) => input.name.startsWith(`${name}/`));
    const isUnchanged = copies.every((input) => stampOf(join(store.root, input.name)) === input.staged);
    return isUnchanged && ifSound(() => store.readRecord(manifestName(name))) !== undefined;
  }

  /** Deletes the results that point into damaged data, so that their tasks run again. */
  discardDamaged(): void {
    for (const bundle of this.#bundlesWithResults()) {
      const kept = this.resultsOf(bundle)?.kept;
      if (!kept || ifSound(() => this.#readAll(kept))) continue;
      rmSync(join(this.store.root, resultsName({ audit: this.name, bundle })), { force: true });
    }
  }

  #readAll({ source, length }: Extent): true {
    for (let at = 0; at < length; at += PIECE_BYTES) {
      this.store.read((source as { path: string }).path, at, Math.min(PIECE_BYTES, length - at));
    }
    return true;
  }

  #bundlesWithResults(): string[] {
    const names = readdirSync(this.store.pathOf(this.name));
    return names.filter((name) => name.endsWith(RESULTS)).map((name) => name.slice(0, -RESULTS.length));
  }
}

/**
 * The folder that an interrupted run of the same audit left, or a new one. A stored hash secret is used again only on
 * unchanged inputs, which cannot have been written with knowledge of it.
 */
export async function openFolder(store: Store, queue: JobQueue, job: Job, files: LogFile[]): Promise<AuditFolder> {
  const shared = withoutSecrets(job);
  const logs = files.map(({ name, source }) => ('path' in source ? source.path : name));
  // The dot keeps the folder out of an audit of the store itself.
  const prefix = `.audit-${digestOf([{ ...shared.job, secret: null }, shared.withheld, logs])}-`;
  const originals = files.map(stampOfLog);
  const resumed = await resume(store, queue, prefix, originals);
  if (resumed) return resumed;

  // The random part keeps two runs at once apart, and late jobs of an earlier run out of this one.
  const name = prefix + randomBytes(8).toString('hex');
  await queue.claim(name);
  try {
    store.makeFolder(name);
    const manifest: Manifest = { ...shared, version: queue.settings.version, inputs: [] };
    for (const [index, file] of files.entries()) {
      const staged = await stage(store, file, `${name}/input-${index}`);
      manifest.inputs.push({ original: originals[index], name: staged, staged: stampOf(join(store.root, staged)) });
    }
    store.writeRecord(manifestName(name), manifest);
    return new AuditFolder(store, name, manifest);
  } catch (error) {
    await store.deleteFolder(name);
    throw error;
  }
}

/** Of the folders with this prefix that no coordinator is using, keeps one that is up to date and deletes the rest. */
async function resume(
  store: Store,
  queue: JobQueue,
  prefix: string,
  originals: string[],
): Promise<AuditFolder | undefined> {
  let resumed: AuditFolder | undefined;
  for (const name of readdirSync(store.root).filter((entry) => entry.startsWith(prefix))) {
    if (!(await queue.claim(name))) continue;
    const manifest = ifSound(() => store.readRecord<Manifest>(manifestName(name)));
    const isCurrent =
      manifest?.version === queue.settings.version &&
      manifest.inputs.every(({ original }, index) => original === originals[index]);
    const folder = isCurrent && !resumed ? new AuditFolder(store, name, manifest) : undefined;
    if (folder?.isIntact()) resumed = folder;
    else {
      await queue.withdraw(name);
      await store.deleteFolder(name);
    }
  }
  return resumed;
}

/** Changes with any write. Unlike the time of modification, the time of change cannot be set back. */
function stampOf(path: string): string {
  const stats = statSync(path, { bigint: true, throwIfNoEntry: false });
  return stats ? [stats.ino, stats.size, stats.mtimeNs, stats.ctimeNs].join() : 'missing';
}

/**
 * A file's stamp holds the size that is audited, since it may have grown since it was opened. A log that was piped in
 * or decompressed is new in every run, so only its content can say that it is the same.
 */
function stampOfLog(file: LogFile): string {
  if ('path' in file.source) return `${file.size} ${stampOf(file.source.path)}`;
  const hash = createHash('sha256');
  for (const piece of piecesOf(file)) hash.update(piece);
  return hash.digest('hex');
}

/** The log's name in the store: its own if it lies there, or else `copyName`, to which it is copied. */
async function stage(store: Store, file: LogFile, copyName: string): Promise<string> {
  try {
    const ownName = 'path' in file.source ? store.nameOf(file.source.path) : undefined;
    if (ownName === undefined) await writeFile(join(store.root, copyName), piecesOf(file), { flag: 'wx' });
    return ownName ?? copyName;
  } catch (error) {
    throw failureOf(error, `cannot copy ${file.name} into the store`);
  }
}

/** Each piece is valid until the next. */
function* piecesOf({ source, size }: LogFile): Generator<Uint8Array> {
  const reader = new FileReader();
  const buffer = Buffer.allocUnsafe(Math.min(size, PIECE_BYTES));
  try {
    for (let position = 0; position < size; position += PIECE_BYTES) {
      const piece = buffer.subarray(0, size - position);
      reader.read(source, position, piece);
      yield piece;
    }
  } finally {
    reader.close();
  }
}
