import { InputError } from '../../errors.js';
import type { Round } from '../../guard/types.js';
import { describeRejected, type Entry, type Reading, Remarks } from './entry.js';
import type { RoundMap } from './fields.js';
import { type Input, type OnProgress, openInput } from './input.js';
import { compareRounds, type RoundLabel } from './labels.js';
import { nameOf } from './open.js';
import { RoundBuilder } from './round-builder.js';

export interface ReadRoundsOptions {
  map?: RoundMap;
  /** The decimal mark of a table, where its numbers do not show it. */
  decimal?: '.' | ',';
  /** The folder for pipes, decompressed data and sorting. Default: the system's temporary folder. */
  scratch?: string;
  /** The number of an array's first round. Default: 0. */
  firstRound?: number;
  onProgress?: OnProgress;
}

export interface RoundConsumer {
  /** The vectors are reused once this returns. */
  observe(round: Round, label: RoundLabel): void;
}

export interface RoundsRead<Consumer> {
  consumer: Consumer;
  remarks: Remarks;
}

class OutOfOrder extends Error {}

/** One pass over entries that are expected in the order of their rounds. */
class Pass<Consumer extends RoundConsumer> {
  readonly remarks = new Remarks();
  readonly #builder = new RoundBuilder(this.remarks);
  readonly #consumer: Consumer;
  #label?: RoundLabel;
  #rounds = 0;
  /** It may come from a round that only looked complete, so it waits until the order is known. */
  #refusal?: InputError;

  constructor(consumer: Consumer) {
    this.#consumer = consumer;
  }

  add(entry: Entry): void {
    if (entry.round !== this.#label) {
      if (this.#label !== undefined && compareRounds(entry.round, this.#label) < 0) throw new OutOfOrder();
      this.#endRound();
      this.#label = entry.round;
    }
    this.#builder.add(entry);
  }

  finish(path: string): RoundsRead<Consumer> {
    this.#endRound();
    if (this.#refusal) throw this.#refusal;
    if (this.#rounds === 0) throw noRounds(path, this.remarks);
    return { consumer: this.#consumer, remarks: this.remarks };
  }

  #endRound(): void {
    const round = this.#builder.take();
    if (!round || this.#refusal) return;
    this.#rounds++;
    try {
      this.#consumer.observe(round, this.#label as RoundLabel);
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      this.#refusal = error;
    }
  }
}

export function noRounds(path: string, { rejected: [first] }: Remarks): InputError {
  return new InputError(first ? describeRejected(first) : `${nameOf(path)}: there are no rounds in it`);
}

export function readingFor(options: ReadRoundsOptions, remarks: Remarks, add: Reading['add']): Reading {
  const { map = {}, decimal, scratch, firstRound = 0 } = options;
  return { map, decimal, scratch, firstRound, remarks, add };
}

async function readSorted(input: Input, options: ReadRoundsOptions, pass: Pass<RoundConsumer>): Promise<void> {
  const sorter = new (await import('./sorter.js')).EntrySorter(options.scratch);
  try {
    await input.read(
      readingFor(options, pass.remarks, (entry) => sorter.add(entry)),
      options.onProgress,
    );
    for (const entry of sorter.sorted(options.onProgress)) pass.add(entry);
  } finally {
    sorter.close();
  }
}

/**
 * Gives the rounds of a file, a folder or `-` to a consumer, in order. Input in order is streamed. At the first line
 * that is not, the consumer is dropped, the input is sorted on disk, and `start` is called for a new one.
 */
export async function readRounds<Consumer extends RoundConsumer>(
  path: string,
  options: ReadRoundsOptions,
  start: () => Consumer,
): Promise<RoundsRead<Consumer>> {
  let pass = new Pass(start());
  const input = await openInput(path, options.scratch);
  try {
    await input.read(
      readingFor(options, pass.remarks, (entry) => pass.add(entry)),
      options.onProgress,
    );
  } catch (error) {
    if (!(error instanceof OutOfOrder)) throw error;
    pass = new Pass(start());
    await readSorted(input, options, pass);
  } finally {
    input.close();
  }
  return pass.finish(path);
}

/** As `readRounds`, for a consumer that cannot start again. The input is sorted whether it needs it or not. */
export async function readSortedRounds(
  path: string,
  options: ReadRoundsOptions,
  consumer: RoundConsumer,
): Promise<Remarks> {
  const pass = new Pass(consumer);
  const input = await openInput(path, options.scratch);
  await readSorted(input, options, pass).finally(input.close);
  return pass.finish(path).remarks;
}
