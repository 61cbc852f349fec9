import type { Extent, Storage } from '../audit/storage.js';
import { ScratchFile } from '../system/scratch-file.js';
import { FileReader } from './file-reader.js';

export interface StorageBudget {
  /** What one thread may keep in memory. The rest goes to disk. */
  memoryBytes: number;
  scratchFolder: string;
}

/** One thread's storage. What it keeps, in shared memory or in a scratch file, every thread can read. */
export class LocalStorage extends FileReader implements Storage {
  #spareBytes: number;
  #scratch: ScratchFile | undefined;

  constructor(readonly budget: StorageBudget) {
    super();
    this.#spareBytes = budget.memoryBytes;
  }

  keep(bytes: Uint8Array): Extent {
    const { length } = bytes;
    if (length <= this.#spareBytes) {
      this.#spareBytes -= length;
      const copy = new Uint8Array(new SharedArrayBuffer(length));
      copy.set(bytes);
      return { source: { bytes: copy }, start: 0, length };
    }
    this.#scratch ??= new ScratchFile(this.budget.scratchFolder);
    const start = this.#scratch.size;
    this.#scratch.append(bytes);
    return { source: { fd: this.#scratch.fd }, start, length };
  }

  /** Gives up everything that was kept. */
  dispose(): void {
    this.close();
    this.#scratch?.close();
  }
}
