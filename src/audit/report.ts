import type { Evidence, Failure } from '../protocols/authenticate.js';
import type { MessageKey } from '../protocols/message.js';
import type { Proof } from './proof.js';
import type { Diagram, Lead, ReplayResult } from './replay/results.js';

export type AuditVerdict = 'equivocation' | 'inconclusive' | 'benign-reordering' | 'clean';

/** For records in memory, `line` is the record's position, from 1. */
export interface Place {
  file: string;
  line: number;
}

/** One of the two messages of a conflict. */
export interface Sighting extends Place {
  /** Only under a rule whose two messages may differ in them. */
  kind?: string;
  slot?: string;
  recipient?: string;
  /** The payload's RFC 8785 form, cut to 1,000 characters. */
  payload: string;
  digest: string;
}

/** A name past 1,000 characters is cut, and ends in its SHA-256. */
export interface Conflict extends MessageKey {
  /** The recorded run, for a conflict in a replay that has a run of its own. */
  replayOf?: string;
  /** `equivocation` for two payloads under one key, or a rule of the protocol's own. */
  rule: string;
  messages: [Sighting, Sighting];
}

export interface Equivocation extends Conflict {
  evidence: Evidence;
}

export interface UnverifiedConflict extends Conflict {
  /** Why the conflict accuses nobody. */
  reason: 'unauthenticated' | 'incomplete-key' | 'separate-executions' | 'unfaithful-replay' | 'rule-failed';
}

/** An offence that was told before, and that later input has turned into an unverified conflict. */
export interface Withdrawal extends MessageKey {
  rule: string;
  reason: 'incomplete-key' | 'separate-executions';
}

/** A relay that signed its forwarding of a message whose signature it should have found bad. */
export interface ForgingRelay extends Place {
  relay: string;
  claimedSender: string;
}

export interface BadSignature extends Place {
  claimedSender: string;
  reason: Failure;
}

export interface RejectedLine extends Place {
  cause: string;
}

/** Something that the reader must know to interpret the report. */
export interface Note {
  code:
    | 'forgeries-not-sought'
    | 'most-signatures-fail'
    | 'incomplete-key'
    | 'separate-executions'
    | 'over-budget'
    | 'lists-capped'
    | 'forgotten'
    | 'untold'
    | 'roster-incomplete'
    | 'protocol'
    | 'files-skipped'
    | 'file-grew'
    | 'payloads-padded'
    | 'records-unselected'
    | 'event-unknown'
    | 'last-row-unended'
    | 'leads-not-weighed';
  text: string;
  /** With `files-skipped`, every file and folder that was left out. */
  files?: string[];
  /** With `records-unselected`, how many. */
  count?: number;
}

export interface AuditReport {
  verdict: AuditVerdict;
  /** Records in the recording. */
  messages: number;
  signaturesChecked: 'all' | 'conflicts' | 'none';
  /** Every agent with an equivocation or a forged forwarding to its name. */
  convicted: string[];
  /** Their voting power and that of all agents, as decimal text, where the roster accounts for it. */
  convictedPower?: { held: string; total: string };
  equivocations: Equivocation[];
  forgingRelays: ForgingRelay[];
  /** Only with a state: offences in this input that an earlier audit told. They do not decide the verdict. */
  known?: Equivocation[];
  knownForgingRelays?: ForgingRelay[];
  withdrawn?: Withdrawal[];
  unverifiedConflicts: UnverifiedConflict[];
  badSignatures: BadSignature[];
  rejected: RejectedLine[];
  /** Exact, however many entries the lists above hold. */
  counts: Record<'equivocations' | 'forgingRelays' | 'unverifiedConflicts' | 'badSignatures' | 'rejected', number> &
    Partial<Record<'known' | 'knownForgingRelays', number>>;
  replays: ReplayResult[];
  leads: Lead[];
  notes: Note[];
  /** Only if asked for: one for each listed offence that is proven, and at least one for each agent so convicted. */
  proofs?: Proof[];
  /** Only if asked for: the events around the first equivocations. */
  diagrams?: Diagram[];
}
