// Brings inputs within the workers' reach.
import { createHash } from 'node:crypto';
import { statSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { LogFile } from '../../audit/storage.js';
import { FileReader } from '../file-reader.js';
import { failureOf, type Store } from './store.js';

const COPY_BYTES = 2 ** 20;

/** Changes with any write. Unlike the time of modification, the time of change cannot be set back. */
export function stampOf(path: string): string {
  const stats = statSync(path, { bigint: true, throwIfNoEntry: false });
  return stats ? [stats.ino, stats.size, stats.mtimeNs, stats.ctimeNs].join() : 'missing';
}

/**
 * A file's stamp holds the size that is audited, since it may have grown since it was opened. A log that was piped in
 * or converted is new in every run, so only its content can say that it is the same.
 */
export function stampOfLog(file: LogFile): string {
  if ('path' in file.source) return `${file.size} ${stampOf(file.source.path)}`;
  const hash = createHash('sha256');
  for (const piece of piecesOf(file)) hash.update(piece);
  return hash.digest('hex');
}

/** The log's name in the store: its own if it lies there, or else `copyName`, to which it is copied. */
export async function stage(store: Store, file: LogFile, copyName: string): Promise<string> {
  try {
    const ownName = 'path' in file.source ? store.nameOf(file.source.path) : undefined;
    if (ownName === undefined) await writeFile(join(store.root, copyName), piecesOf(file), { flag: 'wx' });
    return ownName ?? copyName;
  } catch (error) {
    throw failureOf(error, `cannot copy ${file.name} into the store`);
  }
}

/** Each piece is valid until the next. */
function* piecesOf({ source, size }: LogFile): Generator<Uint8Array> {
  const reader = new FileReader();
  const buffer = Buffer.allocUnsafe(Math.min(size, COPY_BYTES));
  try {
    for (let position = 0; position < size; position += COPY_BYTES) {
      const piece = buffer.subarray(0, size - position);
      reader.read(source, position, piece);
      yield piece;
    }
  } finally {
    reader.close();
  }
}
