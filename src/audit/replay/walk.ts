// Goes through the steps of a linked trace in an order in which they happened. A step's rank is its number in that order.
import {
  AGENT,
  assembleSteps,
  FLAG_BITS,
  IS_RECEIVE,
  NONE,
  PEER,
  POSITION,
  type Position,
  RECEIVES,
  ROLE_BITS,
  SEND,
  SENDS,
  STEP_WORDS,
} from '../../kernels/trace.js';
import type { Context } from '../job.js';
import { type Extent, keepAll, partOf } from '../storage.js';
import type { LinkedTrace } from './link.js';
import { hasIdentities, loadable, wordsOf } from './stored-trace.js';

const STEP_BYTES = 4 * STEP_WORDS;
const BATCH_STEPS = 1024;

/** Told of a receive that no order puts after its send. */
type OnCycle = (send: Position, receive: Position, rank: number) => void;

/** Batches of steps, each valid until the next. */
export function* walk(context: Context, trace: LinkedTrace, onCycle: OnCycle = () => {}): Generator<Int32Array> {
  if (trace.ordered) {
    for (const index of trace.chunks.keys()) yield stepsOf(context, trace, index);
    return;
  }
  if (trace.opening) yield wordsOf(context.storage, trace.opening);
  const sorter = new TopologicalSort(new Histories(context, trace), onCycle);
  let repeatedBytes = trace.opening?.length ?? 0;
  for (let steps = sorter.nextBatch(); steps.length > 0; steps = sorter.nextBatch()) {
    if (repeatedBytes > 0) repeatedBytes -= steps.byteLength;
    else yield steps;
  }
}

function stepsOf(context: Context, { chunks, partitions }: LinkedTrace, index: number): Int32Array {
  const { storage } = context;
  const { events, agents, firstPosition, rows } = chunks[index];
  const shares = partitions.map(({ links, bounds }) => partOf(links, bounds[index], bounds[index + 1]));
  const links = shares.filter(({ length }) => length > 0).map((share) => loadable(storage, share));
  const segment = { events: loadable(storage, events), agents: loadable(storage, agents), firstPosition };
  return assembleSteps(segment, rows, links, hasIdentities(context));
}

/**
 * Orders a trace whose steps are in order only within each agent, by depth-first search: an agent that waits for a send
 * makes its sender run up to that send. Each cycle of waiting leaves one receive early.
 */
class TopologicalSort {
  /** For each agent that runs, the agent that waits for it, and the position that is waited for. */
  readonly #waiters: Int32Array;
  readonly #targets: Int32Array;
  readonly #batch: Int32Array;
  /** The agent that runs to its end, and the one that runs now. */
  #root = 0;
  #agent = 0;
  #rank = 0;

  constructor(
    readonly histories: Histories,
    readonly onCycle: OnCycle,
  ) {
    const { agents, rows } = histories.trace;
    this.#waiters = new Int32Array(agents).fill(-1);
    this.#targets = new Int32Array(agents);
    this.#batch = new Int32Array(Math.min(BATCH_STEPS, rows) * STEP_WORDS);
  }

  /** Empty at the end. */
  nextBatch(): Int32Array {
    const { cursors, nextPositions } = this.histories;
    const [waiters, targets, batch] = [this.#waiters, this.#targets, this.#batch];
    let [agent, filled] = [this.#agent, 0];
    while (filled < batch.length && agent < cursors.length) {
      if (nextPositions[agent] > targets[agent]) {
        agent = this.#handBack(agent);
        continue;
      }
      const { steps, at } = cursors[agent];
      const sender = steps[at + PEER];
      const send = steps[at + SEND];
      if (steps[at + AGENT] & IS_RECEIVE && send !== NONE && nextPositions[sender] <= send) {
        if (waiters[sender] < 0) {
          waiters[sender] = agent;
          targets[sender] = send;
          agent = sender;
          continue;
        }
        this.onCycle(send, steps[at + POSITION], this.#rank + filled / STEP_WORDS);
      }
      copyStep(steps, at, batch, filled);
      filled += STEP_WORDS;
      this.histories.advance(agent);
    }
    this.#agent = agent;
    this.#rank += filled / STEP_WORDS;
    return batch.subarray(0, filled);
  }

  /** The agent that waited for this one, or else the next root. */
  #handBack(agent: number): number {
    const waiter = this.#waiters[agent];
    this.#waiters[agent] = -1;
    if (agent !== this.#root) return waiter;
    const root = ++this.#root;
    if (root < this.#waiters.length) [this.#waiters[root], this.#targets[root]] = [root, NONE - 1];
    return root;
  }
}

function copyStep(from: Int32Array, at: number, to: Int32Array, place: number): void {
  to[place] = from[at];
  to[place + 1] = from[at + 1];
  to[place + 2] = from[at + 2];
  to[place + 3] = from[at + 3];
  to[place + 4] = from[at + 4];
  to[place + 5] = from[at + 5];
}

/** A chunk's steps, sorted by agent. They are held in `steps`, or lie in storage once memory is full. */
interface OpenChunk {
  /** The first word and the end of the steps of each agent that has yet to come to them. */
  runs: Map<number, [number, number]>;
  /** The agents that have yet to get through theirs. */
  readers: number;
  steps?: Int32Array;
  spilled?: Extent;
}

/** An agent's place in its history. */
interface Cursor {
  steps: Int32Array;
  at: number;
  end: number;
  /** The chunks in which it acts and that are still to come, last first. */
  chunks: number[];
  chunk: OpenChunk | undefined;
  /** Its steps in a spilled chunk that are still to be read, and where they are read to. */
  unread: Extent | undefined;
  buffer: Int32Array | undefined;
}

/** Reads all agents' histories at once, each at its own pace, within the trace's memory. */
class Histories {
  readonly cursors: Cursor[];
  /** The position of each agent's next step, or NONE. */
  readonly nextPositions: Int32Array;
  readonly #open = new Map<number, OpenChunk>();
  /** Fresh memory is slow, so the arrays of finished chunks are used again. */
  readonly #spare: Int32Array[] = [];
  #allocatedBytes = 0;
  /** Zero but while a chunk is sorted. */
  readonly #counts: Int32Array;

  constructor(
    readonly context: Context,
    readonly trace: LinkedTrace,
  ) {
    const steps = new Int32Array();
    this.cursors = Array.from({ length: trace.agents }, () => ({
      steps,
      at: 0,
      end: 0,
      chunks: [],
      chunk: undefined,
      unread: undefined,
      buffer: undefined,
    }));
    this.nextPositions = new Int32Array(trace.agents);
    this.#counts = new Int32Array(trace.agents);
    for (let index = trace.chunks.length - 1; index >= 0; index--) {
      for (const agent of wordsOf(context.storage, trace.chunks[index].agents)) {
        if (agent & (SENDS | RECEIVES)) this.cursors[agent >> ROLE_BITS].chunks.push(index);
      }
    }
    for (const agent of this.cursors.keys()) this.advance(agent);
  }

  advance(agent: number): void {
    const cursor = this.cursors[agent];
    cursor.at += STEP_WORDS;
    const hasStep = cursor.at < cursor.end || this.#refill(agent, cursor);
    this.nextPositions[agent] = hasStep ? cursor.steps[cursor.at + POSITION] : NONE;
  }

  #refill(agent: number, cursor: Cursor): boolean {
    while (!cursor.unread?.length) {
      if (cursor.chunk?.steps && --cursor.chunk.readers === 0) this.#spare.push(cursor.chunk.steps);
      cursor.chunk = undefined;
      const index = cursor.chunks.pop();
      if (index === undefined) return false;
      const chunk = this.#open.get(index) ?? this.#openChunk(index);
      const run = chunk.runs.get(agent);
      // All its events there may be repeats, or have bad signatures.
      if (!run) continue;
      chunk.runs.delete(agent);
      cursor.chunk = chunk;
      if (chunk.spilled) cursor.unread = partOf(chunk.spilled, 4 * run[0], 4 * run[1]);
      else {
        [cursor.steps, cursor.at, cursor.end] = [chunk.steps as Int32Array, ...run];
        return true;
      }
    }
    const { source, start, length } = cursor.unread;
    const fairShare = Math.ceil(this.trace.memoryBytes / this.trace.agents / STEP_BYTES / 2);
    cursor.buffer ??= new Int32Array(Math.min(BATCH_STEPS, fairShare) * STEP_WORDS);
    const bytes = Math.min(length, cursor.buffer.byteLength);
    this.context.storage.read(source, start, new Uint8Array(cursor.buffer.buffer, 0, bytes));
    [cursor.steps, cursor.at, cursor.end] = [cursor.buffer, 0, bytes / 4];
    cursor.unread = partOf(cursor.unread, bytes, length);
    return true;
  }

  #openChunk(index: number): OpenChunk {
    const assembled = stepsOf(this.context, this.trace, index);
    const steps = this.#arrayFor(assembled.length);
    const runs = sortByAgent(assembled, steps, this.#counts);
    const chunk: OpenChunk = { runs, readers: runs.size };
    const mustSpill = this.#allocatedBytes > this.trace.memoryBytes && this.#spare.length === 0;
    if (mustSpill) [chunk.spilled] = keepAll(this.context.storage, [steps.subarray(0, assembled.length)]);
    else if (runs.size > 0) chunk.steps = steps;
    if (!chunk.steps) this.#spare.push(steps);
    this.#open.set(index, chunk);
    return chunk;
  }

  #arrayFor(words: number): Int32Array {
    const spare = this.#spare.pop();
    if (spare && spare.length >= words) return spare;
    // Chunks are nearly of one size, so with a little more the array serves the next one too.
    const array = new Int32Array(words + (words >> 4));
    this.#allocatedBytes += array.byteLength - (spare?.byteLength ?? 0);
    return array;
  }
}

/** A stable counting sort. Returns the first word and the end of each agent's steps. */
function sortByAgent(steps: Int32Array, into: Int32Array, counts: Int32Array): Map<number, [number, number]> {
  const agents: number[] = [];
  for (let at = 0; at < steps.length; at += STEP_WORDS) {
    const agent = steps[at + AGENT] >> FLAG_BITS;
    if (counts[agent] === 0) agents.push(agent);
    counts[agent] += STEP_WORDS;
  }
  const runs = new Map<number, [number, number]>();
  let start = 0;
  for (const agent of agents) {
    runs.set(agent, [start, start + counts[agent]]);
    [counts[agent], start] = [start, start + counts[agent]];
  }
  if (agents.length === 1) into.set(steps);
  else {
    for (let at = 0; at < steps.length; at += STEP_WORDS) {
      const agent = steps[at + AGENT] >> FLAG_BITS;
      copyStep(steps, at, into, counts[agent]);
      counts[agent] += STEP_WORDS;
    }
  }
  for (const agent of agents) counts[agent] = 0;
  return runs;
}
