import { mkdirSync, realpathSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { basename, dirname, isAbsolute, join, relative, sep } from 'node:path';
import { deserialize, serialize } from 'node:v8';
import { crc32 } from 'node:zlib';
import { InputError } from '../../errors.js';
import { describeFailure } from '../../system/failure.js';
import { FileReader } from '../file-reader.js';
import { ClusterError, DamageError, messageOf } from './errors.js';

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
      const content = this.read(name, 0, 1, Number.POSITIVE_INFINITY);
      return deserialize(content);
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
  return new ClusterError(described === error ? `${action}: ${messageOf(error)}` : messageOf(described), {
    cause: error,
  });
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
