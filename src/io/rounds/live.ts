// The rounds of a live stream, each as soon as it is over. A few stray lines, whatever round they claim, end nothing.
import { EventEmitter, once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { InputError } from '../../errors.js';
import { listInput } from '../folder.js';
import type { Batch, Batching } from '../follow/batch.js';
import { FollowedFiles } from '../follow/files.js';
import { isPipe, Pipe } from '../follow/pipe.js';
import { MAX_ROUND_LINE_BYTES } from '../limits.js';
import { isLineFormat } from '../lines/index.js';
import { startsAsBinary } from '../sniff.js';
import { CHUNK_BYTES } from '../source.js';
import { RecordReader } from './json.js';
import { type Entry, type ReadContext, type ReadOptions, type Remarks, startReading, withPath } from './reading.js';
import { acceptedIn, byName, type InputRound, RoundBuilder } from './round-builder.js';
import { compareRounds, type RoundLabel } from './values.js';

const POLL_MS = 100;
const MAX_OPEN_ROUNDS = 64;
/** So many answered rounds are told apart. Any round before all of them counts as answered too. */
const REMEMBERED_ROUNDS = 1024;
/** Where a cohort has shrunk to under half, a round ends when so many later ones have begun. */
const LATER_ROUNDS_TO_END = 3;

/** What the planner accepted in the latest round, told after that round was answered. */
export interface LateChoice {
  accepted: NonNullable<InputRound['accepted']>;
}

type FollowOptions = ReadOptions & { signal?: AbortSignal };

interface OpenRound {
  first: Entry;
  builder: RoundBuilder;
}

export class LiveRounds {
  /** What has become known, for the caller to take. */
  readonly events: (InputRound | LateChoice)[] = [];
  /** Both in order. */
  readonly #open: OpenRound[] = [];
  readonly #answered: RoundLabel[] = [];
  #latest?: InputRound;
  #latestSize = 0;

  constructor(readonly context: ReadContext) {}

  add(entry: Entry): void {
    let round = this.#open.find(({ first }) => compareRounds(first.round, entry.round) === 0);
    if (!round && this.#wasAnswered(entry.round)) {
      this.#addLate(entry);
      return;
    }
    round ??= this.#begin(entry);
    round.builder.add(entry);
    while (this.#open.indexOf(round) > 0 && this.#endsFirst(round)) this.#close(this.#open[0]);
    if (entry.endsRound && (round.builder.agentCount > 0 || entry.agent !== null)) this.#close(round);
    if (this.#open.length > MAX_OPEN_ROUNDS) {
      const { first } = this.#open.pop() as OpenRound;
      this.context.remarks.reject(first, `round ${first.round} is over ${MAX_OPEN_ROUNDS} open rounds ahead`);
    }
  }

  closeAll(): void {
    while (this.#open.length > 0) this.#close(this.#open[0]);
  }

  /** The index of the last answered round that is not after `label`, or -1. */
  #placeOf(label: RoundLabel): number {
    return this.#answered.findLastIndex((other) => compareRounds(other, label) <= 0);
  }

  #wasAnswered(label: RoundLabel): boolean {
    const place = this.#placeOf(label);
    return place < 0 ? this.#answered.length === REMEMBERED_ROUNDS : compareRounds(this.#answered[place], label) === 0;
  }

  #addLate(entry: Entry): void {
    const latest = this.#latest;
    if (entry.agent !== null || !latest || compareRounds(latest.label, entry.round) !== 0) {
      this.context.remarks.reject(entry, `the line came after round ${entry.round} had been judged`);
    } else if (latest.accepted !== undefined) {
      this.context.remarks.reject(entry, `round ${entry.round} has an accepted proposal already`);
    } else {
      latest.accepted = acceptedIn(entry, latest.proposals, this.context.remarks);
      if (latest.accepted !== undefined) this.events.push({ accepted: latest.accepted.slice() });
    }
  }

  #endsFirst(later: OpenRound): boolean {
    const [first, ...rest] = this.#open;
    const passes = ({ builder }: OpenRound, size: number): boolean => builder.agentCount > Math.max(1, size / 2);
    if (passes(later, Math.max(first.builder.agentCount, this.#latestSize))) return true;
    return rest.filter((round) => passes(round, first.builder.agentCount)).length >= LATER_ROUNDS_TO_END;
  }

  #begin(first: Entry): OpenRound {
    const round = { first, builder: new RoundBuilder(this.context) };
    this.#open.push(round);
    this.#open.sort((a, b) => compareRounds(a.first.round, b.first.round));
    return round;
  }

  #close(open: OpenRound): void {
    const { first, builder } = open;
    this.#open.splice(this.#open.indexOf(open), 1);
    this.#answered.splice(this.#placeOf(first.round) + 1, 0, first.round);
    if (this.#answered.length > REMEMBERED_ROUNDS) this.#answered.shift();
    this.#latestSize = builder.agentCount;
    const hasProposals = builder.agentCount > 0;
    // A planner that waits for an answer needs one also where nothing could be used.
    this.#latest =
      builder.take() ?? (hasProposals ? { label: first.round, origin: first, proposals: byName() } : undefined);
    if (this.#latest) this.events.push({ ...this.#latest });
  }
}

async function* pipeBatches(path: string, batching: Batching, { signal }: FollowOptions): AsyncGenerator<Batch> {
  const news = new EventEmitter();
  const pipe = new Pipe(path, batching, () => news.emit('batch'));
  try {
    for (let isLast = false; !isLast; signal?.throwIfAborted()) {
      isLast = pipe.hasEnded;
      const batch = pipe.take();
      if (!batch.isEmpty) yield batch;
      else if (!isLast) await once(news, 'batch', { signal });
    }
  } finally {
    pipe.close();
  }
}

/** A rotated file is read to its end before the one that took its name. */
async function* fileBatches(path: string, batching: Batching, options: FollowOptions): AsyncGenerator<Batch> {
  const { signal, scratch, maxDecompressed } = options;
  const settings = {
    format: batching.pipeFormat,
    isHeader: () => false,
    exclude: [],
    scratch,
    maxDecompressed,
    onNotice() {},
  };
  const files = new FollowedFiles([path], batching, settings, undefined);
  try {
    for (;;) {
      files.list();
      const { feeds, failures, tables } = await files.poll();
      if (tables.length > 0) throw notFollowable(path);
      yield* failures;
      feeds.sort((a, b) => Number(a.name === path) - Number(b.name === path));
      for (const feed of feeds) for (; feed.isBehind; signal?.throwIfAborted()) yield feed.take(CHUNK_BYTES);
      if (feeds.length === 0) await sleep(POLL_MS, undefined, { signal });
    }
  } finally {
    files.close();
  }
}

function notFollowable(name: string): InputError {
  return new InputError(`${name}: only lines of JSON in plain UTF-8, in one file or a pipe, can be followed`);
}

/** A pipe is read to its end, and a file until the signal. After an error the open rounds are left out: more was on its way. */
export async function* followRounds(
  path: string,
  options: FollowOptions,
  remarks: Remarks,
): AsyncGenerator<InputRound | LateChoice> {
  const { format = 'jsonl' } = options;
  const { name, isFolder, files } = listInput(path);
  if (isFolder || !isLineFormat(format)) throw notFollowable(name);
  const add: ReadContext['add'] = (entry) => rounds.add(entry as Entry);
  const context = withPath(startReading(options, remarks, add), files[0].fields);
  const rounds = new LiveRounds(context);
  const reader = new RecordReader(name, context);
  // The smallest batch, since a planner waits for each answer.
  const batching = { pipeFormat: format, maxBytes: MAX_ROUND_LINE_BYTES, holdsDocuments: false, batchBytes: 1 };
  for await (const batch of (isPipe(path) ? pipeBatches : fileBatches)(path, batching, options)) {
    const { bytes, lineNumbers, rejections } = batch;
    if (lineNumbers[0] === 1 && startsAsBinary(bytes)) throw notFollowable(name);
    for (const { line, cause } of rejections) remarks.reject({ file: name, line }, cause);
    reader.read(bytes, (index) => lineNumbers[index]);
    yield* rounds.events.splice(0);
  }
  rounds.closeAll();
  yield* rounds.events;
}
