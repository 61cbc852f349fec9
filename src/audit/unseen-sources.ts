import { InputError } from '../errors.js';
import { FIELDS, type Field } from '../io/fields.js';
import { createLayout } from '../io/layout.js';
import { namesIn } from '../io/missing-field.js';
import { positionOf } from '../kernels/entry.js';
import { locate } from './chunk.js';
import { scanChunk } from './map.js';
import { messageAt } from './reread.js';
import type { ScannedChunk, Session } from './trace.js';

/** Fields whose absence rejects no line, and yet changes who is accused. */
const SILENT_FIELDS: Field[] = ['run', 'kind', 'signature_valid'];

/** Refuses a map with a misspelled source. With a roster the signatures show such a mistake; without one nothing does. */
export function refuseUnseenSources(session: Session, chunks: ScannedChunk[]): void {
  const { roster, layout } = session.job;
  const first = chunks.find(({ counts }) => counts.messages > 0)?.chunk;
  if (roster || !first) return;
  const seen = chunks.reduce((fields, { counts }) => fields | counts.seenFields, 0);
  const unmapped = createLayout({ hasRoster: false }).parts;
  const unseen = SILENT_FIELDS.find(
    (field) => String(layout.parts[field]) !== String(unmapped[field]) && !(seen & (1 << FIELDS.indexOf(field))),
  );
  if (!unseen) return;

  const { entries } = scanChunk(session, first, { mergeCopies: true, events: false }).partition(1);
  const location = locate(first, positionOf(new Uint32Array(entries.buffer, entries.byteOffset), 0));
  const names = namesIn(messageAt(session, session.files[first.file], location).record).join(', ');
  const source = layout.parts[unseen][0][0].join('.');
  throw new InputError(`no record has "${source}", which --map gives as the ${unseen}; the first has ${names}`);
}
