// What the reader must know to interpret a report.
import type { Findings } from './findings.js';
import type { Context } from './job.js';
import type { AuditReport, Note } from './report.js';

type Draft = Omit<AuditReport, 'notes' | 'verdict'>;

export const INCOMPLETE_KEY: Note = {
  code: 'incomplete-key',
  text:
    'signature_valid alone would convict most senders, so the key is probably missing a field and nobody is accused. ' +
    'Name the field that tells their messages apart, as in --map kind=phase or --map slot=height+round, or give ' +
    'point-to-point kinds with --direct.',
};

export function notesOn(report: Draft, findings: Findings, context: Context): Note[] {
  const { spansExecutions, checked, failed } = findings;
  const notes = overBudget(report, findings, context);
  if (spansExecutions) {
    const text =
      'Some conflicts lie between files that may be separate executions, since their records name no run or both are ' +
      'whole traces. An honest agent may answer differently in each, so these accuse nobody until you choose: ' +
      '--one-run says that the files are one execution, --each audits every log on its own, and --replay FILE... ' +
      'compares them (a folder there is one replay; FOLDER/* is several).';
    notes.push({ code: 'separate-executions', text });
  }
  if (2 * failed > checked) {
    const text =
      `Most signatures fail (${failed} of ${checked} checked). The likely cause is the roster or the signed layout, ` +
      'not forgery: check the keys, the direct kinds, --map and the chain id.';
    notes.push({ code: 'most-signatures-fail', text });
  }
  if (report.signaturesChecked === 'conflicts') {
    const text = 'Only the signatures in conflicts were checked, so forgeries were not looked for.';
    notes.push({ code: 'forgeries-not-sought', text });
  }
  const lists = Object.keys(report.counts) as (keyof Draft['counts'])[];
  if (lists.some((list) => (report[list]?.length ?? 0) < (report.counts[list] ?? 0))) {
    const text = `Each list stops at about ${context.job.maxListed} entries; the counts are exact. --max-listed raises the cap.`;
    notes.push({ code: 'lists-capped', text });
  }
  return notes;
}

function overBudget({ convicted, convictedPower }: Draft, { senders }: Findings, { job, protocol }: Context): Note[] {
  const { roster } = job;
  const consequence = 'so the protocol’s safety guarantee no longer holds.';
  if (convictedPower) {
    const { held, total } = convictedPower;
    const text = `The convicted agents hold ${held} of ${total} voting power, a third or more, ${consequence}`;
    return 3n * BigInt(held) >= BigInt(total) ? [{ code: 'over-budget', text }] : [];
  }
  // Where power counts and is not known, a count of agents says nothing.
  if (protocol.power) return [];
  const f = roster?.f ?? Math.floor(Math.max(0, senders - 1) / 3);
  const text = `The convicted agents number ${convicted.length}, more than f = ${f}, ${consequence}`;
  return convicted.length > f ? [{ code: 'over-budget', text }] : [];
}
