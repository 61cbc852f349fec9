import { closeSync, fdatasyncSync, fstatSync, mkdirSync, openSync, readSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { InputError } from '../errors.js';
import { describeFailure } from '../system/failure.js';

const NEWLINE = 0x0a;
const READ_BYTES = 2 ** 16;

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

  /** The complete lines that no earlier call has yielded. It is for short lines of ASCII. */
  *newLines(): Generator<string> {
    const buffer = Buffer.allocUnsafe(READ_BYTES);
    for (;;) {
      const length = this.#use((descriptor) => readSync(descriptor, buffer, 0, READ_BYTES, this.#bytesRead));
      const end = buffer.subarray(0, length).lastIndexOf(NEWLINE);
      if (end < 0 && length < READ_BYTES) return;
      this.#bytesRead += end < 0 ? length : end + 1;
      yield* buffer.toString('latin1', 0, Math.max(end, 0)).split('\n');
    }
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
