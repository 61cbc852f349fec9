// The part of an audit that looks at sends and receives: it compares replays with the recording, and looks for leads.
import { InputError } from '../../errors.js';
import { NONE } from '../../kernels/trace.js';
import { sumOf } from '../../system/sum.js';
import type { Context } from '../job.js';
import { scanTrace } from '../map.js';
import type { Note } from '../report.js';
import { inParallel, runHere, type Steps, type TaskType } from '../steps.js';
import { filesIn, memoryStorage } from '../storage.js';
import type { AuditedTrace, Session } from '../trace.js';
import { classify } from './classify.js';
import { FIND_LEADS } from './leads.js';
import { linkTraces, MAX_TRACE_AGENTS } from './link.js';
import { SUMMARISE } from './passes.js';
import type { Lead, ReplayResult, TraceOptions } from './results.js';
import { type ChunkEvents, FOLLOWING_EVENTS, type StoredTrace } from './stored-trace.js';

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

export interface TraceResults {
  replays: ReplayResult[];
  leads: Lead[];
  notes: Note[];
}

interface Comparison {
  /** The recording, and the replay if there is one. */
  traces: StoredTrace[];
  /** Whether each one's leads are wanted. */
  wantsLeads: boolean[];
  strict: boolean;
  /** What one task may hold in memory. */
  memoryBytes: number;
}

interface Compared {
  replay: Omit<ReplayResult, 'file'> | undefined;
  /** For each trace, its leads or the reason why there are none. */
  leads: (Lead[] | string)[];
}

/** Compares each replay with the recording, which is the first of the traces. */
export function* compareReplays(
  session: Session,
  [recording, ...replays]: AuditedTrace[],
  { strict = false, leads = true }: TraceOptions,
): Steps<TraceResults> {
  const results: TraceResults = { replays: [], leads: [], notes: [] };
  const recorded = storedTrace(recording);
  const comparisons = replays.map((replay, index) => ({
    traces: [recorded, storedTrace(replay)],
    wantsLeads: [leads && index === 0, leads],
    strict,
    memoryBytes: memoryOf(session),
  }));
  for (const [index, compared] of (yield* compareAll(session, comparisons)).entries()) {
    const file = nameOf(replays[index]);
    if (!compared?.replay) {
      throw new InputError(`${file}: replays are compared up to ${TRACE_LIMITS}; audit each trace by itself`);
    }
    results.replays.push({ file, ...compared.replay });
    addLeads(results, compared.leads[0], recording);
    addLeads(results, compared.leads[1], replays[index]);
  }
  return results;
}

/** The leads of recordings that have no replays, and so were scanned without their events. */
export function* weighRecordings(
  session: Session,
  recordings: AuditedTrace[],
  { leads }: TraceOptions,
): Steps<TraceResults> {
  const results: TraceResults = { replays: [], leads: [], notes: [] };
  for (const recording of leads === false ? [] : recordings) {
    // Leads assume one execution.
    if (recording.findings.spansExecutions || recording.chunks.every(({ counts }) => counts.events === 0)) continue;
    const obstacle = obstacleToLeads(session, recording, leads === true);
    if (obstacle) {
      results.notes.push(notWeighed(obstacle));
      continue;
    }
    const chunks = yield* scanTrace(session, filesIn(recording.inputs), true);
    const traces = [storedTrace({ ...recording, chunks })];
    const [compared] = yield* compareAll(session, [
      { traces, wantsLeads: [true], strict: false, memoryBytes: memoryOf(session) },
    ]);
    addLeads(results, compared?.leads[0] ?? `is past the limit of ${TRACE_LIMITS}`, recording);
  }
  return results;
}

const nameOf = ({ inputs }: AuditedTrace): string => inputs.map(({ name }) => name).join(', ');
const memoryOf = ({ maxChunkBytes }: Session): number => 2 * maxChunkBytes;

function notWeighed(reason: string): Note {
  return { code: 'leads-not-weighed', text: `Silence and selective delivery were not weighed: ${reason}.` };
}

/** Why a recording that is audited without replays gets no leads, if there is a reason. */
function obstacleToLeads({ job }: Session, { chunks, findings }: AuditedTrace, isAsked: boolean): string | undefined {
  if (job.signaturesChecked === 'conflicts') return 'they need --verify all';
  const { items, count } = findings.badSignatures;
  if (sumOf(items, ({ copies }) => copies) < count) return 'with so many bad signatures they need --leads';
  const isLarge = sumOf(chunks, ({ counts }) => counts.messages) > MAX_EVENTS_UNASKED;
  return isLarge && !isAsked ? `past ${MAX_EVENTS_UNASKED} records they need --leads` : undefined;
}

/** Adds the leads that are new, since replays tend to repeat those of the recording; or why there are none. */
function addLeads({ leads, notes }: TraceResults, found: Lead[] | string, trace: AuditedTrace): void {
  const isNew = ({ type, agent }: Lead): boolean => !leads.some((lead) => lead.type === type && lead.agent === agent);
  if (typeof found === 'string') notes.push(notWeighed(`${nameOf(trace)} ${found}`));
  else leads.push(...found.filter(isNew));
}

/** The trace must have been scanned with its events, and must list every bad signature. */
function storedTrace({ inputs, chunks, findings }: AuditedTrace): StoredTrace {
  let rows = 0;
  const stored = chunks.map(({ chunk, events }) => {
    const [kept, firstPosition] = [events as ChunkEvents, rows];
    rows += kept.rows;
    return { ...kept, chunk, firstPosition };
  });
  const ordered = inputs.length === 1 && !inputs[0].isFolder && inputs[0].files.length === 1;
  const bad = BigUint64Array.from(findings.badSignatures.items, ({ identity }) => identity).sort();
  return { chunks: stored, rows, ordered, bad };
}

/** Small comparisons run side by side, and each large one is shared out. One past the limits gives undefined. */
function* compareAll(session: Session, comparisons: Comparison[]): Steps<(Compared | undefined)[]> {
  const rowsOf = ({ traces }: Comparison): number => sumOf(traces, ({ rows }) => rows);
  const fairRows = Math.max(SMALL_ROWS, SMALL_SHARE * sumOf(comparisons, rowsOf));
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

/** Returns undefined if the traces have too many agents. */
function* compare(context: Context, comparison: Comparison): Steps<Compared | undefined> {
  const { wantsLeads, strict, memoryBytes } = comparison;
  const linked = yield* linkTraces(comparison.traces, wantsLeads, memoryBytes);
  if (!linked) return undefined;
  const rows = linked.map((trace) => trace.rows);
  const summarised = yield* inParallel(SUMMARISE, rows, (side) => ({ ...linked[side], census: [] }));
  const traces = linked.map((trace, side) => ({ ...trace, census: [], opening: summarised[side].opening }));
  const summaries = summarised.map(({ summary }) => summary);
  const replay = traces.length > 1 ? yield* classify(context, traces, summaries, strict) : undefined;

  const isNews = replay?.fidelity === 'reordered' || replay?.fidelity === 'diverged';
  const wanted = [...traces.keys()].filter((side) => wantsLeads[side] && (side === 0 || isNews));
  const causal = wanted.filter((side) => summaries[side].earlyReceives.count === 0);
  const found = yield* inParallel(
    FIND_LEADS,
    causal.map((side) => rows[side]),
    (index) => ({ trace: { ...linked[causal[index]], partitions: [] }, summary: summaries[causal[index]] }),
  );
  const leads = traces.map((_, side) => {
    if (causal.includes(side)) return found[causal.indexOf(side)] ?? 'has too many runs, kinds and agents';
    return wanted.includes(side) ? 'has a receive before its send' : [];
  });
  return { replay, leads };
}

/** All of `compare` in one task. What passes between its steps stays in that task's memory. */
export const COMPARE_AT_ONCE: TaskType<Comparison, Compared | undefined> = {
  name: 'compare-at-once',
  work: FOLLOWING_EVENTS,
  run(outer, comparison) {
    const context = { ...outer, storage: { read: outer.storage.read.bind(outer.storage), keep: memoryStorage.keep } };
    return runHere(context, compare(context, comparison));
  },
};
