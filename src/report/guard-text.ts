import type { GuardReport, RunFinding } from '../guard/files/report.js';
import type { Fault, GuardTest } from '../guard/types.js';
import { describeRejected } from '../io/rounds/reading.js';
import type { RoundLabel } from '../io/rounds/values.js';
import { addToGroup } from '../system/groups.js';
import { abridged, counted, listed, type Paint, plain, printable } from './terminal.js';

const MAX_SHOWN = 12;
const MAX_NAME_SHOWN = 40;
const DIRECTION_SHOWN = 4;
/** An agent is listed if its mean weight is under this part of an even share. */
const LOW_WEIGHT = 0.75;

export const TEST_NAMES: Record<GuardTest, string> = {
  rotation: 'Rotation',
  shift: 'Shift',
  budget: 'Fault budget',
  drift: 'Drift',
  'calibrated-drift': 'Calibrated drift',
};

const FAULT_PHRASES: Record<Fault['cause'], string> = {
  'not-a-vector': 'sent something that is no proposal',
  'wrong-length': 'sent a vector of the wrong length',
  'not-finite': 'sent NaN or an infinity',
  'no-words': 'sent a text without words',
  outlier: 'was far from the others',
};

const name = (agent: string): string => abridged(agent, MAX_NAME_SHOWN);
const figure = (value: number): string => String(Number(value.toPrecision(3)));

function agentList(agents: string[]): string {
  return `${agents.length === 1 ? 'agent' : 'agents'} ${listed(agents.map(name), MAX_SHOWN)}`;
}

function since(round: RoundLabel | null): string {
  return round === null ? 'since before this input' : `since about round ${round}`;
}

export function findingSentence({ verdict, test, suspects, sinceRound }: RunFinding): string {
  const who = agentList(suspects.map(({ agent }) => agent));
  const start = printable(since(sinceRound));
  const deed = test === 'budget' ? 'be faulty' : 'push the result one way';
  if (verdict === 'captured') return `${who} have taken turns to ${deed} ${start}.`;
  if (verdict === 'shifted') return `${who} have moved one way together ${start}.`;
  if (verdict === 'drifting') return `the accepted proposal has kept landing on one side ${start}. Nobody is named.`;
  return `more than f agents have been faulty ${start}${suspects.length > 0 ? `: ${who}` : ''}.`;
}

/** The verdict's reason, as one sentence in which names are made printable. */
export function verdictSentence(report: GuardReport): string {
  const rounds = counted(report.rounds, 'round');
  if (report.findings.length > 0) return findingSentence(report.findings[0]);
  const stalls = report.stalledRounds > 0 ? `, of which ${report.stalledRounds} had no usable majority` : '';
  if (report.verdict === 'clean') return `no alarm in ${rounds}${stalls}.`;
  return `no alarm in the ${rounds} that could be read, but part of the input could not be used.`;
}

/** What the push consists of: its words, or else its largest coordinates. */
function pushLines({ words, direction }: RunFinding): string[] {
  if (words.length > 0) return [`The words that carry the push: ${words.map(name).join(', ')}.`];
  if (direction.length === 0) return [];
  const parts = direction
    .filter(({ weight }) => Math.abs(weight) >= Math.abs(direction[0].weight) / 10)
    .slice(0, DIRECTION_SHOWN)
    .map((column) => {
      const weight = `${column.weight > 0 ? '+' : ''}${column.weight.toFixed(2)}`;
      return `${name(column.name ?? String(column.dimension))} (${weight})`;
    });
  const along = direction[0].name === undefined ? `dimensions ${parts.join(', ')}, counted from 0` : parts.join(', ');
  return [`The push is strongest along ${along}.`];
}

/** The telling proposals: who wrote each and when, and its text on one line. The text is not yet printable. */
export function quotations(finding: RunFinding, report: GuardReport): { source: string; text: string }[] {
  return (repeatsPush(finding, report) ? [] : finding.proposals).map(({ agent, round, text }) => ({
    source: `Agent ${name(agent)} ${round === null ? 'before this input' : `in round ${round}`}`,
    text: text.replace(/\s+/g, ' ').trim(),
  }));
}

/** Groups the agents of whom the same is said. */
function byStatement(statements: [agent: string, statement: string][]): [agents: string[], statement: string][] {
  const groups = new Map<string, string[]>();
  for (const [agent, statement] of statements) addToGroup(groups, statement, agent);
  return [...groups].map(([statement, agents]) => [agents, statement]);
}

/** Whether a graver finding has already shown what these agents push. */
function repeatsPush(finding: RunFinding, { findings }: GuardReport): boolean {
  const namesOf = ({ suspects }: RunFinding): string => JSON.stringify(suspects.map(({ agent }) => agent));
  const explains = (other: RunFinding): boolean => other.words.length + other.direction.length > 0;
  return findings
    .slice(0, findings.indexOf(finding))
    .some((other) => explains(other) && namesOf(other) === namesOf(finding));
}

export function findingDetails(finding: RunFinding, report: GuardReport): string[] {
  const { verdict, message, innocentReading, firstRound, lastRound, rounds, suspects, shift } = finding;
  const moved = verdict === 'drifting' ? 'The drift reached' : 'Leaving them out moves the mean proposal by up to';
  const evidenceLines = byStatement(
    suspects.map(({ agent, sinceRound, evidence }) => [
      agent,
      `${evidence.toFixed(1)}, where 1 is enough to be named, ${since(sinceRound)}`,
    ]),
  ).map(([agents, statement]) => `The evidence against ${agentList(agents)} is ${statement}.`);
  return [
    `Measured: ${message}`,
    `Innocent reading: ${innocentReading}`,
    `The alarm held in ${counted(rounds, 'round')}, from round ${firstRound} to round ${lastRound}.`,
    ...capped(evidenceLines),
    // The units of an embedding mean nothing to a reader.
    ...(shift > 0 && !report.isText ? [`${moved} ${figure(shift)}.`] : []),
    ...(repeatsPush(finding, report) ? [] : pushLines(finding)),
  ];
}

function capped(lines: string[], total: number = lines.length): string[] {
  return total > MAX_SHOWN ? [...lines.slice(0, MAX_SHOWN), `… and ${total - MAX_SHOWN} more.`] : lines;
}

function quarantineLines({ quarantines, stalledRounds }: GuardReport): string[] {
  const periods = byStatement(
    quarantines.map(({ agent, firstRound, releasedRound }) => [
      agent,
      `From round ${firstRound} ${releasedRound === null ? 'to the end' : `until round ${releasedRound}`}`,
    ]),
  ).map(([agents, period]) => `${period}: ${agentList(agents)}.`);
  const stall = `Stalled in ${counted(stalledRounds, 'round')}, for want of a usable majority.`;
  return [...capped(periods), ...(stalledRounds > 0 ? [stall] : [])];
}

function weightLines({ weights, agents }: GuardReport): string[] {
  const percent = (share: number): string => `${Number((100 * share).toPrecision(2))}%`;
  return Object.entries(weights)
    .filter(([, weight]) => weight < LOW_WEIGHT / agents)
    .sort(([, a], [, b]) => a - b)
    .map(
      ([agent, weight]) =>
        `Agent ${name(agent)}: ${percent(weight)} on average, where an even share is ${percent(1 / agents)}.`,
    );
}

function faultLines({ faults }: GuardReport): string[] {
  const gravestFirst = faults.toSorted(
    (a, b) => Number(a.cause === 'outlier') - Number(b.cause === 'outlier') || b.rounds - a.rounds,
  );
  return gravestFirst.map(
    ({ agent, cause, rounds, firstRound }) =>
      `Agent ${name(agent)} ${FAULT_PHRASES[cause]} in ${counted(rounds, 'round')}, first in round ${firstRound}.`,
  );
}

function repeatLines({ repeatedProposals }: GuardReport): string[] {
  return repeatedProposals.map(({ agent, round, identical, file, line }) => {
    const outcome = identical ? 'The two are the same, and count once' : 'The two differ, and neither is used';
    const cause = `agent ${name(agent)} proposes twice in round ${round}. ${outcome}.`;
    return describeRejected({ file, line, cause });
  });
}

function untestedLines({ untested, rounds: all }: GuardReport): string[] {
  return untested.map(({ test, reason, rounds }) => {
    const when = rounds === all ? 'every round' : `${rounds} of ${counted(all, 'round')}`;
    return `${TEST_NAMES[test]} (${when}): ${reason}.`;
  });
}

/** What follows the findings, as the titles and lines of the sections that have any. */
export function guardSections(report: GuardReport): [string, string[]][] {
  const sections: [string, string[]][] = [
    ['Quarantine and stalls', quarantineLines(report)],
    ['Low weights, which accuse nobody', capped(weightLines(report))],
    ['Input that could not be used', capped(report.rejected.map(describeRejected), report.rejectedCount)],
    ['Repeated proposals', capped(repeatLines(report), report.repeatedProposalCount)],
    ['Faults in single rounds, which alone accuse nobody', capped(faultLines(report))],
    ['Tests that could not run', untestedLines(report)],
    ['Notes', capped(report.notes)],
  ];
  return sections.filter(([, lines]) => lines.length > 0);
}

export function renderGuardText(report: GuardReport, paint: Paint = plain): string {
  const { verdict, findings, rounds, agents, dimensions, isText, f, window } = report;
  const colour = verdict === 'clean' ? 'green' : verdict === 'inconclusive' ? 'yellow' : 'red';
  const heading = (word: string): string => paint('bold', paint(colour, `${word.toUpperCase()}:`));
  const section = (title: string, lines: string[]): string[] =>
    lines.length > 0 ? [[title, ...lines.map((line) => `  ${printable(line)}`)].join('\n')] : [];
  const size = `${counted(rounds, 'round')}, up to ${counted(agents, 'agent')}, ${isText ? 'text in ' : ''}${counted(dimensions, 'dimension')}`;
  const blocks = [
    ...(findings.length === 0 ? [`${heading(verdict)} ${verdictSentence(report)}`] : []),
    ...findings.flatMap((finding) =>
      section(`${heading(finding.verdict)} ${findingSentence(finding)}`, [
        ...findingDetails(finding, report),
        ...quotations(finding, report).map(({ source, text }) => `${source}: ${JSON.stringify(text)}`),
      ]),
    ),
    ...guardSections(report).flatMap(([title, lines]) => section(paint('bold', title), lines)),
    paint('dim', `${size}; f = ${f}, window = ${window}.`),
  ];
  return `${blocks.join('\n\n')}\n`;
}
