// Decides which equivocations stand, and joins those of several traces.
import { MAX_AGENTS } from '../io/limits.js';
import {
  byKey,
  byLocation,
  byStrength,
  emptyFindings,
  type Findings,
  type FoundConflict,
  type FoundEquivocation,
  type FoundForging,
  type FoundUnverified,
  identityOf,
  mergeFindings,
} from './findings.js';
import { ALL, emptyListing, firstItems, type Listing } from './listing.js';
import type { UnverifiedConflict } from './report.js';

const MIN_SENDERS_FOR_MAJORITY = 4;

/**
 * Whether the logger's marks would convict most senders. Few protocols have that many liars, and many have a field,
 * such as the phase, that the key was not told about.
 */
export function keySeemsIncomplete({
  senders,
  equivocators,
}: {
  senders: number;
  equivocators: { size: number };
}): boolean {
  return senders >= MIN_SENDERS_FOR_MAJORITY && (2 * equivocators.size > senders || equivocators.size === MAX_AGENTS);
}

/** The findings with their equivocations listed as unverified instead. */
export function withhold(findings: Findings, reason: UnverifiedConflict['reason']): Findings {
  const { equivocations, unverified } = findings;
  const withheld = equivocations.items.map(({ evidence: _, ...found }): FoundUnverified => ({ ...found, reason }));
  return {
    ...findings,
    equivocations: emptyListing(),
    equivocators: new Map(),
    unverified: { count: unverified.count + equivocations.count, items: [...unverified.items, ...withheld] },
  };
}

/** Nothing at all is attributed from a replay that breaks causality. */
export function withholdUnfaithful(findings: Findings): Findings {
  return { ...withhold(findings, 'unfaithful-replay'), forgings: emptyListing(), forgers: new Map() };
}

/** The findings of several traces, with one entry for each key. Each trace must list every one of its conflicts. */
export function joinFindings(traces: Findings[]): Findings {
  if (traces.length === 1) return traces[0];
  const joined = emptyFindings();
  const limits = { equivocations: ALL, unverified: ALL, forgings: ALL, badSignatures: ALL };
  for (const [trace, findings] of traces.entries()) {
    for (const found of [...findings.equivocations.items, ...findings.unverified.items]) found.trace = trace;
    mergeFindings(joined, findings, limits);
  }
  joined.senders = traces.reduce((most, { senders }) => Math.max(most, senders), 0);
  joined.equivocations = onePerKey(joined.equivocations.items.toSorted(byStrength), new Set());
  joined.unverified = onePerKey(joined.unverified.items, keysOf(joined.equivocations.items));
  return joined;
}

function keysOf(conflicts: FoundConflict[]): Set<string> {
  return new Set(conflicts.map(identityOf));
}

function onePerKey<T extends FoundConflict>(conflicts: T[], seen: Set<string>): Listing<T> {
  const items = conflicts.filter((found) => seen.size < seen.add(identityOf(found)).size);
  return { count: items.length, items };
}

export interface Listed {
  equivocations: FoundEquivocation[];
  forgings: FoundForging[];
  unverified: FoundUnverified[];
}

/** The findings to list: the first `limit` of each sort, and one more for each convicted agent who has none of them. */
export function toList(findings: Findings, limit: number): Listed {
  const equivocations = firstItems(findings.equivocations, byKey, limit);
  const forgings = firstItems(findings.forgings, byLocation, limit);
  const equivocators = new Set(equivocations.map(({ key }) => key.sender));
  const forgers = new Set(forgings.map(({ relay }) => relay));
  const others = <T>(best: Map<string, T>, listed: Set<string>): T[] =>
    [...best].filter(([agent]) => !listed.has(agent)).map(([, found]) => found);
  return {
    equivocations: [...equivocations, ...others(findings.equivocators, equivocators).sort(byKey).slice(0, limit)],
    forgings: [...forgings, ...others(findings.forgers, forgers).sort(byLocation).slice(0, limit)],
    unverified: firstItems(findings.unverified, byKey, limit),
  };
}
