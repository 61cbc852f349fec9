import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { InputError } from '../../errors.js';
import { listed } from './fields.js';
import { compareRounds, type RoundLabel, roundLabel } from './labels.js';

const EXTENSION = /\.(jsonl?|ndjson|[ct]sv|parquet|np[yz])(\.gz)?$/i;

export interface RoundFile {
  path: string;
  round: RoundLabel;
}

/** Files that differ only in one number, such as round-7.npy, are the rounds of that number. */
function labelsFor(stems: string[]): RoundLabel[] {
  const parts = stems.map((stem) => /^(.*\D|)(\d{1,15})(\D*)$/.exec(stem));
  const patterns = new Set(parts.map((part) => part && `${part[1]}/${part[3]}`));
  const isNumbered = patterns.size === 1 && !patterns.has(null) && !/^\d{4}-\d\d-\d\d$/.test(stems[0]);
  return isNumbered ? parts.map((part) => roundLabel(part?.[2])) : stems;
}

/** The files of a folder with one for each round, in natural order, and a note on anything else in it. */
export function listRoundFiles(folder: string): { files: RoundFile[]; note?: string } {
  const visible = readdirSync(folder)
    .filter((name) => !name.startsWith('.'))
    .sort();
  const names = visible.filter((name) => EXTENSION.test(name));
  const others = visible.filter((name) => !EXTENSION.test(name));
  if (names.length === 0) {
    throw new InputError(`expected JSON, CSV, Parquet or NumPy files in the folder, got ${listed(others)}`);
  }
  const labels = labelsFor(names.map((name) => name.replace(EXTENSION, '')));
  return {
    files: names
      .map((name, index) => ({ path: join(folder, name), round: labels[index] }))
      .sort((a, b) => compareRounds(a.round, b.round)),
    note:
      others.length > 0
        ? `These were not read, since their names do not end as a format's do: ${listed(others)}.`
        : undefined,
  };
}
