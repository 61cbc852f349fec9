import { closeSync, openSync, readSync } from 'node:fs';
import { memoryStorage } from '../audit/storage.js';
import type { Stored } from '../io/source.js';
import { describeFailure } from '../system/failure.js';

const MAX_OPEN_FILES = 32;

/** Reads any source at any position, and keeps the latest files open. */
export class FileReader {
  readonly #open = new Map<string, number>();

  read(source: Stored, position: number, into: Uint8Array): void {
    if ('bytes' in source) {
      memoryStorage.read(source, position, into);
      return;
    }
    const name = 'path' in source ? source.path : 'scratch data';
    try {
      const fd = 'fd' in source ? source.fd : this.#descriptor(source.path);
      const start = position + (('fd' in source && source.offset) || 0);
      for (let done = 0; done < into.length; ) {
        const count = readSync(fd, into, done, into.length - done, start + done);
        if (count === 0) throw new Error(`${name} became shorter while it was being audited`);
        done += count;
      }
    } catch (error) {
      const failure = describeFailure(error, `cannot read ${name}`) as Error;
      // It must not pass for a fault of the line that was being read.
      throw new Error(failure.message, { cause: error });
    }
  }

  close(): void {
    for (const fd of this.#open.values()) closeSync(fd);
    this.#open.clear();
  }

  #descriptor(path: string): number {
    let fd = this.#open.get(path);
    if (fd === undefined) {
      if (this.#open.size === MAX_OPEN_FILES) this.close();
      fd = openSync(path, 'r');
      this.#open.set(path, fd);
    }
    return fd;
  }
}
