// What the commands write: the sorts of file, and the two standard streams.
import { mkdirSync } from 'node:fs';
import { printable } from '../report/terminal.js';
import { describeFailure } from '../system/failure.js';
import type { OutputSort } from '../system/outputs.js';

const jsonOutput = (name: string, format: string): OutputSort => ({
  name,
  start: new RegExp(`^\\s*\\{\\s*"format":\\s*"${format}"`),
});

export const PAGE_OUTPUT: OutputSort = { name: 'a page of byzaudit', start: /^<!doctype html>.*<title>byzaudit /s };
export const PROOFS_OUTPUT: OutputSort = jsonOutput('a file of proofs', 'byzaudit/proofs');
export const PROFILE_OUTPUT: OutputSort = jsonOutput('a profile', 'byzaudit-profile');
export const SNAPSHOT_OUTPUT: OutputSort = jsonOutput('a snapshot', 'byzaudit-guard-snapshot');

export function createFolder(path: string): void {
  try {
    mkdirSync(path, { recursive: true });
  } catch (error) {
    throw describeFailure(error, `cannot create ${path}`);
  }
}

/** Says whether standard output has taken all of it. */
export async function print(pieces: Iterable<string>): Promise<boolean> {
  for (const piece of pieces) process.stdout.write(piece);
  return new Promise((resolve) => process.stdout.write('', (error) => resolve(!error)));
}

export function printLines(lines: string[]): void {
  console.log(lines.map(printable).join('\n'));
}

export function warn(text: string): void {
  process.stderr.write(`byzaudit: ${printable(text)}\n`);
}
