// The part of an audit that looks at sends and receives: replays, and leads.
import { InputError } from '../../errors.js';
import { NONE } from '../../kernels/trace.js';
import { sum } from '../../system/sum.js';
import type { Outcome } from '../conclude.js';
import { withholdUnfaithful } from '../findings.js';
import { scanTrace } from '../map.js';
import type { Note } from '../report.js';
import { inParallel, type Steps } from '../steps.js';
import type { Input } from '../storage.js';
import type { AuditedTrace, Session } from '../trace.js';
import { COMPARE_AT_ONCE, type Compared, type Comparison, compare } from './compare.js';
import { MAX_TRACE_AGENTS } from './link.js';
import type { Lead, ReplayResult, TraceOptions } from './results.js';
import type { ChunkEvents, StoredTrace } from './stored-trace.js';

/** Without replays, leads cost a second scan, so past this they must be asked for. */
const MAX_EVENTS_UNASKED = 500_000;
const MAX_TRACE_ROWS = NONE - 1;
const TRACE_LIMITS = `${MAX_TRACE_ROWS} records in a trace, and ${MAX_TRACE_AGENTS} agents`;

/** A comparison is one task if it is this small, or if it is this small a share of them all and fits in memory. */
const SMALL_ROWS = 2 ** 18;
const SMALL_SHARE = 1 / 16;
const BYTES_PER_ROW_AT_ONCE = 32;
/** Reading again the lines that a result shows costs about as much as comparing so many events. */
const EVENTS_PER_RESULT = 50_000;

const namesOf = (inputs: Input[]): string => inputs.map(({ name }) => name).join(', ');
const memoryOf = ({ maxChunkBytes }: Session): number => 2 * maxChunkBytes;

function notWeighed(reason: string): Note {
  return { code: 'leads-not-weighed', text: `Silence and selective delivery were not weighed: ${reason}.` };
}

/** The trace must have been scanned with its events, and must list every bad signature. */
function storedTrace({ chunks, findings }: AuditedTrace, inputs: Input[]): StoredTrace {
  let rows = 0;
  const stored = chunks.map(({ chunk, events }) => {
    const [kept, firstPosition] = [events as ChunkEvents, rows];
    rows += kept.rows;
    return { ...kept, chunk, firstPosition };
  });
  const ordered = inputs.length === 1 && !inputs[0].isFolder && inputs[0].files.length === 1;
  return {
    chunks: stored,
    rows,
    ordered,
    bad: BigUint64Array.from(findings.badSignatures.items, ({ identity }) => identity).sort(),
  };
}

/** Small comparisons run side by side, and each large one is shared out. One past the limits gives undefined. */
function* compareAll(session: Session, comparisons: Comparison[]): Steps<(Compared | undefined)[]> {
  const rowsOf = ({ traces }: Comparison): number => sum(traces.map(({ rows }) => rows));
  const fairRows = Math.max(SMALL_ROWS, SMALL_SHARE * sum(comparisons.map(rowsOf)));
  const maxRows = Math.min(fairRows, memoryOf(session) / BYTES_PER_ROW_AT_ONCE);
  const small = comparisons.filter((comparison) => rowsOf(comparison) <= maxRows);
  const weights = small.map((comparison) => rowsOf(comparison) + EVENTS_PER_RESULT);
  const atOnce = (yield* inParallel(COMPARE_AT_ONCE, weights, (index) => small[index])).values();
  const results: (Compared | undefined)[] = [];
  for (const comparison of comparisons) {
    if (rowsOf(comparison) <= maxRows) results.push(atOnce.next().value);
    else if (comparison.traces.some(({ rows }) => rows > MAX_TRACE_ROWS)) results.push(undefined);
    else results.push(yield* compare(session, comparison));
  }
  return results;
}

/** Adds the leads that are new, since replays tend to repeat those of the recording; or why there are none. */
function addLeads({ leads, notes }: Outcome, found: Lead[] | string, inputs: Input[]): void {
  if (typeof found === 'string') notes.push(notWeighed(`${namesOf(inputs)} ${found}`));
  else
    leads.push(...found.filter(({ type, agent }) => !leads.some((lead) => lead.type === type && lead.agent === agent)));
}

/** Compares each replay with the recording. `outcome.traces` has their findings, the recording's first. */
export function* compareReplays(
  session: Session,
  outcome: Outcome,
  inputs: { recording: Input[]; replays: Input[] },
  { strict = false, leads = true }: TraceOptions,
): Steps<void> {
  const [recording, ...replays] = outcome.traces;
  const recorded = storedTrace(recording, inputs.recording);
  const comparisons = replays.map((replay, index) => ({
    traces: [recorded, storedTrace(replay, [inputs.replays[index]])],
    wantsLeads: [leads && index === 0, leads],
    strict,
    memoryBytes: memoryOf(session),
  }));
  for (const [index, compared] of (yield* compareAll(session, comparisons)).entries()) {
    const input = inputs.replays[index];
    if (!compared)
      throw new InputError(`${input.name}: replays are compared up to ${TRACE_LIMITS}; audit each trace by itself`);
    const result = { file: input.name, ...compared.replay } as ReplayResult;
    if (result.fidelity === 'unfaithful') replays[index].findings = withholdUnfaithful(replays[index].findings);
    outcome.replays.push(result);
    addLeads(outcome, compared.leads[0], inputs.recording);
    addLeads(outcome, compared.leads[1], [input]);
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
  const traces = [storedTrace({ ...recording, chunks }, inputs)];
  const [compared] = yield* compareAll(session, [
    { traces, wantsLeads: [true], strict: false, memoryBytes: memoryOf(session) },
  ]);
  addLeads(outcome, compared?.leads[0] ?? `is past the limit of ${TRACE_LIMITS}`, inputs);
}
