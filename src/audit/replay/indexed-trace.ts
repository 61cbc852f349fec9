import { MAX_TRACE_AGENTS, MAX_TRACE_ROWS, TraceIndex } from '../../kernels/trace-index.js';
import type { Position, TraceModule } from '../../kernels/trace-module.js';
import type { Message } from '../../protocols/message.js';
import { type Location, locate } from '../chunk.js';
import type { Findings } from '../findings.js';
import { messageAt } from '../reread.js';
import type { ScannedChunk, Session } from '../trace.js';
import { describeEvent } from './events.js';
import type { TraceEvent } from './results.js';
import { extentOf, readRows } from './rows.js';

export const MAX_EDGES_LISTED = 10;
export const TRACE_LIMITS = `${MAX_TRACE_ROWS} records and ${MAX_TRACE_AGENTS} agents in a trace, within 4 GiB`;

export interface TraceSource {
  /** Scanned with their events. */
  chunks: ScannedChunk[];
  /** They must list every bad signature. */
  findings: Findings;
  /** False if the lines are in order only within each agent. */
  ordered: boolean;
}

/** A trace in the kernels' memory, and the way back from its rows to its lines. */
export class IndexedTrace {
  readonly #places = new Map<ScannedChunk, Uint32Array>();

  private constructor(
    readonly session: Session,
    readonly chunks: ScannedChunk[],
    readonly index: TraceIndex,
  ) {}

  /** Returns undefined for a trace past `TRACE_LIMITS`. */
  static build(session: Session, module: TraceModule, source: TraceSource): IndexedTrace | undefined {
    const { chunks, findings, ordered } = source;
    const rows = chunks.map((chunk) => {
      const { source, start, length } = extentOf(chunk);
      const read = (into: Uint8Array): void => session.storage.read(source, start, into);
      return { rows: chunk.counts.messages, bytes: length, read };
    });
    const badIdentities = findings.badSignatures.items.map(({ identity }) => identity);
    const index = TraceIndex.build(module, { chunks: rows, badIdentities, ordered }, MAX_EDGES_LISTED);
    return index && new IndexedTrace(session, chunks, index);
  }

  get isCausal(): boolean {
    return this.index.earlyReceives.count === 0;
  }

  messageAt(position: Position): Message {
    const location = this.#locate(position);
    return messageAt(this.session, this.session.files[location.file], location);
  }

  eventAt(position: Position): TraceEvent {
    return describeEvent(this.session, this.#locate(position), this.messageAt(position));
  }

  #locate(position: Position): Location {
    let [index, row] = [0, position];
    while (row >= this.chunks[index].counts.messages) row -= this.chunks[index++].counts.messages;
    const places = this.#placesIn(this.chunks[index]);
    return locate(this.chunks[index].chunk, { offset: places[2 * row], line: places[2 * row + 1], forwards: 0 });
  }

  /** The offset and the line of each row, in pairs. Rows vary in length, so finding one takes a pass over its chunk. */
  #placesIn(chunk: ScannedChunk): Uint32Array {
    const known = this.#places.get(chunk);
    if (known) return known;
    const places = new Uint32Array(2 * chunk.counts.messages);
    const rows = readRows(this.session, chunk);
    for (let at = 0; rows.advance(); at += 2) ({ offset: places[at], line: places[at + 1] } = rows.place);
    this.#places.set(chunk, places);
    return places;
  }
}
