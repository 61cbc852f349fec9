// Where a state lies: in memory, or in a folder of lmdb. A folder has one owner at a time, and other threads of that
// process may read it.
import { randomUUID } from 'node:crypto';
import { closeSync, mkdirSync, openSync, readdirSync, readSync, realpathSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import type { RootDatabase } from 'lmdb';
import { InputError } from '../../errors.js';
import { describeFailure } from '../../system/failure.js';
import { optionalPeer } from '../../system/optional-peer.js';

/** New values by key. Undefined deletes one. */
export type Changes = Map<string, Uint8Array | undefined>;

export interface Database {
  /** The bytes are valid until the next call. */
  get(key: string): Uint8Array | undefined;
  keys(prefix: string): Iterable<string>;
  /** Makes all of the changes or none, and returns once they are on the disk. */
  write(changes: Changes): void;
  close(): Promise<void>;
}

export function memoryDatabase(): Database {
  const values = new Map<string, Uint8Array>();
  return {
    get: (key) => values.get(key),
    keys: (prefix) => [...values.keys()].filter((key) => key.startsWith(prefix)),
    write(changes) {
      for (const [key, value] of changes) {
        if (value) values.set(key, value);
        else values.delete(key);
      }
    },
    close: async () => values.clear(),
  };
}

/** A database with the changes that are yet to be committed laid over it. */
export class Draft {
  readonly changes: Changes = new Map();

  constructor(readonly database: Database) {}

  /** The bytes are valid until the next call. */
  get(key: string): Uint8Array | undefined {
    return this.changes.has(key) ? this.changes.get(key) : this.database.get(key);
  }

  set(key: string, value: Uint8Array | undefined): void {
    this.changes.set(key, value);
  }

  getJson<T>(key: string): T | undefined {
    const bytes = this.get(key);
    return bytes && JSON.parse(Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString());
  }

  setJson(key: string, value: unknown): void {
    this.set(key, Buffer.from(JSON.stringify(value)));
  }

  keys(prefix: string): string[] {
    const changed = [...this.changes.keys()].filter((key) => key.startsWith(prefix));
    return [...new Set([...this.database.keys(prefix), ...changed])].filter((key) => this.get(key));
  }

  commit(): void {
    if (this.changes.size > 0) this.database.write(this.changes);
    this.changes.clear();
  }
}

const DATA_FILE = 'data.mdb';
const OWN_NAMES = [DATA_FILE, 'lock.mdb', 'lost+found'];
/** LMDB's magic number, which follows the header of the first page. */
const MAGIC = Buffer.from('dec0efbe', 'hex');
const HEADER_BYTES = 32;
const OWNER = 'owner';

type Lmdb = RootDatabase<Uint8Array, string>;

const foldersInUse = new Set<string>();

/** The library is CommonJS too, which loads sooner and lets a thread open it without waiting. */
const library = (): typeof import('lmdb') => createRequire(import.meta.url)('lmdb');

function openLmdb(folder: string): Lmdb {
  // Without overlappingSync, a commit is on the disk when it returns.
  return library().open({ path: folder, noSubdir: false, encoding: 'binary', overlappingSync: false });
}

function reader(lmdb: Lmdb): Database {
  return {
    get(key) {
      // The library hands out one large buffer, and changes its length.
      const bytes = lmdb.getBinaryFast(key);
      return bytes && new Uint8Array(bytes.buffer, bytes.byteOffset, bytes.length);
    },
    keys: (prefix) => lmdb.getKeys({ start: prefix, end: `${prefix}\uffff` }),
    write() {
      throw new TypeError('only the owner of a state may write to it');
    },
    close: () => lmdb.close(),
  };
}

/** For a thread of the owner. */
export function readFolder(folder: string): Database {
  return reader(openLmdb(folder));
}

/** Opens or creates a state's folder, unless another audit is using it. */
export async function ownFolder(folder: string): Promise<Database> {
  await optionalPeer('--state', 'lmdb', async () => library());
  const inUse = (by: string): InputError => new InputError(`${folder} is in use by another audit (${by})`);
  const path = prepareFolder(folder);
  if (foldersInUse.has(path)) throw inUse('of this process');
  const lmdb = openLmdb(path);
  const owner = (): string => lmdb.getBinary(OWNER)?.toString() ?? '';
  const token = `${process.pid} ${randomUUID()}`;
  const database: Database = {
    ...reader(lmdb),
    write(changes) {
      const apply = (): void => {
        // Process ids can mislead, as between containers. Then the later audit goes on, and this one stops here.
        if (owner() !== token) throw inUse('which has taken it over');
        for (const [key, value] of changes) {
          if (value) lmdb.putSync(key, value);
          else lmdb.removeSync(key);
        }
      };
      try {
        lmdb.transactionSync(apply);
      } catch (error) {
        throw error instanceof InputError ? error : new Error(`cannot write ${folder}: ${(error as Error).message}`);
      }
    },
    async close() {
      try {
        lmdb.transactionSync(() => owner() === token && lmdb.removeSync(OWNER));
      } finally {
        foldersInUse.delete(path);
        await lmdb.close();
      }
    },
  };
  foldersInUse.add(path);
  try {
    // A read enters this process in LMDB's table of readers. The system's file locks say which of those still live.
    owner();
    lmdb.readerCheck();
    lmdb.transactionSync(() => {
      const [pid] = owner().split(' ');
      const isAlive = pid !== '' && new RegExp(`^\\s*${Number(pid)}\\s`, 'm').test(lmdb.readerList());
      if (isAlive && pid !== String(process.pid)) throw inUse(`process ${pid}`);
      lmdb.putSync(OWNER, Buffer.from(token));
    });
  } catch (error) {
    await database.close();
    throw error;
  }
  return database;
}

function prepareFolder(folder: string): string {
  try {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    const names = readdirSync(folder);
    const isState = names.includes(DATA_FILE)
      ? isLmdbFile(join(folder, DATA_FILE))
      : names.every((name) => OWN_NAMES.includes(name) || name.startsWith('.'));
    if (isState) return realpathSync(folder);
  } catch (error) {
    throw describeFailure(error, `cannot keep a state in ${folder}`);
  }
  throw new InputError(`${folder} holds something other than a state; give --state a folder of its own`);
}

/** The library ends the process on any other file. An empty one is a database that was never begun. */
function isLmdbFile(path: string): boolean {
  const descriptor = openSync(path, 'r');
  try {
    const header = Buffer.alloc(HEADER_BYTES);
    return readSync(descriptor, header) === 0 || header.includes(MAGIC);
  } finally {
    closeSync(descriptor);
  }
}
