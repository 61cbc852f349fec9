// Between the map step and the reduce step, for formats in which one record costs as much to read as many: the records
// that the reduce step will pick are read once for each chunk, instead of once for each chunk and partition.
import { faithfulJson } from '../io/canonical.js';
import type { LoggedRecord } from '../io/formats/format.js';
import { type Json, parseSoundRecord } from '../io/json.js';
import { type Chunk, type Gathered, openLog } from './chunk.js';
import type { Context } from './job.js';
import { groupingOf, pickingOf } from './picks.js';
import type { ReduceTask } from './reduce.js';
import type { Batch, Steps } from './steps.js';
import { copyInto } from './storage.js';

/** A slot holds a record's offset and one, where it starts, and its length. */
const SLOT_WORDS = 3;
/** What one chunk may keep. Any more is read when it is asked for. */
const MAX_GATHERED_LENGTH = 2 ** 26;
const SECONDS_PER_RECORD = 3e-6;

export interface PickTask extends Omit<ReduceTask, 'type'> {
  type: 'pick';
}

export interface GatherTask {
  type: 'gather';
  chunk: Chunk;
  offsets: Uint32Array;
}

const [encoder, decoder] = [new TextEncoder(), new TextDecoder()];
const slotOf = (offset: number, slots: number): number => (Math.imul(offset, 0x9e3779b1) >>> 0) % slots;

/** Gives each of the chunks its `gathered` records, if its format calls for that. */
export function* gatherPicks(context: Context, chunks: Chunk[], reduce: Batch<ReduceTask>): Steps<void> {
  const inBulk = chunks.filter((chunk) => !chunk.failure && openLog(context, chunk.log).format.readsInBulk);
  if (inBulk.length === 0) return;
  const picked = new Map(inBulk.map((chunk): [Chunk, number[]] => [chunk, []]));
  const picking: Batch<PickTask> = {
    ...reduce,
    task: (partition) => ({ ...reduce.task(partition), type: 'pick' }),
    collect(partition, picks) {
      const { segments } = reduce.task(partition);
      for (let at = 0; at < picks.length; at += 2) picked.get(segments[picks[at]].chunk)?.push(picks[at + 1]);
    },
    seconds: 0,
    progress: { ...reduce.progress, label: 'Comparing' },
  };
  yield picking;

  const wanted = [...picked].filter(([, offsets]) => offsets.length > 0);
  const weights = wanted.map(([, offsets]) => offsets.length);
  const gathering: Batch<GatherTask> = {
    count: wanted.length,
    task: (index) => ({
      type: 'gather',
      chunk: wanted[index][0],
      offsets: Uint32Array.from(new Set(wanted[index][1])).sort(),
    }),
    collect(index, gathered) {
      wanted[index][0].gathered = gathered;
    },
    seconds: weights.reduce((total, count) => total + count, 0) * SECONDS_PER_RECORD,
    progress: { label: 'Reading', unit: 'items', weights },
  };
  if (wanted.length > 0) yield gathering;
}

/** The segment and the offset of each pick, in pairs. */
export function listPicks(context: Context, task: PickTask): Uint32Array {
  const picks: number[] = [];
  for (const trace of new Set(task.segments.map((segment) => segment.trace))) {
    const own = [...task.segments.keys()].filter((index) => task.segments[index].trace === trace);
    const grouping = groupingOf(
      context,
      own.map((index) => task.segments[index]),
    );
    for (const { segment, offset } of grouping.picks(pickingOf(context, task))) picks.push(own[segment], offset);
  }
  return Uint32Array.from(picks);
}

export function gather(context: Context, { chunk, offsets }: GatherTask): Gathered {
  const { log, format } = openLog(context, chunk.log);
  const recordAt = format.read(log, chunk, [...offsets]);
  const slots = 2 * offsets.length;
  const table = new Uint32Array(SLOT_WORDS * slots);
  const texts: Uint8Array[] = [];
  let end = table.byteLength;
  for (let index = 0; index < offsets.length && end < MAX_GATHERED_LENGTH; index++) {
    const { record, cell } = recordAt(index);
    const text = encoder.encode(`${JSON.stringify(cell ?? null)}\n${faithfulJson(record)}`);
    let slot = slotOf(offsets[index], slots);
    while (table[SLOT_WORDS * slot] !== 0) slot = (slot + 1) % slots;
    table.set([offsets[index] + 1, end, text.length], SLOT_WORDS * slot);
    texts.push(text);
    end += text.length;
  }
  const records = new Uint8Array(end - table.byteLength);
  copyInto(records, texts);
  return { ...context.storage.keep(new Uint8Array(table.buffer), records), slots };
}

export function gatheredRecord(
  { storage }: Context,
  { source, start, slots }: Gathered,
  offset: number,
): LoggedRecord | undefined {
  const words = new Uint32Array(SLOT_WORDS);
  for (let slot = slotOf(offset, slots); words[0] !== offset + 1; slot = (slot + 1) % slots) {
    storage.read(source, start + words.byteLength * slot, new Uint8Array(words.buffer));
    if (words[0] === 0) return undefined;
  }
  const bytes = new Uint8Array(words[2]);
  storage.read(source, start + words[1], bytes);
  const [cell, record] = decoder.decode(bytes).split('\n');
  return { record: parseSoundRecord(record, []) as Json, cell: JSON.parse(cell) ?? undefined };
}
