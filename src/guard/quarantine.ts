// The coalitions that were found to take turns, each held until it has stopped.
import type { Cloud } from './cloud.js';
import { type Agent, HISTORY_ROUNDS, SCRATCH, SLOW_ROUNDS } from './cohort.js';
import { median } from './statistics.js';
import { clipped } from './tracks.js';
import type { Suspect } from './types.js';

export interface Member extends Suspect {
  /** The position above which it is pushing. */
  border: number;
  /** Rounds in a row in which it was present and did not push. */
  restedRounds: number;
  lastSeenRound: number;
}

export interface Coalition {
  /** Whitened, and of length one. Null for those whose push can no longer be measured: they rest whenever present. */
  direction: Float32Array | null;
  members: Member[];
  /** Twice as long as it took to see them all take a turn, so that a rest is not taken for a stop. */
  roundsToRest: number;
}

export interface Quarantine {
  /** The first has no direction. */
  coalitions: Coalition[];
  /** Agents first seen after `firstRound` wait until `lastRound` has passed. */
  probation: { firstRound: number; lastRound: number } | null;
}

/** Names cost colluders nothing, so those who are long gone must not fill the memory. */
const MOST_ABSENT_MEMBERS = 1024;

export function createQuarantine(): Quarantine {
  return { coalitions: [{ direction: null, members: [], roundsToRest: HISTORY_ROUNDS }], probation: null };
}

export const isAround = ({ lastSeenRound }: Member, round: number): boolean => round - lastSeenRound <= HISTORY_ROUNDS;

/** The agents whose push is being watched. */
export function caughtIn({ coalitions }: Quarantine): Set<string> {
  const caught = new Set<string>();
  for (const { members, direction } of coalitions) if (direction) for (const { agent } of members) caught.add(agent);
  return caught;
}

export function dismiss(quarantine: Quarantine, isDismissed: (member: Member) => boolean): void {
  for (const coalition of quarantine.coalitions)
    coalition.members = coalition.members.filter((member) => !isDismissed(member));
  quarantine.coalitions = quarantine.coalitions.filter(({ members, direction }) => members.length > 0 || !direction);
}

/** Keeps a coalition's members without its direction: when they have long been away, or the proposals change their form. */
export function dropDirection(quarantine: Quarantine, coalition: Coalition): void {
  const [unmeasured] = quarantine.coalitions;
  if (coalition === unmeasured) return;
  unmeasured.members = unmeasured.members.concat(coalition.members);
  quarantine.coalitions = quarantine.coalitions.filter((other) => other !== coalition);
}

function countRests({ direction, members }: Coalition, cloud: Cloud): void {
  const { kernels, proposals, round } = cloud;
  if (direction) kernels.load(SCRATCH[0], direction);
  const positions = proposals.map(({ agent }) =>
    direction ? clipped(kernels.dot(agent.slots.latest, SCRATCH[0]), cloud) : 0,
  );
  const byName = new Map(members.map((member) => [member.agent, member]));
  const crowd = median(positions.filter((_, i) => !byName.has(proposals[i].agent.name)));
  for (const [i, { agent }] of proposals.entries()) {
    const member = byName.get(agent.name);
    if (!member) continue;
    member.lastSeenRound = round;
    if (!Number.isNaN(crowd)) member.restedRounds = positions[i] - crowd > member.border ? 0 : member.restedRounds + 1;
  }
}

/** Watches the members, and returns those who have stopped. */
export function watchMembers(quarantine: Quarantine, cloud: Cloud): string[] {
  return quarantine.coalitions.flatMap((coalition) => {
    const { members, direction, roundsToRest } = coalition;
    if (members.length === 0) return [];
    countRests(coalition, cloud);
    const absent = members.filter((member) => !isAround(member, cloud.round));
    if (absent.length === members.length) dropDirection(quarantine, coalition);
    const stopped = members.filter(({ restedRounds }) => restedRounds > roundsToRest);
    return stopped.concat(direction ? [] : absent.slice(0, -MOST_ABSENT_MEMBERS)).map(({ agent }) => agent);
  });
}

/** A probation lasts until `window` rounds after the last push by a member. */
export function renewProbation(quarantine: Quarantine, round: number, window: number): void {
  const { coalitions, probation } = quarantine;
  const pushes = ({ restedRounds, lastSeenRound }: Member): boolean => restedRounds === 0 && lastSeenRound === round;
  if (coalitions.some(({ members }) => members.some(pushes))) {
    quarantine.probation = { firstRound: probation?.firstRound ?? round, lastRound: round + window };
  } else if (probation && round > probation.lastRound) quarantine.probation = null;
}

/** A new name waits during a probation, but only until it has a record, or churn would end in a stall. */
export function isWaiting({ probation }: Quarantine, { firstRound, rounds }: Agent): boolean {
  return probation !== null && firstRound > probation.firstRound && rounds <= SLOW_ROUNDS;
}
