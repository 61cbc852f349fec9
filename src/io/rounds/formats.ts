import { InputError } from '../../errors.js';
import { bytesAt, type Source } from '../source.js';
import type { Reading } from './entry.js';

const HEAD_BYTES = 4096;
const UNREADABLE: [magic: string, advice: string][] = [
  ['\x28\xb5\x2f\xfd', 'Zstandard data; pipe it through zstd -dc'],
  ['\xfd7zXZ', 'xz data; pipe it through xz -dc'],
  ['BZh9', 'bzip2 data; pipe it through bzip2 -dc'],
  ['\x80', 'a Python pickle; save the array with numpy.save'],
  ['\xd0\xcf\x11\xe0', 'an Excel workbook; save it as CSV'],
];

function isJson(name: string, text: string): boolean {
  if (/\.[ct]sv(\.gz)?$/i.test(name)) return /^\s*\{"/.test(text);
  return /\.(jsonl?|ndjson)(\.gz)?$/i.test(name) || /^\s*[[{]/.test(text) || /\n\{\s*"/.test(text);
}

/** Reads a file in whichever format its first bytes show. Only that format's reader is loaded. */
export async function readSource(source: Source, reading: Reading): Promise<void> {
  const head = bytesAt(source, 0, HEAD_BYTES);
  const magic = head.toString('latin1', 0, 8);
  if (magic.startsWith('\x93NUMPY')) return (await import('./npy.js')).readNpy(source, reading);
  if (magic.startsWith('PK\x03\x04')) return (await import('./npz.js')).readNpz(source, reading);
  if (magic.startsWith('PAR1')) return (await import('./parquet.js')).readParquet(source, reading);
  const text = head.toString();
  if (source.size <= HEAD_BYTES && text.trim() === '') throw new InputError('the file is empty');
  const advice = UNREADABLE.find(([start]) => magic.startsWith(start))?.[1];
  if (!advice && isJson(source.name, text)) return (await import('./json-lines.js')).readJson(source, reading, text);
  if (advice || head.subarray(0, 64).includes(0)) {
    throw new InputError(`expected JSON Lines, CSV, Parquet, .npy or .npz, got ${advice ?? 'other binary data'}`);
  }
  return (await import('./csv.js')).readCsv(source, reading);
}
