import { InputError } from '../errors.js';
import { writeWholeFile } from '../system/whole-file.js';
import { formatRecord } from './record.js';

const PIECE_CHARACTERS = 2 ** 20;

/** Writes records as JSON Lines, whole or not at all. */
export function writeTrace(path: string, records: Iterable<object>): void {
  if (!(Symbol.iterator in Object(records)))
    throw new InputError(`expected a list of records, such as a trace's "records"`);
  writeWholeFile(path, piecesOf(records));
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
