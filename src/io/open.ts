// Opens a file or a pipe as bytes that can be read at any position: without gzip, and in UTF-8 if they are text.
import { type BigIntStats, closeSync, createReadStream, fstatSync, openSync, statSync } from 'node:fs';
import { resolve } from 'node:path';
import { InputError } from '../errors.js';
import type { Decoder } from './documents.js';
import { nameOf, STANDARD_INPUT } from './folder.js';
import { encodingOf, type FormatName, hasRecordLines, isGzip, type SniffOptions, sniff } from './sniff.js';
import { bytesAt, type Source, type Stored, sourceOfDescriptor } from './source.js';
import { Corruption, type Kept, type Spool } from './spool.js';
import { fromUtf16 } from './utf16.js';

/** How much of a file's end is remembered, to tell a file that grew from one that was written anew. */
const LAST_BYTES = 256;

export interface OpenOptions extends SniffOptions, Pick<Decoder, 'unwrap'> {
  /** The most bytes that one gzip or Parquet file may expand to. By default it grows with the file's size. */
  maxDecompressed?: number;
}

export interface OpenFile {
  /** The bytes that the file had when it was opened. It can be read until `close`. */
  source: Source;
  stored: Stored;
  format: FormatName;
  /** Set if the source holds only what could be recovered. */
  damage?: string;
  /** The damage may have altered the bytes that were recovered. */
  isCorrupt: boolean;
  /** Whether bytes were appended since the file was opened. Throws if it changed in any other way. */
  hasGrown(): boolean;
  close(): void;
}

type Raw = Kept & Pick<OpenFile, 'hasGrown' | 'close'>;

/** Throws an `InputError` for data that no reader takes, and the system's own error for a file that it refuses. */
export async function openFile(path: string, options: OpenOptions, spool: Spool): Promise<OpenFile> {
  const { hasGrown, close, ...raw } = await openRaw(path, spool);
  try {
    const { source, stored, damage } = await asText(await inflated(raw, options, spool), options, spool);
    const format = damage && source.size === 0 ? 'jsonl' : sniff(source, options);
    const isCorrupt = damage instanceof Corruption;
    return { source, stored, format, damage: damage?.message, isCorrupt, hasGrown, close };
  } catch (error) {
    close();
    throw error;
  }
}

async function openRaw(path: string, spool: Spool): Promise<Raw> {
  const piped = { hasGrown: () => false, close() {} };
  if (path === STANDARD_INPUT) return { ...(await spool.keep(nameOf(path), process.stdin)), ...piped };
  if (!statSync(path).isFile()) return { ...(await spool.keep(path, createReadStream(path))), ...piped };
  const fd = openSync(path, 'r');
  const stats = fstatSync(fd, { bigint: true });
  const source = sourceOfDescriptor(path, fd, Number(stats.size));
  const lastBytes = lastBytesOf(source);
  return {
    source,
    stored: { path: resolve(path) },
    hasGrown: () => hasGrown(path, stats, lastBytes),
    close: () => closeSync(fd),
  };
}

function lastBytesOf(source: Source): Buffer {
  return bytesAt(source, Math.max(0, source.size - LAST_BYTES), LAST_BYTES);
}

/** Inode numbers need all their bits: on NTFS two files may share a rounded one. */
function hasGrown(path: string, before: BigIntStats, lastBytes: Buffer): boolean {
  const now = statSync(path, { bigint: true, throwIfNoEntry: false });
  if (now?.ino === before.ino && now.size === before.size && now.mtimeNs === before.mtimeNs) return false;
  if (now?.ino === before.ino && now.size > before.size) {
    const fd = openSync(path, 'r');
    try {
      if (lastBytesOf(sourceOfDescriptor(path, fd, Number(before.size))).equals(lastBytes)) return true;
    } finally {
      closeSync(fd);
    }
  }
  throw new InputError(`${path} changed while it was being read, and not only by growing; use a copy, or pipe it in`);
}

async function inflated(file: Kept, { maxDecompressed }: OpenOptions, spool: Spool): Promise<Kept> {
  const { source } = file;
  if (!isGzip(source)) return file;
  const { inflate } = await import('./inflate.js');
  const kept = await spool.keep(source.name, inflate(source, 'gzip', maxDecompressed));
  // A first line may imitate gzip's first bytes.
  return kept.damage && !/\.gz$/i.test(source.name) && hasRecordLines(source) ? file : kept;
}

async function asText(file: Kept, { unwrap }: OpenOptions, spool: Spool): Promise<Kept> {
  const unwrapped = unwrap?.(file.source);
  if (unwrapped) return { ...(await spool.keep(file.source.name, unwrapped)), damage: file.damage };
  const encoding = encodingOf(file.source);
  if (encoding === 'utf-8') return file;
  const kept = await spool.keep(file.source.name, fromUtf16(file.source, encoding));
  return { ...kept, damage: file.damage ?? kept.damage };
}
