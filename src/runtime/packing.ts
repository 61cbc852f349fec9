// Converted logs wait on disk in blocks of a fixed length, so that any position can be found. A block is compressed
// where that is quick and leaves little of it, as it does where a broadcast is logged once for each recipient.
import type { PackedSource } from '../audit/storage.js';
import { OVERRUN_BYTES, snappyKernels } from '../kernels/snappy.js';
import { Workspace } from '../kernels/workspace.js';
import { ScratchFile } from '../system/scratch-file.js';

/** Small, since a whole block is decompressed to read one line again. */
const BLOCK_BYTES = 2 ** 14;
const MAX_PACKED_BYTES = BLOCK_BYTES / 2;
/** After a block that does not shrink enough, so many are not tried. */
const UNTRIED_BLOCKS = 15;
/** Large writes that end at a multiple of their size cost the system half as much as others. */
const WRITE_BYTES = 2 ** 20;
const BLOCKS_PER_READ = 32;

/** Writes logs one after another into one file, since a folder may hold more than a process may have open. */
export class Packer {
  readonly #file: ScratchFile;
  readonly #workspace = new Workspace();
  readonly #kernels = snappyKernels(this.#workspace);
  readonly #buffer = this.#workspace.reserve(WRITE_BYTES + BLOCK_BYTES);
  readonly #packed = this.#workspace.reserve(MAX_PACKED_BYTES + 2 * BLOCK_BYTES);
  /** The buffer holds finished blocks, and after them the one that is being filled. */
  #finished = 0;
  #filled = 0;
  #untried = 0;
  #bounds: number[] = [];
  #size = 0;

  constructor(folder: string) {
    this.#file = new ScratchFile(folder);
  }

  /** Starts a log, and gives up any that was not finished. */
  start(): void {
    this.#bounds = [this.#file.size + this.#finished];
    this.#filled = this.#size = this.#untried = 0;
  }

  append(bytes: Uint8Array): void {
    for (let at = 0; at < bytes.length; ) {
      const piece = bytes.subarray(at, at + BLOCK_BYTES - this.#filled);
      this.#workspace.u8.set(piece, this.#buffer + this.#finished + this.#filled);
      this.#filled += piece.length;
      at += piece.length;
      if (this.#filled === BLOCK_BYTES) this.#endBlock();
    }
    this.#size += bytes.length;
  }

  finish(): { source: PackedSource; size: number } {
    if (this.#filled > 0) {
      const block = this.#buffer + this.#finished;
      this.#workspace.u8.fill(0, block + this.#filled, block + BLOCK_BYTES);
      this.#endBlock();
    }
    this.#write(this.#finished);
    // Every task carries the source, so threads share this table in place of copying it.
    const bounds = new Float64Array(new SharedArrayBuffer(Float64Array.BYTES_PER_ELEMENT * this.#bounds.length));
    bounds.set(this.#bounds);
    return { source: { fd: this.#file.fd, bounds }, size: this.#size };
  }

  close(): void {
    this.#file.close();
  }

  #endBlock(): void {
    this.#finished += this.#pack(this.#buffer + this.#finished);
    this.#filled = 0;
    this.#bounds.push(this.#file.size + this.#finished);
    const wanted = WRITE_BYTES - (this.#file.size % WRITE_BYTES);
    if (this.#finished >= wanted) this.#write(wanted);
  }

  /** Compresses a block where it lies, if that pays, and gives its length. */
  #pack(block: number): number {
    if (this.#untried-- > 0) return BLOCK_BYTES;
    const packed = this.#packed;
    const end = this.#kernels.compress(block, block + BLOCK_BYTES, packed, packed + MAX_PACKED_BYTES);
    this.#untried = end === 0 ? UNTRIED_BLOCKS : 0;
    if (end === 0) return BLOCK_BYTES;
    this.#workspace.u8.copyWithin(block, packed, end);
    return end - packed;
  }

  #write(length: number): void {
    const { u8 } = this.#workspace;
    this.#file.append(u8.subarray(this.#buffer, this.#buffer + length));
    u8.copyWithin(this.#buffer, this.#buffer + length, this.#buffer + this.#finished);
    this.#finished -= length;
  }
}

/** Fills `into` with the file's bytes, as they are stored, from `position`. */
type ReadStored = (position: number, into: Uint8Array) => void;

/** Reads what a `Packer` wrote. */
export class Unpacker {
  readonly #workspace = new Workspace();
  readonly #kernels = snappyKernels(this.#workspace);
  readonly #stored = this.#workspace.reserve(BLOCKS_PER_READ * MAX_PACKED_BYTES);
  readonly #block = this.#workspace.reserve(BLOCK_BYTES + OVERRUN_BYTES);

  read({ bounds }: PackedSource, position: number, into: Uint8Array, readStored: ReadStored): void {
    const isPlain = (block: number): boolean => bounds[block + 1] - bounds[block] === BLOCK_BYTES;
    const endBlock = Math.ceil((position + into.length) / BLOCK_BYTES);
    for (let done = 0; done < into.length; ) {
      const first = Math.floor((position + done) / BLOCK_BYTES);
      let end = first + 1;
      while (end < Math.min(endBlock, first + BLOCKS_PER_READ) && isPlain(end) === isPlain(first)) end++;
      const skipped = position + done - first * BLOCK_BYTES;
      const part = into.subarray(done, end * BLOCK_BYTES - position);
      if (isPlain(first)) readStored(bounds[first] + skipped, part);
      else this.#unpack(bounds.subarray(first, end + 1), skipped, part, readStored);
      done += part.length;
    }
  }

  #unpack(bounds: Float64Array, skipped: number, into: Uint8Array, readStored: ReadStored): void {
    const { u8 } = this.#workspace;
    const [block, base] = [this.#block, this.#stored - bounds[0]];
    readStored(bounds[0], u8.subarray(this.#stored, base + bounds[bounds.length - 1]));
    for (let index = 0, at = -skipped; at < into.length; index++, at += BLOCK_BYTES) {
      if (!this.#kernels.decompress(base + bounds[index], base + bounds[index + 1], block, block + BLOCK_BYTES)) {
        throw new Error('scratch data was changed while it was in use');
      }
      const from = Math.max(0, at);
      into.set(u8.subarray(block + from - at, block + Math.min(BLOCK_BYTES, into.length - at)), from);
    }
  }
}
