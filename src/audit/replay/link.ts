// Links each event with its send, and with the same event in the other trace. All events of one run, kind and slot meet
// in one partition, so partitions are linked apart from each other.

import {
  BUCKETS,
  type CensusPart,
  joinPartition,
  numberAgents,
  type Position,
  RECEIVES,
  ROLE_BITS,
} from '../../kernels/trace.js';
import { lastAtMost } from '../../system/search.js';
import { inParallel, type Steps, type TaskType } from '../steps.js';
import { type Extent, keepAll, partOf } from '../storage.js';
import { FOLLOWING_EVENTS, hasIdentities, loadable, type StoredChunk, type StoredTrace } from './stored-trace.js';

export const MAX_TRACE_AGENTS = 2 ** 20;
/** A partition of this size stays in the processor's cache. */
const PARTITION_BYTES = 2 ** 21;
/** Every partition reads from every chunk, so many chunks call for larger partitions. */
const MIN_SEGMENT_BYTES = 2 ** 12;
/** A partition takes up to so many times its size while it is linked. */
const WORKING_FACTOR = 8;
const TYPICAL_EVENT_BYTES = 10;

export interface LinkedTrace {
  /** Each one's `agents` lists their numbers, which are those of the other trace too. */
  chunks: Omit<StoredChunk, 'buckets'>[];
  rows: number;
  ordered: boolean;
  agents: number;
  /** Each partition's links, and the bounds of each chunk's share of them. */
  partitions: { links: Extent; bounds: Uint32Array }[];
  /** Each partition's, if a census was asked for. */
  census: CensusPart<Extent>[];
  /** The first batches of its walk, once they have been kept. */
  opening?: Extent;
  /** What one task may hold in memory. */
  memoryBytes: number;
}

/** What all partitions need. The lists are by side. */
interface Numbering {
  agents: number;
  listeners: Extent;
  bad: Extent[];
  ofChunks: Extent[][];
}

/** It returns undefined for too many agents. */
export const NUMBER_AGENTS: TaskType<{ agents: Extent[]; bad: BigUint64Array }[], Numbering | undefined> = {
  name: 'number-agents',
  work: FOLLOWING_EVENTS,
  run({ storage }, sides) {
    const hashes = sides.flatMap(({ agents }) => agents.map((extent) => loadable(storage, extent)));
    const { count, lists } = numberAgents(hashes, MAX_TRACE_AGENTS + 1);
    if (count > MAX_TRACE_AGENTS + 1) return undefined;
    const logsReceives = new Uint8Array(count);
    for (const [index, list] of lists.entries()) {
      const side = index < sides[0].agents.length ? 0 : 1;
      for (const agent of list) if (agent & RECEIVES) logsReceives[agent >> ROLE_BITS] |= 1 << side;
    }
    const [listeners, ...bad] = keepAll(storage, [logsReceives, ...sides.map(({ bad }) => bad)]);
    const kept = lists.map((list) => keepAll(storage, [list])[0]);
    return { agents: count, listeners, bad, ofChunks: sides.map(({ agents }) => kept.splice(0, agents.length)) };
  },
};

interface Partition extends Numbering {
  /** By side, each chunk's share of the partition. */
  events: Extent[][];
  firstPositions: Position[][];
  takesCensus: boolean[];
}

interface LinkedPartition {
  links: Extent;
  bounds: Uint32Array[];
  censuses: (CensusPart<Extent> | undefined)[];
}

export const LINK_PARTITION: TaskType<Partition, LinkedPartition> = {
  name: 'link-partition',
  work: FOLLOWING_EVENTS,
  run(context, { agents, listeners, bad, ofChunks, events, firstPositions, takesCensus }) {
    const { storage } = context;
    const sides = events.map((extents, side) => ({
      segments: extents.map((extent, index) => ({
        events: loadable(storage, extent),
        agents: loadable(storage, ofChunks[side][index]),
        firstPosition: firstPositions[side][index],
      })),
      bad: loadable(storage, bad[side]),
      takesCensus: takesCensus[side],
    }));
    const joined = joinPartition({
      agents,
      listeners: loadable(storage, listeners),
      hasIdentities: hasIdentities(context),
      sides,
    });
    const censuses = joined.censuses.map((census) => {
      if (!census) return undefined;
      const [rounds, members, receipts] = keepAll(storage, [census.rounds, census.members, census.receipts]);
      return { ...census, rounds, members, receipts };
    });
    return { links: storage.keep(joined.links), bounds: joined.bounds, censuses };
  },
};

/** Links a recording with a replay, or with nothing. Returns undefined if they have too many agents. */
export function* linkTraces(
  traces: StoredTrace[],
  takesCensus: boolean[],
  memoryBytes: number,
): Steps<LinkedTrace[] | undefined> {
  const sides = traces.map(({ chunks, bad }) => ({ agents: chunks.map(({ agents }) => agents), bad }));
  const [numbering] = yield* inParallel(NUMBER_AGENTS, [1], () => sides);
  if (!numbering) return undefined;
  const ranges = planPartitions(
    traces.flatMap(({ chunks }) => chunks),
    memoryBytes,
  );
  const firstPositions = traces.map(({ chunks }) => chunks.map(({ firstPosition }) => firstPosition));
  const weights = ranges.map(({ bytes }) => Math.ceil(bytes / TYPICAL_EVENT_BYTES));
  const linked = yield* inParallel(LINK_PARTITION, weights, (index) => {
    const { first, end } = ranges[index];
    const shareOf = ({ events, buckets }: StoredChunk): Extent =>
      partOf(events, startOf(buckets, first), startOf(buckets, end));
    return { ...numbering, events: traces.map(({ chunks }) => chunks.map(shareOf)), firstPositions, takesCensus };
  });
  return traces.map(({ chunks, rows, ordered }, side) => ({
    chunks: chunks.map(({ buckets, ...chunk }, index) => ({ ...chunk, agents: numbering.ofChunks[side][index] })),
    rows,
    ordered,
    agents: numbering.agents,
    partitions: linked.map(({ links, bounds }) => ({ links, bounds: bounds[side] })),
    census: linked.flatMap(({ censuses }) => censuses[side] ?? []),
    memoryBytes,
  }));
}

/** The byte of a chunk's events at which a bucket starts. */
function startOf(buckets: Uint32Array, bucket: number): number {
  const before = lastAtMost(buckets.length / 2, (index) => buckets[2 * index], bucket - 1);
  return before < 0 ? 0 : buckets[2 * before + 1];
}

/** Ranges of buckets, of about equal size. */
function planPartitions(chunks: StoredChunk[], memoryBytes: number): { first: number; end: number; bytes: number }[] {
  const fullBytes = Math.min(
    Math.max(PARTITION_BYTES, MIN_SEGMENT_BYTES * chunks.length),
    memoryBytes / WORKING_FACTOR,
  );
  const sizes = new Float64Array(BUCKETS);
  for (const { buckets } of chunks) {
    for (let at = 0; at < buckets.length; at += 2)
      sizes[buckets[at]] += buckets[at + 1] - (at > 0 ? buckets[at - 1] : 0);
  }
  const ranges = [];
  for (let first = 0, end = 0; first < BUCKETS; first = end) {
    let bytes = 0;
    while (end < BUCKETS && (bytes === 0 || sizes[end] === 0 || bytes + sizes[end] <= fullBytes)) bytes += sizes[end++];
    ranges.push({ first, end, bytes });
  }
  return ranges;
}
