// Reads records again, with the general reader. Nobody is accused on the scanner's word alone.
import { InputError } from '../errors.js';
import { faithfulJson } from '../io/canonical.js';
import type { LoggedRecord } from '../io/formats/format.js';
import { type Json, parseSoundRecord } from '../io/json.js';
import { forwardedLayout, type Layout } from '../io/layout.js';
import { ENTRY_WORDS, identityOf, isSenderEntry, positionOf, shortIdentityOf } from '../kernels/entry.js';
import { type Message, readMessage } from '../protocols/message.js';
import { concatBytes } from '../system/bytes.js';
import {
  type Chunk,
  chunkIndexOf,
  type Gathered,
  type Location,
  locate,
  type NumberedChunk,
  offsetOf,
  openLog,
} from './chunk.js';
import type { Context } from './job.js';
import { scanChunk } from './map.js';
import type { Session } from './trace.js';

const MAX_READ_AHEAD = 2 ** 16;
/** A slot holds a record's offset and one, where it starts, and its length. */
const SLOT_WORDS = 3;
/** What one chunk may keep. Any more is read when it is asked for. */
const MAX_GATHERED_LENGTH = 2 ** 26;

const [encoder, decoder] = [new TextEncoder(), new TextDecoder()];
const slotOf = (offset: number, slots: number): number => (Math.imul(offset, 0x9e3779b1) >>> 0) % slots;

/** Reads records of a chunk together, and keeps them where any thread can look one up. */
export function gather(context: Context, chunk: Chunk, offsets: Uint32Array): Gathered {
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
  const records = concatBytes(texts);
  return { ...context.storage.keep(new Uint8Array(table.buffer), records), slots };
}

function gatheredRecord(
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

/** The chunk that each context read last, and for a format that reads in bulk the records from `first` on. */
interface Latest extends ReturnType<typeof openLog> {
  chunk: Chunk;
  ahead?: { first: number; count: number; recordAt(index: number): LoggedRecord };
}

const latest = new WeakMap<Context, Latest>();

function recordAt(context: Context, chunk: Chunk, offset: number): LoggedRecord {
  const gathered = chunk.gathered && gatheredRecord(context, chunk.gathered, offset);
  if (gathered) return gathered;
  let open = latest.get(context);
  if (open?.chunk !== chunk) {
    open =
      open?.chunk.log === chunk.log
        ? { log: open.log, format: open.format, chunk }
        : { ...openLog(context, chunk.log), chunk };
    latest.set(context, open);
  }
  const { log, format, ahead } = open;
  if (!format.readsInBulk) return format.read(log, chunk, [offset])(0);
  if (ahead && offset >= ahead.first && offset < ahead.first + ahead.count) return ahead.recordAt(offset - ahead.first);
  // Whoever reads on through a chunk gets ever more at once.
  const count = ahead && offset > ahead.first ? Math.min(16 * ahead.count, MAX_READ_AHEAD) : 1;
  const offsets = Array.from({ length: count }, (_, index) => offset + index);
  open.ahead = { first: offset, count, recordAt: format.read(log, chunk, offsets) };
  return open.ahead.recordAt(0);
}

function unwrap(record: Json, layout: Layout, forwards: number): Message {
  const message = readMessage(record, layout);
  return forwards === 0 ? message : unwrap(message.payload, forwardedLayout(layout), forwards - 1);
}

/** The message that the scanner accepted at a location in a chunk. */
export function messageIn(context: Context, chunk: Chunk, location: Location): Message {
  try {
    const { record, cell } = recordAt(context, chunk, offsetOf(location));
    const message = unwrap(record, context.job.layout, location.forwards);
    if (location.forwards === 0) message.cell = cell;
    return message;
  } catch (cause) {
    if (!(cause instanceof InputError)) throw cause;
    throw new InputError(`line ${location.line} of ${chunk.log.name} changed while it was being audited`, { cause });
  }
}

/** The same on the thread that directs the audit, once the file has been scanned. */
export function messageAt(session: Session, location: Location): Message {
  const { chunks = [] } = session.files[location.file];
  return messageIn(session, chunks[chunkIndexOf(location)], location);
}

/** Scans a chunk again for every record, copies included. `wants` sees the low half of each one's identity. */
export function locationsIn(
  context: Context,
  chunk: NumberedChunk,
  wants: (shortIdentity: number, line: number) => boolean,
): { location: Location; identity: bigint }[] {
  const { writer } = scanChunk(context, chunk, { mergeCopies: false, events: false, maxRejections: 0 });
  const { entries } = writer.scanner.partition(1);
  const words = new Uint32Array(entries.buffer, entries.byteOffset, entries.length / 4);
  const found = [];
  for (let entry = 0; entry < words.length; entry += ENTRY_WORDS) {
    const position = positionOf(words, entry);
    if (isSenderEntry(words, entry) || !wants(shortIdentityOf(words, entry), chunk.firstLine + position.line)) continue;
    found.push({ location: locate(chunk, position), identity: identityOf(words, entry) });
  }
  return found;
}

/** The records within `radius` lines of one, and no more than that many on either side of it. */
export function locationsAround(session: Session, centre: Location, radius: number): Location[] {
  const { chunks = [] } = session.files[centre.file];
  const isNear = (_: number, line: number): boolean => Math.abs(line - centre.line) <= radius;
  const index = chunkIndexOf(centre);
  const near = chunks
    .filter((chunk, at) => Math.abs(at - index) <= radius && chunk.firstLine <= centre.line + radius)
    .filter((chunk) => (chunks[chunk.index + 1]?.firstLine ?? Number.POSITIVE_INFINITY) >= centre.line - radius)
    .flatMap((chunk) => locationsIn(session, chunk, isNear).map(({ location }) => location))
    .filter(({ forwards }) => forwards === 0);
  const middle = near.findIndex(({ position }) => position === centre.position);
  return near.slice(Math.max(0, middle - radius), middle + radius + 1);
}
