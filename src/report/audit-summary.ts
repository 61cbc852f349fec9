// The sentences that the text report and the page share. They are plain text, which each view makes safe.

import { compareNames, type Listing } from '../audit/listing.js';
import type {
  AuditReport,
  BadSignature,
  Conflict,
  Equivocation,
  Place,
  UnverifiedConflict,
  Withdrawal,
} from '../audit/report.js';
import type { MessageKey } from '../protocols/message.js';
import { FORGED_FORWARDING } from '../protocols/native/forwarding.js';
import { equivocation } from '../protocols/rules.js';
import { addToGroup, uniqueBy } from '../system/groups.js';
import { counted, excerpt, listed, printable } from './terminal.js';

const MAX_NAMED = 8;
const MAX_NAME_LENGTH = 80;
const MAX_COLUMNS = 48;

/** A suspect's text, in quotes unless it is a plain word, so that it cannot pass for ours. */
export function quoted(text: string): string {
  return /^[\w./:@+-]+$/.test(text)
    ? excerpt(text, MAX_NAME_LENGTH)
    : excerpt(JSON.stringify(text.slice(0, MAX_NAME_LENGTH)), MAX_NAME_LENGTH);
}

export function describeAgents(names: string[], total: number = names.length): string {
  return `${total === 1 ? 'agent' : 'agents'} ${listed(names.slice(0, MAX_NAMED).map(quoted), MAX_NAMED, total)}`;
}

/** Such as "slot 9 (kind vote, run r1)". */
export function describeKey({ run, kind, slot, slotName = 'slot', recipient }: MessageKey): string {
  const details = Object.entries({ kind, run, recipient }).flatMap(([name, value]) =>
    value ? [`${name} ${quoted(value)}`] : [],
  );
  return `${slotName} ${quoted(slot)}${details.length > 0 ? ` (${details.join(', ')})` : ''}`;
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

export function deedSentence(found: Equivocation): string {
  const deed = describeOffence(found.rule, found.evidence === 'proven' ? 'signed' : 'sent');
  return `Agent ${quoted(found.sender)} ${deed} ${describeKey(found)}.`;
}

export const EVIDENCE_SENTENCES: Record<Equivocation['evidence'], string> = {
  proven: 'Proven by its signatures.',
  attested: 'Attested by a MAC or by the logger, which a third party must trust.',
};

export const equivocationSentence = (found: Equivocation): string =>
  `${deedSentence(found)} ${EVIDENCE_SENTENCES[found.evidence]}`;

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

interface LineList {
  heading: string;
  lines: string[];
  /** How many there are in all. */
  count: number;
}

/** The findings that are about one line each, up to `limit` of a sort. */
export function lineLists(
  report: AuditReport,
  limit: number,
): Record<'forgingRelays' | 'badSignatures' | 'rejected', LineList> {
  const { forgingRelays, badSignatures, rejected, counts } = report;
  const lines = <T extends Place>(items: T[], describe: (item: T) => string): string[] =>
    items.slice(0, limit).map((item) => `${describePlace(item)}: ${describe(item)}`);
  return {
    forgingRelays: {
      heading: 'Forging relays',
      lines: lines(
        forgingRelays,
        ({ relay, claimedSender }) =>
          `agent ${quoted(relay)} signed its forwarding of a forgery in the name of ${quoted(claimedSender)}`,
      ),
      count: counts.forgingRelays,
    },
    badSignatures: {
      heading: 'Bad signatures, which do not count against the named sender',
      lines: lines(
        badSignatures,
        ({ claimedSender, reason }) => `claims to be from ${quoted(claimedSender)}, ${BAD_BECAUSE[reason]}`,
      ),
      count: counts.badSignatures,
    },
    rejected: {
      heading: 'Lines that could not be used',
      lines: lines(rejected, ({ cause }) => printable(cause)),
      count: counts.rejected,
    },
  };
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
  const senders = new Set(equivocations.map(({ sender }) => sender));
  const relays = new Set(forgingRelays.map(({ relay }) => relay));
  const liars = convicted.filter((agent) => senders.has(agent) || !relays.has(agent));
  const sent = `${describeAgents(liars)} sent conflicting messages`;
  if (equivocations.length < counts.equivocations) return `${sent} ${counted(counts.equivocations, 'time')}.`;
  const offences = toldOnce(equivocations).items;
  const slots = new Map<string, string[]>();
  for (const { run, replayOf = run, slot, slotName = 'slot' } of offences) {
    addToGroup(slots, slotName, JSON.stringify([replayOf, slot]));
  }
  const where = listed(Array.from(slots, ([name, all]) => counted(new Set(all).size, name)));
  return `${sent} in ${where}${offences.length < equivocations.length ? ', and again in the replays' : ''}.`;
}

/** The verdict in a sentence. */
export function verdictSentence(report: AuditReport): string {
  const relays = [...new Set(report.forgingRelays.map(({ relay }) => relay))];
  const forged = relays.length > 0 ? ` As a relay, ${describeAgents(relays)} vouched for a forgery.` : '';
  const messages = counted(report.messages, 'message');
  const known = report.counts.known ?? 0;
  const nobody = known > 0 ? 'there is no new offence' : 'no agent equivocated';
  switch (report.verdict) {
    case 'equivocation':
      return `Equivocation: ${offencesSentence(report)}${forged}${powerSentence(report)}`;
    case 'inconclusive': {
      // A forged forwarding that an earlier audit left untold may be all there is.
      const met = listed(doubts(report));
      const but = met && `, but the audit met ${met}`;
      return `Inconclusive: no ${known > 0 ? 'new offence' : 'equivocation'} is shown in ${messages}${but}.${forged}`;
    }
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

interface Offender {
  agent: string;
  offences: Equivocation[];
  /** Such as "proven", or "proven, attested". */
  evidence: string;
  /** For each column of slots, whether the agent has an offence in it. */
  marks: boolean[];
}

/** The offences at a glance: by agent, and against the slots. */
export interface Overview {
  offenders: Offender[];
  /** Such as "slots 3 to 40". */
  span: string;
}

/**
 * Leaves out those that recur in a replay. A replay signs under a run of its own, so the report lists them again.
 * `count` also has those of the `total` that the report does not list.
 */
export function toldOnce<T extends Conflict>(conflicts: T[], total: number = conflicts.length): Listing<T> {
  const items = uniqueBy(conflicts, ({ run, replayOf = run, rule, kind, sender, slot, recipient }) =>
    JSON.stringify([replayOf, rule, kind, sender, slot, recipient]),
  );
  return { items, count: total - conflicts.length + items.length };
}

/** The slots from left to right: every whole number between the first and the last, where they are few enough. */
function columnsFor(offences: Conflict[]): { slots: string[]; count: number; columnOf(slot: string): number } {
  const slots = [...new Set(offences.map(({ slot }) => slot))].sort(
    (a, b) => compareNames(a.split('/')[0], b.split('/')[0]) || compareNames(a, b),
  );
  const areNumbers = slots.every((slot) => /^\d{1,15}$/.test(slot));
  const first = slots.reduce((least, slot) => Math.min(least, Number(slot)), Number.POSITIVE_INFINITY);
  const places = new Map(slots.map((slot, index) => [slot, areNumbers ? Number(slot) - first : index]));
  const length = [...places.values()].reduce((most, place) => Math.max(most, place + 1), 0);
  const count = Math.min(length, MAX_COLUMNS);
  return { slots, count, columnOf: (slot) => Math.floor(((places.get(slot) ?? 0) * count) / length) };
}

export function overviewOf(offences: Equivocation[]): Overview {
  const { slots, count, columnOf } = columnsFor(offences);
  const byAgent = new Map<string, Equivocation[]>();
  for (const found of offences) addToGroup(byAgent, found.sender, found);
  const offenders = [...byAgent].map(([agent, own]): Offender => {
    const marks = new Array<boolean>(count).fill(false);
    for (const { slot } of own) marks[columnOf(slot)] = true;
    const evidence = [...new Set(own.map((found) => found.evidence))].sort().reverse().join(', ');
    return { agent, offences: own, evidence, marks };
  });
  const names = [...new Set(offences.map(({ slotName = 'slot' }) => slotName))];
  const [first, last] = [slots[0] ?? '', slots.at(-1) ?? ''].map(quoted);
  return {
    offenders: offenders.sort((a, b) => b.offences.length - a.offences.length || compareNames(a.agent, b.agent)),
    span: slots.length === 1 ? `${names.join(' or ')} ${first}` : `${names.join('s or ')}s ${first} to ${last}`,
  };
}
