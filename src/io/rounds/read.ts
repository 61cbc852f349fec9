// The rounds of a file, a folder or `-`, in order. The reader of each format is loaded on demand.
import { basename, relative } from 'node:path';
import { InputError } from '../../errors.js';
import { describeFailure } from '../../system/failure.js';
import { describeLeftOut, type Listing, listInput, nameOf } from '../folder.js';
import { type OpenFile, openFile } from '../open.js';
import type { Source } from '../source.js';
import { Spool } from '../spool.js';
import { isHeaderFor } from './fields.js';
import { describeRejected, type ReadContext, type ReadOptions, Remarks, startReading, withPath } from './reading.js';
import { type InputRound, RoundBuilder } from './round-builder.js';
import { compareRounds, type RoundLabel, roundLabel } from './values.js';

const ENDINGS = /\.[a-z]+(\.gz)?$/i;

interface Consumer {
  observe(round: InputRound): unknown;
}

/** Ends a reading at once. A reader would take an `InputError` for the fault of one line. */
class Interruption extends Error {}

/** Why an input gave nothing to judge: the rejection of a whole file, or else of its first line. */
export function noRounds(name: string, { rejected, unselectedCount }: Remarks): InputError {
  const first = rejected.find(({ line }) => line === null) ?? rejected[0];
  if (first) return new InputError(describeRejected(first));
  return new InputError(`${name}: ${unselectedCount > 0 ? 'no record matches --where' : 'there are no rounds in it'}`);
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

async function readFile(file: OpenFile, context: ReadContext): Promise<void> {
  const { format, damage, isCorrupt, hasGrown } = file;
  const source = watched(file.source, context.onProgress);
  // Nothing shows which numbers a wrong checksum has changed.
  if (isCorrupt || source.size === 0) throw new InputError(damage ?? 'the file is empty');
  if (damage) context.remarks.reject({ file: source.name, line: null }, damage);
  const mayBeCut = (): boolean => damage !== undefined || hasGrown();
  if (format === 'npy') (await import('./arrays.js')).readNpy(source, context);
  else if (format === 'npz') await (await import('./arrays.js')).readNpz(source, context);
  else if (format === 'csv') (await import('./table.js')).readCsv(source, context, mayBeCut);
  else if (format === 'parquet') (await import('./parquet.js')).readParquet(source, context);
  else (await import('./json.js')).readJson(source, format, context);
  if (hasGrown()) context.remarks.note(`${source.name} grew meanwhile, and was read up to its size at the start.`);
}

/** A file, a folder or standard input, which can be read more than once. */
class Input {
  readonly #listing: Listing;
  /** A single file stays open, since a pipe cannot be opened again. */
  #spool?: Spool;
  #file?: OpenFile;

  constructor(path: string, { otherFiles }: ReadOptions) {
    this.#listing = listInput(path, { exclude: otherFiles });
  }

  async read(shared: ReadContext): Promise<void> {
    const { files, isFolder } = this.#listing;
    const { remarks, format, maxDecompressed, scratch, onProgress } = shared;
    const fileRounds = isFolder ? roundsOfNames(this.#listing) : [];
    const leftOut = describeLeftOut(this.#listing);
    if (leftOut) remarks.note(leftOut);
    for (const [index, { path, fields, failure }] of files.entries()) {
      try {
        if (failure) throw new InputError(failure);
        const context = withPath(isFolder ? { ...shared, onProgress: undefined } : shared, fields, fileRounds[index]);
        const isHeader = isHeaderFor(context);
        this.#spool ??= new Spool(scratch);
        this.#file ??= await openFile(path, { format, maxDecompressed, isHeader }, this.#spool);
        await readFile(this.#file, context);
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

/** Hands over each round as the next begins. Returns false at the first entry that is out of order. */
async function stream(input: Input, options: ReadOptions, remarks: Remarks, consumer: Consumer): Promise<boolean> {
  let label: RoundLabel | undefined;
  // A refusal may come from a round that only looked complete, so it waits until the order is certain.
  let failure: { error: unknown } | undefined;
  const context = startReading(options, remarks, (entry) => {
    const order = label === undefined ? 0 : compareRounds(entry.round, label);
    if (order < 0) throw new Interruption();
    if (order > 0) endRound();
    label = entry.round;
    builder.add(entry);
  });
  const builder = new RoundBuilder(context);

  function endRound(): void {
    const round = builder.take();
    try {
      if (round && !failure) consumer.observe(round);
    } catch (error) {
      failure = { error };
    }
  }

  try {
    await input.read(context);
  } catch (error) {
    if (error instanceof Interruption) return false;
    throw error;
  }
  endRound();
  if (failure) throw failure.error;
  return true;
}

async function* sorted(input: Input, options: ReadOptions, remarks: Remarks): AsyncGenerator<InputRound> {
  const sorter = new (await import('./sorter.js')).Sorter(options);
  const context = startReading(options, remarks, (entry) => {
    try {
      sorter.add(entry);
    } catch (cause) {
      throw new Interruption('', { cause });
    }
  });
  const builder = new RoundBuilder(context);
  try {
    await input.read(context);
    for (const entries of sorter.rounds()) {
      for (const entry of entries) builder.add(entry);
      const round = builder.take();
      if (round) yield round;
    }
  } catch (error) {
    throw error instanceof Interruption ? error.cause : error;
  } finally {
    sorter.close();
    input.close();
  }
}

/** Sorts the input whether it needs it or not, for a consumer that cannot start again. */
export function sortedRounds(path: string, options: ReadOptions, remarks: Remarks): AsyncIterable<InputRound> {
  return sorted(new Input(path, options), options, remarks);
}

/** Streams the rounds to a consumer. If they turn out not to be in order, it sorts them and starts another. */
export async function readRounds<Result extends Consumer>(
  path: string,
  options: ReadOptions,
  start: (remarks: Remarks) => Result,
): Promise<Result> {
  let remarks = new Remarks();
  let consumer = start(remarks);
  const input = new Input(path, options);
  try {
    if (await stream(input, options, remarks, consumer)) return consumer;
    remarks = new Remarks();
    consumer = start(remarks);
    for await (const round of sorted(input, options, remarks)) consumer.observe(round);
    return consumer;
  } finally {
    input.close();
  }
}
