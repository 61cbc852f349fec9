import { InputError } from '../../errors.js';
import { createContext, type ReaderContext, type ReadOptions } from './context.js';
import { describeRejected, type EntryBatches, Remarks } from './entry.js';
import { openInput } from './input.js';
import { compareRounds, type RoundLabel } from './labels.js';
import { type InputRound, RoundBuilder } from './round-builder.js';
import { RunShape } from './shape.js';

export interface ReadRoundsOptions extends ReadOptions {
  /** Sorts the input whether it needs it or not, for a consumer that cannot start again. */
  alwaysSort?: boolean;
}

class OutOfOrder extends Error {}

/** Why an input gave nothing to judge: the rejection of a whole file, or else of its first line. */
export function noRounds(name: string, { rejected, unselectedCount }: Remarks): InputError {
  const first = rejected.find(({ line }) => line === null) ?? rejected[0];
  if (first) return new InputError(describeRejected(first));
  return new InputError(`${name}: ${unselectedCount > 0 ? 'no record matches --where' : 'there are no rounds in it'}`);
}

/** Groups entries that are expected in the order of their rounds. */
async function* roundsOf(batches: EntryBatches, { remarks, text }: ReaderContext): AsyncGenerator<InputRound> {
  const builder = new RoundBuilder(remarks, new RunShape(text));
  let label: RoundLabel | undefined;
  for await (const entries of batches) {
    for (const entry of entries) {
      const order = label === undefined ? 0 : compareRounds(entry.round, label);
      if (order < 0) throw new OutOfOrder();
      const round = order > 0 && builder.take();
      if (round) yield round;
      label = entry.round;
      builder.add(entry);
    }
  }
  const last = builder.take();
  if (last) yield last;
}

async function isInOrder(batches: EntryBatches): Promise<boolean> {
  let label: RoundLabel | undefined;
  for await (const entries of batches) {
    for (const { round } of entries) {
      if (label !== undefined && compareRounds(round, label) < 0) return false;
      label = round;
    }
  }
  return true;
}

/**
 * Gives the rounds of a file, a folder or `-` to `consume`, in order. Input in order is streamed. At the first line that
 * is not, the input is sorted on disk and `consume` is called again.
 */
export async function readRounds<Result>(
  path: string,
  options: ReadRoundsOptions,
  consume: (rounds: AsyncIterable<InputRound>, remarks: Remarks) => Promise<Result>,
): Promise<Result> {
  const input = openInput(path, options);
  const newContext = (): ReaderContext => createContext(options, new Remarks());
  try {
    try {
      const context = newContext();
      if (!options.alwaysSort) return await consume(roundsOf(input.entries(context), context), context.remarks);
    } catch (error) {
      // A refusal may come from a round that only looked complete.
      const isFinal =
        error instanceof InputError ? await isInOrder(input.entries(newContext())) : !(error instanceof OutOfOrder);
      if (isFinal) throw error;
    }
    const context = newContext();
    const { sortedEntries } = await import('./sorter.js');
    return await consume(roundsOf(sortedEntries(input.entries(context), options), context), context.remarks);
  } finally {
    input.close();
  }
}
