import { DEFAULT_MAX_LISTED } from '../../audit/job.js';
import type { LogFile } from '../../audit/storage.js';
import type { Opening, Spool } from './opening.js';

const NEWLINE = 0x0a;
const HELD_CHARACTERS = 2 ** 16;
const MAX_BYTES_PER_CHARACTER = 3;

/** Held text is encoded here where it fits, since a new buffer for each batch costs as much as the encoding. */
const encoded = Buffer.allocUnsafeSlow(2 * MAX_BYTES_PER_CHARACTER * HELD_CHARACTERS);

/** Turns the pieces of a log into a transcript. */
export interface Reader {
  push(bytes: Uint8Array): void;
  /** `isCut` says that the last piece ended at no place of the writer's choosing. */
  end(isCut: boolean): void;
}

export type ReaderFactory = (transcript: Transcript) => Reader;

/** A log rewritten as JSON Lines. Either its lines match the original's, or the origin of every one is given. */
export class Transcript {
  readonly #spool: Spool;
  readonly #maxCauses: number;
  readonly #causes = new Map<number, string>();
  #origins = new Uint32Array(0);
  #originCount = 0;
  #size = 0;
  #held = '';
  #isMidLine = false;

  constructor(
    readonly name: string,
    opening: Opening,
  ) {
    this.#spool = opening.createSpool();
    this.#maxCauses = opening.maxListed ?? DEFAULT_MAX_LISTED;
  }

  get size(): number {
    return this.#size;
  }

  write(bytes: Uint8Array): void {
    if (bytes.length === 0) return;
    this.#flush();
    this.#spool.append(bytes);
    this.#size += bytes.length;
    this.#isMidLine = bytes[bytes.length - 1] !== NEWLINE;
  }

  writeLine(text: string): void {
    this.#held += `${text}\n`;
    if (this.#held.length >= HELD_CHARACTERS) this.#flush();
  }

  skipLines(count: number): void {
    for (let left = count; left > 0; left -= HELD_CHARACTERS)
      this.writeLine('\n'.repeat(Math.min(left, HELD_CHARACTERS) - 1));
  }

  /** Says which line of the original the next line without an origin came from. */
  addOrigin(line: number): void {
    if (this.#originCount === this.#origins.length) {
      const grown = new Uint32Array(Math.max(1024, 2 * this.#originCount));
      grown.set(this.#origins);
      this.#origins = grown;
    }
    this.#origins[this.#originCount++] = line;
  }

  /** Writes a line that the scanner rejects. Its cause is kept apart from the lines, so no line can claim one. */
  reject(cause: string): void {
    if (this.#isMidLine) this.write(Uint8Array.of(NEWLINE));
    if (this.#causes.size < this.#maxCauses) {
      this.#flush();
      this.#causes.set(this.#size, cause);
    }
    this.writeLine('!');
  }

  /** Rejects what should have followed the last line. */
  rejectRest(cause: string): void {
    if (this.#originCount > 0) this.addOrigin(this.#origins[this.#originCount - 1]);
    this.reject(cause);
  }

  /** Where every line came from the first, its own number says more. */
  forgetUniformOrigins(): void {
    if (this.#origins[this.#originCount - 1] === 1) this.#originCount = 0;
  }

  finish(): LogFile {
    this.#flush();
    return {
      ...this.#spool.finish(this.name),
      ...(this.#originCount > 0 && { originalLines: this.#origins.subarray(0, this.#originCount) }),
      ...(this.#causes.size > 0 && { causes: this.#causes }),
    };
  }

  #flush(): void {
    if (this.#held === '') return;
    const fits = MAX_BYTES_PER_CHARACTER * this.#held.length <= encoded.length;
    const bytes = fits ? encoded.subarray(0, encoded.write(this.#held)) : Buffer.from(this.#held);
    this.#held = '';
    this.write(bytes);
  }
}

/** A log of which nothing can be read. It is one rejected line, so that what other files prove stands. */
export function unreadableLog(name: string, cause: string, opening: Opening): LogFile {
  const transcript = new Transcript(name, opening);
  transcript.reject(cause);
  return transcript.finish();
}
