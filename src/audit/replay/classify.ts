// Decides how a replay relates to the recording, and finds the lines that show it. docs/replays.md gives the rules.

import { type AgentSummary, agentsOf, type Edges, NONE, type Position, type Summary } from '../../kernels/trace.js';
import { sumOf } from '../../system/sum.js';
import type { Context } from '../job.js';
import { inParallel, type Steps } from '../steps.js';
import { TraceReader } from './events.js';
import type { LinkedTrace } from './link.js';
import { type Consequences, FOLLOW_ORIGIN, LOCATE_POINTS, type LocatedPoint, type Point } from './passes.js';
import type { BrokenEdge, Divergence, Fidelity, ReplayCause, ReplayResult, SwappedDelivery } from './results.js';

const MAX_DOWNSTREAM_LISTED = 100;

const FIDELITIES: Record<ReplayCause, Fidelity> = {
  'received-before-sent': 'unfaithful',
  'recorded-order-broken': 'unfaithful',
  'nothing-recorded': 'diverged',
  'outside-input': 'diverged',
  'sends-differ': 'diverged',
  'cut-short': 'diverged',
  'delivery-order': 'reordered',
};

/** The recording's, then the replay's. */
type Sides<T> = T[];
const SIDES = [0, 1];

/** A trace with what the first pass found. */
type Side = Omit<Summary, 'agents'> & { trace: LinkedTrace; agents: AgentSummary[] };

/** Where one agent's two histories part. */
interface Fork {
  at: Sides<LocatedPoint>;
  /** The first sends on which they disagree, unless its inputs had changed before both. */
  sends?: Sides<LocatedPoint>;
}

/** An event of one agent in each trace. One of them may be NONE. */
type Difference = Sides<Position>;
type Reason = { cause: ReplayCause; unexplained?: Difference };

export function* classify(
  context: Context,
  traces: Sides<LinkedTrace>,
  summaries: Sides<Summary>,
  strict: boolean,
): Steps<Omit<ReplayResult, 'file'>> {
  const sides = summaries.map((summary, side) => ({ ...summary, trace: traces[side], agents: agentsOf(summary) }));
  const [recorded, replayed] = sides;
  const forks = yield* findForks(sides);
  const fork = earliest(forks.map(({ at }) => ({ fork: at, events: at })));
  const { earlyReceives } = replayed;
  const earlySends: Edges = fork ? recorded.earlySends : { count: 0, listed: [] };

  let reason: Reason | undefined;
  if (earlyReceives.count > 0) reason = { cause: 'received-before-sent' };
  else if (strict && earlySends.count > 0) reason = { cause: 'recorded-order-broken' };
  else if (recorded.events === 0) reason = { cause: 'nothing-recorded' };
  else if (fork) reason = findUnexplained(sides, forks) ?? { cause: 'delivery-order' };

  // Every history can be as recorded, and a receive still come too early.
  const origin = fork?.map(({ rank }) => rank) ?? earlyReceives.listed.map(({ rank }) => [NONE, rank]).at(0);
  const consequences = origin ? yield* followOrigin(sides, origin) : [];

  const readers = traces.map(({ chunks }) => new TraceReader(context, chunks));
  const edges = (type: BrokenEdge['type'], from: TraceReader, { listed }: Edges): BrokenEdge[] =>
    listed.map(({ before, after }) => ({ type, before: from.eventAt(before), after: readers[1].eventAt(after) }));
  const downstream = downstreamOf(readers, consequences);
  const swappedDelivery = fork && swapAt(readers[1], fork);
  const [recording, replay] = consequences.map(({ window }, side) => window.map((at) => readers[side].eventAt(at)));
  return {
    fidelity: reason ? FIDELITIES[reason.cause] : 'identical',
    respectsRecordedOrder: earlySends.count === 0,
    events: replayed.events,
    ...(reason && { cause: reason.cause }),
    ...(fork && { firstDivergence: describe(readers, positionsOf(fork)) }),
    ...(swappedDelivery && { swappedDelivery }),
    ...(reason?.unexplained && { unexplained: describe(readers, reason.unexplained) }),
    brokenEdges: [
      ...edges('send-receive', readers[1], earlyReceives),
      ...edges('recorded-order', readers[0], earlySends),
    ],
    downstream: downstream.names,
    counts: { brokenEdges: earlyReceives.count + earlySends.count, downstream: downstream.count },
    ...(origin && { window: { recording, replay } }),
  };
}

const positionsOf = (points: Sides<Point>): Difference => points.map(({ position }) => position);

function* findForks(sides: Sides<Side>): Steps<Fork[]> {
  const partingOf = (agent: number, sequence: 'sends' | 'receives' | 'history'): Difference => {
    const [recorded, replayed] = sides.map(({ agents }) => agents[agent][sequence]);
    return [Math.min(recorded.unmatched, replayed.overtaken), Math.min(replayed.unmatched, recorded.overtaken)];
  };
  const points: Sides<Point[]> = [[], []];
  for (const agent of sides[0].agents.keys()) {
    const history = partingOf(agent, 'history');
    if (history.every((position) => position === NONE)) continue;
    const [sends, receives] = [partingOf(agent, 'sends'), partingOf(agent, 'receives')];
    for (const parting of SIDES.some((side) => sends[side] < receives[side]) ? [history, sends] : [history]) {
      for (const side of SIDES) points[side].push({ agent, position: parting[side] });
    }
  }
  if (points[0].length === 0) return [];
  const [recorded, replayed] = yield* inParallel(
    LOCATE_POINTS,
    sides.map(({ events }) => events),
    (side) => ({
      trace: sides[side].trace,
      points: points[side],
      ends: Int32Array.from(sides[side].agents, ({ end }) => end),
    }),
  );
  const forks = new Map<number, Fork>();
  for (const [index, point] of recorded.entries()) {
    const [known, pair] = [forks.get(point.agent), [point, replayed[index]]];
    forks.set(point.agent, known ? { ...known, sends: pair } : { at: pair });
  }
  return [...forks.values()];
}

/** Of some differences, each at or after an agent's fork, the one that shows first in the replay. */
function earliest(
  differences: { fork: Sides<LocatedPoint>; events: Sides<LocatedPoint> }[],
): Sides<LocatedPoint> | undefined {
  const timed = differences.map(({ fork, events }) => {
    const [recorded, replayed] = events;
    // A send that the replay passes over is missed as soon as it is due, before its effects.
    const isPassedOver =
      recorded.position !== NONE && !recorded.isReceive && (replayed.position === NONE || replayed.isReceive);
    return { events, time: isPassedOver ? fork[1].dueAt - 0.5 : replayed.rank };
  });
  return timed.sort((a, b) => a.time - b.time || a.events[0].rank - b.events[0].rank).at(0)?.events;
}

/** A difference that no order of delivery explains. */
function findUnexplained(sides: Sides<Side>, forks: Fork[]): Reason | undefined {
  const { newInput } = sides[1];
  if (newInput !== NONE) return { cause: 'outside-input', unexplained: [NONE, newInput] };
  const sends = earliest(
    forks.flatMap(({ at, sends }) => (sends ? differentSends(sends).map((events) => ({ fork: at, events })) : [])),
  );
  // A replay that stops early omits sends too, and is better described as cut short.
  const cut = !sends || sends[1].position === NONE ? findCut(sides) : undefined;
  if (cut) return { cause: 'cut-short', unexplained: cut };
  return sends && { cause: 'sends-differ', unexplained: positionsOf(sends) };
}

/** Those of an agent's first disagreeing sends that were made after the same inputs, unless timing explains them. */
function differentSends(sends: Sides<LocatedPoint>): Sides<LocatedPoint>[] {
  const inputs = sends.map(({ position, inputs }) => (position === NONE ? NONE : inputs));
  if (inputs[0] === inputs[1]) return [sends];
  const [early, late] = inputs[0] < inputs[1] ? sends : sends.toReversed();
  const isStillToCome = ({ counterpart }: LocatedPoint, from: LocatedPoint): boolean =>
    counterpart !== NONE && counterpart >= from.position;
  // An agent may answer sooner or later than it did, and then say something else. It may not add or omit a message.
  if (late.position !== NONE && (isStillToCome(early, late) || !isStillToCome(late, early))) return [];
  return [sends.map((send) => (send === early ? send : { ...send, position: NONE, rank: NONE }))];
}

/** Runs that stop once they have decided each leave other messages in flight, and neither is cut short. */
function findCut([recorded, replayed]: Sides<Side>): Difference | undefined {
  const receivesOf = ({ agents }: Side): number => sumOf(agents, ({ receives }) => receives.length);
  const isUnderHalf = 2 * receivesOf(replayed) < receivesOf(recorded);
  if (recorded.owed !== NONE && (isUnderHalf || replayed.owed === NONE)) return [recorded.owed, NONE];
  const leftover = firstLeftover(replayed);
  return leftover !== NONE && firstLeftover(recorded) === NONE ? [NONE, leftover] : undefined;
}

/** The first send that is never received by an agent that does log its receives. */
function firstLeftover({ agents }: Side): Position {
  return agents.reduce(
    (first, { receives, leftover }) => (receives.length > 0 ? Math.min(first, leftover) : first),
    NONE,
  );
}

function followOrigin(sides: Sides<Side>, ranks: Sides<number>): Steps<Sides<Consequences>> {
  return inParallel(
    FOLLOW_ORIGIN,
    sides.map(({ events }) => events),
    (side) => {
      const { trace, events, agents } = sides[side];
      const hasEvent = ranks[side] !== NONE;
      const receiveCounts = Int32Array.from(agents, ({ receives }) => receives.length);
      return { trace, events, receiveCounts, rank: ranks[hasEvent ? side : 1 - side], hasEvent };
    },
  );
}

function describe(readers: Sides<TraceReader>, [recorded, replayed]: Difference): Divergence {
  const events = {
    ...(recorded !== NONE && { recorded: readers[0].eventAt(recorded) }),
    ...(replayed !== NONE && { replayed: readers[1].eventAt(replayed) }),
  };
  return { agent: Object.values(events)[0].agent, ...events };
}

/** The fork as a swap, if each trace goes on to deliver what the other delivers there. */
function swapAt(replay: TraceReader, [recorded, replayed]: Sides<LocatedPoint>): SwappedDelivery | undefined {
  const comesLater = ({ isReceive, counterpart }: LocatedPoint, than: LocatedPoint): boolean =>
    isReceive && counterpart !== NONE && counterpart > than.position;
  if (!comesLater(recorded, replayed) || !comesLater(replayed, recorded)) return undefined;
  return { early: replay.eventAt(replayed.position), late: replay.eventAt(recorded.counterpart) };
}

/** Those that the replay reaches come first. */
function downstreamOf(
  readers: Sides<TraceReader>,
  consequences: Sides<Consequences>,
): { names: string[]; count: number } {
  const agents = new Set<number>();
  const names: string[] = [];
  for (const [side, { downstream }] of [...consequences.entries()].reverse()) {
    for (const { agent, position } of downstream) {
      if (!agents.has(agent) && names.length < MAX_DOWNSTREAM_LISTED)
        names.push(readers[side].messageAt(position).recipient as string);
      agents.add(agent);
    }
  }
  return { names, count: agents.size };
}
