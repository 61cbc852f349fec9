import { mkdirSync, realpathSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { basename, dirname, isAbsolute, join, relative, sep } from 'node:path';
import { deserialize, serialize } from 'node:v8';
import { InputError } from '../../errors.js';
import { describeFailure } from '../../system/failure.js';
import { FileReader } from '../file-reader.js';
import { capacityOf, fromBlocks, toBlocks } from './blocks.js';
import { ClusterError, DamageError, messageOf } from './errors.js';

/**
 * The folder that a cluster shares. Each machine may mount it elsewhere, so files go by names relative to it. No name
 * and no link leads out of it.
 */
export class Store {
  readonly root: string;
  readonly #reader = new FileReader();
  readonly #files = new Map<string, { path: string }>();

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

  /** Reads part of what `write` wrote. */
  read(name: string, position: number, into: Uint8Array): void {
    asDamage(name, () =>
      fromBlocks(name, (at, blocks) => this.#reader.read(this.#file(name), at, blocks), position, into),
    );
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
      const content = Buffer.alloc(asDamage(name, () => capacityOf(statSync(this.#file(name).path).size)));
      this.read(name, 0, content);
      return asDamage(name, () => deserialize(content));
    } finally {
      this.release();
    }
  }

  /** Closes all files, so that the next read sees one that has been replaced. */
  release(): void {
    this.#reader.close();
    this.#files.clear();
  }

  #file(name: string): { path: string } {
    let file = this.#files.get(name);
    if (!file) {
      file = { path: this.pathOf(name) };
      // Opening a pipe would wait for ever.
      if (!statSync(file.path).isFile()) throw new ClusterError(`${name} is not a regular file`);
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

function asDamage<T>(name: string, read: () => T): T {
  try {
    return read();
  } catch (cause) {
    throw new DamageError(failureOf(cause, `cannot use ${name} in the store`).message, { cause });
  }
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
