// The part of an audit that looks at sends and receives: replays, and leads.
import { InputError } from '../../errors.js';
import { TraceModule } from '../../kernels/trace-module.js';
import type { Outcome } from '../conclude.js';
import { withholdUnfaithful } from '../convictions.js';
import type { Note } from '../report.js';
import type { Steps } from '../steps.js';
import type { Input } from '../storage.js';
import { type AuditedTrace, type Session, scanTrace, sum } from '../trace.js';
import { classify } from './classify.js';
import { IndexedTrace, TRACE_LIMITS } from './indexed-trace.js';
import { findLeads } from './leads.js';
import type { TraceOptions } from './options.js';
import type { ReplayResult } from './results.js';

/** Without replays, leads cost a second scan and memory for each event, so past this they must be asked for. */
const MAX_EVENTS_UNASKED = 500_000;

function notWeighed(reason: string): Note {
  return { code: 'leads-not-weighed', text: `Silence and selective delivery were not weighed: ${reason}.` };
}

const isOrdered = (inputs: Input[]): boolean =>
  inputs.length === 1 && !inputs[0].isFolder && inputs[0].files.length === 1;
const namesOf = (inputs: Input[]): string => inputs.map(({ name }) => name).join(', ');

/** Adds the leads that are new. Replays tend to repeat those of the recording. */
function addLeads(outcome: Outcome, trace: IndexedTrace, inputs: Input[]): void {
  const leads = trace.isCausal ? findLeads(trace) : undefined;
  if (!leads) {
    const problem = trace.isCausal ? 'has too many messages, runs or kinds' : 'has a receive before its send';
    outcome.notes.push(notWeighed(`${namesOf(inputs)} ${problem}`));
    return;
  }
  const known = new Set(outcome.leads.map(({ type, agent }) => `${type} ${agent}`));
  outcome.leads.push(...leads.filter(({ type, agent }) => !known.has(`${type} ${agent}`)));
}

/** Compares each replay with the recording. `outcome.traces` has their findings, the recording's first. */
export function compareReplays(
  session: Session,
  outcome: Outcome,
  inputs: { recording: Input[]; replays: Input[] },
  options: TraceOptions,
): void {
  const recording = new Recording(session, outcome, inputs.recording, options);
  for (const [index, input] of inputs.replays.entries()) {
    const trace = outcome.traces[index + 1];
    const result = recording.compare(trace, input);
    if (result.fidelity === 'unfaithful') trace.findings = withholdUnfaithful(trace.findings);
    outcome.replays.push(result);
  }
}

/** A recording that is held in the kernels' memory, so that one replay after another can be compared with it. */
class Recording {
  readonly #module = new TraceModule();
  readonly #trace: IndexedTrace;

  /** The results go into `outcome`. */
  constructor(
    readonly session: Session,
    readonly outcome: Outcome,
    inputs: Input[],
    readonly options: TraceOptions,
  ) {
    this.#trace = this.#index(outcome.traces[0], inputs);
    if (options.leads !== false) addLeads(outcome, this.#trace, inputs);
  }

  /** The replay must have been scanned with its events, and must list every bad signature. */
  compare(replay: AuditedTrace, input: Input): ReplayResult {
    const { module } = this.#trace.index;
    return module.borrow(() => {
      const replayed = this.#index(replay, [input]);
      const traces = { recorded: this.#trace, replayed };
      const result = { file: input.name, ...module.borrow(() => classify(traces, this.options.strict ?? false)) };
      const isNews = result.fidelity === 'reordered' || result.fidelity === 'diverged';
      if (isNews && this.options.leads !== false) addLeads(this.outcome, replayed, [input]);
      return result;
    });
  }

  #index(audited: AuditedTrace, inputs: Input[]): IndexedTrace {
    const trace = IndexedTrace.build(this.session, this.#module, { ...audited, ordered: isOrdered(inputs) });
    if (trace) return trace;
    throw new InputError(`${namesOf(inputs)}: replays are compared up to ${TRACE_LIMITS}; audit each trace by itself`);
  }
}

/** Why a recording that is audited without replays gets no leads, if there is a reason. */
function obstacleToLeads({ job }: Session, { chunks, findings }: AuditedTrace, isAsked: boolean): string | undefined {
  if (job.signaturesChecked === 'conflicts') return 'they need --verify all';
  const { items, count } = findings.badSignatures;
  if (sum(items.map(({ copies }) => copies)) < count) return 'with so many bad signatures they need --leads';
  const isLarge = sum(chunks.map(({ counts }) => counts.messages)) > MAX_EVENTS_UNASKED;
  return isLarge && !isAsked ? `past ${MAX_EVENTS_UNASKED} records they need --leads` : undefined;
}

/** Adds the leads of a recording that was scanned without its events. */
export function* weighRecording(session: Session, outcome: Outcome, inputs: Input[], isAsked: boolean): Steps<void> {
  const [recording] = outcome.traces;
  if (recording.chunks.every(({ counts }) => counts.events === 0)) return;
  const obstacle = obstacleToLeads(session, recording, isAsked);
  if (obstacle) {
    outcome.notes.push(notWeighed(obstacle));
    return;
  }
  const chunks = yield* scanTrace(
    session,
    inputs.flatMap(({ files }) => files),
    true,
  );
  const trace = IndexedTrace.build(session, new TraceModule(), { ...recording, chunks, ordered: isOrdered(inputs) });
  if (trace) addLeads(outcome, trace, inputs);
  else outcome.notes.push(notWeighed(`the limit is ${TRACE_LIMITS}`));
}
