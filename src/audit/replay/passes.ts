// The passes over one linked trace. Each keeps a few numbers for each agent, and none looks at the other trace.
import {
  AGENT,
  COUNTERPART,
  type Edges,
  FLAG_BITS,
  FURTHER_COPY,
  IS_RECEIVE,
  NONE,
  PEER,
  POSITION,
  type Position,
  SEND,
  STEP_WORDS,
  type Summary,
  summarise,
} from '../../kernels/trace.js';
import type { TaskType } from '../steps.js';
import type { Extent } from '../storage.js';
import type { LinkedTrace } from './link.js';
import { FOLLOWING_EVENTS } from './stored-trace.js';
import { walk } from './walk.js';

const MAX_EDGES_LISTED = 10;
const WINDOW_RADIUS = 12;

/** The passes after the first seldom go further than this. */
const OPENING_STEPS = 2 ** 16;

/** For a trace that has to be sorted, it also keeps the first steps, which spares later passes the sort. */
export const SUMMARISE: TaskType<LinkedTrace, { summary: Summary; opening?: Extent }> = {
  name: 'summarise',
  work: FOLLOWING_EVENTS,
  run(context, trace) {
    if (trace.ordered) return { summary: summarise(walk(context, trace), trace.agents, MAX_EDGES_LISTED) };
    const earlyReceives: Edges = { count: 0, listed: [] };
    const onCycle = (before: Position, after: Position, rank: number): void => {
      if (earlyReceives.count++ < MAX_EDGES_LISTED) earlyReceives.listed.push({ before, after, rank });
    };
    const opening: Uint8Array[] = [];
    function* batches(): Generator<Int32Array> {
      let passed = 0;
      for (const steps of walk(context, trace, onCycle)) {
        if (passed < OPENING_STEPS) opening.push(new Uint8Array(steps.slice().buffer));
        passed += steps.length / STEP_WORDS;
        yield steps;
      }
    }
    const summary = summarise(batches(), trace.agents, MAX_EDGES_LISTED);
    return { summary: { ...summary, earlyReceives }, opening: context.storage.keep(...opening) };
  },
};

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

/** `ends` says where each agent's history ends. The pass stops at the last of the points. */
export const LOCATE_POINTS: TaskType<{ trace: LinkedTrace; points: Point[]; ends: Int32Array }, LocatedPoint[]> = {
  name: 'locate-points',
  work: FOLLOWING_EVENTS,
  run(context, { trace, points, ends }) {
    const located = points.map(({ agent, position }) => ({
      agent,
      position,
      rank: NONE,
      isReceive: false,
      counterpart: NONE,
      inputs: 0,
      dueAt: 0,
    }));
    const open = Array.from(ends, (): LocatedPoint[] | undefined => undefined);
    for (const point of located) if (ends[point.agent] > 0) open[point.agent] = [...(open[point.agent] ?? []), point];
    let agentsLeft = open.filter(Boolean).length;
    let rank = 0;
    for (const steps of agentsLeft > 0 ? walk(context, trace) : []) {
      for (let at = 0; at < steps.length && agentsLeft > 0; at += STEP_WORDS, rank++) {
        const agent = steps[at + AGENT] >> FLAG_BITS;
        const own = open[agent];
        if (!own || (passStep(own, steps, at, rank) && steps[at + POSITION] + 1 < ends[agent])) continue;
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

/** The origin is the first difference, at `rank` in the walk. */
interface OriginTask {
  trace: LinkedTrace;
  events: number;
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

export const FOLLOW_ORIGIN: TaskType<OriginTask, Consequences> = {
  name: 'follow-origin',
  work: FOLLOWING_EVENTS,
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
