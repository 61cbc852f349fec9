// From a path to entries: the shared code lists and opens the files, and the reader of each format is loaded on demand.
import { basename, relative } from 'node:path';
import { InputError } from '../../errors.js';
import { describeFailure } from '../../system/failure.js';
import { foldName } from '../fields.js';
import { describeLeftOut, type Listing, listInput, nameOf } from '../folder.js';
import { type OpenFile, openFile } from '../open.js';
import { createSelection } from '../selection.js';
import type { Source } from '../source.js';
import { Spool } from '../spool.js';
import { isHeaderFor, sourcesOf } from './fields.js';
import { ColumnNames, type Reading, type ReadOptions, type Remarks } from './reading.js';
import { joinedRound, type RoundLabel, roundLabel } from './values.js';

const ENDINGS = /\.[a-z]+(\.gz)?$/i;

export function startReading(options: ReadOptions, remarks: Remarks, add: Reading['add']): Reading {
  const columns = new ColumnNames();
  columns.name(options.columns);
  return { ...options, map: options.map ?? {}, selection: createSelection(options), remarks, columns, add, fields: {} };
}

/** Adds what the folders above a file say, and the round that its name gives if they say none. */
export function withPath(reading: Reading, above: Record<string, string>, named?: RoundLabel): Reading {
  const { map, selection } = reading;
  const labels = (['round', 'agent', 'dimension', 'sampleSize'] as const).flatMap((field) => sourcesOf(field, map));
  // Any other folder, such as lr=0.1, would pass for a dimension of a table.
  const wanted = [...labels, ...selection.where.map(({ name }) => name)];
  const found = Object.entries(above).flatMap(([name, value]) => {
    const field = wanted.find((other) => foldName(other) === foldName(name));
    return field === undefined ? [] : [[field, value]];
  });
  const fields = Object.fromEntries(found);
  const roundParts = sourcesOf('round', map).map((name) => fields[name]);
  return { ...reading, fields, fileRound: roundParts.includes(undefined) ? named : joinedRound(roundParts) };
}

/** Files that differ only in one number, such as round-7.npy, are the rounds of that number. */
function roundsOfNames({ name, files }: Listing): RoundLabel[] {
  const stems = files.map(({ path }) => relative(name, path).replace(ENDINGS, ''));
  const parts = stems.map((stem) => /^(.*\D|)(\d{1,15})(\D*)$/.exec(stem));
  const patterns = new Set(parts.map((part) => part && `${part[1]}/${part[3]}`));
  const isNumbered = patterns.size === 1 && !patterns.has(null) && !/^\d{4}-\d\d-\d\d$/.test(basename(stems[0]));
  return isNumbered ? parts.map((part) => roundLabel(part?.[2])) : stems;
}

function watched(source: Source, onProgress: ReadOptions['onProgress']): Source {
  if (!onProgress) return source;
  let done = 0;
  function read(target: Uint8Array, position: number): void {
    source.read(target, position);
    done = Math.min(source.size, done + target.length);
    onProgress?.(done, source.size);
  }
  return { ...source, read };
}

async function readFile(file: OpenFile, reading: Reading): Promise<void> {
  const { format, damage, isCorrupt, hasGrown } = file;
  const source = watched(file.source, reading.onProgress);
  // Nothing shows which numbers a wrong checksum has changed.
  if (isCorrupt || source.size === 0) throw new InputError(damage ?? 'the file is empty');
  if (damage) reading.remarks.reject({ file: source.name, line: null }, damage);
  const mayBeCut = (): boolean => damage !== undefined || hasGrown();
  if (format === 'npy') (await import('./arrays.js')).readNpy(source, reading);
  else if (format === 'npz') await (await import('./arrays.js')).readNpz(source, reading);
  else if (format === 'csv') (await import('./table.js')).readCsv(source, reading, mayBeCut);
  else if (format === 'parquet') (await import('./parquet.js')).readParquet(source, reading);
  else (await import('./json.js')).readJson(source, format, reading);
  if (hasGrown()) reading.remarks.note(`${source.name} grew meanwhile, and was read up to its size at the start.`);
}

/** A file, a folder or standard input, which can be read more than once. */
export class Input {
  readonly #listing: Listing;
  /** A single file stays open, since a pipe cannot be opened again. */
  #spool?: Spool;
  #file?: OpenFile;

  constructor(path: string, { otherFiles }: ReadOptions) {
    this.#listing = listInput(path, { exclude: otherFiles });
  }

  async read(shared: Reading): Promise<void> {
    const { files, isFolder } = this.#listing;
    const { remarks, map, format, maxDecompressed, scratch, onProgress } = shared;
    const fileRounds = isFolder ? roundsOfNames(this.#listing) : [];
    const leftOut = describeLeftOut(this.#listing);
    if (leftOut) remarks.note(leftOut);
    for (const [index, { path, fields, failure }] of files.entries()) {
      try {
        if (failure) throw new InputError(failure);
        const reading = withPath(isFolder ? { ...shared, onProgress: undefined } : shared, fields, fileRounds[index]);
        const isHeader = isHeaderFor(map, reading.fields, reading.fileRound !== undefined);
        this.#spool ??= new Spool(scratch);
        this.#file ??= await openFile(path, { format, maxDecompressed, isHeader }, this.#spool);
        await readFile(this.#file, reading);
      } catch (error) {
        // A fault that ends a file is one more rejection: what was read before it still counts.
        remarks.rejectFor({ file: nameOf(path), line: null }, describeFailure(error, 'cannot read'));
      } finally {
        if (isFolder) this.close();
      }
      if (isFolder) onProgress?.(index + 1, files.length);
    }
  }

  close(): void {
    this.#file?.close();
    this.#spool?.close();
    [this.#file, this.#spool] = [undefined, undefined];
  }
}
