import { arrayDecoder } from '../io/documents.js';
import type { Format, Log, Piece } from '../io/formats/format.js';
import { formatFor } from '../io/formats/index.js';
import { type ChunkPosition, MAX_CHUNK_BYTES } from '../kernels/entry.js';
import type { Context } from './job.js';
import type { Place } from './report.js';
import type { Extent, StoredLog } from './storage.js';
import type { Session } from './trace.js';

/** A piece of one of the audit's files. It is plain data, and holds all that is needed to read its records. */
export interface Chunk extends Piece {
  /** The file's index among all files of the audit, and the chunk's among those of the file. */
  file: number;
  index: number;
  log: StoredLog;
  /** Set for a chunk that stands for what cannot be read. */
  failure?: { cause: string; line: number };
  /** Its picked records, once they have been read in bulk. */
  gathered?: Gathered;
}

/** A hash table from offsets to the records that follow it. */
export interface Gathered extends Extent {
  slots: number;
}

/** A chunk whose place among the file's lines is known, because the chunks before it have been scanned. */
export interface NumberedChunk extends Chunk {
  /** From 1. */
  firstLine: number;
}

/** Where a message lies among the files of an audit. */
export interface Location {
  file: number;
  /** Rises through the file: the index of the chunk, and the offset in it. */
  position: number;
  line: number;
  /** How many relays wrap it. */
  forwards: number;
}

export function locate(chunk: NumberedChunk, { offset, line, forwards }: ChunkPosition): Location {
  return { file: chunk.file, position: chunk.index * MAX_CHUNK_BYTES + offset, line: chunk.firstLine + line, forwards };
}

export const chunkIndexOf = ({ position }: Location): number => Math.floor(position / MAX_CHUNK_BYTES);
export const offsetOf = ({ position }: Location): number => position % MAX_CHUNK_BYTES;

export function compareLocations(a: Location, b: Location): number {
  return a.file - b.file || a.position - b.position || a.forwards - b.forwards;
}

/** A line as the user knows it. */
export function placeOf({ files }: Session, { file, line }: Pick<Location, 'file' | 'line'>): Place {
  const { name, followed } = files[file];
  return { file: name, line: followed?.lines[line - 1] ?? line };
}

/** A stored log as its format reads it on this thread. */
export function openLog({ job, protocol, storage }: Context, stored: StoredLog): { log: Log; format: Format } {
  const { name, source, size, isGrowing, format = 'jsonl', fields = {} } = stored;
  const { layout } = job;
  const log: Log = {
    source: { name, size, isGrowing, read: (into, position) => storage.read(source, position, into) },
    layout,
    fields,
    decoder: layout.selection.records ? arrayDecoder(layout) : protocol.decoder?.(job.settings, job.roster),
  };
  return { log, format: formatFor(format, log) };
}
