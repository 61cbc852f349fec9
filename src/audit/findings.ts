// What the reduce step finds. Merging is commutative, so the order in which partitions finish changes nothing.

import { digestOf } from '../io/canonical.js';
import { MAX_AGENTS } from '../io/limits.js';
import type { Evidence, Failure } from '../protocols/authenticate.js';
import { keyText, type MessageKey } from '../protocols/message.js';
import { uniqueBy } from '../system/groups.js';
import { compareLocations, type Location } from './chunk.js';
import { ALL, compareNames, emptyListing, extend, type Listing } from './listing.js';
import type { UnverifiedConflict } from './report.js';

/** The most characters of a suspect's name or payload that a report holds. */
const MAX_QUOTED = 1000;
const MIN_SENDERS_FOR_MAJORITY = 4;

export interface FoundConflict {
  rule: string;
  /** The first message's, with its names shortened. */
  key: MessageKey;
  /** Two messages that break the rule, as well authenticated as any such two. */
  locations: [Location, Location];
  /** Once traces are joined: 0 for the recording, whose findings come first, and from 1 for the replays. */
  trace?: number;
}

export interface FoundEquivocation extends FoundConflict {
  evidence: Evidence;
}

export interface FoundUnverified extends FoundConflict {
  reason: UnverifiedConflict['reason'];
}

/** What a conflict proves, or why it accuses nobody. */
export type Standing = { evidence: Evidence } | { reason: UnverifiedConflict['reason'] };

export type Found = FoundEquivocation | FoundUnverified;

export interface FoundForging {
  relay: string;
  claimedSender: string;
  location: Location;
}

/** A bad signature, by the first of the lines that carry it. */
export interface FoundBadSignature {
  claimedSender: string;
  reason: Failure;
  location: Location;
  identity: bigint;
  copies: number;
}

/** A message that the protocol's own rules have yet to see. */
export interface Examined {
  location: Location;
  evidence: Evidence | undefined;
  /** Whether its signature covers the less likely reading of a table's cell. */
  isSecondReading: boolean;
}

/** The most items that are kept of each sort of finding. Their counts are exact all the same. */
export interface Limits {
  conflicts: number;
  forgings: number;
  badSignatures: number;
}

export interface Findings {
  limits: Limits;
  /** Distinct senders whom the logger attests, counted only where there is no roster. */
  senders: number;
  /** Distinct signatures, and how many of them were bad. */
  checked: number;
  failed: number;
  equivocations: Listing<FoundEquivocation>;
  /** Each equivocator's best finding, so that a flood by one cannot push another off the list. */
  equivocators: Map<string, FoundEquivocation>;
  unverified: Listing<FoundUnverified>;
  /** Whether some conflict is unverified because it may span two executions. */
  spansExecutions: boolean;
  /** The files behind those equivocations that no one file shows. */
  pooledFiles: Set<number>;
  forgings: Listing<FoundForging>;
  forgers: Map<string, FoundForging>;
  /** It counts lines. */
  badSignatures: Listing<FoundBadSignature>;
  /** By run and sender. */
  bySender: Map<string, Examined[]>;
  /** What the reduce tasks have for the history to save. */
  additions: unknown[];
}

export function cut(text: string, limit: number = MAX_QUOTED): string {
  // Joining makes a new string, where a slice would keep the whole text alive.
  return text.length > limit ? [...text.slice(0, limit).replace(/\p{Cs}/u, ''), '…'].join('') : text;
}

/** A name of bounded length. A long one ends in its digest, so that no two become one. */
export function shortened(name: string): string {
  return name.length > MAX_QUOTED ? cut(name) + digestOf(name) : name;
}

export function shortKey({ run, kind, sender, slot, recipient }: MessageKey): MessageKey {
  const key = { run: shortened(run), kind: shortened(kind), sender: shortened(sender), slot: shortened(slot) };
  return recipient === undefined ? key : { ...key, recipient: shortened(recipient) };
}

/** Text that is equal for two findings exactly when they are of one offence. */
export function identityOf({ rule, key }: Pick<FoundConflict, 'rule' | 'key'>): string {
  return keyText(key) + rule;
}

/** The same for an entry of a report. */
export const identityOfEntry = (entry: MessageKey & { rule: string }): string =>
  identityOf({ rule: entry.rule, key: entry });

export function byKey(first: Omit<FoundConflict, 'locations'>, second: Omit<FoundConflict, 'locations'>): number {
  const [a, b] = [first.key, second.key];
  return (
    (first.trace ?? 0) - (second.trace ?? 0) ||
    compareNames(a.run, b.run) ||
    compareNames(a.sender, b.sender) ||
    compareNames(a.slot, b.slot) ||
    compareNames(a.kind, b.kind) ||
    compareNames(a.recipient ?? '', b.recipient ?? '') ||
    compareNames(first.rule, second.rule)
  );
}

export function byLocation(a: { location: Location }, b: { location: Location }): number {
  return compareLocations(a.location, b.location);
}

function byStrength(a: FoundEquivocation, b: FoundEquivocation): number {
  return Number(b.evidence === 'proven') - Number(a.evidence === 'proven') || byKey(a, b);
}

export function emptyFindings(limits: Limits = { conflicts: ALL, forgings: ALL, badSignatures: ALL }): Findings {
  return {
    limits,
    senders: 0,
    checked: 0,
    failed: 0,
    equivocations: emptyListing(),
    equivocators: new Map(),
    unverified: emptyListing(),
    spansExecutions: false,
    pooledFiles: new Set(),
    forgings: emptyListing(),
    forgers: new Map(),
    badSignatures: emptyListing(),
    bySender: new Map(),
    additions: [],
  };
}

function keepBest<T>(best: Map<string, T>, agent: string, found: T, order: (a: T, b: T) => number): void {
  const held = best.get(agent);
  if (held ? order(found, held) < 0 : best.size < MAX_AGENTS) best.set(agent, found);
}

/** `files` are those that hold any message which could have stood for one of the two. */
export function addConflict(findings: Findings, found: Found, files: number[] = []): void {
  const { limits } = findings;
  if ('reason' in found) {
    extend(findings.unverified, { count: 1, items: [found] }, byKey, limits.conflicts);
    findings.spansExecutions ||= found.reason === 'separate-executions';
    return;
  }
  extend(findings.equivocations, { count: 1, items: [found] }, byKey, limits.conflicts);
  keepBest(findings.equivocators, found.key.sender, found, byStrength);
  if (found.locations[0].file !== found.locations[1].file) for (const file of files) findings.pooledFiles.add(file);
}

export function addForging(findings: Findings, found: FoundForging): void {
  extend(findings.forgings, { count: 1, items: [found] }, byLocation, findings.limits.forgings);
  keepBest(findings.forgers, found.relay, found, byLocation);
}

export function addBadSignature(findings: Findings, found: FoundBadSignature): void {
  extend(findings.badSignatures, { count: found.copies, items: [found] }, byLocation, findings.limits.badSignatures);
}

/** Merges findings that are listed by trace. */
export function mergeTraces(into: Map<number, Findings>, more: Map<number, Findings>): void {
  for (const [trace, findings] of more) {
    const held = into.get(trace);
    if (held) mergeFindings(held, findings);
    else into.set(trace, findings);
  }
}

function mergeFindings(into: Findings, more: Findings): void {
  const { limits } = into;
  into.senders += more.senders;
  into.checked += more.checked;
  into.failed += more.failed;
  into.additions.push(...more.additions);
  into.spansExecutions ||= more.spansExecutions;
  for (const file of more.pooledFiles) into.pooledFiles.add(file);
  extend(into.equivocations, more.equivocations, byKey, limits.conflicts);
  extend(into.unverified, more.unverified, byKey, limits.conflicts);
  extend(into.forgings, more.forgings, byLocation, limits.forgings);
  extend(into.badSignatures, more.badSignatures, byLocation, limits.badSignatures);
  for (const [sender, examined] of more.bySender) {
    const held = into.bySender.get(sender);
    if (held) for (const each of examined) held.push(each);
    else into.bySender.set(sender, examined);
  }
  for (const [agent, found] of more.equivocators) keepBest(into.equivocators, agent, found, byStrength);
  for (const [agent, found] of more.forgers) keepBest(into.forgers, agent, found, byLocation);
}

/** The findings of several traces, with one entry for each key. Each trace must list every one of its conflicts. */
export function joinFindings(traces: Findings[]): Findings {
  if (traces.length === 1) return traces[0];
  const joined = emptyFindings();
  for (const [trace, findings] of traces.entries()) {
    for (const found of [...findings.equivocations.items, ...findings.unverified.items]) found.trace = trace;
    mergeFindings(joined, findings);
  }
  const conflicts = uniqueBy(
    [...joined.equivocations.items.toSorted(byStrength), ...joined.unverified.items],
    identityOf,
  );
  const equivocations = conflicts.filter((found) => 'evidence' in found);
  const unverified = conflicts.filter((found) => 'reason' in found);
  return {
    ...joined,
    senders: traces.reduce((most, { senders }) => Math.max(most, senders), 0),
    equivocations: { count: equivocations.length, items: equivocations },
    unverified: { count: unverified.length, items: unverified },
  };
}

/**
 * Whether the logger's marks would convict most senders. Few protocols have that many liars, and many have a field,
 * such as the phase, that the key was not told about.
 */
export function keySeemsIncomplete(senders: number, accused: number): boolean {
  return senders >= MIN_SENDERS_FOR_MAJORITY && (2 * accused > senders || accused === MAX_AGENTS);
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
