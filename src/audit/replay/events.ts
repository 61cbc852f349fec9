import { canonicalJson } from '../../io/canonical.js';
import type { ChunkPosition } from '../../kernels/entry.js';
import { type Position, readPlaces } from '../../kernels/trace.js';
import type { Message } from '../../protocols/message.js';
import { lastAtMost } from '../../system/search.js';
import { compareLocations, locate, placeOf } from '../chunk.js';
import { cut, type FoundConflict } from '../findings.js';
import type { Context, Job } from '../job.js';
import type { Place } from '../report.js';
import { locationsAround, messageAt, messageIn } from '../reread.js';
import { bytesOf } from '../storage.js';
import type { Session } from '../trace.js';
import type { Diagram, TraceEvent } from './results.js';
import { placeIn, type StoredChunk } from './stored-trace.js';

/** The chunks whose places a reader holds at once. */
const MAX_CHUNKS_HELD = 16;
const MAX_EVENTS_HELD = 512;
const MAX_PAYLOAD_SHOWN = 200;
const MAX_DIAGRAMS = 5;
const RADIUS_LINES = 8;

/** One replay after another shows the same events of the recording. */
const describedEvents = new WeakMap<Job, Map<string, TraceEvent>>();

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
    const location = locate(chunk, place);
    const described = describedEvents.get(this.context.job) ?? new Map<string, TraceEvent>();
    describedEvents.set(this.context.job, described);
    const key = `${location.file} ${location.position}`;
    const event =
      described.get(key) ??
      describeEvent({ file: chunk.log.name, line: location.line }, messageIn(this.context, chunk, location));
    // It goes to the end, so that the one that was shown longest ago is the first.
    described.delete(key);
    described.set(key, event);
    if (described.size > MAX_EVENTS_HELD) described.delete(described.keys().next().value as string);
    return { ...event };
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
function describeEvent({ file, line }: Place, message: Message): TraceEvent {
  const { event = 'send', replayOf, kind, sender, slot, recipient, digest } = message;
  const agent = event === 'send' ? sender : (recipient as string);
  const payload = cut(canonicalJson(message.payload), MAX_PAYLOAD_SHOWN);
  // Literals make objects several times faster and smaller than spreading does, and each replay shows some sixty.
  return recipient === undefined
    ? { file, line, event, agent, replayOf, kind, sender, slot, payload, digest }
    : { file, line, event, agent, replayOf, kind, sender, slot, recipient, payload, digest };
}

/** The usable records around the two messages of each of the first few conflicts. */
export function diagramsOf(session: Session, conflicts: FoundConflict[]): Diagram[] {
  return conflicts.slice(0, MAX_DIAGRAMS).map(({ locations }, equivocation) => {
    const around = locations
      .toSorted(compareLocations)
      .flatMap((centre) => locationsAround(session, centre, RADIUS_LINES))
      .map((location) => describeEvent(placeOf(session, location), messageAt(session, location)));
    return {
      equivocation,
      events: [...new Map(around.map((event) => [`${event.line} ${event.file}`, event])).values()],
    };
  });
}
