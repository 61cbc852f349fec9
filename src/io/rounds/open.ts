import { closeSync, createReadStream, fstatSync, openSync } from 'node:fs';
import { describeFailure } from '../../system/failure.js';
import type { Pieces } from '../content.js';
import { bytesAt, chunksOf, type Source, sourceOfDescriptor } from '../source.js';
import { decoderFor } from '../table-text.js';
import { maxInflatedBytes } from './limits.js';

const GZIP_MAGIC = Buffer.of(0x1f, 0x8b);

export interface OpenFile {
  source: Source;
  /** Set if the source holds only the part of the file that could be recovered. */
  damage?: string;
  close(): void;
}

/** What messages call a path. */
export function nameOf(path: string): string {
  return path === '-' ? 'standard input' : path;
}

async function gunzipped(source: Source): Promise<Pieces | undefined> {
  if (!GZIP_MAGIC.equals(bytesAt(source, 0, 2))) return undefined;
  return (await import('../inflate.js')).inflate(chunksOf(source), 'gzip', () => maxInflatedBytes(source.size));
}

async function inUtf8(source: Source): Promise<Pieces | undefined> {
  const { encoding } = decoderFor(bytesAt(source, 0, 2));
  if (encoding === 'utf-8') return undefined;
  return (await import('../utf16.js')).fromUtf16(chunksOf(source), encoding === 'utf-16be');
}

async function spooled(name: string, pieces: Pieces, scratch?: string): Promise<OpenFile> {
  const spool = new (await import('./spool.js')).Spool(scratch);
  try {
    const damage = await spool.fill(pieces);
    return { source: spool.source(name), damage, close: () => spool.close() };
  } catch (error) {
    spool.close();
    throw error;
  }
}

async function openSeekable(path: string, scratch?: string): Promise<OpenFile> {
  if (path === '-') return spooled(nameOf(path), process.stdin, scratch);
  const fd = openSync(path, 'r');
  const close = (): void => closeSync(fd);
  const stats = fstatSync(fd);
  if (stats.isFile()) return { source: sourceOfDescriptor(path, fd, stats.size), close };
  return spooled(path, createReadStream(path, { fd, autoClose: false }), scratch).finally(close);
}

/** Opens a file, or `-` for standard input. Pipes, gzip and UTF-16 pass through `scratch`, so no reader sees them. */
export async function openFile(path: string, scratch?: string): Promise<OpenFile> {
  try {
    let file = await openSeekable(path, scratch);
    for (const step of [gunzipped, inUtf8]) {
      const pieces = await step(file.source);
      if (!pieces) continue;
      const next = await spooled(file.source.name, pieces, scratch).finally(file.close);
      file = { ...next, damage: file.damage ?? next.damage };
    }
    return file;
  } catch (error) {
    throw describeFailure(error, 'cannot read');
  }
}
