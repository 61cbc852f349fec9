// The host's side of assembly/pages. Results are views, valid until the next call of the same function.

import { pagesBinary } from './binaries/pages.js';
import { readVarint } from './varint.js';
import { Workspace } from './workspace.js';

interface PageKernels {
  decompress(start: number, end: number, into: number, intoEnd: number): number;
  readRuns(at: number, end: number, count: number, width: number, into: number): number;
}

/** What a kernel may write past the end of its output. */
const OVERRUN_BYTES = 128;
const MIN_SPACE_BYTES = 2 ** 23;
/** The densest element of Snappy copies 64 bytes with three. */
const MAX_EXPANSION = 22;

let snappySpace: Workspace | undefined;
let runSpace: Workspace | undefined;

/** Copies `input` in, and gives the addresses of its start, its end and room for the output. */
function load(workspace: Workspace, input: Uint8Array, outputBytes: number): [number, number, number] {
  const bytes = input.length + outputBytes + 2 * OVERRUN_BYTES;
  // Each growth of the memory sets off a garbage collection.
  const start = workspace.reset().reserve(2 ** Math.ceil(Math.log2(Math.max(bytes, MIN_SPACE_BYTES))));
  const into = start + OVERRUN_BYTES * Math.ceil(input.length / OVERRUN_BYTES);
  workspace.u8.set(input, start);
  return [start, start + input.length, into];
}

/** Decompresses a Snappy block that must hold `length` bytes. */
export function decompressSnappy(block: Uint8Array, length: number): Uint8Array {
  const { value: stated, size } = readVarint(block);
  if (stated !== length || length > MAX_EXPANSION * block.length) {
    throw new RangeError('Snappy data has a wrong length');
  }
  snappySpace ??= new Workspace();
  const [start, end, into] = load(snappySpace, block.subarray(size), length);
  if (!snappySpace.kernels<PageKernels>(pagesBinary).decompress(start, end, into, into + length)) {
    throw new RangeError('Snappy data is corrupt');
  }
  return snappySpace.u8.subarray(into, into + length);
}

/** Decodes `count` integers of `width` bits from Parquet's hybrid of run lengths and bit packing. */
export function decodeRuns(runs: Uint8Array, count: number, width: number): Uint32Array {
  runSpace ??= new Workspace();
  const [start, end, into] = load(runSpace, runs, 4 * count);
  if (!runSpace.kernels<PageKernels>(pagesBinary).readRuns(start, end, count, width, into)) {
    throw new RangeError('a page does not hold the values that it should');
  }
  return runSpace.u32.subarray(into / 4, into / 4 + count);
}
