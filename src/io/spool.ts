import { tmpdir } from 'node:os';
import { InputError } from '../errors.js';
import { ScratchFile } from '../system/scratch-file.js';
import { partOf, type Source, type Stored, sourceOfBytes, sourceOfDescriptor } from './source.js';

/** Streams stay in memory while all of them together are smaller than this. */
const MEMORY_BYTES = 4 * 2 ** 20;

/** Ends a stream in place of the pieces that cannot be had. Those before it are as they were written. */
export class Damage extends InputError {}

/** Damage that may have altered the pieces before it, as a wrong checksum shows. */
export class Corruption extends Damage {}

export interface Kept {
  source: Source;
  stored: Stored;
  /** Why the stream ended early. */
  damage?: Damage;
}

/**
 * Keeps streams as they are, so that they can be read at any position. They share one scratch file, since a folder may
 * hold more than a process may have open.
 */
export class Spool {
  #file: ScratchFile | undefined;
  #spareBytes = MEMORY_BYTES;

  constructor(readonly folder: string = tmpdir()) {}

  /** One stream at a time. It may overwrite a piece once the next is asked for. */
  async keep(name: string, pieces: AsyncIterable<Uint8Array> | Iterable<Uint8Array>): Promise<Kept> {
    const held: Uint8Array[] = [];
    const offset = this.#file?.size ?? 0;
    let damage: Damage | undefined;
    try {
      for await (const piece of pieces) {
        this.#spareBytes -= piece.length;
        if (this.#spareBytes >= 0) held.push(Buffer.from(piece));
        else {
          this.#file ??= new ScratchFile(this.folder);
          for (const bytes of [...held.splice(0), piece]) this.#file.append(bytes);
        }
      }
    } catch (error) {
      if (!(error instanceof Damage)) throw error;
      damage = error;
    }
    if (!this.#file) {
      const bytes = Buffer.concat(held);
      return { source: sourceOfBytes(name, bytes), stored: { bytes }, damage };
    }
    const { fd, size } = this.#file;
    return {
      source: partOf(sourceOfDescriptor(name, fd, size), offset, size - offset),
      stored: { fd, offset },
      damage,
    };
  }

  close(): void {
    this.#file?.close();
  }
}
