// The passes over one linked trace. Each keeps a few numbers for each agent, and none looks at the other trace.
import {
  AGENT,
  COUNTERPART,
  FLAG_BITS,
  FURTHER_COPY,
  IN_RECORDED_ORDER,
  IS_RECEIPT,
  IS_RECEIVE,
  NONE,
  PEER,
  POSITION,
  type Position,
  SEND,
  STEP_WORDS,
  TWIN,
  UNDELIVERED,
} from '../../kernels/trace.js';
import type { LinkedTrace } from './link.js';
import type { TraceFunction } from './tasks.js';
import { walk } from './walk.js';

const MAX_EDGES_LISTED = 10;
const WINDOW_RADIUS = 12;

/** An agent has three sequences, at `3 * agent` and after: its sends, its receives, and its whole history. */
export const [OF_SENDS, OF_RECEIVES, OF_HISTORY, SEQUENCES] = [0, IS_RECEIVE, 2, 3];

/** An exact count, and the first few. `after` should have followed `before`. */
export interface Edges {
  count: number;
  listed: { before: Position; after: Position; rank: number }[];
}

export interface Summary {
  events: number;
  receives: number;
  /** The send and the receive of each message that is received before it is sent. */
  earlyReceives: Edges;
  /** A receive here, and a send that the other trace makes without waiting for it. */
  earlySends: Edges;
  /** The first receive of a message that the other trace leaves in flight, or is never given from outside. */
  owed: Position;
  /** The first receive that has no send, and that the other trace lacks. */
  newInput: Position;

  /** By sequence: its first event that the other trace lacks. */
  unmatched: Int32Array;
  /**
   * By sequence: the first event of the other trace that comes here after a later one, or after an unmatched one.
   * Two sequences part, on each side, at the earlier of its `unmatched` and the other's `overtaken`.
   */
  overtaken: Int32Array;

  /** By agent: its last event. */
  last: Int32Array;
  sendCounts: Int32Array;
  receiveCounts: Int32Array;
  /** By agent: the first send to it that it never receives. */
  leftovers: Int32Array;
  /** By sender: the first receive of its messages that has no send, and how many there are. */
  firstUnsent: Int32Array;
  unsentCounts: Int32Array;
}

function addEdge(edges: Edges, before: Position, after: Position, rank: number): void {
  if (edges.count++ < MAX_EDGES_LISTED) edges.listed.push({ before, after, rank });
}

export const SUMMARISE: TraceFunction<LinkedTrace, Summary> = {
  name: 'summarise',
  run(context, trace) {
    const byAgent = (value: number, each = 1): Int32Array => new Int32Array(each * trace.agents).fill(value);
    const summary: Summary = {
      events: 0,
      receives: 0,
      earlyReceives: { count: 0, listed: [] },
      earlySends: { count: 0, listed: [] },
      owed: NONE,
      newInput: NONE,
      unmatched: byAgent(NONE, SEQUENCES),
      overtaken: byAgent(NONE, SEQUENCES),
      last: byAgent(-1),
      sendCounts: byAgent(0),
      receiveCounts: byAgent(0),
      leftovers: byAgent(NONE),
      firstUnsent: byAgent(NONE),
      unsentCounts: byAgent(0),
    };
    const state = {
      ordered: trace.ordered,
      furthest: byAgent(-1, SEQUENCES),
      arrivals: byAgent(0),
      slowest: byAgent(0),
    };
    const onCycle = (send: Position, receive: Position, rank: number): void =>
      addEdge(summary.earlyReceives, send, receive, rank);
    for (const steps of walk(context, trace, onCycle)) addSteps(summary, state, steps);
    summary.receives = summary.receiveCounts.reduce((total, count) => total + count, 0);
    return summary;
  },
};

interface SummaryState {
  ordered: boolean;
  /** By sequence: the latest twin so far, where NONE counts as later than all. */
  furthest: Int32Array;
  /** By agent: of its inputs so far, the one that arrives last in the other trace, and where. This spares vector clocks. */
  slowest: Int32Array;
  arrivals: Int32Array;
}

function addSteps(summary: Summary, { ordered, furthest, slowest, arrivals }: SummaryState, steps: Int32Array): void {
  const { unmatched, overtaken, last, sendCounts, receiveCounts, leftovers } = summary;
  const follow = (sequence: number, position: Position, twin: Position): void => {
    if (twin > furthest[sequence]) {
      furthest[sequence] = twin;
      if (twin === NONE) unmatched[sequence] = position;
    } else if (twin < overtaken[sequence]) overtaken[sequence] = twin;
  };
  for (let at = 0; at < steps.length; at += STEP_WORDS) {
    const position = steps[at + POSITION];
    const flags = steps[at + AGENT];
    const agent = flags >> FLAG_BITS;
    const counterpart = steps[at + COUNTERPART];
    last[agent] = position;
    if (!(flags & FURTHER_COPY)) {
      follow(SEQUENCES * agent + OF_HISTORY, position, steps[at + TWIN]);
      follow(SEQUENCES * agent + (flags & IS_RECEIVE), position, steps[at + TWIN]);
    }
    if (flags & IS_RECEIVE) {
      receiveCounts[agent]++;
      if (flags & IN_RECORDED_ORDER && counterpart > arrivals[agent]) {
        arrivals[agent] = counterpart;
        slowest[agent] = position;
      }
      if (flags & UNDELIVERED && summary.owed === NONE) summary.owed = position;
      const send = steps[at + SEND];
      if (send === NONE) addUnsent(summary, steps, at);
      else if (send > position && ordered)
        addEdge(summary.earlyReceives, send, position, summary.events + at / STEP_WORDS);
    } else {
      sendCounts[agent]++;
      if (flags & IN_RECORDED_ORDER && counterpart < arrivals[agent])
        addEdge(summary.earlySends, slowest[agent], counterpart, 0);
      if (flags & UNDELIVERED && position < leftovers[steps[at + PEER]]) leftovers[steps[at + PEER]] = position;
    }
  }
  summary.events += steps.length / STEP_WORDS;
}

function addUnsent(summary: Summary, steps: Int32Array, at: number): void {
  if (steps[at + TWIN] === NONE && summary.newInput === NONE) summary.newInput = steps[at + POSITION];
  // A receipt is often kept only by the agent that it clears.
  if (steps[at + AGENT] & IS_RECEIPT) return;
  if (summary.unsentCounts[steps[at + PEER]]++ === 0) summary.firstUnsent[steps[at + PEER]] = steps[at + POSITION];
}

/** A point of an agent's history: one of its events, or with the position NONE its end. */
export interface Point {
  agent: number;
  position: Position;
}

export interface LocatedPoint extends Point {
  /** NONE at the end. */
  rank: number;
  isReceive: boolean;
  counterpart: Position;
  /** How many receives come before it. */
  inputs: number;
  /** One more than the rank of the agent's event before it, or zero. */
  dueAt: number;
}

/** The pass ends with the last of the points. */
export const LOCATE_POINTS: TraceFunction<{ trace: LinkedTrace; points: Point[]; last: Int32Array }, LocatedPoint[]> = {
  name: 'locate-points',
  run(context, { trace, points, last }) {
    const located = points.map(({ agent, position }) => ({
      agent,
      position,
      rank: NONE,
      isReceive: false,
      counterpart: NONE,
      inputs: 0,
      dueAt: 0,
    }));
    const open = Array.from(last, (): LocatedPoint[] | undefined => undefined);
    for (const point of located) if (last[point.agent] >= 0) open[point.agent] = [...(open[point.agent] ?? []), point];
    let agentsLeft = open.filter(Boolean).length;
    let rank = 0;
    for (const steps of agentsLeft > 0 ? walk(context, trace) : []) {
      for (let at = 0; at < steps.length && agentsLeft > 0; at += STEP_WORDS, rank++) {
        const agent = steps[at + AGENT] >> FLAG_BITS;
        const own = open[agent];
        if (!own || (passStep(own, steps, at, rank) && steps[at + POSITION] < last[agent])) continue;
        open[agent] = undefined;
        agentsLeft--;
      }
      if (agentsLeft === 0) break;
    }
    return located;
  },
};

/** Takes an agent's points past one of its steps. Returns whether any is still ahead. */
function passStep(points: LocatedPoint[], steps: Int32Array, at: number, rank: number): boolean {
  const flags = steps[at + AGENT];
  let isAhead = false;
  for (const point of points) {
    if (steps[at + POSITION] === point.position) {
      point.rank = rank;
      point.isReceive = (flags & IS_RECEIVE) !== 0;
      point.counterpart = steps[at + COUNTERPART];
    } else if (steps[at + POSITION] < point.position) {
      isAhead = true;
      point.inputs += flags & IS_RECEIVE;
      if (!(flags & FURTHER_COPY)) point.dueAt = rank + 1;
    }
  }
  return isAhead;
}

export interface Origin {
  trace: LinkedTrace;
  events: number;
  /** The agents that receive anything. */
  receiveCounts: Int32Array;
  rank: number;
  /** False where this trace has no event at the origin, and is only shown from as far in as the other. */
  hasEvent: boolean;
}

export interface Consequences {
  /** The events around the origin, or around the end if that comes first. */
  window: Position[];
  /** The receive through which a chain of messages from the origin first reaches each other agent. */
  downstream: Point[];
}

export const FOLLOW_ORIGIN: TraceFunction<Origin, Consequences> = {
  name: 'follow-origin',
  run(context, { trace, events, receiveCounts, rank: origin, hasEvent }) {
    const windowStart = Math.min(origin, events - 1) - WINDOW_RADIUS;
    const windowEnd = origin + WINDOW_RADIUS;
    const found: Consequences = { window: [], downstream: [] };
    const reachedAt = new Int32Array(trace.agents).fill(NONE);
    let unreached = hasEvent ? receiveCounts.filter(Boolean).length : 0;
    let rank = 0;
    for (const steps of walk(context, trace)) {
      for (let at = 0; at < steps.length && (unreached > 0 || rank <= windowEnd); at += STEP_WORDS, rank++) {
        const position = steps[at + POSITION];
        const agent = steps[at + AGENT] >> FLAG_BITS;
        if (rank >= windowStart && rank <= windowEnd) found.window.push(position);
        if (reachedAt[agent] !== NONE || !hasEvent) continue;
        if (rank !== origin) {
          const send = steps[at + AGENT] & IS_RECEIVE ? steps[at + SEND] : NONE;
          if (send === NONE || send < reachedAt[steps[at + PEER]]) continue;
          found.downstream.push({ agent, position });
        }
        reachedAt[agent] = position;
        if (receiveCounts[agent] > 0) unreached--;
      }
      if (unreached === 0 && rank > windowEnd) break;
    }
    return found;
  },
};
