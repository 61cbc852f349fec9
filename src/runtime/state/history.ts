// One audit's dealings with a state: it saves the reduce tasks' additions, has them judged, and rewrites the findings.

import { SignatureChecker } from '../../audit/checker.js';
import type { Location } from '../../audit/chunk.js';
import type { Examination } from '../../audit/conclude.js';
import { findSenders } from '../../audit/executions.js';
import {
  addConflict,
  addForging,
  byLocation,
  emptyFindings,
  type Findings,
  identityOf,
  identityOfEntry,
} from '../../audit/findings.js';
import type { History } from '../../audit/history.js';
import { scanTrace } from '../../audit/map.js';
import { INCOMPLETE_KEY } from '../../audit/notes.js';
import { senderText } from '../../audit/own-rules.js';
import type { Equivocation, ForgingRelay, Note, Withdrawal } from '../../audit/report.js';
import type { Steps } from '../../audit/steps.js';
import { bytesOf } from '../../audit/storage.js';
import type { ScannedChunk, Session } from '../../audit/trace.js';
import { keyOf, keyText, type Message } from '../../protocols/message.js';
import { equivocation } from '../../protocols/rules.js';
import { addToGroup, uniqueBy } from '../../system/groups.js';
import { sumOf } from '../../system/sum.js';
import { Judge, originOf, storedLocation } from './judge.js';
import { Ledger, type LedgerEntry, locationsOf, type Provisional } from './ledger.js';
import { isNeverWhole, isWholeTrace, type Messages, Origins, type StoredMessage } from './messages.js';
import type { StateStore } from './store.js';
import { type Additions, type Plan, StateUpdate } from './update.js';

export class StateHistory implements History {
  readonly hasMessages: boolean;
  readonly store: StateStore;
  readonly #origins: Origins;
  readonly #ledger: Ledger;
  /** By file name, the origins of the messages that are stored only to be told. */
  readonly #originsOfCopies = new Map<string, number>();
  /** The identities of the forged forwardings, by what a report says of them. */
  readonly #forgings = new Map<string, string[]>();
  /** Whether this audit has shown a followed file to be a whole trace. */
  #hasNewWholeTrace = false;

  constructor(
    readonly messages: Messages,
    readonly session: Session,
  ) {
    const { store } = messages;
    this.store = store;
    this.hasMessages = store.log.end > 0;
    this.#origins = new Origins(store);
    this.#ledger = new Ledger(store);
  }

  /** Finds out which files are whole traces, since that cannot be asked once they are gone. */
  *prepare(chunks: ScannedChunk[]): Steps<Plan> {
    const { session } = this;
    const ids = session.files.map(({ name, followed }) => followed?.origin ?? this.#origins.add(name, false));
    const withEvents = new Set(chunks.filter(({ counts }) => counts.events > 0).map(({ chunk }) => chunk.file));
    const undecided = session.files.filter(
      (_, file) => withEvents.has(file) && !isWholeTrace(this.#origins.get(ids[file])),
    );
    const plan: Plan = { files: [], checked: new Map() };
    if (undecided.length > 0) {
      const update = new StateUpdate(this.store, session, plan);
      const checker = new SignatureChecker(session.job.roster, session.protocol);
      const isAuthentic = (message: Message): boolean => update.checkAhead(message, checker);
      for (const [file, senders] of findSenders(session, yield* scanTrace(session, undecided, true), isAuthentic)) {
        const origin = this.#origins.get(ids[file]);
        origin.senders = [...new Set([...origin.senders, ...senders])].slice(0, 2);
        this.#origins.set(ids[file], origin);
        this.#hasNewWholeTrace ||= origin.isOpen && isWholeTrace(origin);
      }
    }
    plan.files = ids.map((id, file) => {
      const origin = this.#origins.get(id);
      const lines = session.files[file].followed?.lines;
      return { origin: id, isOpen: origin.isOpen, isNeverWhole: isNeverWhole(origin), lines };
    });
    return plan;
  }

  settle(examination: Examination): Examination {
    const own = examination.findings;
    const additions = own.additions as Additions[];
    const judged = this.session.protocol.index ? own : this.#saveAndJudge(additions);
    const result: Examination = {
      ...examination,
      placeOf: (location) => {
        const origin = originOf(location);
        if (origin === undefined) return examination.placeOf(location);
        return { file: this.#origins.get(origin).name, line: location.line };
      },
      messageAt: (location) =>
        originOf(location) === undefined ? examination.messageAt(location) : this.#storedAt(location).message,
    };

    // Each offence is known already, withheld, or untold until the report is out.
    const ledger = this.#ledger;
    const conflicts = judged.equivocations.items.map((found): Provisional => ({ identity: identityOf(found), found }));
    const forgings = this.#forgingsIn(own, result);
    const { standing, withheld, senders = own.senders } = this.#weigh(conflicts.filter((each) => !ledger.isTold(each)));
    const known = [...conflicts, ...forgings].filter((each) => ledger.isTold(each));
    // Meeting an offence again keeps it from being forgotten.
    for (const { identity } of known) ledger.markTold(identity);
    const untold = this.#addUntold([...standing, ...forgings.filter((each) => !ledger.isTold(each))], result);
    this.store.commit();

    const findings = findingsOf(untold);
    for (const { found } of withheld) {
      const { rule, key, locations } = found;
      addConflict(findings, { rule, key, locations, reason: 'incomplete-key' });
    }
    const listed = new Set([...known, ...untold, ...withheld].map(({ identity }) => identity));
    // Only this audit saw its unauthenticated lines. The judge's word on all other conflicts is the better one.
    const unauthenticated = own.unverified.items.filter(({ reason }) => reason === 'unauthenticated');
    for (const found of uniqueBy([...judged.unverified.items, ...unauthenticated], identityOf)) {
      if (!listed.has(identityOf(found))) addConflict(findings, found);
    }
    const checked = own.checked + sumOf(additions, ({ recalled }) => recalled);
    return {
      ...result,
      findings: { ...findings, senders, checked, failed: own.failed, badSignatures: own.badSignatures },
      known: findingsOf(known),
      withdrawn: ledger.withdrawals(),
      notes: [...examination.notes, ...(withheld.length > 0 ? [INCOMPLETE_KEY] : []), ...this.#notes(untold.length)],
    };
  }

  /** To be called once these entries of the report are out. */
  markTold(entries: (Equivocation | ForgingRelay | Withdrawal)[]): void {
    for (const entry of entries) {
      if ('relay' in entry) {
        for (const identity of this.#forgings.get(forgingText(entry)) ?? []) this.#ledger.markTold(identity);
      } else if ('reason' in entry) this.#ledger.dropPending(identityOfEntry(entry));
      else this.#ledger.markTold(identityOfEntry(entry));
    }
    if (entries.length > 0) this.store.commit();
  }

  #saveAndJudge(additions: Additions[]): Findings {
    const { store, session } = this;
    for (const { records, listings } of additions) {
      const first = store.log.appendFramed(bytesOf(session.storage, records));
      const words = new Uint32Array(bytesOf(session.storage, listings).buffer);
      for (let at = 0; at < words.length; at += 2) store.index.add(words[at], first + words[at + 1]);
    }
    const union = (name: 'senders' | 'kinds' | 'contested' | 'senderRuns' | 'keys'): Set<string> =>
      new Set(additions.flatMap((each) => [...each[name]]));
    for (const sender of union('senders')) store.add('sender', sender);
    for (const kind of union('kinds')) store.add('kind', kind);
    store.flush();

    const [contested, senderRuns, keys] = [union('contested'), union('senderRuns'), union('keys')];
    // These are judged again, since some other file may hold their messages too.
    const inDoubt = this.#hasNewWholeTrace ? this.#ledger.provisional().filter(this.#liesInWholeTraces) : [];
    for (const { found } of inDoubt) {
      const { key, message } = this.#storedAt(found.locations[0]);
      if (found.rule === equivocation.name) contested.add(key);
      else senderRuns.add(senderText(message));
      keys.add(key);
    }
    const judge = new Judge(session, this.messages, this.#origins);
    for (const key of contested) judge.judgeKey(key);
    for (const text of senderRuns) judge.judgeSender(text, keys);

    const apart = judge.findings.unverified.items.filter(({ reason }) => reason === 'separate-executions');
    const doubted = new Set(inDoubt.map(({ identity }) => identity));
    const dismissed = new Set(apart.map(identityOf).filter((identity) => doubted.has(identity)));
    if (dismissed.size > 0) this.#ledger.dismiss(dismissed);
    return judge.findings;
  }

  readonly #liesInWholeTraces = (offence: Provisional): boolean =>
    this.#ledger.isKept(offence) &&
    offence.found.locations.every((location) => isWholeTrace(this.#origins.get(originOf(location) as number)));

  /** Sorts new offences into those that stand and those that the rule on an incomplete key withholds. */
  #weigh(fresh: Provisional[]): { standing: Provisional[]; withheld: Provisional[]; senders?: number } {
    const { job, protocol } = this.session;
    for (const offence of protocol.index ? [] : fresh) {
      const [first, second] = offence.found.locations;
      if (!job.roster || first.file !== second.file) this.#ledger.addProvisional(offence);
    }
    if (job.roster || protocol.index) return { standing: fresh, withheld: [] };
    const { senders, isIncomplete, affected } = this.#ledger.weighMarks(fresh);
    return { standing: isIncomplete ? [] : affected, withheld: isIncomplete ? affected : [], senders };
  }

  /** One for each forwarding, however many files hold it. They are sorted, since a report lists them as they are stored. */
  #forgingsIn({ forgings }: Findings, { messageAt }: Examination): LedgerEntry[] {
    const entries = forgings.items.toSorted(byLocation).map((found) => {
      const message = messageAt(found.location);
      return { identity: `${keyText(keyOf(message))} ${message.digest}`, found };
    });
    return uniqueBy(entries, ({ identity }) => identity);
  }

  /** Returns all that are untold: these, and what earlier audits left. */
  #addUntold(fresh: LedgerEntry[], examination: Examination): LedgerEntry[] {
    const untold = new Map<string, LedgerEntry>();
    for (const offence of this.#ledger.untold()) {
      // The roster may have changed since.
      const evidence = 'relay' in offence.found ? 'proven' : offence.found.evidence;
      const stands = locationsOf(offence).every((at) =>
        ['proven', evidence].includes(this.#storedAt(at).evidence ?? ''),
      );
      if (stands) untold.set(offence.identity, offence);
      else this.#ledger.dropPending(offence.identity);
    }
    // One pair of aggregates convicts many, and is stored once.
    const copies = new Map<string, Location>();
    const stored = (location: Location): Location => {
      if (originOf(location) !== undefined) return location;
      const text = JSON.stringify(location);
      const copy = copies.get(text) ?? this.#copyToStore(location, examination);
      copies.set(text, copy);
      return copy;
    };
    for (const { identity, found } of fresh) {
      const offence: LedgerEntry = {
        identity,
        found:
          'relay' in found
            ? { ...found, location: stored(found.location) }
            : { ...found, locations: [stored(found.locations[0]), stored(found.locations[1])] },
      };
      this.#ledger.addUntold(offence);
      untold.set(identity, offence);
    }
    for (const { identity, found } of untold.values()) {
      if (!('relay' in found)) continue;
      addToGroup(this.#forgings, forgingText({ ...found, ...examination.placeOf(found.location) }), identity);
    }
    return [...untold.values()];
  }

  #copyToStore(location: Location, { placeOf, messageAt }: Examination): Location {
    const { file, line } = placeOf(location);
    const address = this.messages.append(messageAt(location), this.session.job.roster ? 'proven' : 'attested');
    const origin = this.#originsOfCopies.get(file) ?? this.#origins.add(file, false);
    this.#originsOfCopies.set(file, origin);
    return storedLocation(origin, line, address);
  }

  #storedAt({ position }: Location): StoredMessage {
    return this.messages.at(position) as StoredMessage;
  }

  #notes(untold: number): Note[] {
    const { forgottenMs } = this.store;
    const notes: Note[] = [];
    if (forgottenMs !== undefined) {
      const time = new Date(forgottenMs).toISOString();
      const text = `Messages first seen up to ${time} have been forgotten, so a conflict with one of them is not found.`;
      notes.push({ code: 'forgotten', text });
    }
    if (untold > this.session.job.maxListed) {
      notes.push({ code: 'untold', text: 'The next audit with this state tells the offences that are not listed.' });
    }
    return notes;
  }
}

function findingsOf(offences: LedgerEntry[]): Findings {
  const findings = emptyFindings();
  for (const { found } of offences) {
    if ('relay' in found) addForging(findings, found);
    else addConflict(findings, found);
  }
  return findings;
}

function forgingText({ relay, claimedSender, file, line }: ForgingRelay): string {
  return JSON.stringify([relay, claimedSender, file, line]);
}
