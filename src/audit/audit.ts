// The whole audit, as steps.

import { InputError } from '../errors.js';
import { sumOf } from '../system/sum.js';
import { listBadSignatures, listRejected } from './bad-lines.js';
import { SignatureChecker } from './checker.js';
import { placeOf } from './chunk.js';
import { conclude, type Examination } from './conclude.js';
import { joinFindings, keySeemsIncomplete, type Limits, withhold, withholdUnfaithful } from './findings.js';
import { examineIndexed } from './indexed.js';
import type { AuditOptions } from './job.js';
import { ALL } from './listing.js';
import { INCOMPLETE_KEY } from './notes.js';
import { noteOnPadding, notesOnReading, refuseUnmatched, refuseUnseenSources } from './reading.js';
import { compareReplays, weighRecordings } from './replay/compare.js';
import type { TraceOptions } from './replay/results.js';
import type { AuditReport, Note } from './report.js';
import { messageAt } from './reread.js';
import type { Steps } from './steps.js';
import { filesIn, type Input, type LogFile } from './storage.js';
import { auditTraces, type Session } from './trace.js';

export interface AuditInputs {
  recording: Input[];
  replays: Input[];
  /** What was noticed while they were opened. */
  notes?: Note[];
}

/** In the order in which locations number them. */
export const filesOf = ({ recording, replays }: AuditInputs): LogFile[] => filesIn([...recording, ...replays]);

/** Joining traces needs every conflict of each, and leads every bad signature; otherwise only those listed are kept. */
function limitsFor({ job: { maxListed }, history }: Session, traces: number, { leads }: TraceOptions): Limits {
  const limit = traces > 1 || history ? ALL : maxListed;
  return { conflicts: limit, forgings: history ? ALL : maxListed, badSignatures: leads ? ALL : limit };
}

export function* auditSteps(session: Session, inputs: AuditInputs, options: AuditOptions): Steps<AuditReport> {
  const { recording, replays, notes = [] } = inputs;
  const recordings = options.each ? recording.map((input) => [input]) : [recording];
  const limits = limitsFor(session, recordings.length + replays.length, options);
  const examination = session.protocol.index
    ? yield* examineIndexed(session, recordings, limits)
    : yield* examineRecords(session, recordings, replays, limits, options);
  if (!session.history && examination.messages + examination.rejected.count === 0 && !examination.remarks?.length) {
    throw new InputError(`${recording.map(({ name }) => name).join(', ')}: the recording is empty: it has no records`);
  }
  const settled = session.history?.settle(examination) ?? examination;
  return conclude(session, { ...settled, notes: [...notes, ...settled.notes] }, options);
}

function* examineRecords(
  session: Session,
  recordings: Input[][],
  replays: Input[],
  limits: Limits,
  options: AuditOptions,
): Steps<Examination> {
  const hasReplays = replays.length > 0;
  const inputs = [...recordings, ...replays.map((replay) => [replay])];
  const traces = yield* auditTraces(session, inputs, { events: hasReplays, limits });
  const recordedChunks = traces.slice(0, recordings.length).flatMap(({ chunks }) => chunks);
  if (!session.history?.hasMessages) refuseUnseenSources(session, recordedChunks);
  if (!session.history) refuseUnmatched(session, recordedChunks);

  const results = yield* (hasReplays ? compareReplays : weighRecordings)(session, traces, options);
  for (const [index, trace] of traces.entries()) {
    const replay = results.replays[index - recordings.length];
    if (replay?.fidelity === 'unfaithful') trace.findings = withholdUnfaithful(trace.findings);
    if (keySeemsIncomplete(trace.findings.senders, trace.findings.equivocators.size)) {
      trace.findings = withhold(trace.findings, 'incomplete-key');
      results.notes.push(INCOMPLETE_KEY);
    }
  }

  const chunks = traces.flatMap((trace) => trace.chunks);
  const checker = new SignatureChecker(session.job.roster, session.protocol);
  return {
    ...results,
    notes: [...results.notes, ...notesOnReading(session, chunks), ...noteOnPadding(session, traces[0].findings)],
    messages: sumOf(recordedChunks, ({ counts }) => counts.messages),
    findings: joinFindings(traces.map(({ findings }) => findings)),
    badSignatures: listBadSignatures(session, traces),
    rejected: { count: sumOf(chunks, ({ counts }) => counts.rejected), items: listRejected(session, chunks) },
    remarks: chunks.flatMap(({ chunk: { file, firstLine }, remarks }) =>
      remarks.map(({ value, line }) => ({ ...placeOf(session, { file, line: firstLine + line }), value })),
    ),
    placeOf: (location) => placeOf(session, location),
    messageAt(location) {
      const message = messageAt(session, location);
      return message.cell === undefined ? message : checker.check(message).message;
    },
  };
}
