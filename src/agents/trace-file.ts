import { readFileSync } from 'node:fs';
import { InputError } from '../errors.js';
import { describeFailure } from '../system/failure.js';
import { writeWholeFile } from '../system/whole-file.js';
import { formatRecord } from './record.js';

const PIECE_CHARACTERS = 2 ** 20;

/** Writes records as JSON Lines, whole or not at all. */
export function writeTrace(path: string, records: Iterable<object>): void {
  if (!(Symbol.iterator in Object(records)))
    throw new InputError(`expected a list of records, such as a trace's "records"`);
  writeWholeFile(path, piecesOf(records));
}

/** The lines of a file. Each is decoded on its own, since one string could not hold a large trace. */
export function* readLines(path: string): Generator<string> {
  let bytes: Buffer;
  try {
    bytes = readFileSync(path);
  } catch (error) {
    throw describeFailure(error, `cannot read ${path}`);
  }
  for (let start = 0, end = 0; start < bytes.length; start = end + 1) {
    end = bytes.indexOf(10, start);
    if (end < 0) end = bytes.length;
    yield bytes.toString('utf8', start, end);
  }
}

function* piecesOf(records: Iterable<object>): Generator<string> {
  let piece = '';
  for (const record of records) {
    piece += `${formatRecord(record)}\n`;
    if (piece.length < PIECE_CHARACTERS) continue;
    yield piece;
    piece = '';
  }
  yield piece;
}
