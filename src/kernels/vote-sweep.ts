import { votesBinary } from './binaries/votes.js';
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
  /** Where the caller puts a message's signers, or a committee's members. `add` may replace it, and `bits`. */
  readonly signers: Uint32Array;
  /** One bit for each member. */
  readonly bits: Uint8Array;
  /** Forgets every mark. */
  clear(): void;
  /** Keeps those of the first `count` in `signers` whose bit is set, and returns their number. */
  selectByBits(count: number): number;
  /** Adds a message. Returns, until the next call, each signer in conflict followed by its two earlier marks. */
  add(count: number, marks: Marks): Uint32Array;
}

interface SweepKernels {
  largest(signers: number, count: number): number;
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

export function createVoteSweep(): VoteSweep {
  return new KernelSweep();
}

class KernelSweep implements VoteSweep {
  signers!: Uint32Array;
  bits!: Uint8Array;
  readonly #workspace = new Workspace();
  readonly #kernels = this.#workspace.kernels<SweepKernels>(votesBinary);
  readonly #signersAt = this.#workspace.reserve(4 * (MAX_SIGNERS + 4));
  readonly #bitsAt = this.#workspace.reserve(MAX_SIGNERS / 8 + 4);
  readonly #hitsAt = this.#workspace.reserve(12 * MAX_SIGNERS);
  /** The marks come last, so that growing the memory adds zeros to them. */
  readonly #marksAt = this.#workspace.top;
  #capacity = 0;

  constructor() {
    this.#grow(0);
  }

  clear(): void {
    this.#workspace.u8.fill(0, this.#marksAt, this.#workspace.top);
  }

  selectByBits(count: number): number {
    return this.#kernels.selectByBits(this.#signersAt, count, this.#bitsAt);
  }

  add(count: number, { first, second, firstFrom, firstTo, secondFrom }: Marks): Uint32Array {
    if (count === 0) return NO_HITS;
    const [kernels, signersAt, hitsAt] = [this.#kernels, this.#signersAt, this.#hitsAt];
    const largest = kernels.largest(signersAt, count);
    if (largest >= this.#capacity) this.#grow(2 ** (32 - Math.clz32(largest)));
    const hits = kernels.sweep(this.#marksAt, signersAt, count, first, second, firstFrom, firstTo, secondFrom, hitsAt);
    return hits === 0 ? NO_HITS : this.#workspace.u32.subarray(hitsAt / 4, hitsAt / 4 + 3 * hits);
  }

  #grow(capacity: number): void {
    this.#workspace.top = this.#marksAt;
    this.#workspace.reserve(8 * capacity);
    this.#capacity = capacity;
    const { u8, u32 } = this.#workspace;
    this.signers = u32.subarray(this.#signersAt / 4, this.#signersAt / 4 + MAX_SIGNERS);
    this.bits = u8.subarray(this.#bitsAt, this.#hitsAt);
  }
}
