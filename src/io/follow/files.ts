// Follows files and folders by polling, which works on every file system. A file is known by its inode, so a rename
// changes nothing, and by samples of its content, so a truncation is noticed and a copy is read on where it left off.
import { type BigIntStats, closeSync, fstatSync, openSync, statSync } from 'node:fs';
import { resolve } from 'node:path';
import { whyUnreadable } from '../../system/failure.js';
import { fileIdentity } from '../../system/file-identity.js';
import { isLineFormat, type LineFormat } from '../lines/index.js';
import { type OpenOptions, openFile } from '../open.js';
import { encodingOf, isGzip, sniff } from '../sniff.js';
import { type Source, sourceOfDescriptor } from '../source.js';
import { Spool } from '../spool.js';
import { Batch, type Batching, type Feed } from './batch.js';
import { type FoundFile, findFiles, logOf } from './listing.js';
import { type Checkpoint, continues, startOf, Tail, unlessCut } from './tail.js';

/** A file that cannot be read line by line, or may be a copy in the making, must first stand still for this long. */
const SETTLING_MS = 1000;
/** A file that has left the followed paths is let go after this long without a write. */
const LINGER_MS = 10_000;
const MAX_FORMER = 256;

/** What a state keeps, so that following goes on where it stopped. It is plain JSON. */
export interface Progress {
  /** Each path's time when it was first followed. Rotated parts from before then are not read. */
  sinceMs: [path: string, timeMs: number][];
  checkpoints: Checkpoint[];
  /** The versions of the files that were read whole. */
  finished: string[];
}

export interface FileSettings extends OpenOptions {
  exclude: (string | undefined)[];
  scratch?: string;
  onNotice(text: string): void;
}

interface Followed {
  file: FoundFile;
  descriptor: number;
  /** Its inode, size and time when it was last looked at, and since when it has had them. */
  version: string;
  changedAtMs: number;
  isListed: boolean;
  /** This version has been dealt with, or its tail knows of it. */
  isSeen: boolean;
  isAnnounced?: boolean;
  tail?: Tail;
  /** Holds the text of a compressed or binary file while its tail reads it. */
  spool?: Spool;
}

export class FollowedFiles {
  readonly #files = new Map<string, Followed>();
  /** Where reading stood in files that were truncated, let go, or followed by an earlier process. */
  #former: Checkpoint[];
  readonly #finished: Set<string>;
  readonly #sinceMs: Map<string, number>;
  /** What was last said of each path, so that it is said once. */
  #said = new Set<string>();
  #failures: Batch[] = [];
  #tables: string[] = [];

  constructor(
    readonly paths: string[],
    readonly batching: Batching,
    readonly settings: FileSettings,
    saved: Progress | undefined,
  ) {
    this.#sinceMs = new Map([
      ...paths.map((path) => [resolve(path), Math.floor(statSync(path).mtimeMs)] as const),
      ...(saved?.sinceMs ?? []),
    ]);
    this.#former = saved?.checkpoints ?? [];
    this.#finished = new Set(saved?.finished);
  }

  get progress(): Progress {
    const files = [...this.#files.values()];
    const live = files.flatMap(({ tail }) => tail?.checkpoint ?? []);
    const finished = files.map(({ version }) => version).filter((version) => this.#finished.has(version));
    return { sinceMs: [...this.#sinceMs], checkpoints: [...this.#former, ...live], finished };
  }

  /** The files of which something is unread. Unless one `isWaiting`, that is only the start of a record. */
  get unfinished(): { path: string; isWaiting: boolean }[] {
    return [...this.#files.values()]
      .filter(({ tail, isSeen }) => (tail ? tail.checkpoint.cursor.position < tail.source.size : !isSeen))
      .map(({ file, tail }) => ({ path: file.path, isWaiting: tail?.isBehind ?? true }));
  }

  /** Looks for new, renamed and vanished files. */
  list(): void {
    const said = new Set<string>();
    const isNews = (text: string): boolean => said.size < said.add(text).size && !this.#said.has(text);
    const { exclude, onNotice } = this.settings;
    for (const followed of this.#files.values()) followed.isListed = false;
    for (const path of this.paths) {
      const isWanted = ({ mtimeMs }: BigIntStats): boolean => mtimeMs >= (this.#sinceMs.get(resolve(path)) as number);
      for (const file of findFiles(path, exclude, isWanted, (text) => isNews(text) && onNotice(text))) {
        const failure = file.failure ?? this.#follow(file);
        if (failure && isNews(`${file.path} ${failure}`)) this.#fail(file.path, failure);
      }
    }
    this.#said = said;
  }

  /**
   * The feeds that have something new, the files that could not be read, and the paths of the tables, which are
   * audited whole.
   */
  async poll(): Promise<{ feeds: Feed[]; failures: Batch[]; tables: string[] }> {
    for (const [id, followed] of this.#files) this.#refresh(id, followed);
    const feeds: Feed[] = [];
    for (const followed of this.#files.values()) {
      if (!followed.isSeen) await this.#begin(followed);
      if (followed.tail?.isBehind) feeds.push(followed.tail);
    }
    this.#former = this.#former.slice(-MAX_FORMER);
    return { feeds, failures: this.#failures.splice(0), tables: this.#tables.splice(0) };
  }

  close(): void {
    for (const { descriptor, spool } of this.#files.values()) {
      closeSync(descriptor);
      spool?.close();
    }
    this.#files.clear();
  }

  /** Returns why the file cannot be opened, if it cannot. */
  #follow(file: FoundFile): string | undefined {
    try {
      const known = file.stats && this.#files.get(fileIdentity(file.path, file.stats));
      if (known) {
        Object.assign(known, { file, isListed: true });
        if (known.tail) known.tail.checkpoint = { ...known.tail.checkpoint, path: file.path };
        return undefined;
      }
      const descriptor = openSync(file.path, 'r');
      // It may have been replaced since it was listed.
      const id = fileIdentity(file.path, fstatSync(descriptor, { bigint: true }));
      if (this.#files.has(id)) closeSync(descriptor);
      else this.#files.set(id, { file, descriptor, version: '', changedAtMs: 0, isListed: true, isSeen: false });
      return undefined;
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code === 'ENOENT') return undefined;
      return whyUnreadable(error);
    }
  }

  #fail(path: string, cause: string): void {
    const batch = new Batch(path, false);
    batch.reject(1, cause);
    this.#failures.push(batch);
  }

  #sourceOf({ file, descriptor }: Followed): Source {
    return { ...sourceOfDescriptor(file.path, descriptor, fstatSync(descriptor).size), isGrowing: true };
  }

  #refresh(id: string, followed: Followed): void {
    const { tail, spool, descriptor } = followed;
    const { ino, size, mtimeNs } = fstatSync(descriptor, { bigint: true });
    const version = `${ino} ${size} ${mtimeNs}`;
    if (spool && tail) {
      if (!tail.isBehind) this.#finish(followed);
    } else if (version !== followed.version) {
      this.#finished.delete(followed.version);
      Object.assign(followed, { version, changedAtMs: Date.now(), isSeen: this.#finished.has(version) });
      if (tail && !this.#readsOn(tail, this.#sourceOf(followed))) this.#dropTail(followed);
    } else if (!followed.isListed && !tail?.isBehind && Date.now() - followed.changedAtMs > LINGER_MS) {
      if (tail?.source.isGrowing) Object.assign(tail, { source: { ...tail.source, isGrowing: false }, isBehind: true });
      else {
        this.#dropTail(followed);
        this.#finished.delete(version);
        this.#files.delete(id);
        closeSync(descriptor);
      }
    }
  }

  #readsOn(tail: Tail, source: Source): boolean {
    // Until it has read a record, the format is open.
    if (tail.checkpoint.cursor.position === 0 || !continues(source, tail.checkpoint)) return false;
    Object.assign(tail, { source, isBehind: true });
    return true;
  }

  #dropTail(followed: Followed): void {
    if (followed.tail?.checkpoint.cursor.position) this.#former.push(followed.tail.checkpoint);
    followed.tail = undefined;
  }

  #finish(followed: Followed): void {
    followed.spool?.close();
    this.#dropTail(followed);
    Object.assign(followed, { spool: undefined, isSeen: true });
    this.#finished.add(followed.version);
  }

  /** Decides how a file that has no tail is to be read. */
  async #begin(followed: Followed): Promise<void> {
    const hasSettled = Date.now() - followed.changedAtMs >= SETTLING_MS;
    const source = followed.tail ? undefined : this.#sourceOf(followed);
    const format = source?.size ? this.#lineFormatOf(source) : undefined;
    if (!source?.size) followed.isSeen = true;
    else if (format) followed.isSeen = this.#startTail(followed, source, format, hasSettled);
    else if (hasSettled) await this.#readWhole(followed);
    else if (!followed.isAnnounced && !unlessCut(() => isGzip(source))) {
      followed.isAnnounced = true;
      this.settings.onNotice(
        `${source.name} cannot be read line by line. It is audited each time that it stands still.`,
      );
    }
  }

  /** Undefined for a file that cannot be read in place, a line at a time. */
  #lineFormatOf(source: Source): LineFormat | undefined {
    const format = unlessCut(() =>
      isGzip(source) || this.settings.unwrap?.(source) || encodingOf(source) !== 'utf-8'
        ? undefined
        : sniff(source, this.settings),
    );
    return format && isLineFormat(format) ? format : undefined;
  }

  /** False while the file may be a copy that is still being made. */
  #startTail(followed: Followed, source: Source, format: LineFormat, hasSettled: boolean): boolean {
    const { path, fields } = followed.file;
    const [inode, log] = [followed.version.split(' ')[0], resolve(logOf(path))];
    const live = [...this.#files.values()].flatMap(({ tail }) => tail?.checkpoint ?? []);
    const isRotated = log !== resolve(path);
    const isCopyOf = (other: Checkpoint): boolean =>
      isRotated && resolve(followed.spool ? logOf(other.path) : other.path) === log;
    const related = [
      ...this.#former.filter((other) => other.inode === inode || isCopyOf(other)),
      ...live.filter(isCopyOf),
    ];
    const [earlier] = related
      .filter((other) => other.cursor.position > 0 && continues(source, other))
      .sort((a, b) => b.cursor.position - a.cursor.position);
    if (!earlier && !hasSettled && related.some((other) => isCopyOf(other) && other.cursor.position > source.size))
      return false;
    this.#former = this.#former.filter((other) => other !== earlier);
    const checkpoint = { ...(earlier ?? startOf(path, inode)), path, inode };
    followed.tail = new Tail(source, checkpoint, checkpoint.format ?? format, this.batching, fields);
    return true;
  }

  /** A compressed or binary log is turned into text and tailed, so that what was read before is passed over. */
  async #readWhole(followed: Followed): Promise<void> {
    const { path } = followed.file;
    const spool = new Spool(this.settings.scratch);
    followed.spool = spool;
    const file = await openFile(path, this.settings, spool).catch(() => undefined);
    file?.close();
    if (file && !file.damage && isLineFormat(file.format) && !('path' in file.stored)) {
      followed.isSeen = this.#startTail(followed, { ...file.source, name: path }, file.format, true);
      return;
    }
    // An ordinary audit reads it, or says why it cannot.
    if (followed.isListed) this.#tables.push(path);
    this.#finish(followed);
  }
}
