import { constants, createReadStream, openSync, statSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { Socket } from 'node:net';
import { addAbortSignal } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { InputError } from '../../errors.js';
import { describeFailure } from '../../system/failure.js';
import { listInput, nameOf, STANDARD_INPUT } from '../folder.js';
import { MAX_ROUND_LINE_BYTES } from '../limits.js';
import { isLineFormat, LineFeed } from '../lines/index.js';
import { CHUNK_BYTES } from '../source.js';
import { contextOfFile, createContext, type ReadOptions } from './context.js';
import type { Entry, Remarks } from './entry.js';
import { JsonEntries } from './json-lines.js';
import { type LateChoice, liveRounds } from './live.js';
import type { InputRound } from './round-builder.js';
import { RunShape } from './shape.js';

const POLL_MILLISECONDS = 100;
const NOT_TEXT = ['\x1f\x8b', '\x93NUMPY', 'PK\x03\x04', 'PAR1', '\xff\xfe'];

type FollowOptions = ReadOptions & { signal?: AbortSignal };

/** The bytes of a file and whatever is appended to it, until it is cut or another file takes its name. */
async function* growingFile(path: string, signal?: AbortSignal): AsyncGenerator<Buffer> {
  const file = await open(path);
  try {
    const buffer = Buffer.allocUnsafe(CHUNK_BYTES);
    const { ino } = await file.stat({ bigint: true });
    for (let position = 0; ; signal?.throwIfAborted()) {
      // Looked at before the read, so that the last lines of a rotated file are not missed.
      const named = statSync(path, { bigint: true, throwIfNoEntry: false });
      const { bytesRead } = await file.read(buffer, 0, CHUNK_BYTES, position);
      position += bytesRead;
      if (bytesRead > 0) yield buffer.subarray(0, bytesRead);
      else if (named && (named.ino === ino ? named.size < position : named.size > 0)) return;
      else await sleep(POLL_MILLISECONDS, undefined, { signal });
    }
  } finally {
    await file.close();
  }
}

/** A pipe, or one file after another as they are rotated. */
function* liveSources(path: string, signal?: AbortSignal): Generator<AsyncIterable<Buffer>> {
  const stats = path === STANDARD_INPUT ? undefined : statSync(path);
  while (stats?.isFile()) yield growingFile(path, signal);
  // A file stream would wait for a named pipe in a thread, which no signal ends.
  const fifo =
    stats?.isFIFO() && new Socket({ fd: openSync(path, constants.O_RDONLY | constants.O_NONBLOCK), writable: false });
  const stream = fifo || (stats ? createReadStream(path) : process.stdin);
  yield signal ? addAbortSignal(signal, stream) : stream;
}

async function* liveEntries(path: string, options: FollowOptions, remarks: Remarks): AsyncGenerator<Entry[]> {
  const { format = 'jsonl', signal } = options;
  const { name, isFolder, files } = listInput(path);
  const refusal = new InputError(`${name}: only lines of JSON in plain UTF-8, in one file or a pipe, can be followed`);
  if (isFolder || !isLineFormat(format)) throw refusal;
  const entries = new JsonEntries(name, contextOfFile(createContext(options, remarks), files[0].fields));
  for (const source of liveSources(path, signal)) {
    const feed = new LineFeed(format, MAX_ROUND_LINE_BYTES, entries);
    let isStart = true;
    for await (const bytes of source) {
      if (isStart && NOT_TEXT.some((magic) => bytes.toString('latin1', 0, 8).startsWith(magic))) throw refusal;
      isStart = false;
      feed.push(bytes);
      yield* entries.batches();
    }
    feed.end();
    yield* entries.batches();
  }
}

/** The rounds of a stream of JSON Lines, each as soon as it is over. A pipe is read to its end, a file until `signal`. */
export async function* followRounds(
  path: string,
  options: FollowOptions,
  remarks: Remarks,
): AsyncGenerator<InputRound | LateChoice> {
  try {
    yield* liveRounds(liveEntries(path, options, remarks), remarks, new RunShape(options.text));
  } catch (error) {
    throw describeFailure(error, `${nameOf(path)}: cannot read`);
  }
}
