import { tmpdir } from 'node:os';
import { InputError } from '../../errors.js';
import { ScratchFile } from '../../system/scratch-file.js';
import { Corruption, Damage, Overflow, type Pieces } from '../content.js';
import { CHUNK_BYTES, type Source, sourceOfDescriptor } from '../source.js';

/** Collects bytes in a scratch file, in few large writes, so that they can be read again in any order. */
export class Spool {
  readonly #file: ScratchFile;
  readonly #buffer = Buffer.allocUnsafe(CHUNK_BYTES);
  #buffered = 0;

  constructor(folder: string = tmpdir()) {
    this.#file = new ScratchFile(folder);
  }

  get size(): number {
    return this.#file.size + this.#buffered;
  }

  append(bytes: Uint8Array): void {
    if (this.#buffered + bytes.length >= CHUNK_BYTES) {
      this.#flush();
      this.#file.append(bytes);
      return;
    }
    this.#buffer.set(bytes, this.#buffered);
    this.#buffered += bytes.length;
  }

  /** Appends a stream. Returns what is wrong with it, if what was appended can be trusted all the same. */
  async fill(pieces: Pieces): Promise<string | undefined> {
    try {
      for await (const piece of pieces) this.append(piece);
      return undefined;
    } catch (error) {
      if (error instanceof Overflow) {
        throw new InputError(
          `it decompresses to more than ${error.limit} bytes; if that is right, decompress it first`,
        );
      }
      if (error instanceof Corruption || !(error instanceof Damage)) throw error;
      return error.message;
    }
  }

  /** What has been appended. It can be read until `close`. */
  source(name: string): Source {
    this.#flush();
    return sourceOfDescriptor(name, this.#file.fd, this.size);
  }

  close(): void {
    this.#file.close();
  }

  #flush(): void {
    this.#file.append(this.#buffer.subarray(0, this.#buffered));
    this.#buffered = 0;
  }
}
