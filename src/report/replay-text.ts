// Replays and leads in plain words. The sentences are shared by the text report and the page.

import type { BrokenEdge, Divergence, Lead, ReplayResult, TraceEvent } from '../audit/replay/results.js';
import { addToGroup } from '../system/groups.js';
import { describePlace as at, describeAgents, quoted } from './audit-summary.js';
import { counted, excerpt, listed, printable } from './terminal.js';

const MAX_REPLAYS_NAMED = 3;
const MAX_EDGES_SHOWN = 3;
const PAYLOAD_WIDTH = 60;
const GRAVEST_FIRST = ['unfaithful', 'diverged', 'reordered', 'identical'];

const CAUSES: Record<NonNullable<ReplayResult['cause']>, string> = {
  'received-before-sent': 'A message is received before it is sent, so nothing is attributed from this replay.',
  'recorded-order-broken': 'It breaks the recorded order, so under --strict nothing is attributed from it.',
  'nothing-recorded': 'The recording has no usable event to compare it with.',
  'outside-input': 'It has an input from outside that the recording lacks.',
  'sends-differ':
    'An agent’s sends differ although it had received the same: a clock, randomness or other code may be at work.',
  'cut-short': 'It is cut short, or loses a message.',
  'delivery-order': 'The order of delivery explains how it differs.',
};

const LEAD_TITLES: Record<Lead['type'], string> = {
  silence: 'Silence',
  'selective-delivery': 'Selective delivery',
  'unsent-message': 'Received but never sent',
};

/** Such as `vote for slot 9 from 5 (a.jsonl:3)`. */
function message(event: TraceEvent, withPayload = false): string {
  const to = event.recipient === undefined ? 'everyone' : quoted(event.recipient);
  const party = event.event === 'send' ? `to ${to}` : `from ${quoted(event.sender)}`;
  const payload = withPayload ? ` saying ${excerpt(event.payload, PAYLOAD_WIDTH)}` : '';
  return `${event.kind ? quoted(event.kind) : 'the message'} for slot ${quoted(event.slot)} ${party}${payload} (${at(event)})`;
}

function difference({ agent, recorded, replayed }: Divergence): string {
  const withPayload = recorded?.event === replayed?.event && recorded?.digest !== replayed?.digest;
  const does = (event: TraceEvent): string => `${event.event}s ${message(event, withPayload)}`;
  const who = `agent ${quoted(agent)}`;
  if (recorded && replayed) return `${who} ${does(replayed)}, where in the recording it ${does(recorded)}`;
  if (recorded) return `in the recording ${who} ${does(recorded)}, and in the replay it does not`;
  return `${who} ${does(replayed as TraceEvent)}, which the recording does not have there`;
}

function edge({ type, before, after }: BrokenEdge): string {
  const who = `Broken edge: agent ${quoted(after.agent)}`;
  return type === 'send-receive'
    ? `${who} receives ${message(after)} before it is sent (${at(before)}).`
    : `${who} sends ${message(after)} without ${message(before)}, which it had received first in the recording.`;
}

function unexplained({ cause, firstDivergence, unexplained }: ReplayResult): string[] {
  if (!unexplained) return [];
  const { agent, recorded, replayed } = unexplained;
  if (cause === 'cut-short' && replayed) return [`Never delivered: agent ${quoted(agent)}’s ${message(replayed)}.`];
  const sentences =
    JSON.stringify(unexplained) === JSON.stringify(firstDivergence)
      ? []
      : [`Not explained by order: ${difference(unexplained)}.`];
  if (!recorded || !replayed || recorded.replayOf === replayed.replayOf) return sentences;
  return [
    ...sentences,
    `The runs differ. To match its messages, give the replay’s records replayOf ${quoted(recorded.replayOf)}.`,
  ];
}

/** What happened in a replay that is not identical. Suspects' text in it is safe for a terminal. */
export function describeReplay(replay: ReplayResult): string[] {
  const { cause, firstDivergence, swappedDelivery: swap, brokenEdges, downstream, counts } = replay;
  if (!cause) return [];
  const sentences = [CAUSES[cause]];
  if (swap) {
    const who = `agent ${quoted(swap.early.agent)}`;
    sentences.push(
      `First divergence: ${who} receives ${message(swap.early)} ahead of ${message(swap.late)}; the recording has them the other way round.`,
    );
  } else if (firstDivergence) sentences.push(`First divergence: ${difference(firstDivergence)}.`);
  // Most legal schedules of a quorum protocol break the recorded order somewhere, so one example is enough.
  const edges = brokenEdges.slice(0, replay.fidelity === 'unfaithful' ? MAX_EDGES_SHOWN : 1);
  sentences.push(...unexplained(replay), ...edges.map(edge));
  if (counts.brokenEdges > edges.length) sentences.push(`${counted(counts.brokenEdges, 'edge')} are broken in all.`);
  if (downstream.length > 0) sentences.push(`Downstream: ${describeAgents(downstream, counts.downstream)}.`);
  return sentences;
}

export function describeLead(lead: Lead): string[] {
  return [
    `${LEAD_TITLES[lead.type]}: ${printable(lead.seen)} See ${at(lead)}.`,
    `Innocent causes: ${lead.innocentCauses.join('; ')}.`,
    `What would settle it: ${lead.wouldSettleIt}`,
  ];
}

/** Such as "37 identical, 3 reordered". */
export function tallyReplays(replays: ReplayResult[]): string {
  const tally = (word: string): [number, string] => [replays.filter(({ fidelity }) => fidelity === word).length, word];
  return GRAVEST_FIRST.map(tally)
    .filter(([count]) => count > 0)
    .map(([count, word]) => counted(count, word, word))
    .join(', ');
}

/** The replays that are not identical, grouped by their outcome and its cause, gravest first. */
export function replayGroups(replays: ReplayResult[]): ReplayResult[][] {
  const groups = new Map<string, ReplayResult[]>();
  for (const replay of replays) if (replay.cause) addToGroup(groups, `${replay.fidelity} ${replay.cause}`, replay);
  return [...groups.values()].sort(([a], [b]) => GRAVEST_FIRST.indexOf(a.fidelity) - GRAVEST_FIRST.indexOf(b.fidelity));
}

/** Such as "a.jsonl: reordered, as are b.jsonl and 9 others". The first of a group stands for it. */
export function groupTitle([first, ...others]: ReplayResult[]): string {
  const files = others.map(({ file }) => excerpt(file));
  const alike = files.length > 0 ? `, as ${files.length === 1 ? 'is' : 'are'} ${listed(files, MAX_REPLAYS_NAMED)}` : '';
  return `${excerpt(first.file)}: ${first.fidelity}${alike}`;
}
