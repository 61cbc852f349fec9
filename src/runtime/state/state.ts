// What audits remember from one to the next: in a folder with --state, and otherwise in a bounded part of the memory.
import type { Archive } from '../../audit/history.js';
import type { AuditOptions, Job } from '../../audit/job.js';
import type { Session } from '../../audit/trace.js';
import { InputError } from '../../errors.js';
import type { Field } from '../../io/fields.js';
import { nativeProtocol } from '../../protocols/native/protocol.js';
import { memoryDatabase, ownFolder } from './database.js';
import { StateHistory } from './history.js';
import { Ledger, locationsOf } from './ledger.js';
import { Messages } from './messages.js';
import { type Retention, StateStore } from './store.js';
import { type Plan, StateUpdate } from './update.js';

export interface StateOptions {
  /** A folder that remembers the authenticated messages of earlier audits, and the offences told. Needs `lmdb`. */
  state?: string;
  /** How long a message is remembered after the audit that first saw it. For ever unless given. */
  retainMs?: number;
}

export class State {
  /** That of the latest audit. */
  history: StateHistory | undefined;
  #messages: Messages | undefined;

  private constructor(
    readonly store: StateStore,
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
      const store = new StateStore(database, name);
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
  attach(session: Session): void {
    const { store } = this;
    const needed = new Ledger(store)
      .untold()
      .flatMap(locationsOf)
      .reduce((first, { position }) => Math.min(first, position), store.log.end);
    // Threads see only what is committed.
    if (store.forget(this.retention, needed)) store.commit();
    this.#messages ??= new Messages(store, { job: session.job, protocol: session.protocol });
    this.history = new StateHistory(this.#messages, session);
    session.history = this.history;
    session.archive = archiveIn(store);
    session.startUpdate = (context, plan) => new StateUpdate(store, context, plan as Plan);
  }

  close(): Promise<void> {
    return this.store.draft.database.close();
  }
}

function archiveIn(store: StateStore): Archive {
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

const MEANINGFUL_FIELDS: Field[] = ['run', 'kind', 'sender', 'slot', 'recipient', 'payload'];

/** Those under which stored messages mean what they meant. Other changes, of keys for one, need no refusal. */
interface Settings {
  protocol: string;
  hasRoster: boolean;
  directKinds: string[];
  map: string;
}

function settingsOf({ protocol, roster, layout }: Job, { map = {} }: AuditOptions): Settings {
  // Our own statement covers every field, so a message that verifies was read rightly, whatever its log calls them.
  const isCovered = roster && protocol.name === nativeProtocol.name;
  const mapped = MEANINGFUL_FIELDS.filter((field) => !isCovered && map[field] !== undefined);
  return {
    protocol: protocol.name,
    hasRoster: roster !== undefined,
    directKinds: layout.directKinds,
    map: mapped.map((field) => `${field}=${map[field]}`).join(),
  };
}

function differenceOf(store: StateStore, before: Settings, now: Settings): string | undefined {
  if (before.protocol !== now.protocol) return `under the protocol ${before.protocol}, not ${now.protocol}`;
  if (before.hasRoster !== now.hasRoster) return before.hasRoster ? 'with a roster' : 'without a roster';
  if (before.map !== now.map) return before.map ? `with --map ${before.map}` : 'without --map';
  const wasDirect = (kind: string): boolean => before.directKinds.includes(kind);
  const changed = [...before.directKinds, ...now.directKinds].find(
    (kind) => wasDirect(kind) !== now.directKinds.includes(kind) && store.has('kind', kind),
  );
  if (changed === undefined) return undefined;
  return `with ${JSON.stringify(changed)} as a ${wasDirect(changed) ? 'direct' : 'broadcast'} kind`;
}

/** Refuses settings under which the stored messages could not be compared with new ones, and notes any others. */
function adoptSettings(store: StateStore, name: string, job: Job, options: AuditOptions): void {
  const now = settingsOf(job, options);
  const before = store.log.end > store.log.start ? store.draft.getJson<Settings>('settings') : undefined;
  const difference = before && differenceOf(store, before, now);
  if (difference) {
    throw new InputError(`${name} holds messages that were audited ${difference}; do so again, or use another folder`);
  }
  store.draft.setJson('settings', now);
}
