// Reads on in one file, whatever it is renamed to, and notices when it has been written anew.
import { hash } from 'node:crypto';
import { InputError } from '../../errors.js';
import type { FolderFields } from '../fields.js';
import { type Bookmark, type LineFormat, readOn, START } from '../lines/index.js';
import { nextLineStart } from '../lines/plain.js';
import { bytesAt, type Source } from '../source.js';
import { Batch, type Batching, type Feed } from './batch.js';

/** How much of a file's start, and of what comes just before the cursor, identifies its content. */
const SAMPLE_BYTES = 1024;

/** How far a file has been read. It is plain JSON. */
export interface Checkpoint extends Bookmark {
  path: string;
  inode: string;
  /** Of the samples before the cursor. */
  digest: string;
  /** Settled by the first record. */
  format?: LineFormat;
  origin?: number;
}

/** Undefined if the file turns out shorter than it was. Its new size is then seen at the next poll. */
export function unlessCut<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    // The system's own errors come as the cause.
    if (error instanceof InputError && !error.cause) return undefined;
    throw error;
  }
}

function digestAt(source: Source, position: number): string {
  const length = Math.min(position, SAMPLE_BYTES);
  return hash('sha256', Buffer.concat([bytesAt(source, 0, length), bytesAt(source, position - length, length)]));
}

/** Whether a file begins with what was read up to a checkpoint. */
export function continues(source: Source, { cursor: { position }, digest }: Checkpoint): boolean {
  return position === 0 || (position <= source.size && unlessCut(() => digestAt(source, position)) === digest);
}

export function startOf(path: string, inode: string): Checkpoint {
  return { path, inode, ...START, digest: '' };
}

export class Tail implements Feed {
  isBehind = true;

  /** `source` is replaced as the file grows. Once it is no longer growing, a last record needs no end. */
  constructor(
    public source: Source,
    public checkpoint: Checkpoint,
    public format: LineFormat,
    readonly batching: Batching,
    readonly fields: FolderFields,
  ) {}

  get name(): string {
    return this.checkpoint.path;
  }

  get origin(): number | undefined {
    return this.checkpoint.origin;
  }

  set origin(origin: number | undefined) {
    this.checkpoint = { ...this.checkpoint, origin };
  }

  take(bytes: number): Batch {
    this.isBehind = false;
    return unlessCut(() => this.#read(bytes)) ?? new Batch(this.name, false);
  }

  #read(bytes: number): Batch | undefined {
    const { checkpoint, format, batching } = this;
    const start = checkpoint.cursor.position;
    const batch = new Batch(checkpoint.path, batching.holdsDocuments && format === 'json', this.fields);
    const isUnended = format === 'jsonl' && this.#isWholeRecord(start);
    const source = isUnended ? { ...this.source, isGrowing: false } : this.source;
    const { cursor, line } = readOn(source, format, checkpoint, bytes, batch, batching);
    const hasMoved = cursor.position > start;
    const digest = hasMoved ? digestAt(source, cursor.position) : checkpoint.digest;
    // The file may have been written anew while it was being read.
    if (!continues(source, checkpoint)) return undefined;
    // The line of a record that has no newline yet is counted when that comes.
    if (hasMoved) this.checkpoint = { ...checkpoint, cursor, line: line - Number(isUnended), digest, format };
    this.isBehind = hasMoved && Math.max(start + bytes, cursor.position) < source.size;
    return batch;
  }

  /** Whether all that is left is one record without its newline, as a saved reply is. */
  #isWholeRecord(position: number): boolean {
    const { source } = this;
    const length = source.size - position;
    if (length === 0 || length > this.batching.maxBytes || bytesAt(source, source.size - 1, 1).toString() !== '}')
      return false;
    if (nextLineStart(source, position) < source.size) return false;
    try {
      return JSON.parse(bytesAt(source, position, length).toString()) !== undefined;
    } catch {
      return false;
    }
  }
}
