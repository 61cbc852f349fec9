import { constants, createReadStream, openSync, statSync } from 'node:fs';
import { Socket } from 'node:net';
import type { Readable } from 'node:stream';
import { describeFailure } from '../../system/failure.js';
import { nameOf, STANDARD_INPUT } from '../folder.js';
import { LineFeed } from '../lines/index.js';
import { Batch, type Batching, type Feed } from './batch.js';

export function isPipe(path: string): boolean {
  try {
    const stats = path === STANDARD_INPUT ? undefined : statSync(path);
    return !stats?.isFile() && !stats?.isDirectory();
  } catch (error) {
    throw describeFailure(error, `cannot read ${path}`);
  }
}

function streamOf(path: string): Readable {
  if (path === STANDARD_INPUT) return process.stdin;
  if (!statSync(path).isFIFO()) return createReadStream(path);
  // A file stream would wait in a thread, which no signal ends.
  return new Socket({ fd: openSync(path, constants.O_RDONLY | constants.O_NONBLOCK), writable: false });
}

/** Reads a pipe no faster than its batches are taken. */
export class Pipe implements Feed {
  origin: number | undefined;
  isBehind = false;
  hasEnded = false;
  readonly #stream: Readable;
  #batch: Batch;
  #failure: unknown;

  /** `onFull` is called when a batch is ready early. */
  constructor(
    readonly path: string,
    readonly batching: Batching,
    onFull: () => void,
  ) {
    const { pipeFormat, maxBytes, holdsDocuments, batchBytes } = batching;
    this.#batch = this.#newBatch();
    const feed = new LineFeed(
      pipeFormat,
      maxBytes,
      { lines: (lines) => this.#batch.lines(lines), reject: (line, cause) => this.#batch.reject(line, cause) },
      holdsDocuments,
    );
    this.#stream = streamOf(path)
      .on('data', (piece: Buffer) => {
        feed.push(piece);
        if (this.#batch.size + this.#batch.rejections.length < batchBytes) return;
        this.isBehind = true;
        this.#stream.pause();
        onFull();
      })
      .on('end', () => {
        feed.end();
        this.hasEnded = true;
        onFull();
      })
      .on('error', (error) => {
        this.#failure = describeFailure(error, `cannot read ${nameOf(path)}`);
        onFull();
      });
  }

  get name(): string {
    return nameOf(this.path);
  }

  take(): Batch {
    const batch = this.#batch;
    if (this.#failure && batch.isEmpty) throw this.#failure;
    this.#batch = this.#newBatch();
    this.isBehind = false;
    this.#stream.resume();
    return batch;
  }

  close(): void {
    this.#stream.destroy();
  }

  #newBatch(): Batch {
    return new Batch(this.name, this.batching.holdsDocuments && this.batching.pipeFormat === 'json');
  }
}
