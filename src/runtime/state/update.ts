// A reduce task's share of the work, on any thread: it looks each message up, and writes the records of what is new.

import type { SignatureChecker } from '../../audit/checker.js';
import type { Location } from '../../audit/chunk.js';
import type { HistoryUpdate } from '../../audit/history.js';
import type { Context } from '../../audit/job.js';
import { senderText } from '../../audit/own-rules.js';
import type { Extent } from '../../audit/storage.js';
import type { Pick } from '../../kernels/grouping.js';
import type { Checked, Evidence } from '../../protocols/authenticate.js';
import { secondReading } from '../../protocols/cell-readings.js';
import { keyOf, keyText, type Message } from '../../protocols/message.js';
import { sumOf } from '../../system/sum.js';
import { readFolder } from './database.js';
import { LENGTH_BYTES } from './log.js';
import { type Head, isNeverWhole, Messages, Origins } from './messages.js';
import { StateStore } from './store.js';

/** Past this many messages under one key, a message is looked up by its identity instead. */
const MAX_COMPARED = 8;

interface PlannedFile {
  origin: number;
  isOpen: boolean;
  isNeverWhole: boolean;
  /** For a batch of a followed file: the file's line for each of the batch's. */
  lines?: number[];
}

export interface Plan {
  files: PlannedFile[];
  /** By identity, the few messages that were checked to tell whole traces. */
  checked: Map<string, Evidence>;
}

export interface Additions {
  records: Extent;
  /** Pairs of 32-bit words: a hash, and the offset of a record to list under it. */
  listings: Extent;
  /** The keys that may have two payloads. */
  contested: Set<string>;
  /** With a protocol's own rules: the `senderText` and the `keyText` of each message. */
  senderRuns: Set<string>;
  keys: Set<string>;
  /** Without a roster: the senders whom the logger attests. */
  senders: Set<string>;
  kinds: Set<string>;
  /** How many signatures needed no check. */
  recalled: number;
}

interface Entry {
  head: Head;
  /** Empty for a message that the state has. */
  body: string;
  hashes: number[];
  /** The pick's, by which its copies are known. */
  credential: number;
  hasRun: boolean;
  /** It is judged in this audit, so every file that holds it may matter. */
  isJudged: boolean;
  /** No further file can change what it proves. */
  isSettled: boolean;
}

export class StateUpdate implements HistoryUpdate {
  readonly #messages: Messages;
  readonly #origins: Origins;
  readonly #hasOwnRules: boolean;
  readonly #byIdentity = new Map<string, Entry>();
  readonly #byContent = new Map<number, Entry>();
  readonly #additions = {
    contested: new Set<string>(),
    senderRuns: new Set<string>(),
    keys: new Set<string>(),
    senders: new Set<string>(),
    kinds: new Set<string>(),
    recalled: 0,
  };

  constructor(
    readonly store: StateStore,
    readonly context: Context,
    readonly plan: Plan,
  ) {
    this.#messages = new Messages(store, context);
    this.#origins = new Origins(store);
    this.#hasOwnRules = Boolean(context.protocol.rules?.length);
  }

  addCopy(pick: Pick, location: Location): boolean {
    const entry = pick.inConflict ? undefined : this.#byContent.get(pick.content);
    if (entry?.credential !== pick.credential) return false;
    this.#addPlace(entry, location);
    return true;
  }

  add(read: Message, pick: Pick, location: Location, checker: SignatureChecker): Checked {
    const { roster } = this.context.job;
    const key = keyText(keyOf(read));
    const hash = this.store.hash(key);
    const earlier = this.store.index.find(hash, MAX_COMPARED + 1);
    const { checked, identity, stored } = this.#authenticate(read, key, earlier, checker);
    const { message, evidence } = checked;
    // Without a roster, unmarked messages are kept too, so that their conflicts are never called clean.
    if (roster ? !evidence : message.attested === false) return checked;

    const isContested = pick.inConflict || earlier.length > (stored ? 1 : 0);
    let entry = this.#byIdentity.get(identity);
    if (!entry) {
      const hasRun = message.run !== '';
      entry = {
        head: [identity, evidence ?? null],
        body: stored ? '' : this.#messages.bodyOf(message),
        hashes: stored ? [] : [hash],
        credential: pick.credential,
        hasRun,
        isJudged: isContested || this.#hasOwnRules,
        isSettled: hasRun && stored !== undefined && this.#wasInPartialTrace(stored),
      };
      if (stored || isContested) entry.hashes.push(this.store.hash(identity));
      if (!stored && this.#hasOwnRules) entry.hashes.push(this.store.hash(senderText(message)));
      this.#byIdentity.set(identity, entry);
      if (stored) this.#additions.recalled++;
    }
    this.#byContent.set(pick.content, entry);
    this.#addPlace(entry, location);
    if (isContested) this.#additions.contested.add(key);
    if (this.#hasOwnRules) {
      this.#additions.senderRuns.add(senderText(message));
      this.#additions.keys.add(key);
    }
    if (!roster && evidence) this.#additions.senders.add(message.sender);
    this.#additions.kinds.add(message.kind);
    return checked;
  }

  /** Whether a message is authentic. The plan tells the reduce tasks, which then need not check it again. */
  checkAhead(message: Message, checker: SignatureChecker): boolean {
    const key = keyText(keyOf(message));
    const earlier = this.store.index.find(this.store.hash(key), MAX_COMPARED + 1);
    const { checked, identity } = this.#authenticate(message, key, earlier, checker);
    if (checked.evidence) this.plan.checked.set(identity, checked.evidence);
    return checked.evidence !== undefined;
  }

  finish(): Additions {
    const entries = [...this.#byIdentity.values()].filter(({ head }) => head.length > 2);
    const texts = entries.map(({ head, body }) => `${JSON.stringify(head)}\n${body}`);
    const bytes = Buffer.allocUnsafe(sumOf(texts, (text) => LENGTH_BYTES + Buffer.byteLength(text)));
    const listings: number[] = [];
    for (let index = 0, offset = 0; index < entries.length; index++) {
      for (const hash of entries[index].hashes) listings.push(hash, offset);
      const length = bytes.write(texts[index], offset + LENGTH_BYTES);
      offset = bytes.writeUInt32LE(length, offset) + length;
    }
    const { storage } = this.context;
    return {
      ...this.#additions,
      records: storage.keep(bytes),
      listings: storage.keep(new Uint8Array(Uint32Array.from(listings).buffer)),
    };
  }

  /** `stored` is the head of the state's own record of the message. */
  #authenticate(
    read: Message,
    key: string,
    earlier: number[],
    checker: SignatureChecker,
  ): { checked: Checked; identity: string; stored?: Head } {
    const second = this.context.job.roster && secondReading(read);
    const readings = second ? [read, second] : [read];
    const identities = readings.map((message) => this.#messages.identityOf(message, key));
    for (const [at, identity] of identities.entries()) {
      const stored = earlier.length > 0 ? this.#find(identity, earlier) : undefined;
      const evidence = stored?.[1] ?? this.plan.checked.get(identity);
      if (stored || evidence) return { checked: { message: readings[at], evidence }, identity, stored };
    }
    const checked = checker.check(read);
    return { checked, identity: identities[checked.message === read ? 0 : 1] };
  }

  #find(identity: string, earlier: number[]): Head | undefined {
    const { store } = this;
    const others = earlier.length > MAX_COMPARED ? store.index.find(store.hash(identity), MAX_COMPARED) : [];
    return this.#messages.headAmong([...others, ...earlier], identity);
  }

  #wasInPartialTrace([, , ...places]: Head): boolean {
    return places.some((origin, at) => at % 2 === 0 && isNeverWhole(this.#origins.get(origin)));
  }

  /** Notes a file that holds the message, if that can bear on a verdict now or later. */
  #addPlace(entry: Entry, { file, line }: Location): void {
    const { origin, isOpen, isNeverWhole, lines } = this.plan.files[file];
    const settles = isNeverWhole && entry.hasRun;
    const isFirst = entry.head.length === 2 && entry.body !== '';
    if (entry.isSettled || !(isFirst || entry.isJudged || isOpen || settles)) return;
    if (entry.head.at(-2) !== origin) entry.head.push(origin, lines?.[line - 1] ?? line);
    entry.isSettled = settles;
  }
}

/** `Context.startUpdate` for a thread, which opens the folder when it first needs it. */
export function updatesOf(folder: string): NonNullable<Context['startUpdate']> {
  let store: StateStore | undefined;
  return (context, plan) => {
    store ??= new StateStore(readFolder(folder), folder);
    return new StateUpdate(store, context, plan as Plan);
  };
}
