// The logs in a folder and the folders below it. A file is left out only if it holds no record, and never in silence.
import { existsSync, readdirSync, type Stats, statSync } from 'node:fs';
import { basename, join, relative } from 'node:path';
import type { LogFile } from '../../audit/storage.js';
import { InputError } from '../../errors.js';
import { describeFailure } from '../../system/failure.js';
import { firstRecordIn, isOtherDocument } from './holds-records.js';
import type { Opening } from './opening.js';
import { unreadableLog } from './transcript.js';

const MAX_NAMES_SHOWN = 20;
const LOG_NAME = /\.(jsonl?|ndjson|log|[ct]sv|parquet)(\.gz)?$/i;
const OTHER_NAME =
  /\.(md|rst|html?|pdf|png|jpe?g|gif|svg|pem|key|pub|toml|ya?ml|ini|lock|pid|crc|sha\d+|sh|py|ipynb|[cm]?[jt]s)$|^(readme|licen[cs]e)(\.txt)?$|^(_SUCCESS|Thumbs\.db)$|^\._|^[\da-f]{64}\.v1$/i;
/** Hidden folders, and the journals that recorders keep beside their keys. */
const OTHER_FOLDER = /^\.|\.journal$/;

const MIXED = 'it holds records after other text, and is not named as a log; name it to have it read, or move it away';

interface Entry {
  path: string;
  /** Set where a name says that it is no log: to its own path, or to that of the folder so named. */
  doubted?: string;
}

type Kind = 'log' | 'mixed' | 'other';

interface Listing {
  entries: Entry[];
  /** What cannot be a log, or cannot be listed and is not named as one. */
  others: string[];
  /** Files and folders already met, so that links neither repeat them nor loop. */
  seen: Set<string>;
}

export async function openFolder(
  folder: string,
  opening: Opening,
  openFile: (path: string, opening: Opening) => Promise<LogFile>,
): Promise<LogFile[]> {
  const listing: Listing = { entries: [], others: [], seen: new Set([identityOf(statSync(folder))]) };
  list(folder, listing);
  const logs = new Map<Entry, Kind>();
  for (const entry of listing.entries) {
    const kind = await kindOf(entry, opening);
    if (kind !== 'other') logs.set(entry, kind);
  }
  // Where documents are all there is, reading them says best what they lack.
  if (logs.size === 0) for (const entry of listing.entries) if (!entry.doubted) logs.set(entry, 'log');

  const skipped = describeSkipped(folder, listing, [...logs.keys()]);
  if (logs.size === 0) {
    throw new InputError(
      `${folder}: ${skipped ? `expected logs in the folder, got ${skipped}` : 'the folder is empty'}`,
    );
  }
  if (skipped) {
    const text = `In ${folder}, these are not logs and were left out: ${skipped}. Name one to have it read.`;
    opening.onNote?.({ code: 'files-skipped', text });
  }

  const files: LogFile[] = [];
  for (const [{ path }, kind] of logs) {
    if (kind === 'mixed') files.push(unreadableLog(path, MIXED, opening));
    else files.push(await openFile(path, opening).catch((error) => unopened(path, error, opening)));
  }
  return files;
}

/** Names a doubted folder in place of its files, unless one of them is read. */
function describeSkipped(folder: string, { entries, others }: Listing, logs: Entry[]): string {
  const [read, partlyRead] = [new Set(logs), new Set(logs.map(({ doubted }) => doubted))];
  const leftOut = entries
    .filter((entry) => !read.has(entry))
    .map(({ path, doubted }) => (doubted && !partlyRead.has(doubted) ? doubted : path));
  const names = [...new Set([...others, ...leftOut])].map((path) => relative(folder, path)).sort();
  const more = names.length > MAX_NAMES_SHOWN ? ` and ${names.length - MAX_NAMES_SHOWN} more` : '';
  return names.slice(0, MAX_NAMES_SHOWN).join(', ') + more;
}

/** One file that the system refuses must not hide what the others prove. */
function unopened(path: string, error: NodeJS.ErrnoException, opening: Opening): LogFile {
  if (error.path !== path) throw error;
  return unreadableLog(path, (describeFailure(error, 'cannot be read') as Error).message, opening);
}

function identityOf({ dev, ino }: Stats): string {
  return `${dev}:${ino}`;
}

function list(folder: string, listing: Listing, doubted?: string): void {
  for (const name of readdirSync(folder).sort()) {
    const path = join(folder, name);
    try {
      const stats = statSync(path, { throwIfNoEntry: false });
      // Some file systems number no files.
      if (stats?.ino && listing.seen.size === listing.seen.add(identityOf(stats)).size) continue;
      if (name === 'node_modules' && existsSync(join(folder, 'package.json'))) listing.others.push(doubted ?? path);
      else if (stats?.isDirectory()) list(path, listing, doubted ?? (OTHER_FOLDER.test(name) ? path : undefined));
      else if (stats?.isFile() ?? true)
        listing.entries.push({ path, doubted: doubted ?? (isLogName(name) ? undefined : path) });
      else listing.others.push(doubted ?? path);
    } catch (error) {
      if (!doubted && !OTHER_FOLDER.test(name)) throw error;
      listing.others.push(doubted ?? path);
    }
  }
}

function isLogName(name: string): boolean {
  return !OTHER_NAME.test(name) && (!name.startsWith('.') || LOG_NAME.test(name));
}

/** An agent's name may become that of its log, so a name alone never rules a file out. */
async function kindOf({ path, doubted }: Entry, opening: Opening): Promise<Kind> {
  try {
    if (isOtherDocument(path, opening)) return 'other';
    const first = doubted ? await firstRecordIn(path, opening) : 'at-start';
    return first === 'at-start' ? 'log' : first === 'later' ? 'mixed' : 'other';
  } catch (error) {
    if ((error as NodeJS.ErrnoException).path !== path) throw error;
    // Another user's key is no reason to doubt an audit, but a log that cannot be opened is.
    return !doubted || LOG_NAME.test(basename(path)) ? 'log' : 'other';
  }
}
