// What the scheduler says of a replay, and of the race that it shrinks to. Suspects' text is safe for a terminal.
import type { Delivered, Move, ShrunkReplay } from '../agents/scheduler/shrink.js';
import type { ChangedSend, Replay } from '../agents/scheduler/types.js';
import { canonicalJson } from '../io/canonical.js';
import { quoted } from './audit-summary.js';
import { counted, excerpt, listed, printable } from './terminal.js';

const PAYLOAD_WIDTH = 60;
const MAX_MOVES_SHOWN = 20;
const MAX_EFFECTS_NAMED = 5;

function messageName({ kind, slot }: { kind: string; slot: string }): string {
  return `${kind ? quoted(kind) : 'the message'} for slot ${quoted(slot)}`;
}

function deliveryName(delivered: Delivered): string {
  const { timer, sender, line } = delivered;
  const name = timer === undefined ? `${messageName(delivered)} from ${quoted(sender)}` : `its timer ${quoted(timer)}`;
  return `${name} (${line === undefined ? 'not in the recording' : `line ${line}`})`;
}

function describeMove(move: Move): string {
  const place = move.past ? ` ${move.direction === 'earlier' ? 'ahead of' : 'after'} ${deliveryName(move.past)}` : '';
  return `Agent ${quoted(move.recipient)} gets ${deliveryName(move)}${place}.`;
}

/** Such as `agent judge sends the message for slot 2 saying false instead of true`. */
export function describeChangedSend(change: ChangedSend): string {
  const { sender, recipient, recorded, replayed } = change;
  const [before, after] = [recorded, replayed].map((p) =>
    p === undefined ? undefined : excerpt(canonicalJson(p), PAYLOAD_WIDTH),
  );
  const what = `${messageName(change)}${recipient === undefined ? '' : ` to ${quoted(recipient)}`}`;
  if (after === undefined) return `agent ${quoted(sender)} never sends ${what}`;
  return `agent ${quoted(sender)} sends ${what} saying ${after}${before === undefined ? ', which is new' : ` instead of ${before}`}`;
}

export function describeNewEffects(effects: Replay['newEffects']): string {
  if (effects.length === 0) return 'No new effect was performed.';
  const names = [...new Set(effects.map(({ agent, name }) => `${quoted(name)} of agent ${quoted(agent)}`))];
  return `Performed ${counted(effects.length, 'new effect')}: ${listed(names, MAX_EFFECTS_NAMED)}.`;
}

/** A shrunk replay in sentences, of which the first sums it up. */
export function describeRace({ moves, change, finished, stopped }: ShrunkReplay): string[] {
  if (!change) return ['The agents send just what they did in the recording, so there is nothing to shrink.'];
  if (moves.length === 0) {
    return [
      `No race: even in the recorded order, ${describeChangedSend(change)}.`,
      'Its code has changed, or something outside its context decides.',
    ];
  }
  return [
    `${counted(moves.length, 'moved delivery changes', 'moved deliveries change')} what agent ${quoted(change.sender)} sends.`,
    ...moves.slice(0, MAX_MOVES_SHOWN).map(describeMove),
    ...(moves.length > MAX_MOVES_SHOWN
      ? [`… and ${counted(moves.length - MAX_MOVES_SHOWN, 'more', 'more')}; --json lists them.`]
      : []),
    `Then ${describeChangedSend(change)}.`,
    ...(finished ? [] : ['The search reached its limit of executions, so fewer moves may do.']),
    ...(stopped ? [`The shrunk replay ends early: ${printable(stopped)}.`] : []),
  ];
}
