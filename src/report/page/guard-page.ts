import type { GuardReport, RunFinding } from '../../guard/files/report.js';
import { namedIn } from '../../guard/findings.js';
import type { GuardTest } from '../../guard/types.js';
import {
  findingDetails,
  findingSentence,
  guardSections,
  quotations,
  TEST_NAMES,
  verdictSentence,
} from '../guard-text.js';
import { capitalised, counted, excerpt } from '../terminal.js';
import { aside, brief, bullets, card, renderPage } from './frame.js';
import { type Content, html } from './markup.js';
import { lineChart, pushMap, type Series, weightMap } from './round-charts.js';

const EVIDENCE_CEILING = 4;
const TEST_TONES: Record<GuardTest, string> = {
  rotation: 'grave',
  shift: 'a',
  budget: 'c',
  drift: 'b',
  'calibrated-drift': 'd',
};

/** A text with the finding's words marked. Every piece of it is escaped. */
function marked(text: string, words: string[]): Content {
  return text
    .split(/([\p{L}\p{N}]+)/u)
    .map((piece) => (words.includes(piece.toLowerCase()) ? html`<mark class="b">${piece}</mark>` : piece));
}

function findingCard(finding: RunFinding, report: GuardReport): Content {
  const quotes = quotations(finding, report).map(
    ({ source, text }) => html`<div class="b"><div class="aside">${source}</div>${marked(text, finding.words)}</div>`,
  );
  // The first finding's sentence is the page's headline.
  const title = finding === report.findings[0] ? 'The finding' : findingSentence(finding);
  return card(capitalised(brief(title)), [
    bullets(findingDetails(finding, report)),
    quotes.length > 0 && html`<div class="pair">${quotes}</div>`,
  ]);
}

/** A guarded run's report as one self-contained page. */
export function renderGuardPage(report: GuardReport): string {
  const { verdict, findings, f } = report;
  return renderPage({
    kicker: `byzaudit guard · ${verdict.replace('-', ' ')}`,
    tone: verdict === 'clean' ? 'clean' : verdict === 'inconclusive' ? 'doubt' : 'grave',
    headline: capitalised(brief(verdictSentence(report))),
    facts: [
      ['Rounds', report.rounds],
      ['Agents', report.agents],
      ['Dimensions', report.dimensions],
      ['Fault budget f', f],
      ['Suspects', report.suspects.length],
      [
        'First alarm',
        report.firstAlarmRound === null ? 'none' : `round ${excerpt(String(report.firstAlarmRound), 20)}`,
      ],
    ],
    body: [
      findings.map((finding) => findingCard(finding, report)),
      report.timeline.points.length > 0 && html`<section class="card">${charts(report)}</section>`,
      guardSections(report).map(([title, lines]) => html`<h2>${title}</h2>${bullets(lines)}`),
    ],
    footer: `The window is ${counted(report.window, 'round')}.`,
  });
}

function charts({ timeline, findings }: GuardReport): Content {
  const suspects = namedIn(findings);
  const { points, closeUp, agents, agentsLeftOut, stride } = timeline;
  const evidence = (Object.keys(TEST_TONES) as GuardTest[])
    .filter((test) => test === 'rotation' || points.some((point) => point.evidence[test] > 0))
    .map(
      (test): Series => ({ label: TEST_NAMES[test], tone: TEST_TONES[test], valueOf: (point) => point.evidence[test] }),
    );
  const drift: Series[] = [
    { label: 'Spread of the proposals', tone: 'd', valueOf: ({ spread }) => spread },
    { label: 'Drift', tone: 'b', valueOf: (point) => point.drift?.length },
  ];
  const leftOut = [
    ...(stride > 1 ? [`all but one round in ${stride}, except in the close-up`] : []),
    ...(agentsLeftOut > 0 ? [counted(agentsLeftOut, 'agent')] : []),
  ];
  return [
    pushMap('Who pushes when.', points, agents, suspects),
    weightMap('Who counts.', points, agents, suspects),
    lineChart('Evidence.', `An alarm (shaded) needs 1. The scale stops at ${EVIDENCE_CEILING}.`, points, evidence, {
      bound: 1,
      ceiling: EVIDENCE_CEILING,
    }),
    lineChart('Drift.', 'How far the accepted proposal lands from the centre.', points, drift),
    closeUp.length > 0 && pushMap('Close-up of consecutive rounds.', closeUp, agents, suspects),
    leftOut.length > 0 && aside(`Left out: ${leftOut.join(', and ')}.`),
  ];
}
