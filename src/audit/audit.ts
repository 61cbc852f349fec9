// The whole audit, as steps.
import { InputError } from '../errors.js';
import { conclude, type Outcome } from './conclude.js';
import { keySeemsIncomplete, withhold } from './convictions.js';
import type { Limits } from './findings.js';
import type { AuditOptions, Job } from './job.js';
import { ALL } from './listing.js';
import { INCOMPLETE_KEY } from './notes.js';
import type { TraceOptions } from './replay/options.js';
import { compareReplays, weighRecording } from './replay/traces.js';
import type { AuditReport, Note } from './report.js';
import type { Steps } from './steps.js';
import type { Input } from './storage.js';
import { type AuditedTrace, auditTraces, type Session } from './trace.js';

export interface AuditInputs {
  recording: Input[];
  replays: Input[];
  /** What was noticed while they were opened. */
  notes?: Note[];
}

/** Joining traces needs every conflict of each, and leads every bad signature; otherwise only those listed are kept. */
function limitsFor({ maxListed }: Job, traces: number, { leads }: TraceOptions): Limits {
  const limit = traces > 1 ? ALL : maxListed;
  return { equivocations: limit, unverified: limit, forgings: maxListed, badSignatures: leads ? ALL : limit };
}

export function* auditSteps(session: Session, inputs: AuditInputs, options: AuditOptions): Steps<AuditReport> {
  const { recording, replays } = inputs;
  const recordings = options.each ? recording.map((input) => [input]) : [recording];
  const files = [...recordings, ...replays.map((replay) => [replay])].map((own) => own.flatMap(({ files }) => files));
  const limits = limitsFor(session.job, files.length, options);
  const traces = yield* auditTraces(session, files, { events: replays.length > 0, limits });
  const recorded = traces.slice(0, recordings.length);
  refuseEmpty(recorded, recording);

  const outcome: Outcome = {
    traces,
    recordings: recorded.length,
    replays: [],
    leads: [],
    notes: [...(inputs.notes ?? [])],
  };
  if (replays.length > 0) compareReplays(session, outcome, inputs, options);
  else if (options.leads !== false) {
    for (const [index, trace] of recorded.entries()) {
      // Leads assume one execution.
      if (trace.findings.spansExecutions) continue;
      yield* weighRecording(session, { ...outcome, traces: [trace] }, recordings[index], options.leads === true);
    }
  }
  for (const trace of traces.filter(({ findings }) => keySeemsIncomplete(findings))) {
    trace.findings = withhold(trace.findings, 'incomplete-key');
    outcome.notes.push(INCOMPLETE_KEY);
  }
  return conclude(session, outcome, options);
}

function refuseEmpty(traces: AuditedTrace[], inputs: Input[]): void {
  if (traces.some(({ chunks }) => chunks.some(({ counts }) => counts.messages + counts.rejected > 0))) return;
  const names = inputs.map(({ name }) => name).join(', ');
  throw new InputError(`${names}: the recording is empty: it has no records`);
}
