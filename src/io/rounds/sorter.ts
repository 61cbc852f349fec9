import type { Entry } from './entry.js';
import { compareRounds, type RoundLabel } from './labels.js';
import { Spool } from './spool.js';

/** An entry as it is stored after its vector. */
type Stored = [entry: Entry, floatBytes?: 4 | 8];

/** Puts entries in the order of their rounds. They wait on disk, and memory holds three numbers for each. */
export class EntrySorter {
  readonly #file: Spool;
  /** For each entry of a round: where it starts, and the lengths of its vector and its description. */
  readonly #places = new Map<RoundLabel, number[]>();

  constructor(scratch?: string) {
    this.#file = new Spool(scratch);
  }

  add(entry: Entry): void {
    const vector = typeof entry.value === 'string' ? null : entry.value;
    const stored: Stored = vector ? [{ ...entry, value: null }, vector.BYTES_PER_ELEMENT as 4 | 8] : [entry];
    const description = Buffer.from(JSON.stringify(stored));
    const places = this.#places.get(entry.round) ?? [];
    this.#places.set(entry.round, places);
    places.push(this.#file.size, vector?.byteLength ?? 0, description.length);
    if (vector) this.#file.append(new Uint8Array(vector.buffer, vector.byteOffset, vector.byteLength));
    this.#file.append(description);
  }

  /** Within a round, entries keep the order in which they were added. */
  *sorted(onProgress?: (done: number, total: number) => void): Generator<Entry> {
    const source = this.#file.source('the scratch file');
    let buffer = Buffer.alloc(0);
    let done = 0;
    for (const [, places] of [...this.#places].sort(([a], [b]) => compareRounds(a, b))) {
      for (let at = 0; at < places.length; at += 3) {
        const [vectorBytes, bytes] = [places[at + 1], places[at + 1] + places[at + 2]];
        if (buffer.length < bytes) buffer = Buffer.alloc(2 * bytes);
        source.read(buffer.subarray(0, bytes), places[at]);
        const [entry, floatBytes]: Stored = JSON.parse(buffer.toString('utf8', vectorBytes, bytes));
        if (floatBytes)
          entry.value = new (floatBytes === 4 ? Float32Array : Float64Array)(
            buffer.buffer,
            0,
            vectorBytes / floatBytes,
          );
        done += bytes;
        yield entry;
      }
      onProgress?.(done, source.size);
    }
  }

  close(): void {
    this.#file.close();
  }
}
