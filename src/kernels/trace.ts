// The host's side of assembly/trace. The arrays that these functions return are views, valid until the next call.
import { traceBinary } from './binaries/trace.js';
import { Workspace } from './workspace.js';

/** The number of a row in its trace, from 0. Positions rise along each agent's history. */
export type Position = number;
/** No position. It sorts after all others. */
export const NONE: Position = 0x7fffffff;
/** The number of the agent that a send without a recipient goes to. */
export const EVERYONE = 0;
export const BUCKETS = 1024;

/** An agent's number in a chunk's list has these bits below it. */
export const ROLE_BITS = 2;
export const [SENDS, RECEIVES] = [1, 2];

/** A step is an event that counts, with its links: these words. assembly/trace/links.ts explains them. */
export const [POSITION, AGENT, PEER, SEND, TWIN, COUNTERPART, STEP_WORDS] = [0, 1, 2, 3, 4, 5, 6];
/** A step's agent has the flags that follow below it. */
export const FLAG_BITS = 8;
export const IS_RECEIVE = 1;
/** The recorded order binds it: it is the first with any payload and, if a receive, the other trace sends it too. */
export const IN_RECORDED_ORDER = 2;
/** A send that its own trace never delivers, or a receive that the other trace should have had and lacks. */
export const UNDELIVERED = 4;
/** A copy of what the other trace sends to everyone. The first copy stands for them all. */
export const FURTHER_COPY = 8;
export const IS_RECEIPT = 16;

/** The address of a record. */
type Handle = number;

interface TraceKernels {
  sortChunk(rows: number, count: number, hasIdentities: boolean): Handle;
  createAgentTable(): Handle;
  numberAgents(table: Handle, hashes: number, count: number, into: number): number;
  startJoin(bytes: number, hasIdentities: boolean, agents: number, listeners: number, censusSides: number): Handle;
  addSegment(
    join: Handle,
    side: number,
    start: number,
    end: number,
    numbers: number,
    firstPosition: number,
    bad: number,
    badCount: number,
  ): number;
  joinRounds(join: Handle): void;
  copyLinks(join: Handle, first: number, end: number): number;
  assembleSteps(
    events: number,
    end: number,
    links: number,
    hasIdentities: boolean,
    numbers: number,
    firstPosition: number,
    rows: number,
    steps: number,
  ): number;
}

/** Bytes that are copied straight into the kernel's memory. */
export interface Stored {
  length: number;
  read(into: Uint8Array): void;
}

let ownWorkspace: Workspace | undefined;

/** The thread's instance, emptied, with its memory grown in one step: each step costs a garbage collection. */
function open(expectedBytes: number): { workspace: Workspace; kernels: TraceKernels } {
  ownWorkspace ??= new Workspace();
  const workspace = ownWorkspace.reset();
  workspace.reserve(Math.min(expectedBytes + 2 ** 16, workspace.freeBytes));
  const reserve = (bytes: number): number => workspace.reserve(bytes >>> 0);
  return { workspace: workspace.reset(), kernels: workspace.kernels<TraceKernels>(traceBinary, { reserve }) };
}

const lengthOf = (pieces: Stored[]): number => pieces.reduce((total, { length }) => total + length, 0);

/** Copies the pieces in, one after another, and returns the address of the first. */
function load(workspace: Workspace, pieces: Stored[]): number {
  const start = workspace.reserve(lengthOf(pieces));
  let at = start;
  for (const { length, read } of pieces) {
    read(workspace.u8.subarray(at, at + length));
    at += length;
  }
  return start;
}

function field({ u32 }: Workspace, record: Handle, index: number): number {
  return u32[(record >>> 2) + index];
}

/** What has been written to the `Buffer` in one of a record's fields. */
function bufferIn(workspace: Workspace, record: Handle, index: number): Uint8Array {
  const buffer = field(workspace, record, index);
  return workspace.u8.subarray(field(workspace, buffer, 0), field(workspace, buffer, 1));
}

export interface SortedChunk {
  events: Uint8Array;
  /** Each bucket that is not empty, and the byte of `events` at which it ends. */
  buckets: Uint32Array;
  /** For `numberAgents`. */
  agents: Uint8Array;
  /** For `readPlaces`. */
  places: Uint8Array;
}

/** Sorts the `count` rows that the scanner wrote into buckets. Identities serve to leave out bad signatures later. */
export function sortChunk(rows: Uint8Array, count: number, hasIdentities: boolean): SortedChunk {
  const { workspace, kernels } = open(8 * rows.length);
  const start = load(workspace, [{ length: rows.length, read: (into) => into.set(rows) }]);
  const chunk = kernels.sortChunk(start, count, hasIdentities);
  const [events, agents, places, buckets] = [0, 1, 2, 3].map((index) => bufferIn(workspace, chunk, index));
  return { events, agents, places, buckets: new Uint32Array(buckets.slice().buffer) };
}

/** The offset and the line of each row, in pairs. */
export function readPlaces(places: Uint8Array, rows: number): Uint32Array {
  const view = new DataView(places.buffer, places.byteOffset, places.length);
  const pairs = new Uint32Array(2 * rows);
  for (let row = 0, at = 0, offset = 0, line = 0; row < rows; row++) {
    const distance = view.getUint16(at, true);
    offset = distance ? offset + distance : view.getUint32(at + 2, true);
    line = distance ? line + 1 : view.getUint32(at + 6, true);
    at += distance ? 2 : 10;
    pairs[2 * row] = offset;
    pairs[2 * row + 1] = line;
  }
  return pairs;
}

/** A row that sends each content of a sorted chunk, and the index of its sender among the chunk's agents. */
export function* readSends(events: Uint32Array, hasIdentities: boolean): Generator<{ row: number; sender: number }> {
  const [senderWord, countWord, headerWords] = [4, 5, hasIdentities ? 8 : 6];
  for (let header = 0, end = 0; header < events.length; header = end) {
    end = header + headerWords + 2 * events[header + countWord];
    let event = header + headerWords;
    while (event < end && events[event + 1] & IS_RECEIVE) event += 2;
    if (event < end) yield { row: events[event], sender: events[header + senderWord] };
  }
}

/** Numbers the agents of some chunks in order of appearance. Each list gives those of one chunk, with their roles. */
export function numberAgents(chunks: Stored[], limit: number): { count: number; lists: Uint32Array[] } {
  const { workspace, kernels } = open(0);
  const longest = chunks.reduce((most, { length }) => Math.max(most, length), 0);
  const [hashes, numbers, table] = [workspace.reserve(longest), workspace.reserve(longest), kernels.createAgentTable()];
  const lists: Uint32Array[] = [];
  let count = EVERYONE + 1;
  for (const { length, read } of chunks) {
    if (count > limit) break;
    read(workspace.u8.subarray(hashes, hashes + length));
    count = kernels.numberAgents(table, hashes, length / 8, numbers);
    lists.push(workspace.u32.slice(numbers / 4, numbers / 4 + length / 8));
  }
  return { count, lists };
}

/** A chunk's events, or its share of a partition. */
export interface Segment {
  events: Stored;
  /** The chunk's list from `numberAgents`. */
  agents: Stored;
  firstPosition: Position;
}

export interface JoinInput {
  agents: number;
  /** A byte for each agent, with a bit for each side on which it logs receives. */
  listeners: Stored;
  hasIdentities: boolean;
  /** The recording, and the replay if there is one. `bad` lists the identities of its bad signatures, in order. */
  sides: { segments: Segment[]; bad: Stored; takesCensus: boolean }[];
}

/** See assembly/trace/census.ts. */
export interface CensusPart<Bytes> {
  rounds: Bytes;
  members: Bytes;
  receipts: Bytes;
  lastMessage: Position;
}

export interface Joined {
  links: Uint8Array;
  /** For each side, where the links of each segment start, and where the last one's end. */
  bounds: Uint32Array[];
  censuses: (CensusPart<Uint8Array> | undefined)[];
}

/** Links the events of one partition. */
export function joinPartition({ agents, listeners, hasIdentities, sides }: JoinInput): Joined {
  const segments = sides.flatMap((side) => side.segments);
  const bytes = lengthOf(segments.map(({ events }) => events));
  const { workspace, kernels } = open(48 * (bytes + agents));
  const censusSides = sides.reduce((bits, { takesCensus }, side) => bits | (Number(takesCensus) << side), 0);
  const join = kernels.startJoin(bytes, hasIdentities, agents, load(workspace, [listeners]), censusSides);
  const numbers = workspace.reserve(4 * agents);
  let contents = 0;
  const contentEnds = sides.map(({ segments, bad }, side) => {
    const badAt = load(workspace, [bad]);
    return segments.map(({ events, agents, firstPosition }) => {
      if (events.length === 0) return contents;
      const start = load(workspace, [events]);
      agents.read(workspace.u8.subarray(numbers, numbers + agents.length));
      const end = start + events.length;
      contents = kernels.addSegment(join, side, start, end, numbers, firstPosition, badAt, bad.length / 8);
      return contents;
    });
  });
  kernels.joinRounds(join);
  let copied = 0;
  const bounds = contentEnds.map((ends) =>
    Uint32Array.from([copied, ...ends], (end) => {
      const length = kernels.copyLinks(join, copied, end);
      copied = end;
      return length;
    }),
  );
  const censuses = sides.map(({ takesCensus }, side) => {
    if (!takesCensus) return undefined;
    const census = field(workspace, join, side);
    const [rounds, members, receipts] = [0, 1, 2].map((index) => bufferIn(workspace, census, index));
    return { rounds, members, receipts, lastMessage: field(workspace, census, 3) };
  });
  return { links: bufferIn(workspace, join, 2), bounds, censuses };
}

/** The steps of a chunk, in the order of its rows. `links` has its share of each partition's. */
export function assembleSteps(
  { events, agents, firstPosition }: Segment,
  rows: number,
  links: Stored[],
  hasIdentities: boolean,
): Int32Array {
  const stepBytes = 4 * STEP_WORDS * rows;
  const { workspace, kernels } = open(events.length + 2 * stepBytes);
  const [start, numbers, link] = [[events], [agents], links].map((pieces) => load(workspace, pieces));
  const steps = workspace.reserve(stepBytes);
  const count = kernels.assembleSteps(
    start,
    start + events.length,
    link,
    hasIdentities,
    numbers,
    firstPosition,
    rows,
    steps,
  );
  return new Int32Array(workspace.u8.buffer, steps, count * STEP_WORDS);
}
