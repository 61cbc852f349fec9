// The two files that a recorder appends to: its log, and the journal of what its key has signed.
import { closeSync, fdatasyncSync, fstatSync, mkdirSync, openSync, readSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { InputError } from '../errors.js';
import { sha256Hex } from '../system/crypto.js';
import { describeFailure } from '../system/failure.js';

const NEWLINE = 0x0a;
const READ_BYTES = 2 ** 16;
const ENTRY = /([0-9a-f]{64}) ([0-9a-f]{64})$/;
const ENTRY_BYTES = 129;

/** A file of lines that only grows, and that several processes may append to. */
export class LineFile {
  #descriptor: number | undefined;
  #bytesRead = 0;

  constructor(readonly path: string) {
    try {
      mkdirSync(dirname(path), { recursive: true });
      this.#descriptor = openSync(path, 'a+');
    } catch (error) {
      throw describeFailure(error, `cannot open ${path}`);
    }
  }

  /** Hands the line to the operating system in one write, so it outlives the process. */
  append(line: string): void {
    this.#use((descriptor) => writeFileSync(descriptor, `${endsMidLine(descriptor) ? '\n' : ''}${line}\n`));
  }

  /** Waits for the disk, so that what was appended outlives a power cut. */
  flush(): void {
    this.#use(fdatasyncSync);
  }

  /** The complete lines that no earlier call has yielded, each with the position of its first byte. */
  *newLines(): Generator<{ bytes: Buffer; position: number }> {
    for (let size = READ_BYTES; ; ) {
      const start = this.#bytesRead;
      const piece = this.read(start, size);
      for (let from = 0, end = piece.indexOf(NEWLINE); end >= 0; end = piece.indexOf(NEWLINE, from)) {
        this.#bytesRead = start + end + 1;
        yield { bytes: piece.subarray(from, end), position: start + from };
        from = end + 1;
      }
      if (piece.length < size) return;
      if (this.#bytesRead === start) size *= 2;
    }
  }

  /** Fewer bytes come back at the end of the file. */
  read(position: number, length: number): Buffer {
    const buffer = Buffer.allocUnsafe(length);
    const count = this.#use((descriptor) => readSync(descriptor, buffer, 0, length, position));
    return buffer.subarray(0, count);
  }

  close(): void {
    if (this.#descriptor !== undefined) this.#use(closeSync);
    this.#descriptor = undefined;
  }

  #use<Result>(operation: (descriptor: number) => Result): Result {
    if (this.#descriptor === undefined) throw new InputError(`${this.path} has been closed`);
    try {
      return operation(this.#descriptor);
    } catch (error) {
      throw describeFailure(error, `cannot append to ${this.path}`);
    }
  }
}

/** A crash or a full disk leaves half a line, which would take the next one down with it. */
function endsMidLine(descriptor: number): boolean {
  const { size } = fstatSync(descriptor);
  const last = Buffer.of(NEWLINE);
  if (size > 0) readSync(descriptor, last, 0, 1, size - 1);
  return last[0] !== NEWLINE;
}

/**
 * What one agent has signed in one run, on disk. An entry is appended before its signature exists, and the first
 * entry for a slot stands, so restarts and concurrent processes agree without a lock.
 */
export class Journal extends LineFile {
  readonly #digests = new Map<string, string>();

  constructor(folder: string, agent: string, run: string) {
    super(join(folder, `${sha256Hex(JSON.stringify([agent, run]))}.v1`));
  }

  /** Stores `digest` under `slot` unless one is there already, and returns the one that is stored. */
  remember(slot: string, digest: string): string {
    const name = sha256Hex(slot);
    if (!this.#digests.has(name)) {
      this.append(`${name} ${digest}`);
      this.flush();
      this.#catchUp();
    }
    const stored = this.#digests.get(name);
    if (stored === undefined) throw new InputError(`the journal ${this.path} was cut while in use`);
    return stored;
  }

  #catchUp(): void {
    for (const { bytes } of this.newLines()) {
      // A torn entry was never followed by a signature.
      const entry = ENTRY.exec(bytes.subarray(-ENTRY_BYTES).toString('latin1'));
      if (entry && !this.#digests.has(entry[1])) this.#digests.set(entry[1], entry[2]);
    }
  }
}
