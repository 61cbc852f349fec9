// Decides which agents stand out enough from their peers to be worth a look. Nothing here accuses anyone.

import { agentsOf, type Position, type Summary } from '../../kernels/trace.js';
import { readReceipt } from '../../protocols/native/receipt.js';
import { addToGroup, uniqueBy } from '../../system/groups.js';
import type { TaskType } from '../steps.js';
import { Census, type Member, type MissedRound, type ShortMessage } from './census.js';
import { TraceReader } from './events.js';
import type { LinkedTrace } from './link.js';
import type { Lead, TraceEvent } from './results.js';
import { FOLLOWING_EVENTS } from './stored-trace.js';

const MAX_LEADS_PER_TYPE = 20;
/** How many times the usual rate of lapses an agent must exceed. */
const STANDS_OUT = 3;
/** So many messages may be lost, or still in flight, by chance. */
const CHANCE_LOSSES = 2;
/** The lapses of one agent that are held against its receipts, and those receipts. Each is read again from the log. */
const MAX_LAPSES_READ = 10_000;
const MAX_RECEIPTS_READ = 100_000;
const MAX_NAMED = 8;
const MAX_NAME_LENGTH = 80;

const EXPLANATIONS: Record<Lead['type'], Pick<Lead, 'innocentCauses' | 'wouldSettleIt'>> = {
  silence: {
    innocentCauses: [
      'it crashed or was slow',
      'a partition cut it off',
      'its log is cut short or missing',
      'it only listens',
    ],
    wouldSettleIt:
      'A recipient’s signed receipt for a message of those slots clears it, as does such a message in any other log.',
  },
  'selective-delivery': {
    innocentCauses: [
      'it crashed while sending',
      'a partition or a lossy link lay between them',
      'a log is cut short',
      'it has fewer peers than the others',
    ],
    wouldSettleIt: 'A signed receipt from each agent that seems passed over clears it.',
  },
  'unsent-message': {
    innocentCauses: [
      'its log is cut short or missing',
      'it crashed between sending and logging',
      'it is outside the recorded system',
    ],
    wouldSettleIt:
      'Its own complete log. A valid signature shows that its key signed the message, so a send that it did not log ' +
      'points to a second holder of that key.',
  },
};

/** A member with more lapses than its topic allows. */
interface Outlier {
  member: Member;
  peers: Member[];
  lapses: number;
  allowed: number;
}

interface Receipt {
  signer: number;
  digest: string;
}

/** The leads of a trace whose causality holds, or undefined if it is too large to weigh. */
export const FIND_LEADS: TaskType<{ trace: LinkedTrace; summary: Summary }, Lead[] | undefined> = {
  name: 'find-leads',
  work: FOLLOWING_EVENTS,
  run(context, { trace, summary }) {
    const census = Census.take(context.storage, trace.census);
    if (!census) return undefined;
    const reader = new TraceReader(context, trace.chunks);
    const topics = census.topics();
    const [silent, selective] = [worst(topics.flatMap(bySilence)), worst(topics.flatMap(byShortMessages))];
    const membersOf = (outliers: Outlier[]): Member[] => outliers.map(({ member }) => member);
    const missed = census.missedRounds(membersOf(silent), MAX_LAPSES_READ);
    const short = census.shortMessages(membersOf(selective), MAX_LAPSES_READ);
    return [
      ...silent.flatMap((outlier, index) => weighSilence(reader, census, outlier, missed[index])),
      ...selective.flatMap((outlier, index) => weighSelective(reader, census, outlier, short[index])),
      ...unsentLeads(reader, summary),
    ];
  },
};

/** The highest value once the top third is set aside, since so many agents may be faulty. */
function usual(values: number[]): number {
  return values.length < 3 ? 0 : values.toSorted((a, b) => a - b)[Math.ceil((2 * values.length) / 3) - 1];
}

function bySilence(peers: Member[]): Outlier[] {
  const missed = peers.map(({ topic, commonRounds }) => topic.commonRounds - commonRounds);
  const allowed = STANDS_OUT * usual(missed);
  // A log may end in the middle of its last slot.
  return peers.map((member, index) => ({
    member,
    peers,
    lapses: missed[index],
    allowed: allowed + Number(!member.spokeLast),
  }));
}

function byShortMessages(peers: Member[]): Outlier[] {
  const senders = peers.filter(({ messages }) => messages > 0);
  const rate = STANDS_OUT * usual(senders.map(({ shortMessages, messages }) => shortMessages / messages));
  return senders.map((member) => {
    const allowed = rate * member.messages + (member.unaddressed > 0 ? 0 : CHANCE_LOSSES);
    return { member, peers, lapses: member.shortMessages, allowed };
  });
}

/** Each agent's worst topic, worst agent first. */
function worst(candidates: Outlier[]): Outlier[] {
  const outliers = candidates.filter(({ lapses, allowed }) => lapses > allowed).sort((a, b) => b.lapses - a.lapses);
  return uniqueBy(outliers, ({ member }) => member.agent).slice(0, MAX_LEADS_PER_TYPE);
}

function nameOf(reader: TraceReader, { position, isSender }: Member): string {
  const { sender, recipient } = reader.messageAt(position);
  return isSender ? sender : (recipient as string);
}

/**
 * Looks up the receipts that other agents signed for a member's message in the slot of an event. Bad signatures are
 * already left out of the trace; without a roster, only the logger can vouch for a receipt.
 */
function receiptsFor(reader: TraceReader, census: Census, member: Member): (position: Position) => Receipt[] {
  const name = nameOf(reader, member);
  const bySlot = new Map<string, Receipt[]>();
  for (const { position, signer } of census.receiptsTo(member.agent, MAX_RECEIPTS_READ)) {
    const receipt = reader.messageAt(position);
    const received = readReceipt(receipt);
    if (received?.sender !== name || !(reader.context.job.roster || receipt.attested)) continue;
    const key = JSON.stringify([receipt.run, received.kind, received.slot]);
    addToGroup(bySlot, key, { signer, digest: received.digest });
  }
  return (position) => {
    if (bySlot.size === 0) return [];
    const { run, kind, slot } = reader.messageAt(position);
    return bySlot.get(JSON.stringify([run, kind, slot])) ?? [];
  };
}

/** The first lapse that no receipt clears, and how many are left; or undefined if too few are. */
function uncleared<T>(
  { lapses, allowed }: Outlier,
  examples: T[],
  isCleared: (lapse: T) => boolean,
): { first: T; count: number } | undefined {
  const standing = examples.filter((lapse) => !isCleared(lapse));
  const count = lapses - examples.length + standing.length;
  return count > allowed && standing.length > 0 ? { first: standing[0], count } : undefined;
}

const quote = (text: string): string =>
  JSON.stringify(text.length > MAX_NAME_LENGTH ? `${text.slice(0, MAX_NAME_LENGTH)}…` : text);
const plural = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? '' : 's'}`;
const slotOf = ({ slot, kind }: TraceEvent): string => `slot ${quote(slot)}${kind && ` of kind ${quote(kind)}`}`;

function lead(type: Lead['type'], agent: string, { file, line }: TraceEvent, count: number, seen: string): Lead {
  return { type, agent, file, line, count, seen, ...structuredClone(EXPLANATIONS[type]) };
}

function weighSilence(reader: TraceReader, census: Census, outlier: Outlier, rounds: MissedRound[]): Lead[] {
  const receiptsAt = receiptsFor(reader, census, outlier.member);
  const left = uncleared(outlier, rounds, ({ position }) => receiptsAt(position).length > 0);
  if (!left) return [];
  // The event is another agent's, in the first slot that was missed.
  const [agent, first] = [nameOf(reader, outlier.member), reader.eventAt(left.first.position)];
  const seen =
    `No message from agent ${quote(agent)} appears in ${plural(left.count, 'slot')} in which most agents spoke. ` +
    `The first is ${slotOf(first)}, in which ${left.first.speakers} others did.`;
  return [lead('silence', agent, first, left.count, seen)];
}

function weighSelective(reader: TraceReader, census: Census, outlier: Outlier, messages: ShortMessage[]): Lead[] {
  const { member, peers } = outlier;
  const receiptsAt = receiptsFor(reader, census, member);
  const left = uncleared(outlier, messages, ({ position, reached, usualReach }) => {
    const vouching = receiptsAt(position).filter(({ digest }) => digest === reader.messageAt(position).digest);
    return new Set([...reached, ...vouching.map(({ signer }) => signer)]).size >= usualReach;
  });
  if (!left) return [];
  const { position, usualReach } = left.first;
  const reached = new Set(left.first.reached);
  const isToAll = usualReach === peers.length - 1;
  const unreached = isToAll ? peers.filter((peer) => peer !== member && !reached.has(peer.agent)) : [];
  const passedOver = unreached.length > MAX_NAMED ? [] : unreached.map((peer) => nameOf(reader, peer));
  const names = passedOver.length > 0 ? `, leaving out ${passedOver.map(quote).join(', ')}` : '';
  const first = reader.eventAt(position);
  const seen =
    `${left.count} of ${plural(member.messages, 'message')} from agent ${quote(first.sender)} reached fewer agents ` +
    `than usual. The first, for ${slotOf(first)}, reached ${reached.size} instead of ${usualReach}${names}.`;
  return [lead('selective-delivery', first.sender, first, left.count, seen)];
}

/** An agent whose other sends are logged is the more telling. A trace of receives alone gets one lead in all. */
function unsentLeads(reader: TraceReader, summary: Summary): Lead[] {
  const agents = agentsOf(summary);
  const hasSends = agents.some(({ sends }) => sends.length > 0);
  const noSends = hasSends ? 'No send of its is logged.' : 'The trace logs no sends at all, by any agent.';
  return agents
    .filter(({ unsent }) => unsent > 0)
    .sort((a, b) => Math.sign(b.sends.length) - Math.sign(a.sends.length))
    .slice(0, hasSends ? MAX_LEADS_PER_TYPE : 1)
    .map(({ firstUnsent, unsent, sends }) => {
      const first = reader.eventAt(firstUnsent);
      const logged = sends.length > 0 ? 'Other sends of its are logged.' : noSends;
      const seen =
        `No send appears for ${plural(unsent, 'receive')} of messages from agent ${quote(first.sender)}. ` +
        `The first is for ${slotOf(first)}, at agent ${quote(first.agent)}. ${logged}`;
      return lead('unsent-message', first.sender, first, unsent, seen);
    });
}
