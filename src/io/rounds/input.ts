import { statSync } from 'node:fs';
import { InputError } from '../../errors.js';
import { describeFailure } from '../../system/failure.js';
import type { Source } from '../source.js';
import type { Reading } from './entry.js';
import { readSource } from './formats.js';
import { nameOf, type OpenFile, openFile } from './open.js';

export type OnProgress = (doneBytes: number, totalBytes: number) => void;

/** A file, a folder or standard input, which can be read more than once. */
export interface Input {
  read(reading: Reading, onProgress?: OnProgress): Promise<void>;
  close(): void;
}

function watched(source: Source, onProgress?: OnProgress): Source {
  if (!onProgress) return source;
  let done = 0;
  function read(target: Uint8Array, position: number): void {
    source.read(target, position);
    done = Math.min(source.size, done + target.length);
    onProgress?.(done, source.size);
  }
  return { ...source, read };
}

/** A fault that ends the reading of a file is one more rejection: what was read before it still counts. */
async function readFile({ source, damage }: OpenFile, reading: Reading, onProgress?: OnProgress): Promise<void> {
  const origin = { file: source.name, line: null };
  if (damage) reading.remarks.reject(origin, damage);
  await readSource(watched(source, onProgress), reading).catch((error) => reading.remarks.rejectFor(origin, error));
}

async function openFolder(folder: string): Promise<Input> {
  const { files, note } = (await import('./folder.js')).listRoundFiles(folder);
  const sizes = files.map(({ path }) => statSync(path, { throwIfNoEntry: false })?.size ?? 0);
  const total = sizes.reduce((sum, size) => sum + size, 0);
  async function read(reading: Reading, onProgress?: OnProgress): Promise<void> {
    if (note) reading.remarks.note(note);
    let done = 0;
    for (const [index, { path, round }] of files.entries()) {
      const file = await openFile(path, reading.scratch).catch((error) =>
        reading.remarks.rejectFor({ file: path, line: null }, error),
      );
      if (file) await readFile(file, { ...reading, fileRound: round }).finally(file.close);
      done += sizes[index];
      onProgress?.(done, total);
    }
  }
  return { read, close() {} };
}

export async function openInput(path: string, scratch?: string): Promise<Input> {
  try {
    if (path !== '-' && statSync(path).isDirectory()) return await openFolder(path);
    const file = await openFile(path, scratch);
    return { read: (reading, onProgress) => readFile(file, reading, onProgress), close: file.close };
  } catch (error) {
    const failure = describeFailure(error, 'cannot read');
    throw failure instanceof InputError
      ? new InputError(`${nameOf(path)}: ${failure.message}`, { cause: error })
      : failure;
  }
}
