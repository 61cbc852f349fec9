// The reduce step: the entries of one partition become findings. All copies of a message meet here, so each signature
// is checked once.
import { Grouping, type Pick } from '../kernels/grouping.js';
import type { Evidence } from '../protocols/authenticate.js';
import { CELL_MEMBER } from '../protocols/cell-readings.js';
import { keyOf, keyText, type Message } from '../protocols/message.js';
import { SignatureChecker } from './checker.js';
import { type Location, locate, type NumberedChunk } from './chunk.js';
import { byKey, byLocation, byStrength, emptyFindings, type Findings, keepBest, type Limits } from './findings.js';
import { forgedSender } from './forging.js';
import type { Context } from './job.js';
import { extend } from './listing.js';
import { messageAt } from './reread.js';
import type { Extent } from './storage.js';
import { Witnesses } from './witnesses.js';

export interface ReduceTask {
  type: 'reduce';
  /** The partition's share of each chunk, in the order of the chunks. */
  segments: { chunk: NumberedChunk; entries: Extent }[];
  limits: Limits;
}

export function reducePartition(context: Context, { segments, limits }: ReduceTask): Findings {
  const grouping = new Grouping(
    segments.map(({ entries: { source, start, length } }) => ({
      bytes: length,
      read: (offset, into) => context.storage.read(source, start + offset, into),
    })),
  );
  const examiner = new Examiner(context, limits);
  for (const pick of grouping.picks(context.job.signaturesChecked === 'all')) {
    const { chunk } = segments[pick.segment];
    const location = locate(chunk, pick);
    const message = messageAt(context, { source: chunk.source, size: chunk.fileSize }, location);
    if (context.examines?.(message) ?? true) examiner.examine(message, location, pick);
  }
  return { ...examiner.conclude(), senders: grouping.senderCount };
}

class Examiner {
  readonly #findings = emptyFindings();
  readonly #conflicts = new Map<string, Witnesses>();
  readonly #checker: SignatureChecker | undefined;
  readonly #limits: Limits;

  constructor({ job, scheme }: Context, limits: Limits) {
    this.#checker = job.roster && new SignatureChecker(job.roster, scheme);
    this.#limits = limits;
  }

  examine(read: Message, location: Location, { identity, copies, inConflict }: Pick): void {
    const checker = this.#checker;
    const message = checker?.settle(read) ?? read;
    const evidence = checker ? checker.check(message) : message.attested ? 'attested' : undefined;
    if (checker ? !evidence : message.attested === false) {
      const items = [{ claimedSender: message.sender, location, identity: identity(), copies }];
      extend(this.#findings.badSignatures, { count: copies, items }, byLocation, this.#limits.badSignatures);
    }
    if (checker && evidence === 'proven') this.#examineForwarding(message, location, checker);
    // The scanner takes the cells of 5 and "5" for one payload. Only their signatures tell them apart.
    if (inConflict || (evidence && CELL_MEMBER in message.record)) this.#addWitness(message, location, evidence);
  }

  conclude(): Findings {
    const findings = this.#findings;
    for (const witnesses of this.#conflicts.values()) {
      const found = witnesses.finding();
      if (found && 'evidence' in found) {
        extend(findings.equivocations, { count: 1, items: [found] }, byKey, this.#limits.equivocations);
        keepBest(findings.equivocators, found.key.sender, found, byStrength);
      } else if (found) extend(findings.unverified, { count: 1, items: [found] }, byKey, this.#limits.unverified);
    }
    return { ...findings, checked: this.#checker?.checked ?? 0, failed: this.#checker?.failed ?? 0 };
  }

  #examineForwarding(message: Message, location: Location, { roster, scheme }: SignatureChecker): void {
    const claimedSender = forgedSender(message, roster, scheme);
    if (claimedSender === undefined) return;
    const found = { relay: message.sender, claimedSender, location };
    extend(this.#findings.forgings, { count: 1, items: [found] }, byLocation, this.#limits.forgings);
    keepBest(this.#findings.forgers, found.relay, found, byLocation);
  }

  #addWitness(message: Message, location: Location, evidence: Evidence | undefined): void {
    const key = keyOf(message);
    const text = keyText(key);
    const witnesses = this.#conflicts.get(text) ?? new Witnesses(key);
    this.#conflicts.set(text, witnesses);
    witnesses.add(message.digest, location, evidence);
  }
}
