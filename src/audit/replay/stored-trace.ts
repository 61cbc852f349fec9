// How the map step keeps a trace's events.

import type { ChunkPosition } from '../../kernels/entry.js';
import { type Loadable, type Position, readPlaces, readSends, sortChunk } from '../../kernels/trace.js';
import type { NumberedChunk } from '../chunk.js';
import type { Context } from '../job.js';
import type { Work } from '../steps.js';
import { bytesOf, type Extent, keepAll, type Storage } from '../storage.js';

/** The work of every task that compares traces, by the event. */
export const FOLLOWING_EVENTS: Work = { label: 'Following messages', unit: 'items', secondsPerUnit: 20e-9 };

/** The parts of a `SortedChunk`. */
export interface ChunkEvents {
  rows: number;
  events: Extent;
  agents: Extent;
  places: Extent;
  buckets: Uint32Array;
}

export interface StoredChunk extends ChunkEvents {
  chunk: NumberedChunk;
  firstPosition: Position;
}

export interface StoredTrace {
  /** In the order of the files and of their lines. */
  chunks: StoredChunk[];
  rows: number;
  /** False if the lines are in order only within each agent. */
  ordered: boolean;
  /** The identities of its bad signatures, in order. */
  bad: BigUint64Array;
}

/** Without a roster the scanner knows the bad signatures itself. */
export const hasIdentities = ({ job }: Context): boolean => job.roster !== undefined;

export function loadable(storage: Storage, { source, start, length }: Extent): Loadable {
  return { length, read: (into) => storage.read(source, start, into) };
}

export const wordsOf = (storage: Storage, extent: Extent): Int32Array =>
  new Int32Array(bytesOf(storage, extent).buffer);

/** Keeps the `count` rows that the scanner wrote for a chunk. */
export function keepEvents(context: Context, rows: Uint8Array, count: number): ChunkEvents {
  const sorted = sortChunk(rows, count, hasIdentities(context));
  const [events, agents, places] = keepAll(context.storage, [sorted.events, sorted.agents, sorted.places]);
  return { rows: count, events, agents, places, buckets: sorted.buckets };
}

export function placeIn(places: Uint32Array, row: number): ChunkPosition {
  return { offset: places[2 * row], line: places[2 * row + 1], forwards: 0 };
}

/** The first send of each distinct message in a chunk, in order, with a hash of its sender. */
export function* sendsIn(context: Context, kept: ChunkEvents): Generator<{ sender: number; place: ChunkPosition }> {
  const { storage } = context;
  const [events, agents] = [kept.events, kept.agents].map((extent) => new Uint32Array(bytesOf(storage, extent).buffer));
  const places = readPlaces(bytesOf(storage, kept.places), kept.rows);
  for (const { row, sender } of [...readSends(events, hasIdentities(context))].sort((a, b) => a.row - b.row)) {
    yield { sender: agents[2 * sender + 1] * 2 ** 21 + (agents[2 * sender] >>> 11), place: placeIn(places, row) };
  }
}
