import { crc32 } from 'node:zlib';
import { copyInto, type Extent, lengthOf, memoryStorage, type Storage } from '../../audit/storage.js';
import type { Stored } from '../../io/source.js';
import { KEPT, type Reference } from './exchange.js';
import type { Store } from './store.js';

/** The tasks of a bundle read small neighbouring slices of many files, so each read fetches this much. */
const READ_AHEAD_BYTES = 2 ** 15;
const MAX_FILES_READ_AHEAD = 2048;

/** An audit's I/O where a source's path is a name in the store. */
export class StoreStorage implements Storage {
  #kept = Buffer.alloc(0);
  /** All that is kept shares this object. It gets its name, which depends on the content, from `save`. */
  readonly #source = { path: '' };
  #length = 0;
  readonly #readAhead = new Map<string, { start: number; bytes: Uint8Array }>();

  constructor(
    readonly store: Store,
    readonly audit: string,
  ) {}

  read(source: Stored, position: number, into: Uint8Array): void {
    if (into.length === 0) return;
    if (!('path' in source)) memoryStorage.read(source, position, into);
    else if (source === this.#source) into.set(this.#kept.subarray(position, position + into.length));
    else if (this.#isKept(source.path)) into.set(this.#readKept(source.path, position, into.length));
    else this.store.readPlain(source.path, position, into);
  }

  keep(...pieces: Uint8Array[]): Extent {
    const [start, length] = [this.#length, lengthOf(pieces)];
    this.#length += length;
    if (this.#length > this.#kept.length) {
      const larger = Buffer.allocUnsafeSlow(2 * this.#length);
      this.#kept.copy(larger, 0, 0, start);
      this.#kept = larger;
    }
    return { ...copyInto(this.#kept, pieces, start), source: this.#source };
  }

  /** Writes all that was kept as one file. A second run of the bundle can replace it only with the same content. */
  save({ audit, bundle }: Reference): Extent | undefined {
    if (this.#length === 0) return undefined;
    const content = this.#kept.subarray(0, this.#length);
    this.#source.path = `${audit}/${bundle}-${crc32(content).toString(16)}${KEPT}`;
    this.store.write(this.#source.path, content);
    return { source: this.#source, start: 0, length: content.length };
  }

  #readKept(name: string, position: number, length: number): Uint8Array {
    let held = this.#readAhead.get(name);
    if (!held || position < held.start || position + length > held.start + held.bytes.length) {
      held = { start: position, bytes: this.store.read(name, position, length, READ_AHEAD_BYTES) };
      if (this.#readAhead.size === MAX_FILES_READ_AHEAD) this.#readAhead.clear();
      if (length < READ_AHEAD_BYTES) this.#readAhead.set(name, held);
    }
    return held.bytes.subarray(position - held.start, position - held.start + length);
  }

  #isKept(name: string): boolean {
    return name.startsWith(`${this.audit}/`) && name.endsWith(KEPT);
  }
}
