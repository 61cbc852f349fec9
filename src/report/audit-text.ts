import type { AuditReport, AuditVerdict, Conflict, Sighting } from '../audit/report.js';
import {
  describePlace,
  equivocationSentences,
  lineLists,
  quoted,
  scopeSentence,
  unverifiedSentence,
  verdictSentence,
} from './audit-summary.js';
import { replaySections } from './replay-text.js';
import { counted, excerpt, type Paint, plain, printable } from './terminal.js';

const MAX_SHOWN = 20;
const PAYLOAD_WIDTH = 100;
const CONTEXT_BEFORE_DIFFERENCE = 20;

const COLOURS: Record<AuditVerdict, Parameters<Paint>[0]> = {
  equivocation: 'red',
  inconclusive: 'yellow',
  'benign-reordering': 'green',
  clean: 'green',
};

/** The report in plain words, the verdict first. */
export function renderAuditText(report: AuditReport, paint: Paint = plain): string {
  const { counts } = report;
  const section = (heading: string, entries: string[][], count: number): string[] => {
    const more =
      count > entries.length ? [`… and ${counted(count - entries.length, 'more', 'more')}; --json lists them.`] : [];
    const lines = [...entries.flat(), ...more].map((line) => `  ${line}`);
    return count === 0 ? [] : [[paint('bold', heading), ...lines].join('\n')];
  };
  const equivocations = report.equivocations
    .slice(0, MAX_SHOWN)
    .map((found) => [equivocationSentences(found).join(' '), ...describeMessages(found)]);
  const unverified = report.unverifiedConflicts
    .slice(0, MAX_SHOWN)
    .map((found) => [unverifiedSentence(found), ...describeMessages(found)]);
  const blocks = [
    paint(COLOURS[report.verdict], paint('bold', verdictSentence(report))),
    ...section('Equivocations', equivocations, counts.equivocations),
    ...section('Conflicts that accuse nobody', unverified, counts.unverifiedConflicts),
    ...lineLists(report, MAX_SHOWN).flatMap(({ heading, lines, count }) =>
      section(
        heading,
        lines.map((line) => [line]),
        count,
      ),
    ),
    ...replaySections(report, paint),
    ...report.notes.map(({ text }) => printable(text)),
    paint('dim', scopeSentence(report)),
  ];
  return `${blocks.join('\n\n')}\n`;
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
