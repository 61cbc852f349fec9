// Turns findings into the report, reading again the few lines that it quotes.
import { canonicalJson } from '../io/canonical.js';
import type { Message } from '../protocols/message.js';
import { listBadSignatures, listRejected, placeOf } from './bad-lines.js';
import { SignatureChecker } from './checker.js';
import { compareLocations, type Location } from './chunk.js';
import { joinFindings, type Listed, toList } from './convictions.js';
import type { FoundConflict } from './findings.js';
import type { AuditOptions } from './job.js';
import { compareNames } from './listing.js';
import { notesOn } from './notes.js';
import { createProof, type Proof } from './proof.js';
import { diagramsOf } from './replay/diagrams.js';
import type { Lead, ReplayResult } from './replay/results.js';
import type { AuditReport, AuditVerdict, BadSignature, Note, Sighting } from './report.js';
import { messageAt } from './reread.js';
import { type AuditedTrace, type Session, sum } from './trace.js';
import { refuseUnseenSources } from './unseen-sources.js';

const MAX_PAYLOAD_SHOWN = 1000;

export interface Outcome {
  /** The recording, then the replays. */
  traces: AuditedTrace[];
  /** How many of them are recordings: one, unless each log is audited on its own. */
  recordings: number;
  replays: ReplayResult[];
  leads: Lead[];
  notes: Note[];
}

export function conclude(session: Session, outcome: Outcome, options: AuditOptions): AuditReport {
  const { job } = session;
  const { traces, replays, leads } = outcome;
  const recorded = traces.slice(0, outcome.recordings).flatMap((trace) => trace.chunks);
  refuseUnseenSources(session, recorded);
  const findings = joinFindings(traces.map((trace) => trace.findings));
  const listed = toList(findings, job.maxListed);
  const chunks = traces.flatMap((trace) => trace.chunks);
  const draft = {
    messages: sum(recorded.map(({ counts }) => counts.messages)),
    signaturesChecked: job.signaturesChecked,
    convicted: [...new Set([...findings.equivocators.keys(), ...findings.forgers.keys()])].sort(compareNames),
    equivocations: listed.equivocations.map((found) => ({
      ...found.key,
      evidence: found.evidence,
      messages: sightingsOf(session, found),
    })),
    forgingRelays: listed.forgings.map(({ location, ...names }) => ({ ...names, ...placeOf(session, location) })),
    unverifiedConflicts: listed.unverified.map((found) => ({
      ...found.key,
      reason: found.reason,
      messages: sightingsOf(session, found),
    })),
    badSignatures: badSignaturesOf(session, traces),
    rejected: listRejected(session, chunks),
    counts: {
      equivocations: findings.equivocations.count,
      forgingRelays: findings.forgings.count,
      unverifiedConflicts: findings.unverified.count,
      badSignatures: findings.badSignatures.count,
      rejected: sum(chunks.map(({ counts }) => counts.rejected)),
    },
    replays,
    leads,
  };
  const notes = [...new Set(outcome.notes), ...notesOn(draft, findings, job)];
  return {
    verdict: verdictOf(draft),
    ...draft,
    notes,
    ...(options.proofs && { proofs: proofsOf(session, listed) }),
    ...(options.diagrams && { diagrams: diagramsOf(session, listed.equivocations) }),
  };
}

function verdictOf({ counts, replays }: Pick<AuditReport, 'counts' | 'replays'>): AuditVerdict {
  if (counts.equivocations > 0) return 'equivocation';
  const fidelities = new Set(replays.map(({ fidelity }) => fidelity));
  const doubts = counts.unverifiedConflicts + counts.badSignatures + counts.rejected + counts.forgingRelays;
  if (doubts > 0 || fidelities.has('unfaithful') || fidelities.has('diverged')) return 'inconclusive';
  return fidelities.has('reordered') ? 'benign-reordering' : 'clean';
}

function reread(session: Session, location: Location): Message {
  const { roster } = session.job;
  const message = messageAt(session, session.files[location.file], location);
  return roster ? new SignatureChecker(roster, session.scheme).settle(message) : message;
}

function sightingsOf(session: Session, { locations }: FoundConflict): [Sighting, Sighting] {
  const [first, second] = locations.toSorted(compareLocations).map((location): Sighting => {
    const { recipient, payload, digest } = reread(session, location);
    const text = canonicalJson(payload);
    // Joining makes a new string, where a slice would keep the whole payload alive.
    const shown =
      text.length > MAX_PAYLOAD_SHOWN
        ? [...text.slice(0, MAX_PAYLOAD_SHOWN).replace(/\p{Cs}/u, ''), '…'].join('')
        : text;
    return { ...placeOf(session, location), ...(recipient !== undefined && { recipient }), payload: shown, digest };
  });
  return [first, second];
}

function badSignaturesOf(session: Session, traces: AuditedTrace[]): BadSignature[] {
  return traces.reduce<BadSignature[]>(
    (listed, trace) => listed.concat(listBadSignatures(session, trace, session.job.maxListed - listed.length)),
    [],
  );
}

function proofsOf(session: Session, { equivocations, forgings }: Listed): Proof[] {
  const prove = (type: Proof['type'], locations: Location[]): Proof =>
    createProof(
      type,
      locations.map((location) => reread(session, location)),
      session.scheme,
    );
  const proofs = [
    ...equivocations
      .filter(({ evidence }) => evidence === 'proven')
      .map((found) => prove('equivocation', found.locations)),
    ...forgings.map(({ location }) => prove('forged-forwarding', [location])),
  ];
  return [...new Map(proofs.map((proof) => [proof.id, proof])).values()];
}
