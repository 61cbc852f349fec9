import { copyInto, type Extent, lengthOf, type Storage } from '../audit/storage.js';
import { ScratchFile } from '../system/scratch-file.js';
import { FileReader } from './file-reader.js';

/** Each shared buffer that a task names adds to the cost of sending it, so many pieces share one. */
const BLOCK_BYTES = 2 ** 24;

export interface StorageBudget {
  /** What one thread may keep in memory. The rest goes to disk. */
  memoryBytes: number;
  scratchFolder: string;
  /** False where there is only one thread. Copies to and from shared memory are slower. */
  isShared: boolean;
}

/** One thread's storage. What it keeps, in shared memory or in a scratch file, every thread can read. */
export class LocalStorage extends FileReader implements Storage {
  #spareBytes: number;
  #block: Uint8Array = new Uint8Array();
  #filled = 0;
  #scratch: ScratchFile | undefined;

  constructor(readonly budget: StorageBudget) {
    super();
    this.#spareBytes = budget.memoryBytes;
  }

  keep(...pieces: Uint8Array[]): Extent {
    const length = lengthOf(pieces);
    if (length <= this.#spareBytes) {
      this.#spareBytes -= length;
      if (this.#filled + length > this.#block.length) {
        const size = Math.max(length, BLOCK_BYTES);
        this.#block = new Uint8Array(this.budget.isShared ? new SharedArrayBuffer(size) : new ArrayBuffer(size));
        this.#filled = 0;
      }
      this.#filled += length;
      return copyInto(this.#block, pieces, this.#filled - length);
    }
    this.#scratch ??= new ScratchFile(this.budget.scratchFolder);
    const start = this.#scratch.size;
    for (const piece of pieces) this.#scratch.append(piece);
    return { source: { fd: this.#scratch.fd }, start, length };
  }

  /** Gives up everything that was kept. */
  dispose(): void {
    this.close();
    this.#scratch?.close();
  }
}
