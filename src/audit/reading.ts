// What the scan says about how the logs were read.
import { InputError } from '../errors.js';
import { digestOf } from '../io/canonical.js';
import { FIELDS, type Field } from '../io/fields.js';
import { namesIn } from '../io/hints.js';
import { isJsonObject, type Json } from '../io/json.js';
import { createLayout, type Layout } from '../io/layout.js';
import { describeWhere } from '../io/selection.js';
import { sum } from '../system/sum.js';
import { SignatureChecker } from './checker.js';
import { byLocation, type Findings } from './findings.js';
import { firstItems } from './listing.js';
import type { Note } from './report.js';
import { locationsIn, messageAt } from './reread.js';
import type { ScannedChunk, Session } from './trace.js';

/** Fields whose absence rejects no line, and yet changes who is accused. */
const SILENT_FIELDS: Field[] = ['run', 'kind', 'signature_valid'];

/** How many bad signatures are tried without the nulls in their payloads. */
const PADDING_TRIALS = 16;

const UNMAPPED = createLayout({ hasRoster: false }).parts;

const isMapped = ({ parts }: Layout, field: Field): boolean => String(parts[field]) !== String(UNMAPPED[field]);
const sourceOf = ({ parts }: Layout, field: Field): string => parts[field][0][0].join('.');
const total = (chunks: ScannedChunk[], count: 'messages' | 'events' | 'unselected'): number =>
  sum(chunks.map(({ counts }) => counts[count]));

/** Refuses a map with a misspelled source. With a roster the signatures show such a mistake; without one nothing does. */
export function refuseUnseenSources(session: Session, chunks: ScannedChunk[]): void {
  const { roster, layout } = session.job;
  const first = chunks.find(({ counts }) => counts.messages > 0)?.chunk;
  if (roster || !first) return;
  const seen = chunks.reduce((fields, { counts }) => fields | counts.seenFields, 0);
  const unseen = SILENT_FIELDS.find((field) => isMapped(layout, field) && !(seen & (1 << FIELDS.indexOf(field))));
  if (!unseen) return;
  let count = 0;
  const [{ location }] = locationsIn(session, first, () => count++ === 0);
  const names = namesIn(messageAt(session, location).record).join(', ');
  throw new InputError(
    `no record has "${sourceOf(layout, unseen)}", which --map gives as the ${unseen}; the first has ${names}`,
  );
}

/** A misspelled condition must not pass for a clean log. */
export function refuseUnmatched({ job }: Session, chunks: ScannedChunk[]): void {
  const unselected = total(chunks, 'unselected');
  if (unselected === 0 || chunks.some(({ counts }) => counts.messages + counts.rejected > 0)) return;
  throw new InputError(`none of the ${unselected} records matches ${describeWhere(job.layout.selection)}`);
}

export function notesOnReading({ job: { layout } }: Session, chunks: ScannedChunk[]): Note[] {
  const notes: Note[] = [];
  const unselected = total(chunks, 'unselected');
  if (unselected > 0) {
    const text = `Lines that do not match ${describeWhere(layout.selection)} were not read: ${unselected}.`;
    notes.push({ code: 'records-unselected', text, count: unselected });
  }
  if (isMapped(layout, 'event') && total(chunks, 'messages') > 0 && total(chunks, 'events') === 0) {
    const text = `"${sourceOf(layout, 'event')}", which --map gives as the event, never holds "send" or "receive", so no record counts as either.`;
    notes.push({ code: 'event-unknown', text });
  }
  for (const { chunk, doubtedCell } of chunks.filter((scanned) => scanned.doubtedCell !== undefined)) {
    const text =
      `The last row of ${chunk.log.name} has no newline, so its "${doubtedCell}" may be cut short, and its ` +
      'signature_valid is not used. Add the newline if the row is whole.';
    notes.push({ code: 'last-row-unended', text });
  }
  return notes;
}

function withoutNulls(value: Json): Json {
  if (Array.isArray(value)) return value.map(withoutNulls);
  if (!isJsonObject(value)) return value;
  return Object.fromEntries(
    Object.entries(value).flatMap(([name, member]) => (member === null ? [] : [[name, withoutNulls(member)]])),
  );
}

/** A typed column gives every payload the members of all. A signature that holds without the nulls shows that. */
export function noteOnPadding(session: Session, { badSignatures }: Findings): Note[] {
  const { job, protocol, files } = session;
  if (!job.roster) return [];
  const checker = new SignatureChecker(job.roster, protocol);
  const padded = firstItems(badSignatures, byLocation, PADDING_TRIALS).find(({ location }) => {
    const message = messageAt(session, location);
    const payload = withoutNulls(message.payload);
    const digest = digestOf(payload);
    return digest !== message.digest && checker.check({ ...message, payload, digest, cell: undefined }).evidence;
  });
  if (!padded) return [];
  const text =
    `Signatures in ${files[padded.location.file].name} fail because its writer padded payloads with nulls, as Parquet ` +
    'writers do for the members that a struct lacks. They hold without those. Export the payload as JSON text instead.';
  return [{ code: 'payloads-padded', text }];
}
