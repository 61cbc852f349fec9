// What the reader must know to interpret a report.
import { COMETBFT_SCHEME } from '../protocols/named-schemes.js';
import { nativeScheme } from '../protocols/scheme.js';
import type { Findings } from './findings.js';
import type { Job } from './job.js';
import type { AuditReport, Note } from './report.js';

type Draft = Omit<AuditReport, 'notes' | 'verdict'>;

export const INCOMPLETE_KEY: Note = {
  code: 'incomplete-key',
  text:
    'signature_valid alone would convict most senders, so the key is probably missing a field and nobody is accused. ' +
    'Name the field that tells their messages apart, as in --map kind=phase or --map slot=height+round, or give ' +
    'point-to-point kinds with --direct.',
};

export const SEPARATE_EXECUTIONS: Note = {
  code: 'separate-executions',
  text:
    'These files are separate executions: each holds several agents’ sends for the same slots. An honest agent may ' +
    'answer differently in each, so conflicts between them accuse nobody. Pass one as the recording, and the ' +
    'others after --replay. If they are views of one execution after all, join them into one file.',
};

export function notesOn(report: Draft, findings: Findings, job: Job): Note[] {
  const notes = [
    overBudget(report, findings, job),
    spansFiles(report, job),
    mostFail(findings),
    notSought(report),
    capped(report, job),
  ];
  return notes.filter((note) => note !== undefined);
}

function overBudget({ convicted }: Draft, { senders }: Findings, { roster, schemeName }: Job): Note | undefined {
  const { unlistedPower = 0n } = roster ?? {};
  if (unlistedPower === 'unknown') return undefined;
  const consequence = 'so the protocol’s safety guarantee no longer holds.';
  const powerOf = (agents: Iterable<string>): bigint =>
    [...agents].reduce((total, agent) => total + (roster?.agents.get(agent)?.power ?? 0n), 0n);
  const [held, total] = [powerOf(convicted), powerOf(roster?.agents.keys() ?? []) + unlistedPower];
  if (total > 0n) {
    const text = `The convicted agents hold ${held} of ${total} voting power, a third or more, ${consequence}`;
    return 3n * held >= total ? { code: 'over-budget', text } : undefined;
  }
  // CometBFT counts power, so a count of validators says nothing.
  if (schemeName === COMETBFT_SCHEME) return undefined;
  const f = roster?.f ?? Math.floor(Math.max(0, senders - 1) / 3);
  const text = `The convicted agents number ${convicted.length}, more than f = ${f}, ${consequence}`;
  return convicted.length > f ? { code: 'over-budget', text } : undefined;
}

/** Records with no recipient look the same in two observers' logs as in two executions, so the reader must decide. */
function spansFiles({ equivocations }: Draft, { schemeName }: Job): Note | undefined {
  const text =
    'The two messages of an equivocation lie in different files, which were pooled as views of one execution. If the ' +
    'files are separate executions that share a run, this accuses nobody: pass the later ones after --replay.';
  const spans = equivocations.some(
    ({ messages: [a, b] }) => a.file !== b.file && (a.recipient ?? b.recipient) === undefined,
  );
  return spans && schemeName === nativeScheme.name ? { code: 'files-pooled', text } : undefined;
}

function mostFail({ checked, failed }: Findings): Note | undefined {
  const text =
    `Most signatures fail (${failed} of ${checked} checked). The likely cause is the roster or the signed layout, ` +
    'not forgery: check the keys, the direct kinds, --map and the chain id.';
  return 2 * failed > checked ? { code: 'most-signatures-fail', text } : undefined;
}

function notSought({ signaturesChecked }: Draft): Note | undefined {
  const text = 'Only the signatures in conflicts were checked, so forgeries were not looked for.';
  return signaturesChecked === 'conflicts' ? { code: 'forgeries-not-sought', text } : undefined;
}

function capped(report: Draft, { maxListed }: Job): Note | undefined {
  const lists = Object.keys(report.counts) as (keyof Draft['counts'])[];
  const text = `Each list stops at about ${maxListed} entries; the counts are exact. --max-listed raises the cap.`;
  return lists.some((list) => report[list].length < report.counts[list]) ? { code: 'lists-capped', text } : undefined;
}
