// A state's contents: a log of records, an index into it, and the times by which retention cuts it.
import { hash, randomBytes } from 'node:crypto';
import { InputError } from '../../errors.js';
import { type Database, Draft } from './database.js';
import { HashIndex } from './hash-index.js';
import { Log } from './log.js';

const FORMAT = 'byzaudit/state';
const VERSION = 1;
/** Commits within this time share a mark. */
const MARK_MS = 1000;
/** 96 bits, in base64. */
const DIGEST_CHARACTERS = 16;

interface Header {
  format: string;
  version: number;
  /** Keys every hash, so that no log can be written to collide under one. */
  salt: string;
}

/** The log ended here at this time. */
type TimeMark = [end: number, timeMs: number];

interface TimeMarks {
  first: number;
  next: number;
  /** Where the log started when the index was last swept. */
  sweptAt: number;
  /** When the newest of the forgotten records was added. */
  forgottenMs?: number;
}

/** The sets of names that a state holds. They are forgotten with the log. */
type SetName = 'told' | 'withheld' | 'alerted' | 'doubted' | 'sender' | 'accused' | 'kind' | 'group' | 'checked';

/** The sets whose members can be listed. */
const LISTED: SetName[] = ['withheld', 'sender', 'accused', 'group'];
/** Begins the record of a member's removal. No UTF-8 has this byte. */
const REMOVED = 0xff;

export interface Retention {
  ms?: number;
  bytes?: number;
}

export class StateStore {
  readonly draft: Draft;
  readonly log: Log;
  readonly index: HashIndex;
  readonly #salt: string;
  readonly #marks: TimeMarks;
  /** By label, whether a name is a member, where the index has yet to show that. */
  readonly #unflushed = new Map<string, boolean>();

  constructor(database: Database, name: string) {
    this.draft = new Draft(database);
    const header = this.draft.getJson<Header>('header') ?? this.#begin(name);
    if (header.format !== FORMAT || header.version !== VERSION) {
      throw new InputError(`${name}: this byzaudit reads states of version ${VERSION}, got ${header.version}`);
    }
    this.#salt = header.salt;
    this.#marks = this.draft.getJson<TimeMarks>('marks') ?? { first: 0, next: 0, sweptAt: 0 };
    this.log = new Log(this.draft);
    this.index = new HashIndex(this.draft, this.log);
  }

  get forgottenMs(): number | undefined {
    return this.#marks.forgottenMs;
  }

  digest(text: string): string {
    return hash('sha256', this.#salt + text, 'base64').slice(0, DIGEST_CHARACTERS);
  }

  /** What the index lists a text under. */
  hash(text: string): number {
    return Number.parseInt(hash('sha256', this.#salt + text, 'hex').slice(0, 8), 16);
  }

  /** Appends bytes under a label, which has no newline. */
  append(label: string, bytes: Uint8Array): void {
    const address = this.log.append(Buffer.concat([Buffer.from(`${label}\n`), bytes]));
    this.index.add(this.hash(label), address);
  }

  /** What was appended under a label, oldest first. */
  read(label: string): Buffer[] {
    this.flush();
    const start = Buffer.from(`${label}\n`);
    const records = this.index.find(this.hash(label)).map((address) => this.log.read(address));
    return records
      .filter((record) => start.equals(record.subarray(0, start.length)))
      .map((record) => record.subarray(start.length));
  }

  has(set: SetName, name: string): boolean {
    const label = `${set} ${this.digest(name)}`;
    return this.#unflushed.get(label) ?? this.#addedAt(label) >= 0;
  }

  /** A member in the older half of the log is added again, so that one which is still met is not forgotten. */
  add(set: SetName, name: string): void {
    const label = `${set} ${this.digest(name)}`;
    const isRecent = this.#unflushed.get(label) ?? this.#addedAt(label) >= (this.log.start + this.log.end) / 2;
    if (!isRecent) this.#change(set, name, label, true);
  }

  remove(set: SetName, name: string): void {
    if (this.has(set, name)) this.#change(set, name, `${set} ${this.digest(name)}`, false);
  }

  members(set: SetName): Set<string> {
    const members = new Set<string>();
    for (const record of this.read(set)) {
      if (record[0] === REMOVED) members.delete(record.toString('utf8', 1));
      else members.add(record.toString());
    }
    return members;
  }

  /** Lets the index show all that was added. */
  flush(): void {
    this.index.flush();
    this.#unflushed.clear();
  }

  /** Forgets what is too old or too much, but nothing from the address `needed` on. Says whether it did. */
  forget({ ms = Infinity, bytes = Infinity }: Retention, needed: number): boolean {
    const [{ log, draft }, marks] = [this, this.#marks];
    let start = Math.max(log.start, Math.min(needed, log.end - bytes));
    for (let from = log.start; marks.first < marks.next; marks.first++) {
      const [end, timeMs] = draft.getJson<TimeMark>(`mark/${marks.first}`) as TimeMark;
      if (timeMs < Date.now() - ms && end <= needed) start = Math.max(start, end);
      if (start > from) marks.forgottenMs = timeMs;
      if (end > start) break;
      draft.set(`mark/${marks.first}`, undefined);
      from = end;
    }
    if (start === log.start) return false;
    log.forget(start);
    if (start - marks.sweptAt > (log.end - start) / 2) {
      this.index.sweep();
      marks.sweptAt = start;
    }
    return true;
  }

  commit(): void {
    const [{ log, draft }, marks, now] = [this, this.#marks, Date.now()];
    this.flush();
    const [end, timeMs] = draft.getJson<TimeMark>(`mark/${marks.next - 1}`) ?? [log.start, -Infinity];
    if (log.end > end) {
      if (Math.floor(timeMs / MARK_MS) !== Math.floor(now / MARK_MS)) marks.next++;
      draft.setJson(`mark/${marks.next - 1}`, [log.end, now]);
    }
    draft.setJson('marks', marks);
    log.save();
    draft.commit();
  }

  #change(set: SetName, name: string, label: string, isMember: boolean): void {
    const sign = isMember ? Buffer.of() : Buffer.of(REMOVED);
    this.#unflushed.set(label, isMember);
    this.append(label, sign);
    if (LISTED.includes(set)) this.append(set, Buffer.concat([sign, Buffer.from(name)]));
  }

  /** The address at which a member was last added, or -1 if it is none. */
  #addedAt(label: string): number {
    for (const address of this.index.find(this.hash(label)).reverse()) {
      const record = this.log.read(address).toString();
      if (record.startsWith(`${label}\n`)) return record === `${label}\n` ? address : -1;
    }
    return -1;
  }

  #begin(name: string): Header {
    for (const key of this.draft.database.keys('')) {
      if (key !== 'owner') throw new InputError(`${name} holds a database that is not a state of byzaudit`);
    }
    const header = { format: FORMAT, version: VERSION, salt: randomBytes(12).toString('base64') };
    this.draft.setJson('header', header);
    return header;
  }
}
