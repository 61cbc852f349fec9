// Where each agent stood, round by round, along a direction. A round is measured along the direction of the round
// before, which its own noise has not shaped.

import type { Slot } from '../kernels/guard-kernels.js';
import { mapped } from '../system/mapped.js';
import { sum } from '../system/sum.js';
import type { Cloud } from './cloud.js';
import { type Agent, HISTORY_ROUNDS, SCRATCH, SLOW_ROUNDS } from './cohort.js';
import { REACH } from './means.js';
import { changePoint, mean, presentLevel, sorted, variance } from './statistics.js';

export interface Track {
  /** Holds the direction, whitened and of length one. */
  slot: Slot;
  /** How much it has lately shown. At zero it is not followed. */
  strength: number;
  /** Oldest first. */
  records: Positions[];
}

interface Positions {
  round: number;
  /** By the agents' indices, with NaN for the absent. */
  positions: number[];
}

/** Some agents, and the others that they are compared with along a track. */
export interface Group {
  track: Track;
  members: Agent[];
  rest: Agent[];
  /** Where the direction was fitted to their means: their offset along it, and the part of that which is noise. */
  fit?: { gap: number; noise: number };
}

export interface History {
  rounds: number[];
  /** For each member, its offset from the rest's mean in each round; NaN where it was absent. */
  offsets: number[][];
  /** Their sum in each round. */
  totals: number[];
  /** The variance of a non-member's offset about its own mean. */
  noise: number;
}

/** A position is not cut within this many standard deviations of even noise. */
const NOISE_WIDTHS = 12;
/** In standard deviations of the others' habits. */
const ODD_HABIT = 4;

export const createTrack = (slot: Slot): Track => ({ slot, strength: 0, records: [] });

/** A far position is pulled in, as in the means. In few dimensions noise along a line is about a radius, so less far. */
export function clipped(position: number, { dimensions }: Cloud): number {
  const limit = Math.max(REACH, NOISE_WIDTHS / Math.sqrt(dimensions));
  return Math.max(-limit, Math.min(position, limit));
}

/** Records the agents' positions in this round, or in the one before. */
export function record({ slot, records }: Track, cloud: Cloud, when: 'latest' | 'previous' = 'latest'): void {
  const round = cloud.round - Number(when === 'previous');
  const positions: number[] = [];
  for (const { agent } of cloud.proposals) {
    while (positions.length <= agent.index) positions.push(Number.NaN);
    if (agent.roundsInARow <= cloud.round - round) continue;
    positions[agent.index] = clipped(cloud.kernels.dot(agent.slots[when], slot), cloud);
  }
  records.push({ round, positions });
  while (records[0].round <= round - HISTORY_ROUNDS) records.shift();
}

export function positionIn({ round, positions }: Positions, { index, firstRound }: Agent): number {
  return round >= firstRound && index < positions.length ? positions[index] : Number.NaN;
}

/** `at` counts back from the end where it is negative. */
export function positionOf({ records }: Track, agent: Agent, at: number): number {
  const record = records[at < 0 ? records.length + at : at];
  return record ? positionIn(record, agent) : Number.NaN;
}

export const isPresent = (position: number): boolean => !Number.isNaN(position);

export function historyOf({ track, members, rest }: Group): History {
  const places: number[] = [];
  const crowds = mapped(track.records, (_, at) => {
    const positions = mapped(rest, (agent) => positionOf(track, agent, at)).filter(isPresent);
    if (positions.length > 1) places.push(at);
    return mean(positions);
  });
  const offsetsOf = (agent: Agent): number[] => mapped(places, (at) => positionOf(track, agent, at) - crowds[at]);
  const others = mapped(rest, (agent) => offsetsOf(agent).filter(isPresent)).filter(({ length }) => length > 1);
  const pooled =
    sum(mapped(others, (own) => (own.length - 1) * variance(own))) / sum(mapped(others, (own) => own.length - 1));
  const offsets = mapped(members, offsetsOf);
  const totals = mapped(places, (_, t) => sum(offsets.map((own) => own[t] || 0)));
  const rounds = mapped(places, (at) => track.records[at].round);
  return { rounds, offsets, totals, noise: (pooled * rest.length) / (rest.length - 1) };
}

/** Each agent's habit along a vector, from the rest's mean, and the standard deviation of the rest's. */
function habitsAlong(slot: Slot, { members, rest }: Group, { kernels }: Cloud): { habits: number[]; spread: number } {
  const length = Math.sqrt(kernels.dot(slot, slot)) || 1;
  const habitOf = ({ slots }: Agent): number =>
    (kernels.dot(slots.level, slot) - kernels.dot(slots.change, slot)) / length;
  const others = mapped(rest, habitOf);
  const crowd = mean(others);
  return { habits: mapped(members, (agent) => habitOf(agent) - crowd), spread: Math.sqrt(variance(others)) };
}

/**
 * The members whose habit already lay far along the push, by over `lead` and beyond the rest's lasting differences, if
 * another has only now joined them there. Whoever copies or answers an odd honest agent seems to act together with it.
 */
export function forerunners(group: Group, cloud: Cloud, lead = 0): Agent[] {
  const { track, members } = group;
  const onTrack = habitsAlong(track.slot, group, cloud);
  const least = sorted(onTrack.habits)[0];
  const latecomer = members[onTrack.habits.indexOf(least)];
  // An axis may lie mostly across the push, which the latecomer's own change then shows better.
  const readings = [onTrack, habitsAlong(latecomer.slots.change, group, cloud)];
  return members.filter(({ slots, rounds }, i) => {
    if (onTrack.habits[i] <= Math.max(lead, 3 * least) || rounds < 0.75 * latecomer.rounds) return false;
    const length = cloud.kernels.combine(SCRATCH[0], [slots.level, slots.change], [1, -1]);
    return readings.some(({ habits, spread }) => habits[i] > Math.max(length / 2, ODD_HABIT * spread));
  });
}

/**
 * A direction may have been found only after the push began. Then the push is dated by how much of it has reached the
 * slow means.
 */
export function onsetRound({ track, members, rest, fit }: Group, { rounds, totals }: History, cloud: Cloud): number {
  const { kernels, round, age } = cloud;
  const start = changePoint(totals);
  // The slow mean of an agent that came late says nothing of the rounds before.
  if ((!fit && start > 0) || members.some((agent) => 2 * agent.rounds < age)) return rounds[start];
  const levelOf = (agents: Agent[]): number =>
    mean(mapped(agents, ({ slots }) => kernels.dot(slots.level, track.slot)));
  const reached = Math.max(levelOf(members) - levelOf(rest), fit?.gap ?? 0) - (fit?.noise ?? 0);
  const shareBefore = 1 - (reached * members.length) / presentLevel(totals);
  let back = 0;
  for (let kept = 1; back <= age && kept > shareBefore; back++) kept *= 1 - 1 / Math.min(age + 1 - back, SLOW_ROUNDS);
  return Math.min(rounds[start], round + 1 - back);
}
