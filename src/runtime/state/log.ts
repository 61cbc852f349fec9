// Records that are only ever appended, and forgotten from the oldest on. A record's address is its first byte's.
import { InputError } from '../../errors.js';
import type { Changes, Draft } from './database.js';

/** With LMDB's header, a whole number of its pages. */
const PAGE_BYTES = 2 ** 15 - 32;
/** Full pages are written ahead of the commit in batches of this many. They count only once the commit names them. */
const PAGES_AHEAD = 1024;
/** Each record begins with its length. */
export const LENGTH_BYTES = 4;

const pageOf = (address: number): number => Math.floor(address / PAGE_BYTES);

export class Log {
  start: number;
  end: number;
  #last: Uint8Array | undefined;
  #fullPages: string[] = [];

  constructor(readonly draft: Draft) {
    [this.start, this.end] = draft.getJson<[number, number]>('log') ?? [0, 0];
  }

  /** Returns the record's address. */
  append(record: Uint8Array): number {
    const length = Buffer.allocUnsafe(LENGTH_BYTES);
    length.writeUInt32LE(record.length);
    const address = this.appendFramed(length);
    this.appendFramed(record);
    return address;
  }

  /** Appends records that already begin with their lengths. Returns the address of the first. */
  appendFramed(bytes: Uint8Array): number {
    const address = this.end;
    for (let at = 0; at < bytes.length; ) {
      const [key, offset] = [`log/${pageOf(this.end)}`, this.end % PAGE_BYTES];
      if (!this.#last) {
        this.#last = Buffer.allocUnsafeSlow(PAGE_BYTES);
        if (offset > 0) this.#last.set(this.#page(this.end).subarray(0, offset));
      }
      const count = Math.min(bytes.length - at, PAGE_BYTES - offset);
      this.#last.set(bytes.subarray(at, at + count), offset);
      this.draft.set(key, this.#last.subarray(0, offset + count));
      at += count;
      this.end += count;
      if (offset + count < PAGE_BYTES) continue;
      this.#last = undefined;
      if (this.#fullPages.push(key) === PAGES_AHEAD) this.#writeAhead();
    }
    return address;
  }

  read(address: number): Buffer {
    const [page, offset] = [this.#page(address), address % PAGE_BYTES];
    if (offset + LENGTH_BYTES <= page.length) {
      const rest = Buffer.from(page.buffer, page.byteOffset + offset, page.length - offset);
      const end = LENGTH_BYTES + rest.readUInt32LE();
      if (end <= rest.length) return Buffer.from(rest.subarray(LENGTH_BYTES, end));
    }
    return this.#bytesAt(address + LENGTH_BYTES, this.#bytesAt(address, LENGTH_BYTES).readUInt32LE());
  }

  /** Forgets the records that begin before an address. */
  forget(address: number): void {
    for (let page = pageOf(this.start); page < pageOf(address); page++) this.draft.set(`log/${page}`, undefined);
    this.start = Math.max(this.start, address);
  }

  /** Must come before each commit. */
  save(): void {
    this.draft.setJson('log', [this.start, this.end]);
    this.#fullPages = [];
  }

  #writeAhead(): void {
    const { changes, database } = this.draft;
    const pages: Changes = new Map(this.#fullPages.splice(0).map((key) => [key, changes.get(key)]));
    database.write(pages);
    for (const key of pages.keys()) changes.delete(key);
  }

  #page(address: number): Uint8Array {
    const page = this.draft.get(`log/${pageOf(address)}`);
    if (!page) throw new InputError('the state is damaged: a page of its messages is missing');
    return page;
  }

  #bytesAt(address: number, length: number): Buffer {
    const bytes = Buffer.allocUnsafe(length);
    for (let at = 0; at < length; ) {
      const offset = (address + at) % PAGE_BYTES;
      const count = Math.min(length - at, PAGE_BYTES - offset);
      bytes.set(this.#page(address + at).subarray(offset, offset + count), at);
      at += count;
    }
    return bytes;
  }
}
