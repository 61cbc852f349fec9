// Tells each offence once. An offence is committed as untold together with its messages, and counts as told only after
// its report is out. A crash between the two repeats the alert, and none can lose it.
import type { Location } from '../../audit/chunk.js';
import { keySeemsIncomplete } from '../../audit/convictions.js';
import {
  addConflict,
  byLocation,
  emptyFindings,
  type Findings,
  type FoundEquivocation,
  type FoundForging,
  keepBest,
} from '../../audit/findings.js';
import { NO_LIMITS } from './judge.js';
import type { Store } from './store.js';

const UNTOLD = 'untold/';

/** It is plain JSON, and its locations are in the store. */
export interface Offence {
  identity: string;
  found: FoundEquivocation | FoundForging;
}

export function locationsOf({ found }: Offence): Location[] {
  return 'locations' in found ? found.locations : [found.location];
}

export function findingsOf(offences: Offence[]): Findings {
  const findings = emptyFindings();
  for (const { found } of offences) {
    if ('relay' in found) {
      findings.forgings.count = findings.forgings.items.push(found);
      keepBest(findings.forgers, found.relay, found, byLocation);
    } else addConflict(findings, found, [], NO_LIMITS);
  }
  return findings;
}

export class Ledger {
  constructor(readonly store: Store) {}

  isTold(identity: string): boolean {
    return this.store.has('told', identity);
  }

  addUntold(offence: Offence): void {
    this.store.draft.setJson(UNTOLD + this.store.digest(offence.identity), offence);
  }

  untold(): Offence[] {
    const { draft } = this.store;
    return draft.keys(UNTOLD).map((key) => draft.getJson<Offence>(key) as Offence);
  }

  dropUntold(identity: string): void {
    this.store.draft.set(UNTOLD + this.store.digest(identity), undefined);
  }

  markTold(identity: string): void {
    this.dropUntold(identity);
    this.store.add('told', identity);
  }

  /**
   * The rule on an incomplete key, over all audits so far. While the logger's marks would convict most senders, new
   * offences are set aside. Otherwise those set aside before are added to `offences`.
   */
  weighMarks(offences: Offence[]): { senders: number; isIncomplete: boolean } {
    const { store } = this;
    for (const { found } of offences) store.add('accused', (found as FoundEquivocation).key.sender);
    const equivocators = store.members('accused');
    if (equivocators.size === 0) return { senders: 0, isIncomplete: false };
    const senders = store.members('sender').size;
    const isIncomplete = keySeemsIncomplete({ senders, equivocators });
    if (isIncomplete) {
      for (const offence of offences) store.add('withheld', JSON.stringify(offence));
      return { senders, isIncomplete };
    }
    const identities = new Set(offences.map(({ identity }) => identity));
    for (const text of store.members('withheld')) {
      const offence: Offence = JSON.parse(text);
      const isWhole = locationsOf(offence).every(({ position }) => position >= store.log.start);
      const isNew = !identities.has(offence.identity) && !this.isTold(offence.identity);
      if (isWhole && isNew) offences.push(offence);
    }
    return { senders, isIncomplete };
  }
}
