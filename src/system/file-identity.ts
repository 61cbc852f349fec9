import { type BigIntStats, realpathSync } from 'node:fs';

/**
 * The same for every name of one file. Inode numbers need all their bits, since on NTFS two files may share a rounded
 * one. Some file systems give every file the number 0, and there the path has to do.
 */
export function fileIdentity(path: string, { dev, ino }: BigIntStats): string {
  return ino === 0n ? realpathSync(path) : `${dev}:${ino}`;
}
