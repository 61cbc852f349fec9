import { linesBinary } from './binaries/lines.js';
import { Workspace } from './workspace.js';

const MAX_BATCH_LINES = 4096;
/** What the kernels read past the end of their input, and write past the end of their output. */
export const PADDING_BYTES = 64;

/** The words of a line's origin: its offset in the span, and its line from 0. */
export const ORIGIN_WORDS = 2;

/** JSON records, each on a line that ends in a newline. The views are valid until the next batch is made. */
export interface Lines {
  bytes: Uint8Array;
  origins: Uint32Array;
}

type Variable = 'cursor' | 'line' | 'objectLine' | 'objectStart' | 'openArrays';

/** The exports of assembly/lines. */
interface LineKernels
  extends Record<Variable | 'outputEnd' | 'originsEnd' | 'linesTaken' | 'isStarved', { readonly value: number }> {
  startBatch(output: number, origins: number, maxLines: number, address: number, offset: number): void;
  startObjects(line: number, openArrays: number, linesAreRecords: boolean): void;
  findObjects(at: number, stop: number, end: number): number;
  continueObject(at: number, end: number): number;
  unwrapLines(collector: number, at: number, end: number, firstLine: number): number;
}

let workspace: Workspace | undefined;

/** The thread's kernels for finding records, with room for their input. Only the latest one may be used. */
export class LineFinder {
  readonly kernels: LineKernels;
  readonly input: Uint8Array;
  /** The address of the input. */
  readonly start: number;
  readonly #workspace: Workspace;
  readonly #output: number;
  readonly #origins: number;

  constructor(inputBytes: number) {
    workspace ??= new Workspace();
    this.#workspace = workspace.reset();
    this.kernels = workspace.kernels<LineKernels>(linesBinary);
    this.#origins = workspace.reserve(4 * ORIGIN_WORDS * MAX_BATCH_LINES + PADDING_BYTES);
    this.start = workspace.reserve(inputBytes + PADDING_BYTES);
    // Each object gains a newline, and the shortest has two bytes.
    this.#output = workspace.reserve(inputBytes + MAX_BATCH_LINES + PADDING_BYTES);
    this.input = workspace.u8.subarray(this.start, this.start + inputBytes);
  }

  /** Starts a batch from input that lies at `offset` in its span. */
  startBatch(offset: number): void {
    this.kernels.startBatch(this.#output, this.#origins, MAX_BATCH_LINES, this.start, offset);
  }

  batch(): Lines {
    const { u8, u32 } = this.#workspace;
    return {
      bytes: u8.subarray(this.#output, this.kernels.outputEnd.value),
      origins: u32.subarray(this.#origins / 4, this.kernels.originsEnd.value / 4),
    };
  }
}
