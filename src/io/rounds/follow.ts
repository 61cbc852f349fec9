import { createReadStream, statSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { addAbortSignal } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { InputError } from '../../errors.js';
import { describeFailure } from '../../system/failure.js';
import { listInput, nameOf } from '../folder.js';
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

/** The bytes of a file, and then whatever is appended to it. */
async function* growingFile(path: string, signal?: AbortSignal): AsyncGenerator<Buffer> {
  const file = await open(path);
  try {
    const buffer = Buffer.allocUnsafe(CHUNK_BYTES);
    const { ino } = await file.stat({ bigint: true });
    for (let position = 0; ; signal?.throwIfAborted()) {
      const { bytesRead } = await file.read(buffer, 0, CHUNK_BYTES, position);
      position += bytesRead;
      if (bytesRead > 0) {
        yield buffer.subarray(0, bytesRead);
        continue;
      }
      const now = statSync(path, { bigint: true });
      if (now.ino !== ino || now.size < position)
        throw new InputError(`${path}: the file was replaced or cut while it was followed`);
      await sleep(POLL_MILLISECONDS, undefined, { signal });
    }
  } finally {
    await file.close();
  }
}

function liveBytes(path: string, signal?: AbortSignal): AsyncIterable<Buffer> {
  if (path !== '-' && statSync(path).isFile()) return growingFile(path, signal);
  const stream = path === '-' ? process.stdin : createReadStream(path);
  return signal ? addAbortSignal(signal, stream) : stream;
}

async function* liveEntries(path: string, options: FollowOptions, remarks: Remarks): AsyncGenerator<Entry[]> {
  const { format = 'jsonl', signal } = options;
  const { name, isFolder, files } = listInput(path);
  const refusal = new InputError(`${name}: only lines of JSON in plain UTF-8, in one file or a pipe, can be followed`);
  if (isFolder || !isLineFormat(format)) throw refusal;
  const entries = new JsonEntries(name, contextOfFile(createContext(options, remarks), files[0].fields));
  const feed = new LineFeed(format, MAX_ROUND_LINE_BYTES, entries);
  let isStart = true;
  for await (const bytes of liveBytes(path, signal)) {
    if (isStart && NOT_TEXT.some((magic) => bytes.toString('latin1', 0, 8).startsWith(magic))) throw refusal;
    isStart = false;
    feed.push(bytes);
    yield* entries.batches();
  }
  feed.end();
  yield* entries.batches();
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
