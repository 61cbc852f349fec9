import type { AuditReport, AuditVerdict, Conflict, Sighting } from '../audit/report.js';
import {
  describePlace,
  earlierSentences,
  equivocationSentences,
  lineLists,
  quoted,
  scopeSentence,
  unverifiedSentence,
  verdictSentence,
} from './audit-summary.js';
import { type Overview, overviewOf, toldOnce } from './offenders.js';
import { replaySections } from './replay-text.js';
import { counted, excerpt, type Paint, plain, printable } from './terminal.js';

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
  const { counts } = report;
  const section = (heading: string, entries: string[][], count: number): string[] => {
    const more =
      count > entries.length ? [`… and ${counted(count - entries.length, 'more', 'more')}; --json lists them.`] : [];
    const lines = [...entries.flat(), ...more].map((line) => `  ${line}`);
    return count === 0 ? [] : [[paint('bold', heading), ...lines].join('\n')];
  };
  const overview = overviewOf(report, quoted);
  const [offences, unverified] = [toldOnce(report.equivocations), toldOnce(report.unverifiedConflicts)];
  const examples =
    offences.length <= MAX_CONFLICTS ? offences : overview.offenders.map((offender) => offender.offences[0]);
  const blocks = [
    paint(COLOURS[report.verdict], paint('bold', verdictSentence(report))),
    ...(offences.length > 1 ? [offenderTable(overview, report, paint)] : []),
    ...section(
      'Equivocations',
      examples
        .slice(0, MAX_CONFLICTS)
        .map((found) => [equivocationSentences(found).join(' '), ...describeMessages(found)]),
      counts.equivocations - report.equivocations.length + offences.length,
    ),
    ...earlierSentences(report),
    ...section(
      'Conflicts that accuse nobody',
      unverified.slice(0, MAX_CONFLICTS).map((found) => [unverifiedSentence(found), ...describeMessages(found)]),
      counts.unverifiedConflicts - report.unverifiedConflicts.length + unverified.length,
    ),
    ...lineLists({ ...report, counts: { ...counts, rejected: 0 } }, MAX_LINES).flatMap(({ heading, lines, count }) =>
      section(
        heading,
        lines.map((line) => [line]),
        count,
      ),
    ),
    ...(counts.rejected > 0 ? [`${counted(counts.rejected, 'line')} could not be used; standard error says why.`] : []),
    ...replaySections(report, paint),
    ...report.notes.map(({ text }) => printable(text)),
    paint('dim', scopeSentence(report)),
  ];
  return `${blocks.join('\n\n')}\n`;
}

/** What belongs on standard error. */
export function rejectionLines({ rejected, counts }: AuditReport): string[] {
  const lines = rejected.slice(0, MAX_REJECTIONS).map((at) => `${describePlace(at)}: ${printable(at.cause)}`);
  const more = counts.rejected - lines.length;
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
  const table = [['Agent', 'Offences', 'Evidence', span[0].toUpperCase() + span.slice(1)], ...rows];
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

function describeMessages({ messages }: Conflict): string[] {
  const start = visibleFrom(messages);
  return messages.map((message) => {
    const to = message.recipient === undefined ? '' : `  to ${quoted(message.recipient)}`;
    const payload = `${start > 0 ? '…' : ''}${excerpt(message.payload.slice(start), PAYLOAD_WIDTH)}`;
    const digest = messages[0].payload === messages[1].payload ? `  (SHA-256 ${message.digest.slice(0, 12)}…)` : '';
    const slot = message.slot === undefined ? '' : `  slot ${quoted(message.slot)}`;
    return `  ${describePlace(message)}${slot}${to}  ${payload}${digest}`;
  });
}

/** Where to start showing two long payloads so that their first difference is in view. */
function visibleFrom([{ payload: a }, { payload: b }]: [Sighting, Sighting]): number {
  let same = 0;
  while (same < a.length && a[same] === b[same]) same++;
  return same < PAYLOAD_WIDTH - CONTEXT_BEFORE_DIFFERENCE || a === b ? 0 : same - CONTEXT_BEFORE_DIFFERENCE;
}
