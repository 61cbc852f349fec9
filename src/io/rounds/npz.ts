import { InputError } from '../../errors.js';
import { foldName } from '../fields.js';
import type { Source } from '../source.js';
import { Spool } from '../spool.js';
import type { ReaderContext } from './context.js';
import type { Entry } from './entry.js';
import { listed, missingFields, type RoundField } from './fields.js';
import { agentName, roundLabel } from './labels.js';
import { type Companions, readArray, roundsShape } from './npy.js';
import { holdsNumbers, type NpyArray, readNpyHeader, shapeText } from './npy-header.js';
import { labelsOf, slicesOf } from './npy-values.js';
import { type ZipMember, zipMembers } from './zip.js';

const MAX_LABEL_BYTES = 2 ** 26;

type Arrays = Partial<Record<RoundField, NpyArray>>;

function arrayName(member: ZipMember): string {
  return member.name.slice(0, -'.npy'.length);
}

/** Each field is the array of its name, singular or plural. The proposals may also be the only array left. */
function assignMembers(members: ZipMember[], { map, remarks }: ReaderContext): [RoundField, ZipMember][] {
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

function companionsOf(arrays: Arrays, shape: number[], isOneRound: boolean): Companions {
  const [rounds, agentCount, dimensions] = shape;
  const agents = arrays.agent && labelsOf(checked(arrays.agent, 'agent', [agentCount])).map(agentName);
  const columns = arrays.dimension && labelsOf(checked(arrays.dimension, 'dimension', [dimensions])).map(String);
  const sizes = arrays.sampleSize && checked(arrays.sampleSize, 'sampleSize', [agentCount], [rounds, agentCount]);
  const shared = { agents, columns, sampleSizes: sizes && sampleSizesIn(sizes, shape) };
  if (isOneRound) {
    const accepted = arrays.accepted && checked(arrays.accepted, 'accepted', [dimensions], []);
    return {
      ...shared,
      accepted: accepted && acceptedIn({ ...accepted, shape: [1, ...accepted.shape] }, shape, agents),
    };
  }
  return {
    ...shared,
    rounds: arrays.round && labelsOf(checked(arrays.round, 'round', [rounds])).map(roundLabel),
    accepted:
      arrays.accepted &&
      acceptedIn(checked(arrays.accepted, 'accepted', [rounds, dimensions], [rounds]), shape, agents),
  };
}

export async function* readNpz(source: Source, context: ReaderContext): AsyncGenerator<Entry[]> {
  const members = (await zipMembers(source)).filter((member) => member.name.endsWith('.npy'));
  const spool = new Spool(context.scratch);
  try {
    const arrays: Arrays = {};
    for (const [field, member] of assignMembers(members, context)) {
      arrays[field] = readNpyHeader(await member.open(spool, context.maxDecompressed));
    }
    const proposals = arrays.proposal as NpyArray;
    yield* readArray(
      proposals,
      context,
      companionsOf(arrays, roundsShape(proposals, context), context.fileRound !== undefined),
    );
  } finally {
    spool.close();
  }
}
