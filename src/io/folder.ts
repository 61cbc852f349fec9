// The files that a path stands for. A folder leaves files out by name only, since suspects write the contents.
import { readdirSync, statSync } from 'node:fs';
import { dirname, join, relative, resolve, sep } from 'node:path';
import { InputError } from '../errors.js';
import { describeFailure, whyUnreadable } from '../system/failure.js';
import { fileIdentity } from '../system/file-identity.js';

export const STANDARD_INPUT = '-';

/** What logrotate, Docker and the kubelet add to a name: a count or a date, and perhaps compression. */
export const ROTATION = /(?:\.(?<count>\d{1,4})|[.-]\d{4}-?\d\d-?\d\d[\d_T-]*)?(?:\.gz)?$/i;

const MAX_NAMES_SHOWN = 20;
const DATA_NAME = /\.(jsonl?|ndjson|log|[ct]sv|parquet|np[yz])(\.gz)?$/i;
const OTHER_NAMES = [
  /\.(md|rst|html?|pdf|png|jpe?g|gif|svg|pem|key|pub|toml|ya?ml|ini|lock|pid|crc|sha\d+|sh|py|ipynb|[cm]?[jt]s)$/i,
  /^(readme|licen[cs]e)(\.txt)?$|^(_SUCCESS|Thumbs\.db)$|^\._/i,
  /^(roster|proofs?|report|truth|profile|snapshot|package(-lock)?)\.json$/i,
];
/** Hidden folders, and the journals that recorders keep beside their keys. */
const OTHER_FOLDER = /^\.|\.journal$|^node_modules$/;
/** What Hive, Spark and DuckDB call the folder of the rows that lack the field. */
const NO_VALUE = '__HIVE_DEFAULT_PARTITION__';

export interface ListedFile {
  path: string;
  /** What the folders named `FIELD=VALUE` above it say. */
  fields: Record<string, string>;
  /** Set in place of a folder that cannot be listed, or a link that leads nowhere. */
  failure?: string;
}

export interface Listing {
  name: string;
  isFolder: boolean;
  /** In the order in which they are to be read. */
  files: ListedFile[];
  leftOut: string[];
}

/** What messages call a path. */
export function nameOf(path: string): string {
  return path === STANDARD_INPUT ? 'standard input' : path;
}

/** Lists a file, `-` or a folder at any depth. `exclude` has the paths of the command's other files. */
export function listInput(path: string, { exclude = [] }: { exclude?: (string | undefined)[] } = {}): Listing {
  const listing: Listing = { name: nameOf(path), isFolder: false, files: [], leftOut: [] };
  if (path === STANDARD_INPUT) return { ...listing, files: [{ path, fields: {} }] };
  try {
    const stats = statSync(path, { bigint: true });
    if (!stats.isDirectory()) return { ...listing, files: [{ path, fields: fieldsAbove(path) }] };
    const excluded = new Set(exclude.flatMap((other) => (other === undefined ? [] : resolve(other))));
    walk(path, listing, new Set([fileIdentity(path, stats)]), excluded);
  } catch (error) {
    throw describeFailure(error, `cannot read ${path}`);
  }
  if (listing.files.length > 0) return { ...listing, isFolder: true };
  const names = namesLeftOut(listing);
  throw new InputError(`${path}: ${names ? `expected logs in the folder, got ${names}` : 'the folder is empty'}`);
}

/** A sentence for the report, if anything was left out. */
export function describeLeftOut(listing: Listing): string | undefined {
  const names = namesLeftOut(listing);
  return names
    ? `In ${listing.name}, these were left out for their names: ${names}. Name one to have it read.`
    : undefined;
}

function namesLeftOut({ name, leftOut }: Listing): string {
  const more = leftOut.length > MAX_NAMES_SHOWN ? ` and ${leftOut.length - MAX_NAMES_SHOWN} more` : '';
  const shown = leftOut.slice(0, MAX_NAMES_SHOWN).map((path) => relative(name, path));
  return shown.join(', ') + more;
}

function isOtherName(name: string): boolean {
  return OTHER_NAMES.some((pattern) => pattern.test(name)) || (name.startsWith('.') && !DATA_NAME.test(name));
}

/** `seen` holds what was already met, so that links neither repeat it nor loop. */
function walk(folder: string, listing: Listing, seen: Set<string>, excluded: Set<string>): void {
  const fields = fieldsAbove(join(folder, 'file'));
  for (const name of inReadingOrder(readdirSync(folder))) {
    const path = join(folder, name);
    try {
      const stats = statSync(path, { bigint: true });
      const isOther = stats.isDirectory() ? OTHER_FOLDER.test(name) : !stats.isFile() || isOtherName(name);
      if (isOther || excluded.has(resolve(path))) {
        listing.leftOut.push(path);
        continue;
      }
      const identity = fileIdentity(path, stats);
      if (seen.has(identity)) continue;
      seen.add(identity);
      if (stats.isDirectory()) walk(path, listing, seen, excluded);
      else listing.files.push({ path, fields });
    } catch (error) {
      // A link to itself stands for no file.
      if (isOtherName(name) || (error as NodeJS.ErrnoException).code === 'ELOOP') listing.leftOut.push(path);
      else listing.files.push({ path, fields, failure: whyUnreadable(error) });
    }
  }
}

function fieldsAbove(path: string): Record<string, string> {
  const pairs = dirname(resolve(path))
    .split(sep)
    .map((name) => /^([^=]+)=(.*)$/s.exec(name)?.slice(1).map(unescaped) ?? []);
  return Object.fromEntries(pairs.filter(([field, value]) => field && value !== NO_VALUE));
}

function unescaped(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

/** Numbers in names count as numbers, and by code unit otherwise, so that no locale can change a report. */
export function compareNatural(a: string, b: string): number {
  const [first, second] = [a, b].map((name) => name.split(/(\d+)/));
  for (let index = 0; index < Math.min(first.length, second.length); index++) {
    const [x, y] = [first[index], second[index]].map((part) => (index % 2 ? BigInt(part) : part));
    if (x !== y) return x < y ? -1 : 1;
  }
  return first.length - second.length || (a < b ? -1 : Number(a > b));
}

/** Natural order, in which the rotated parts of a log come before it, oldest first. */
function inReadingOrder(names: string[]): string[] {
  const present = new Set(names);
  const keyOf = (name: string): { name: string; log: string; age: number } => {
    const bare = name.replace(/\.gz$/i, '');
    const log = name.replace(ROTATION, '');
    if (log === bare || !(present.has(log) || DATA_NAME.test(log))) return { name, log: bare, age: 0 };
    // Counts rise with age. Dates fall with it, so their natural order is right.
    return { name, log, age: 1 + Number(ROTATION.exec(name)?.groups?.count ?? 0) };
  };
  return names
    .map(keyOf)
    .sort((a, b) => compareNatural(a.log, b.log) || b.age - a.age || compareNatural(a.name, b.name))
    .map(({ name }) => name);
}
