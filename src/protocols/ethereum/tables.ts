// The compact forms in which a scan hands over what it read: rows of numbers, distinct texts, and lists kept in storage.
import type { Source } from '../../io/source.js';
import type { IndexContext, Stored } from '../indexer.js';

// The words of a row, which stands for one signed object. Messages are sorted by those up to `SIGNATURE_WORD`. Where a
// word is "a text" or "a number", it holds an index into the part's `texts` or `numbers`.
export const FAMILY = 0;
/** A text: the chain that an export names. */
export const RUN = 1;
/** Two numbers. A block's target is its slot, and its source 0. */
export const TARGET = 2;
export const SOURCE = 3;
/** The rest of what is signed: a text that is always known, and a part that may be `NONE`. See `TEXT_DETAIL`. */
export const CONTENT = 4;
export const DETAIL = 5;
/** A sample of the signature, which brings the copies of a message together. */
export const SIGNATURE_WORD = 6;
/** The signature's address, or `NONE` or `MALFORMED`. */
export const SIGNATURE = 7;
/** The address of the signers. If `COUNT` is 1 it is the signer itself, and if `BY_BITS`, a `Participation`'s. */
export const SIGNERS = 8;
export const COUNT = 9;
export const LINE = 10;
export const PART = 11;
/** Which of the forks that gave its committees an aggregate is read under. */
export const READING = 12;
export const ROW_WORDS = 13;

export const NONE = 2 ** 32 - 1;
export const MALFORMED = NONE - 1;
export const BY_BITS = NONE;

export const MAX_COMMITTEES_PER_SLOT = 64;
/** A detail below this is an attestation's slot and index as one number. From here on it is a text. */
export const TEXT_DETAIL = 2 ** 31;

/** Only the messages of one family and run can conflict. An export's signer is the text of its key. */
export const ATTESTATION = 0;
export const BLOCK = 1;
export const EXPORTED_ATTESTATION = 2;
export const EXPORTED_BLOCK = 3;

/** The words of a committee's row. `slot` is the id of a number, and `document` counts the replies of the part. */
export const COMMITTEE = { slot: 0, index: 1, address: 2, size: 3, document: 4 };
export const COMMITTEE_WORDS = 5;

/** What one range of a file holds. It is plain data. */
export interface Part {
  file: number;
  isArchived: boolean;
  lines: number;
  rows: Uint32Array;
  committees: Uint32Array;
  /** The slots whose committees it gives or needs. */
  committeeSlots: Set<string>;
  /** Whole numbers, in decimal. */
  numbers: string[];
  texts: string[];
  pages: Stored[];
  /** Lines count from 0, within the part. */
  rejected: { line: number; cause: string }[];
  notFound: number;
}

/** The first column in which two rows differ, or one past `last`. */
export function firstDifference(words: Uint32Array, a: number, b: number, last: number): number {
  let column = 0;
  while (column <= last && words[a + column] === words[b + column]) column++;
  return column;
}

/** Numbers distinct texts in the order in which they come. */
export class Interner {
  readonly texts: string[] = [];
  readonly #ids = new Map<string, number>();

  idOf(text: string): number {
    let id = this.#ids.get(text);
    if (id === undefined) {
      id = this.texts.push(text) - 1;
      this.#ids.set(text, id);
    }
    return id;
  }
}

/** Rows of one width, added one at a time. */
export class Rows {
  words: Uint32Array;
  /** In words. */
  length = 0;

  constructor(
    readonly width: number,
    capacity = 256,
  ) {
    this.words = new Uint32Array(width * capacity);
  }

  /** The place of a new row of zeros. It may replace `words`. */
  add(): number {
    if (this.length === this.words.length) {
      const { words } = this;
      this.words = new Uint32Array(2 * words.length + this.width);
      this.words.set(words);
    }
    this.length += this.width;
    return this.length - this.width;
  }
}

/** Holds the longest list. An address is a page's number and a place in it. */
const PAGE_WORDS = 2 ** 19;

let page: Uint32Array | undefined;

/** Signers are nearly all of the input, so they go to storage, which spills to disk, and not into the rows. */
export class PageWriter {
  readonly #pages: Stored[] = [];
  readonly #page = page ?? new Uint32Array(PAGE_WORDS);
  #used = 0;

  constructor(readonly context: IndexContext) {
    page = this.#page;
  }

  /** Returns the address of the words, which the bytes follow. */
  write(words: ArrayLike<number>, bytes?: Uint8Array): number {
    const length = words.length + Math.ceil((bytes?.length ?? 0) / 4);
    if (this.#used + length > PAGE_WORDS) this.#flush();
    const at = this.#used;
    this.#page.set(words, at);
    if (bytes) new Uint8Array(this.#page.buffer).set(bytes, 4 * (at + words.length));
    // As in the kernel, lists stay aligned for the copy out of shared memory.
    this.#used += length + (length & 1);
    return this.#pages.length * PAGE_WORDS + at;
  }

  finish(): Stored[] {
    if (this.#used > 0) this.#flush();
    return this.#pages;
  }

  #flush(): void {
    if ((this.#pages.length + 2) * PAGE_WORDS > NONE) throw new RangeError('one reply holds too many votes; split it');
    this.#pages.push(this.context.keep(new Uint8Array(this.#page.buffer, 0, 4 * this.#used)));
    this.#used = 0;
  }
}

export class PageReader {
  readonly #pages: Source[][];

  constructor(parts: Part[], context: IndexContext) {
    this.#pages = parts.map(({ pages }) => pages.map((stored) => context.open(stored)));
  }

  /** Fills `target` with what a part wrote at an address, and returns it. */
  read<Target extends Uint32Array | Uint8Array>(part: number, address: number, target: Target): Target {
    if (target.length === 0) return target;
    const bytes = new Uint8Array(target.buffer, target.byteOffset, target.byteLength);
    this.#pages[part][Math.floor(address / PAGE_WORDS)].read(bytes, 4 * (address % PAGE_WORDS));
    return target;
  }
}
