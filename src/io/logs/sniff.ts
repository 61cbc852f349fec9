// Tells a log's format from its name and its first bytes. Suspects write the lines but not the name, so whatever a
// first line imitates, records on the lines after it make the file JSON Lines. A payload in a binary file can imitate
// those too, so the file's name, or a start and an end that both fit, outweigh them.
import { type Content, HEAD_BYTES } from '../content.js';
import type { LogFormat } from './opening.js';

export type Wrapping = 'gzip' | 'utf-16le' | 'utf-16be';

const OTHER_FORMATS: [magic: RegExp, advice: string][] = [
  [/^28b52ffd/, 'Zstandard data; pipe it through zstd -dc'],
  [/^fd377a585a/, 'xz data; pipe it through xz -dc'],
  [/^425a683.314159/, 'bzip2 data; pipe it through bzip2 -dc'],
  [/^1f8b08/, 'gzip data inside gzip data; pipe it through gzip -dc'],
  [/^504b0304/, 'a zip archive or a workbook; unpack it, or save it as CSV'],
  [/^d0cf11e0/, 'an Excel workbook; save it as CSV'],
];

function isRecord(line: string): boolean {
  try {
    return /^\{\s*"[^"]/.test(line) && JSON.parse(line) !== undefined;
  } catch {
    return false;
  }
}

/** Whether a line is a whole object, where no JSON document and no table could have one. */
function hasRecordLines({ head, tail }: Content): boolean {
  return [head, tail].some((bytes) => {
    const lines = (bytes?.toString() ?? '')
      .split('\n')
      .map((line) => line.trim())
      .filter(Boolean);
    return lines.some((line, index) => index > 0 && !/[,:[]/.test(lines[index - 1].slice(-1)) && isRecord(line));
  });
}

function extensionOf(name: string): string | undefined {
  return /\.(\w+)(?:\.gz)?$/i.exec(name)?.[1].toLowerCase();
}

/** True also for a stream whose end is not yet known. */
function mayEndWith({ head, tail }: Content, ending: RegExp): boolean {
  return (!tail && head.length === HEAD_BYTES) || ending.test((tail ?? head).subarray(-4).toString('hex'));
}

function isPlainly(kind: Wrapping | 'parquet', content: Content): boolean {
  const start = content.head.toString('hex', 0, 5);
  if (kind === 'gzip') return /\.t?gz$/i.test(content.name);
  if (kind === 'parquet')
    return extensionOf(content.name) === kind || (start === '5041523115' && mayEndWith(content, /50415231$/));
  return /^(fffe..00|feff00)/.test(start) && mayEndWith(content, /00(..)?$/);
}

export function wrappingOf(content: Content): Wrapping | undefined {
  const magic = content.head.toString('hex', 0, 2);
  const wrapping = ({ '1f8b': 'gzip', fffe: 'utf-16le', feff: 'utf-16be' } as const)[magic];
  return wrapping && (isPlainly(wrapping, content) || !hasRecordLines(content)) ? wrapping : undefined;
}

/** Undefined for text that shows nothing, which may be a table. */
export function formatOf(content: Content): LogFormat | undefined {
  const extension = extensionOf(content.name);
  const isParquet = content.head.toString('latin1', 0, 4) === 'PAR1';
  const text = content.head.toString().trimStart();
  if (isParquet && isPlainly('parquet', content)) return 'parquet';
  if (text === '' || /^\{ ?"/.test(text)) return 'jsonl';
  if (extension === 'csv' || extension === 'tsv') return extension;
  if (hasRecordLines(content)) return 'jsonl';
  if (isParquet) return 'parquet';
  return /^[[{]/.test(text) && !/^\[ *[a-z\d]/i.test(text) ? 'json' : undefined;
}

/** What to do about data that no reader here takes, if this is such. */
export function adviceOn(content: Content): string | undefined {
  if (/\.(tar|tar\.gz|tgz)$/i.test(content.name)) return 'a tar archive; unpack it, and name the folder';
  const start = content.head.toString('hex', 0, 8);
  const advice = OTHER_FORMATS.find(([magic]) => magic.test(start))?.[1];
  return advice && !hasRecordLines(content) ? advice : undefined;
}
