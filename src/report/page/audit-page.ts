import type { ReplayResult, TraceEvent } from '../../audit/replay/results.js';
import type { AuditReport, AuditVerdict, Conflict, Sighting } from '../../audit/report.js';
import {
  deedSentence,
  EVIDENCE_SENTENCES,
  earlierSentences,
  lineLists,
  type Overview,
  overviewOf,
  quoted,
  scopeSentence,
  toldOnce,
  unverifiedSentence,
  verdictSentence,
} from '../audit-summary.js';
import { describeLead, describeReplay, groupTitle, replayGroups, tallyReplays } from '../replay-text.js';
import { capitalised, counted, excerpt } from '../terminal.js';
import { aside, brief, bullets, card, figure, renderPage, section, type Tone } from './frame.js';
import { type Content, html, type Markup } from './markup.js';
import { type Emphasis, spaceTime } from './space-time.js';

const MAX_CONFLICTS = 10;
const MAX_REPLAYS = 5;
const MAX_LEADS = 10;
const MAX_LINES = 20;

const TONES: Record<AuditVerdict, Tone> = {
  equivocation: 'grave',
  inconclusive: 'doubt',
  'benign-reordering': 'clean',
  clean: 'clean',
};

const paragraph = (sentence: string): Markup => html`<p>${brief(sentence)}</p>`;

/** An audit's report as one self-contained page. Audit with `diagrams: true` to have equivocations drawn. */
export function renderAuditPage(report: AuditReport): string {
  const { counts, verdict, replays, leads } = report;
  const offences = toldOnce(report.equivocations, counts.equivocations);
  const unverified = toldOnce(report.unverifiedConflicts, counts.unverifiedConflicts);
  const equivocations = offences.items.slice(0, MAX_CONFLICTS).map((found) => {
    const index = report.equivocations.indexOf(found);
    const events = report.diagrams?.find(({ equivocation }) => equivocation === index)?.events ?? [];
    const diagram = spaceTime('The lines nearby.', events, sidesOf(found));
    return card(deedSentence(found), [aside(EVIDENCE_SENTENCES[found.evidence]), payloadsOf(found), diagram]);
  });
  const undrawn = equivocations.length - (report.diagrams?.length ?? 0);
  const differing = replayGroups(replays);
  const sentence = verdictSentence(report);
  return renderPage({
    kicker: `byzaudit audit · ${verdict.replace('-', ' ')}`,
    tone: TONES[verdict],
    headline: capitalised(sentence.slice(sentence.indexOf(': ') + 2)),
    facts: [
      ['Messages', report.messages],
      ['Equivocations', offences.count],
      ['Unverified conflicts', counts.unverifiedConflicts],
      ['Bad signatures', counts.badSignatures],
      ['Unusable lines', counts.rejected],
      ['Replays', replays.length],
    ],
    body: [
      offences.items.length > 1 && offenderChart(overviewOf(offences.items)),
      earlierSentences(report).map(paragraph),
      report.notes.length > 0 && bullets(report.notes.slice(0, MAX_LINES).map(({ text }) => text)),
      section('Equivocations', equivocations, offences.count),
      undrawn > 0 && aside(`Left out: the diagrams of the last ${undrawn} shown.`),
      section(
        'Conflicts that accuse nobody',
        unverified.items.slice(0, MAX_CONFLICTS).map((found) => card(unverifiedSentence(found), payloadsOf(found))),
        unverified.count,
      ),
      section(
        `Replays: ${tallyReplays(replays)}. A difference accuses nobody`,
        differing.slice(0, MAX_REPLAYS).map(replayCard),
        differing.length,
      ),
      Object.values(lineLists(report, MAX_LINES)).map(({ heading, lines, count }) =>
        section(heading, lines.map(paragraph), count),
      ),
      section(
        'Leads, which accuse nobody',
        leads
          .slice(0, MAX_LEADS)
          .map((lead) => html`<section class="card">${describeLead(lead).map(paragraph)}</section>`),
        leads.length,
      ),
    ],
    footer: scopeSentence(report),
  });
}

/** One row for each agent, with its offences against the slots. */
function offenderChart({ offenders, span }: Overview): Markup {
  const [left, width, rowHeight] = [340, 600, 24];
  const rows = offenders.slice(0, MAX_LINES).map(({ agent, offences, evidence, marks }, row) => {
    const [y, cell] = [row * rowHeight, Math.min(rowHeight, width / marks.length)];
    const cells = marks.map(
      (isMarked, column) =>
        html`<rect class="${isMarked ? 'grave solid' : 'band'}" x="${left + column * cell}" y="${y}" width="${cell - 2}" height="${rowHeight - 2}" rx="3"/>`,
    );
    return html`<text class="strong" y="${y + 15}">${excerpt(quoted(agent), 24)}</text>
      <text x="${left - 12}" y="${y + 15}" text-anchor="end">${offences.length} ${evidence}</text>${cells}`;
  });
  const leftOut =
    offenders.length > rows.length && ` Left out: ${counted(offenders.length - rows.length, 'more agent')}.`;
  return html`<section class="card">${figure('Offences by agent.', [`From left to right, ${span}.`, leftOut], left + width, rows.length * rowHeight, rows)}</section>`;
}

function sidesOf({ kind, sender, slot, recipient, messages }: Conflict): Emphasis {
  return (event) => {
    const isRecipient = recipient === undefined || event.recipient === recipient;
    if (event.kind !== kind || event.sender !== sender || event.slot !== slot || !isRecipient) return undefined;
    return (['a', 'b'] as const)[messages.findIndex(({ digest }) => digest === event.digest)];
  };
}

/** The two payloads side by side, with all between their common start and their common end marked. */
function payloadsOf({ messages }: Conflict): Markup {
  const [a, b] = messages.map(({ payload }) => [...payload]);
  const shorter = Math.min(a.length, b.length);
  let [start, end] = [0, 0];
  while (start < shorter && a[start] === b[start]) start++;
  while (end < shorter - start && a.at(-1 - end) === b.at(-1 - end)) end++;
  const side = ({ file, line, recipient, digest }: Sighting, text: string[], tone: string): Markup => {
    const part = (from: number, to?: number): string => text.slice(from, to).join('');
    return html`<div class="${tone}">
      <div class="aside">${excerpt(file)}:${line}${recipient !== undefined && `, to ${quoted(recipient)}`}</div>
      <pre>${part(0, start)}<mark>${part(start, text.length - end)}</mark>${part(text.length - end)}</pre>
      <div class="aside">SHA-256 <code>${digest.slice(0, 16)}…</code></div></div>`;
  };
  return html`<div class="pair">${side(messages[0], a, 'a')}${side(messages[1], b, 'b')}</div>`;
}

/** Colours the two messages that a replay's first difference is about, wherever they appear in either trace. */
function culpritsOf({ swappedDelivery, firstDivergence, brokenEdges: [edge] }: ReplayResult): Emphasis {
  const divergence = firstDivergence && [firstDivergence.recorded, firstDivergence.replayed];
  const [a, b] = swappedDelivery
    ? [swappedDelivery.late, swappedDelivery.early]
    : (divergence ?? [edge?.before, edge?.after]);
  const isLike = (event: TraceEvent, other: TraceEvent | undefined): boolean =>
    (['kind', 'sender', 'slot', 'digest'] as const).every((field) => event[field] === other?.[field]) &&
    (event.recipient === undefined || event.recipient === (other?.recipient ?? event.recipient));
  return (event) => (isLike(event, b) ? 'b' : isLike(event, a) ? 'a' : undefined);
}

function replayCard(group: ReplayResult[]): Content {
  const [replay] = group;
  const { recording = [], replay: replayed = [] } = replay.window ?? {};
  const [emphasis, both] = [culpritsOf(replay), [...recording, ...replayed]];
  return card(groupTitle(group), [
    bullets(describeReplay(replay)),
    spaceTime('The recording.', recording, emphasis, both),
    spaceTime('The replay.', replayed, emphasis, both),
  ]);
}
