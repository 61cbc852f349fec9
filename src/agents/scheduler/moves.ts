// Orders of deliveries, as lists, and how far one is from the recorded order.

import { Heap } from '@datastructures-js/heap';
import { addToGroup } from '../../system/groups.js';
import { lastAtMost } from '../../system/search.js';
import type { DeliveryKey } from './queues.js';
import type { MatchedEvent } from './recording.js';

export interface Delivery {
  key: DeliveryKey;
  agent: string;
  /** Its position in the recording. Infinity for a delivery that the recording lacks, such as a new timeout. */
  rank: number;
  /** From the first execution that had it. */
  event: MatchedEvent;
}

/** `early` must come before `late`, at one agent. Without `late` it only has to happen. */
export interface Precedence {
  early: Delivery;
  late: Delivery | undefined;
}

/** A delivery that has left its recorded place, and the farthest one that it has passed on its way. */
export interface Displacement {
  delivery: Delivery;
  direction: 'earlier' | 'later';
  past: Delivery | undefined;
  /** How many deliveries it has passed. */
  distance: number;
}

const byRank = (a: Delivery, b: Delivery): number => (a.rank === b.rank ? 0 : a.rank - b.rank);

/** `first`, and then the others of `rest`. */
export function startingWith(first: Delivery[], rest: Delivery[]): Delivery[] {
  return [...new Set([...first, ...rest])];
}

/** The fewest deliveries that must move to make `order` from the recorded one: those off a longest increasing subsequence. */
export function displacementsIn(order: Delivery[]): Displacement[] {
  const histories = new Map<string, Delivery[]>();
  for (const delivery of order) addToGroup(histories, delivery.agent, delivery);
  return [...histories.values()].flatMap((history) => {
    const unmoved = longestIncreasing(history.filter(({ rank }) => Number.isFinite(rank)));
    const displacements: Displacement[] = [];
    let before = 0;
    for (const delivery of history) {
      if (delivery === unmoved[before]) {
        before++;
        continue;
      }
      const home = lastAtMost(unmoved.length, (index) => unmoved[index].rank, delivery.rank) + 1;
      const direction = home < before ? 'later' : 'earlier';
      const past = home === before ? undefined : unmoved[direction === 'later' ? before - 1 : before];
      displacements.push({ delivery, direction, past, distance: Math.abs(home - before) });
    }
    return displacements;
  });
}

/** Patience sorting. */
function longestIncreasing(deliveries: Delivery[]): Delivery[] {
  const tails: Delivery[] = [];
  const previous = new Map<Delivery, Delivery | undefined>();
  for (const delivery of deliveries) {
    const length = lastAtMost(tails.length, (index) => tails[index].rank, delivery.rank) + 1;
    previous.set(delivery, tails[length - 1]);
    tails[length] = delivery;
  }
  const sequence: Delivery[] = [];
  for (let delivery = tails.at(-1); delivery; delivery = previous.get(delivery)) sequence.push(delivery);
  return sequence.reverse();
}

/** `order` with one delivery back in its recorded place among its agent's deliveries that have not moved. */
export function withMoveUndone(order: Delivery[], moved: Displacement[], delivery: Delivery): Delivery[] {
  const others = order.filter((other) => other !== delivery);
  if (!Number.isFinite(delivery.rank)) return others;
  const isMoved = new Set(moved.map((displacement) => displacement.delivery));
  const home = others.findIndex(
    (other) => other.agent === delivery.agent && !isMoved.has(other) && other.rank > delivery.rank,
  );
  return others.toSpliced(home < 0 ? others.length : home, 0, delivery);
}

/**
 * The recorded order, changed as little as the precedences demand. A topological sort by rank holds each `late` back
 * for its `early`. Where one `early` must pass several others it is cheaper to bring that forward, so those are chosen
 * first, as in the greedy vertex cover; `tie` decides where both are as cheap.
 */
export function arrange(recorded: Delivery[], precedences: Precedence[], tie: Displacement['direction']): Delivery[] {
  const priorities = new Map(recorded.map((delivery) => [delivery, delivery.rank]));
  const bringForward = (early: Delivery): void => {
    const passed = precedences.flatMap((pair) => (pair.early === early && pair.late ? pair.late.rank - 0.5 : []));
    priorities.set(early, Math.min(early.rank, ...passed));
  };
  for (const { early } of precedences) if (!Number.isFinite(early.rank)) bringForward(early);
  let open = precedences.filter(({ early, late }) => late && late.rank < early.rank && Number.isFinite(early.rank));
  while (open.length > 0) {
    const [early, late] = [commonest(open.map((pair) => pair.early)), commonest(open.map((pair) => pair.late))];
    const isEarly = early.count === late.count ? tie === 'earlier' : early.count > late.count;
    if (isEarly) bringForward(early.value);
    open = open.filter((pair) => (isEarly ? pair.early !== early.value : pair.late !== late.value));
  }
  return sortedUnder(priorities, precedences);
}

function commonest<Value>(values: Value[]): { value: Value; count: number } {
  const counts = new Map<Value, number>();
  for (const value of values) counts.set(value, (counts.get(value) ?? 0) + 1);
  const [value, count] = [...counts].reduce((best, entry) => (entry[1] > best[1] ? entry : best));
  return { value, count };
}

/** Kahn's algorithm, lowest priority first. */
function sortedUnder(priorities: Map<Delivery, number>, precedences: Precedence[]): Delivery[] {
  const followers = new Map<Delivery, Delivery[]>();
  const waits = new Map<Delivery, number>();
  for (const { early, late } of precedences) {
    if (!late || !priorities.has(late)) continue;
    addToGroup(followers, early, late);
    waits.set(late, (waits.get(late) ?? 0) + 1);
  }
  const compare = (a: Delivery, b: Delivery): number =>
    (priorities.get(a) as number) - (priorities.get(b) as number) || byRank(a, b);
  const ready = new Heap(compare);
  for (const delivery of priorities.keys()) if (!waits.has(delivery)) ready.push(delivery);
  const sorted: Delivery[] = [];
  for (let next = ready.pop(); next; next = ready.pop()) {
    sorted.push(next);
    for (const late of followers.get(next) ?? []) {
      waits.set(late, (waits.get(late) as number) - 1);
      if (waits.get(late) === 0) ready.push(late);
    }
  }
  return sorted;
}
