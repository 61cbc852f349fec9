import { votesBinary } from './binaries/votes.js';
import { MAX_SIGNERS } from './vote-sweep.js';
import { Workspace } from './workspace.js';

/** Whether the value ended, opened its document's array, is not JSON, or nests too deeply. */
const OUTCOMES = ['complete', 'opens-array', 'broken', 'too-deep'] as const;
export type Outcome = (typeof OUTCOMES)[number];

/** A list with a larger number stays in the outline. */
export const INDEX_LIMIT = 2 ** 24;
export const MAX_DEPTH = 32;

/** More than `findBoundary` looks behind or ahead. */
export const MARGIN_BYTES = 128;

const LIST_BYTES_PER_BYTE = 3;
const OUTLINE_BYTES_PER_BYTE = 4;

/** A run's objects start within this much text, and none is shorter than the least. */
const RUN_BYTES = 2 ** 18;
const LEAST_OBJECT_BYTES = 32;
const MAX_SHAPE_BYTES = 512;

/** In a shape, which is an outline with one list, these stand for values. Each is described in runs.ts. */
export const [LIST, NUMBER, HASH, HEX] = ['[\x01]', '"\x02"', '"0x\x03"', '"0x\x04"'];
/** A record has a word for its line, counted from the run's first, and one for each value of the shape. */
export const RECORD_WORDS = 16;

/** Objects of one shape, until the outliner's next call. */
export interface Run {
  records: Uint32Array;
  /** All the lists, each after its length. */
  lists: Uint32Array;
  /** The place in `lists` of a list's length. */
  listAt(value: number): number;
  /** The text of a hash or of hex, from its `0x`. */
  hexAt(value: number): string;
}

interface OutlineKernels {
  readRun(
    at: number,
    limit: number,
    inArray: boolean,
    shape: number,
    maxList: number,
    to: number,
    records: number,
    recordBytes: number,
  ): number;
  readonly runSummary: { value: number };
  setLists(at: number, indexLimit: number): void;
  outline(at: number, to: number, depth: number, maxDepth: number, splits: boolean): number;
  findBoundary(from: number, to: number, afterDamage: boolean): number;
  readonly skippedLines: { value: number };
  readonly summary: { value: number };
}

/**
 * Parses JSON that is mostly lists of indices. `scan` lifts those out of one value in `text`, and leaves an outline
 * in which the n-th is `[n]`.
 */
export class Outliner {
  /** The caller fills this, and ends what it wrote with a margin of zeros. */
  text!: Buffer;
  /** Of the last scan: where in `text` it stopped, and what it passed. */
  stoppedAt = 0;
  newlines = 0;
  names = 0;
  containers = 0;

  readonly #workspace = new Workspace();
  readonly #kernels = this.#workspace.kernels<OutlineKernels>(votesBinary);
  readonly #summary = this.#kernels.summary.value / 4;
  readonly #shapeAt = this.#workspace.reserve(MAX_SHAPE_BYTES);
  readonly #recordsAt = this.#workspace.reserve((4 * RECORD_WORDS * RUN_BYTES) / LEAST_OBJECT_BYTES);
  readonly #floor = this.#workspace.top;
  #textAt = 0;
  #listsAt = 0;
  #outlineAt = 0;
  #memory!: Buffer;
  #outlineEnd = 0;
  #listCount = 0;

  /** Makes room for `bytes` of text and the margin. What `text` held stays. */
  resize(bytes: number): void {
    const workspace = this.#workspace;
    workspace.top = this.#floor;
    this.#textAt = workspace.reserve(bytes + 2 * MARGIN_BYTES) + MARGIN_BYTES;
    this.#listsAt = workspace.reserve(bytes * LIST_BYTES_PER_BYTE);
    this.#outlineAt = workspace.reserve(bytes * OUTLINE_BYTES_PER_BYTE);
    this.text = Buffer.from(workspace.u8.buffer, this.#textAt, bytes + MARGIN_BYTES);
    this.#memory = Buffer.from(workspace.u8.buffer);
  }

  /** `depth` is 1 to go on inside an object. With `splits`, it stops at a document's array of objects. */
  scan(at: number, depth: number, splits: boolean): Outcome {
    this.#kernels.setLists(this.#listsAt, INDEX_LIMIT);
    const outcome = OUTCOMES[this.#kernels.outline(this.#textAt + at, this.#outlineAt, depth, MAX_DEPTH, splits)];
    const { u32 } = this.#workspace;
    const summary = this.#summary;
    this.stoppedAt = u32[summary] - this.#textAt;
    this.#outlineEnd = u32[summary + 1];
    this.#listCount = u32[summary + 2];
    this.newlines = u32[summary + 3];
    this.names = u32[summary + 4];
    this.containers = u32[summary + 5];
    return outcome;
  }

  /**
   * Reads the objects from `at` that start before `limit` and have a shape, up to the last that another object follows.
   * It sets `stoppedAt` and `newlines`.
   */
  scanRun(at: number, limit: number, inArray: boolean, shape: string): Run {
    const [kernels, memory, listsAt, recordsAt] = [this.#kernels, this.#memory, this.#listsAt, this.#recordsAt];
    const [from, to] = [this.#textAt + at, this.#textAt + Math.min(limit, at + RUN_BYTES)];
    memory.write(`${shape}\0`, this.#shapeAt, 'latin1');
    kernels.setLists(listsAt, INDEX_LIMIT);
    const count = kernels.readRun(
      from,
      to,
      inArray,
      this.#shapeAt,
      MAX_SIGNERS,
      this.#outlineAt,
      recordsAt,
      4 * RECORD_WORDS,
    );
    const { u32 } = this.#workspace;
    const summary = kernels.runSummary.value / 4;
    this.stoppedAt = u32[summary] - this.#textAt;
    this.newlines = u32[summary + 1];
    return {
      records: u32.subarray(recordsAt / 4, recordsAt / 4 + count * RECORD_WORDS),
      lists: u32.subarray(listsAt / 4, u32[summary + 2] / 4),
      listAt: (value) => (value - listsAt) / 4,
      hexAt: (value) => memory.toString('latin1', value - 2, memory.indexOf(0x22, value)),
    };
  }

  /** The first place in [from, to) where a document or an event starts, or `to`. It sets `newlines`. */
  findBoundary(from: number, to: number, afterDamage: boolean): number {
    const found = this.#kernels.findBoundary(this.#textAt + from, this.#textAt + to, afterDamage);
    this.newlines = this.#kernels.skippedLines.value;
    return found - this.#textAt;
  }

  outline(): string {
    return this.#memory.toString('utf8', this.#outlineAt, this.#outlineEnd);
  }

  /** The lists of the last scan, which the next overwrites. */
  lists(): Uint32Array[] {
    const { u32 } = this.#workspace;
    const lists: Uint32Array[] = [];
    for (let at = this.#listsAt / 4 + 1; lists.length < this.#listCount; at = (at + 1 + u32[at]) | 1) {
      lists.push(u32.subarray(at + 1, at + 1 + u32[at]));
    }
    return lists;
  }
}
