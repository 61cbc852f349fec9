// One audit's dealings with a state: it saves what the reduce tasks kept, has it judged, and rewrites the findings.

import { SignatureChecker } from '../../audit/checker.js';
import type { Location } from '../../audit/chunk.js';
import type { Examination } from '../../audit/conclude.js';
import {
  addConflict,
  addForging,
  emptyFindings,
  type Findings,
  type FoundForging,
  identityOf,
} from '../../audit/findings.js';
import type { History } from '../../audit/history.js';
import { uniqueBy } from '../../audit/listing.js';
import { scanTrace } from '../../audit/map.js';
import { INCOMPLETE_KEY } from '../../audit/notes.js';
import { senderText } from '../../audit/own-rules.js';
import type { Equivocation, ForgingRelay, Note, Place, Withdrawal } from '../../audit/report.js';
import type { Steps } from '../../audit/steps.js';
import type { Extent } from '../../audit/storage.js';
import type { ScannedChunk, Session } from '../../audit/trace.js';
import { findSenders } from '../../audit/whole-traces.js';
import { keyOf, keyText, type Message } from '../../protocols/message.js';
import { equivocation } from '../../protocols/rules.js';
import { addToGroup } from '../../system/groups.js';
import { sum } from '../../system/sum.js';
import { Judge, originOf, storedLocation } from './judge.js';
import { type Kept, type Plan, StateKeeper } from './keeper.js';
import { Ledger, type LedgerEntry, locationsOf, type Provisional } from './ledger.js';
import { isFinalPartial, isWholeTrace, type Messages, Origins, type StoredMessage } from './messages.js';
import type { StateStore } from './store.js';

/** A file of the audit that holds the latest lines of a followed one. */
export interface Continuation {
  origin: number;
  /** The followed file's line for each of its own. */
  lines: number[];
}

export class StateHistory implements History {
  readonly hasMessages: boolean;
  readonly store: StateStore;
  readonly #origins: Origins;
  readonly #ledger: Ledger;
  /** The origin of each of the audit's files. Those that are not followed get one when they first need it. */
  readonly #originIds = new Map<string | number, number>();
  /** The identities of the forged forwardings, by what a report says of them. */
  readonly #forgings = new Map<string, string[]>();
  /** Whether this audit has shown a followed file to be a whole trace. */
  #hasNewWholeTrace = false;

  constructor(
    readonly messages: Messages,
    readonly session: Session,
    readonly continuations: Continuation[] = [],
  ) {
    const { store } = messages;
    this.store = store;
    this.hasMessages = store.log.end > 0;
    this.#origins = new Origins(store);
    this.#ledger = new Ledger(store);
    for (const [file, { origin }] of continuations.entries()) this.#originIds.set(file, origin);
  }

  /** Finds out which files are whole traces, since that cannot be asked once they are gone. */
  *prepare(session: Session, chunks: ScannedChunk[]): Steps<Plan> {
    const ids = session.files.map(({ name }, file) => this.#originFor(file, name));
    const withEvents = new Set(chunks.filter(({ counts }) => counts.events > 0).map(({ chunk }) => chunk.file));
    const undecided = session.files.filter(
      (_, file) => withEvents.has(file) && !isWholeTrace(this.#origins.get(ids[file])),
    );
    const plan: Plan = { files: [], checked: new Map() };
    if (undecided.length > 0) {
      const keeper = new StateKeeper(this.store, session, plan);
      const checker = new SignatureChecker(session.job.roster, session.protocol);
      const isAuthentic = (message: Message): boolean => keeper.checkAhead(message, checker);
      for (const [file, senders] of findSenders(session, yield* scanTrace(session, undecided, true), isAuthentic)) {
        const origin = this.#origins.get(ids[file]);
        origin.senders = [...new Set([...origin.senders, ...senders])].slice(0, 2);
        this.#origins.set(ids[file], origin);
        this.#hasNewWholeTrace ||= origin.isOpen && isWholeTrace(origin);
      }
    }
    plan.files = ids.map((id, file) => {
      const origin = this.#origins.get(id);
      const { lines } = this.continuations[file] ?? {};
      return { origin: id, isOpen: origin.isOpen, isFinalPartial: isFinalPartial(origin), lines };
    });
    return plan;
  }

  settle(session: Session, examination: Examination): Examination {
    const own = examination.findings;
    const kept = own.kept as Kept[];
    const judged = session.protocol.index ? own : this.#saveAndJudge(kept);
    const result: Examination = {
      ...examination,
      badSignatures: examination.badSignatures.map((bad) => this.#inFollowedFile(bad)),
      rejected: { ...examination.rejected, items: examination.rejected.items.map((at) => this.#inFollowedFile(at)) },
      remarks: examination.remarks?.map((remark) => this.#inFollowedFile(remark)),
      placeOf: (location) => {
        const origin = originOf(location);
        if (origin === undefined) return this.#inFollowedFile(examination.placeOf(location));
        return { file: this.#origins.get(origin).name, line: location.line };
      },
      messageAt: (location) =>
        originOf(location) === undefined ? examination.messageAt(location) : this.#storedAt(location).message,
    };

    const ledger = this.#ledger;
    const conflicts = judged.equivocations.items.map((found): Provisional => ({ identity: identityOf(found), found }));
    const forgings = [...this.#forgingsIn(own, result)];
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
    const checked = own.checked + sum(kept.map(({ recalled }) => recalled));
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
      } else if ('reason' in entry) this.#ledger.dropPending(identityOf({ rule: entry.rule, key: entry }));
      else this.#ledger.markTold(identityOf({ rule: entry.rule, key: entry }));
    }
    if (entries.length > 0) this.store.commit();
  }

  #saveAndJudge(kept: Kept[]): Findings {
    const { store, session } = this;
    const bytesOf = ({ source, start, length }: Extent): Uint8Array => {
      const bytes = new Uint8Array(length);
      if (length > 0) session.storage.read(source, start, bytes);
      return bytes;
    };
    for (const { records, listings } of kept) {
      const first = store.log.appendFramed(bytesOf(records));
      const words = new Uint32Array(bytesOf(listings).buffer);
      for (let at = 0; at < words.length; at += 2) store.index.add(words[at], first + words[at + 1]);
    }
    const union = (name: 'senders' | 'kinds' | 'contested' | 'senderRuns' | 'keys'): Set<string> =>
      new Set(kept.flatMap((each) => [...each[name]]));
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

  /** One for each forwarding, however many files hold it. */
  #forgingsIn({ forgings }: Findings, { messageAt }: Examination): Iterable<LedgerEntry> {
    const identify = (found: FoundForging): [string, LedgerEntry] => {
      const message = messageAt(found.location);
      const identity = `${keyText(keyOf(message))} ${message.digest}`;
      return [identity, { identity, found }];
    };
    return new Map(forgings.items.map(identify)).values();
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
    for (const { identity, found } of fresh) {
      const stored = (location: Location): Location => {
        if (originOf(location) !== undefined) return location;
        const text = JSON.stringify(location);
        const copy = copies.get(text) ?? this.#copyToStore(location, examination);
        copies.set(text, copy);
        return copy;
      };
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
    return storedLocation(this.#originFor(file, file), line, address);
  }

  #storedAt({ position }: Location): StoredMessage {
    return this.messages.at(position) as StoredMessage;
  }

  #originFor(file: number | string, name: string): number {
    const id = this.#originIds.get(file) ?? this.#origins.add(name, false);
    this.#originIds.set(file, id);
    return id;
  }

  #inFollowedFile<T extends Place>(place: T): T {
    if (this.continuations.length === 0) return place;
    const { lines } = this.continuations[this.session.files.findIndex(({ name }) => name === place.file)] ?? {};
    return { ...place, line: lines?.[place.line - 1] ?? place.line };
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
