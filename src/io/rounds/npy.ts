// NumPy's .npy format, as numpy.lib.format describes it.
import { InputError } from '../../errors.js';
import type { FloatArray } from '../../vector.js';
import { bytesAt, CHUNK_BYTES, type Source } from '../source.js';
import { SECOND_NS, shown, timeText } from './values.js';

const MAGIC = '\x93NUMPY';
/** NumPy's own default limit. */
const MAX_HEADER_BYTES = 10_000;
const UNSUPPORTED: Record<string, string> = {
  c: 'complex numbers',
  O: 'pickled Python objects',
  V: 'structured records',
  S: 'byte strings',
  M: 'dates',
  m: 'durations',
};

/** An array in Fortran order is read once for each block, so its blocks are large. */
const FORTRAN_BLOCK_BYTES = 2 ** 26;
/** Skipping fewer bytes than this costs more than reading them. */
const MIN_SKIPPED_BYTES = 2 ** 13;

const INTEGER_ARRAYS = {
  b1: Uint8Array,
  u1: Uint8Array,
  u2: Uint16Array,
  u4: Uint32Array,
  u8: BigUint64Array,
  i1: Int8Array,
  i2: Int16Array,
  i4: Int32Array,
  i8: BigInt64Array,
};

const NANOSECONDS: Record<string, bigint> = {
  ...{ ns: 1n, us: 1000n, ms: 1_000_000n, s: SECOND_NS },
  ...{ m: 60n * SECOND_NS, h: 3600n * SECOND_NS, D: 86_400n * SECOND_NS, W: 604_800n * SECOND_NS },
};
const NOT_A_TIME = -(2n ** 63n);

export interface NpyArray {
  source: Source;
  /** NumPy's kind and size without the byte order, such as `f8`, `U12` or `M8[ns]`. */
  type: string;
  itemBytes: number;
  isBigEndian: boolean;
  isFortran: boolean;
  shape: number[];
  /** Where the data begins. */
  start: number;
}

export function holdsNumbers(type: string): boolean {
  return !'UM'.includes(type[0]);
}

export function shapeText(shape: number[]): string {
  return `(${shape.join(', ')}${shape.length === 1 ? ',' : ''})`;
}

function headerText(source: Source): { text: string; start: number } {
  const prefix = bytesAt(source, 0, 12);
  if (prefix.length < 12 || prefix.toString('latin1', 0, 6) !== MAGIC) {
    throw new InputError('expected a .npy array, which this is not, or which is cut short');
  }
  const [major, minor] = prefix.subarray(6);
  if (major < 1 || major > 3 || minor !== 0)
    throw new InputError(`expected .npy version 1.0 to 3.0, got ${major}.${minor}`);
  const [textStart, length] = major === 1 ? [10, prefix.readUInt16LE(8)] : [12, prefix.readUInt32LE(8)];
  if (length > MAX_HEADER_BYTES) {
    throw new InputError(`the array's header has ${length} bytes, and the limit is ${MAX_HEADER_BYTES}`);
  }
  if (textStart + length > source.size) throw new InputError("the array's header is cut short");
  return { text: bytesAt(source, textStart, length).toString('latin1'), start: textStart + length };
}

/** The header is a Python dictionary with exactly three keys. It is matched, never evaluated. */
function headerFields(text: string): Record<string, string> {
  const item = /\s*['"](descr|fortran_order|shape)['"]\s*:\s*('[^']*'|"[^"]*"|True|False|\([^()]*\))\s*(?:,|$)/gy;
  const body = /^\{(.*)\}$/s.exec(text.trim())?.[1].trim() ?? '';
  const items = [...body.matchAll(item)];
  const fields = Object.fromEntries(items.map(([, name, value]) => [name, value]));
  if (items.length === 3 && Object.keys(fields).length === 3 && items.map(([all]) => all).join('') === body)
    return fields;
  if (/['"]descr['"]\s*:\s*\[/.test(text))
    throw new InputError(`expected an array of real numbers, got ${UNSUPPORTED.V}`);
  throw new InputError(`the array's header is malformed: ${shown(text.trim())}`);
}

function parseShape(text: string): number[] {
  // Python 2 wrote long integers with an L.
  const sizes =
    /^\((\d{1,15}L?,)*(\d{1,15}L?)?\)$/.test(text.replace(/\s*([(,)])\s*/g, '$1')) && (text.match(/\d+/g) ?? []);
  if (!sizes) throw new InputError(`the array's shape is malformed: ${shown(text)}`);
  return sizes.map(Number);
}

export function readNpyHeader(source: Source): NpyArray {
  const { text, start } = headerText(source);
  const { descr, fortran_order: order, shape } = headerFields(text);
  const [, byteOrder, type] =
    /^['"]([<>|=]?)(f[248]|[iu][1248]|b1|U[1-9]\d{0,2}|M8\[(?:[YMWDhms]|[mun]s)\])['"]$/.exec(descr) ?? [];
  if (!type) {
    const got = UNSUPPORTED[descr[2]] ?? 'the type';
    throw new InputError(
      `expected an array of float16, float32, float64 or integers, got ${got} ${shown(descr.slice(1, -1))}`,
    );
  }
  if (order !== 'True' && order !== 'False') throw new InputError(`the array's order is malformed: ${shown(order)}`);
  const itemBytes = Number.parseInt(type.slice(1), 10) * (type[0] === 'U' ? 4 : 1);
  return {
    source,
    type,
    itemBytes,
    isBigEndian: byteOrder === '>',
    isFortran: order === 'True',
    shape: parseShape(shape),
    start,
  };
}

let halves: Float32Array | undefined;

function halfValue(bits: number): number {
  const [exponent, fraction] = [(bits >> 10) & 31, bits & 1023];
  const sign = bits >> 15 ? -1 : 1;
  if (exponent === 31) return fraction ? Number.NaN : sign * Infinity;
  return sign * (exponent ? (1024 + fraction) * 2 ** (exponent - 25) : fraction * 2 ** -24);
}

/** The numbers in aligned bytes, which it may change or share. Float16 becomes float32, and integers float64. */
function decode(bytes: Buffer, { type, itemBytes, isBigEndian }: NpyArray): FloatArray {
  if (isBigEndian && itemBytes > 1) bytes[`swap${itemBytes * 8}` as 'swap16' | 'swap32' | 'swap64']();
  const view = [bytes.buffer as ArrayBuffer, bytes.byteOffset, bytes.length / itemBytes] as const;
  if (type === 'f4') return new Float32Array(...view);
  if (type === 'f8') return new Float64Array(...view);
  const isHalf = type === 'f2';
  const items = new INTEGER_ARRAYS[isHalf ? 'u2' : (type as keyof typeof INTEGER_ARRAYS)](...view);
  const values = isHalf ? new Float32Array(items.length) : new Float64Array(items.length);
  if (isHalf) halves ??= new Float32Array(2 ** 16).map((_, bits) => halfValue(bits));
  const table = isHalf ? halves : undefined;
  for (let index = 0; index < items.length; index++)
    values[index] = table ? table[Number(items[index])] : Number(items[index]);
  return values;
}

/** Gathers `count` rounds of an array whose first axis varies fastest, into the order in which the last one does. */
function fortranBlock(
  array: NpyArray,
  [rounds, agents, dimensions]: number[],
  first: number,
  count: number,
): FloatArray {
  const { source, start, itemBytes, type } = array;
  const roundLength = agents * dimensions;
  const block = new (type === 'f2' || type === 'f4' ? Float32Array : Float64Array)(count * roundLength);
  const isDense = (rounds - count) * itemBytes < MIN_SKIPPED_BYTES;
  const seriesPerRead = isDense ? Math.ceil(CHUNK_BYTES / (rounds * itemBytes)) : 1;
  for (let from = 0; from < roundLength; from += seriesPerRead) {
    const seriesCount = Math.min(seriesPerRead, roundLength - from);
    const length = ((seriesCount - 1) * rounds + count) * itemBytes;
    const values = decode(bytesAt(source, start + (from * rounds + first) * itemBytes, length), array);
    for (let series = 0; series < seriesCount; series++) {
      const place = ((from + series) % agents) * dimensions + Math.floor((from + series) / agents);
      for (let round = 0; round < count; round++) block[round * roundLength + place] = values[series * rounds + round];
    }
  }
  return block;
}

/** The rounds of an array seen as `shape`, which has three axes. Each is agent after agent, and valid until the next. */
export function* slicesOf(array: NpyArray, shape: number[]): Generator<FloatArray> {
  const [rounds, agents, dimensions] = shape;
  const roundLength = agents * dimensions;
  const roundBytes = roundLength * array.itemBytes;
  const perBlock = Math.min(
    rounds,
    Math.ceil(array.isFortran ? FORTRAN_BLOCK_BYTES / (8 * roundLength) : CHUNK_BYTES / roundBytes),
  );
  const buffer = Buffer.allocUnsafeSlow(array.isFortran ? 0 : perBlock * roundBytes);
  for (let first = 0; first < rounds; first += perBlock) {
    const count = Math.min(perBlock, rounds - first);
    const bytes = buffer.subarray(0, count * roundBytes);
    array.source.read(bytes, array.start + first * roundBytes);
    const block = array.isFortran ? fortranBlock(array, shape, first, count) : decode(bytes, array);
    for (let round = 0; round < count; round++) yield block.subarray(round * roundLength, (round + 1) * roundLength);
  }
}

function datetimeText(count: bigint, unit: string): string {
  if (count === NOT_A_TIME) return 'NaT';
  if (unit in NANOSECONDS) return timeText(count * NANOSECONDS[unit]);
  return new Date(Date.UTC(1970, Number(count) * (unit === 'Y' ? 12 : 1))).toJSON()?.replace(/T.*/, '');
}

/** The items of an array with one axis, as names, times or numbers. */
export function labelsOf(array: NpyArray): (string | number)[] {
  const { source, start, itemBytes, shape } = array;
  const bytes = bytesAt(source, start, shape[0] * itemBytes);
  if (array.type[0] === 'M') {
    const counts = new BigInt64Array((array.isBigEndian ? bytes.swap64() : bytes).buffer);
    return Array.from(counts, (count) => datetimeText(count, array.type.slice('M8['.length, -1)));
  }
  if (array.type[0] !== 'U') return [...decode(bytes, array)];
  const points = new Uint32Array((array.isBigEndian ? bytes.swap32() : bytes).buffer).map((point) =>
    point > 0x10ffff ? 0xfffd : point,
  );
  const width = itemBytes / 4;
  return Array.from({ length: shape[0] }, (_, index) =>
    String.fromCodePoint(...points.subarray(index * width, (index + 1) * width)).replace(/\0+$/, ''),
  );
}
