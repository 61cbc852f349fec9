// The rounds of a file, a folder or `-`, in order.
import { InputError } from '../../errors.js';
import { Input, startReading } from './input.js';
import { describeRejected, type ReadOptions, Remarks } from './reading.js';
import { type InputRound, RoundBuilder } from './round-builder.js';
import { RunShape } from './shape.js';
import { compareRounds, type RoundLabel } from './values.js';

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

/** Hands over each round as the next begins. Returns false at the first entry that is out of order. */
async function stream(input: Input, options: ReadOptions, remarks: Remarks, consumer: Consumer): Promise<boolean> {
  let label: RoundLabel | undefined;
  // A refusal may come from a round that only looked complete, so it waits until the order is certain.
  let failure: { error: unknown } | undefined;
  const reading = startReading(options, remarks, (entry) => {
    const order = label === undefined ? 0 : compareRounds(entry.round, label);
    if (order < 0) throw new Interruption();
    if (order > 0) endRound();
    label = entry.round;
    builder.add(entry);
  });
  const builder = new RoundBuilder(remarks, reading.columns, new RunShape(options.text));

  function endRound(): void {
    const round = builder.take();
    try {
      if (round && !failure) consumer.observe(round);
    } catch (error) {
      failure = { error };
    }
  }

  try {
    await input.read(reading);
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
  const reading = startReading(options, remarks, (entry) => {
    try {
      sorter.add(entry);
    } catch (cause) {
      throw new Interruption('', { cause });
    }
  });
  const builder = new RoundBuilder(remarks, reading.columns, new RunShape(options.text));
  try {
    await input.read(reading);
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
