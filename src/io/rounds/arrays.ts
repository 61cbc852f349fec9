// Rounds in .npy and .npz files.
import { InputError } from '../../errors.js';
import { foldName } from '../fields.js';
import { MAX_AGENTS_PER_ROUND, MAX_DIMENSIONS, MAX_VALUES_PER_ROUND } from '../limits.js';
import { isSelected } from '../selection.js';
import type { Source } from '../source.js';
import { Spool } from '../spool.js';
import { missingFields, type RoundField } from './fields.js';
import { holdsNumbers, labelsOf, type NpyArray, readNpyHeader, shapeText, slicesOf } from './npy.js';
import type { Entry, ReadContext } from './reading.js';
import { agentName, listed, type RoundLabel, roundLabel, sampleSizeOf } from './values.js';
import type { ZipMember } from './zip.js';

const MAX_LABEL_BYTES = 2 ** 26;

type Arrays = Partial<Record<RoundField, NpyArray>>;

/** What the other arrays of an `.npz` file add to its proposals. */
interface Companions {
  rounds?: RoundLabel[];
  agents?: string[];
  /** These two give one item for each round. */
  accepted?: Iterator<Entry['value'] | undefined>;
  sampleSizes?: Iterator<ArrayLike<number>>;
}

/** The array's shape as (rounds, agents, dimensions). The file of one round has no first axis. */
function roundsShape({ shape, type }: NpyArray, { fileRound }: ReadContext): number[] {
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
function wholeRounds(array: NpyArray, [rounds, agents, dimensions]: number[], context: ReadContext): number {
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

function readArray(array: NpyArray, context: ReadContext, companions: Companions = {}): void {
  const { selection, fields, remarks, fileRound, firstRound = 0, add } = context;
  // An array has no fields but those of its folders.
  if (!isSelected(fields, selection)) {
    remarks.unselectedCount++;
    return;
  }
  const shape = roundsShape(array, context);
  const [, agentCount, dimensions] = shape;
  const { agents = Array.from({ length: agentCount }, (_, index) => String(index)) } = companions;
  const file = array.source.name;
  let index = 0;
  for (const values of slicesOf(array, [wholeRounds(array, shape, context), agentCount, dimensions])) {
    const round = fileRound ?? companions.rounds?.[index] ?? firstRound + index;
    const sampleSizes = Array.from(companions.sampleSizes?.next().value ?? [], sampleSizeOf);
    for (let row = 0; row < agentCount; row++) {
      const value = values.subarray(row * dimensions, (row + 1) * dimensions);
      add({ file, line: null, round, agent: agents[row], value, sampleSize: sampleSizes.at(row) });
    }
    const accepted = companions.accepted?.next().value;
    if (accepted !== undefined) add({ file, line: null, round, agent: null, value: accepted });
    index++;
  }
}

export function readNpy(source: Source, context: ReadContext): void {
  readArray(readNpyHeader(source), context);
}

function arrayName(member: ZipMember): string {
  return member.name.slice(0, -'.npy'.length);
}

/** Each field is the array of its name, singular or plural. The proposals may also be the only array left. */
function assignMembers(members: ZipMember[], { map, remarks }: ReadContext): [RoundField, ZipMember][] {
  if (members.length === 0) throw new InputError('the zip archive holds no .npy array; save a workbook as CSV');
  const assigned: [RoundField, ZipMember][] = [];
  let rest = members;
  for (const field of ['round', 'agent', 'accepted', 'dimension', 'sampleSize', 'proposal'] as const) {
    const names = map[field] ? [foldName(map[field])] : [foldName(field), foldName(`${field}s`)];
    // People also save the proposals themselves as `rounds`.
    const candidates = field !== 'proposal' && rest.length === 1 && !map[field] ? [] : rest;
    let member = candidates.find((candidate) => names.includes(foldName(arrayName(candidate))));
    if (field === 'proposal' && !map.proposal && rest.length === 1) member = rest[0];
    if (member) assigned.push([field, member]);
    else if (field === 'proposal' || map[field]) throw missingFields([field], members.map(arrayName), map, 'array');
    rest = rest.filter((other) => other !== member);
  }
  if (rest.length > 0) remarks.note(`These arrays were not used: ${listed(rest.map(arrayName))}.`);
  return assigned;
}

function checked(array: NpyArray, field: string, ...shapes: number[][]): NpyArray {
  const bytes = array.shape.reduce((product, size) => product * size, array.itemBytes);
  if (!shapes.map(shapeText).includes(shapeText(array.shape))) {
    throw new InputError(
      `expected the ${field} array to have shape ${shapes.map(shapeText).join(' or ')}, got ${shapeText(array.shape)}`,
    );
  }
  if (array.start + bytes !== array.source.size)
    throw new InputError(`the ${field} array is not as long as its header says`);
  if (array.shape.length === 1 ? bytes > MAX_LABEL_BYTES : !holdsNumbers(array.type)) {
    throw new InputError(`expected the ${field} array to hold numbers, or under ${MAX_LABEL_BYTES} bytes of names`);
  }
  return array;
}

/** A vector for each round, or each round's agent by name or index. A negative index is nobody. */
function acceptedIn(array: NpyArray, [rounds, , dimensions]: number[], agents?: string[]): Companions['accepted'] {
  if (array.shape.length === 2) return slicesOf(array, [rounds, 1, dimensions]);
  const names = labelsOf(array).map((label) => {
    if (typeof label === 'string') return label || undefined;
    return label >= 0 ? (agents?.[label] ?? String(label)) : undefined;
  });
  return names.values();
}

/** One row of sizes for all rounds, or one for each. */
function* sampleSizesIn(array: NpyArray, [rounds, agents]: number[]): Generator<ArrayLike<number>> {
  if (array.shape.length === 2) return yield* slicesOf(array, [rounds, agents, 1]);
  const sizes = labelsOf(array).map(Number);
  for (let round = 0; round < rounds; round++) yield sizes;
}

function companionsOf(arrays: Arrays, shape: number[], { fileRound, columns }: ReadContext): Companions {
  const [rounds, agentCount, dimensions] = shape;
  const labels = (field: RoundField, count: number): (string | number)[] | undefined =>
    arrays[field] && labelsOf(checked(arrays[field], field, [count]));
  const agents = labels('agent', agentCount)?.map(agentName);
  columns.name(labels('dimension', dimensions)?.map(String));
  const sizes = arrays.sampleSize && checked(arrays.sampleSize, 'sampleSize', [agentCount], [rounds, agentCount]);
  // The file of one round has no axis of rounds.
  const axis = fileRound === undefined ? [rounds] : [];
  const accepted = arrays.accepted && checked(arrays.accepted, 'accepted', [...axis, dimensions], axis);
  return {
    agents,
    sampleSizes: sizes && sampleSizesIn(sizes, shape),
    rounds: fileRound === undefined ? labels('round', rounds)?.map(roundLabel) : undefined,
    accepted:
      accepted && acceptedIn({ ...accepted, shape: [rounds, ...accepted.shape.slice(axis.length)] }, shape, agents),
  };
}

export async function readNpz(source: Source, context: ReadContext): Promise<void> {
  const { zipMembers } = await import('./zip.js');
  const members = (await zipMembers(source)).filter((member) => member.name.endsWith('.npy'));
  const spool = new Spool(context.scratch);
  try {
    const arrays: Arrays = {};
    for (const [field, member] of assignMembers(members, context)) {
      arrays[field] = readNpyHeader(await member.open(spool, context.maxDecompressed));
    }
    const proposals = arrays.proposal as NpyArray;
    readArray(proposals, context, companionsOf(arrays, roundsShape(proposals, context), context));
  } finally {
    spool.close();
  }
}
