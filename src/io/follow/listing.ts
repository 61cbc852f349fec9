// The files that a followed path stands for at the moment.
import { type BigIntStats, lstatSync, readdirSync, realpathSync, statSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { InputError } from '../../errors.js';
import { describeLeftOut, type ListedFile, listInput, ROTATION } from '../folder.js';

export interface FoundFile extends ListedFile {
  stats?: BigIntStats;
}

/** The log of which a path is a rotated part, or else the path itself. */
export function logOf(path: string): string {
  return join(dirname(path), basename(path).replace(ROTATION, ''));
}

function statOf(path: string): BigIntStats | undefined {
  try {
    return statSync(path, { bigint: true });
  } catch {
    // It has gone since it was listed, or is listed with its failure.
    return undefined;
  }
}

/** A path that is missing for now, or an empty folder, has no files. */
function filesAt(path: string, exclude: (string | undefined)[], onLeftOut: (text: string) => void): ListedFile[] {
  try {
    const listing = listInput(path, { exclude });
    const text = describeLeftOut(listing);
    if (text) onLeftOut(text);
    return listing.files;
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    const { code = 'ENOENT' } = (error.cause ?? {}) as NodeJS.ErrnoException;
    return code === 'ENOENT' ? [] : [{ path, fields: {}, failure: error.message }];
  }
}

function rotatedParts(path: string): string[] {
  try {
    // The kubelet's logs are links to where they are rotated.
    const log = lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink() ? realpathSync(path) : join(path);
    const paths = readdirSync(dirname(log)).map((name) => join(dirname(log), name));
    return paths.filter((part) => part !== log && logOf(part) === log);
  } catch {
    // A file may be read in a folder that may not.
    return [];
  }
}

/** A folder stands for its logs, and a file also for its rotated parts that `isWanted` accepts. */
export function findFiles(
  path: string,
  exclude: (string | undefined)[],
  isWanted: (part: BigIntStats) => boolean,
  onLeftOut: (text: string) => void,
): FoundFile[] {
  const found = (each: string): FoundFile[] =>
    filesAt(each, exclude, onLeftOut).map((file) => ({ ...file, stats: statOf(file.path) }));
  const parts = statOf(path)?.isDirectory() ? [] : rotatedParts(path).flatMap(found);
  return [...parts.filter(({ stats }) => stats?.isFile() && isWanted(stats)), ...found(path)];
}
