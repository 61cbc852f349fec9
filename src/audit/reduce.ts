// The reduce step: the entries of one partition become findings. All copies of a message meet here, those of the
// replays too, so each signature is checked once.
import { Grouping, type Pick } from '../kernels/grouping.js';
import { claimOf, type Evidence } from '../protocols/authenticate.js';
import { secondReading } from '../protocols/cell-readings.js';
import { keyOf, keyText, type Message } from '../protocols/message.js';
import { sha256Hex } from '../protocols/primitives.js';
import { nativeScheme } from '../protocols/scheme.js';
import { SignatureChecker } from './checker.js';
import { type Location, locate, type NumberedChunk } from './chunk.js';
import type { Boundaries } from './executions.js';
import { addConflict, byLocation, emptyFindings, type Findings, keepBest, type Limits } from './findings.js';
import { forgedSender } from './forging.js';
import type { Context } from './job.js';
import { extend } from './listing.js';
import { messageAt } from './reread.js';
import type { Extent } from './storage.js';
import { Witnesses } from './witnesses.js';

export interface Segment {
  trace: number;
  chunk: NumberedChunk;
  entries: Extent;
}

export interface ReduceTask {
  type: 'reduce';
  /** The partition's share of each chunk, in the order of the chunks. */
  segments: Segment[];
  /** Whether to examine every message, or only those in conflict. */
  everyMessage: boolean;
  boundaries: Boundaries;
  limits: Limits;
}

/** The findings of each trace. No trace's messages are ever paired with another's. */
export type ReduceResult = Map<number, Findings>;

export function reducePartition(context: Context, task: ReduceTask): ReduceResult {
  const traces = new Map<number, Segment[]>();
  for (const segment of task.segments) traces.get(segment.trace)?.push(segment) ?? traces.set(segment.trace, [segment]);
  const examiner = new Examiner(context, task, traces.size > 1);
  return new Map([...traces].map(([trace, segments]) => [trace, examiner.examineTrace(segments)]));
}

class Examiner {
  readonly #checker: SignatureChecker | undefined;
  /** The content's hash by the credential's, for the authentic messages that another trace may repeat. */
  readonly #authentic: Map<number, number> | undefined;
  #findings = emptyFindings();
  #conflicts = new Map<string, Witnesses>();

  constructor(
    readonly context: Context,
    readonly task: ReduceTask,
    hasSeveralTraces: boolean,
  ) {
    const { job, scheme } = context;
    this.#checker = job.roster && new SignatureChecker(job.roster, scheme);
    this.#authentic = job.roster && hasSeveralTraces ? new Map() : undefined;
  }

  examineTrace(segments: Segment[]): Findings {
    const { context, task } = this;
    const grouping = new Grouping(
      segments.map(({ chunk, entries: { source, start, length } }) => ({
        file: chunk.file,
        bytes: length,
        read: (offset, into) => context.storage.read(source, start + offset, into),
      })),
    );
    const findings = emptyFindings();
    [this.#findings, this.#conflicts] = [findings, new Map()];
    for (const pick of grouping.picks({ everyMessage: task.everyMessage, perFile: false })) {
      if (!pick.inConflict && this.#authentic?.get(pick.credential) === pick.content) continue;
      const { chunk } = segments[pick.segment];
      const location = locate(chunk, pick);
      const message = messageAt(context, { source: chunk.source, size: chunk.fileSize }, location);
      if (context.examines?.(message) ?? true) this.#examine(message, location, pick);
    }
    for (const witnesses of this.#conflicts.values()) {
      const found = witnesses.finding(task.boundaries);
      if (found) addConflict(findings, found, witnesses.files, task.limits);
    }
    return { ...findings, ...this.#checker?.takeCounts(), senders: grouping.senderCount };
  }

  #examine(read: Message, location: Location, pick: Pick): void {
    const checker = this.#checker;
    const message = checker?.settle(read) ?? read;
    const evidence = checker ? checker.check(message) : message.attested ? 'attested' : undefined;
    if (checker ? !evidence : message.attested === false) {
      const { copies } = pick;
      const items = [{ claimedSender: message.sender, location, identity: pick.identity(), copies }];
      extend(this.#findings.badSignatures, { count: copies, items }, byLocation, this.task.limits.badSignatures);
    }
    if (checker && evidence) {
      const isForging = evidence === 'proven' && this.#examineForwarding(message, location, checker);
      if (!isForging && message.cell === undefined) this.#authentic?.set(pick.credential, pick.content);
    }
    // The scanner takes the cells of 5 and "5" for one payload. Only their signatures tell them apart.
    if (pick.inConflict || (checker && evidence && message.cell !== undefined)) {
      this.#addWitness(message, location, evidence);
    }
  }

  #examineForwarding(message: Message, location: Location, { roster, scheme }: SignatureChecker): boolean {
    const claimedSender = forgedSender(message, roster, scheme);
    if (claimedSender === undefined) return false;
    const found = { relay: message.sender, claimedSender, location };
    extend(this.#findings.forgings, { count: 1, items: [found] }, byLocation, this.task.limits.forgings);
    keepBest(this.#findings.forgers, found.relay, found, byLocation);
    return true;
  }

  #addWitness(message: Message, location: Location, evidence: Evidence | undefined): void {
    const { scheme } = this.context;
    const key = keyOf(message);
    const text = keyText(key);
    const witnesses = this.#conflicts.get(text) ?? new Witnesses(key);
    this.#conflicts.set(text, witnesses);
    const isSigned = this.#checker !== undefined && evidence !== undefined;
    const other = isSigned ? undefined : secondReading(message);
    const claim = isSigned && scheme !== nativeScheme ? claimOf(message, scheme) : undefined;
    const readings = other ? [message.digest, other.digest] : [message.digest];
    witnesses.add({ location, evidence, readings, signed: claim && sha256Hex(claim.signedBytes) });
  }
}
