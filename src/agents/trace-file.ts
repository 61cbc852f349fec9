import { InputError } from '../errors.js';
import { listInput } from '../io/folder.js';
import { MAX_LINE_BYTES } from '../io/limits.js';
import { isLineFormat, type LineSink, lineCountOf, lineOf, readJsonLines } from '../io/lines/index.js';
import { openFile } from '../io/open.js';
import { Spool } from '../io/spool.js';
import { failureIn } from '../system/failure.js';
import { writeWholeFile } from '../system/whole-file.js';
import { formatRecord } from './record.js';

const PIECE_CHARACTERS = 2 ** 20;

/** Writes records as JSON Lines, whole or not at all. */
export function writeTrace(path: string, records: Iterable<object>): void {
  if (!(Symbol.iterator in Object(records)))
    throw new InputError(`expected a list of records, such as a trace's "records"`);
  writeWholeFile(path, piecesOf(records));
}

/**
 * The JSON records of some files or folders, one after another, as the audit would find them. Each is at the index of
 * its line if it has one to itself, and a line that cannot be framed is given as an error.
 */
export async function readTraceLines(paths: string[]): Promise<(string | InputError)[]> {
  const entries: (string | InputError)[] = [];
  const spool = new Spool();
  try {
    for (const { path, failure } of paths.flatMap((each) => listInput(each).files)) {
      if (failure) throw new InputError(`cannot read ${path}: ${failure}`);
      await appendLines(entries, path, spool).catch((error) => {
        throw failureIn(path, error);
      });
    }
  } finally {
    spool.close();
  }
  return entries;
}

async function appendLines(entries: (string | InputError)[], path: string, spool: Spool): Promise<void> {
  const { source, format, damage, close } = await openFile(path, { isHeader: () => false }, spool);
  const start = entries.length;
  const put = (line: number, entry: string | InputError): void => {
    while (entries.length < start + line - 1) entries.push('');
    entries.push(entry);
  };
  const sink: LineSink = {
    lines(lines) {
      const texts = new TextDecoder().decode(lines.bytes).split('\n');
      for (let index = 0; index < lineCountOf(lines); index++) put(lineOf(lines, index), texts[index]);
    },
    reject: (line, cause) => put(line, new InputError(cause)),
  };
  try {
    if (damage || !isLineFormat(format)) throw new InputError(damage ?? `expected JSON records, got ${format}`);
    readJsonLines(source, format, MAX_LINE_BYTES, sink);
  } finally {
    close();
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
