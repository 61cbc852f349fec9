import { mkdirSync, realpathSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { basename, dirname, isAbsolute, join, relative, sep } from 'node:path';
import { deserialize, serialize } from 'node:v8';
import { crc32 } from 'node:zlib';
import { copyInto, type Extent, lengthOf, memoryStorage, type Storage } from '../../audit/storage.js';
import { InputError } from '../../errors.js';
import type { Stored } from '../../io/source.js';
import { describeFailure } from '../../system/failure.js';
import { FileReader } from '../file-reader.js';
import { ClusterError, DamageError, KEPT, messageOf, type Reference } from './exchange.js';

/** What an audit writes is cut into blocks with a checksum each, so that a few bytes can be checked by themselves. */
const BLOCK_BYTES = 4096;
const CONTENT_BYTES = BLOCK_BYTES - 4;

/**
 * The folder that a cluster shares. Each machine may mount it elsewhere, so files go by names relative to it. No name
 * and no link leads out of it.
 */
export class Store {
  readonly root: string;
  readonly #reader = new FileReader();
  readonly #files = new Map<string, { path: string; size: number }>();

  constructor(folder: string) {
    if (!folder || typeof folder !== 'string') {
      throw new InputError('a cluster needs a store: the folder that all its machines share (--store)');
    }
    try {
      mkdirSync(folder, { recursive: true });
      this.root = realpathSync.native(folder);
    } catch (error) {
      throw describeFailure(error, `cannot use ${folder} as the store`);
    }
  }

  /** The name of what `path` leads to, if that lies in the store. */
  nameOf(path: string): string | undefined {
    const name = relative(this.root, realpathSync.native(path));
    return name.split(sep)[0] === '..' || isAbsolute(name) ? undefined : name.replaceAll(sep, '/');
  }

  /** The path, free of links, of something that exists. */
  pathOf(name: string): string {
    const resolved = this.nameOf(join(this.root, name));
    if (resolved === undefined) throw new ClusterError(`${name} leads out of the store`);
    return join(this.root, resolved);
  }

  /** The copies of the logs, and the hash secret, are for the owner and the group alone. */
  makeFolder(name: string): void {
    try {
      mkdirSync(join(this.root, name), 0o770);
    } catch (error) {
      throw failureOf(error, `cannot write in the store, ${this.root}`);
    }
  }

  /** A worker with a duplicate job may still be writing there, hence the retries. */
  deleteFolder(name: string): Promise<void> {
    return rm(join(this.root, name), { recursive: true, force: true, maxRetries: 5 });
  }

  /** Reads a file as it is. It stays open until `release`. */
  readPlain(name: string, position: number, into: Uint8Array): void {
    try {
      this.#reader.read(this.#file(name), position, into);
    } catch (error) {
      throw failureOf(error, `cannot read ${name} in the store`);
    }
  }

  /** Part of what `write` wrote: at least `length` bytes from `position`, and up to `wanted` where it has them. */
  read(name: string, position: number, length: number, wanted: number = length): Buffer {
    try {
      const file = this.#file(name);
      const first = Math.floor(position / CONTENT_BYTES);
      const endOf = (bytes: number): number => Math.ceil((position + bytes) / CONTENT_BYTES);
      const end = Math.max(endOf(length), Math.min(endOf(wanted), Math.floor(file.size / BLOCK_BYTES)));
      const blocks = Buffer.allocUnsafe((end - first) * BLOCK_BYTES);
      this.#reader.read(file, first * BLOCK_BYTES, blocks);
      return contentOf(name, first, blocks).subarray(position % CONTENT_BYTES);
    } catch (cause) {
      throw new DamageError(failureOf(cause, `cannot use ${name} in the store`).message, { cause });
    }
  }

  /** Others see the whole file or none of it. It is not flushed, since the checksums tell what a crash has lost. */
  write(name: string, content: Uint8Array): void {
    let draft: string | undefined;
    try {
      // Neither an exclusive create nor a rename follows a link at the end of its path.
      const path = join(this.pathOf(dirname(name)), basename(name));
      draft = `${path}.${crypto.randomUUID()}.partial`;
      writeFileSync(draft, toBlocks(name, content), { flag: 'wx' });
      renameSync(draft, path);
    } catch (error) {
      if (draft) rmSync(draft, { force: true });
      throw failureOf(error, `cannot write ${name} in the store`);
    }
  }

  writeRecord(name: string, value: unknown): void {
    this.write(name, serialize(value));
  }

  readRecord<T>(name: string): T {
    try {
      return deserialize(this.read(name, 0, 1, Number.POSITIVE_INFINITY));
    } catch (cause) {
      throw cause instanceof DamageError ? cause : new DamageError(`${name} in the store is cut short`, { cause });
    } finally {
      this.release();
    }
  }

  /** Closes all files, so that the next read sees one that has been replaced. */
  release(): void {
    this.#reader.close();
    this.#files.clear();
  }

  #file(name: string): { path: string; size: number } {
    let file = this.#files.get(name);
    if (!file) {
      const path = this.pathOf(name);
      const stats = statSync(path);
      // Opening a pipe would wait for ever.
      if (!stats.isFile()) throw new ClusterError(`${name} is not a regular file`);
      file = { path, size: stats.size };
      this.#files.set(name, file);
    }
    return file;
  }
}

/** A fault of the store, which must not pass for a fault of the input. */
export function failureOf(error: unknown, action: string): ClusterError {
  const described = describeFailure(error, action);
  const message = described === error ? `${action}: ${messageOf(error)}` : messageOf(described);
  return new ClusterError(message, { cause: error });
}

/** It covers the block's file and place too, so a block that is sound but misplaced fails. */
function checksumOf(name: string, index: number, content: Uint8Array): number {
  return crc32(content, crc32(`${name} ${index}`));
}

/** The bytes of the file called `name` that holds `content`. */
function toBlocks(name: string, content: Uint8Array): Buffer {
  const count = Math.ceil(content.length / CONTENT_BYTES);
  const file = Buffer.alloc(count * BLOCK_BYTES);
  for (let index = 0; index < count; index++) {
    const block = file.subarray(index * BLOCK_BYTES);
    block.set(content.subarray(index * CONTENT_BYTES, (index + 1) * CONTENT_BYTES));
    block.writeUInt32LE(checksumOf(name, index, block.subarray(0, CONTENT_BYTES)), CONTENT_BYTES);
  }
  return file;
}

/** Checks blocks that were read from the file called `name`, and closes the gaps that their checksums leave. */
function contentOf(name: string, first: number, blocks: Buffer): Buffer {
  let filled = 0;
  for (let at = 0, index = first; at < blocks.length; at += BLOCK_BYTES, index++) {
    const content = blocks.subarray(at, at + CONTENT_BYTES);
    if (checksumOf(name, index, content) !== blocks.readUInt32LE(at + CONTENT_BYTES)) {
      throw new Error(`block ${index} fails its checksum`);
    }
    filled += content.copy(blocks, filled);
  }
  return blocks.subarray(0, filled);
}

/** What `read` returns, or undefined if it met a missing or damaged file. */
export function ifSound<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (error instanceof DamageError) return undefined;
    throw error;
  }
}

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
