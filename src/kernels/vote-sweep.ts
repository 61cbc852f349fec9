import { votesBinary } from './binaries/votes.js';
import { INDEX_LIMIT } from './outliner.js';
import { Workspace } from './workspace.js';

/** The most signers of one message. */
export const MAX_SIGNERS = 2 ** 17;

/** A message's two marks, and the marks of earlier messages that it conflicts with. Marks start at 1. */
export interface Marks {
  first: number;
  second: number;
  /** It conflicts with a first mark in [firstFrom, firstTo), and with a second mark from `secondFrom` on. */
  firstFrom: number;
  firstTo: number;
  secondFrom: number;
}

/** Keeps, for each signer, the highest first and second marks of the messages that it has signed. */
export interface VoteSweep {
  /** Where the caller puts a message's signers, or a committee's members. */
  readonly signers: Uint32Array;
  /** One bit for each member. */
  readonly bits: Uint8Array;
  /** Keeps those of the first `count` in `signers` whose bit is set, and returns their number. */
  selectByBits(count: number): number;
  /** Adds a message. Returns, until the next call, each signer in conflict followed by its two earlier marks. */
  add(count: number, marks: Marks): Uint32Array;
}

interface SweepKernels {
  selectByBits(members: number, count: number, bits: number): number;
  sweep(
    marks: number,
    signers: number,
    count: number,
    first: number,
    second: number,
    firstFrom: number,
    firstTo: number,
    secondFrom: number,
    hits: number,
  ): number;
}

const NO_HITS = new Uint32Array(0);

/** Has room for every index. The system gives memory only to the pages of those that occur. */
export function createVoteSweep(): VoteSweep {
  const workspace = new Workspace();
  const kernels = workspace.kernels<SweepKernels>(votesBinary);
  const signersAt = workspace.reserve(4 * (MAX_SIGNERS + 4));
  const bitsAt = workspace.reserve(MAX_SIGNERS / 8 + 4);
  const hitsAt = workspace.reserve(12 * MAX_SIGNERS);
  const marksAt = workspace.reserve(8 * INDEX_LIMIT);
  const { u8, u32 } = workspace;
  return {
    signers: u32.subarray(signersAt / 4, signersAt / 4 + MAX_SIGNERS),
    bits: u8.subarray(bitsAt, bitsAt + MAX_SIGNERS / 8 + 4),
    selectByBits: (count) => kernels.selectByBits(signersAt, count, bitsAt),
    add(count, { first, second, firstFrom, firstTo, secondFrom }) {
      const hits = kernels.sweep(marksAt, signersAt, count, first, second, firstFrom, firstTo, secondFrom, hitsAt);
      return hits === 0 ? NO_HITS : u32.subarray(hitsAt / 4, hitsAt / 4 + 3 * hits);
    },
  };
}
