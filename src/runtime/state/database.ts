/** New values by key. Undefined deletes one. */
export type Changes = Map<string, Uint8Array | undefined>;

/** Where a state lies: in lmdb, or in memory. */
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
