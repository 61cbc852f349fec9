import { votesBinary } from './binaries/votes.js';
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

interface OutlineKernels {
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
  #textAt = 0;
  #listsAt = 0;
  #outlineAt = 0;
  #outline!: Buffer;
  #outlineBytes = 0;
  #listCount = 0;

  /** Makes room for `bytes` of text and the margin. What `text` held stays. */
  resize(bytes: number): void {
    const workspace = this.#workspace.reset();
    this.#textAt = workspace.reserve(bytes + 2 * MARGIN_BYTES) + MARGIN_BYTES;
    this.#listsAt = workspace.reserve(bytes * LIST_BYTES_PER_BYTE);
    this.#outlineAt = workspace.reserve(bytes * OUTLINE_BYTES_PER_BYTE);
    this.text = Buffer.from(workspace.u8.buffer, this.#textAt, bytes + MARGIN_BYTES);
    this.#outline = Buffer.from(workspace.u8.buffer, this.#outlineAt);
  }

  /** `depth` is 1 to go on inside an object. With `splits`, it stops at a document's array of objects. */
  scan(at: number, depth: number, splits: boolean): Outcome {
    this.#kernels.setLists(this.#listsAt, INDEX_LIMIT);
    const outcome = OUTCOMES[this.#kernels.outline(this.#textAt + at, this.#outlineAt, depth, MAX_DEPTH, splits)];
    const { u32 } = this.#workspace;
    const summary = this.#summary;
    this.stoppedAt = u32[summary] - this.#textAt;
    this.#outlineBytes = u32[summary + 1] - this.#outlineAt;
    this.#listCount = u32[summary + 2];
    this.newlines = u32[summary + 3];
    this.names = u32[summary + 4];
    this.containers = u32[summary + 5];
    return outcome;
  }

  /** The first place in [from, to) where a document or an event starts, or `to`. It sets `newlines`. */
  findBoundary(from: number, to: number, afterDamage: boolean): number {
    const found = this.#kernels.findBoundary(this.#textAt + from, this.#textAt + to, afterDamage);
    this.newlines = this.#kernels.skippedLines.value;
    return found - this.#textAt;
  }

  outline(): string {
    return this.#outline.toString('utf8', 0, this.#outlineBytes);
  }

  /** The lists of the last scan, which the next overwrites. */
  lists(): Uint32Array[] {
    const { u32 } = this.#workspace;
    const lists: Uint32Array[] = [];
    for (let at = this.#listsAt / 4; lists.length < this.#listCount; at += 1 + u32[at]) {
      lists.push(u32.subarray(at + 1, at + 1 + u32[at]));
    }
    return lists;
  }
}
