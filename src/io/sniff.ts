// Tells a file's format. Suspects write the lines but not the name, so the name decides. Where it says nothing, lines
// from both ends of the file decide together, and whole JSON records among them outweigh whatever another imitates.
import { InputError } from '../errors.js';
import type { LineFormat } from './lines/index.js';
import { bytesAt, type Source, skipZeros } from './source.js';
import { findTable, type IsHeader } from './table.js';
import { type Encoding, markedEncoding } from './utf16.js';

export type FormatName = LineFormat | 'csv' | 'parquet' | 'npy' | 'npz';

export interface SniffOptions {
  /** Overrides each file's name and content. */
  format?: FormatName | 'tsv';
  isHeader: IsHeader;
}

const SAMPLE_BYTES = 2 ** 16;
/** Stops the search for records, since a verdict on them needs no more. */
const ENOUGH_RECORDS = 2;

/** `jsonl` and `json` stand for the two alike, since people save either under both names. */
const ENDINGS: Record<string, FormatName | undefined> = {
  jsonl: 'jsonl',
  ndjson: 'jsonl',
  json: 'json',
  csv: 'csv',
  tsv: 'csv',
  parquet: 'parquet',
  npy: 'npy',
  npz: 'npz',
};

const HEAD_BYTES = 8;
const GZIP_MAGIC = '\x1f\x8b';
const MAGIC: [start: string, format: FormatName][] = [
  ['PAR1', 'parquet'],
  ['\x93NUMPY', 'npy'],
  ['PK\x03\x04', 'npz'],
];

const UNREADABLE: [start: RegExp, advice: string][] = [
  [/^28b52ffd/, 'Zstandard data; pipe it through zstd -dc'],
  [/^fd377a585a/, 'xz data; pipe it through xz -dc'],
  [/^425a683.314159/, 'bzip2 data; pipe it through bzip2 -dc'],
  [/^1f8b08/, 'gzip data inside gzip data; pipe it through gzip -dc'],
  [/^d0cf11e0/, 'an Excel workbook; save it as CSV'],
  [/^800[2-5]/, 'a Python pickle; save the array with numpy.save'],
  [/^4c504b53484852/, 'a binary journal; export it with journalctl -o json --all'],
];

/** The ending that tells the format, before those of rotation and compression: `jsonl` in `a.jsonl.2.gz`. */
function endingOf(name: string): string {
  return /\.([a-z]+)(?:[.-]\d[\d_T-]*)?(?:\.gz)?$/i.exec(name)?.[1].toLowerCase() ?? '';
}

/** The lines at a file's start and, if it is longer, at its end. Those at the edge of a sample may be cut. */
function* samplesOf(source: Source): Generator<string[]> {
  const start = skipZeros(source, 0);
  const linesAt = (position: number): string[] => bytesAt(source, position, SAMPLE_BYTES).toString().split('\n');
  yield linesAt(start);
  const tail = Math.max(start + SAMPLE_BYTES, source.size - SAMPLE_BYTES);
  if (tail < source.size) yield linesAt(tail).slice(1);
}

/** No cell of a table, and no part of a pretty-printed document, is a whole object at the start of a line. */
function isRecordLine(line: string): boolean {
  try {
    return /^\uFEFF?\{\s*"[^"].*\}\s*$/s.test(line) && JSON.parse(line.trim()) !== undefined;
  } catch {
    return false;
  }
}

/** Counts the lines that are records. The last element of an array looks like one, and counts only if asked. */
function countRecords(source: Source, countsElements = false): number {
  let count = 0;
  for (const lines of samplesOf(source)) {
    for (const [index, line] of lines.entries()) {
      if (!isRecordLine(line) || (!countsElements && /[,[]\s*$/.test(lines[index - 1]?.slice(-4) ?? ''))) continue;
      if (++count === ENOUGH_RECORDS) return count;
    }
  }
  return count;
}

export function hasRecordLines(source: Source): boolean {
  return countRecords(source) > 0;
}

export function isGzip(source: Source): boolean {
  return bytesAt(source, 0, 2).toString('latin1') === GZIP_MAGIC;
}

/** Whether the first bytes are those of gzip, UTF-16 or a binary format. */
export function startsAsBinary(head: Buffer): boolean {
  const text = head.toString('latin1', 0, HEAD_BYTES);
  return (
    text.startsWith(GZIP_MAGIC) || MAGIC.some(([start]) => text.startsWith(start)) || markedEncoding(head) !== 'utf-8'
  );
}

/** A first line may imitate a byte-order mark, so most newlines must bear it out. */
export function encodingOf(source: Source): Encoding {
  const encoding = markedEncoding(bytesAt(source, 0, 2));
  if (encoding === 'utf-8') return encoding;
  const lines = [...samplesOf(source)].flat();
  const wide = lines.filter((line) => line.startsWith('\0') || line.endsWith('\0')).length;
  return 2 * wide > lines.length || !hasRecordLines(source) ? encoding : 'utf-8';
}

export function sniff(source: Source, { format, isHeader }: SniffOptions): FormatName {
  const ending = endingOf(source.name);
  if (/^t(ar|gz)$/.test(ending)) throw new InputError('a tar archive cannot be read; unpack it, and name the folder');
  const head = bytesAt(source, 0, HEAD_BYTES);
  const advice = UNREADABLE.find(([start]) => start.test(head.toString('hex')))?.[1];
  if (advice && !hasRecordLines(source)) throw new InputError(`cannot read ${advice}`);
  if (format) return format === 'tsv' ? 'csv' : format;

  const named = Object.hasOwn(ENDINGS, ending) ? ENDINGS[ending] : undefined;
  if (named && named !== 'jsonl' && named !== 'json') return named;
  const magic = MAGIC.find(([start]) => head.toString('latin1').startsWith(start))?.[1];
  if (!named && magic === 'parquet' && bytesAt(source, source.size - 4, 4).toString() === 'PAR1') return magic;
  const records = countRecords(source, named === 'jsonl');
  if (records >= ENOUGH_RECORDS) return 'jsonl';
  if (!named && magic && records === 0) return magic;

  const [lines] = samplesOf(source);
  const isDocument = /^\s*(\[\s*([[\]{"]|$)|\{\s*$|\{\s*".*([[{,:]\s*$|\}\s*\{"))/s.test(
    lines.find((line) => line.trim()) ?? '',
  );
  if (named === 'json' || isDocument) return records > 0 && !isDocument ? 'jsonl' : 'json';
  return !named && isTable(source, lines, records, isHeader) ? 'csv' : 'jsonl';
}

/** Text that is no table is read as JSON Lines, so that each of its lines is rejected on its own. */
function isTable(source: Source, lines: string[], records: number, isHeader: IsHeader): boolean {
  if (lines[0].trim() === '' && lines.length === 1) return false;
  const { header, headerLine, delimiter, hasWantedHeader } = findTable(source, isHeader);
  if (records > 0)
    return hasWantedHeader && lines.slice(headerLine).filter((line) => line.includes(delimiter)).length > 2;
  return hasWantedHeader || (header.length > 2 && !lines.some((line) => /\{"[^"]|\0/.test(line)));
}
