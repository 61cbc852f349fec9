// Turns findings into the report, reading again the few messages that it quotes.

import { canonicalJson } from '../io/canonical.js';
import type { Json } from '../io/json.js';
import type { Message, MessageKey } from '../protocols/message.js';
import { FORGED_FORWARDING } from '../protocols/native/forwarding.js';
import { listedPower } from '../protocols/roster.js';
import { equivocation } from '../protocols/rules.js';
import { uniqueBy } from '../system/groups.js';
import { compareLocations, type Location } from './chunk.js';
import {
  byKey,
  byLocation,
  cut,
  type Findings,
  type FoundConflict,
  type FoundEquivocation,
  type FoundForging,
  shortened,
} from './findings.js';
import type { AuditOptions } from './job.js';
import { compareNames, firstItems, type Listing } from './listing.js';
import { notesOn } from './notes.js';
import { createProof, type Proof } from './proof.js';
import { diagramsOf } from './replay/events.js';
import type { Lead, ReplayResult } from './replay/results.js';
import type {
  AuditReport,
  AuditVerdict,
  BadSignature,
  Conflict,
  Equivocation,
  ForgingRelay,
  Note,
  Place,
  RejectedLine,
  Sighting,
} from './report.js';
import type { Session } from './trace.js';

/** All that was found, however the messages were read, and the way back to them. */
export interface Examination {
  /** Records in the recording. */
  messages: number;
  findings: Findings;
  badSignatures: BadSignature[];
  rejected: Listing<RejectedLine>;
  /** With a history: the offences that earlier audits told, and that this one met again. */
  known?: Findings;
  withdrawn?: AuditReport['withdrawn'];
  /** What a decoder left for its protocol to review. */
  remarks?: (Place & { value: Json })[];
  replays?: ReplayResult[];
  leads?: Lead[];
  notes: Note[];
  placeOf(location: Location): Place;
  /** Under the reading of its payload that is signed. */
  messageAt(location: Location): Message;
}

interface Listed {
  equivocations: FoundEquivocation[];
  forgings: FoundForging[];
}

export function conclude(session: Session, examination: Examination, options: AuditOptions): AuditReport {
  const { job, protocol } = session;
  const { findings, known, replays = [], leads = [] } = examination;
  const listed = toList(findings, job.maxListed);
  const listedKnown = known && toList(known, job.maxListed);
  const convicted = [...new Set([...findings.equivocators.keys(), ...findings.forgers.keys()])].sort(compareNames);
  const offences = [...listed.equivocations, ...findings.equivocators.values()].map(({ key }) => key);
  const told = listedKnown?.equivocations.map(({ key }) => key) ?? [];
  const rejected = withGaps(session, examination, [...offences, ...told]);
  const unverified = firstItems(findings.unverified, byKey, job.maxListed);
  const powerOf = protocol.power ?? listedPower;
  const power = convicted.length > 0 && job.roster && powerOf(job.roster, convicted, offences);
  const draft = {
    messages: examination.messages,
    signaturesChecked: job.signaturesChecked,
    convicted,
    ...(power && { convictedPower: { held: String(power.held), total: String(power.total) } }),
    equivocations: equivocationsIn(examination, listed),
    forgingRelays: forgingsIn(examination, listed),
    ...(listedKnown && {
      known: equivocationsIn(examination, listedKnown),
      knownForgingRelays: forgingsIn(examination, listedKnown),
      withdrawn: examination.withdrawn,
    }),
    unverifiedConflicts: unverified.map((found) => describe(examination, found, { reason: found.reason })),
    badSignatures: examination.badSignatures,
    rejected: rejected.items,
    counts: {
      equivocations: findings.equivocations.count,
      forgingRelays: findings.forgings.count,
      unverifiedConflicts: findings.unverified.count,
      badSignatures: findings.badSignatures.count,
      rejected: rejected.count,
      ...(known && { known: known.equivocations.count, knownForgingRelays: known.forgings.count }),
    },
    replays,
    leads,
  };
  const notes = uniqueBy(examination.notes, ({ text }) => text);
  function* proofs(): Generator<Proof> {
    yield* proofsOf(session, examination, findings, listed);
    if (known && listedKnown) yield* proofsOf(session, examination, known, listedKnown);
  }
  options.onProofs?.(proofs());
  return {
    verdict: verdictOf(draft),
    ...draft,
    notes: [...notes, ...notesOn(draft, findings, session)],
    ...(options.proofs && { proofs: [...proofs()] }),
    ...(options.diagrams && !protocol.index && !known && { diagrams: diagramsOf(session, listed.equivocations) }),
  };
}

/** The offences to list: the first `limit` of each sort, and one more for each convicted agent who has none of them. */
function toList(findings: Findings, limit: number): Listed {
  const equivocations = firstItems(findings.equivocations, byKey, limit);
  const forgings = firstItems(findings.forgings, byLocation, limit);
  const equivocators = new Set(equivocations.map(({ key }) => key.sender));
  const forgers = new Set(forgings.map(({ relay }) => relay));
  const others = <T>(best: Map<string, T>, listed: Set<string>): T[] =>
    [...best].filter(([agent]) => !listed.has(agent)).map(([, found]) => found);
  return {
    equivocations: [...equivocations, ...others(findings.equivocators, equivocators).sort(byKey).slice(0, limit)],
    forgings: [...forgings, ...others(findings.forgers, forgers).sort(byLocation).slice(0, limit)],
  };
}

/** The rejected lines, and the places at which the protocol finds that something is missing from the input. */
function withGaps({ job, protocol }: Session, examination: Examination, offences: MessageKey[]): Listing<RejectedLine> {
  const { rejected, remarks = [] } = examination;
  const causes =
    protocol.review?.(
      remarks.map(({ value }) => value),
      offences,
    ) ?? [];
  const gaps = remarks.flatMap(({ file, line }, at) =>
    causes[at] === undefined ? [] : { file, line, cause: causes[at] },
  );
  return { count: rejected.count + gaps.length, items: [...rejected.items, ...gaps].slice(0, job.maxListed) };
}

function verdictOf({ counts, replays }: Pick<AuditReport, 'counts' | 'replays'>): AuditVerdict {
  if (counts.equivocations > 0) return 'equivocation';
  const fidelities = new Set(replays.map(({ fidelity }) => fidelity));
  const doubts = counts.unverifiedConflicts + counts.badSignatures + counts.rejected + counts.forgingRelays;
  if (doubts > 0 || fidelities.has('unfaithful') || fidelities.has('diverged')) return 'inconclusive';
  return fidelities.has('reordered') ? 'benign-reordering' : 'clean';
}

function equivocationsIn(examination: Examination, { equivocations }: Listed): Equivocation[] {
  return equivocations.map((found) => describe(examination, found, { evidence: found.evidence }));
}

function forgingsIn(examination: Examination, { forgings }: Listed): ForgingRelay[] {
  return forgings.map(({ location, ...names }) => ({ ...names, ...examination.placeOf(location) }));
}

function describe<T>(examination: Examination, { key, rule, locations }: FoundConflict, standing: T): Conflict & T {
  let replayed: { replayOf: string } | undefined;
  // The positions of a state's messages need not rise with their lines.
  const byLine = locations.toSorted((a, b) => a.file - b.file || a.line - b.line || compareLocations(a, b));
  const [first, second] = byLine.map((location): Sighting => {
    const { run, replayOf, kind, slot, recipient, payload, digest } = examination.messageAt(location);
    if (replayOf !== run) replayed ??= { replayOf: shortened(replayOf) };
    return {
      ...examination.placeOf(location),
      ...(rule !== equivocation.name && { kind: shortened(kind), slot: shortened(slot) }),
      ...(recipient !== undefined && { recipient: shortened(recipient) }),
      payload: cut(canonicalJson(payload)),
      digest,
    };
  });
  return { ...key, ...replayed, rule, ...standing, messages: [first, second] };
}

/** One for each listed offence that is proven, and at least one for each agent who is proven guilty. */
function* proofsOf(
  { protocol }: Session,
  { messageAt }: Examination,
  findings: Findings,
  listed: Listed,
): Generator<Proof> {
  const proven = [...listed.equivocations, ...[...findings.equivocators.values()].sort(byKey)].filter(
    ({ evidence }) => evidence === 'proven',
  );
  const forgings = [...listed.forgings, ...[...findings.forgers.values()].sort(byLocation)];
  const offences = [...proven, ...forgings.map(({ location }) => ({ rule: FORGED_FORWARDING, locations: [location] }))];
  // One pair of aggregates convicts many, and one message may stand in many places.
  const ids = new Set<string>();
  for (const { rule, locations } of uniqueBy(offences, (offence) =>
    JSON.stringify([offence.rule, offence.locations]),
  )) {
    const proof = createProof(rule, locations.map(messageAt), protocol);
    if (!ids.has(proof.id)) yield proof;
    ids.add(proof.id);
  }
}
