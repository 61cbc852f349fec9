// An output replaces only an earlier output of its own sort: never a log, a key or another output.
import { closeSync, existsSync, openSync, readSync, realpathSync, statSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { InputError } from '../errors.js';
import { describeFailure } from './failure.js';
import { fileIdentity } from './file-identity.js';

const START_BYTES = 4096;

export interface OutputSort {
  /** Such as "a page". */
  name: string;
  /** Matches the first 4 KB of such a file. */
  start: RegExp;
}

export interface Output {
  /** Undefined if it was not asked for. */
  path: string | undefined;
  sort: OutputSort;
}

/** Call it before any work is done, so that none is lost. Pipes and devices are always accepted. */
export function refuseOverwriting(outputs: Output[], inputs: (string | undefined)[] = []): void {
  const taken = new Set<string>();
  for (const { path, sort } of outputs) {
    if (path === undefined) continue;
    if (path === '') throw new InputError('an output needs the name of a file');
    try {
      const identity = identityOf(path);
      if (identity === undefined) continue;
      if (taken.has(identity)) throw new InputError(`two outputs would be written to ${path}; give each its own name`);
      taken.add(identity);
      if (existsSync(path)) refuseReplacing(path, sort, inputs);
    } catch (error) {
      throw describeFailure(error, `cannot write ${path}`);
    }
  }
}

function refuseReplacing(path: string, sort: OutputSort, inputs: (string | undefined)[]): void {
  const identity = identityOf(path);
  if (inputs.some((input) => input && existsSync(input) && identityOf(input) === identity)) {
    throw new InputError(`the output would overwrite ${path}, which holds input data; give it another name`);
  }
  const start = startOf(path);
  if (start !== '' && !sort.start.test(start)) {
    throw new InputError(`the output would overwrite ${path}, which is not ${sort.name}; give it another name`);
  }
}

/** The same for every name of one file, existing or not. Undefined for what is no regular file. Throws if it has no folder. */
function identityOf(path: string): string | undefined {
  const stats = statSync(path, { bigint: true, throwIfNoEntry: false });
  if (stats) return stats.isFile() ? fileIdentity(path, stats) : undefined;
  return join(realpathSync(dirname(path)), basename(path));
}

function startOf(path: string): string {
  const descriptor = openSync(path, 'r');
  try {
    const bytes = Buffer.alloc(START_BYTES);
    return bytes.toString('utf8', 0, readSync(descriptor, bytes));
  } finally {
    closeSync(descriptor);
  }
}
