// The sentences that the text report and the page share. They are plain text, which each view makes safe.
import type { AuditReport, Equivocation, Place, UnverifiedConflict } from '../audit/report.js';
import type { MessageKey } from '../protocols/message.js';
import { counted, excerpt, printable } from './terminal.js';

const MAX_NAMED = 8;
const MAX_NAME_LENGTH = 80;

/** A suspect's text, in quotes unless it is a plain word, so that it cannot pass for ours. */
export function quoted(text: string): string {
  return /^[\w./:@+-]+$/.test(text) ? excerpt(text, MAX_NAME_LENGTH) : excerpt(JSON.stringify(text), MAX_NAME_LENGTH);
}

function listed(items: string[]): string {
  return items.length < 2 ? items.join('') : `${items.slice(0, -1).join(', ')} and ${items.at(-1)}`;
}

function agents(names: string[]): string {
  const more = names.length > MAX_NAMED ? [counted(names.length - MAX_NAMED, 'other')] : [];
  return `${names.length === 1 ? 'agent' : 'agents'} ${listed([...names.slice(0, MAX_NAMED).map(quoted), ...more])}`;
}

/** Such as "slot 9 (kind vote, run r1)". */
export function describeKey({ run, kind, slot, recipient }: MessageKey): string {
  const details = Object.entries({ kind, run, recipient }).flatMap(([name, value]) =>
    value ? [`${name} ${quoted(value)}`] : [],
  );
  return `slot ${quoted(slot)}${details.length > 0 ? ` (${details.join(', ')})` : ''}`;
}

const UNVERIFIED_BECAUSE: Record<UnverifiedConflict['reason'], string> = {
  unauthenticated: 'fewer than two of them are authenticated',
  'incomplete-key': 'the key is probably missing a field',
  'separate-executions': 'they may come from separate executions',
  'unfaithful-replay': 'they come from an unfaithful replay',
};

export function describePlace({ file, line }: Place): string {
  return `${printable(file)}:${line}`;
}

/** What was done, and what shows it. */
export function equivocationSentences(found: Equivocation): [string, string] {
  const who = `Agent ${quoted(found.sender)}`;
  const what = `two different payloads for ${describeKey(found)}.`;
  return found.evidence === 'proven'
    ? [`${who} signed ${what}`, 'Proven by Ed25519 signatures.']
    : [`${who} sent ${what}`, 'Attested by a MAC or by the logger, which a third party must trust.'];
}

export function unverifiedSentence(found: UnverifiedConflict): string {
  const conflict = `Different payloads bear the name ${quoted(found.sender)} in ${describeKey(found)}`;
  return `${conflict}, but ${UNVERIFIED_BECAUSE[found.reason]}.`;
}

export interface LineList {
  heading: string;
  lines: string[];
  /** How many there are in all. */
  count: number;
}

/** The findings that are about one line each, up to `limit` of a sort. */
export function lineLists({ forgingRelays, badSignatures, rejected, counts }: AuditReport, limit: number): LineList[] {
  const lines = <T extends Place>(items: T[], describe: (item: T) => string): string[] =>
    items.slice(0, limit).map((item) => `${describePlace(item)}: ${describe(item)}`);
  return [
    {
      heading: 'Forging relays',
      lines: lines(
        forgingRelays,
        ({ relay, claimedSender }) =>
          `agent ${quoted(relay)} signed its forwarding of a forgery in the name of ${quoted(claimedSender)}`,
      ),
      count: counts.forgingRelays,
    },
    {
      heading: 'Bad signatures, which do not count against the named sender',
      lines: lines(badSignatures, ({ claimedSender }) => `claims to be from ${quoted(claimedSender)}`),
      count: counts.badSignatures,
    },
    {
      heading: 'Lines that could not be used',
      lines: lines(rejected, ({ cause }) => printable(cause)),
      count: counts.rejected,
    },
  ];
}

function doubts({ counts, replays }: AuditReport): string[] {
  const replaysThat = (fidelity: string): number => replays.filter((replay) => replay.fidelity === fidelity).length;
  const found: [number, string][] = [
    [counts.rejected, 'unusable line'],
    [counts.badSignatures, 'bad signature'],
    [counts.unverifiedConflicts, 'unverified conflict'],
    [replaysThat('unfaithful'), 'unfaithful replay'],
    [replaysThat('diverged'), 'diverged replay'],
  ];
  return found.filter(([count]) => count > 0).map(([count, noun]) => counted(count, noun));
}

/** The verdict in a sentence. */
export function verdictSentence(report: AuditReport): string {
  const unique = (names: string[]): string[] => [...new Set(names)];
  const liars = unique(report.equivocations.map(({ sender }) => sender));
  const relays = unique(report.forgingRelays.map(({ relay }) => relay));
  const forged = relays.length > 0 ? ` As a relay, ${agents(relays)} vouched for a forgery.` : '';
  const messages = counted(report.messages, 'message');
  switch (report.verdict) {
    case 'equivocation': {
      const slots = counted(report.counts.equivocations, 'slot');
      return `Equivocation: ${agents(liars)} sent conflicting messages in ${slots}.${forged}`;
    }
    case 'inconclusive':
      return `Inconclusive: no equivocation is shown in ${messages}, but the audit met ${listed(doubts(report))}.${forged}`;
    case 'benign-reordering':
      return `Benign reordering: no agent equivocated in ${messages}, and the order of delivery explains how the replays differ.`;
    case 'clean':
      return `Clean: no agent equivocated in ${messages}.`;
  }
}

export function scopeSentence({ messages, signaturesChecked }: AuditReport): string {
  const checked = {
    all: 'every signature was checked',
    conflicts: 'the signatures in conflicts were checked',
    none: 'no signature was checked, since no roster was given',
  };
  return `Read ${counted(messages, 'message')}; ${checked[signaturesChecked]}.`;
}
