// From a path to entries: the shared code opens each file, and the reader of its format is loaded on demand.
import { basename, relative } from 'node:path';
import { InputError } from '../../errors.js';
import { describeFailure } from '../../system/failure.js';
import { describeLeftOut, type ListedFile, type Listing, listInput, nameOf } from '../folder.js';
import { type OpenFile, openFile } from '../open.js';
import type { Source } from '../source.js';
import { Spool } from '../spool.js';
import { contextOfFile, type ReaderContext, type ReadOptions } from './context.js';
import type { Entry, EntryBatches } from './entry.js';
import { isHeaderFor } from './fields.js';
import { type RoundLabel, roundLabel } from './labels.js';

const ENDINGS = /\.[a-z]+(\.gz)?$/i;

type OnProgress = ReadOptions['onProgress'];

/** A file, a folder or standard input, which can be read more than once. */
export interface Input {
  entries(context: ReaderContext): AsyncIterable<Entry[]>;
  close(): void;
}

/** Files that differ only in one number, such as round-7.npy, are the rounds of that number. */
function roundsOfNames({ name, files }: Listing): RoundLabel[] {
  const stems = files.map(({ path }) => relative(name, path).replace(ENDINGS, ''));
  const parts = stems.map((stem) => /^(.*\D|)(\d{1,15})(\D*)$/.exec(stem));
  const patterns = new Set(parts.map((part) => part && `${part[1]}/${part[3]}`));
  const isNumbered = patterns.size === 1 && !patterns.has(null) && !/^\d{4}-\d\d-\d\d$/.test(basename(stems[0]));
  return isNumbered ? parts.map((part) => roundLabel(part?.[2])) : stems;
}

function watched(source: Source, onProgress?: OnProgress): Source {
  if (!onProgress) return source;
  let done = 0;
  function read(target: Uint8Array, position: number): void {
    source.read(target, position);
    done = Math.min(source.size, done + target.length);
    onProgress?.(done, source.size);
  }
  return { ...source, read };
}

async function batchesOf({ format }: OpenFile, source: Source, context: ReaderContext): Promise<EntryBatches> {
  if (format === 'npy') return (await import('./npy.js')).readNpy(source, context);
  if (format === 'npz') return (await import('./npz.js')).readNpz(source, context);
  if (format === 'csv') return (await import('./table-files.js')).readCsv(source, context);
  if (format === 'parquet') return (await import('./table-files.js')).readParquet(source, context);
  return (await import('./json-lines.js')).readJson(source, format, context);
}

async function* entriesOfFile(
  file: OpenFile,
  context: ReaderContext,
  onProgress?: OnProgress,
): AsyncGenerator<Entry[]> {
  const { source, damage, isCorrupt } = file;
  // Nothing shows which numbers a wrong checksum has changed.
  if (isCorrupt || source.size === 0) throw new InputError(damage ?? 'the file is empty');
  if (damage) context.remarks.reject({ file: source.name, line: null }, damage);
  yield* await batchesOf(file, watched(source, onProgress), context);
  if (file.hasGrown()) context.remarks.note(`${source.name} grew meanwhile, and was read up to its size at the start.`);
}

export function openInput(path: string, options: ReadOptions): Input {
  const { format, maxDecompressed, scratch, onProgress } = options;
  const listing = listInput(path, { exclude: options.otherFiles });
  const fileRounds = listing.isFolder ? roundsOfNames(listing) : [];
  /** A single file stays open, since a pipe cannot be opened again. */
  let current: { spool: Spool; opening: Promise<OpenFile>; file?: OpenFile } | undefined;

  function close(): void {
    current?.file?.close();
    current?.spool.close();
    current = undefined;
  }

  async function open({ path, failure }: ListedFile, context: ReaderContext): Promise<OpenFile> {
    if (failure) throw new InputError(failure);
    if (!current) {
      const spool = new Spool(scratch);
      current = { spool, opening: openFile(path, { format, maxDecompressed, isHeader: isHeaderFor(context) }, spool) };
    }
    current.file = await current.opening;
    return current.file;
  }

  async function* entries(shared: ReaderContext): AsyncGenerator<Entry[]> {
    const leftOut = describeLeftOut(listing);
    if (leftOut) shared.remarks.note(leftOut);
    for (const [index, listed] of listing.files.entries()) {
      try {
        const context = contextOfFile(shared, listed.fields, fileRounds[index]);
        yield* entriesOfFile(await open(listed, context), context, listing.isFolder ? undefined : onProgress);
      } catch (error) {
        // A fault that ends a file is one more rejection: what was read before it still counts.
        shared.remarks.rejectFor({ file: nameOf(listed.path), line: null }, describeFailure(error, 'cannot read'));
      } finally {
        if (listing.isFolder) close();
      }
      if (listing.isFolder) onProgress?.(index + 1, listing.files.length);
    }
  }
  return { entries, close };
}
