// Tells each offence once. An offence is committed as untold together with its messages, and counts as told only after
// its report is out. A crash between the two repeats the alert, and none can lose it.
//
// Later input can overturn an offence in two ways: the logger's marks come to convict most senders, or the two files
// that hold its messages turn out to be whole traces. Such an offence is provisional, and its withdrawal is told as it
// was itself.
import type { Location } from '../../audit/chunk.js';
import { byKey, type FoundEquivocation, type FoundForging, keySeemsIncomplete } from '../../audit/findings.js';
import type { Withdrawal } from '../../audit/report.js';
import type { StateStore } from './store.js';

const [UNTOLD, WITHDRAWN] = ['untold/', 'withdrawn/'];
/** The set is named after the first sort of offence that it held. */
const PROVISIONAL = 'withheld';
/** Whether the key seemed incomplete to the latest audit. */
const IS_INCOMPLETE = 'incomplete';

/** It is plain JSON, and its locations are in the store. */
export interface LedgerEntry<Found = FoundEquivocation | FoundForging> {
  identity: string;
  found: Found;
}

export type Provisional = LedgerEntry<FoundEquivocation>;

export function locationsOf({ found }: LedgerEntry): Location[] {
  return 'locations' in found ? found.locations : [found.location];
}

export class Ledger {
  constructor(readonly store: StateStore) {}

  isTold({ identity }: LedgerEntry): boolean {
    return this.store.has('told', identity);
  }

  /** Whether its messages are still remembered. */
  isKept(offence: LedgerEntry): boolean {
    return locationsOf(offence).every(({ position }) => position >= this.store.log.start);
  }

  untold(): LedgerEntry[] {
    return this.#pending(UNTOLD);
  }

  /** Those that are yet to be told. */
  withdrawals(): Withdrawal[] {
    return this.#pending<Withdrawal>(WITHDRAWN).sort((a, b) =>
      byKey({ rule: a.rule, key: a }, { rule: b.rule, key: b }),
    );
  }

  addUntold(offence: LedgerEntry): void {
    this.dropPending(offence.identity);
    this.store.draft.setJson(UNTOLD + this.store.digest(offence.identity), offence);
  }

  /** Drops an offence, or its withdrawal, from what is yet to be told. */
  dropPending(identity: string): void {
    const digest = this.store.digest(identity);
    for (const prefix of [UNTOLD, WITHDRAWN]) this.store.draft.set(prefix + digest, undefined);
  }

  markTold(identity: string): void {
    this.dropPending(identity);
    this.store.add('told', identity);
  }

  provisional(): Provisional[] {
    return Array.from(this.store.members(PROVISIONAL), (text) => JSON.parse(text));
  }

  addProvisional(offence: Provisional): void {
    this.store.add(PROVISIONAL, JSON.stringify(offence));
  }

  /** Withdraws the provisional offences whose messages may come from separate executions after all. */
  dismiss(identities: Set<string>): void {
    const all = this.provisional();
    const others = all.filter(({ identity }) => !identities.has(identity));
    const stillAccused = new Set(others.map(({ found }) => found.key.sender));
    for (const offence of all.filter(({ identity }) => identities.has(identity))) {
      const { sender } = offence.found.key;
      this.#withdraw(offence, 'separate-executions');
      this.store.remove(PROVISIONAL, JSON.stringify(offence));
      if (!stillAccused.has(sender)) this.store.remove('accused', sender);
    }
  }

  /**
   * The rule on an incomplete key, over all audits so far. `affected` are the new offences or, if the rule's answer has
   * just changed, all that are provisional and not told.
   */
  weighMarks(fresh: Provisional[]): { senders: number; isIncomplete: boolean; affected: Provisional[] } {
    const { store } = this;
    for (const { found } of fresh) store.add('accused', found.key.sender);
    const accused = store.members('accused').size;
    const senders = accused === 0 ? 0 : store.members('sender').size;
    const isIncomplete = keySeemsIncomplete(senders, accused);
    if (isIncomplete === store.draft.getJson(IS_INCOMPLETE)) return { senders, isIncomplete, affected: fresh };

    store.draft.setJson(IS_INCOMPLETE, isIncomplete);
    const all = [...new Map([...this.provisional(), ...fresh].map((offence) => [offence.identity, offence])).values()];
    if (isIncomplete) for (const offence of all) this.#withdraw(offence, 'incomplete-key');
    return { senders, isIncomplete, affected: all.filter((offence) => this.isKept(offence) && !this.isTold(offence)) };
  }

  #withdraw(offence: Provisional, reason: Withdrawal['reason']): void {
    const { draft } = this.store;
    const { identity, found } = offence;
    const digest = this.store.digest(identity);
    // An untold offence may have been printed just before a crash.
    if (!this.isTold(offence) && !draft.get(UNTOLD + digest)) return;
    this.dropPending(identity);
    this.store.remove('told', identity);
    draft.setJson(WITHDRAWN + digest, { ...found.key, rule: found.rule, reason } satisfies Withdrawal);
  }

  #pending<T>(prefix: string): T[] {
    const { draft } = this.store;
    return draft.keys(prefix).map((key) => draft.getJson(key) as T);
  }
}
