import { InputError } from '../../errors.js';
import type { Source } from '../source.js';
import type { Entry, Reading } from './entry.js';
import type { RoundLabel } from './labels.js';
import { MAX_AGENTS_PER_ROUND, MAX_DIMENSIONS, MAX_VALUES_PER_ROUND } from './limits.js';
import { type NpyArray, readNpyHeader, shapeText } from './npy-header.js';
import { slicesOf } from './npy-values.js';

/** What the other arrays of an `.npz` file add to its proposals. */
export interface Companions {
  rounds?: RoundLabel[];
  agents?: string[];
  accepted?: Iterator<Entry['value'] | undefined>;
}

/** The array's shape as (rounds, agents, dimensions). The file of one round has no first axis. */
export function roundsShape({ shape, type }: NpyArray, { fileRound }: Reading): number[] {
  if (type[0] === 'U') throw new InputError('expected an array of real numbers, got text');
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
function wholeRounds(array: NpyArray, [rounds, agents, dimensions]: number[], reading: Reading): number {
  const { source, start, itemBytes, isFortran } = array;
  const stored = (source.size - start) / (agents * dimensions * itemBytes);
  const origin = { file: source.name, line: null };
  if (stored > rounds) reading.remarks.reject(origin, 'more bytes follow the array; a file holds one array');
  if (stored >= rounds) return rounds;
  // In Fortran order every round has lost some of its numbers.
  const whole = isFortran ? 0 : Math.floor(stored);
  reading.remarks.reject(origin, `the array is cut short: ${whole} of its ${rounds} rounds are whole`);
  return whole;
}

export function readArray(array: NpyArray, reading: Reading, companions: Companions = {}): void {
  const shape = roundsShape(array, reading);
  const [, agentCount, dimensions] = shape;
  const agents = companions.agents ?? Array.from({ length: agentCount }, (_, index) => String(index));
  const file = array.source.name;
  let index = 0;
  for (const values of slicesOf(array, [wholeRounds(array, shape, reading), agentCount, dimensions])) {
    const round = reading.fileRound ?? companions.rounds?.[index] ?? reading.firstRound + index;
    for (let agent = 0; agent < agentCount; agent++) {
      const value = values.subarray(agent * dimensions, (agent + 1) * dimensions);
      reading.add({ file, line: null, round, agent: agents[agent], value });
    }
    const accepted = companions.accepted?.next().value;
    if (accepted !== undefined) reading.add({ file, line: null, round, agent: null, value: accepted });
    index++;
  }
}

export function readNpy(source: Source, reading: Reading): void {
  readArray(readNpyHeader(source), reading);
}
