import { InputError } from '../../errors.js';
import { bytesAt, type Source } from '../source.js';
import { shown } from './labels.js';
import { MAX_ARRAY_HEADER_BYTES } from './limits.js';

const MAGIC = '\x93NUMPY';
const UNSUPPORTED: Record<string, string> = {
  c: 'complex numbers',
  O: 'pickled Python objects',
  V: 'structured records',
  S: 'byte strings',
  M: 'dates',
  m: 'durations',
};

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
  if (length > MAX_ARRAY_HEADER_BYTES) {
    throw new InputError(`the array's header has ${length} bytes, and the limit is ${MAX_ARRAY_HEADER_BYTES}`);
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
