import type { AuditReport, AuditVerdict, Conflict, Sighting } from '../audit/report.js';
import {
  describePlace,
  earlierSentences,
  equivocationSentence,
  lineLists,
  type Overview,
  overviewOf,
  quoted,
  scopeSentence,
  toldOnce,
  unverifiedSentence,
  verdictSentence,
} from './audit-summary.js';
import { describeLead, describeReplay, groupTitle, replayGroups, tallyReplays } from './replay-text.js';
import { capitalised, counted, excerpt, type Paint, plain, printable } from './terminal.js';

const MAX_ROWS = 20;
const MAX_CONFLICTS = 5;
const MAX_LINES = 10;
const MAX_REJECTIONS = 100;
const PAYLOAD_WIDTH = 100;
const CONTEXT_BEFORE_DIFFERENCE = 20;

const COLOURS: Record<AuditVerdict, Parameters<Paint>[0]> = {
  equivocation: 'red',
  inconclusive: 'yellow',
  'benign-reordering': 'green',
  clean: 'green',
};

/** The report in plain words, the verdict first. It leaves the rejected lines to `rejectionLines`. */
export function renderAuditText(report: AuditReport, paint: Paint = plain): string {
  const { counts, replays, leads } = report;
  /** The later lines of an entry are set in under its first. */
  const section = (heading: string, entries: (string | string[])[], count: number): string => {
    const lines = entries.flatMap((entry) => [entry].flat().map((line, at) => (at === 0 ? line : `  ${line}`)));
    if (count > entries.length)
      lines.push(`… and ${counted(count - entries.length, 'more', 'more')}; --json lists them.`);
    return [paint('bold', heading), ...lines].join('\n  ');
  };
  const offences = toldOnce(report.equivocations, counts.equivocations);
  const unverified = toldOnce(report.unverifiedConflicts, counts.unverifiedConflicts);
  const overview = overviewOf(offences.items);
  const examples =
    offences.items.length <= MAX_CONFLICTS ? offences.items : overview.offenders.map((each) => each.offences[0]);
  const conflicts = <T extends Conflict>(items: T[], describe: (found: T) => string): string[][] =>
    items.slice(0, MAX_CONFLICTS).map((found) => [describe(found), ...describeMessages(found)]);
  const differing = replayGroups(replays).map((group) => [groupTitle(group), ...describeReplay(group[0])]);
  const replayHeading = `Replays: ${tallyReplays(replays)}${differing.length > 0 ? '. A difference accuses nobody' : ''}`;
  const { forgingRelays, badSignatures } = lineLists(report, MAX_LINES);
  const blocks = [
    paint(COLOURS[report.verdict], paint('bold', verdictSentence(report))),
    offences.items.length > 1 && offenderTable(overview, report, paint),
    offences.count > 0 && section('Equivocations', conflicts(examples, equivocationSentence), offences.count),
    ...earlierSentences(report),
    unverified.count > 0 &&
      section('Conflicts that accuse nobody', conflicts(unverified.items, unverifiedSentence), unverified.count),
    ...[forgingRelays, badSignatures].map(({ heading, lines, count }) => count > 0 && section(heading, lines, count)),
    counts.rejected > 0 && `${counted(counts.rejected, 'line')} could not be used; standard error says why.`,
    replays.length > 0 && section(replayHeading, differing.slice(0, MAX_LINES), differing.length),
    leads.length > 0 &&
      section('Leads, which accuse nobody', leads.slice(0, MAX_LINES).map(describeLead), leads.length),
    ...report.notes.map(({ text }) => printable(text)),
    paint('dim', scopeSentence(report)),
  ];
  return `${blocks.filter(Boolean).join('\n\n')}\n`;
}

/** What belongs on standard error. */
export function rejectionLines(report: AuditReport): string[] {
  const { lines, count } = lineLists(report, MAX_REJECTIONS).rejected;
  const more = count - lines.length;
  return more > 0 ? [...lines, `and ${counted(more, 'more rejected line')}`] : lines;
}

/** One row for each agent, with its offences against the slots. */
function offenderTable({ offenders, span }: Overview, { equivocations, counts }: AuditReport, paint: Paint): string {
  const atLeast = equivocations.length < counts.equivocations ? '+' : '';
  const rows = offenders
    .slice(0, MAX_ROWS)
    .map(({ agent, offences, evidence, marks }) => [
      quoted(agent),
      `${offences.length}${atLeast}`,
      evidence,
      marks.map((isMarked) => (isMarked ? '█' : '·')).join(''),
    ]);
  const table = [['Agent', 'Offences', 'Evidence', capitalised(span)], ...rows];
  const widths = table[0].map((_, column) => Math.max(...table.map((cells) => cells[column].length)));
  const [heading, ...lines] = table.map((cells) =>
    cells
      .map((cell, column) => cell.padEnd(widths[column]))
      .join('  ')
      .trimEnd(),
  );
  const more = offenders.length > MAX_ROWS ? [`… and ${counted(offenders.length - MAX_ROWS, 'more agent')}`] : [];
  return [paint('bold', heading), ...lines, ...more].join('\n');
}

function describeMessages({ messages, slotName = 'slot' }: Conflict): string[] {
  const start = visibleFrom(messages);
  return messages.map((message) => {
    const to = message.recipient === undefined ? '' : `  to ${quoted(message.recipient)}`;
    const payload = `${start > 0 ? '…' : ''}${excerpt(message.payload.slice(start), PAYLOAD_WIDTH)}`;
    const digest = messages[0].payload === messages[1].payload ? `  (SHA-256 ${message.digest.slice(0, 12)}…)` : '';
    const slot = message.slot === undefined ? '' : `  ${slotName} ${quoted(message.slot)}`;
    return `${describePlace(message)}${slot}${to}  ${payload}${digest}`;
  });
}

/** Where to start showing two long payloads so that their first difference is in view. */
function visibleFrom([{ payload: a }, { payload: b }]: [Sighting, Sighting]): number {
  let same = 0;
  while (same < a.length && a[same] === b[same]) same++;
  return same < PAYLOAD_WIDTH - CONTEXT_BEFORE_DIFFERENCE || a === b ? 0 : same - CONTEXT_BEFORE_DIFFERENCE;
}
