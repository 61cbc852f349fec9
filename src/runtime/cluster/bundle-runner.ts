import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Context } from '../../audit/job.js';
import type { Task } from '../../audit/steps.js';
import { runTask } from '../../audit/tasks.js';
import { loadProtocol } from '../../protocols/load.js';
import type { Roster } from '../../protocols/roster.js';
import {
  buildVersion,
  DamageError,
  type Failure,
  type Manifest,
  manifestName,
  messageOf,
  type Reference,
  type Results,
  resultsName,
  tasksName,
} from './exchange.js';
import { coordinatorsShare, workersShare } from './secrets.js';
import { Store, StoreStorage } from './store.js';

export interface RunnerSetup {
  store: string;
  /** The protocol that this machine's operator has named. Whoever can write to the store must not get to run code. */
  module: string | undefined;
  /** With its secrets, on the coordinator's own threads. */
  roster?: Roster;
}

export type BundleOutcome = { results: unknown[] } | { failure: Failure };

/** Runs bundles on a thread of the pool, so that the main thread stays free to renew its lease on their jobs. */
export class BundleRunner {
  readonly #store: Store;
  #latest: { audit: string; context: Omit<Context, 'storage'> } | undefined;

  constructor(readonly setup: RunnerSetup) {
    this.#store = new Store(setup.store);
  }

  /** A worker's results go to the store. The coordinator's depend on secrets, so they are returned instead. */
  async run(reference: Reference): Promise<BundleOutcome> {
    const store = this.#store;
    const storage = new StoreStorage(store, reference.audit);
    try {
      const context = { ...(await this.#contextOf(reference.audit)), storage };
      const tasks = store.readRecord<Task[]>(tasksName(reference));
      const results = tasks.map((task) => runTask(context, task));
      if (this.setup.roster) return { results };
      const kept = storage.save(reference);
      store.writeRecord(resultsName(reference), { results, kept } satisfies Results);
      return { results: [] };
    } catch (error) {
      return { failure: { message: messageOf(error), isDamage: error instanceof DamageError } };
    } finally {
      store.release();
    }
  }

  async #contextOf(audit: string): Promise<Omit<Context, 'storage'>> {
    if (this.#latest?.audit === audit) return this.#latest.context;
    const { root } = this.#store;
    if (!existsSync(join(root, audit))) {
      throw new Error(
        `its store, ${root}, does not hold the audit; --store must name the same shared folder everywhere`,
      );
    }
    const manifest = this.#store.readRecord<Manifest>(manifestName(audit));
    const { module, roster } = this.setup;
    const version = buildVersion(module);
    if (manifest.version !== version) throw new Error(`it runs version ${version}, and the audit ${manifest.version}`);
    const protocol = await loadProtocol({ name: manifest.job.protocol.name, module }, manifest.job.roster);
    const share = roster ? coordinatorsShare(manifest, roster) : workersShare(manifest);
    this.#latest = { audit, context: { ...share, protocol } };
    return this.#latest.context;
  }
}
