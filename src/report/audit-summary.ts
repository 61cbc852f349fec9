// The sentences that the text report and the page share. They are plain text, which each view makes safe.
import type {
  AuditReport,
  BadSignature,
  Equivocation,
  Place,
  UnverifiedConflict,
  Withdrawal,
} from '../audit/report.js';
import type { MessageKey } from '../protocols/message.js';
import { FORGED_FORWARDING } from '../protocols/native/forwarding.js';
import { equivocation } from '../protocols/rules.js';
import { toldOnce } from './offenders.js';
import { counted, excerpt, printable } from './terminal.js';

const MAX_NAMED = 8;
const MAX_NAME_LENGTH = 80;

/** A suspect's text, in quotes unless it is a plain word, so that it cannot pass for ours. */
export function quoted(text: string): string {
  return /^[\w./:@+-]+$/.test(text)
    ? excerpt(text, MAX_NAME_LENGTH)
    : excerpt(JSON.stringify(text.slice(0, MAX_NAME_LENGTH)), MAX_NAME_LENGTH);
}

function listed(items: string[]): string {
  return items.length < 2 ? items.join('') : `${items.slice(0, -1).join(', ')} and ${items.at(-1)}`;
}

export function describeAgents(names: string[]): string {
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
  'rule-failed': 'the protocol’s rule threw an error on them',
};

const BAD_BECAUSE: Record<BadSignature['reason'], string> = {
  wrong: 'and its signature does not verify',
  missing: 'and has no signature',
  'no-key': 'for whom the roster has no key',
};

/** What an agent did, to be followed by the slot. */
export function describeOffence(rule: string, verb: 'signed' | 'sent' = 'signed'): string {
  if (rule === FORGED_FORWARDING) return 'forwarded a forgery in';
  if (rule === equivocation.name) return `${verb} two different payloads for`;
  return `${verb} two messages that break the rule ${quoted(rule)}, one of them for`;
}

export function describePlace({ file, line }: Place): string {
  return `${printable(file)}:${line}`;
}

/** What was done, and what shows it. */
export function equivocationSentences(found: Equivocation): [string, string] {
  const isProven = found.evidence === 'proven';
  return [
    `Agent ${quoted(found.sender)} ${describeOffence(found.rule, isProven ? 'signed' : 'sent')} ${describeKey(found)}.`,
    isProven ? 'Proven by its signatures.' : 'Attested by a MAC or by the logger, which a third party must trust.',
  ];
}

export function unverifiedSentence(found: UnverifiedConflict): string {
  const what =
    found.rule === equivocation.name
      ? 'Different payloads'
      : `Two messages that may break the rule ${quoted(found.rule)}`;
  const conflict = `${what} bear the name ${quoted(found.sender)} in ${describeKey(found)}`;
  return `${conflict}, but ${UNVERIFIED_BECAUSE[found.reason]}.`;
}

export function withdrawalSentence(withdrawal: Withdrawal): string {
  const offence = `the offence of agent ${quoted(withdrawal.sender)} in ${describeKey(withdrawal)}`;
  return `Withdrawn: ${offence}. Its two messages accuse nobody, since ${UNVERIFIED_BECAUSE[withdrawal.reason]}.`;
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
      lines: lines(
        badSignatures,
        ({ claimedSender, reason }) => `claims to be from ${quoted(claimedSender)}, ${BAD_BECAUSE[reason]}`,
      ),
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

function powerSentence({ convictedPower }: AuditReport): string {
  if (!convictedPower) return '';
  // Rounded down, so that just under a third never reads as a third.
  const percent = Number((10n ** 6n * BigInt(convictedPower.held)) / BigInt(convictedPower.total)) / 10 ** 4;
  return ` The convicted hold ${percent > 0 ? percent : 'less than 0.0001'}% of the voting power.`;
}

function offencesSentence({ equivocations, counts, convicted, forgingRelays }: AuditReport): string {
  const [senders, relays] = [
    new Set(equivocations.map(({ sender }) => sender)),
    new Set(forgingRelays.map(({ relay }) => relay)),
  ];
  const liars = convicted.filter((agent) => senders.has(agent) || !relays.has(agent));
  const sent = `${describeAgents(liars)} sent conflicting messages`;
  if (equivocations.length < counts.equivocations) return `${sent} ${counted(counts.equivocations, 'time')}.`;
  const offences = toldOnce(equivocations);
  const slots = new Set(offences.map(({ run, replayOf = run, slot }) => JSON.stringify([replayOf, slot]))).size;
  return `${sent} in ${counted(slots, 'slot')}${offences.length < equivocations.length ? ', and again in the replays' : ''}.`;
}

/** The verdict in a sentence. */
export function verdictSentence(report: AuditReport): string {
  const unique = (names: string[]): string[] => [...new Set(names)];
  const relays = unique(report.forgingRelays.map(({ relay }) => relay));
  const forged = relays.length > 0 ? ` As a relay, ${describeAgents(relays)} vouched for a forgery.` : '';
  const messages = counted(report.messages, 'message');
  const known = report.counts.known ?? 0;
  const nobody = known > 0 ? 'there is no new offence' : 'no agent equivocated';
  switch (report.verdict) {
    case 'equivocation':
      return `Equivocation: ${offencesSentence(report)}${forged}${powerSentence(report)}`;
    case 'inconclusive':
      return `Inconclusive: no ${known > 0 ? 'new offence' : 'equivocation'} is shown in ${messages}, but the audit met ${listed(doubts(report))}.${forged}`;
    case 'benign-reordering':
      return `Benign reordering: ${nobody} in ${messages}, and the order of delivery explains how the replays differ.`;
    case 'clean':
      return `Clean: ${nobody} in ${messages}.`;
  }
}

/** What has become of the offences that earlier audits with the same state have told. */
export function earlierSentences({
  known = [],
  knownForgingRelays = [],
  withdrawn = [],
  counts,
}: AuditReport): string[] {
  const sentence = (start: string, count: number, agents: string[]): string[] =>
    count > 0 ? [`${start}: ${counted(count, 'offence')} by ${describeAgents([...new Set(agents)])}.`] : [];
  const knownAgents = [...known.map(({ sender }) => sender), ...knownForgingRelays.map(({ relay }) => relay)];
  const clearedAgents = withdrawn.map(({ sender }) => sender);
  return [
    ...sentence('Told by an earlier audit', (counts.known ?? 0) + (counts.knownForgingRelays ?? 0), knownAgents),
    ...sentence('Withdrawn in the light of later input', withdrawn.length, clearedAgents),
  ];
}

export function scopeSentence({ messages, signaturesChecked, badSignatures, counts }: AuditReport): string {
  const mayLackKeys =
    badSignatures.length < counts.badSignatures || badSignatures.some(({ reason }) => reason === 'no-key');
  const checked = {
    all: mayLackKeys
      ? 'signatures were checked for the senders whose keys the roster has'
      : 'every signature was checked',
    conflicts: 'the signatures in conflicts were checked',
    none: 'no signature was checked, since no roster was given',
  };
  return `Read ${counted(messages, 'message')}; ${checked[signaturesChecked]}.`;
}
