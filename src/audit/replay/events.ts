// The way back from a trace's positions to its records, and those as the events that a report shows.
import { canonicalJson } from '../../io/canonical.js';
import type { ChunkPosition } from '../../kernels/entry.js';
import { type Position, readPlaces } from '../../kernels/trace.js';
import type { Message } from '../../protocols/message.js';
import { placeOf } from '../bad-lines.js';
import { type Location, locate } from '../chunk.js';
import type { Context } from '../job.js';
import type { Place } from '../report.js';
import { locationsAround, messageAt, messageIn } from '../reread.js';
import type { Session } from '../trace.js';
import type { TraceEvent } from './results.js';
import { bytesOf, lastAtMost, placeIn, type StoredChunk } from './stored-trace.js';

/** The chunks whose places a reader holds at once. */
const MAX_CHUNKS_HELD = 16;
const MAX_PAYLOAD_SHOWN = 200;

type PlacedChunk = Omit<StoredChunk, 'buckets'>;

/** Reads the lines of a trace again. */
export class TraceReader {
  readonly #places = new Map<PlacedChunk, Uint32Array>();

  constructor(
    readonly context: Context,
    readonly chunks: PlacedChunk[],
  ) {}

  messageAt(position: Position): Message {
    const [{ chunk }, place] = this.#find(position);
    return messageIn(this.context, chunk, locate(chunk, place));
  }

  eventAt(position: Position): TraceEvent {
    const [{ chunk }, place] = this.#find(position);
    const { line } = locate(chunk, place);
    return describeEvent({ file: chunk.log.name, line }, this.messageAt(position));
  }

  #find(position: Position): [PlacedChunk, ChunkPosition] {
    const { chunks } = this;
    const chunk = chunks[lastAtMost(chunks.length, (index) => chunks[index].firstPosition, position)];
    let places = this.#places.get(chunk);
    if (!places) {
      if (this.#places.size === MAX_CHUNKS_HELD) this.#places.clear();
      places = readPlaces(bytesOf(this.context.storage, chunk.places), chunk.rows);
      this.#places.set(chunk, places);
    }
    return [chunk, placeIn(places, position - chunk.firstPosition)];
  }
}

/** A record without `event` is shown as a send. */
export function describeEvent(place: Place, message: Message): TraceEvent {
  const { event = 'send', replayOf, kind, sender, slot, recipient, digest } = message;
  const text = canonicalJson(message.payload);
  // Joining makes a new string, where a slice would keep the whole payload alive.
  const cut = (): string => [...text.slice(0, MAX_PAYLOAD_SHOWN).replace(/\p{Cs}/u, ''), '…'].join('');
  return {
    ...place,
    event,
    agent: event === 'send' ? sender : (recipient as string),
    replayOf,
    kind,
    sender,
    slot,
    ...(recipient !== undefined && { recipient }),
    payload: text.length > MAX_PAYLOAD_SHOWN ? cut() : text,
    digest,
  };
}

/** The usable records within `radius` lines of any line. */
export function eventsAround(session: Session, centre: Location, radius: number): TraceEvent[] {
  const file = session.files[centre.file];
  return locationsAround(session, file, centre, radius).map((location) =>
    describeEvent(placeOf(session, location), messageAt(session, file, location)),
  );
}
