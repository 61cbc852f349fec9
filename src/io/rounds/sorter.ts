import { tmpdir } from 'node:os';
import { deserialize, serialize } from 'node:v8';
import { addToGroup } from '../../system/groups.js';
import { ScratchFile } from '../../system/scratch-file.js';
import { bytesAt, sourceOfDescriptor } from '../source.js';
import type { Coordinate, Entry, ReadOptions } from './reading.js';
import { compareRounds, type RoundLabel } from './values.js';

const MEMORY_BYTES = 2 ** 24;
/** About what an entry takes beside its value. */
const ENTRY_BYTES = 256;

type Entries = (Entry | Coordinate)[];

/** Puts entries in the order of their rounds, and otherwise leaves them as they came. */
export class Sorter {
  readonly #held = new Map<RoundLabel, Entries>();
  #heldBytes = 0;
  /** Each time that the memory is full, the entries of each round are written as one piece: its start and length. */
  readonly #pieces = new Map<RoundLabel, number[]>();
  #file?: ScratchFile;

  constructor(readonly options: ReadOptions) {}

  add(entry: Entry | Coordinate): void {
    if (typeof entry.value === 'object' && entry.value) entry.value = entry.value.slice();
    addToGroup(this.#held, entry.round, entry);
    const length = typeof entry.value === 'number' ? 0 : (entry.value?.length ?? 0);
    this.#heldBytes += ENTRY_BYTES + 8 * length + (entry.text?.length ?? 0);
    if (this.#heldBytes > MEMORY_BYTES) this.#spill();
  }

  /** The entries of each round. Two spellings of an instant are one round. */
  *rounds(): Generator<Iterable<Entry | Coordinate>> {
    const labels = [...new Set([...this.#pieces.keys(), ...this.#held.keys()])].sort(compareRounds);
    const bytes = (this.#file?.size ?? 0) + this.#heldBytes;
    for (let first = 0, end = 1; first < labels.length; first = end++) {
      while (end < labels.length && compareRounds(labels[first], labels[end]) === 0) end++;
      yield this.#entriesOf(labels.slice(first, end));
      this.options.onProgress?.(Math.round((bytes * end) / labels.length), bytes);
    }
  }

  close(): void {
    this.#file?.close();
  }

  *#entriesOf(labels: RoundLabel[]): Generator<Entry | Coordinate> {
    const source = this.#file && sourceOfDescriptor('the scratch file', this.#file.fd, this.#file.size);
    for (const label of labels) {
      const pieces = this.#pieces.get(label) ?? [];
      for (let at = 0; source && at < pieces.length; at += 2)
        yield* deserialize(bytesAt(source, pieces[at], pieces[at + 1]));
      yield* this.#held.get(label) ?? [];
    }
  }

  #spill(): void {
    this.#file ??= new ScratchFile(this.options.scratch ?? tmpdir());
    for (const [round, entries] of this.#held) {
      const bytes = serialize(entries);
      for (const number of [this.#file.size, bytes.length]) addToGroup(this.#pieces, round, number);
      this.#file.append(bytes);
    }
    this.#held.clear();
    this.#heldBytes = 0;
  }
}
