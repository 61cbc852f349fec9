// The host's side of assembly/trace. The arrays that these functions return are views, valid until the next call.
import { sumOf } from '../system/sum.js';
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
export const SENDS = 1;
export const RECEIVES = 2;

/** A step is an event that counts, with its links: these words. assembly/trace/links.ts explains them. */
export const POSITION = 0;
export const AGENT = 1;
export const PEER = 2;
export const SEND = 3;
export const COUNTERPART = 5;
export const STEP_WORDS = 6;
/** A step's agent has flags below it, these among them. */
export const FLAG_BITS = 8;
export const IS_RECEIVE = 1;
export const FURTHER_COPY = 8;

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
  startSummary(agents: number, maxListed: number): Handle;
  addSteps(summary: Handle, start: number, end: number): void;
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
export interface Loadable {
  length: number;
  read(into: Uint8Array): void;
}

/** A summary outlasts the calls that assemble its steps, so it has a memory of its own. */
const workspaces: { call?: Workspace; summary?: Workspace } = {};

/** One of the thread's instances, emptied, with its memory grown in one step: each step costs a garbage collection. */
function open(
  expectedBytes: number,
  use: keyof typeof workspaces = 'call',
): { workspace: Workspace; kernels: TraceKernels } {
  workspaces[use] ??= new Workspace();
  const workspace = workspaces[use].reset();
  if (expectedBytes > workspace.u8.length / 2) workspace.reserve(Math.min(3 * expectedBytes, workspace.freeBytes));
  const reserve = (bytes: number): number => workspace.reserve(bytes >>> 0);
  return { workspace: workspace.reset(), kernels: workspace.kernels<TraceKernels>(traceBinary, { reserve }) };
}

const lengthOf = (pieces: Loadable[]): number => sumOf(pieces, ({ length }) => length);

/** Copies the pieces in, one after another, and returns the address of the first. */
function load(workspace: Workspace, pieces: Loadable[]): number {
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
export function numberAgents(chunks: Loadable[], limit: number): { count: number; lists: Uint32Array[] } {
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
  events: Loadable;
  /** The chunk's list from `numberAgents`. */
  agents: Loadable;
  firstPosition: Position;
}

export interface JoinInput {
  agents: number;
  /** A byte for each agent, with a bit for each side on which it logs receives. */
  listeners: Loadable;
  hasIdentities: boolean;
  /** The recording, and the replay if there is one. `bad` lists the identities of its bad signatures, in order. */
  sides: { segments: Segment[]; bad: Loadable; takesCensus: boolean }[];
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

const MAX_ROUNDED_BYTES = 2 ** 24;

/** Links the events of one partition. */
export function joinPartition({ agents, listeners, hasIdentities, sides }: JoinInput): Joined {
  const segments = sides.flatMap((side) => side.segments);
  // Room is reserved for the worst case. Partitions of about one size get the same, and so touch the same pages.
  const length = lengthOf(segments.map(({ events }) => events));
  const bytes = length > MAX_ROUNDED_BYTES ? length : 2 ** Math.ceil(Math.log2(1 + length));
  const { workspace, kernels } = open(24 * bytes + 48 * agents);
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
  links: Loadable[],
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

/** An exact count, and the first few. `after` should have followed `before`. */
export interface Edges {
  count: number;
  listed: { before: Position; after: Position; rank: number }[];
}

/** What one pass over a trace finds. */
export interface Summary {
  events: number;
  /** The send and the receive of each message whose receive has the earlier position. */
  earlyReceives: Edges;
  /** A receive here, and a send that the other trace makes without waiting for it. */
  earlySends: Edges;
  /** The first receive of a message that the other trace leaves in flight, or is never given from outside. */
  owed: Position;
  /** The first receive that has no send, and that the other trace lacks. */
  newInput: Position;
  /** For `agentsOf`. */
  agents: Int32Array;
}

/** assembly/trace/summary.ts explains these. */
export interface Sequence {
  unmatched: Position;
  overtaken: Position;
  length: number;
}

export interface AgentSummary {
  end: Position;
  leftover: Position;
  firstUnsent: Position;
  unsent: number;
  sends: Sequence;
  receives: Sequence;
  history: Sequence;
}

const AGENT_WORDS = 18;
/** Steps are summarised in pieces that stay in the processor's cache. */
const SUMMARY_WORDS = 2048 * STEP_WORDS;

/** `batches` gives all steps of a trace, in an order in which they happened. */
export function summarise(batches: Iterable<Int32Array>, agents: number, maxListed: number): Summary {
  const { workspace, kernels } = open(0, 'summary');
  const [summary, room] = [kernels.startSummary(agents, maxListed), workspace.reserve(4 * SUMMARY_WORDS)];
  const words = new Int32Array(workspace.u8.buffer);
  for (const steps of batches) {
    for (let at = 0; at < steps.length; at += SUMMARY_WORDS) {
      const piece = steps.subarray(at, at + SUMMARY_WORDS);
      words.set(piece, room / 4);
      kernels.addSteps(summary, room, room + piece.byteLength);
    }
  }
  const edgesAt = (edges: Handle): Edges => {
    const kept = new Int32Array(bufferIn(workspace, edges, 1).slice().buffer);
    const listed = Array.from({ length: kept.length / 3 }, (_, at) => ({
      before: kept[3 * at],
      after: kept[3 * at + 1],
      rank: kept[3 * at + 2],
    }));
    return { count: field(workspace, edges, 0), listed };
  };
  const [table, receives, sends, events, owed, newInput] = words.subarray(summary / 4);
  const ofAgents = words.slice(table / 4, table / 4 + agents * AGENT_WORDS);
  return { events, earlyReceives: edgesAt(receives), earlySends: edgesAt(sends), owed, newInput, agents: ofAgents };
}

export function agentsOf({ agents: words }: Summary): AgentSummary[] {
  const sequenceAt = (at: number): Sequence => ({
    unmatched: words[at],
    overtaken: words[at + 1],
    length: words[at + 3],
  });
  return Array.from({ length: words.length / AGENT_WORDS }, (_, agent) => {
    const at = agent * AGENT_WORDS;
    return {
      end: words[at],
      leftover: words[at + 1],
      firstUnsent: words[at + 2],
      unsent: words[at + 3],
      sends: sequenceAt(at + 6),
      receives: sequenceAt(at + 10),
      history: sequenceAt(at + 14),
    };
  });
}
