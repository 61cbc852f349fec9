// Lines of a log, as the events that a report shows.
import { InputError } from '../../errors.js';
import { placeOf } from '../bad-lines.js';
import type { Location } from '../chunk.js';
import { messageAt } from '../reread.js';
import type { Session } from '../trace.js';
import type { TraceEvent } from './results.js';
import { describeEvent } from './stored-trace.js';

const NEWLINE = 0x0a;
/** How far to look for the neighbours of a line, in each direction. */
const NEIGHBOURHOOD_BYTES = 2 ** 18;

/** The usable records within `radius` lines of any line. It reads nothing else of the file. */
export function eventsAround(session: Session, centre: Location, radius: number): TraceEvent[] {
  const file = session.files[centre.file];
  const start = Math.max(0, centre.position - NEIGHBOURHOOD_BYTES);
  const bytes = new Uint8Array(Math.min(file.size, centre.position + NEIGHBOURHOOD_BYTES) - start);
  session.storage.read(file.source, start, bytes);
  const starts = start === 0 ? [0] : [];
  for (let at = bytes.indexOf(NEWLINE); at >= 0; at = bytes.indexOf(NEWLINE, at + 1)) starts.push(start + at + 1);

  const index = starts.findLastIndex((position) => position <= centre.position);
  const first = Math.max(0, index - radius);
  return starts.slice(first, index + radius + 1).flatMap((position, offset) => {
    const location = { file: centre.file, position, line: centre.line + first + offset - index, forwards: 0 };
    try {
      return describeEvent(placeOf(session, location), messageAt(session, file, location));
    } catch (error) {
      // Blank and rejected lines have nothing to show.
      if (error instanceof InputError) return [];
      throw error;
    }
  });
}
