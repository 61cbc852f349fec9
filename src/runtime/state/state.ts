// What audits remember from one to the next: in a folder with --state, and otherwise in a bounded part of the memory.
import type { Archive } from '../../audit/archive.js';
import type { AuditOptions, Job } from '../../audit/job.js';
import type { Equivocation, ForgingRelay } from '../../audit/report.js';
import type { Session } from '../../audit/trace.js';
import { InputError } from '../../errors.js';
import { memoryDatabase } from './database.js';
import { type Continuation, StoreHistory } from './history.js';
import { type Plan, StoreKeeper } from './keeper.js';
import { Ledger, locationsOf } from './ledger.js';
import { ownFolder } from './lmdb.js';
import { adoptSettings } from './settings.js';
import { type Retention, Store } from './store.js';

export interface StateOptions {
  /** A folder that remembers the authenticated messages of earlier audits, and the offences told. Needs `lmdb`. */
  state?: string;
  /** How long a message is remembered after the audit that first saw it. For ever unless given. */
  retainMs?: number;
}

export class State {
  #history: StoreHistory | undefined;

  private constructor(
    readonly store: Store,
    readonly retention: Retention,
  ) {}

  /** Without a folder, at most `memoryBytes` of messages are kept. The job is changed to suit. */
  static async open(job: Job, options: StateOptions & AuditOptions, memoryBytes?: number): Promise<State> {
    const { state: folder, retainMs } = options;
    if (retainMs !== undefined && !(retainMs > 0)) {
      throw new InputError(`expected a positive number for retainMs, got ${retainMs}`);
    }
    if (options.each || job.layout.needsEvent) {
      throw new InputError('--state and --follow join all that they read, so they take no --each or --replay');
    }
    const database = folder === undefined ? memoryDatabase() : await ownFolder(folder);
    try {
      const name = folder ?? 'the memory';
      const store = new Store(database, name);
      adoptSettings(store, name, job, options);
      store.commit();
      job.state = folder;
      // Only what is authentic may be remembered.
      if (job.roster) job.signaturesChecked = 'all';
      return new State(store, { ms: retainMs, bytes: folder === undefined ? memoryBytes : undefined });
    } catch (error) {
      await database.close();
      throw error;
    }
  }

  /** Lets an audit use the state, after forgetting what has expired. If the audit fails, only `close` may follow. */
  attach(session: Session, continuations?: Continuation[]): void {
    const { store } = this;
    const needed = new Ledger(store)
      .untold()
      .flatMap(locationsOf)
      .reduce((first, { position }) => Math.min(first, position), store.log.end);
    // Threads see only what is committed.
    if (store.forget(this.retention, needed)) store.commit();
    this.#history = new StoreHistory(store, session, continuations);
    session.history = this.#history;
    session.archive = archiveIn(store);
    session.keeperFor = (context, plan) => new StoreKeeper(store, context, plan as Plan);
  }

  /** To be called once these entries of the latest report are out. */
  markTold(entries: (Equivocation | ForgingRelay)[]): void {
    this.#history?.markTold(entries);
  }

  close(): Promise<void> {
    return this.store.draft.database.close();
  }
}

function archiveIn(store: Store): Archive {
  const labelOf = (group: string): string => `archive ${JSON.stringify(group)}`;
  return {
    groups: () => store.members('group'),
    read: (group) => Buffer.concat(store.read(labelOf(group))),
    append(group, bytes) {
      store.append(labelOf(group), bytes);
      store.add('group', group);
    },
    isChecked: (digest) => store.has('checked', digest),
    markChecked: (digest) => store.add('checked', digest),
  };
}
