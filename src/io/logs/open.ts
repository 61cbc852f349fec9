// Opens what the user named as JSON Lines that can be read at any position, by any thread.
import { closeSync, createReadStream, openSync, statSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Input, LogFile } from '../../audit/storage.js';
import { InputError } from '../../errors.js';
import { describeFailure } from '../../system/failure.js';
import { bytesAt, sourceOfDescriptor } from '../source.js';
import { LOG_FORMATS, type Opening } from './opening.js';

export type { FormatOptions, Opening, Spool } from './opening.js';

export const STANDARD_INPUT = '-';

const SNIFFED_BYTES = 16;
const RECORD_START = /^\uFEFF?\{ ?"/;

export async function openInput(path: string, opening: Opening): Promise<Input> {
  checkOptions(opening);
  const name = path === STANDARD_INPUT ? 'standard input' : path;
  try {
    if (path === STANDARD_INPUT || !statSync(path).isDirectory()) {
      const file = path === STANDARD_INPUT ? openStream(name, process.stdin, opening) : openFile(path, opening);
      return { name, files: [await file], isFolder: false };
    }
    const { openFolder } = await import('./folder.js');
    return { name, files: await openFolder(path, opening, openFile), isFolder: true };
  } catch (error) {
    throw describeFailure(error, `cannot read ${(error as NodeJS.ErrnoException).path ?? name}`);
  }
}

function checkOptions({ format, maxDecompressed }: Opening): void {
  if (format !== undefined && !LOG_FORMATS.includes(format)) {
    throw new InputError(`expected one of ${LOG_FORMATS.join(', ')} as the format, got ${JSON.stringify(format)}`);
  }
  if (maxDecompressed !== undefined && !(maxDecompressed > 0)) {
    throw new InputError(`expected a size above 0 as the limit on decompression, got ${maxDecompressed}`);
  }
}

async function openFile(path: string, opening: Opening): Promise<LogFile> {
  const stats = statSync(path);
  if (!stats.isFile()) return openStream(path, createReadStream(path), opening);
  const descriptor = openSync(path, 'r');
  try {
    opening.onFile(path, stats);
    const source = sourceOfDescriptor(path, descriptor, stats.size);
    const isPlain =
      !opening.decoder &&
      (opening.format ?? 'jsonl') === 'jsonl' &&
      RECORD_START.test(bytesAt(source, 0, SNIFFED_BYTES).toString());
    const converted = isPlain ? undefined : await (await import('./convert.js')).convertFile(source, opening);
    return converted ?? { name: path, source: { path: resolve(path) }, size: stats.size };
  } finally {
    closeSync(descriptor);
  }
}

async function openStream(name: string, stream: AsyncIterable<Uint8Array>, opening: Opening): Promise<LogFile> {
  return (await import('./convert.js')).convertStream(name, stream, opening);
}
