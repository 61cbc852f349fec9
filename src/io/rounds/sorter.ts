import { Spool } from '../spool.js';
import type { ReadOptions } from './context.js';
import type { Entry, EntryBatches } from './entry.js';
import { compareRounds, type RoundLabel } from './labels.js';
import { isVector } from './values.js';

/** An entry as it is stored after its vector. A wide table's columns are stored once, and named by their index. */
type Stored = [entry: Entry, floatBytes: 0 | 4 | 8, columnsIndex: number];

/** Entries in the order of their rounds, and otherwise as they came. They wait on disk, with three numbers in memory. */
export async function* sortedEntries(
  batches: EntryBatches,
  { scratch, onProgress }: ReadOptions,
): AsyncGenerator<Entry[]> {
  const spool = new Spool(scratch);
  let size = 0;
  /** For each entry of a round: where it starts, and the lengths of its vector and its description. */
  const placesByRound = new Map<RoundLabel, number[]>();
  const headers: (string[] | undefined)[] = [];

  function encode(entry: Entry): Uint8Array[] {
    const vector = isVector(entry.value) ? entry.value : undefined;
    const columns = entry.isPartial ? entry.columns : undefined;
    if (!columns && entry.columns !== headers.at(-1)) headers.push(entry.columns);
    const floatBytes = (vector?.BYTES_PER_ELEMENT ?? 0) as Stored[1];
    const stored: Stored = [{ ...entry, columns, value: vector ? null : entry.value }, floatBytes, headers.length - 1];
    const description = Buffer.from(JSON.stringify(stored));
    const places = placesByRound.get(entry.round) ?? [];
    placesByRound.set(entry.round, places);
    places.push(size, vector?.byteLength ?? 0, description.length);
    size += (vector?.byteLength ?? 0) + description.length;
    return vector ? [new Uint8Array(vector.buffer, vector.byteOffset, vector.byteLength), description] : [description];
  }

  async function* encoded(): AsyncGenerator<Uint8Array> {
    for await (const entries of batches) yield Buffer.concat(entries.flatMap(encode));
  }

  try {
    const { source } = await spool.keep('the scratch file', encoded());
    let [buffer, done] = [Buffer.alloc(0), 0];
    for (const [, places] of [...placesByRound].sort(([a], [b]) => compareRounds(a, b))) {
      for (let at = 0; at < places.length; at += 3) {
        const [vectorBytes, bytes] = [places[at + 1], places[at + 1] + places[at + 2]];
        if (buffer.length < bytes) buffer = Buffer.alloc(2 * bytes);
        source.read(buffer.subarray(0, bytes), places[at]);
        const [entry, floatBytes, columnsIndex]: Stored = JSON.parse(buffer.toString('utf8', vectorBytes, bytes));
        const Floats = floatBytes === 4 ? Float32Array : Float64Array;
        if (floatBytes) entry.value = new Floats(buffer.buffer, 0, vectorBytes / floatBytes);
        entry.columns ??= headers[columnsIndex];
        done += bytes;
        yield [entry];
      }
      onProgress?.(done, source.size);
    }
  } finally {
    spool.close();
  }
}
