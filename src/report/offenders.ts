// The offences of a report at a glance: each told once, by agent and against the slots.

import { compareNames } from '../audit/listing.js';
import type { AuditReport, Conflict, Equivocation } from '../audit/report.js';
import { addToGroup } from '../system/groups.js';

const MAX_COLUMNS = 48;

export interface Offender {
  agent: string;
  offences: Equivocation[];
  /** Such as "proven", or "proven, attested". */
  evidence: string;
  /** For each column of slots, whether the agent has an offence in it. */
  marks: boolean[];
}

export interface Overview {
  offenders: Offender[];
  /** Such as "slots 3 to 40". */
  span: string;
}

/** Leaves out those that recur in a replay. A replay signs under a run of its own, so the report lists them again. */
export function toldOnce<T extends Conflict>(conflicts: T[]): T[] {
  const seen = new Set<string>();
  return conflicts.filter(({ run, replayOf = run, rule, kind, sender, slot, recipient }) => {
    return seen.size < seen.add(JSON.stringify([replayOf, rule, kind, sender, slot, recipient])).size;
  });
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

/** `quoted` makes a slot safe to show. */
export function overviewOf({ equivocations }: AuditReport, quoted: (slot: string) => string): Overview {
  const offences = toldOnce(equivocations);
  const { slots, count, columnOf } = columnsFor(offences);
  const byAgent = new Map<string, Equivocation[]>();
  for (const found of offences) addToGroup(byAgent, found.sender, found);
  const offenders = [...byAgent].map(([agent, own]): Offender => {
    const marks = new Array<boolean>(count).fill(false);
    for (const { slot } of own) marks[columnOf(slot)] = true;
    const evidence = [...new Set(own.map((found) => found.evidence))].sort().reverse().join(', ');
    return { agent, offences: own, evidence, marks };
  });
  const [first, last] = [slots[0] ?? '', slots.at(-1) ?? ''].map(quoted);
  return {
    offenders: offenders.sort((a, b) => b.offences.length - a.offences.length || compareNames(a.agent, b.agent)),
    span: slots.length === 1 ? `slot ${first}` : `slots ${first} to ${last}`,
  };
}
