import { createReadStream, statSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { addAbortSignal } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { InputError } from '../../errors.js';
import { describeFailure } from '../../system/failure.js';
import { CHUNK_BYTES } from '../source.js';
import type { Entry, Remarks } from './entry.js';
import { JsonLinesReader } from './json-lines.js';
import { compareRounds, type RoundLabel } from './labels.js';
import { nameOf } from './open.js';
import { type ReadRoundsOptions, type RoundConsumer, readingFor } from './read.js';
import { RoundBuilder } from './round-builder.js';
import { SharedFaults } from './shared-faults.js';

const POLL_MILLISECONDS = 100;
const MAX_OPEN_ROUNDS = 64;
const NOT_TEXT = ['\x1f\x8b', '\x93NUMPY', 'PK\x03\x04', 'PAR1', '\xff\xfe'];

interface OpenRound {
  label: RoundLabel;
  builder: RoundBuilder;
  first: Entry;
}

/** Decides when a round of a live stream is over. One stray line from a far-off round ends nothing. */
class LiveRounds {
  readonly #consumer: RoundConsumer;
  readonly #remarks: Remarks;
  readonly #sharedFaults = new SharedFaults();
  /** In order. */
  readonly #open: OpenRound[] = [];
  #lastClosed?: RoundLabel;

  constructor(consumer: RoundConsumer, remarks: Remarks) {
    this.#consumer = consumer;
    this.#remarks = remarks;
  }

  add(entry: Entry, isAlone: boolean): void {
    if (this.#lastClosed !== undefined && compareRounds(entry.round, this.#lastClosed) <= 0) {
      this.#remarks.reject(entry, `round ${entry.round} came after round ${this.#lastClosed} had been judged`);
      return;
    }
    const round = this.#open.find(({ label }) => label === entry.round) ?? this.#begin(entry);
    round.builder.add(entry);
    while (this.#isOvertaken(round)) this.#closeFirst();
    if (isAlone && entry.agent === null && this.#open[0] === round && round.builder.agentCount > 0) this.#closeFirst();
  }

  closeAll(): void {
    while (this.#open.length > 0) this.#closeFirst();
  }

  #isOvertaken(by: OpenRound): boolean {
    const [first] = this.#open;
    return this.#open.indexOf(by) > 0 && by.builder.agentCount > Math.max(1, first.builder.agentCount / 2);
  }

  #begin(first: Entry): OpenRound {
    const round = { label: first.round, builder: new RoundBuilder(this.#remarks, this.#sharedFaults), first };
    this.#open.push(round);
    this.#open.sort((a, b) => compareRounds(a.label, b.label));
    const farthest = this.#open.length > MAX_OPEN_ROUNDS && this.#open.pop();
    if (farthest)
      this.#remarks.reject(farthest.first, `round ${farthest.label} is over ${MAX_OPEN_ROUNDS} open rounds ahead`);
    return round;
  }

  #closeFirst(): void {
    const { label, builder } = this.#open.shift() as OpenRound;
    const round = builder.take();
    this.#lastClosed = label;
    if (round) this.#consumer.observe(round, label);
  }
}

/** The bytes of a file, and then whatever is appended to it. */
async function* growingFile(path: string, signal?: AbortSignal): AsyncGenerator<Buffer> {
  const file = await open(path);
  try {
    const buffer = Buffer.allocUnsafe(CHUNK_BYTES);
    const { ino } = await file.stat();
    for (let position = 0; ; signal?.throwIfAborted()) {
      const { bytesRead } = await file.read(buffer, 0, CHUNK_BYTES, position);
      position += bytesRead;
      if (bytesRead > 0) {
        yield buffer.subarray(0, bytesRead);
        continue;
      }
      const now = statSync(path);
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

/**
 * Gives each round of a stream of JSON Lines to a consumer as soon as it is over. A pipe is read to its end, and a file
 * until `signal` aborts. Rounds still open then are left out, since more of them may be on its way.
 */
export async function followRounds(
  path: string,
  options: ReadRoundsOptions & { signal?: AbortSignal },
  consumer: RoundConsumer,
  remarks: Remarks,
): Promise<void> {
  const rounds = new LiveRounds(consumer, remarks);
  let lastLine: number | null = 0;
  const reading = readingFor(options, remarks, (entry) => {
    // `"accepted": true` on an agent's own line does not say that the others have all been heard.
    const isAlone = entry.line !== lastLine;
    lastLine = entry.line;
    rounds.add(entry, isAlone);
  });
  const reader = new JsonLinesReader(nameOf(path), reading);
  let isStart = true;
  try {
    for await (const bytes of liveBytes(path, options.signal)) {
      if (isStart && NOT_TEXT.some((magic) => bytes.toString('latin1', 0, 8).startsWith(magic))) {
        throw new InputError(`${nameOf(path)}: only plain JSON Lines in UTF-8 can be followed`);
      }
      isStart = false;
      reader.push(bytes);
    }
  } catch (error) {
    if (options.signal?.aborted) return;
    throw describeFailure(error, `${nameOf(path)}: cannot read`);
  }
  reader.end();
  rounds.closeAll();
}
