// The whole audit, as steps.
import { InputError } from '../errors.js';
import { sum } from '../system/sum.js';
import { listBadSignatures, listRejected, placeOf } from './bad-lines.js';
import { SignatureChecker } from './checker.js';
import { conclude, type Examination, type Outcome } from './conclude.js';
import { joinFindings, keySeemsIncomplete, type Limits, withhold } from './findings.js';
import { examineIndexed } from './indexed.js';
import type { AuditOptions } from './job.js';
import { ALL } from './listing.js';
import { INCOMPLETE_KEY } from './notes.js';
import { noteOnPadding, notesOnReading, refuseUnmatched, refuseUnseenSources } from './reading.js';
import type { TraceOptions } from './replay/results.js';
import { compareReplays, weighRecording } from './replay/traces.js';
import type { AuditReport, BadSignature, Note } from './report.js';
import { messageAt } from './reread.js';
import type { Steps } from './steps.js';
import type { Input, LogFile } from './storage.js';
import { auditTraces, type Session } from './trace.js';

export interface AuditInputs {
  recording: Input[];
  replays: Input[];
  /** What was noticed while they were opened. */
  notes?: Note[];
}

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
    ? yield* examineIndexed(session, recordings.map(filesIn), limits)
    : yield* examineRecords(session, { recordings, replays }, limits, options);
  if (!session.history && examination.messages + examination.rejected.count === 0 && !examination.remarks?.length) {
    throw new InputError(`${recording.map(({ name }) => name).join(', ')}: the recording is empty: it has no records`);
  }
  const settled = session.history?.settle(session, examination) ?? examination;
  return conclude(session, { ...settled, notes: [...notes, ...settled.notes] }, options);
}

const filesIn = (inputs: Input[]): LogFile[] => inputs.flatMap(({ files }) => files);

function* examineRecords(
  session: Session,
  { recordings, replays }: { recordings: Input[][]; replays: Input[] },
  limits: Limits,
  options: AuditOptions,
): Steps<Examination> {
  const files = [...recordings.map(filesIn), ...replays.map((replay) => replay.files)];
  const traces = yield* auditTraces(session, files, { events: replays.length > 0, limits });
  const recorded = traces.slice(0, recordings.length);
  const recordedChunks = recorded.flatMap(({ chunks }) => chunks);
  if (!session.history?.hasMessages) refuseUnseenSources(session, recordedChunks);
  if (!session.history) refuseUnmatched(session, recordedChunks);

  const outcome: Outcome = { traces, replays: [], leads: [], notes: [] };
  if (replays.length > 0) yield* compareReplays(session, outcome, { recording: recordings[0], replays }, options);
  else if (options.leads !== false) {
    for (const [index, trace] of recorded.entries()) {
      // Leads assume one execution.
      if (trace.findings.spansExecutions) continue;
      yield* weighRecording(session, { ...outcome, traces: [trace] }, recordings[index], options.leads === true);
    }
  }
  for (const trace of traces.filter(({ findings }) =>
    keySeemsIncomplete(findings.senders, findings.equivocators.size),
  )) {
    trace.findings = withhold(trace.findings, 'incomplete-key');
    outcome.notes.push(INCOMPLETE_KEY);
  }

  const chunks = traces.flatMap((trace) => trace.chunks);
  outcome.notes.push(...notesOnReading(session, chunks), ...noteOnPadding(session, traces[0].findings));
  const badSignatures: BadSignature[] = [];
  for (const trace of traces) {
    for (const bad of listBadSignatures(session, trace, session.job.maxListed - badSignatures.length))
      badSignatures.push(bad);
  }
  const checker = new SignatureChecker(session.job.roster, session.protocol);
  return {
    ...outcome,
    messages: sum(recordedChunks.map(({ counts }) => counts.messages)),
    findings: joinFindings(traces.map(({ findings }) => findings)),
    badSignatures,
    rejected: { count: sum(chunks.map(({ counts }) => counts.rejected)), items: listRejected(session, chunks) },
    remarks: chunks.flatMap(({ chunk, remarks }) =>
      remarks.map(({ value, line }) => ({ file: chunk.log.name, line: chunk.firstLine + line, value })),
    ),
    placeOf: (location) => placeOf(session, location),
    messageAt(location) {
      const message = messageAt(session, session.files[location.file], location);
      return message.cell === undefined ? message : checker.check(message).message;
    },
  };
}
