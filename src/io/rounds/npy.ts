import { InputError } from '../../errors.js';
import { isSelected } from '../selection.js';
import type { Source } from '../source.js';
import type { ReaderContext } from './context.js';
import type { Entry } from './entry.js';
import { sampleSizeOf } from './fields.js';
import type { RoundLabel } from './labels.js';
import { MAX_AGENTS_PER_ROUND, MAX_DIMENSIONS, MAX_VALUES_PER_ROUND } from './limits.js';
import { holdsNumbers, type NpyArray, readNpyHeader, shapeText } from './npy-header.js';
import { slicesOf } from './npy-values.js';

/** What the other arrays of an `.npz` file add to its proposals. */
export interface Companions {
  rounds?: RoundLabel[];
  agents?: string[];
  columns?: string[];
  /** These two give one item for each round. */
  accepted?: Iterator<Entry['value'] | undefined>;
  sampleSizes?: Iterator<ArrayLike<number>>;
}

/** The array's shape as (rounds, agents, dimensions). The file of one round has no first axis. */
export function roundsShape({ shape, type }: NpyArray, { fileRound }: ReaderContext): number[] {
  if (!holdsNumbers(type))
    throw new InputError(`expected an array of real numbers, got ${type[0] === 'U' ? 'text' : 'dates'}`);
  const [axes, expected] = fileRound === undefined ? [3, '(rounds, agents, dimensions)'] : [2, '(agents, dimensions)'];
  if (shape.length !== axes || shape.includes(0)) {
    const hint = axes === 3 && shape.length === 2 ? '; for one number from each agent, save array[:, :, None]' : '';
    throw new InputError(`expected an array of shape ${expected}, none of them 0, got ${shapeText(shape)}${hint}`);
  }
  const [agents, dimensions] = shape.slice(-2);
  if (agents > MAX_AGENTS_PER_ROUND || dimensions > MAX_DIMENSIONS || agents * dimensions > MAX_VALUES_PER_ROUND) {
    throw new InputError(
      `the shape ${shapeText(shape)} is over a limit: ${MAX_AGENTS_PER_ROUND} agents, ${MAX_DIMENSIONS} dimensions and ${MAX_VALUES_PER_ROUND} numbers in a round`,
    );
  }
  return axes === 3 ? shape : [1, ...shape];
}

/** How many rounds the file really holds. */
function wholeRounds(array: NpyArray, [rounds, agents, dimensions]: number[], context: ReaderContext): number {
  const { source, start, itemBytes, isFortran } = array;
  const stored = (source.size - start) / (agents * dimensions * itemBytes);
  const origin = { file: source.name, line: null };
  if (stored > rounds) context.remarks.reject(origin, 'more bytes follow the array; a file holds one array');
  if (stored >= rounds) return rounds;
  // In Fortran order every round has lost some of its numbers.
  const whole = isFortran ? 0 : Math.floor(stored);
  context.remarks.reject(origin, `the array is cut short: ${whole} of its ${rounds} rounds are whole`);
  return whole;
}

export function* readArray(array: NpyArray, context: ReaderContext, companions: Companions = {}): Generator<Entry[]> {
  const { selection, fields, remarks } = context;
  // An array has no fields but those of its folders.
  if (!isSelected(fields, selection)) {
    remarks.unselectedCount++;
    return;
  }
  const shape = roundsShape(array, context);
  const [, agentCount, dimensions] = shape;
  const { agents = Array.from({ length: agentCount }, (_, index) => String(index)), columns } = companions;
  const file = array.source.name;
  let index = 0;
  for (const values of slicesOf(array, [wholeRounds(array, shape, context), agentCount, dimensions])) {
    const round = context.fileRound ?? companions.rounds?.[index] ?? context.firstRound + index;
    const sampleSizes = companions.sampleSizes?.next().value;
    const entries = agents.map((agent, row): Entry => {
      const value = values.subarray(row * dimensions, (row + 1) * dimensions);
      return { file, line: null, round, agent, value, columns, sampleSize: sampleSizeOf(sampleSizes?.[row]) };
    });
    const accepted = companions.accepted?.next().value;
    if (accepted !== undefined) entries.push({ file, line: null, round, agent: null, value: accepted });
    yield entries;
    index++;
  }
}

export function readNpy(source: Source, context: ReaderContext): Generator<Entry[]> {
  return readArray(readNpyHeader(source), context);
}
